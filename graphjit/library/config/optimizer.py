"""`tf.config.optimizer`. graphjit compiles every graph in its own way, so these settings are only remembered."""

from collections.abc import Mapping

_switches = {"jit": False}
_options: dict[str, bool | int] = {"disable_model_pruning": False, "disable_meta_optimizer": False}


def get_jit() -> bool:
    return _switches["jit"]


def set_jit(enabled: bool) -> None:
    _switches["jit"] = bool(enabled)


def get_experimental_options() -> dict[str, bool | int]:
    return dict(_options)


def set_experimental_options(options: Mapping[str, bool | int]) -> None:
    _options.update(options)
