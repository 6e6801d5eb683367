"""Elementwise activations. Each op type `X` has a partner `XGrad`, which scales an incoming gradient by its slope."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    NUMBERS,
    DType,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    float32,
    name_scope,
    register,
)
from graphjit.ops import array, math

_SELU_SCALE = 1.0507009873554805
_SELU_FLOOR = 1.7580993408473768  # minus the limit towards -inf


def _own_attrs(op: Operation) -> dict[str, Any]:
    return {name: op.attrs[name] for name in op.definition.attr_kinds}


class Activation(OpDef):
    """The rules of an activation and of its partner. A "point" is the input or the output, as `at_output` says."""

    at_output = False

    def value(self, ctx: Lowering, x: Node) -> Node:
        raise NotImplementedError

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        raise NotImplementedError

    def times_bend(self, grad: Tensor, point: Tensor) -> Tensor | None:
        """`grad` times the derivative of the slope by the point; None where the pieces are straight."""
        return None

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [build(self.name + "Grad", grad, op.outputs[0] if self.at_output else op.inputs[0], **_own_attrs(op))]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return self.value(ctx, x)


class ActivationGrad(OpDef):
    def __init__(self, activation: Activation) -> None:
        self.activation = activation

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.merge_with(op.inputs[1].shape)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        incoming, point = op.inputs
        bend = self.activation.times_bend(grad * incoming, point)
        return [build(self.name, grad, point, **_own_attrs(op)), array.zeros_like(point) if bend is None else bend]

    def lower(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        return self.activation.times_slope(ctx, prim.conform(grad, point.shape), point)


class Relu(Activation):
    at_output = True

    def value(self, ctx: Lowering, x: Node) -> Node:
        return prim.maximum(x, 0)

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        return grad * prim.cast(point > 0, grad.dtype)  # not a select: TF lets a NaN through the flat part


class Relu6(Activation):
    at_output = True

    def value(self, ctx: Lowering, x: Node) -> Node:
        return prim.minimum(prim.maximum(x, 0), 6)

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        return grad * prim.cast((point > 0) & (point < 6), grad.dtype)


class LeakyRelu(Activation):
    def value(self, ctx: Lowering, x: Node) -> Node:
        return prim.maximum(x, x * ctx.attr("alpha"))

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        return prim.select(point > 0, grad, grad * ctx.attr("alpha"))


class ExponentialLinear(Activation):
    """`scale * x` from zero up, and `floor * (exp(x) - 1)` below."""

    at_output = True

    def __init__(self, scale: float, floor: float) -> None:
        self.scale, self.floor = scale, floor

    def value(self, ctx: Lowering, x: Node) -> Node:
        return prim.select(x < 0, (prim.exp(x) - 1) * self.floor, x * self.scale)

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        return grad * prim.select(point < 0, point + self.floor, self.scale)

    def times_bend(self, grad: Tensor, point: Tensor) -> Tensor:
        return array.where(point < 0, grad, array.zeros_like(grad))


class Softplus(Activation):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [grad * math.sigmoid(op.inputs[0])]  # as in TF, where only older graphs hold SoftplusGrad

    def value(self, ctx: Lowering, x: Node) -> Node:
        return prim.maximum(x, 0) + prim.log1p(prim.exp(-prim.absolute(x)))  # exp sees nothing that could overflow

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        return grad * prim.sigmoid(point)

    def times_bend(self, grad: Tensor, point: Tensor) -> Tensor:
        return grad * (math.sigmoid(point) * math.sigmoid(-point))  # 1 - sigmoid(x) would cancel for large x


class Softsign(Activation):
    def value(self, ctx: Lowering, x: Node) -> Node:
        return x / (prim.absolute(x) + 1)

    def times_slope(self, ctx: Lowering, grad: Node, point: Node) -> Node:
        divisor = prim.absolute(point) + 1
        return grad / (divisor * divisor)

    def times_bend(self, grad: Tensor, point: Tensor) -> Tensor:
        return grad * (-2 * math.sign(point)) / (abs(point) + 1) ** 3


def _register(activation: Activation, name: str, dtypes: tuple[DType, ...] = FLOATS, **attrs: attr.Attr) -> None:
    attrs.setdefault("T", attr.Type(dtypes))
    register(activation, name, "features: T", "activations: T", **attrs)
    point = "outputs" if isinstance(activation, ExponentialLinear) else "features"
    register(ActivationGrad(activation), name + "Grad", f"gradients: T, {point}: T", "backprops: T", **attrs)


_register(Relu(), "Relu", NUMBERS)
_register(Relu6(), "Relu6", NUMBERS)
_register(LeakyRelu(), "LeakyRelu", alpha=attr.Float(0.2), T=attr.Type(FLOATS, default=float32))
_register(ExponentialLinear(1, 1), "Elu")
_register(ExponentialLinear(_SELU_SCALE, _SELU_FLOOR), "Selu")
_register(Softplus(), "Softplus")
_register(Softsign(), "Softsign")


def relu(features: Any, name: str | None = None) -> Tensor:
    """`max(features, 0)`."""
    return build("Relu", features, name=name)


def relu6(features: Any, name: str | None = None) -> Tensor:
    """`features` clipped to [0, 6]."""
    return build("Relu6", features, name=name)


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """`max(features, alpha * features)` for a number `alpha`. Integers become float32."""
    with name_scope(name, "LeakyRelu", [features]) as scope:
        features = convert_to_tensor(features, name="features")
        if features.dtype.is_integer:
            features = math.cast(features, float32)
        return build("LeakyRelu", features, alpha=alpha.item() if isinstance(alpha, np.ndarray) else alpha, name=scope)


def elu(features: Any, name: str | None = None) -> Tensor:
    """`features` where it is positive, and `exp(features) - 1` elsewhere."""
    return build("Elu", features, name=name)


def selu(features: Any, name: str | None = None) -> Tensor:
    """An `elu` whose two halves are scaled so that it keeps a mean of 0 and a variance of 1."""
    return build("Selu", features, name=name)


def softplus(features: Any, name: str | None = None) -> Tensor:
    """`log(1 + exp(features))`."""
    return build("Softplus", features, name=name)


def softsign(features: Any, name: str | None = None) -> Tensor:
    """`features / (1 + abs(features))`."""
    return build("Softsign", features, name=name)


def crelu(features: Any, name: str | None = None, axis: Any = -1) -> Tensor:
    """The positive parts followed, along `axis`, by the magnitudes of the negative parts."""
    with name_scope(name, "CRelu", [features]) as scope:
        features = convert_to_tensor(features, name="features")
        return relu(array.concat([features, -features], axis, name=scope))


def swish(features: Any, name: str | None = None) -> Tensor:
    """`features * sigmoid(features)`."""
    with name_scope(name, "swish", [features]) as scope:
        features = convert_to_tensor(features, name="features")
        return math.multiply(features, math.sigmoid(features), name=scope)
