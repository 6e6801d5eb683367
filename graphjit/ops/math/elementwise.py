"""Defines an elementwise op in one call, from its dtypes, its lowering and its derivatives, and returns its wrapper.

A derivative is called as `derivative(grad, *inputs, output)`, and returns the gradient before any broadcast is undone.
It is written as for real numbers. For complex ones, the gradient is `grad` times the conjugate of the derivative.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import arithmetic
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    DType,
    IndexedSlices,
    Operation,
    Tensor,
    TensorShape,
    attr,
    broadcast_shape,
    build,
    dtypes,
    register,
)
from graphjit.ops import array
from graphjit.ops.array.operands import Foldable
from graphjit.ops.math.broadcasting import unbroadcast

Derivative = Callable[..., Tensor | None]
_Function = TypeVar("_Function", bound=Callable[..., Any])

SIGNED = dtypes.FLOATS + dtypes.INDEX
FIELDS = dtypes.FLOATS + dtypes.COMPLEX  # the types in which one can divide
RINGS = (*SIGNED, *dtypes.COMPLEX, dtypes.bfloat16)  # and those in which one can negate and multiply
FLAT: Sequence[Derivative] = ()  # in place of derivatives: no gradient flows. With None, asking is a LookupError
_KEEP_SPARSE = {"Erf", "Neg", "Sign", "Sqrt", "Square", "Tanh"}  # zero stays zero


class Unary(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def widen(x: Node) -> Node:
    """The narrow floats are storage formats: a formula of several steps runs in float32, and is rounded once."""
    return prim.cast(x, arithmetic(x.dtype))


def conjugated(x: Tensor) -> Tensor:
    return build("Conj", x) if x.dtype.is_complex else x


class Elementwise(Foldable):
    def __init__(
        self, formula: Callable[..., Node], derivatives: Sequence[Derivative] | None, holomorphic: bool = True
    ) -> None:
        """The derivatives of a function that is not `holomorphic` see to conjugation themselves."""
        self.formula, self.derivatives, self.holomorphic = formula, derivatives or (), holomorphic
        self.differentiable = derivatives is not FLAT

    @property
    def has_gradient(self) -> bool:
        return bool(self.derivatives)

    def shape(self, op: Operation) -> TensorShape:
        return functools.reduce(broadcast_shape, [x.shape for x in op.inputs])

    def gradient(self, op: Operation, grad: Tensor) -> Sequence[Tensor | None]:
        flip = conjugated if self.holomorphic else lambda x: x
        terms = [derivative(flip(grad), *op.inputs, op.outputs[0]) for derivative in self.derivatives]
        terms = [None if term is None else flip(term) for term in terms]
        return terms if len(terms) == 1 else unbroadcast(op.inputs[0], op.inputs[1], terms[0], terms[1])

    def lower(self, ctx: Lowering, *inputs: Node) -> Node:
        return prim.cast(self.formula(*map(widen, inputs)), ctx.dtype())


def define(
    op_type: str,
    inputs: str,
    allowed: Sequence[DType],
    formula: Callable[..., Node],
    derivatives: Sequence[Derivative] | None,
    result: str = "T",
    holomorphic: bool = True,
) -> Elementwise:
    """Registers an op whose `inputs`, separated by spaces, share one dtype."""
    names = inputs.split()
    output = "y" if len(names) == 1 else "z"
    definition = Elementwise(formula, derivatives, holomorphic)
    if len(allowed) == 1:
        only = allowed[0].name
        return register(definition, op_type, ", ".join(f"{name}: {only}" for name in names), f"{output}: {only}")
    declared = ", ".join(f"{name}: T" for name in names)
    return register(definition, op_type, declared, f"{output}: {result}", T=attr.Type(allowed))


def named(function: _Function, op_type: str, alias: str = "") -> _Function:
    """Gives a generated wrapper its public name, which programs read to label layers."""
    function.__name__ = function.__qualname__ = alias or re.sub(r"(?<!^)(?=[A-Z])", "_", op_type).lower()
    function.__doc__ = f"Adds a {op_type} op."
    return function


def is_sparse(x: Any) -> bool:
    return hasattr(x, "dense_shape") and not isinstance(x, IndexedSlices)


def unary(
    op_type: str,
    allowed: Sequence[DType],
    formula: Callable[[Node], Node],
    derivatives: Sequence[Derivative] | None,
    result: str = "T",
    alias: str = "",
) -> Unary:
    def wrapper(x: Any, name: str | None = None) -> Tensor:
        if op_type in _KEEP_SPARSE and is_sparse(x):
            return type(x)(x.indices, build(op_type, x.values, name=name), x.dense_shape)
        return build(op_type, x, name=name)

    define(op_type, "x", allowed, formula, derivatives, result)
    return named(wrapper, op_type, alias)


def binary(
    op_type: str,
    allowed: Sequence[DType],
    formula: Callable[[Node, Node], Node],
    derivatives: Sequence[Derivative] | None,
    result: str = "T",
    alias: str = "",
) -> Binary:
    def wrapper(x: Any, y: Any, name: str | None = None) -> Tensor:
        return build(op_type, x, y, name=name)

    define(op_type, "x y", allowed, formula, derivatives, result)
    return named(wrapper, op_type, alias)


def keep_where(condition: Tensor, x: Tensor) -> Tensor:
    """x where the condition, of the same shape, holds. Unlike a product with a mask, it is 0 elsewhere even for NaN."""
    return build("Select", condition, x, array.zeros_like(x))
