"""Ops that join tensors along an axis or take them apart, and the packing of lists that hold tensors."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    UNKNOWN,
    Dimension,
    DType,
    IndexedSlices,
    OpDef,
    Operation,
    Tensor,
    TensorLike,
    TensorShape,
    attr,
    build,
    constant,
    constant_value,
    constant_value_as_shape,
    convert_to_tensor,
    int32,
    int64,
    name_scope,
    op,
    register_tensor_conversion_function,
    unknown_shape,
)
from graphjit.graph.static import is_for_shapes
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array import shaping
from graphjit.ops.array.filling import dense_gradients
from graphjit.ops.array.forwarding import identity
from graphjit.ops.array.operands import (
    INDEX_TYPE,
    Foldable,
    checked_axis,
    divide_evenly,
    divided,
    inserted,
    read_axis,
    read_sizes,
    read_vector,
    replaced,
    static_axis,
    static_list,
    total,
)

_T = attr.Type(ALL)


def merged(shapes: Sequence[TensorShape]) -> TensorShape:
    """All that is known of a shape that several tensors share."""
    return functools.reduce(TensorShape.merge_with, shapes, UNKNOWN)


def _joined_shape(shapes: Sequence[TensorShape], axis: int | None) -> TensorShape:
    rank = merged([unknown_shape(shape.rank) for shape in shapes]).rank
    if rank == 0:
        raise ValueError("Can't concatenate scalars (use tf.stack instead)")
    if rank is None or axis is None:
        return unknown_shape(rank)
    axis = static_axis(axis, rank)
    pieces = [shape.with_rank(rank).as_list() for shape in shapes]
    others = merged([TensorShape(replaced(sizes, axis, None)) for sizes in pieces])
    return TensorShape(replaced(others.as_list(), axis, total(*[sizes[axis] for sizes in pieces])))


@op("ConcatV2", "values: N*T, axis: Tidx", "output: T", N=attr.Int(minimum=2), T=_T, Tidx=INDEX_TYPE)
@op("Concat", "concat_dim: int32, values: N*T", "output: T", N=attr.Int(minimum=2), T=_T)
class Concat(Foldable):
    folds_for_shapes_only = False

    def _axis_last(self, operands: Sequence[Any]) -> list[Any]:
        return [*operands[1:], operands[0]] if self.name == "Concat" else list(operands)

    def shape(self, op: Operation) -> TensorShape:
        *values, axis = self._axis_last(op.inputs)
        return _joined_shape([value.shape for value in values], static_list(axis, rank=0))

    def as_shape(self, op: Operation) -> TensorShape:
        return functools.reduce(TensorShape.concatenate, map(constant_value_as_shape, self._axis_last(op.inputs)[:-1]))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        *values, axis = self._axis_last(op.inputs)
        known, rank = constant_value(axis), op.outputs[0].shape.rank
        pieces: Sequence[Any]
        if isinstance(grad, IndexedSlices) and known is not None and (rank or known >= 0):
            pieces = _split_slices(grad, values, int(known) % rank if rank else int(known))
        else:
            axis = with_dtype(axis, int32)
            pieces = split(grad, stack([_size_along(value, axis) for value in values]), axis)
        return [None, *pieces] if self.name == "Concat" else [*pieces, None]

    def lower(self, ctx: Lowering, *operands: Any) -> Node:
        values, axis = self._axis_last(operands)
        return prim.concat(values, read_axis(ctx, axis, values[0].rank))


def with_dtype(x: Tensor, dtype: DType) -> Tensor:
    return x if x.dtype.base_dtype is dtype.base_dtype else build("Cast", x, DstT=dtype)


def _size_along(x: Tensor, axis: Any) -> Any:
    known = constant_value(axis)
    if known is None:
        return shaping.shape(x)[axis]
    size = x.shape[int(known)].value
    return shaping.shape(x)[int(known)] if size is None else size


def _split_slices(grad: IndexedSlices, values: Sequence[Tensor], axis: int) -> list[IndexedSlices]:
    """Keeps the gradient sparse, so that joined embedding tables still get sparse updates."""
    sizes = stack([_size_along(value, axis) for value in values])
    if axis:
        parts = split(grad.values, sizes, axis)
        return [IndexedSlices(part, grad.indices, shaping.shape(value)) for part, value in zip(parts, values)]
    pieces, rows = [], grad.indices
    for value, size in zip(values, unstack(with_dtype(sizes, rows.dtype))):
        inside = shaping.reshape(build("Where", (rows >= 0) & (rows < size)), [-1])
        picked = [build("GatherV2", part, inside, 0) for part in (grad.values, rows)]
        pieces.append(IndexedSlices(picked[0], picked[1], shaping.shape(value)))
        rows -= size
    return pieces


def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis that they have."""
    if not isinstance(values, list | tuple):
        values = [values]
    if len(values) != 1:
        return build("ConcatV2", values, axis, name=name)
    with name_scope(name, "concat", values) as scope:
        convert_to_tensor(axis, int32, name="concat_dim").shape.assert_has_rank(0)
        return identity(values[0], name=scope)


@op("ConcatOffset", "concat_dim: int32, shape: N*int32", "offset: N*int32", N=attr.Int(minimum=2))
class ConcatOffset(Foldable):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        return [tensor.shape for tensor in op.inputs[1:]]

    def lower(self, ctx: Lowering, concat_dim: Node, shapes: list[Node]) -> list[Node]:
        first = read_sizes(ctx, shapes[0])
        axis = read_axis(ctx, concat_dim, len(first))
        pieces = [read_sizes(ctx, shape, count=len(first)) for shape in shapes]
        for sizes in pieces:
            for a, b in zip(replaced(first, axis), replaced(sizes, axis)):
                ctx.require(symbolic.equal(a, b), "cannot join shapes {} and {} along axis {}", first, sizes, axis)
        starts = prim.running_totals(ctx.program, [sizes[axis] for sizes in pieces])[:-1]
        return [prim.from_sizes(ctx.program, [x * (k == axis) for k in range(len(first))], ctx.dtype()) for x in starts]


@op("ParallelConcat", "values: N*T", "output: T", N=attr.Int(), T=_T, shape=attr.Shape())
class ParallelConcat(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        for tensor in op.inputs:
            tensor.shape.assert_is_fully_defined()
        return _joined_shape([tensor.shape for tensor in op.inputs], 0).merge_with(op.attrs["shape"])

    def lower(self, ctx: Lowering, values: list[Node]) -> Node:
        return prim.concat(values, checked_axis(ctx, 0, values[0].rank))


def parallel_stack(values: Sequence[Any], name: str | None = "parallel_stack") -> Tensor:
    """`stack` along axis 0, for fully known shapes. It has no gradient."""
    with name_scope(name, "parallel_stack", values):
        shape = TensorShape([len(values)]).concatenate(convert_to_tensor(values[0]).shape)
        return build("ParallelConcat", [shaping.expand_dims(value, 0) for value in values], shape=shape)


@op("Pack", "values: N*T", "output: T", N=attr.Int(), T=attr.Type(), axis=attr.Int(default=0))
class Pack(Foldable):
    folds_for_shapes_only = False

    def shape(self, op: Operation) -> TensorShape:
        sizes = merged([tensor.shape for tensor in op.inputs]).sizes
        if sizes is None:
            return UNKNOWN
        return TensorShape(inserted(sizes, static_axis(op.attrs["axis"], len(sizes) + 1), len(op.inputs)))

    def constant(self, op: Operation) -> Any:
        """As in TensorFlow, only shape rules see through a stack along another axis than the first."""
        return super().constant(op) if op.attrs["axis"] == 0 or is_for_shapes() else None

    def as_shape(self, op: Operation) -> TensorShape:
        values = map(constant_value, op.inputs)
        return TensorShape([None if value is None or value < 0 else int(value) for value in values])

    def gradient(self, op: Operation, grad: Any) -> list[Tensor]:
        return unstack(grad, len(op.inputs), op.attrs["axis"])

    def lower(self, ctx: Lowering, values: list[Node]) -> Node:
        return prim.stack(values, checked_axis(ctx, ctx.attr("axis"), values[0].rank + 1))


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis."""
    # Arrays keep their dtype, which converting them as one list would narrow to 32 bits.
    items = values if isinstance(values, list | tuple) else ()
    if axis == 0 and not (items and all(isinstance(x, np.ndarray) and x.ndim for x in items)):
        try:
            return convert_to_tensor(values, name=name)
        except (TypeError, ValueError):
            pass  # Pack converts each value on its own, and words the error better
    if isinstance(values, list | tuple) and values:
        convert_to_tensor(values[0], name=name)  # TF makes this op too, and seeded streams depend on the count
    return build("Pack", values, name=name, axis=axis)


def _first_tensor(items: Sequence[Any]) -> Any:
    """The first tensor or variable in nested lists, or None."""
    if any(issubclass(cls, TensorLike | list | tuple) for cls in set(map(type, items))):  # quick on lists of numbers
        for item in items:
            found = _first_tensor(item) if isinstance(item, list | tuple) else item
            if isinstance(found, TensorLike):
                return found
    return None


def _pack_nested(items: Sequence[Any], dtype: DType, name: str, cast: bool) -> Any:
    """A tensor, or `items` itself if it holds none."""
    with name_scope(name) as scope:
        parts = []
        for position, item in enumerate(items):
            if isinstance(item, list | tuple):
                item = _pack_nested(item, dtype, str(position), cast)
            elif isinstance(item, TensorLike) and item.dtype.base_dtype is not dtype:
                if not cast:
                    raise TypeError(f"Cannot convert a list that holds {item.dtype.name} to a tensor of {dtype.name}")
                item = build("Cast", item, DstT=dtype)
            parts.append(item)
        if not any(isinstance(part, TensorLike) for part in parts):
            return items
        parts = [x if isinstance(x, TensorLike) else constant(x, dtype, name=str(k)) for k, x in enumerate(parts)]
        return build("Pack", parts, name=scope)


def _list_to_tensor(value: Any, dtype: DType | None = None, name: str | None = None, as_ref: bool = False) -> Any:
    first = None if as_ref else _first_tensor(value)
    if first is None:
        return NotImplemented
    wanted = (dtype or first.dtype).base_dtype
    with first.graph.as_default():
        return _pack_nested(value, wanted, name or "packed", cast=wanted is not first.dtype.base_dtype)


register_tensor_conversion_function((list, tuple), _list_to_tensor, priority=99)


@op("Unpack", "value: T", "output: num*T", num=attr.Int(minimum=0), T=_T, axis=attr.Int(default=0))
class Unpack(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        sizes = op.inputs[0].shape.sizes
        if sizes is None:
            return UNKNOWN
        axis = static_axis(op.attrs["axis"], len(sizes))
        Dimension(sizes[axis]).assert_is_compatible_with(op.attrs["num"])
        return TensorShape(replaced(sizes, axis))

    def gradient(self, op: Operation, *grads: Any) -> list[Tensor]:
        return [build("Pack", dense_gradients(op, grads), name="stack", axis=op.attrs["axis"])]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        axis, count = checked_axis(ctx, ctx.attr("axis"), x.rank), ctx.attr("num")
        cause = "cannot unstack shape {} into {} tensors along axis {}"
        x = prim.conform(x, replaced(x.shape, axis, count), cause, x.shape, count, axis)
        return [prim.reshape(piece, replaced(x.shape, axis)) for piece in _cut(x, axis, [1] * count)]


def unstack(value: Any, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The `num` slices along an axis, each without that axis."""
    if num is None:
        value = convert_to_tensor(value)
        if value.shape.rank is not None:
            num = value.shape[static_axis(axis, value.shape.rank)].value
        if num is None:
            raise ValueError(f"Cannot infer num from shape {value.shape}")
    return build("Unpack", value, name=name, num=num, axis=axis)


def _cut(x: Node, axis: int, sizes: Sequence[Dim]) -> list[Node]:
    return [prim.narrow(x, axis, start, size) for start, size in zip(prim.running_totals(x.program, sizes), sizes)]


def _rejoin(op: Operation, grads: Sequence[Any], axis: Tensor) -> Tensor:
    return concat(dense_gradients(op, grads), axis)


@op("Split", "split_dim: int32, value: T", "output: num_split*T", num_split=attr.Int(minimum=1), T=_T)
class Split(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        axis, sizes = static_list(op.inputs[0], rank=0), op.inputs[1].shape.sizes
        if axis is None or sizes is None:
            return unknown_shape(op.inputs[1].shape.rank)
        axis = static_axis(axis, len(sizes))
        count = op.attrs["num_split"]
        try:
            return TensorShape(replaced(sizes, axis, divided(sizes[axis], count)))
        except ValueError as error:
            raise ValueError(f"{error}: the number of pieces should evenly divide the size of axis {axis}") from None

    def gradient(self, op: Operation, *grads: Any) -> list[Any]:
        return [None, _rejoin(op, grads, op.inputs[0])]

    def lower(self, ctx: Lowering, split_dim: Node, x: Node) -> list[Node]:
        axis, count = read_axis(ctx, split_dim, x.rank), ctx.attr("num_split")
        return _cut(x, axis, [divide_evenly(ctx, x.shape[axis], count, f"the size of axis {axis}")] * count)


@op(
    "SplitV", "value: T, size_splits: Tlen, split_dim: int32", "output: num_split*T",
    num_split=attr.Int(minimum=1), T=_T, Tlen=attr.Type(INDEX, default=int64),
)  # fmt: skip
class SplitV(Foldable):
    def shape(self, op: Operation) -> TensorShape | list[TensorShape]:
        sizes = op.inputs[0].shape.with_rank_at_least(1).sizes
        lengths, axis = static_list(op.inputs[1]), static_list(op.inputs[2], rank=0)
        if axis is None or sizes is None:
            return unknown_shape(op.inputs[0].shape.rank)
        axis = static_axis(axis, len(sizes))
        if lengths is None:
            return TensorShape(replaced(sizes, axis, None))
        rest = total(sizes[axis], -sum(length for length in lengths if length != -1))
        fits = rest is None or (rest >= 0 if -1 in lengths else rest == 0)
        if not fits or len(lengths) != len(op.outputs) or lengths.count(-1) > 1:
            raise ValueError(f"cannot split axis {axis} into {len(op.outputs)} pieces of sizes {lengths}")
        return [TensorShape(replaced(sizes, axis, rest if length == -1 else length)) for length in lengths]

    def gradient(self, op: Operation, *grads: Any) -> list[Any]:
        return [_rejoin(op, grads, op.inputs[2]), None, None]

    def lower(self, ctx: Lowering, x: Node, size_splits: Node, split_dim: Node) -> list[Node]:
        axis = read_axis(ctx, split_dim, x.rank)
        given = read_vector(ctx, size_splits, "size_splits", ctx.attr("num_split"))
        cause = ("cannot split axis {} of shape {} into sizes {}", axis, x.shape, given)
        free = [k for k, size in enumerate(given) if not prim.holds(ctx.program, size >= 0)]
        sizes = list(given)
        if free:
            ctx.require(len(free) == 1 and symbolic.equal(given[free[0]], -1), *cause)
            sizes[free[0]] = x.shape[axis] - prim.running_totals(ctx.program, replaced(given, free[0]))[-1]
            ctx.require(sizes[free[0]] >= 0, *cause)
        ctx.require(symbolic.equal(prim.running_totals(ctx.program, sizes)[-1], x.shape[axis]), *cause)
        return _cut(x, axis, [symbolic.maximum(size, 0) for size in sizes])


def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None, name: str | None = "split"
) -> list[Tensor]:
    """Cuts an axis into a number of equal pieces, or into pieces of given sizes, of which one may be -1."""
    sizes = convert_to_tensor(num_or_size_splits)
    if isinstance(num_or_size_splits, numbers.Integral | Dimension):
        return build("Split", axis, value, name=name, num_split=num_or_size_splits)
    if sizes.shape.rank == 0:
        raise ValueError(f"The number of pieces must be a Python integer, not {num_or_size_splits!r}")
    num = sizes.shape[0].value if num is None else num
    if num is None:
        raise ValueError(f"Cannot infer num from shape {sizes.shape}")
    return build("SplitV", value, sizes, axis, name=name, num_split=num)
