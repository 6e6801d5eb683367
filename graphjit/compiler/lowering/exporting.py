"""Ends the lowering of a segment: makes program outputs of the values that later segments need, or statics of them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.exports import DEAD, Exports, Static
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.predicates import all_of
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.sources import Feed, Ref
from graphjit.compiler.lowering import tensor_lists
from graphjit.compiler.lowering.flow import NEVER, Conditions
from graphjit.compiler.lowering.frames import NEXT
from graphjit.compiler.lowering.segments import Key, Reading, Segment
from graphjit.compiler.prim.core import repeated
from graphjit.graph import Operation, Tensor
from graphjit.kernels.symbolic import Dim

if TYPE_CHECKING:
    from graphjit.compiler.lowering.context import Lowering

_RESULT, _FEED = range(2)
_NOWHERE = 2, 0  # the place of an export that has no array


class _Exporter:
    def __init__(self, ctx: Lowering) -> None:
        self.ctx, self.program = ctx, ctx.program
        self._results: dict[Node, int] = {}

    def result(self, node: Node) -> int:
        if node not in self._results:
            self._results[node] = len(self.program.outputs)
            self.program.outputs.append(node)
        return self._results[node]

    def _array(self, x: Node, when: Dim) -> tuple[int, int]:
        x = self.ctx.as_made.get(x, x)
        if x.prim is Prim.INPUT and isinstance(x.source, Feed):  # it is handed on, and not copied
            return _FEED, x.input_number
        if x.when != 1:
            x = prim.merge([(when, x), (1 - when, prim.zeros(self.program, (0,) * x.rank, x.dtype))])
        return _RESULT, self.result(x)

    def export(self, key: Tensor | Reading, when: Dim) -> tuple[Static | None, tuple[int, int]]:
        ctx, tensor = self.ctx, key.tensor if isinstance(key, Reading) else key
        ctx.op = self.program.origin = tensor.op
        value: Any = ctx.values[tensor]
        with prim.predicated(self.program, when):
            if isinstance(key, Reading) and isinstance(value, Ref) and ctx.is_initialized(value):
                value = ctx.read(value)
            described, instance = tensor_lists.exported(ctx, value)
        if described is not None:
            return Static(described, described), _NOWHERE if instance is None else self._array(instance, when)
        if not isinstance(value, Node):
            value = value.op if isinstance(value, Ref) else value
            return Static(value, value), _NOWHERE
        constant = prim.constant_value(value)
        if constant is None or tensor.op.type in NEXT:  # a counter that was a constant would need a plan for each value
            return None, self._array(value, when)
        source = value if value.prim is Prim.CONST else repeated(value)
        assert source is not None
        return Static(constant, (source.attrs, value.shape, value.dtype)), _NOWHERE


def export_all(ctx: Lowering, segment: Segment, conditions: Mapping[Tensor | Operation, Conditions]) -> Exports:
    exporter, program = _Exporter(ctx), ctx.program
    statics: list[Static | None] = []
    places: list[tuple[int, int]] = []
    flags: dict[int, list[int]] = {}
    for number, key in enumerate(segment.exports):
        own = conditions.get(_source(key), frozenset())
        static, place, when = DEAD if own == NEVER else None, _NOWHERE, all_of(own)
        if own and own != NEVER:
            flags.setdefault(exporter.result(prim.from_sizes(program, when, np.int64)), []).append(number)
        if own != NEVER and isinstance(key, Tensor | Reading):
            static, place = exporter.export(key, when)
        statics.append(static)
        places.append(place)
    starts = 0, len(program.outputs), len(program.outputs) + len(segment.imports)
    return Exports(statics, [starts[kind] + number for kind, number in places], flags, ctx.findings.lists)


def _source(key: Key) -> Any:
    return key.tensor if isinstance(key, Reading) else key
