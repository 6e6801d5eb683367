"""Norms of vectors, of matrices and of lists of tensors."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    SCALAR,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    name_scope,
    op,
)
from graphjit.ops import array
from graphjit.ops.array.operands import either, static_axis
from graphjit.ops.math.arithmetic import maximum, multiply
from graphjit.ops.math.casts import cast, values_of
from graphjit.ops.math.complex import real
from graphjit.ops.math.elementwise import conjugated, widen
from graphjit.ops.math.power import pow
from graphjit.ops.math.reductions import reduce_max, reduce_sum
from graphjit.ops.math.unary import abs, rsqrt, sqrt, square


@op("L2Loss", inputs="t: T", outputs="output: T", T=attr.Type(FLOATS))
class L2Loss(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [op.inputs[0] * grad]

    def lower(self, ctx: Lowering, t: Node) -> Node:
        return prim.cast(prim.reduce("add", widen(t) * widen(t)) * 0.5, t.dtype)


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of squares."""
    return build("L2Loss", t, name=name)


def l2_normalize(x: Any, axis: Any = None, epsilon: Any = 1e-12, name: str | None = None, dim: Any = None) -> Tensor:
    """x over its Euclidean norm along `axis`. A sum of squares below epsilon counts as epsilon."""
    axis = either("axis", axis, "dim", dim)
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        return multiply(x, rsqrt(maximum(reduce_sum(square(x), axis, keepdims=True), epsilon)), scope)


def require_sequence(t_list: Any) -> None:
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"t_list must be a sequence of tensors, not {t_list!r}")


def global_norm(t_list: Sequence[Any], name: str | None = None) -> Tensor:
    """The Euclidean norm of all the tensors' elements together. Entries of None are skipped."""
    require_sequence(t_list)
    with name_scope(name, "global_norm", t_list):
        present = [convert_to_tensor_or_indexed_slices(t, name=f"t_{i}") for i, t in enumerate(t_list) if t is not None]
        half = reduce_sum(array.stack([l2_loss(values_of(t)) for t in present]))
        return sqrt(half * constant(2, half.dtype), "global_norm")


def _largest_singular_value(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Keeps the two axes."""
    if axes not in ((-2, -1), (-1, -2)):
        if x.shape.rank is None:
            raise ValueError(f"The 2-norm over axes {axes} needs a tensor of known rank")
        last = [static_axis(axis, x.shape.rank) for axis in axes]
        order = [k for k in range(x.shape.rank) if k not in last] + last
        return array.transpose(_largest_singular_value(array.transpose(x, order), (-2, -1)), np.argsort(order))
    return array.expand_dims(reduce_max(real(build("Svd", x, compute_uv=False).s), -1, keepdims=True), -1)


def _norm_axes(axis: Any, ord: Any) -> tuple[int, ...] | None:
    if isinstance(axis, tuple | list) and len(axis) == 2:
        if not all(isinstance(k, numbers.Integral) for k in axis) or axis[0] == axis[1]:
            raise ValueError(f"The axes of a matrix norm must be two different integers, not {axis!r}")
        if ord not in ("euclidean", "fro", 1, 2, math.inf):
            raise ValueError(f"The ord of a matrix norm must be 'euclidean', 'fro', 1, 2 or inf, not {ord!r}")
        return tuple(axis)
    if not (axis is None or isinstance(axis, numbers.Integral)):
        raise ValueError(f"axis must be None, an integer or a pair of integers, not {axis!r}")
    if ord != "euclidean" and not (isinstance(ord, numbers.Real) and float(ord) > 0):
        raise ValueError(f"The ord of a vector norm must be 'euclidean' or a positive number, not {ord!r}")
    return None if axis is None else (int(axis),)


def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The norm of the vectors along one axis or of all elements, or of the matrices along a pair of axes."""
    keepdims = either("keepdims", keepdims, "keep_dims", keep_dims)
    axes = _norm_axes(axis, ord)
    with name_scope(name, "norm", [tensor]):
        x = convert_to_tensor(tensor)
        if axes and len(axes) == 2 and ord == 2:
            result = cast(_largest_singular_value(x, axes), x.dtype)
        elif axes and len(axes) == 2 and ord in (1, math.inf):
            summed, compared = axes if ord == 1 else axes[::-1]
            result = reduce_max(reduce_sum(abs(x), summed, keepdims=True), compared, keepdims=True)
        elif ord in ("euclidean", "fro", 2):
            result = sqrt(reduce_sum(x * conjugated(x), axes, keepdims=True))
        elif ord in (1, math.inf):
            result = (reduce_sum if ord == 1 else reduce_max)(abs(x), axes, keepdims=True)
        else:
            result = pow(reduce_sum(pow(abs(x), ord), axes, keepdims=True), 1 / ord)
        return result if keepdims else array.squeeze(result, axes)
