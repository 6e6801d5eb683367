"""What a TensorList is in a program: an int64 vector with a short header, and then a number for each element.

The elements are in the run's keyed store, under those numbers, and never change. So a list is a plain value that
branches and loops can carry, and an op that changes one copies only its numbers. Number 0 is an element that was
never set, and -n is zeros in the shape of element n.

A shape is kept as its rank and then its sizes, each plus one, so that 0 stands for what is not known.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import ListId
from graphjit.compiler.lowering import Lowering
from graphjit.graph import DType, Tensor, TensorShape, variant
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, equal

_MOST_AXES = 8
_SHAPE = 1 + _MOST_AXES
_HEADER = 1 + _SHAPE  # the most elements that it may have, or -1; and the shape that they must fit
_COUNTER, _SHAPES, _ELEMENTS = (2**57 + k for k in range(3))  # above the numbers of TensorArrays


def _key(ctx: Lowering, number: int) -> prim.Key:
    """If a list passes from one segment of the step to another, the store is the one that they share."""
    passing = () if ctx.segment is None else (*ctx.segment.imports, *ctx.segment.exports)
    is_shared = any(isinstance(key, Tensor) and key.dtype is variant for key in passing)
    return prim.Key(ListId(number, "" if is_shared else 0), 0)


def _elements(ctx: Lowering, dtype: DType) -> prim.Key:
    return _key(ctx, _ELEMENTS + dtype.base_dtype.as_datatype_enum)


def _either(first: Node, second: Node) -> Node:
    return prim.select(first > 0, first, second)


def _spelt(shape: np.ndarray) -> str:
    sizes = [size - 1 if size > 0 else None for size in shape[1 : shape[0]].tolist()]
    return str(TensorShape(sizes if shape[0] > 0 else None))


def _kept_shape(ctx: Lowering, sizes: Node) -> Node:
    """For the input that states a shape: a vector of sizes, of which -1 is any, or the scalar -1."""
    if not sizes.rank:
        prim.check(prim.not_equal(sizes, -1), "The only valid scalar shape tensor is -1, for an unknown shape")
        return prim.zeros(ctx.program, [_SHAPE], INT64)
    ctx.require(sizes.rank == 1, "a shape must be a vector, but has shape {}", sizes.shape)
    rank = prim.static_size(ctx.program, sizes.shape[0])
    if rank > _MOST_AXES:
        raise ctx.fail("a list's elements may have {} axes, not {}", _MOST_AXES, rank, error=errors.UnimplementedError)
    prim.check(sizes < -1, "a size in a shape must be at least -1")
    known = prim.concat([ctx.constant([rank], INT64), prim.cast(prim.conform(sizes, [rank]), INT64)], 0) + 1
    return prim.pad(known, [(0, _MOST_AXES - rank)])


def _check_fits(shape: Node, wanted: Node) -> None:
    def describe(shape: np.ndarray, wanted: np.ndarray) -> str:
        return f"incompatible shape: elements of shape {_spelt(shape)} do not fit a list of shape {_spelt(wanted)}"

    prim.check((shape > 0) & (wanted > 0) & prim.not_equal(shape, wanted), describe, shape, wanted)


def _integer(x: Node) -> Dim:
    return prim.as_integers(x)[0]


class TensorList(NamedTuple):
    header: Node
    numbers: Node

    @staticmethod
    def new(ctx: Lowering, element_shape: Node, length: Dim = 0, most: Dim = -1) -> TensorList:
        header = prim.concat([prim.from_sizes(ctx.program, [most], INT64), _kept_shape(ctx, element_shape)], 0)
        return TensorList(header, prim.zeros(ctx.program, [length], INT64))

    @staticmethod
    def of(ctx: Lowering, value: object) -> TensorList:
        if not isinstance(value, Node) or value.dtype != INT64 or value.rank != 1:
            raise ctx.fail("its input is not a list")
        length = prim.as_size(ctx.program, value.shape[0] - _HEADER, "the length of the list")
        return TensorList(prim.narrow(value, 0, 0, _HEADER), prim.narrow(value, 0, _HEADER, length))

    @property
    def length(self) -> Dim:
        return self.numbers.shape[0]

    @property
    def most(self) -> Node:
        return prim.narrow(self.header, 0, 0, 1)

    @property
    def shape(self) -> Node:
        return prim.narrow(self.header, 0, 1, _SHAPE)

    def holding(self, numbers: Node) -> Node:
        """The value of a list like this one, with these elements."""
        return prim.concat([self.header, numbers], 0)

    def resized(self, length: Dim) -> Node:
        """Its numbers, cut short or with unset elements added."""
        return prim.view(self.numbers, [length], lambda i: [i], lambda i: [self.length - 1 - i])

    def stated_shape(self, ctx: Lowering, likely_rank: int | None) -> Node:
        """In a loop, a guard on a likely rank is cheap, and a rank that has to be found out is not."""
        actual, rank = _integer(prim.narrow(self.shape, 0, 0, 1)) - 1, -1 if likely_rank is None else likely_rank
        if not prim.assume(ctx.program, equal(actual, rank)):
            rank = prim.static_size(ctx.program, actual)
        dtype = ctx.dtype()
        return ctx.constant(-1, dtype) if rank < 0 else prim.cast(prim.narrow(self.shape, 0, 1, rank) - 1, dtype)

    def store(self, ctx: Lowering, rows: Node, dtype: DType) -> Node:
        """Keeps each row as an element, and gives their numbers."""
        program, count = ctx.program, rows.shape[0]
        first = prim.tally(program, _key(ctx, _COUNTER), 0, add=count) + 1
        numbers = prim.from_index(program, [count], lambda i: first + i, INT64)
        shape = _kept_shape(ctx, prim.from_sizes(program, list(rows.shape[1:]), INT64))
        if dtype is not variant:
            _check_fits(shape, self.shape)
        if count == 1:
            prim.put(_elements(ctx, dtype), first, prim.reshape(rows, rows.shape[1:]))
            prim.put(_key(ctx, _SHAPES), first, shape)
        else:
            prim.put(_elements(ctx, dtype), numbers, rows)
            prim.put(_key(ctx, _SHAPES), numbers, prim.broadcast_to(shape, [count, _SHAPE]))
        return numbers


class Reading(NamedTuple):
    """How an op reads elements of a list."""

    ctx: Lowering
    items: TensorList
    dtype: DType
    promised: TensorShape  # by the graph
    stated: Node | None = None  # the op's input that gives the shape of elements that were never set
    likely_rank: int | None = None

    def _shape_of(self, numbers: Node) -> Node:
        """That of one of these elements. For those that were never set: the stated one, or that of any other."""
        ctx = self.ctx

        def of_any(numbers: Node) -> Node:
            number = _integer(prim.maximum(prim.reduce("max", prim.absolute(numbers)), 0))
            return prim.get(ctx.program, _key(ctx, _SHAPES), number, [_SHAPE], INT64)[0]

        stated = [] if self.stated is None else [_kept_shape(ctx, self.stated)]
        return functools.reduce(_either, [of_any(numbers), self.items.shape, *stated, of_any(self.items.numbers)])

    def sizes(self, numbers: Node, may_be_unknown: bool = False) -> list[Dim]:
        ctx, program = self.ctx, self.ctx.program
        sizes: Sequence[Dim | None] | None = self.promised.sizes
        stated = prim.known_sizes(self.stated) if self.stated is not None and self.stated.rank == 1 else None
        if stated is not None and (sizes is None or len(sizes) == len(stated)):
            given = [size if symbolic.nonnegative(size) else None for size in stated]
            sizes = [theirs if ours is None else ours for ours, theirs in zip(sizes or given, given)]
        if sizes is not None and None not in sizes:
            return list(sizes)  # type: ignore[arg-type]
        shape, cause = (
            self._shape_of(numbers),
            "it needs the shape of an uninitialized element, but has a non-fully-defined one",
        )
        if sizes is None:
            rank, likely = _integer(prim.narrow(shape, 0, 0, 1)) - 1, self.likely_rank
            if likely is None or not (may_be_unknown or prim.assume(program, equal(rank, likely))):
                likely = prim.static_size(program, rank)
            ctx.require(may_be_unknown or likely >= 0, cause)
            sizes = [None] * likely
        found = [_integer(prim.narrow(shape, 0, 1 + k, 1)) - 1 if x is None else x for k, x in enumerate(sizes)]
        for size in () if may_be_unknown else found:
            ctx.require(size >= 0, cause)
        return [symbolic.maximum(size, 0) for size in found]

    def rows(self, numbers: Node, sizes: Sequence[Dim] | None = None) -> Node:
        """These elements, stacked."""
        ctx, key = self.ctx, _elements(self.ctx, self.dtype)
        if self.dtype is variant:
            return self._inner_list(numbers)
        sizes, is_single = self.sizes(numbers) if sizes is None else sizes, numbers.shape == (1,)
        where = _integer(numbers) if is_single else numbers
        x, found = prim.get(ctx.program, key, where, sizes, self.dtype.numpy)
        ctx.require(found >= 0, "Incompatible shapes: the list's elements differ from each other, or from {}", sizes)
        if isinstance(where, Node):
            wanted = _integer(prim.reduce("add", prim.cast(numbers > 0, INT64)))
        else:
            wanted = symbolic.minimum(symbolic.maximum(where, 0), 1)
        ctx.require(equal(found, wanted), "Invalid data types: the list's elements are not {}", self.dtype.name)
        if self.dtype.numpy.hasobject:
            ctx.require(equal(found, numbers.shape[0]), "it reads a string that was never set")
        return prim.reshape(prim.from_numbers(x, self.dtype.numpy, key.is_shared), (numbers.shape[0], *sizes))

    def _inner_list(self, numbers: Node) -> Node:
        ctx = self.ctx
        if numbers.shape != (1,):
            raise ctx.fail("graphjit has no tensors of several lists", error=errors.UnimplementedError)
        value, found = prim.get(ctx.program, _elements(ctx, variant), _integer(prim.absolute(numbers)), [None], INT64)
        ctx.require(equal(found, 1), "it reads an inner list that was never set")
        inner = TensorList.of(ctx, value)
        return prim.expand_dims(
            inner.holding(prim.select(numbers < 0, -prim.absolute(inner.numbers), inner.numbers)), 0
        )

    def lengths(self, leading: Node | None) -> Node:
        """The size of each element's first axis. `leading` may give it for those that were never set.

        Failing that, they are as long as the others, if those agree.
        """
        ctx, count = self.ctx, self.items.length
        shapes = prim.get(ctx.program, _key(ctx, _SHAPES), prim.absolute(self.items.numbers), [_SHAPE], INT64)[0]
        stated = [self.items.shape] + ([] if self.stated is None else [_kept_shape(ctx, self.stated)])
        sources = [prim.reshape(prim.narrow(shapes, 1, 1, 1), [count]), *(prim.narrow(x, 0, 1, 1) for x in stated)]
        if leading is not None:
            ctx.require(leading.rank == 1, "leading_dims must be a vector, but has shape {}", leading.shape)
            sources.append(prim.view(leading + 1, [count], lambda i: [i], lambda i: [leading.shape[0] - 1 - i]))
        longest = prim.reduce("max", sources[0])
        differ = prim.reduce("max", prim.cast((sources[0] > 0) & (sources[0] < longest), INT64))
        lengths = functools.reduce(_either, [*sources, prim.select(differ > 0, 0, longest)]) - 1
        prim.check(lengths < 0, "it joins a scalar, or an uninitialized element whose length is not known")
        return lengths


def add_lists(first: Reading, second: Reading) -> Node:
    """Adds elements only where both lists have one, so the gradient of a read costs no more than that element."""
    ctx, a = first.ctx, first.items.numbers
    b = prim.conform(
        second.items.numbers, a.shape, "it adds lists of lengths {} and {}", a.shape[0], second.items.length
    )
    both = (a > 0) & (b > 0)
    counts = prim.cast(both, INT64)
    count = symbolic.maximum(_integer(prim.reduce("add", counts)), 0)
    turns = prim.select(both, prim.scan("add", counts, 0) - 1, -1)
    places = prim.scatter(prim.zeros(ctx.program, [count], INT64), turns, prim.iota(ctx.program, a.shape, 0, INT64))
    numbers = prim.select((a > 0) | prim.equal(b, 0), a, b)
    if first.dtype is variant:
        prim.check(both, "graphjit cannot add lists of lists", error=errors.UnimplementedError)
        return first.items.holding(numbers)
    ours, theirs = prim.gather(a, places), prim.gather(b, places)
    sizes = first.sizes(ours, may_be_unknown=True)
    unchecked = first.items._replace(header=prim.zeros(ctx.program, [_HEADER], INT64))
    sums = unchecked.store(ctx, first.rows(ours, sizes) + second.rows(theirs, sizes), first.dtype)
    return first.items.holding(prim.scatter(numbers, places, sums))
