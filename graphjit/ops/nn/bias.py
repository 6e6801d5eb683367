"""Adding one number per channel, and the dense layers made of a product and that."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    name_scope,
    op,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.ops import array, math
from graphjit.ops.nn.activations import relu

_DATA_FORMAT = attr.String(("NHWC", "NCHW"), default="NHWC")


def _channels_first(op: Operation) -> bool:
    return op.attrs.get("data_format") == "NCHW"


def _least_rank(op: Operation) -> int:
    return 3 if _channels_first(op) else 2


def _channel_axis(op: Operation, rank: int) -> int:
    return 1 if _channels_first(op) else rank - 1


def _checked_channel_axis(ctx: Lowering, x: Node) -> int:
    least = _least_rank(ctx.op)
    ctx.require(x.rank >= least, "the input must have rank {} or more, but has shape {}", least, x.shape)
    return _channel_axis(ctx.op, x.rank)


@op("BiasAdd", "value: T, bias: T", "output: T", T=attr.Type(ARITHMETIC), data_format=_DATA_FORMAT)
@op("BiasAddV1", "value: T, bias: T", "output: T", T=attr.Type(ARITHMETIC))
class BiasAdd(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        value, bias = op.inputs[0].shape.with_rank_at_least(_least_rank(op)), op.inputs[1].shape.with_rank(1)
        if value.rank is None:
            return value
        axis = _channel_axis(op, value.rank)
        if not value[axis].is_compatible_with(bias[0]):
            raise ValueError(f"Dimensions must be equal, but are {value[axis]} and {bias[0]}: {value} and {bias}")
        return value.merge_with([bias[0] if k == axis else None for k in range(value.rank)])

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [grad, build("BiasAddGrad", grad, data_format=op.attrs.get("data_format"))]

    def lower(self, ctx: Lowering, value: Node, bias: Node) -> Node:
        axis = _checked_channel_axis(ctx, value)
        cause = "a bias of shape {} does not have one number per channel of shape {}"
        bias = prim.conform(bias, [value.shape[axis]], cause, bias.shape, value.shape)
        return value + prim.expand_dims(bias, range(1, value.rank - axis))


@op("BiasAddGrad", "out_backprop: T", "output: T", T=attr.Type(ARITHMETIC), data_format=_DATA_FORMAT)
class BiasAddGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        shape = op.inputs[0].shape.with_rank_at_least(_least_rank(op))
        return TensorShape([None if shape.rank is None else shape[_channel_axis(op, shape.rank)]])

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        # Not a BiasAdd to zeros: TensorFlow's optimizer, given our graph, would broadcast that along the last axis.
        if _channels_first(op):
            grad = array.reshape(grad, array.concat([[-1], array.fill([array.rank(op.inputs[0]) - 2], 1)], 0))
        return [array.zeros_like(op.inputs[0]) + grad]

    def lower(self, ctx: Lowering, grad: Node) -> Node:
        axis = _checked_channel_axis(ctx, grad)
        return prim.reduce("add", grad, [k for k in range(grad.rank) if k != axis])


def bias_add(value: Any, bias: Any, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds the vector `bias` along the channels: the last axis, or axis 1 for a `data_format` such as "NCHW"."""
    if data_format is not None:
        if not data_format.startswith("NC") and not (data_format.startswith("N") and data_format.endswith("C")):
            raise ValueError(f"data_format must have the batch first and the channels second or last: {data_format!r}")
        data_format = "NCHW" if data_format.startswith("NC") else "NHWC"
    with name_scope(name, "BiasAdd", [value, bias]) as scope:
        value = convert_to_tensor(value, name="input")
        bias = convert_to_tensor(bias, value.dtype.base_dtype, "bias")
        return build("BiasAdd", value, bias, data_format=data_format, name=scope)


def _affine(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    x, weights = convert_to_tensor(x, name="x"), convert_to_tensor(weights, name="weights")
    biases = convert_to_tensor(biases, name="biases")
    return bias_add(math.matmul(x, weights), biases, name=name)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`matmul(x, weights) + biases`."""
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return _affine(x, weights, biases, scope)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    """`relu(matmul(x, weights) + biases)`."""
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(_affine(x, weights, biases), scope)
