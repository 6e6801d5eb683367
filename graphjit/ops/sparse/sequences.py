"""Ops that take each innermost row of a tensor as one sequence or one set. They serve metrics, and are host calls."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INTS,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    op,
    static_value,
    string,
)
from graphjit.kernels.cpu import routines
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.resources import invalid
from graphjit.ops.sparse.building import convert_to_tensor_or_sparse_tensor
from graphjit.ops.sparse.entries import Entries, operand, parts, sparse_shapes


def _zeros(sizes: Any, dtype: Any) -> np.ndarray:
    """A sparse tensor's shape can be far larger than any array."""
    try:
        return np.zeros(np.maximum(sizes, 0), dtype)
    except (MemoryError, ValueError) as error:
        raise errors.ResourceExhaustedError(None, None, str(error)) from None


def check_within(indices: np.ndarray, shape: np.ndarray) -> None:
    if len(indices) and any(x.min() < 0 or x.max() >= size for x, size in zip(indices.T, shape)):
        outside = (indices < 0) | (indices >= shape)
        raise invalid(f"the index {indices[outside.any(1).argmax()].tolist()} is not within shape {shape.tolist()}")


def _by_rows(indices: np.ndarray, values: np.ndarray, leading: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The values innermost row by row, and the flat number of each one's row."""
    rows = np.ravel_multi_index(tuple(indices.T[:-1]), leading) if len(indices) else indices[:, 0]
    order = np.argsort(rows, kind="stable") if (rows[1:] < rows[:-1]).any() else slice(None)
    return values[order], rows[order]


def _distances(normalize: bool, *arrays: np.ndarray) -> list[np.ndarray]:
    shape = np.maximum(arrays[2], arrays[5])
    shape[-1] = np.iinfo(np.int64).max  # programs are often careless about the length of the rows
    for indices in arrays[::3]:
        check_within(indices, shape)
    distances = _zeros(shape[:-1], np.float32)
    (guesses, guess_rows), (truths, truth_rows) = (_by_rows(arrays[k], arrays[k + 1], distances.shape) for k in (0, 3))
    rows = np.sort(np.concatenate([guess_rows, truth_rows]), kind="stable")
    rows = rows[np.diff(rows, prepend=-1) != 0]  # np.union1d would import numpy.ma, which takes 10 ms
    guess_bounds, truth_bounds = (np.append(np.searchsorted(x, rows), len(x)) for x in (guess_rows, truth_rows))
    edits, lengths = np.empty(len(rows), np.int64), np.diff(truth_bounds)
    comparable, costs = routines.key_index.comparable, np.empty(lengths.max(initial=0), np.int64)
    routines.distances.count_edits(comparable(guesses), guess_bounds, comparable(truths), truth_bounds, edits, costs)
    with np.errstate(divide="ignore"):
        distances.flat[rows] = edits / lengths if normalize else edits
    return [distances]


@op("EditDistance", f"{operand('hypothesis_')}, {operand('truth_')}", "output: float32",
    normalize=attr.Bool(True), T=attr.Type(ALL))  # fmt: skip
class EditDistance(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        first, second = static_value(op.inputs[2]), static_value(op.inputs[5])
        if first is None or second is None:
            return UNKNOWN
        if len(first) != len(second):
            raise ValueError(f"the hypothesis has rank {len(first)}, but the truth has rank {len(second)}")
        return TensorShape(np.maximum(first, second)[:-1].tolist())

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        a, b, normalize = Entries.read(ctx, *operands[:3]), Entries.read(ctx, *operands[3:]), ctx.attr("normalize")
        ctx.require(a.rank == b.rank >= 2, "the operands need one rank of 2 or more, not {} and {}", a.rank, b.rank)
        measure = functools.partial(_distances, normalize)
        return prim.host(ctx.program, measure, [*a, *b], [(np.float32, [None] * (a.rank - 1))])


def edit_distance(hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance") -> Tensor:
    """The Levenshtein distance of each pair of innermost rows; with `normalize`, over the length of the true one."""
    return build("EditDistance", *parts(hypothesis), *parts(truth), normalize=normalize, name=name)


_OPERATIONS = {"a-b": np.greater, "b-a": np.less, "intersection": np.logical_and, "union": np.logical_or}  # on flags
_SET_ATTRS: dict[str, attr.Attr] = {"validate_indices": attr.Bool(True), "T": attr.Type((*INTS, string))}
_RESULT, _OPERATION = "result_indices: int64, result_values: T, result_shape: int64", attr.String(_OPERATIONS)


def _read_sets(ctx: Lowering, operands: Sequence[Node]) -> tuple[Sequence[Node], int]:
    """One dense operand or the three parts of a sparse one, and its rank."""
    x = operands[0] if len(operands) == 1 else Entries.read(ctx, *operands)
    ctx.require(x.rank >= 2, "a tensor of sets must have rank 2 or more, but has rank {}", x.rank)
    return [x] if isinstance(x, Node) else x, x.rank


def _sets(arrays: Sequence[Any], validate: bool) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """For each value, the index of its set; the values; and the shape that the sets are laid out in."""
    if len(arrays) == 1:
        (dense,) = arrays
        return np.indices(dense.shape).reshape(dense.ndim, dense.size)[:-1].T, dense.reshape(-1), list(dense.shape[:-1])
    indices, values, shape = arrays
    check_within(indices, shape)
    steps = np.diff(indices, axis=0)
    if validate and (wrong := steps[np.arange(len(steps)), (steps != 0).argmax(1)] <= 0).any():
        number = wrong.argmax() + 1
        raise invalid(f"indices[{number}] = {indices[number].tolist()} is repeated or out of order")
    return indices[:, :-1], values, shape[:-1].tolist()


def _starts(*columns: np.ndarray) -> np.ndarray:
    """Whether each row differs from the one before it."""
    flags = np.ones(len(columns[0]), bool)
    flags[1:] = np.any([column[1:] != column[:-1] for column in columns], 0)
    return flags


def _members(places: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first position and the last of each distinct value of each set, in the order of sets and then of values."""
    order = np.lexsort([values, *places.T[::-1]])
    starts = _starts(values[order], *places[order].T)
    return order[starts], order[np.roll(starts, -1)]


@op("DenseToDenseSetOperation", "set1: T, set2: T", _RESULT, set_operation=_OPERATION, **_SET_ATTRS)
@op("DenseToSparseSetOperation", f"set1: T, {operand('set2_')}", _RESULT, set_operation=_OPERATION, **_SET_ATTRS)
@op("SparseToSparseSetOperation", f"{operand('set1_')}, {operand('set2_')}", _RESULT,
    set_operation=_OPERATION, **_SET_ATTRS)  # fmt: skip
class SetOperation(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        if self.name.startswith("Dense"):
            return sparse_shapes(op.inputs[0].shape.with_rank_at_least(2).rank)
        return sparse_shapes(op.inputs[2].shape.num_elements())

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        split = 1 if self.name.startswith("Dense") else 3
        (first, rank), (second, _) = _read_sets(ctx, operands[:split]), _read_sets(ctx, operands[split:])
        operation, validate = _OPERATIONS[ctx.attr("set_operation")], ctx.attr("validate_indices")

        def combine(*arrays: np.ndarray) -> list[Any]:
            (*a, leading), (*b, other) = _sets(arrays[:split], validate), _sets(arrays[split:], validate)
            if leading != other:
                raise invalid(f"the operands hold {leading} and {other} sets")
            places, values = map(np.concatenate, zip(a, b))
            firsts, lasts = _members(places, values)
            kept = firsts[operation(firsts < len(a[1]), lasts >= len(a[1]))]
            numbers = np.arange(len(kept))
            columns = numbers - np.maximum.accumulate(numbers * _starts(*places[kept].T))
            return [np.column_stack([places[kept], columns]), values[kept], [*leading, columns.max(initial=-1) + 1]]

        results: list[Any] = [(np.int64, [None, rank]), (ctx.dtype(1), [None]), (np.int64, [rank])]
        return prim.host(ctx.program, combine, [*first, *second], results)


@op("SetSize", operand("set_"), "size: int32", **_SET_ATTRS)
class SetSize(OpDef):
    differentiable = False

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        (x, rank), validate = _read_sets(ctx, operands), ctx.attr("validate_indices")

        def count(*arrays: np.ndarray) -> list[np.ndarray]:
            places, values, leading = _sets(arrays, validate)
            sizes = _zeros(leading, np.int32)
            np.add.at(sizes, tuple(places[_members(places, values)[0]].T), 1)
            return [sizes]

        return prim.host(ctx.program, count, x, [(np.int32, [None] * (rank - 1))])


def _set_operation(a: Any, b: Any, operation: str, validate: bool) -> SparseTensor:
    a, b = convert_to_tensor_or_sparse_tensor(a, name="a"), convert_to_tensor_or_sparse_tensor(b, name="b")
    if isinstance(a, SparseTensor) and isinstance(b, Tensor):
        a, b, operation = b, a, operation[::-1] if "-" in operation else operation
    kinds = "To".join("Dense" if isinstance(x, Tensor) else "Sparse" for x in (a, b))
    inputs = [part for x in (a, b) for part in ([x] if isinstance(x, Tensor) else parts(x))]
    return SparseTensor(*build(f"{kinds}SetOperation", *inputs, set_operation=operation, validate_indices=validate))


def set_intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    return _set_operation(a, b, "intersection", validate_indices)


def set_union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    return _set_operation(a, b, "union", validate_indices)


def set_difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    return _set_operation(a, b, "a-b" if aminusb else "b-a", validate_indices)


def set_size(a: Any, validate_indices: bool = True) -> Tensor:
    """The number of distinct values in each innermost row of a sparse tensor."""
    return build("SetSize", *parts(a), validate_indices=validate_indices)
