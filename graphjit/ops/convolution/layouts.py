"""Ops that restate axes and lists of sizes in another data format."""

from __future__ import annotations

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, TensorShape, attr, op
from graphjit.ops.array.operands import INDEX_TYPE

_ATTRS = {"T": INDEX_TYPE, "src_format": attr.String(default="NHWC"), "dst_format": attr.String(default="NCHW")}


def _places(ctx: Lowering, letters: str, among: str) -> Node:
    fits = len(letters) == len(set(letters)) == 4 and sorted(letters) == sorted(among)
    ctx.require(fits, "the formats must be the same four letters, but are '{}' and '{}'", letters, among)
    return ctx.constant([among.index(letter) for letter in letters], ctx.dtype())


@op("DataFormatDimMap", "x: T", "y: T", **_ATTRS)
class DataFormatDimMap(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, axes: Node) -> Node:
        return prim.gather(_places(ctx, ctx.attr("src_format"), ctx.attr("dst_format")), axes % 4)


@op("DataFormatVecPermute", "x: T", "y: T", **_ATTRS)
class DataFormatVecPermute(DataFormatDimMap):
    def lower(self, ctx: Lowering, x: Node) -> Node:
        x = prim.conform(x, [4, 2][: max(x.rank, 1)], "the input must have shape [4] or [4, 2], not {}", x.shape)
        return prim.gather(x, _places(ctx, ctx.attr("dst_format"), ctx.attr("src_format")))
