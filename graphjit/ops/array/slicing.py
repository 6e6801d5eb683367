"""Slice, StridedSlice and `tensor[...]`. Each reads a Window of its input, and its gradient writes one into zeros."""

from __future__ import annotations

import builtins
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    constant_value,
    constant_value_as_shape,
    int32,
    int64,
    is_tensor,
    name_scope,
    op,
)
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Shape
from graphjit.ops.array.filling import ones_like
from graphjit.ops.array.joining import merged, stack, with_dtype
from graphjit.ops.array.operands import (
    Foldable,
    read_sizes,
    read_vector,
    require_rank,
    static_list,
    static_sizes,
    total,
)
from graphjit.ops.array.shaping import shape

_LONGEST_STRIDE = 1 << 48  # passes the end of any tensor, and keeps arithmetic on sizes within 64 bits

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
VALID_INDICES = (
    "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis and scalar int32 or int64 tensors are valid indices"
)
SLICE_ATTRS: dict[str, attr.Attr] = {
    "T": attr.Type(ALL), "Index": attr.Type(INDEX), **dict.fromkeys(MASKS, attr.Int(default=0)),
}  # fmt: skip


@op("Slice", "input: T, begin: Index, size: Index", "output: T", T=attr.Type(ALL), Index=attr.Type(INDEX))
class Slice(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        x, begin, size = op.inputs
        given = x.shape.with_rank(begin.shape.merge_with(size.shape).with_rank(1)[0].value)
        starts, counts = static_list(begin), static_list(size)
        if counts is None:
            return constant_value_as_shape(size).with_rank(given.rank)
        result = []
        for extent, start, count in zip(given.as_list(), starts or [None] * len(counts), counts):
            if count < -1:
                raise ValueError(f"sizes must be at least -1, but are {counts}")
            result.append(total(extent, start and -start) if count == -1 else count)
        return TensorShape(result)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        x, begin, _ = op.inputs
        after = shape(x, out_type=begin.dtype) - shape(op.outputs[0], out_type=begin.dtype) - begin
        return [build("Pad", grad, stack([begin, after], axis=1)), None, None]

    def lower(self, ctx: Lowering, x: Node, begin: Node, size: Node) -> Node:
        starts, counts = read_vector(ctx, begin, "begin", x.rank), read_vector(ctx, size, "size", x.rank)
        cause = ("a slice at {} of size {} does not lie inside shape {}", starts, counts, x.shape)
        sizes = []
        for extent, start, count in zip(x.shape, starts, counts):
            if not prim.holds(ctx.program, count >= 0):
                ctx.require(symbolic.equal(count, -1), *cause)
                count = extent - start
            for margin in (start, count, extent - start - count):
                ctx.require(margin >= 0, *cause)
            sizes.append(symbolic.maximum(count, 0))
        return prim.strided(x, starts, sizes)


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """`size[k]` elements of each axis k from `begin[k]` on. A size of -1 takes all that are left."""
    return build("Slice", input_, begin, size, name=name)


@dataclass(frozen=True)
class _Entry:
    """One item of a slice spec whose ellipsis is written out. Positions in begin, end or strides are None if masked."""

    axis: int | None  # of the input; None for a new axis
    begin: int | None = None
    end: int | None = None
    stride: int | None = None
    shrinks: bool = False


def _entries(masks: Mapping[str, int], count: int, rank: int) -> list[_Entry]:
    """Raises ValueError if a spec of `count` items does not suit the rank."""
    no_begin, no_end, ellipses, new, shrunk = ({k for k in range(count) if masks[name] >> k & 1} for name in MASKS)
    if len(ellipses) > 1:
        raise ValueError("Multiple ellipses in one slice are not allowed")
    spare = rank - (count - len(ellipses | new))
    if spare < 0:
        raise ValueError(f"Index out of range: {rank - spare} indices for a tensor of rank {rank}")
    entries: list[_Entry] = []
    axes = iter(range(rank))
    for k in range(count):
        if k in ellipses:
            entries += [_Entry(next(axes)) for _ in range(spare)]
        elif k in new:
            entries.append(_Entry(None))
        elif k in shrunk:
            entries.append(_Entry(next(axes), k, None, k, shrinks=True))
        else:
            entries.append(_Entry(next(axes), None if k in no_begin else k, None if k in no_end else k, k))
    return entries + [_Entry(axis) for axis in axes]


def _item(values: Sequence[Any], position: int | None, default: Any = None) -> Any:
    return default if position is None else values[position]


def _stride(entry: _Entry, strides: Sequence[int]) -> int:
    stride = _item(strides, entry.stride, 1)
    if stride == 0 or (stride < 0 and entry.shrinks):
        raise ValueError(f"strides[{entry.stride}] must be {'positive' if entry.shrinks else 'non-zero'}")
    return max(-_LONGEST_STRIDE, min(stride, _LONGEST_STRIDE))


def sliced_shape(
    given: TensorShape, begin: Tensor, end: Tensor, strides: Tensor, masks: Mapping[str, int]
) -> TensorShape:
    """The static shape of a strided slice."""
    merged([begin.shape, end.shape, strides.shape])
    starts, stops, steps = static_list(begin), static_list(end), static_list(strides)
    if given.sizes is None or steps is None:
        return UNKNOWN
    sizes: list[int | None] = []
    for entry in _entries(masks, len(steps), len(given)):
        extent, step = _item(given.sizes, entry.axis, 1), _stride(entry, steps)
        bounded = entry.begin is not None or entry.end is not None
        known = extent is not None and not (bounded and (starts is None or stops is None))
        if not entry.shrinks:
            sizes.append(
                len(range(extent)[_item(starts, entry.begin) : _item(stops, entry.end) : step]) if known else None
            )
        elif known and not -extent <= _item(starts, entry.begin) < extent:
            raise ValueError(f"slice index {_item(starts, entry.begin)} of dimension {entry.axis} out of bounds")
    return TensorShape(sizes)


_MISFIT = "a slice of shape {} cannot hold shape {}"


@dataclass(frozen=True)
class Window:
    """Evenly spaced elements, all of which lie inside a tensor of shape `whole`."""

    whole: Shape
    starts: Shape
    counts: Shape
    steps: tuple[int, ...]
    shape: Shape  # `counts` without the axes that shrink, and with the new ones

    def take(self, x: Node) -> Node:
        return prim.reshape(prim.strided(x, self.starts, self.counts, self.steps), self.shape)

    def spread(self, values: Node) -> Node:
        """The whole tensor that has `values` in the window and zeros elsewhere. Checks their shape."""
        values = prim.conform(values, self.shape, _MISFIT, self.shape, values.shape)
        strides = [abs(step) for step in self.steps]

        def distances(index: Sequence[Dim]) -> list[Dim]:
            return [i - start if step > 0 else start - i for i, start, step in zip(index, self.starts, self.steps)]

        def source(*index: Dim) -> list[Dim]:
            return [distance // stride for distance, stride in zip(distances(index), strides)]

        def inside(*index: Dim) -> list[Dim]:
            axes = zip(distances(index), strides, self.counts)
            return [margin for d, stride, count in axes for margin in (d, (count - 1) * stride - d, -(d % stride))]

        return prim.view(prim.reshape(values, self.counts), self.whole, source, inside)

    def put(self, x: Node, values: Node) -> Node:
        """`x` with `values` in the window. Checks their shape."""
        if 2 * symbolic.estimate(symbolic.product(self.counts)) > symbolic.estimate(x.size):
            return prim.select(self.spread(prim.full(x.program, self.shape, True, bool)), self.spread(values), x)
        # A small window is a scatter, which a variable takes in place. The last axes make a row if it has all of them.
        whole = [(count, step) == (size, 1) for count, step, size in zip(self.counts, self.steps, self.whole)]
        split = max((axis + 1 for axis, is_whole in enumerate(whole) if not is_whole), default=0)
        outer, row = self.whole[:split], self.whole[split:]

        def position(*index: Dim) -> Dim:
            return symbolic.flatten([start + i * step for start, i, step in zip(self.starts, index, self.steps)], outer)

        positions = prim.from_index(x.program, self.counts[:split], position, np.int64)
        rows = prim.reshape(prim.conform(values, self.shape, _MISFIT, self.shape, values.shape), self.counts)
        return prim.reshape(prim.scatter(prim.reshape(x, (symbolic.product(outer), *row)), positions, rows), x.shape)


def _range(ctx: Lowering, extent: Dim, begin: Dim | None, end: Dim | None, step: int) -> tuple[Dim, Dim]:
    """The start and length of a Python slice. A bound is clamped only on the side where it could add elements."""

    def position(bound: Dim, clamp_high: bool, shift: int) -> Dim:
        if prim.holds(ctx.program, bound >= 0):
            return symbolic.minimum(bound, extent + shift) if clamp_high else bound
        return extent + bound if clamp_high else symbolic.maximum(extent + bound, shift)

    if step > 0:
        start = 0 if begin is None else position(begin, False, 0)
        distance = (extent if end is None else position(end, True, 0)) - start
    else:
        start = extent - 1 if begin is None else position(begin, True, -1)
        distance = start - (-1 if end is None else position(end, False, -1))
    return start, symbolic.ceildiv(symbolic.maximum(distance, 0), abs(step))


def resolve_slice(ctx: Lowering, whole: Sequence[Dim], begin: Node, end: Node, strides: Node) -> Window:
    """What these operands and the masks of the op being lowered pick from a tensor of shape `whole`."""
    given = prim.static_values(require_rank(ctx, strides, 1, "strides"))
    begins = read_vector(ctx, begin, "begin", len(given))
    ends = read_vector(ctx, end, "end", len(given))
    try:
        entries = [(entry, _stride(entry, given)) for entry in _entries(ctx.op.attrs, len(given), len(whole))]
    except ValueError as error:
        raise ctx.fail(str(error)) from None
    starts, counts, steps = [], [], []
    sizes: list[Dim] = []
    for entry, step in entries:
        if entry.axis is None:
            sizes.append(1)
            continue
        extent, first = whole[entry.axis], _item(begins, entry.begin)
        count: Dim = 1
        if entry.shrinks:
            start = first if prim.holds(ctx.program, first >= 0) else extent + first
            for margin in (start, extent - 1 - start):
                cause = "slice index {} of dimension {} out of bounds for shape {}"
                ctx.require(margin >= 0, cause, first, entry.axis, whole)
        else:
            start, count = _range(ctx, extent, first, _item(ends, entry.end), step)
            sizes.append(count)
        starts.append(start)
        counts.append(count)
        steps.append(1 if count == 1 else step)
    return Window(tuple(whole), tuple(starts), tuple(counts), tuple(steps), tuple(sizes))


def _masks_of(op: Operation) -> dict[str, Any]:
    return {name: op.attrs[name] for name in MASKS}


@op("StridedSlice", "input: T, begin: Index, end: Index, strides: Index", "output: T", **SLICE_ATTRS)
class StridedSlice(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        x, begin, end, strides = op.inputs
        return sliced_shape(x.shape, begin, end, strides, op.attrs)

    def as_shape(self, op: Operation) -> TensorShape | None:
        starts, stops, steps = map(constant_value, op.inputs[1:])
        if op.inputs[0].shape.rank != 1 or starts is None or stops is None or steps is None:
            return None
        (entry, *others), sizes = _entries(op.attrs, len(steps), 1), constant_value_as_shape(op.inputs[0]).sizes
        if others or sizes is None or op.attrs["ellipsis_mask"]:
            return None
        return TensorShape(sizes[_item(starts, entry.begin) : _item(stops, entry.end) : _stride(entry, steps)])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        x, *bounds = op.inputs
        whole = shape(x, out_type=op.attrs["Index"])
        return [build("StridedSliceGrad", whole, *bounds, grad, **_masks_of(op)), None, None, None]

    def lower(self, ctx: Lowering, x: Node, begin: Node, end: Node, strides: Node) -> Node:
        return resolve_slice(ctx, x.shape, begin, end, strides).take(x)


@op("StridedSliceGrad", "shape: Index, begin: Index, end: Index, strides: Index, dy: T", "output: T", **SLICE_ATTRS)
class StridedSliceGrad(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return static_sizes(op.inputs[0])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [None, None, None, None, build("StridedSlice", grad, *op.inputs[1:4], **_masks_of(op))]

    def lower(self, ctx: Lowering, whole: Node, begin: Node, end: Node, strides: Node, dy: Node) -> Node:
        return resolve_slice(ctx, read_sizes(ctx, whole), begin, end, strides).spread(dy)


@op(
    "TensorStridedSliceUpdate", "input: T, begin: Index, end: Index, strides: Index, value: T", "output: T",
    **SLICE_ATTRS,
)  # fmt: skip
class TensorStridedSliceUpdate(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, x: Node, begin: Node, end: Node, strides: Node, value: Node) -> Node:
        return resolve_slice(ctx, x.shape, begin, end, strides).put(x, value)


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """NumPy's basic indexing, with bit k of each mask describing item k.

    The result has a method `assign(value, name=None)`, which writes to the same slice of the variable `var`.
    """
    if strides is None:
        strides = ones_like(begin)
    masks: dict[str, Any] = dict(zip(MASKS, (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)))
    result = build("StridedSlice", input_, begin, end, strides, name=name, **masks)

    def assign(val: Any, name: str | None = None) -> Any:
        if var is None:
            raise ValueError("Sliced assignment is only supported for variables")
        name = name or f"{result.op.name}/_assign/"
        return var._strided_slice_assign(begin=begin, end=end, strides=strides, value=val, name=name, **masks)

    result.assign = assign
    return result


def _index(value: Any) -> Any:
    if isinstance(value, numbers.Integral | Dimension):
        return int(value)
    if is_tensor(value) and value.dtype.base_dtype in INDEX and value.shape.rank in (None, 0):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind == "i" and value.ndim == 0:
        return int(value)
    raise TypeError(f"{VALID_INDICES}, got {value!r}")


def _index_vectors(rows: Sequence[Sequence[Any]]) -> list[Tensor]:
    """begin, end and strides, in one dtype."""
    items = [item for row in rows for item in row]
    wide = any(item.dtype.base_dtype is int64 if is_tensor(item) else abs(item) > int32.max for item in items)
    dtype = int64 if wide else int32
    vectors = []
    for row in rows:
        if any(map(is_tensor, row)):
            vectors.append(stack([with_dtype(item, dtype) if is_tensor(item) else item for item in row]))
        else:
            vectors.append(constant(row, dtype, name="stack"))
    return vectors


def slice_by_spec(tensor: Any, spec: Any, var: Any = None) -> Tensor:
    """`tensor[spec]`, for a spec of integers, scalar tensors, slices, `...` and None. `var` is `strided_slice`'s."""
    begin, end, strides = [], [], []
    masks: dict[str, Any] = dict.fromkeys(MASKS, 0)
    for position, item in enumerate(spec if isinstance(spec, list | tuple) else [spec]):
        bit, first, last, step = 1 << position, 0, 0, 1
        if item is Ellipsis:
            masks["ellipsis_mask"] |= bit
        elif item is None:
            masks["new_axis_mask"] |= bit
        elif isinstance(item, builtins.slice):
            masks["begin_mask"] |= bit * (item.start is None)
            masks["end_mask"] |= bit * (item.stop is None)
            given = zip((item.start, item.stop, item.step), (first, last, step))
            first, last, step = (default if part is None else _index(part) for part, default in given)
        else:
            masks["shrink_axis_mask"] |= bit
            first = _index(item)
            last = first + 1
        begin.append(first)
        end.append(last)
        strides.append(step)
    with name_scope(None, "strided_slice", [tensor, *begin, *end, *strides]) as scope:
        starts, stops, steps = _index_vectors([begin, end, strides])
        return strided_slice(tensor, starts, stops, steps, var=var, name=scope, **masks)
