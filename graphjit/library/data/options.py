"""`tf.data.Options`. Two fusions, the order and the aggregator take effect; the rest would only tune speed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from graphjit.library.data.statistics import StatsAggregator


class OptionsBase:
    """`_kinds` has the type of each option. One that is not set is None, or a group of options that are not set."""

    _kinds: ClassVar[dict[str, type]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self) -> None:
        for name, kind in self._kinds.items():
            vars(self)[name] = kind() if issubclass(kind, OptionsBase) else self._defaults.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._kinds:
            raise AttributeError(f"Cannot set the property {name} on {type(self).__name__}.")
        if not isinstance(value, self._kinds[name]):
            raise TypeError(f'Property "{name}" must be of type {self._kinds[name]}, got: {value!r}')
        vars(self)[name] = value

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, type(self)) else NotImplemented

    def merge(self, options: Self) -> Self:
        """New options with what either has set. They must not set one option to different values."""
        if not isinstance(options, type(self)):
            raise TypeError(f"Incompatible options type: {type(options)} vs {type(self)}")
        merged = type(self)()
        for name, ours in vars(self).items():
            theirs, default = vars(options)[name], vars(merged)[name]
            if isinstance(ours, OptionsBase):
                vars(merged)[name] = ours.merge(theirs)
            elif default not in (ours, theirs) and ours != theirs:
                raise ValueError(f"Cannot merge incompatible values ({ours!r} and {theirs!r}) of option: {name}")
            else:
                vars(merged)[name] = theirs if ours == default else ours
        return merged


class DistributeOptions(OptionsBase):
    _kinds = {"auto_shard": bool, "num_devices": int}
    _defaults = {"auto_shard": True}


class MapVectorizationOptions(OptionsBase):
    _kinds = {"enabled": bool, "use_choose_fastest": bool}


class OptimizationOptions(OptionsBase):
    _kinds = {
        **dict.fromkeys(
            [
                "apply_default_optimizations",
                "autotune",
                "filter_fusion",
                "filter_with_random_uniform_fusion",
                "hoist_random_uniform",
                "map_and_batch_fusion",
                "map_and_filter_fusion",
                "map_fusion",
                "map_parallelization",
                "noop_elimination",
                "parallel_batch",
                "shuffle_and_repeat_fusion",
            ],
            bool,
        ),
        "autotune_cpu_budget": int,
        "map_vectorization": MapVectorizationOptions,
    }


class StatsOptions(OptionsBase):
    _kinds = {"aggregator": StatsAggregator, "prefix": str, "counter_prefix": str, "latency_all_edges": bool}
    _defaults = {"prefix": "", "counter_prefix": ""}


class ThreadingOptions(OptionsBase):
    _kinds = {"max_intra_op_parallelism": int, "private_threadpool_size": int}


DEFAULT_OPTIMIZATIONS = ["map_and_batch_fusion", "shuffle_and_repeat_fusion", "noop_elimination"]


class Options(OptionsBase):
    """For `Dataset.with_options`. They hold for the whole pipeline, wherever in it they are given."""

    _kinds = {
        "experimental_deterministic": bool,
        "experimental_distribute": DistributeOptions,
        "experimental_optimization": OptimizationOptions,
        "experimental_slack": bool,
        "experimental_stats": StatsOptions,
        "experimental_threading": ThreadingOptions,
    }

    def _static_optimizations(self) -> list[str]:
        """Those that are on, of the ones that a program can notice."""
        chosen = vars(self.experimental_optimization)
        by_default = chosen["apply_default_optimizations"] is not False
        names = [name for name in DEFAULT_OPTIMIZATIONS if (by_default if chosen[name] is None else chosen[name])]
        return names + ["make_sloppy"] * (self.experimental_deterministic is False)
