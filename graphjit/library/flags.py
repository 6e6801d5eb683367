"""`tf.flags`: absl's flags, with a FLAGS that parses the command line when a flag is first read."""

from __future__ import annotations

import functools as _functools
import sys as _sys
from collections.abc import Callable, Iterator
from typing import Any

from absl import flags as _absl
from absl.flags import *  # noqa: F403

_NEWER_KEYWORDS = {"flag_name": "name", "default_value": "default", "docstring": "help"}

_absl.disclaim_key_flags()  # so that --help lists a flag under the module that asked for it


def _parse_command_line() -> None:
    arguments = list(_sys.argv)
    if "f" not in _absl.FLAGS:  # a Jupyter kernel is started with the name of its connection file
        if "-f" in arguments[:-1] and arguments[(place := arguments.index("-f")) + 1].endswith(".json"):
            del arguments[place : place + 2]
        arguments = [word for word in arguments if not (word.startswith("--f=") and word.endswith(".json"))]
    _absl.FLAGS(arguments)


def _parse_flags(args: list[str] | None = None) -> list[str]:
    """TensorFlow 1.4's private method, which many programs call. It returns the arguments that are not flags."""
    return _absl.FLAGS([*_sys.argv[:1], *(_sys.argv[1:] if args is None else args)], known_only=True)[1:]


class _LazyFlags:
    """Stands for absl's global flags. Unlike `app.run`, its own parsing refuses flags that are not defined."""

    __class__ = property(lambda self: _absl.FlagValues)

    def __init__(self) -> None:
        vars(self).update({"__wrapped": _absl.FLAGS, "_parse_flags": _parse_flags})  # programs read the first directly

    def __getattr__(self, name: str) -> Any:
        flags = _absl.FLAGS
        if name in flags and not flags.is_parsed():
            _parse_command_line()
        return getattr(flags, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _absl.FLAGS:  # up to TensorFlow 1.4, a program could keep any setting here
            _absl.DEFINE(
                _absl.ArgumentParser(), name, None, "Set by the program.", serializer=_absl.ArgumentSerializer()
            )
        setattr(_absl.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_absl.FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return _absl.FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        _absl.FLAGS[name] = flag

    def __contains__(self, name: str) -> bool:
        return name in _absl.FLAGS

    def __iter__(self) -> Iterator[str]:
        return iter(_absl.FLAGS)

    def __len__(self) -> int:
        return len(_absl.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(_absl.FLAGS)

    def __str__(self) -> str:
        return str(_absl.FLAGS)

    def __call__(self, *args: Any, **kwargs: Any) -> list[str]:
        return _absl.FLAGS(*args, **kwargs)


def _with_older_keywords(define: Callable[..., Any]) -> Any:
    @_functools.wraps(define)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return define(*args, **{_NEWER_KEYWORDS.get(key, key): value for key, value in kwargs.items()})

    return wrapper


FLAGS: Any = _LazyFlags()  # type: ignore[no-redef]
DEFINE_string = _with_older_keywords(_absl.DEFINE_string)
DEFINE_boolean = DEFINE_bool = _with_older_keywords(_absl.DEFINE_boolean)
DEFINE_float = _with_older_keywords(_absl.DEFINE_float)
DEFINE_integer = _with_older_keywords(_absl.DEFINE_integer)
