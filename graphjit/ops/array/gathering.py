"""Ops that read or write the elements that a tensor of indices names. An index out of range fails the run."""

from __future__ import annotations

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
    DType,
    IndexedSlices,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value,
    convert_to_tensor,
    dtypes,
    name_scope,
    op,
    register_tensor_conversion_function,
    unknown_shape,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.broadcasting import broadcast_to
from graphjit.ops.array.filling import ones_like, zeros_like
from graphjit.ops.array.joining import concat, with_dtype
from graphjit.ops.array.operands import (
    Foldable,
    read_axis,
    read_sizes,
    replaced,
    require_rank_at_least,
    static_axis,
    static_list,
    static_sizes,
)
from graphjit.ops.array.reordering import transpose
from graphjit.ops.array.shaping import expand_dims, reshape, shape, size, squeeze

_T, _INDICES = attr.Type(ALL), attr.Type(INDEX)
_ADDABLE = attr.Type((*ARITHMETIC, dtypes.bool))


@op(
    "Gather", "params: Tparams, indices: Tindices", "output: Tparams",
    validate_indices=attr.Bool(default=True), Tparams=_T, Tindices=_INDICES,
)  # fmt: skip
@op(
    "GatherV2", "params: Tparams, indices: Tindices, axis: Taxis", "output: Tparams",
    batch_dims=attr.Int(default=0), Tparams=attr.Type(), Tindices=_INDICES, Taxis=_INDICES,
)  # fmt: skip
class Gather(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        if op.attrs.get("batch_dims"):
            raise ValueError("batch_dims must be 0 in the op itself, as in TF 1.14; tf.gather supports any value")
        params, indices = op.inputs[0].shape.with_rank_at_least(1), op.inputs[1].shape
        axis = static_list(op.inputs[2], rank=0) if self.name == "GatherV2" else 0
        if params.sizes is None:
            return UNKNOWN
        if axis is not None:
            axis = static_axis(axis, len(params.with_rank_at_least(-axis if axis < 0 else axis + 1)))
        if indices.sizes is None:
            return UNKNOWN
        if axis is None:
            return unknown_shape(len(params) + len(indices) - 1)
        return TensorShape(replaced(params.sizes, axis, *indices.sizes))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        params, indices, *axis = op.inputs
        sizes, count = shape(params), size(indices)
        flat = reshape(indices, [count])
        known = constant_value(axis[0]) if axis else 0
        if known == 0:
            rows = reshape(grad, concat([[count], sizes[1:]], 0))
            return [IndexedSlices(rows, flat, sizes), *[None] * len(op.inputs[1:])]
        position = axis[0] if known is None else int(known)
        outer, inner = build("Prod", sizes[:position], 0), build("Prod", sizes[position:][1:], 0)
        rows = transpose(reshape(grad, [outer, count, inner]), [1, 0, 2])
        sums = build("UnsortedSegmentSum", rows, flat, sizes[position])
        return [reshape(transpose(sums, [1, 0, 2]), sizes), None, None]

    def lower(self, ctx: Lowering, params: Node, indices: Node, axis: Node | None = None) -> Node:
        require_rank_at_least(ctx, params, 1, "params")
        position = 0 if axis is None else read_axis(ctx, axis, params.rank)
        prim.check_range(indices, params.shape[position])
        return prim.gather(params, indices, position)


def gather(
    params: Any,
    indices: Any,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: Any = None,
    batch_dims: int = 0,
) -> Tensor:
    """Replaces an axis of `params` by the axes of `indices`. The first `batch_dims` axes of the two are shared."""
    if batch_dims:
        with name_scope(name, "Gather", [params, indices]):
            return _gather_in_batches(convert_to_tensor(params), convert_to_tensor(indices), batch_dims, axis)
    axis = 0 if axis is None else axis
    if not isinstance(axis, Tensor) and axis == 0 and hasattr(params, "sparse_read"):
        return params.sparse_read(indices, name=name)
    return build("GatherV2", params, indices, axis, name=name)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    """`gather` in which all axes of `indices` but the last are shared with `params`."""
    with name_scope(name, "BatchGather", [params, indices]):
        return _gather_in_batches(convert_to_tensor(params), convert_to_tensor(indices), -1, None)


def _known_rank(tensor: Tensor, what: str) -> int:
    if tensor.shape.rank is None:
        raise ValueError(f"Gathering in batches needs the rank of {what} to be known")
    return tensor.shape.rank


def _gather_in_batches(params: Tensor, indices: Tensor, batch_dims: int, axis: Any) -> Tensor:
    rank = _known_rank(indices, "indices")
    if not -rank <= batch_dims < rank:
        raise ValueError(f"batch_dims is {batch_dims}, which is not in [{-rank}, {rank}) for indices of rank {rank}")
    batch_dims %= rank
    params.shape.with_rank_at_least(batch_dims + 1)
    axis = batch_dims if axis is None else constant_value(axis)
    if axis is None:
        raise ValueError("Gathering in batches needs a constant axis")
    axis = int(axis) if axis == batch_dims else static_axis(int(axis), _known_rank(params, "params"))
    if axis < batch_dims:
        raise ValueError(f"batch_dims, which is {batch_dims}, must not be greater than axis, which is {axis}")
    if batch_dims == 0:
        return gather(reshape(params, shape(params)), indices, axis=axis)  # the reshape makes the gradient dense
    if axis == batch_dims:
        return gather_nd(params, expand_dims(indices, -1), batch_dims=batch_dims)
    # Bring the axis next to the batch, then move the axes that replace it back to its place.
    batch, last = range(batch_dims), len(params.shape)
    moved = transpose(params, [*batch, axis, *range(batch_dims, axis), *range(axis + 1, last)])
    picked = gather_nd(moved, expand_dims(indices, -1), batch_dims=batch_dims)
    end = rank + axis - batch_dims
    return transpose(picked, [*batch, *range(rank, end), *range(batch_dims, rank), *range(end, len(picked.shape))])


def flat_rows(ctx: Lowering, indices: Node, whole: Sequence[Dim]) -> tuple[Node, list[Dim]]:
    """Checks the coordinates along the last axis. Gives their row numbers, and `whole` as one axis of such rows."""
    require_rank_at_least(ctx, indices, 1, "indices")
    depth = prim.static_size(ctx.program, indices.shape[-1])
    ctx.require(depth <= len(whole), "indices of shape {} have too many coordinates for shape {}", indices.shape, whole)
    indices = prim.cast(prim.conform(indices, [*indices.shape[:-1], depth]), np.int64)
    limits = prim.from_sizes(ctx.program, list(whole), np.int64)

    def describe(values: np.ndarray, sizes: np.ndarray) -> str:
        place = np.argwhere((values < 0) | (values >= sizes[:depth]))[0, :-1].tolist()
        at, whole = (str(numbers or "").replace(" ", "") for numbers in (place, sizes.tolist()))
        return f"indices{at} = {values[tuple(place)].tolist()} does not index into param shape {whole}"

    prim.check((indices < 0) | (indices >= prim.narrow(limits, 0, 0, depth)), describe, indices, limits)
    rows = prim.zeros(ctx.program, indices.shape[:-1], np.int64)
    for k in range(depth):
        column = prim.reshape(prim.narrow(indices, indices.rank - 1, k, 1), rows.shape)
        rows = rows * whole[k] + column if k else column
    return rows, [symbolic.product(whole[:depth]), *whole[depth:]]


def _picked_shape(whole: TensorShape, indices: TensorShape) -> TensorShape:
    depth = indices.with_rank_at_least(1)[-1].value
    if depth is None or whole.rank is None:
        return UNKNOWN
    return indices[:-1].concatenate(whole.with_rank_at_least(depth)[depth:])


@op("GatherNd", "params: Tparams, indices: Tindices", "output: Tparams", Tparams=_T, Tindices=_INDICES)
class GatherNd(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _picked_shape(op.inputs[0].shape, op.inputs[1].shape)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        params, indices = op.inputs
        sizes = shape(params, out_type=indices.dtype)
        if indices.shape.rank == 2 and indices.shape[1].value == 1:
            return [IndexedSlices(convert_to_tensor(grad), squeeze(indices, -1), sizes), None]
        return [scatter_nd(indices, grad, sizes), None]

    def lower(self, ctx: Lowering, params: Node, indices: Node) -> Node:
        require_rank_at_least(ctx, params, 1, "params")
        rows, as_rows = flat_rows(ctx, indices, params.shape)
        return prim.gather(prim.reshape(params, as_rows), rows)


def gather_nd(params: Any, indices: Any, name: str | None = None, batch_dims: int = 0) -> Tensor:
    """The slices of `params` at the coordinates along the last axis of `indices`, after `batch_dims` shared axes."""
    known = constant_value(batch_dims)
    if known is None or np.size(known) != 1:
        raise TypeError(f"batch_dims must be one number that is known when the graph is built, not {batch_dims!r}")
    batch_dims = int(np.asarray(known).item())
    if batch_dims == 0:
        is_resource = getattr(params, "_is_resource", False)
        return params.gather_nd(indices, name) if is_resource else build("GatherNd", params, indices, name=name)
    with name_scope(name, "BatchGatherND", [params, indices]):
        params, indices = convert_to_tensor(params, name="params"), convert_to_tensor(indices, name="indices")
        if not params.shape:
            _known_rank(indices, "indices or of params")
        if not 0 < batch_dims < min(x.shape.rank or batch_dims + 1 for x in (params, indices)):
            raise ValueError(f"batch_dims is {batch_dims}, but the shapes are {params.shape} and {indices.shape}")
        batch = shape(params)[:batch_dims]
        grid = concat([batch, shape(indices)[batch_dims:-1]], 0)
        columns, ones = [], ones_like(shape(indices))
        for k in range(batch_dims):
            positions = with_dtype(build("Range", 0, batch[k], 1), indices.dtype)
            along_axis = reshape(positions, concat([ones[:k], batch[k : k + 1], ones[k + 1 :]], 0))
            columns.append(broadcast_to(along_axis, concat([grid, [1]], 0)))
        columns.append(broadcast_to(indices, concat([grid, shape(indices)[-1:]], 0)))
        return gather_nd(params, concat(columns, -1))


def scatter_nd_into(ctx: Lowering, base: Node, indices: Node, updates: Node, combiner: str | None) -> Node:
    """`base` with `updates` combined into, or with no combiner put at, the coordinates in `indices`. Checks all."""
    require_rank_at_least(ctx, base, 1, "the output")
    rows, as_rows = flat_rows(ctx, indices, base.shape)
    if base.dtype == bool and combiner == "add":
        combiner = "or"
    return prim.reshape(prim.scatter(prim.reshape(base, as_rows), rows, updates, combiner), base.shape)


def _scattered_shape(whole: TensorShape, indices: Tensor, updates: Tensor) -> TensorShape:
    if whole.num_elements() == 0 and indices.shape.num_elements() and updates.shape.num_elements():
        raise ValueError(f"Indices and updates specified for empty output shape {whole}")
    picked = _picked_shape(whole, indices.shape)
    if not updates.shape.is_compatible_with(picked):
        outer, given = len(indices.shape) - 1, f"must match those of updates.shape={updates.shape}"
        if not updates.shape[:outer].is_compatible_with(picked[:outer]):
            raise ValueError(f"The outer {outer} dimensions of indices.shape={indices.shape} {given}")
        raise ValueError(f"The inner {len(picked) - outer} dimensions of input.shape={whole} {given}")
    return whole


@op("ScatterNd", "indices: Tindices, updates: T, shape: Tindices", "output: T", T=_ADDABLE, Tindices=_INDICES)
class ScatterNd(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _scattered_shape(static_sizes(op.inputs[2]), *op.inputs[:2])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [None, gather_nd(grad, op.inputs[0]), None]

    def lower(self, ctx: Lowering, indices: Node, updates: Node, whole: Node) -> Node:
        base = prim.zeros(ctx.program, read_sizes(ctx, whole), updates.dtype)
        return scatter_nd_into(ctx, base, indices, updates, "add")


def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
    """Zeros of a shape, with `updates` added at the coordinates in `indices`."""
    return build("ScatterNd", indices, updates, shape, name=name)


_SCATTER_OPERANDS = "tensor: T, indices: Tindices, updates: T"


@op("TensorScatterUpdate", _SCATTER_OPERANDS, "output: T", T=_T, Tindices=_INDICES)
@op("TensorScatterAdd", _SCATTER_OPERANDS, "output: T", T=_ADDABLE, Tindices=_INDICES)
@op("TensorScatterSub", _SCATTER_OPERANDS, "output: T", T=attr.Type(ARITHMETIC), Tindices=_INDICES)
class TensorScatter(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _scattered_shape(op.inputs[0].shape, *op.inputs[1:])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        grad, indices = convert_to_tensor(grad), op.inputs[1]
        picked = gather_nd(grad, indices)
        if self.name == "TensorScatterUpdate":
            return [tensor_scatter_update(grad, indices, zeros_like(picked)), None, picked]
        return [grad, None, -picked if self.name == "TensorScatterSub" else picked]

    def lower(self, ctx: Lowering, base: Node, indices: Node, updates: Node) -> Node:
        updates = -updates if self.name == "TensorScatterSub" else updates
        return scatter_nd_into(ctx, base, indices, updates, None if self.name == "TensorScatterUpdate" else "add")


def tensor_scatter_update(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    """A copy of `tensor` with `updates` at the coordinates in `indices`. The last of duplicates wins."""
    return build("TensorScatterUpdate", tensor, indices, updates, name=name)


def tensor_scatter_add(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    return build("TensorScatterAdd", tensor, indices, updates, name=name)


def tensor_scatter_sub(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    return build("TensorScatterSub", tensor, indices, updates, name=name)


@op("SparseTensorDenseAdd", "a_indices: Tindices, a_values: T, a_shape: Tindices, b: T", "output: T",
    T=attr.Type(ARITHMETIC), Tindices=_INDICES)  # fmt: skip
class SparseTensorDenseAdd(Foldable):
    """TensorFlow's `confusion_matrix` leaves this in its graphs."""

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[3].shape

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [None, gather_nd(grad, op.inputs[0]), None, grad]

    def lower(self, ctx: Lowering, indices: Node, values: Node, whole: Node, base: Node) -> Node:
        sizes = read_sizes(ctx, whole)
        base = prim.conform(base, sizes, "the sparse shape {} is not the dense shape {}", tuple(sizes), base.shape)
        return scatter_nd_into(ctx, base, indices, values, "add")


def _slices_to_tensor(
    value: IndexedSlices, dtype: DType | None = None, name: str | None = None, as_ref: bool = False
) -> Tensor:
    if dtype is not None and dtype.base_dtype is not value.dtype.base_dtype:
        raise ValueError(f"Tensor conversion requested dtype {dtype.name} for {value}")
    if value.dense_shape is None:
        raise ValueError(f"Only IndexedSlices with a dense_shape can become a tensor, not {value}")
    return build("UnsortedSegmentSum", value.values, value.indices, value.dense_shape[0], name=name)


register_tensor_conversion_function(IndexedSlices, _slices_to_tensor)
