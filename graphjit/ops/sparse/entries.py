"""Helpers for the sparse ops. They check the indices, values and shape, and sort and match coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import Tensor, TensorShape
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.operands import read_sizes, require_rank
from graphjit.ops.array.selecting import true_positions
from graphjit.ops.parsing.sparse import SparseTensor, SparseTensorValue

OUTPUT = "output_indices: int64, output_values: T, output_shape: int64"


def operand(prefix: str) -> str:
    """How an op declares a sparse input."""
    return f"{prefix}indices: int64, {prefix}values: T, {prefix}shape: int64"


def as_sparse(x: Any) -> SparseTensor:
    if isinstance(x, SparseTensorValue):
        return SparseTensor(*x)
    if not isinstance(x, SparseTensor):
        raise TypeError(f"Input must be a SparseTensor, not {x!r}")
    return x


def parts(x: Any) -> list[Tensor]:
    return as_sparse(x)._components()


def sparse_shapes(rank: int | None, count: int | None = None) -> list[TensorShape]:
    """The static shapes of a sparse result's three parts."""
    return [TensorShape([count, rank]), TensorShape([count]), TensorShape([rank])]


def static_rank(indices: Tensor, values: Tensor, shape: Tensor) -> int | None:
    count, rank = indices.shape.with_rank(2)
    values.shape.assert_is_compatible_with([count])
    return rank.merge_with(shape.shape.with_rank(1)[0]).value


def element(vector: Node, position: int) -> Node:
    return prim.reshape(prim.narrow(vector, 0, position, 1), [])


def column(indices: Node, axis: int) -> Node:
    return prim.reshape(prim.narrow(indices, 1, axis, 1), indices.shape[:1])


def read_indices(ctx: Lowering, indices: Node, rank: Dim | None = None) -> Node:
    """An int64 matrix whose width is a number."""
    count, width = require_rank(ctx, indices, 2, "the indices").shape
    rank = prim.static_size(ctx.program, width if rank is None else rank)
    cause = "indices of shape {} do not fit a tensor of rank {}"
    return prim.cast(prim.conform(indices, (count, rank), cause, indices.shape, rank), np.int64)


class Entries(NamedTuple):
    indices: Node
    values: Node
    shape: Node

    @classmethod
    def read(cls, ctx: Lowering, indices: Node, values: Node, shape: Node) -> Entries:
        indices = read_indices(ctx, indices, require_rank(ctx, shape, 1, "the dense shape").size)
        cause = "there are indices of shape {}, but values of shape {}"
        values = prim.conform(values, indices.shape[:1], cause, indices.shape, values.shape)
        return cls(indices, values, prim.conform(shape, indices.shape[1:]))

    @property
    def rank(self) -> int:
        return self.indices.shape[1]  # type: ignore[return-value]

    def checked_sizes(self, ctx: Lowering) -> list[Dim]:
        """The dense shape. The run fails if an entry lies outside it."""
        sizes = read_sizes(ctx, self.shape, "the dense shape")
        for axis, size in enumerate(sizes):
            prim.check_range(column(self.indices, axis), size, f"along axis {axis}, indices")
        return sizes

    def take(self, positions: Node) -> Entries:
        return Entries(prim.gather(self.indices, positions), prim.gather(self.values, positions), self.shape)

    def where(self, kept: Node) -> Entries:
        return self.take(true_positions(kept))

    def in_order(self) -> Entries:
        return self.take(ascending(sort_keys(self.indices)))


def flat_places(indices: Node, axes: Sequence[int], sizes: Sequence[Dim | Node]) -> Node:
    """Each entry's place in a row-major array that has only these of the axes."""
    places = prim.zeros(indices.program, indices.shape[:1], np.int64)
    for axis in axes:
        places = places * sizes[axis] + column(indices, axis)
    return places


def sort_keys(indices: Node, axes: Sequence[int] | None = None) -> Node:
    """One integer for each entry, in the order of its coordinates along `axes`, or along all."""
    every = range(prim.static_size(indices.program, indices.shape[1]))
    axes = every if axes is None else axes
    prim.check(indices < 0, "a sparse tensor has a negative index")
    extents = [prim.maximum(prim.reduce("max", column(indices, axis)), 0) + 1 for axis in every]
    if len(axes) > 1:
        volume = prim.reduce("mul", prim.cast(prim.stack([extents[axis] for axis in axes], 0), np.float64))
        prim.check((volume >= 2.0**63) | (volume <= 0), "the entries of a sparse tensor span 2**63 places or more")
    return flat_places(indices, axes, extents)


def ascending(keys: Node) -> Node:
    """The positions that sort keys, which are not negative. Equal ones stay in their order."""
    return prim.top_k(-keys, keys.size)


class Groups:
    """The distinct keys, numbered in ascending order. `numbers` has the number of each key."""

    def __init__(self, keys: Node) -> None:
        self._order = ascending(keys)
        ordered = prim.gather(keys, self._order)
        previous = prim.view(ordered, keys.shape, lambda i: [symbolic.maximum(i - 1, 0)])
        self._starts = prim.not_equal(ordered, previous) | prim.equal(
            prim.iota(keys.program, keys.shape, 0, np.int64), 0
        )
        numbers = prim.scan("add", prim.cast(self._starts, np.int64), 0) - 1
        self.numbers = prim.scatter(prim.zeros(keys.program, keys.shape, np.int64), self._order, numbers)

    def first_members(self) -> Node:
        return prim.gather(self._order, true_positions(self._starts))


def values_at(wanted: Node, indices: Node, values: Node) -> Node:
    """The value at each of the `wanted` coordinates, or zero where there is no entry."""
    count = indices.shape[0]
    values = prim.conform(values, [count])
    if wanted is indices:
        return values
    numbers = Groups(sort_keys(prim.concat([indices, wanted], 0))).numbers
    table = prim.scatter(
        prim.zeros(values.program, numbers.shape, values.dtype), prim.narrow(numbers, 0, 0, count), values
    )
    return prim.gather(table, prim.narrow(numbers, 0, count, wanted.shape[0]))
