"""The elementary functions of one tensor, and atan2. In each derivative, y is the function's value at x."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.graph import FLOATS, Tensor, build, convert_to_tensor, name_scope
from graphjit.ops import array
from graphjit.ops.math.elementwise import FLAT, SIGNED, Derivative, Unary, define, unary


def _through(op_type: str) -> list[Derivative]:
    """The derivative that an op of its own computes from the output."""
    return [lambda grad, x, y: build(op_type, y, grad)]


def _sign(x: Node) -> Node:
    return prim.cast(x > 0, x.dtype) - prim.cast(x < 0, x.dtype)


abs = unary("Abs", SIGNED, prim.absolute, [lambda grad, x, y: grad * sign(x)])
negative = unary("Neg", SIGNED, operator.neg, [lambda grad, x, y: -grad], alias="negative")
sign: Unary = unary("Sign", SIGNED, _sign, [lambda grad, x, y: build("ZerosLike", x)])
square = unary("Square", SIGNED, lambda x: x * x, [lambda grad, x, y: grad * (x * 2)])
sqrt = unary("Sqrt", FLOATS, prim.sqrt, _through("SqrtGrad"))
rsqrt = unary("Rsqrt", FLOATS, lambda x: 1 / prim.sqrt(x), _through("RsqrtGrad"))
reciprocal = unary("Reciprocal", FLOATS, lambda x: 1 / x, _through("ReciprocalGrad"))
define("Inv", "x", FLOATS, lambda x: 1 / x, _through("ReciprocalGrad"))

floor = unary("Floor", FLOATS, prim.floor, FLAT)
ceil = unary("Ceil", FLOATS, prim.ceil, FLAT)
rint = unary("Rint", FLOATS, prim.rint, FLAT)
define("Round", "x", SIGNED, lambda x: prim.rint(x) if x.dtype.kind == "f" else x, FLAT)

exp = unary("Exp", FLOATS, prim.exp, [lambda grad, x, y: grad * y])
expm1 = unary("Expm1", FLOATS, prim.expm1, [lambda grad, x, y: grad * exp(x)])
log = unary("Log", FLOATS, prim.log, [lambda grad, x, y: grad * reciprocal(x)])
log1p = unary("Log1p", FLOATS, prim.log1p, [lambda grad, x, y: grad * reciprocal(1 + x)])
sigmoid = unary("Sigmoid", FLOATS, prim.sigmoid, _through("SigmoidGrad"))

sin = unary("Sin", FLOATS, prim.sin, [lambda grad, x, y: grad * cos(x)])
cos: Unary = unary("Cos", FLOATS, prim.cos, [lambda grad, x, y: -grad * sin(x)])
tan = unary("Tan", FLOATS, prim.tan, [lambda grad, x, y: grad * (1 + square(y))])
asin = unary("Asin", FLOATS, prim.asin, [lambda grad, x, y: grad * rsqrt(1 - square(x))])
acos = unary("Acos", FLOATS, prim.acos, [lambda grad, x, y: -grad * rsqrt(1 - square(x))])
atan = unary("Atan", FLOATS, prim.atan, [lambda grad, x, y: grad / (1 + square(x))])

sinh = unary("Sinh", FLOATS, prim.sinh, [lambda grad, x, y: grad * cosh(x)])
cosh: Unary = unary("Cosh", FLOATS, prim.cosh, [lambda grad, x, y: grad * sinh(x)])
tanh = unary("Tanh", FLOATS, prim.tanh, _through("TanhGrad"))
asinh = unary("Asinh", FLOATS, prim.asinh, [lambda grad, x, y: grad / cosh(y)])
acosh = unary("Acosh", FLOATS, prim.acosh, [lambda grad, x, y: grad / sinh(y)])
atanh = unary("Atanh", FLOATS, prim.atanh, [lambda grad, x, y: grad / (1 - square(x))])

is_nan = unary("IsNan", FLOATS, lambda x: prim.not_equal(x, x), FLAT, "bool")
is_inf = unary("IsInf", FLOATS, lambda x: prim.equal(prim.absolute(x), math.inf), FLAT, "bool")
is_finite = unary("IsFinite", FLOATS, lambda x: prim.absolute(x) < math.inf, FLAT, "bool")


def _define_backward(op_type: str, formula: Callable[[Node, Node], Node], by_output: Derivative) -> None:
    """An op that takes a function's output y and its gradient dy, and is linear in dy."""
    define(op_type, "y dy", FLOATS, formula, [by_output, lambda grad, y, dy, z: build(op_type, y, grad)])


_define_backward("TanhGrad", lambda y, dy: dy * (1 - y * y), lambda grad, y, dy, z: grad * -2 * dy * y)
_define_backward("SigmoidGrad", lambda y, dy: dy * y * (1 - y), lambda grad, y, dy, z: grad * dy * (1 - 2 * y))


def _define_singular(op_type: str, formula: Callable[[Node, Node], Node], by_output: Derivative) -> None:
    """Where dy is 0 the result is too, even at a pole or a NaN. So a masked sqrt(0) does not spoil training."""
    _define_backward(op_type, lambda y, dy: prim.select(prim.equal(dy, 0), 0, formula(y, dy)), by_output)


_define_singular("SqrtGrad", lambda y, dy: 0.5 * dy / y, lambda grad, y, dy, z: -(grad / y) * z)
_define_singular("RsqrtGrad", lambda y, dy: -0.5 * (dy * y) * (y * y), lambda grad, y, dy, z: -1.5 * grad * dy * y * y)
for _op_type in ("ReciprocalGrad", "InvGrad"):
    _define_singular(_op_type, lambda y, dy: -dy * (y * y), lambda grad, y, dy, z: grad * -2 * dy * y)

define(
    "Atan2",
    "y x",
    FLOATS,
    prim.atan2,
    [
        lambda grad, y, x, z: x * (grad / (square(x) + square(y))),
        lambda grad, y, x, z: -y * (grad / (square(x) + square(y))),
    ],
)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), in [-pi, pi]."""
    return build("Atan2", y, x, name=name)


def round(x: Any, name: str | None = None) -> Tensor:
    """The nearest whole number; halves go to the even one."""
    x = convert_to_tensor(x, name="x")
    return x if x.dtype.is_integer else build("Round", x, name=name)


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), without underflow for very negative x."""
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(build("Softplus", -convert_to_tensor(x, name="x")), scope)


def _real_number(value: Any, name: str | None, default_name: str, argument: str) -> Tensor:
    with name_scope(name, default_name, [value]):
        tensor = convert_to_tensor(value, name=argument)
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        raise TypeError(f"{default_name} needs numbers, but got {tensor!r}")
    return tensor


def real(input: Any, name: str | None = None) -> Tensor:
    """The input itself, since every dtype here is real."""
    return _real_number(input, name, "Real", "input")


def conj(x: Any, name: str | None = None) -> Tensor:
    """x itself, since every dtype here is real."""
    return _real_number(x, name, "Conj", "x")


def imag(input: Any, name: str | None = None) -> Tensor:
    """Zeros, since every dtype here is real."""
    with name_scope(name, "Imag", [input]):
        return array.zeros_like(convert_to_tensor(input, name="input"))
