"""Running sums and products along an axis."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import Operation, Tensor, TensorShape, attr, build, op
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.ops.array.operands import INDEX_TYPE, Foldable
from graphjit.ops.math.elementwise import conjugated

_SIGNATURE: dict[str, Any] = {
    "inputs": "x: T, axis: Tidx",
    "outputs": "out: T",
    "exclusive": attr.Bool(False),
    "reverse": attr.Bool(False),
    "T": attr.Type(ARITHMETIC),
    "Tidx": INDEX_TYPE,
}


def _flip(x: Node, axis: int) -> Node:
    starts = [size - 1 if k == axis else 0 for k, size in enumerate(x.shape)]
    return prim.strided(x, starts, x.shape, [-1 if k == axis else 1 for k in range(x.rank)])


def _shift(x: Node, axis: int, first: int) -> Node:
    """Each element moves one place on, and `first` takes the place that this frees."""
    shifted = prim.narrow(prim.pad(x, [(int(k == axis), 0) for k in range(x.rank)]), axis, 0, x.shape[axis])
    return prim.select(prim.iota(x.program, x.shape, axis, "int64") > 0, shifted, first) if first else shifted


@op("Cumsum", **_SIGNATURE)
@op("Cumprod", **_SIGNATURE)
class Scan(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        x, axis = op.inputs
        exclusive, reverse = op.attrs["exclusive"], op.attrs["reverse"]
        if self.name == "Cumsum":
            return [cumsum(grad, axis, exclusive, not reverse), None]
        return [cumsum(grad * conjugated(op.outputs[0]), axis, exclusive, not reverse) / conjugated(x), None]

    def lower(self, ctx: Lowering, x: Node, axis: Node) -> Node:
        ctx.require(axis.rank == 0, "axis must be a scalar, but has shape {}", axis.shape)
        (along,) = prim.static_values(axis)
        cause = "Expected scan axis in the range [{}, {}), but it is {}"
        ctx.require(-x.rank <= along < x.rank, cause, -x.rank, x.rank, along)
        along %= x.rank
        combiner, neutral = ("add", 0) if self.name == "Cumsum" else ("mul", 1)
        totals = prim.scan(combiner, _flip(x, along) if ctx.attr("reverse") else x, along)
        if ctx.attr("exclusive"):
            totals = _shift(totals, along, neutral)
        return _flip(totals, along) if ctx.attr("reverse") else totals


def cumsum(x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None) -> Tensor:
    """Running sums. An `exclusive` one leaves out its own element, and with `reverse` they run from the end."""
    return build("Cumsum", x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumprod(x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None) -> Tensor:
    """Running products, with the options of `cumsum`."""
    return build("Cumprod", x, axis, exclusive=exclusive, reverse=reverse, name=name)
