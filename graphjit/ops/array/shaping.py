"""Ops that tell a tensor's shape, and ops that give the same bytes another shape or dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import stored
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    SCALAR,
    UNKNOWN,
    IndexedSlices,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    convert_to_tensor,
    int32,
    name_scope,
    op,
    static_value,
)
from graphjit.graph.dtypes import ARITHMETIC, QUANTIZED
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.operands import (
    INDEX_TYPE,
    Foldable,
    checked_axis,
    divided,
    either,
    inserted,
    read_axis,
    read_vector,
    replaced,
    static_axis,
    static_sizes,
    times,
)


class _ShapeQuery(OpDef):
    """An op that depends only on its inputs' shapes."""

    differentiable = False

    def of_static(self, shape: TensorShape) -> Any:
        """The result, if the static shape decides it."""
        raise NotImplementedError

    def shape(self, op: Operation) -> TensorShape | list[TensorShape]:
        return SCALAR

    def constant(self, op: Operation) -> Any:
        return [self.of_static(tensor.shape) for tensor in op.inputs]


@op("Shape", "input: T", "output: out_type", T=attr.Type(), out_type=INDEX_TYPE)
@op("ShapeN", "input: N*T", "output: N*out_type", N=attr.Int(), T=attr.Type(), out_type=INDEX_TYPE)
class Shape(_ShapeQuery):
    def of_static(self, shape: TensorShape) -> Any:
        return shape.as_list() if shape.is_fully_defined() else None

    def shape(self, op: Operation) -> list[TensorShape]:
        return [TensorShape([tensor.shape.rank]) for tensor in op.inputs]

    def as_shape(self, op: Operation) -> TensorShape | None:
        return op.inputs[0].shape if len(op.inputs) == 1 else None

    def lower(self, ctx: Lowering, x: Node | list[Node]) -> list[Node]:
        return [prim.from_sizes(ctx.program, each.shape, ctx.dtype()) for each in (x if isinstance(x, list) else [x])]


@op("Size", "input: T", "output: out_type", T=attr.Type(), out_type=INDEX_TYPE)
class Size(_ShapeQuery):
    def of_static(self, shape: TensorShape) -> Any:
        return shape.num_elements()

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return prim.from_sizes(ctx.program, x.size, ctx.dtype())


@op("Rank", "input: T", "output: int32", T=attr.Type())
class Rank(_ShapeQuery):
    def of_static(self, shape: TensorShape) -> Any:
        return shape.rank

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return ctx.constant(x.rank, np.int32)


def _measure(kind: type[_ShapeQuery], value: Any, name: str | None, **attrs: Any) -> Tensor:
    """A constant where the static shape allows, so that the result needs neither the input nor its feeds."""
    with name_scope(name, kind.__name__, [value]) as scope:
        if hasattr(value, "dense_shape") and not isinstance(value, IndexedSlices):  # a sparse tensor
            sizes = convert_to_tensor(value.dense_shape)
            measured = sizes if kind is Shape else build("Prod", sizes, [0]) if kind is Size else size(sizes)
            return build("Cast", measured, DstT=attrs.get("out_type") or int32, name=scope)
        tensor = convert_to_tensor(value)
        known = kind().of_static(tensor.shape)
        if known is None:
            return build(kind.__name__, tensor, name=scope, **attrs)
        return constant(known, INDEX_TYPE.convert(attrs.get("out_type") or int32), name=scope)


def shape(input: Any, name: str | None = None, out_type: Any = int32) -> Tensor:
    return _measure(Shape, input, name, out_type=out_type)


def shape_n(input: Sequence[Any], out_type: Any = int32, name: str | None = None) -> list[Tensor]:
    return build("ShapeN", input, name=name, out_type=out_type)


def size(input: Any, name: str | None = None, out_type: Any = int32) -> Tensor:
    return _measure(Size, input, name, out_type=out_type)


def rank(input: Any, name: str | None = None) -> Tensor:
    return _measure(Rank, input, name)


class _Reshaping(Foldable):
    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [reshape(grad, shape(op.inputs[0])), *[None] * len(op.inputs[1:])]


def _missing_size(ctx: Lowering, x: Node, others: Sequence[Dim]) -> Dim:
    """What -1 stands for. If another size is zero, the zeros of both shapes are left out of the count."""
    exact = symbolic.exact_quotient(x.size, symbolic.product(others))
    if exact is not None:
        return exact
    nonzero = [size for size in others if prim.holds(ctx.program, size >= 1)]
    counted = [size for size in x.shape if len(nonzero) == len(others) or prim.holds(ctx.program, size >= 1)]
    return symbolic.floordiv(symbolic.product(counted), symbolic.product(nonzero))


@op("Reshape", "tensor: T, shape: Tshape", "output: T", T=attr.Type(), Tshape=INDEX_TYPE)
class Reshape(_Reshaping):
    def shape(self, op: Operation) -> TensorShape:
        given, wanted = op.inputs[0].shape, static_sizes(op.inputs[1], lowest=-1)
        count = given.num_elements()
        if given.sizes and given.sizes.count(None) == 1 and 0 not in given.sizes:
            divided(wanted.num_elements(), times(*filter(None, given.sizes)))
        if wanted.sizes is None or count is None:
            return wanted
        known = times(*[size for size in wanted.sizes if size is not None])
        if wanted.is_fully_defined() and known != count:
            raise ValueError(f"Cannot reshape a tensor with {count} elements to shape {wanted} ({known} elements)")
        if wanted.sizes.count(None) != 1 or known == 0:
            return wanted
        return TensorShape(replaced(wanted.sizes, wanted.sizes.index(None), divided(count, known)))

    def lower(self, ctx: Lowering, x: Node, wanted: Node) -> Node:
        given = read_vector(ctx, wanted, "the shape")
        free = [k for k, size in enumerate(given) if not prim.holds(ctx.program, size >= 0)]
        sizes = [symbolic.maximum(size, 0) for size in given]
        if free:
            only_one = len(free) == 1 and symbolic.equal(given[free[0]], -1)
            ctx.require(only_one, "one size may be -1 and no other may be negative, but the shape is {}", given)
            sizes[free[0]] = _missing_size(ctx, x, replaced(sizes, free[0]))
        cause = "Input to reshape is a tensor with {} values, of shape {}, which do not fill the requested shape {}"
        ctx.require(symbolic.equal(symbolic.product(sizes), x.size), cause, x.size, x.shape, given)
        return prim.reshape(x, sizes)


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    """The same elements in the same order. One size may be -1, for whatever the others leave."""
    return build("Reshape", tensor, shape, name=name)


@op("ExpandDims", "input: T, dim: Tdim", "output: T", T=attr.Type(), Tdim=INDEX_TYPE)
class ExpandDims(_Reshaping):
    def shape(self, op: Operation) -> TensorShape:
        sizes, axis = op.inputs[0].shape.sizes, static_value(op.inputs[1])
        if axis is not None and axis.size != 1:
            raise ValueError("the axis must be a tensor with a single value")
        if sizes is None or axis is None:
            return UNKNOWN
        return TensorShape(inserted(sizes, static_axis(axis.item(), len(sizes) + 1), 1))

    def lower(self, ctx: Lowering, x: Node, axis: Node) -> Node:
        return prim.expand_dims(x, read_axis(ctx, axis, x.rank + 1))


def expand_dims(input: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    axis = either("axis", axis, "dim", dim)
    if axis is None:
        raise ValueError("Must specify an axis argument to tf.expand_dims()")
    return build("ExpandDims", input, axis, name=name)


@op("Squeeze", "input: T", "output: T", T=attr.Type(), squeeze_dims=attr.Ints(default=()))
class Squeeze(_Reshaping):
    def shape(self, op: Operation) -> TensorShape:
        sizes, named = op.inputs[0].shape.sizes, op.attrs["squeeze_dims"]
        if sizes is None or (not named and None in sizes):
            return UNKNOWN
        axes = {static_axis(axis, len(sizes)) for axis in named} or {k for k, size in enumerate(sizes) if size == 1}
        for axis in axes:
            if sizes[axis] not in (None, 1):
                raise ValueError(f"Can not squeeze dim[{axis}], expected a dimension of 1, got {sizes[axis]}")
        return TensorShape([size for k, size in enumerate(sizes) if k not in axes])

    def lower(self, ctx: Lowering, x: Node) -> Node:
        axes = {checked_axis(ctx, axis, x.rank) for axis in ctx.attr("squeeze_dims")}
        axes = axes or {k for k, size in enumerate(x.shape) if not _differs_from_one(ctx, size)}
        ones = [1 if k in axes else size for k, size in enumerate(x.shape)]
        x = prim.conform(x, ones, "Can not squeeze axes {} of shape {}", sorted(axes), x.shape)
        return prim.reshape(x, [size for k, size in enumerate(x.shape) if k not in axes])


def _differs_from_one(ctx: Lowering, size: Dim) -> bool:
    is_one = symbolic.equal(size, 1)
    return not is_one if isinstance(is_one, bool) else prim.holds(ctx.program, is_one.negated())


def squeeze(input: Any, axis: Any = None, name: str | None = None, squeeze_dims: Any = None) -> Tensor:
    """Drops the given axes, which must have size 1, or else all that have."""
    axis = either("axis", axis, "squeeze_dims", squeeze_dims)
    return build("Squeeze", input, name=name, squeeze_dims=[axis] if np.isscalar(axis) else axis)


_BITS = attr.Type((*ARITHMETIC, *QUANTIZED))


@op("Bitcast", "input: T", "output: type", T=_BITS, type=_BITS)
class Bitcast(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        given, old, new = op.inputs[0].shape, op.attrs["T"].size, op.attrs["type"].size
        if old >= new:
            return given.concatenate([old // new] if old > new else [])
        given.with_rank_at_least(1)[-1].assert_is_compatible_with(new // old)
        return given[:-1]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        if x.dtype.kind != "c" and ctx.dtype().kind != "c":
            return self._between_reals(ctx, x, ctx.dtype())
        old, new = x.dtype.itemsize, ctx.dtype().itemsize
        if old < new:
            cause = "the last axis must have size {}, but the shape is {}"
            x = prim.conform(x, (*x.shape[:-1], new // old), cause, new // old, x.shape)
        shape = (*x.shape, old // new) if old > new else x.shape[: x.rank - (old < new)]
        part, extra = stored(ctx.dtype())
        words = prim.as_stored(x)
        if (count := part.itemsize // words.dtype.itemsize) > 1:
            words = prim.reshape(words, (*shape, *extra, count))
        return prim.from_stored(prim.reshape(self._between_reals(ctx, words, part), (*shape, *extra)), ctx.dtype())

    def _between_reals(self, ctx: Lowering, x: Node, dtype: np.dtype) -> Node:
        old, new = x.dtype.itemsize, dtype.itemsize
        if old == new:
            return prim.bitcast(x, dtype)
        narrow, wide = sorted((old, new))
        bits = prim.bitcast(x, np.dtype(f"u{old}"))
        shifts = ctx.constant(np.arange(0, 8 * wide, 8 * narrow), f"u{wide}")  # little-endian
        if old > new:
            bits = prim.cast(prim.expand_dims(bits, -1) >> shifts, f"u{new}")
        else:
            cause = "the last axis must have size {}, but the shape is {}"
            bits = prim.conform(bits, (*x.shape[:-1], new // old), cause, new // old, x.shape)
            bits = prim.reduce("add", prim.cast(bits, f"u{new}") << shifts, [x.rank - 1])
        return prim.bitcast(bits, dtype)


def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same bytes as another dtype. A narrower one adds a last axis, and a wider one takes it away."""
    return build("Bitcast", input, name=name, type=type)
