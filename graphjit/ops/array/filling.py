"""Tensors that repeat one value."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    DType,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    build,
    constant,
    convert_to_tensor,
    dtypes,
    float32,
    int32,
    name_scope,
    op,
    string,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.ops.array import shaping
from graphjit.ops.array.operands import INDEX_TYPE, Foldable, read_sizes, require_rank, static_sizes

_MOST_IN_A_CONSTANT = 999  # where TF turns from Const to Fill, which shows in a graph's op count


@op("Fill", "dims: index_type, value: T", "output: T", T=attr.Type(ALL), index_type=INDEX_TYPE)
class Fill(Foldable):
    folds_for_shapes_only = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(0)
        return static_sizes(op.inputs[0])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [None, build("Sum", shaping.reshape(grad, [-1]), 0)]

    def lower(self, ctx: Lowering, dims: Node, value: Node) -> Node:
        return prim.broadcast_to(require_rank(ctx, value, 0, "the value"), read_sizes(ctx, dims))


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    return build("Fill", dims, value, name=name)


@op("ZerosLike", "x: T", "y: T", T=attr.Type(ALL))
@op("OnesLike", "x: T", "y: T", T=attr.Type((*ARITHMETIC, dtypes.bool)))
class FilledLike(Foldable):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return prim.full(ctx.program, x.shape, _element(int(self.name == "OnesLike"), ctx.attr("T")), x.dtype)


def _element(digit: int, dtype: DType) -> Any:
    if dtype is string and digit == 0:
        return b""
    return bool(digit) if dtype.is_bool else digit


def _weigh(sizes: Any) -> None:
    """Makes the unused ops that TF leaves behind when sizes hold tensors, since seeded streams depend on the count."""
    with contextlib.suppress(TypeError, ValueError):
        operator.lt(functools.reduce(operator.mul, sizes), _MOST_IN_A_CONSTANT + 1)


def _repeated(digit: int, shape: Any, dtype: Any, name: str) -> Tensor:
    dtype = as_dtype(dtype).base_dtype
    element = _element(digit, dtype)
    with name_scope(name, values=[shape]) as scope:
        if isinstance(shape, list | tuple):
            shape = [int(size) if isinstance(size, float) else size for size in shape]
        if not isinstance(shape, Tensor):
            try:
                static = TensorShape(shape)
            except (TypeError, ValueError):
                static = TensorShape(None)
            if not static.is_fully_defined():
                _weigh(shape)
                shape = convert_to_tensor(shape, int32)
            elif math.prod(static.as_list()) <= _MOST_IN_A_CONSTANT:
                return constant(element, dtype, static.as_list(), name=scope)
            else:
                shape = convert_to_tensor(static)
        if not shape.shape.rank:
            shape = shaping.reshape(shape, [-1])
        return fill(shape, constant(element, dtype), name=scope)


def zeros(shape: Any, dtype: Any = float32, name: str | None = None) -> Tensor:
    return _repeated(0, shape, dtype, name or "zeros")


def ones(shape: Any, dtype: Any = float32, name: str | None = None) -> Tensor:
    return _repeated(1, shape, dtype, name or "ones")


def _shape_of(tensor: Tensor, optimize: bool) -> Tensor:
    return shaping.shape(tensor) if optimize else build("Shape", tensor)


def zeros_like(tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Zeros in the shape of `tensor`. With `optimize`, a static shape is used if there is one."""
    with name_scope(name, "zeros_like", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        dtype = as_dtype(tensor.dtype if dtype is None else dtype).base_dtype
        if optimize and tensor.shape.is_fully_defined():
            return zeros(tensor.shape, dtype, scope)
        if dtype is tensor.dtype.base_dtype:
            return build("ZerosLike", tensor, name=scope)
        return zeros(_shape_of(tensor, optimize), dtype, scope)


def ones_like(tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Ones in the shape of `tensor`. With `optimize`, a static shape is used if there is one."""
    with name_scope(name, "ones_like", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        return ones(_shape_of(tensor, optimize), tensor.dtype if dtype is None else dtype, scope)


def dense_gradients(op: Operation, grads: Sequence[Any]) -> list[Tensor]:
    """A tensor for each output of `op`: its gradient, or zeros if it has none."""
    return [zeros_like(y) if grad is None else convert_to_tensor(grad) for y, grad in zip(op.outputs, grads)]
