"""The plan of a step that is arithmetic on constants, which lowering has already done."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler.ir.exports import Exports
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.lowering.segments import Segment
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.runtime import tracing

_MOST_BYTES = 1 << 18


def has_known_results(program: Program, segment: Segment) -> bool:
    """Whether they are small enough to store, too."""
    if segment.imports or segment.exports or segment.loop:
        return False
    if program.updates or program.declarations or any(x.dtype.name in ("resource", "variant") for x in segment.fetches):
        return False
    nodes = program.live_nodes()
    return all(x.prim is Prim.CONST for x in nodes) and sum(x.value.nbytes for x in nodes) <= _MOST_BYTES


class KnownResults:
    observes = False

    def __init__(self, results: list[Any], layout: int) -> None:
        self._results, self.layout = results, layout
        self.exports, self.fetch_count = Exports(), len(results)

    def run(self, feeds: Sequence[np.ndarray], observations: Observations) -> list[Any]:
        if tracing.current.get() is not None:
            raise Mismatch
        return list(map(copy.copy, self._results))
