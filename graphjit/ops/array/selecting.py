"""Ops that choose elements by a condition or make one, and `tensor[...]`, which takes a mask or a slice."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    UNKNOWN,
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
    name_scope,
    op,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.ops.array.broadcasting import broadcast_static_shape, sum_to_shape_of
from graphjit.ops.array.filling import zeros, zeros_like
from graphjit.ops.array.gathering import gather
from graphjit.ops.array.joining import concat, with_dtype
from graphjit.ops.array.operands import (
    Foldable,
    checked_axis,
    inserted,
    read_scalar,
    require_rank,
    static_axis,
    static_list,
)
from graphjit.ops.array.shaping import expand_dims, rank, reshape, shape, squeeze
from graphjit.ops.array.slicing import slice_by_spec


@op("Select", "condition: bool, t: T, e: T", "output: T", T=attr.Type(ALL))
class Select(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        condition, result = op.inputs[0].shape, op.inputs[1].shape.merge_with(op.inputs[2].shape)
        if not condition.rank or result.rank is None:
            return result
        if condition.rank == 1 and result.rank > 0:
            # As in TensorFlow, a vector's length is checked but not handed on, so an RNN's batch size stays free.
            condition.assert_is_compatible_with(result[:1])
            return result
        return result.merge_with(condition)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        condition, grad = op.inputs[0], convert_to_tensor(grad)
        nothing = zeros_like(grad)
        return [None, where(condition, grad, nothing), where(condition, nothing, grad)]

    def lower(self, ctx: Lowering, condition: Node, x: Node, y: Node) -> Node:
        y = prim.conform(y, x.shape, "the two choices must have the same shape, not {} and {}", x.shape, y.shape)
        cause = "a condition of shape {} must be a scalar, or match shape {} or its first axis"
        covered = x.shape if condition.rank > 1 else x.shape[: condition.rank]
        condition = prim.conform(condition, covered, cause, condition.shape, x.shape)
        return prim.select(prim.expand_dims(condition, range(len(covered), x.rank)), x, y)


@op("SelectV2", "condition: bool, t: T, e: T", "output: T", T=attr.Type(ALL))
class SelectV2(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        condition, x, y = (tensor.shape for tensor in op.inputs)
        return broadcast_static_shape(condition, broadcast_static_shape(x, y))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        condition, x, y = op.inputs
        grad, zero = convert_to_tensor(grad), zeros([], grad.dtype)
        sides = where_v2(condition, grad, zero), where_v2(condition, zero, grad)
        return [None, *map(sum_to_shape_of, (x, y), sides)]

    def lower(self, ctx: Lowering, condition: Node, x: Node, y: Node) -> Node:
        return prim.select(condition, x, y)


def true_positions(mask: Node) -> Node:
    """The int64 positions at which a boolean vector is true, in order. Their number is a size that comes from data."""
    program, flags = mask.program, prim.cast(mask, np.int64)
    count = prim.as_size(program, prim.as_integers(prim.reduce("add", flags))[0])
    slots = prim.select(mask, prim.scan("add", flags, 0) - 1, -1)
    return prim.scatter(prim.zeros(program, [count], np.int64), slots, prim.iota(program, mask.shape, 0, np.int64))


@op("Where", "input: T", "index: int64", T=attr.Type((*ARITHMETIC, dtypes.bool), default=dtypes.bool))
class Where(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([None, op.inputs[0].shape.rank])

    def lower(self, ctx: Lowering, x: Node) -> Node:
        flat = true_positions(prim.reshape(x if x.dtype == bool else prim.not_equal(x, 0), [x.size]))
        if x.rank == 0:
            return prim.zeros(ctx.program, [flat.size, 0], np.int64)
        columns = [flat // symbolic.product(x.shape[k + 1 :]) for k in range(x.rank)]
        return prim.stack([column % x.shape[k] if k else column for k, column in enumerate(columns)], 1)


def _where(select: str, condition: Any, x: Any, y: Any, name: str | None) -> Tensor:
    if x is not None and y is not None:
        return build(select, condition, x, y, name=name)
    if x is not None or y is not None:
        raise ValueError("x and y must both be non-None or both be None.")
    with name_scope(name, "Where", [condition]) as scope:
        return build("Where", convert_to_tensor(condition, name="condition", preferred_dtype=dtypes.bool), name=scope)


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """x where the condition holds and y elsewhere; a vector condition picks rows. Alone, its true coordinates."""
    return _where("Select", condition, x, y, name)


def where_v2(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """`where`, in which the three operands broadcast."""
    return _where("SelectV2", condition, x, y, name)


def boolean_mask(tensor: Any, mask: Any, name: str | None = "boolean_mask", axis: int | None = None) -> Tensor:
    """The slices at which `mask` is true. Its axes match those of `tensor` from `axis` on, and become one."""
    with name_scope(name, "boolean_mask", [tensor, mask]):
        tensor, mask = convert_to_tensor(tensor, name="tensor"), convert_to_tensor(mask, name="mask")
        if not mask.shape.rank:
            raise ValueError(f"The mask cannot be scalar. Number of mask dimensions must be specified: {mask.shape}")
        start = 0 if axis is None else axis
        end = start + mask.shape.rank
        tensor.shape[start:end].assert_is_compatible_with(mask.shape)
        count = build("Prod", shape(tensor)[start:end], [0])
        rows = reshape(tensor, concat([shape(tensor)[:start], [count], shape(tensor)[end:]], 0))
        return gather(rows, squeeze(where(reshape(mask, [-1])), 1), axis=start)


def getitem(tensor: Any, spec: Any, var: Any = None) -> Tensor:
    """`tensor[spec]`: a boolean mask, or whatever `slice_by_spec` takes."""
    if isinstance(spec, bool) or (isinstance(spec, Tensor | np.ndarray) and as_dtype(spec.dtype).is_bool):
        return boolean_mask(tensor, spec)
    return slice_by_spec(tensor, spec, var)


def sequence_mask(lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool, name: str | None = None) -> Tensor:
    """Adds a last axis of size `maxlen`, along which the first `lengths[...]` elements are true."""
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert_to_tensor(lengths)
        if maxlen is None:
            known = lengths.shape.rank
            axes = build("Range", 0, rank(lengths), 1) if known is None else constant(np.arange(known), dtypes.int32)
            longest = build("Max", lengths, axes)
            maxlen = build("Maximum", constant(0, longest.dtype), longest)
        maxlen = convert_to_tensor(maxlen)
        if maxlen.shape.rank:
            raise ValueError(f"maxlen must be scalar, but has shape {maxlen.shape}")
        steps = build("Range", constant(0, maxlen.dtype), maxlen, constant(1, maxlen.dtype))
        mask = steps < build("Cast", expand_dims(lengths, -1), DstT=maxlen.dtype)
        return mask if dtype is None else with_dtype(mask, as_dtype(dtype))


@op(
    "OneHot", "indices: TI, depth: int32, on_value: T, off_value: T", "output: T",
    axis=attr.Int(default=-1), T=attr.Type(ALL),
    TI=attr.Type((dtypes.uint8, dtypes.int32, dtypes.int64), default=dtypes.int64),
)  # fmt: skip
class OneHot(Foldable):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        sizes, depth, axis = op.inputs[0].shape.sizes, static_list(op.inputs[1], rank=0), op.attrs["axis"]
        if axis < -1:
            raise ValueError(f"axis must be at least -1, but is {axis}")
        return UNKNOWN if sizes is None else TensorShape(inserted(sizes, static_axis(axis, len(sizes) + 1), depth))

    def lower(self, ctx: Lowering, indices: Node, depth: Node, on: Node, off: Node) -> Node:
        axis = checked_axis(ctx, ctx.attr("axis"), indices.rank + 1)
        sizes = inserted(indices.shape, axis, prim.as_size(ctx.program, read_scalar(ctx, depth, "depth"), "depth"))
        indices = prim.cast(indices, np.promote_types(indices.dtype, np.int32))
        hit = prim.equal(prim.expand_dims(indices, axis), prim.iota(ctx.program, sizes, axis, indices.dtype))
        return prim.select(hit, require_rank(ctx, on, 0, "on_value"), require_rank(ctx, off, 0, "off_value"))


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Adds an axis of size `depth` that is `on_value` at each index. An index out of range gives only `off_value`."""
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        found = {convert_to_tensor(value).dtype.base_dtype for value in (on_value, off_value) if value is not None}
        if dtype is not None:
            found.add(as_dtype(dtype).base_dtype)
        if len(found) > 1:
            raise TypeError(f"on_value, off_value and dtype must agree, but are {sorted(each.name for each in found)}")
        dtype = found.pop() if found else float32
        if on_value is None:
            on_value = constant(True if dtype.is_bool else 1, dtype, name="on_value")
        if off_value is None:
            off_value = constant(False if dtype.is_bool else 0, dtype, name="off_value")
        return build("OneHot", indices, depth, on_value, off_value, name=scope, axis=axis)
