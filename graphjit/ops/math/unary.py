"""The elementary functions of one tensor, and atan2. In each derivative, y is the function's value at x."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import is_complex
from graphjit.compiler.ir.nodes import Node
from graphjit.graph import FLOATS, Tensor, build, convert_to_tensor, name_scope
from graphjit.graph.dtypes import bfloat16
from graphjit.ops.math.elementwise import (
    FIELDS,
    FLAT,
    RINGS,
    SIGNED,
    Derivative,
    Unary,
    conjugated,
    define,
    is_sparse,
    unary,
)

_CONJUGATING = ("SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "InvGrad")  # these take the conjugate of y themselves


def _through(op_type: str) -> list[Derivative]:
    """The derivative that an op of its own computes from the output."""
    return [lambda grad, x, y: build(op_type, conjugated(y) if op_type in _CONJUGATING else y, grad)]


def _sign(x: Node) -> Node:
    if is_complex(x.dtype):
        return prim.select(prim.equal(x, 0), 0, prim.as_complex(*[part / prim.absolute(x) for part in prim.parts(x)]))
    return prim.cast(x > 0, x.dtype) - prim.cast(x < 0, x.dtype)


def abs(x: Any, name: str | None = None) -> Any:
    """The magnitude, which is real for a complex x too."""
    with name_scope(name, "Abs", [x]) as scope:
        values = x.values if is_sparse(x) else convert_to_tensor(x, name="x")
        if values.dtype.is_complex:
            result = build("ComplexAbs", values, Tout=values.dtype.real_dtype, name=scope)
        else:
            result = build("Abs", values, name=scope)
        return type(x)(x.indices, result, x.dense_shape) if is_sparse(x) else result


define("Abs", "x", SIGNED, prim.absolute, [lambda grad, x, y: grad * sign(x)])
negative = unary("Neg", RINGS, operator.neg, [lambda grad, x, y: -grad], alias="negative")
sign: Unary = unary("Sign", RINGS, _sign, [lambda grad, x, y: build("ZerosLike", x)])
square = unary("Square", RINGS, lambda x: x * x, [lambda grad, x, y: grad * (x * 2)])
_WITH_BFLOAT16 = (*FIELDS, bfloat16)
sqrt = unary("Sqrt", _WITH_BFLOAT16, prim.sqrt, _through("SqrtGrad"))
rsqrt = unary("Rsqrt", _WITH_BFLOAT16, lambda x: 1 / prim.sqrt(x), _through("RsqrtGrad"))
reciprocal = unary("Reciprocal", _WITH_BFLOAT16, lambda x: 1 / x, _through("ReciprocalGrad"))
define("Inv", "x", FIELDS, lambda x: 1 / x, _through("ReciprocalGrad"))

floor = unary("Floor", FLOATS, prim.floor, FLAT)
ceil = unary("Ceil", FLOATS, prim.ceil, FLAT)
rint = unary("Rint", FLOATS, prim.rint, FLAT)
define("Round", "x", SIGNED, lambda x: prim.rint(x) if x.dtype.kind == "f" else x, FLAT)

exp = unary("Exp", FIELDS, prim.exp, [lambda grad, x, y: grad * y])
expm1 = unary("Expm1", FIELDS, prim.expm1, [lambda grad, x, y: grad * exp(x)])
log = unary("Log", FIELDS, prim.log, [lambda grad, x, y: grad * reciprocal(x)])
log1p = unary("Log1p", FIELDS, prim.log1p, [lambda grad, x, y: grad * reciprocal(1 + x)])
sigmoid = unary("Sigmoid", FIELDS, prim.sigmoid, _through("SigmoidGrad"))

sin = unary("Sin", FIELDS, prim.sin, [lambda grad, x, y: grad * cos(x)])
cos: Unary = unary("Cos", FIELDS, prim.cos, [lambda grad, x, y: -grad * sin(x)])
tan = unary("Tan", FIELDS, prim.tan, [lambda grad, x, y: grad * (1 + square(y))])
asin = unary("Asin", FLOATS, prim.asin, [lambda grad, x, y: grad * rsqrt(1 - square(x))])
acos = unary("Acos", FLOATS, prim.acos, [lambda grad, x, y: -grad * rsqrt(1 - square(x))])
atan = unary("Atan", FLOATS, prim.atan, [lambda grad, x, y: grad / (1 + square(x))])

sinh = unary("Sinh", FIELDS, prim.sinh, [lambda grad, x, y: grad * cosh(x)])
cosh: Unary = unary("Cosh", FIELDS, prim.cosh, [lambda grad, x, y: grad * sinh(x)])
tanh = unary("Tanh", FIELDS, prim.tanh, _through("TanhGrad"))
asinh = unary("Asinh", FIELDS, prim.asinh, [lambda grad, x, y: grad / cosh(y)])
acosh = unary("Acosh", FIELDS, prim.acosh, [lambda grad, x, y: grad / sinh(y)])
atanh = unary("Atanh", FIELDS, prim.atanh, [lambda grad, x, y: grad / (1 - square(x))])

is_nan = unary("IsNan", FLOATS, lambda x: prim.not_equal(x, x), FLAT, "bool")
is_inf = unary("IsInf", FLOATS, lambda x: prim.equal(prim.absolute(x), math.inf), FLAT, "bool")
is_finite = unary("IsFinite", FLOATS, lambda x: prim.absolute(x) < math.inf, FLAT, "bool")


def _define_backward(op_type: str, formula: Callable[[Node, Node], Node], by_output: Derivative) -> None:
    """An op that takes a function's output y and its gradient dy, and is linear in dy."""
    if op_type in _CONJUGATING:
        derivatives: list[Derivative] = [
            lambda grad, y, dy, z: by_output(conjugated(grad), conjugated(y), dy, z),
            lambda grad, y, dy, z: build(op_type, conjugated(y), grad),
        ]
        define(op_type, "y dy", _WITH_BFLOAT16, lambda y, dy: formula(prim.conj(y), dy), derivatives, holomorphic=False)
    else:
        define(op_type, "y dy", _WITH_BFLOAT16, formula, [by_output, lambda grad, y, dy, z: build(op_type, y, grad)])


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
