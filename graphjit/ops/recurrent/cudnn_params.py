"""The flat buffer that holds all the parameters of a cuDNN network, and the ops that pack and unpack it.

A *lane* is one direction of one layer. The buffer has each lane's matrices, and after all of those each lane's biases.
Within a lane come the input's gates and then the state's. A matrix is [units, inputs], row by row.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, INDEX, OpDef, Operation, TensorShape, attr, op
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Shape
from graphjit.ops.array.operands import read_scalar, static_list
from graphjit.ops.random.seeds import SEED_ATTRS
from graphjit.ops.recurrent.cudnn_cells import CELLS

INPUT_MODES, DIRECTIONS = ("linear_input", "skip_input", "auto_select"), ("unidirectional", "bidirectional")
NETWORK_ATTRS: dict[str, attr.Attr] = {
    "T": attr.Type(FLOATS), "rnn_mode": attr.String(CELLS, default="lstm"),
    "input_mode": attr.String(INPUT_MODES, default="linear_input"),
    "direction": attr.String(DIRECTIONS, default="unidirectional"), "dropout": attr.Float(0), **SEED_ATTRS,
}  # fmt: skip
_MOST_LAYERS = 256  # each is lowered by itself


def direction_count(attrs: Mapping[str, Any]) -> int:
    return 1 + DIRECTIONS.index(attrs["direction"])


class Layout(NamedTuple):
    gates: int
    directions: int
    layers: int
    units: Dim
    inputs: Dim

    @classmethod
    def checked(cls, ctx: Lowering, layers: Dim, units: Dim, inputs: Dim) -> Layout:
        count, mode = prim.static_size(ctx.program, layers), ctx.attr("input_mode")
        ctx.require(0 < count <= _MOST_LAYERS, "there must be 1 to {} layers, not {}", _MOST_LAYERS, count)
        if mode == "skip_input" or mode == "auto_select" and prim.holds(ctx.program, symbolic.equal(units, inputs)):
            cause = "input_mode '{}' gives the first layer no input weights here; only 'linear_input' is implemented"
            raise ctx.fail(cause, mode, error=errors.UnimplementedError)
        return cls(CELLS[ctx.attr("rnn_mode")].gates, direction_count(ctx.op.attrs), count, units, inputs)

    @property
    def lanes(self) -> int:
        return self.layers * self.directions

    def depth(self, lane: int) -> Dim:
        """The width of that lane's input."""
        return self.inputs if lane < self.directions else self.directions * self.units

    def shapes(self, whole_lanes: bool = False) -> list[Shape]:
        """Of the matrices and then the biases: one for each gate, or else for all of a lane's gates together."""
        rows, repeats = (self.gates * self.units, 1) if whole_lanes else (self.units, self.gates)
        columns = [
            size for lane in range(self.lanes) for size in (self.depth(lane), self.units) for _ in range(repeats)
        ]
        return [*[(rows, size) for size in columns], *[(rows,)] * len(columns)]

    @property
    def size(self) -> Dim:
        return sum(map(symbolic.product, self.shapes(whole_lanes=True)))


def packed(pieces: Sequence[Node]) -> Node:
    return prim.concat([prim.reshape(x, [x.size]) for x in pieces], 0)


def unpacked(flat: Node, shapes: Sequence[Shape], what: str) -> list[Node]:
    sizes = [symbolic.product(shape) for shape in shapes]
    *starts, total = prim.running_totals(flat.program, sizes)
    flat = prim.conform(flat, [total], "{} must be a vector of {} values, but has shape {}", what, total, flat.shape)
    return [prim.reshape(prim.narrow(flat, 0, *span), shape) for *span, shape in zip(starts, sizes, shapes)]


class _OnLayout(OpDef):
    """Its first three inputs are the numbers of layers, units and inputs."""

    def static_layout(self, op: Operation) -> Layout | None:
        layers, units, inputs = sizes = [static_list(x, rank=0) for x in op.inputs[:3]]
        if None in sizes or min(sizes) < 0 or layers > _MOST_LAYERS:
            return None
        return Layout(CELLS[op.attrs["rnn_mode"]].gates, direction_count(op.attrs), layers, units, inputs)

    def layout(self, ctx: Lowering, *numbers: Node) -> Layout:
        names = [argument.name for argument in self.input_args]
        sizes = [prim.as_size(ctx.program, read_scalar(ctx, x, name), name) for x, name in zip(numbers, names)]
        layout = Layout.checked(ctx, *sizes)
        count = 2 * layout.gates * layout.lanes
        ctx.require(ctx.op.attrs.get("num_params", count) == count, "this network has {} matrices and biases", count)
        return layout


_SIZES = "num_layers: int32, num_units: int32, input_size: int32"
_CANONICAL = "weights: num_params*T, biases: num_params*T"


@op("CudnnRNNParamsSize", _SIZES, "params_size: S", S=attr.Type(INDEX), **NETWORK_ATTRS)
class CudnnRNNParamsSize(_OnLayout):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        self.static_layout(op)
        return TensorShape([1])

    def lower(self, ctx: Lowering, *numbers: Node) -> Node:
        return prim.from_sizes(ctx.program, [self.layout(ctx, *numbers).size], ctx.dtype())


@op("CudnnRNNParamsToCanonical", f"{_SIZES}, params: T", _CANONICAL, num_params=attr.Int(minimum=1), **NETWORK_ATTRS)
class CudnnRNNParamsToCanonical(_OnLayout):
    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[3].shape.assert_has_rank(1)
        layout, count = self.static_layout(op), op.attrs["num_params"]
        if layout is not None and len(layout.shapes()) == 2 * count:
            return [TensorShape(shape) for shape in layout.shapes()]
        return [TensorShape([None] * rank) for rank in (2, 1) for _ in range(count)]

    def lower(self, ctx: Lowering, layers: Node, units: Node, inputs: Node, params: Node) -> list[Node]:
        return unpacked(params, self.layout(ctx, layers, units, inputs).shapes(), "params")


@op("CudnnRNNCanonicalToParams", f"{_SIZES}, {_CANONICAL}", "params: T", num_params=attr.Int(), **NETWORK_ATTRS)
class CudnnRNNCanonicalToParams(_OnLayout):
    def shape(self, op: Operation) -> TensorShape:
        layout = self.static_layout(op)
        return TensorShape([None if layout is None else layout.size])

    def lower(
        self, ctx: Lowering, layers: Node, units: Node, inputs: Node, weights: list[Node], biases: list[Node]
    ) -> Node:
        cause, pieces = "a parameter of shape {} stands where one of shape {} belongs", []
        for x, shape in zip([*weights, *biases], self.layout(ctx, layers, units, inputs).shapes()):
            pieces.append(prim.conform(prim.reshape(x, [x.size]), [symbolic.product(shape)], cause, x.shape, shape))
        return packed(pieces)
