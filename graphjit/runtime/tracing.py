"""When each kernel and host call of a run started and ended, and that as TensorFlow's StepStats."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.schedule.nests import Launch
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim

MOST_SPANS = 1 << 20  # of one run; a longer loop is traced only that far


class Span(NamedTuple):
    step: Launch | Node
    start: int  # in nanoseconds of `time.perf_counter_ns`
    end: int
    sizes: Mapping[Atom, int]  # as the run left them

    @property
    def ops(self) -> list[Any]:
        return self.step.ops if isinstance(self.step, Launch) else self.step.origins

    def _value(self, size: Dim) -> int:
        return symbolic.evaluate(size, self.sizes) if symbolic.leaves(size) <= self.sizes.keys() else 0

    @property
    def flops(self) -> int:
        """Those of its matrix products."""
        return self._value(self.step.kernel.flops) if isinstance(self.step, Launch) else 0

    @property
    def bytes(self) -> int:
        """The size of the arrays that it reads or writes."""
        arrays = self.step.arguments if isinstance(self.step, Launch) else self.step.inputs
        return sum(self._value(x.size) * x.dtype.itemsize for x in arrays if x.prim is not Prim.CHECK)


current: ContextVar[list[Span] | None] = ContextVar("trace", default=None)


@contextlib.contextmanager
def recording() -> Iterator[list[Span]]:
    """Gathers the spans of the runs that this thread makes meanwhile."""
    spans: list[Span] = []
    token = current.set(spans)
    try:
        yield spans
    finally:
        current.reset(token)


@contextlib.contextmanager
def span(step: Launch | Node, sizes: Mapping[Atom, int]) -> Iterator[None]:
    start = time.perf_counter_ns()
    yield
    if (spans := current.get()) is not None and len(spans) < MOST_SPANS:
        spans.append(Span(step, start, time.perf_counter_ns(), sizes))


def fill(step_stats: Any, spans: list[Span], device: str) -> None:
    """A kernel is named after its product, or else its last op. Its label has the types, then the names, of all."""
    epoch = time.time_ns() - time.perf_counter_ns()
    nodes = step_stats.dev_stats.add(device=device).node_stats
    labels: dict[Launch | Node, tuple[str, str]] = {}
    for item in sorted(spans, key=lambda item: item.start):
        if item.step not in labels:
            ops = item.ops
            name = ops[-1].name if ops else "copy"
            if isinstance(item.step, Launch) and (head := item.step.product) is not None and head.origins:
                name = head.origins[0].name
            types = "+".join(dict.fromkeys(op.type for op in ops)) or "Copy"
            labels[item.step] = name, f"{name} = {types}({', '.join(op.name for op in ops)})"
        (name, label), start, length = labels[item.step], epoch + item.start, item.end - item.start
        micros = (start + length) // 1000 - start // 1000
        nodes.add(
            node_name=name, timeline_label=label, all_start_micros=start // 1000, scheduled_micros=start // 1000,
            op_end_rel_micros=micros, all_end_rel_micros=micros, all_start_nanos=start, scheduled_nanos=start,
            op_end_rel_nanos=length, all_end_rel_nanos=length,
        )  # fmt: skip
