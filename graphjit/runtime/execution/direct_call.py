"""Runs a segment that does nothing but pass its imports to one host call. This is quicker than the interpreter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Feed
from graphjit.compiler.reference.interpreter import call_once
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.runtime import tracing
from graphjit.runtime.execution.interpreted import InterpretedPlan

_MOST_SHAPES = 1024  # that are remembered

Shapes = tuple[tuple[int, ...], ...]


def is_direct(program: Program) -> bool:
    nodes = program.live_nodes()
    calls = [node.call for node in nodes if node.prim is Prim.HOST]
    simple = all(node.prim in (Prim.INPUT, Prim.CONST, Prim.GUARD, Prim.HOST, Prim.RESULT) for node in nodes)
    stateless = not program.updates and all(isinstance(node.source, Feed) for node in program.inputs)
    hands_on = not program.fetch_count and all(node.prim is Prim.RESULT for node in program.outputs)
    return simple and stateless and hands_on and len(calls) <= 1 and all(call.stateful for call in calls)


class DirectCall(InterpretedPlan):
    """Guards depend on shapes alone. So the interpreter tests them once for each set of shapes, and no more."""

    def __init__(self, program: Program, state: State) -> None:
        super().__init__(program, state)
        self._host = next((node for node in self.nodes if node.prim is Prim.HOST), None)
        self._positions = [node.position for node in program.outputs]
        self._fitting: dict[Shapes, set[Shapes]] = {}  # for those of the feeds, those of the call's results

    def run(self, feeds: Sequence[np.ndarray], observations: Observations) -> list[Any]:
        host, shapes = self._host, tuple([feed.shape for feed in feeds])
        fitting = self._fitting.get(shapes)
        if fitting is not None and tracing.current.get() is None:
            if host is None:
                return []
            arguments = [x.value if x.prim is Prim.CONST else feeds[x.input_number] for x in host.inputs]
            results = call_once(host.call, arguments, observations)
            if tuple([result.shape for result in results]) in fitting:
                return [results[position] for position in self._positions]
        outputs = super().run(feeds, observations)
        if sum(map(len, self._fitting.values())) >= _MOST_SHAPES:
            self._fitting = {}
        made = [] if host is None else observations.host_results[host.call.key][0]
        assert isinstance(made, list)
        self._fitting.setdefault(shapes, set()).add(tuple([result.shape for result in made]))
        return outputs
