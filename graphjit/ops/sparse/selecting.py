"""Ops that keep some of a sparse tensor's entries, or add those that empty rows lack."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    NUMBERS,
    SCALAR,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    name_scope,
    op,
)
from graphjit.ops import array
from graphjit.ops.array.operands import either, read_axis, require_rank
from graphjit.ops.array.selecting import true_positions
from graphjit.ops.math.segments import count_ids
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.sparse.entries import (
    OUTPUT,
    Entries,
    ascending,
    column,
    element,
    operand,
    parts,
    read_indices,
    sparse_shapes,
    static_rank,
    values_at,
)

_T = attr.Type(ALL)


def sparse_retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    """The entries for which a vector with one element for each is true."""
    (indices, values, shape), to_retain = parts(sp_input), convert_to_tensor(to_retain)
    to_retain.shape.assert_is_compatible_with(values.shape.with_rank(1))
    kept = array.reshape(array.where(to_retain), [-1])
    return SparseTensor(array.gather(indices, kept), array.gather(values, kept), array.identity(shape))


def _window(x: Entries, start: Node, size: Node) -> Entries:
    moved = x.indices - start
    inside = prim.reduce("and", (moved >= 0) & (moved < size), [1])
    return Entries(moved, x.values, prim.maximum(prim.minimum(size, x.shape - start), 0)).where(inside)


@op("SparseSlice", f"{operand('')}, start: int64, size: int64", OUTPUT, T=_T)
class Slice(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return sparse_shapes(static_rank(*op.inputs[:3]))

    def gradient(self, op: Operation, _: Any, grad: Any, __: Any) -> list[Tensor | None]:
        return [None, build("SparseSliceGrad", grad, op.inputs[0], op.inputs[3], op.outputs[0]), None, None, None]

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node, *bounds: Node) -> Entries:
        x, cause = Entries.read(ctx, indices, values, shape), "start and size must have shape [{}], not {}"
        start, size = (prim.conform(bound, [x.rank], cause, x.rank, bound.shape) for bound in bounds)
        prim.check((start < 0) | (size < 0), "start and size must not be negative")
        return _window(x, start, size)


@op("SparseSliceGrad", "backprop_val_grad: T, input_indices: int64, input_start: int64, output_indices: int64",
    "val_grad: T", T=attr.Type(NUMBERS))  # fmt: skip
class SliceGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[1].shape.with_rank(2)[:1]

    def gradient(self, op: Operation, grad: Any) -> list[Tensor | None]:
        _, whole, start, part = op.inputs
        return [build(self.name, grad, part, -start, whole), None, None, None]

    def lower(self, ctx: Lowering, grad: Node, whole: Node, start: Node, part: Node) -> Node:
        whole = read_indices(ctx, whole)
        part, start = read_indices(ctx, part, whole.shape[1]), prim.conform(start, whole.shape[1:])
        return values_at(whole + prim.maximum(-start, 0), part + prim.maximum(start, 0), grad)


def sparse_slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> SparseTensor:
    """The window is cut off where the tensor ends."""
    return SparseTensor(*build("SparseSlice", *parts(sp_input), start, size, name=name))


@op("SparseSplit", f"split_dim: int64, {operand('')}",
    "output_indices: num_split*int64, output_values: num_split*T, output_shape: num_split*int64",
    num_split=attr.Int(minimum=1), T=_T)  # fmt: skip
class Split(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return [shape for shape in sparse_shapes(static_rank(*op.inputs[1:])) for _ in range(op.attrs["num_split"])]

    def lower(self, ctx: Lowering, split_dim: Node, *operands: Node) -> list[Node]:
        x, count = Entries.read(ctx, *operands), ctx.attr("num_split")
        axis = read_axis(ctx, split_dim, x.rank)
        length, along = element(x.shape, axis), ctx.constant(np.arange(x.rank) == axis)
        prim.check(length < count, lambda found: f"cannot split an axis of size {found} into {count}", length)
        starts = [
            prim.select(along, length // count * k + prim.minimum(length % count, k), 0) for k in range(count + 1)
        ]
        pieces = [_window(x, start, prim.select(along, end - start, x.shape)) for start, end in zip(starts, starts[1:])]
        return [part for same_parts in zip(*pieces) for part in same_parts]


def sparse_split(
    keyword_required: None = None,
    sp_input: Any = None,
    num_split: int | None = None,
    axis: Any = None,
    name: str | None = None,
    split_dim: Any = None,
) -> list[SparseTensor]:
    """If the axis does not divide evenly, the first pieces are longer by one."""
    axis = either("axis", axis, "split_dim", split_dim)
    if keyword_required is not None:
        raise ValueError("Keyword arguments are required for sparse_split")
    for argument, value in {"sp_input": sp_input, "num_split": num_split, "axis": axis}.items():
        if value is None:
            raise ValueError(f"{argument} is required by sparse_split")
    return list(map(SparseTensor, *build("SparseSplit", axis, *parts(sp_input), num_split=num_split, name=name)))


@op("SparseFillEmptyRows", "indices: int64, values: T, dense_shape: int64, default_value: T",
    "output_indices: int64, output_values: T, empty_row_indicator: bool, reverse_index_map: int64", T=_T)  # fmt: skip
class FillEmptyRows(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[3].shape.assert_has_rank(0)
        rows = constant_value_as_shape(op.inputs[2]).with_rank_at_least(1)[0]
        return [*sparse_shapes(static_rank(*op.inputs[:3]))[:2], TensorShape([rows]), op.inputs[1].shape.with_rank(1)]

    def gradient(self, op: Operation, _: Any, grad: Any, *unused: Any) -> list[Tensor | None]:
        for_values, for_default = build("SparseFillEmptyRowsGrad", op.outputs[3], grad)
        return [None, for_values, None, for_default]

    def lower(self, ctx: Lowering, indices: Node, values: Node, shape: Node, default: Node) -> list[Node]:
        x, program = Entries.read(ctx, indices, values, shape), ctx.program
        ctx.require(x.rank > 0, "a scalar has no rows")
        row_count = prim.as_size(program, prim.as_integers(element(x.shape, 0))[0], "the number of rows")
        prim.check_range(column(x.indices, 0), row_count, "along axis 0, indices")
        empty = prim.equal(count_ids(column(x.indices, 0), row_count, np.int32), 0)
        rows = true_positions(empty)
        indices = prim.concat([x.indices, prim.pad(prim.expand_dims(rows, 1), [(0, 0), (0, x.rank - 1)])], 0)
        fillers = prim.broadcast_to(require_rank(ctx, default, 0, "default_value"), rows.shape)
        order = ascending(column(indices, 0))
        places = prim.scatter(
            prim.zeros(program, order.shape, np.int64), order, prim.iota(program, order.shape, 0, np.int64)
        )
        filled = Entries(indices, prim.concat([x.values, fillers], 0), x.shape).take(order)
        return [filled.indices, filled.values, empty, prim.narrow(places, 0, 0, x.values.size)]


@op("SparseFillEmptyRowsGrad", "reverse_index_map: int64, grad_values: T", "d_values: T, d_default_value: T",
    T=attr.Type(NUMBERS))  # fmt: skip
class FillEmptyRowsGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return [op.inputs[0].shape.with_rank(1), SCALAR]

    def gradient(self, op: Operation, for_values: Any, for_default: Any) -> list[Tensor | None]:
        places, like = op.inputs
        base = array.fill(array.shape(like), for_default)
        return [None, array.tensor_scatter_update(base, array.expand_dims(places, 1), for_values)]

    def lower(self, ctx: Lowering, places: Node, grad: Node) -> list[Node]:
        prim.check_range(require_rank(ctx, places, 1, "the map"), require_rank(ctx, grad, 1, "the gradient").size)
        others = prim.scatter(grad, places, prim.zeros(ctx.program, places.shape, grad.dtype))
        return [prim.gather(grad, places), prim.reduce("add", others)]


def sparse_fill_empty_rows(sp_input: Any, default_value: Any, name: str | None = None) -> tuple[SparseTensor, Tensor]:
    """The tensor with `default_value` at the start of each row that had no entry, and which rows those were."""
    x = parts(sp_input)
    with name_scope(name, "SparseFillEmptyRows", x):
        indices, values, empty, _ = build("SparseFillEmptyRows", *x, default_value)
        return SparseTensor(indices, values, x[2]), empty
