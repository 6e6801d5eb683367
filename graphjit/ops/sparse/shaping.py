"""Ops that give a sparse tensor's entries new coordinates or a new order."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    int64,
    name_scope,
    op,
    static_value,
)
from graphjit.ops import array, control, math
from graphjit.ops.array.operands import checked_axis, divided, either, replaced, require_rank, static_axis, total
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.sparse.entries import (
    OUTPUT,
    Entries,
    as_sparse,
    element,
    flat_places,
    operand,
    parts,
    read_indices,
    sparse_shapes,
    static_rank,
)

_T = attr.Type(ALL)


@op("SparseReorder", operand("input_"), "output_indices: int64, output_values: T", T=_T)
class Reorder(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        static_rank(*op.inputs)
        return [op.inputs[0].shape.with_rank(2), op.inputs[1].shape.with_rank(1)]

    def gradient(self, op: Operation, _: Any, grad: Any) -> list[Tensor | None]:
        indices, values, shape = op.inputs
        sources = build(self.name, indices, math.range(array.size(values)), shape)[1]
        return [None, array.gather(grad, array.invert_permutation(sources)), None]

    def lower(self, ctx: Lowering, *x: Node) -> Sequence[Node]:
        return Entries.read(ctx, *x).in_order()[:2]


def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same entries, in row-major order."""
    x = as_sparse(sp_input)
    indices, values = build("SparseReorder", *parts(x), name=name)
    return SparseTensor(indices, values, x.dense_shape)


def sparse_transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    indices, values, shape = parts(sp_input)
    with name_scope(name, "SparseTranspose", [indices, values]):
        order = math.range(array.size(shape) - 1, -1, -1) if perm is None else convert_to_tensor(perm, name="perm")
        return sparse_reorder(SparseTensor(array.gather(indices, order, axis=1), values, array.gather(shape, order)))


def _cannot_reshape(old: np.ndarray, new: np.ndarray) -> str:
    start = f"cannot reshape a sparse tensor of shape {old.tolist()} to {new.tolist()}"
    if (new == -1).sum() > 1 or (new < -1).any():
        return f"{start}: only one output dimension may be -1, and none less"
    need = f"requires a multiple of {-new.prod()}" if -1 in new else f"has {new.prod()}"
    return f"{start}. Input to reshape is a tensor with {old.prod()} dense values, but the requested shape {need}"


@op("SparseReshape", "input_indices: int64, input_shape: int64, new_shape: int64",
    "output_indices: int64, output_shape: int64")  # fmt: skip
class Reshape(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        self.as_shape(op)
        rank = op.inputs[2].shape.with_rank(1)
        return [op.inputs[0].shape.with_rank(2)[:1].concatenate(rank), rank]

    def as_shape(self, op: Operation) -> TensorShape:
        count, new = constant_value_as_shape(op.inputs[1]).num_elements(), constant_value_as_shape(op.inputs[2])
        given = static_value(op.inputs[2])
        if given is not None and (given == -1).sum() > 1:
            raise ValueError(f"At most one dimension can be -1, but the shape is {given.tolist()}")
        if given is not None and -1 in given:
            missing = divided(count, int(-given.prod()))
            return TensorShape([missing if size is None else size for size in new.as_list()])
        if count is not None and new.num_elements() not in (None, count):
            raise ValueError(f"Cannot reshape a tensor with {count} elements to shape {new}")
        return new

    def lower(self, ctx: Lowering, indices: Node, old: Node, new: Node) -> list[Node]:
        rank, new_rank = (prim.static_size(ctx.program, require_rank(ctx, x, 1, "a shape").size) for x in (old, new))
        indices, old, new = read_indices(ctx, indices, rank), prim.conform(old, [rank]), prim.conform(new, [new_rank])
        count, free = prim.reduce("mul", old), prim.equal(new, -1)
        sizes = prim.select(free, count // prim.maximum(prim.reduce("mul", prim.select(free, 1, new)), 1), new)
        wrong = prim.not_equal(prim.reduce("mul", sizes), count) | (prim.reduce("add", prim.cast(free, np.int32)) > 1)
        prim.check(
            wrong | prim.reduce("or", new < -1),
            _cannot_reshape,
            old,
            new,
        )
        places = flat_places(indices, range(rank), [element(old, axis) for axis in range(rank)])
        columns: list[Node] = []
        for axis in range(new_rank - 1, 0, -1):
            size = prim.maximum(element(sizes, axis), 1)
            places, columns = places // size, [places % size, *columns]
        return [prim.narrow(prim.stack([places, *columns], 1), 1, 0, new_rank), sizes]


def sparse_reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    """One size of `shape` may be -1."""
    x = as_sparse(sp_input)
    with name_scope(name, "SparseReshape", [x]) as scope:
        shape = math.cast(convert_to_tensor(shape, preferred_dtype=int64), int64)
        indices, sizes = build("SparseReshape", x.indices, x.dense_shape, shape, name=scope)
        return SparseTensor(indices, x.values, sizes)


def sparse_expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> SparseTensor:
    """Adds an axis of size 1, by default as the last."""
    indices, values, shape = parts(sp_input)
    with name_scope(name, "expand_dims", [indices, values]):
        axis = -1 if axis is None else axis
        if isinstance(axis, int) and (rank := shape.shape.num_elements()) is not None:
            axis = static_axis(axis, rank + 1)
        else:
            axis = axis % (array.size(shape) + 1)
        zeros = array.zeros([array.size(values), 1], int64)
        wider = array.concat([indices[:, :axis], zeros, indices[:, axis:]], 1)
        return SparseTensor(wider, values, array.concat([shape[:axis], [1], shape[axis:]], 0))


def sparse_reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    """The same entries in a shape that is no smaller, or else in the smallest that holds them."""
    x = as_sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, math.maximum(math.reduce_max(x.indices, 0), -1) + 1)
    sizes = math.cast(convert_to_tensor(new_shape), int64)
    sizes.shape.assert_is_compatible_with(x.dense_shape.shape.with_rank(1))
    old, new = static_value(x.dense_shape), static_value(sizes)
    if old is None or new is None:
        sizes = control.with_dependencies([control.assert_equal(array.size(x.dense_shape), array.size(sizes))], sizes)
        sizes = control.with_dependencies([control.assert_less_equal(x.dense_shape, sizes)], sizes)
    elif (new < old).any():
        raise ValueError(f"The new shape {new.tolist()} should have dimension sizes no smaller than {old.tolist()}")
    return SparseTensor(x.indices, x.values, sizes)


@op("SparseConcat", "indices: N*int64, values: N*T, shapes: N*int64", OUTPUT,
    concat_dim=attr.Int(), N=attr.Int(minimum=2), T=_T)  # fmt: skip
class Concat(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        indices, values, shapes = self.group(op.inputs, op.attrs)
        ranks = set(map(static_rank, indices, values, shapes)) - {None}
        if len(ranks) > 1:
            raise ValueError(f"the sparse tensors must have one rank, but have the ranks {ranks}")
        return sparse_shapes(ranks.pop() if ranks else None, total(*[x.shape.num_elements() for x in values]))

    def as_shape(self, op: Operation) -> TensorShape | None:
        shapes = list(map(constant_value_as_shape, self.group(op.inputs, op.attrs)[2]))
        with contextlib.suppress(ValueError):  # a rank is unknown, or the run will fail
            sizes = [shape.as_list() for shape in shapes]
            axis = static_axis(op.attrs["concat_dim"], len(sizes[0]))
            return TensorShape(replaced(sizes[0], axis, total(*[each[axis] for each in sizes])))
        return None

    def lower(self, ctx: Lowering, *lists: list[Node]) -> Entries:
        pieces = [Entries.read(ctx, *piece) for piece in zip(*lists)]
        rank = pieces[0].rank
        ctx.require(all(x.rank == rank for x in pieces), "the ranks differ: {}", [x.rank for x in pieces])
        along = ctx.constant(np.arange(rank) == checked_axis(ctx, ctx.attr("concat_dim"), rank))
        shapes = prim.stack([x.shape for x in pieces], 0)
        differ = prim.not_equal(shapes, pieces[0].shape) & ~along
        prim.check(differ, lambda found: f"Input shapes must match apart from that axis: {found.tolist()}", shapes)
        offset, moved = prim.zeros(ctx.program, [rank], np.int64), []
        for x in pieces:
            moved.append(x.indices + offset)
            offset += prim.select(along, x.shape, 0)
        values = prim.concat([x.values for x in pieces], 0)
        return Entries(prim.concat(moved, 0), values, prim.select(along, offset, pieces[0].shape)).in_order()


def sparse_concat(
    axis: int,
    sp_inputs: Sequence[Any],
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """With `expand_nonconcat_dim` the other axes may differ, and take their largest sizes."""
    axis = either("axis", axis, "concat_dim", concat_dim)
    if not isinstance(sp_inputs, list | tuple) or not sp_inputs:
        raise TypeError(f"sp_inputs must be a list of SparseTensors, not {sp_inputs!r}")
    if len(sp_inputs) == 1:
        return as_sparse(sp_inputs[0])
    indices, values, shapes = map(list, zip(*map(parts, sp_inputs)))
    if expand_nonconcat_dim or expand_nonconcat_dims:
        largest, rank = math.reduce_max(array.stack(shapes), 0), array.size(shapes[0])
        along = math.equal(math.range(rank), axis % rank)
        shapes = [array.where(along, shape, largest) for shape in shapes]
    return SparseTensor(*build("SparseConcat", indices, values, shapes, concat_dim=axis, name=name))
