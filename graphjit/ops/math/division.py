"""Quotients and remainders. An integer division by zero fails the run."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import NUMBERS, Tensor, attr, build, convert_to_tensor, float32, float64, name_scope, register
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Condition
from graphjit.ops.math.arithmetic import build_on_pair
from graphjit.ops.math.casts import cast
from graphjit.ops.math.elementwise import FIELDS, FLAT, SIGNED, Binary, Derivative, Elementwise, binary, define, widen

_BY_ZERO = "Integer division by zero"


def _check_divisor(x: Node, y: Node) -> None:
    shape, sizes = prim.broadcast_shape(x.program, x.shape, y.shape), prim.known_sizes(y)
    if sizes is None or not isinstance(symbolic.product(shape), int):
        prim.check(prim.equal(prim.broadcast_to(y, shape), 0), _BY_ZERO)
    elif 0 not in shape:  # a guard costs no kernel
        for size in sizes.flat:
            zero = symbolic.equal(size, 0)
            prim.require(x.program, zero.negated() if isinstance(zero, Condition) else not zero, _BY_ZERO)


def _dividing(
    integers: Callable[[Node, Node], Node], floats: Callable[[Node, Node], Node] | None = None
) -> Callable[[Node, Node], Node]:
    def formula(x: Node, y: Node) -> Node:
        if x.dtype.kind in "fc":
            return (floats or integers)(x, y)
        _check_divisor(x, y)
        return integers(x, y)

    return formula


def _floor_quotient(x: Node, y: Node) -> Node:
    """Graphs that TensorFlow differentiated divide sizes by `max(size, 1)`.

    Giving empty tensors a plan of their own makes that quotient exact, so that a tile by it is a plain broadcast.
    """
    sizes = prim.known_sizes(y)
    if sizes is not None and prim.known_sizes(x) is not None:
        divisors = sizes.copy()
        for place, size in np.ndenumerate(sizes):
            atom = symbolic.sole_atom(size)
            if isinstance(atom, symbolic.Binary) and atom.kind == "max" and 1 in (atom.a, atom.b):
                bare = atom.b if atom.a == 1 else atom.a
                divisors[place] = bare if prim.holds(x.program, bare >= 1) else 1
        y = prim.from_sizes(x.program, divisors, y.dtype)
    return x // y


def _truncate(x: Node) -> Node:
    return prim.select(x < 0, prim.ceil(x), prim.floor(x))


def _quotient_rule(op_type: str) -> list[Derivative]:
    def over(x: Tensor, y: Tensor) -> Tensor:
        return build(op_type, x, y)

    return [lambda grad, x, y, z: over(grad, y), lambda grad, x, y, z: grad * over(-z, y)]


define("Div", "x y", ARITHMETIC, _dividing(operator.truediv), _quotient_rule("Div"))
realdiv = binary("RealDiv", ARITHMETIC, _dividing(operator.truediv), _quotient_rule("RealDiv"), alias="real_div")
floor_div = binary("FloorDiv", NUMBERS, _dividing(_floor_quotient, lambda x, y: prim.floor(x / y)), FLAT)
truncatediv = binary("TruncateDiv", NUMBERS, _dividing(operator.truediv, lambda x, y: _truncate(x / y)), FLAT)
floormod = mod = binary(
    "FloorMod",
    SIGNED,
    _dividing(operator.mod),
    [lambda grad, x, y, z: grad, lambda grad, x, y, z: grad * -floor_div(x, y)],
)
truncatemod = binary("TruncateMod", SIGNED, _dividing(prim.rem), None)
define("Mod", "x y", SIGNED, _dividing(prim.rem), None)

define("DivNoNan", "x y", FIELDS, lambda x, y: prim.select(prim.equal(y, 0), 0, x / y), _quotient_rule("DivNoNan"))


def _is_nonzero(x: Tensor) -> Tensor:
    return cast(build("NotEqual", x, 0), x.dtype)


xdivy: Binary = binary(
    "Xdivy",
    FIELDS,
    lambda x, y: prim.select(prim.equal(x, 0), 0, x / y),
    [lambda grad, x, y, z: grad * xdivy(_is_nonzero(x), y), lambda grad, x, y, z: grad * xdivy(-x, y * y)],
)


class Xlogy(Elementwise):
    def lower(self, ctx: Lowering, *inputs: Node) -> Node:
        """TensorFlow rounds a float16 logarithm before it multiplies."""
        x, y = inputs
        return super().lower(ctx, x, prim.cast(prim.log(widen(y)), y.dtype))


_XLOGY = Xlogy(
    lambda x, log_y: prim.select(prim.equal(x, 0), 0, x * log_y),
    [lambda grad, x, y, z: grad * xlogy(_is_nonzero(x), y), lambda grad, x, y, z: grad * xdivy(x, y)],
)
register(_XLOGY, "Xlogy", "x: T, y: T", "z: T", T=attr.Type(FIELDS))


def xlogy(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x * log(y), but 0 where x is 0."""
    return build("Xlogy", x, y, name=name)


def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y as Python has it: integers of up to 16 bits become float32, and wider ones float64."""
    with name_scope(name, "truediv", [x, y]) as scope:
        x, y = convert_to_tensor(x, name="x"), convert_to_tensor(y, name="y")
        if x.dtype.base_dtype is not y.dtype.base_dtype:
            raise TypeError(f"x and y must have the same dtype, got {x.dtype.base_dtype!r} != {y.dtype.base_dtype!r}")
        if x.dtype.is_integer:
            dtype = float32 if x.dtype.size <= 2 else float64
            x, y = cast(x, dtype), cast(y, dtype)
        return realdiv(x, y, scope)


def divide(x: Any, y: Any, name: str | None = None) -> Any:
    """`x / y`, with a name."""
    return x / y if name is None else truediv(x, y, name)


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y as Python 2 had it: the quotient of integers is rounded down."""
    with name_scope(name, "div", [x, y]) as scope:
        x = convert_to_tensor(x, name="x")
        return build_on_pair("FloorDiv" if x.dtype.is_integer else "RealDiv", x, y, scope, "div")


def floordiv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y, rounded down."""
    return floor_div(x, y, "floordiv" if name is None else name)


def div_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x / y, but 0 where y is 0."""
    return build_on_pair("DivNoNan", x, y, name, "div_no_nan")
