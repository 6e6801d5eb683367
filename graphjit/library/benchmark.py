"""`tf.test.Benchmark`: classes whose methods time something and report it."""

from __future__ import annotations

import re
import statistics
import sys
import time
from typing import Any

from graphjit.formats import protos
from graphjit.graph import get_default_session
from graphjit.util import logs

_classes: list[type[Benchmark]] = []


class Benchmark:
    """`tf.test.main()` runs the methods named `benchmark...` that the flag `--benchmarks=PATTERN` matches."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _classes.append(cls)

    @classmethod
    def is_abstract(cls) -> bool:
        return cls is Benchmark

    def _name(self, given: str | None) -> str:
        frame, method = sys._getframe(1), ""
        while frame.f_back is not None:
            method = frame.f_code.co_name if frame.f_locals.get("self") is self else method
            frame = frame.f_back
        return f"{type(self).__name__}.{given or method}"

    def report_benchmark(
        self, iters: int | None = None, cpu_time: float | None = None, wall_time: float | None = None,
        throughput: float | None = None, extras: dict[str, Any] | None = None, name: str | None = None,
        metrics: list[dict[str, Any]] | None = None,
    ) -> None:  # fmt: skip
        """Prints the figures."""
        if not isinstance(extras, dict | None):
            raise TypeError(f"extras must be a dict, not {extras!r}")
        figures = {"iters": iters, "cpu_time": cpu_time, "wall_time": wall_time, "throughput": throughput}
        figures |= (extras or {}) | {metric["name"]: metric["value"] for metric in metrics or ()}
        text = ", ".join(f"{key}: {value}" for key, value in figures.items() if value is not None)
        print(f"Benchmark [{self._name(name)}] {text}")

    def run_op_benchmark(
        self, sess: Any, op_or_tensor: Any, feed_dict: Any = None, burn_iters: int = 2, min_iters: int = 10,
        store_trace: bool = False, store_memory_usage: bool = True, name: str | None = None,
        extras: dict[str, Any] | None = None, mbs: float = 0,
    ) -> dict[str, Any]:  # fmt: skip
        """Reports and returns the median time of a run. No trace or use of memory is stored."""
        if store_trace:
            logs.warning("A benchmark stores no trace; Session.explain shows what a step runs")
        times = []
        for _ in range(burn_iters + min_iters):
            start = time.perf_counter()
            sess.run(op_or_tensor, feed_dict)
            times.append(time.perf_counter() - start)
        median = statistics.median(times[burn_iters:])
        report = {"iters": min_iters, "wall_time": median, "extras": extras or {}, "name": name}
        self.report_benchmark(**report, throughput=mbs / median)  # type: ignore[arg-type]
        return report | {"throughput": mbs / median}

    def evaluate(self, tensors: Any) -> Any:
        return get_default_session().run(tensors)


TensorFlowBenchmark = Benchmark


def benchmark_config() -> Any:
    config = protos.ConfigProto()
    config.graph_options.rewrite_options.dependency_optimization = protos.RewriterConfig.OFF
    return config


def run_benchmarks(pattern: str) -> None:
    for cls in list(_classes):
        names = [name for name in dir(cls) if name.startswith("benchmark")]
        chosen = [x for x in names if pattern == "all" or re.search(pattern, f"{cls.__module__}.{cls.__name__}.{x}")]
        instance = cls() if chosen else None
        for name in chosen:
            getattr(instance, name)()
