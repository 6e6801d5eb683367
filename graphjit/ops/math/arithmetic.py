"""Sums, differences, products and extremes of two or more tensors."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    UNKNOWN,
    Operation,
    Tensor,
    TensorShape,
    as_shape,
    attr,
    build,
    convert_n_to_tensor,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    name_scope,
    op,
    string,
)
from graphjit.graph.dtypes import ARITHMETIC, bfloat16
from graphjit.ops.array.operands import Foldable
from graphjit.ops.math.casts import values_of, with_values
from graphjit.ops.math.elementwise import FIELDS, RINGS, SIGNED, binary, conjugated, define, keep_where, widen

_PASS_BOTH = [lambda grad, x, y, z: grad] * 2

add = binary("Add", (*ARITHMETIC, string), operator.add, _PASS_BOTH)
add_v2 = binary("AddV2", ARITHMETIC, operator.add, _PASS_BOTH)
subtract = binary(
    "Sub", ARITHMETIC, operator.sub, [lambda grad, x, y, z: grad, lambda grad, x, y, z: -grad], alias="subtract"
)
multiply = binary(
    "Mul", ARITHMETIC, operator.mul, [lambda grad, x, y, z: grad * y, lambda grad, x, y, z: grad * x], alias="multiply"
)
squared_difference = binary(
    "SquaredDifference",
    RINGS,
    lambda x, y: prim.conj(x - y) * (x - y),
    [lambda grad, x, y, z: 2 * grad * conjugated(x - y), lambda grad, x, y, z: -2 * grad * conjugated(x - y)],
)
# x takes the gradient at a tie, and y takes it when either is NaN.
maximum = binary(
    "Maximum",
    (*SIGNED, bfloat16),
    prim.maximum,
    [lambda grad, x, y, z: keep_where(x >= y, grad), lambda grad, x, y, z: keep_where(~(x >= y), grad)],
)
minimum = binary(
    "Minimum",
    (*SIGNED, bfloat16),
    prim.minimum,
    [lambda grad, x, y, z: keep_where(x <= y, grad), lambda grad, x, y, z: keep_where(~(x <= y), grad)],
)

define(
    "MulNoNan",
    "x y",
    FIELDS,
    lambda x, y: prim.select(prim.equal(y, 0), 0, x * y),
    [lambda grad, x, y, z: build("MulNoNan", grad, y), lambda grad, x, y, z: build("MulNoNan", x, grad)],
)


def build_on_pair(op_type: str, x: Any, y: Any, name: str | None, default_name: str) -> Tensor:
    """A binary op whose wrapper has a name of its own. y is converted to the dtype of x."""
    with name_scope(name, default_name, [x, y]) as scope:
        x = convert_to_tensor(x, name="x")
        return build(op_type, x, convert_to_tensor(y, x.dtype.base_dtype, "y"), name=scope)


def multiply_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    """x * y, but 0 where y is 0, even if x is NaN or infinite."""
    return build_on_pair("MulNoNan", x, y, name, "multiply_no_nan")


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """scalar * x. IndexedSlices stay sparse."""
    scalar = convert_to_tensor(scalar, x.dtype.base_dtype, "scalar")
    if scalar.shape.rank != 0:
        raise ValueError(f"scalar_mul needs a scalar, but got shape {scalar.shape}")
    x = convert_to_tensor_or_indexed_slices(x)
    return with_values(x, multiply(scalar, values_of(x), name))


@op("AddN", inputs="inputs: N*T", outputs="sum: T", N=attr.Int(), T=attr.Type(ARITHMETIC))
@op("AccumulateNV2", inputs="inputs: N*T", outputs="sum: T", N=attr.Int(), T=attr.Type(ARITHMETIC), shape=attr.Shape())
class AddN(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return functools.reduce(TensorShape.merge_with, [x.shape for x in op.inputs], op.attrs.get("shape", UNKNOWN))

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [grad] * len(op.inputs)

    def lower(self, ctx: Lowering, inputs: list[Node]) -> Node:
        shape, cause = inputs[0].shape, "the terms must have one shape, but have {} and {}"
        terms = [widen(prim.conform(x, shape, cause, shape, x.shape)) for x in inputs]
        return prim.cast(functools.reduce(operator.add, terms), ctx.dtype())


def _check_terms(inputs: Any) -> None:
    if isinstance(inputs, Tensor):
        raise TypeError(f"inputs must be a list of tensors, not the one tensor {inputs!r}")
    if not isinstance(inputs, list | tuple) or not inputs:
        raise ValueError(f"inputs must be a list of one or more tensors, not {inputs!r}")


def _only_term(term: Any, name: str | None) -> Tensor:
    return build("Identity", term, name=name) if name else convert_to_tensor(term)


def add_n(inputs: Sequence[Any], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape and dtype."""
    _check_terms(inputs)
    terms = [convert_to_tensor_or_indexed_slices(term) for term in inputs]
    return _only_term(terms[0], name) if len(terms) == 1 else build("AddN", terms, name=name)


def accumulate_n(inputs: Sequence[Any], shape: Any = None, tensor_dtype: Any = None, name: str | None = None) -> Tensor:
    """`add_n`, which also checks the terms against `shape` and `tensor_dtype`."""
    _check_terms(inputs)
    terms = convert_n_to_tensor(inputs)
    dtype = terms[0].dtype.base_dtype
    if any(term.dtype.base_dtype is not dtype for term in terms):
        raise ValueError(f"The terms must have one dtype, but have {[term.dtype.name for term in terms]}")
    shape = functools.reduce(TensorShape.merge_with, [term.shape for term in terms], as_shape(shape))
    if tensor_dtype is not None and dtype != tensor_dtype:
        raise TypeError(f"tensor_dtype is {tensor_dtype!r}, but the terms are {dtype.name}")
    return _only_term(terms[0], name) if len(terms) == 1 else build("AccumulateNV2", terms, shape=shape, name=name)


def polyval(coeffs: Sequence[Any], x: Any, name: str | None = None) -> Tensor:
    """The polynomial with these coefficients, the highest power first, at each element of x."""
    with name_scope(name, "polyval", [*coeffs, x]) as scope:
        x = convert_to_tensor(x, name="x")
        if len(coeffs) == 0:
            return build("ZerosLike", x, name=scope)
        terms = convert_n_to_tensor(coeffs, name="coeff")
        return functools.reduce(lambda total, term: term + total * x, terms)
