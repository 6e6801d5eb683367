"""Ops that combine the elements along some axes. Axes may be negative or repeated, and may come from a feed."""

from __future__ import annotations

import math
from typing import Any, Protocol

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    NUMBERS,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    constant_value,
    int32,
    op,
    static_value,
    unknown_shape,
)
from graphjit.graph.dtypes import ARITHMETIC, bfloat16
from graphjit.kernels import symbolic
from graphjit.ops import array
from graphjit.ops.array.operands import INDEX_TYPE, Foldable, checked_axis, either
from graphjit.ops.math import sequences
from graphjit.ops.math.casts import cast
from graphjit.ops.math.elementwise import conjugated, named, widen
from graphjit.ops.math.scans import cumprod

_LOGICAL: dict[str, Any] = {
    "inputs": "input: bool, reduction_indices: Tidx",
    "outputs": "output: bool",
    "keep_dims": attr.Bool(False),
    "Tidx": INDEX_TYPE,
}
_NUMERIC: dict[str, Any] = {
    **_LOGICAL,
    "inputs": "input: T, reduction_indices: Tidx",
    "outputs": "output: T",
    "T": attr.Type(ARITHMETIC),
}
_ORDERED: dict[str, Any] = {**_NUMERIC, "T": attr.Type((*NUMBERS, bfloat16))}
_COMBINERS = {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min", "All": "and", "Any": "or"}


def _known_axes(op: Operation, axes: np.ndarray | None) -> list[int] | None:
    rank = op.inputs[0].shape.rank
    if rank is None or axes is None:
        return None
    if outside := [axis for axis in axes.ravel().tolist() if not -rank <= axis < rank]:
        raise ValueError(f"Invalid reduction dimension {outside[0]}: an axis must be in [{-rank}, {rank})")
    return sorted({axis % rank for axis in axes.ravel().tolist()})


@op("All", **_LOGICAL)
@op("Any", **_LOGICAL)
class Reduction(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        x, indices = op.inputs
        if (indices.shape.rank or 0) > 1:
            raise ValueError(f"The axes must be at most rank 1, but have shape {indices.shape}")
        axes, keep = _known_axes(op, static_value(indices)), op.attrs["keep_dims"]
        if axes is None:
            return unknown_shape(x.shape.rank if keep else None)
        return TensorShape([1 if k in axes else n for k, n in enumerate(x.shape.as_list()) if keep or k not in axes])

    def lower(self, ctx: Lowering, x: Node, axes: Node) -> Node:
        distinct = sorted({checked_axis(ctx, axis, x.rank) for axis in prim.static_values(axes)})
        return prim.cast(self.combine(x, distinct, ctx.attr("keep_dims")), x.dtype)

    def combine(self, x: Node, axes: list[int], keep: bool) -> Node:
        return prim.reduce(_COMBINERS[self.name], widen(x), axes, keep)


class _ReducedAxes:
    """What the gradient of a reduction needs to know of its axes, from static shapes as far as they go."""

    def __init__(self, op: Operation) -> None:
        (self.x, self.indices), self.y = op.inputs, op.outputs[0]
        self.keep = op.attrs["keep_dims"]
        self.axes = _known_axes(op, constant_value(self.indices))

    def _with_ones(self, vector: Tensor) -> Tensor:
        """A vector with an entry for each axis of x, in which those of the reduced axes become 1."""
        rank = array.rank(self.x)
        axes = cast(array.reshape(self.indices, [-1]), int32) % build("Maximum", rank, 1)
        return build("DynamicStitch", [sequences.range(rank), axes], [vector, array.ones_like(axes)])

    def aligned(self, reduced: Tensor) -> Tensor:
        """A tensor of the output's shape, in a form that broadcasts against the input."""
        if self.keep or self.y.shape.rank == 0:
            return reduced
        if self.axes is None:
            return array.reshape(reduced, self._with_ones(array.shape(self.x)))
        if self.axes != list(range(len(self.axes))):
            for axis in self.axes:
                reduced = array.expand_dims(reduced, axis)
        return reduced

    def spread(self, reduced: Tensor) -> Tensor:
        return build("BroadcastTo", self.aligned(reduced), array.shape(self.x))

    def count(self) -> Any:
        """How many elements go into each result."""
        if self.y.shape.rank == 0:
            return array.size(self.x)
        if self.axes is None:
            return array.size(self.x) // build("Maximum", array.size(self.y), 1)
        sizes = [self.x.shape.as_list()[axis] for axis in self.axes]
        return reduce_prod(array.gather(array.shape(self.x), self.axes)) if None in sizes else math.prod(sizes)

    def reduced_axes_first(self) -> Any:
        """A permutation."""
        if self.axes is not None:
            return self.axes + [k for k in range(len(self.x.shape)) if k not in self.axes]
        return build("TopKV2", self._with_ones(array.zeros_like(array.shape(self.x))), array.rank(self.x)).indices


@op("Sum", **_NUMERIC)
class Sum(Reduction):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        return [_ReducedAxes(op).spread(grad), None]


@op("Mean", **_NUMERIC)
class Mean(Reduction):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        backward = _ReducedAxes(op)
        return [backward.spread(grad / cast(backward.count(), grad.dtype)), None]

    def combine(self, x: Node, axes: list[int], keep: bool) -> Node:
        total = prim.reduce("add", widen(x), axes, keep)
        if x.dtype.kind in "iu" and x.dtype.itemsize < 4:  # the total wraps, as in TF, but the count must fit
            total = prim.cast(total, np.int64)
        return total / symbolic.product(x.shape[k] for k in axes)


@op("Prod", **_NUMERIC)
class Prod(Reduction):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        # The product of the other elements comes from those before and those after: dividing would fail at a zero.
        backward = _ReducedAxes(op)
        order = backward.reduced_axes_first()
        moved = array.transpose(backward.x, order)
        columns = array.reshape(moved, array.stack([backward.count(), array.size(backward.y)]))
        others = cumprod(columns, exclusive=True) * cumprod(columns, exclusive=True, reverse=True)
        result = array.reshape(conjugated(others) * array.reshape(grad, [-1]), array.shape(moved))
        return [array.transpose(result, build("InvertPermutation", order)), None]


@op("Max", **_ORDERED)
@op("Min", **_ORDERED)
class Extreme(Reduction):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        backward = _ReducedAxes(op)
        winners = cast(build("Equal", backward.x, backward.aligned(backward.y)), grad.dtype)
        ties = build("Sum", winners, backward.indices, keep_dims=True)
        return [winners / ties * backward.aligned(grad), None]


@op("EuclideanNorm", **_NUMERIC)
class EuclideanNorm(Reduction):
    differentiable = False

    def combine(self, x: Node, axes: list[int], keep: bool) -> Node:
        if not axes:  # TensorFlow leaves the signs alone too
            return x
        total = prim.reduce("add", widen(x) * prim.conj(widen(x)), axes, keep)
        return prim.sqrt(prim.cast(total, np.float64) if x.dtype.kind in "iu" else total)


def _reduce(op_type: str, x: Any, axis: Any, keepdims: Any, name: str | None) -> Tensor:
    axes = axis
    if axis is None and isinstance(x, Tensor) and x.shape.rank is not None:
        with x.graph.as_default():
            axes = constant(np.arange(x.shape.rank), int32)
    elif axis is None:
        axes = sequences.range(0, array.rank(x))
    result = build(op_type, x, axes, keep_dims=keepdims, name=name)
    if axis is None and not keepdims:
        result.set_shape(())
    return result


class Reducer(Protocol):
    def __call__(
        self,
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor: ...


def _reducer(op_type: str) -> Reducer:
    def wrapper(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either("axis", axis, "reduction_indices", reduction_indices)
        return _reduce(op_type, input_tensor, axis, either("keepdims", keepdims, "keep_dims", keep_dims), name)

    return named(wrapper, op_type, f"reduce_{op_type.lower()}")


reduce_sum, reduce_mean, reduce_prod = _reducer("Sum"), _reducer("Mean"), _reducer("Prod")
reduce_max, reduce_min, reduce_all, reduce_any = _reducer("Max"), _reducer("Min"), _reducer("All"), _reducer("Any")


def reduce_euclidean_norm(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The root of the sum of squares. It has no gradient; `norm` has one."""
    return _reduce("EuclideanNorm", input_tensor, axis, keepdims, name)
