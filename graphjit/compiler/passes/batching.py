"""Turns the program for one element into nodes for many: every value that differs between them gets a first axis.

A program qualifies if its elements do not affect each other, it has no loop, and no shape comes from an element's
values. An offset or a predicate that does becomes a tensor: a slice is then a gather, and both branches are computed.
"""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import BOOL, INT64
from graphjit.compiler.ir.nodes import Node, is_call
from graphjit.compiler.ir.primitives import STORE, Host, HostCall, Prim, Slices
from graphjit.compiler.ir.program import Program
from graphjit.compiler.prim.core import make
from graphjit.compiler.schedule.operands import at_index
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim, Shape

_Function = TypeVar("_Function", bound=Callable[..., Any])
_ON_NODES = {"floordiv": operator.floordiv, "min": prim.minimum, "max": prim.maximum}


class Unbatchable(Exception):
    """The program has to run once for each element."""


def takes_batches(function: _Function) -> _Function:
    """Marks a host function that accepts one more leading axis on its first argument, and gives it to its results."""
    vars(function)["takes_batches"] = True
    return function


def stand_in_program(outer: Program) -> Program:
    """An empty program that knows the sizes which `outer` knows, and takes its names from the same supply."""
    inner = outer.empty_like()
    inner.origin = outer.origin
    return inner


def _for_each(call: HostCall, varying: Sequence[bool]) -> Callable[..., Sequence[Any]]:
    if getattr(call.function, "takes_batches", False) and not any(varying[1:]):
        return call.function

    def function(*arrays: np.ndarray) -> list[np.ndarray]:
        columns: list[list[np.ndarray]] = [[] for _ in call.results]
        for k in range(len(arrays[varying.index(True)])):
            results = call.function(*[x[k, ...] if varies else x for x, varies in zip(arrays, varying)])
            for column, result, (dtype, shape) in zip(columns, results, call.results, strict=True):
                column.append(np.asarray(result, dtype))
                if column[-1].shape != column[0].shape or column[0].ndim != len(shape):
                    raise errors.at_op(errors.InvalidArgumentError, None, "its results differ in shape")
        return [np.stack(column) for column in columns]

    return function


def dims_of(node: Node) -> Sequence[Dim]:
    """The Dims that say where a node's values come from."""
    if node.prim is Prim.VIEW:
        return (*node.indices, *node.conditions)
    return (node.element,) if node.prim is Prim.INDEX else node.elements if node.prim is Prim.SIZES else ()


def _by_products(node: Node, x: Node, other: Node) -> Node:
    """A convolution in which each element has a filter of its own."""
    size, rank = x.shape[0], len(node.slides)
    windows = prim.unfold(prim.reshape(x, (size * x.shape[1], *x.shape[2:])), node.slides)
    rows = x.shape[1] * symbolic.product(windows.shape[1 : rank + 1])
    patches = prim.reshape(windows, (size, rows, symbolic.product(windows.shape[rank + 1 :])))
    left = prim.transposed(patches) if node.to_filter else patches
    right = prim.reshape(other, (size, left.shape[-1], node.shape[-1]))
    return prim.reshape(prim.matmul(left, right), (size, *node.shape))


class _Batcher:
    def __init__(self, outer: Program, size: Dim, common: Mapping[Node, Node], each: Mapping[Node, Node]) -> None:
        self.outer, self.size = outer, size
        self.new = {**common, **each}
        self.varying = set(each)
        self.symbols: dict[Atom, Node] = {}  # those that differ between elements, as int64 vectors

    def whole(self, x: Node) -> Node:
        """The value with the first axis, even if it is the same for all elements."""
        return self.new[x] if x in self.varying else prim.broadcast_to(self.new[x], (self.size, *x.shape))

    def _varies(self, *dims: Dim) -> bool:
        return not all(symbolic.leaves(dim).isdisjoint(self.symbols) for dim in dims)

    def _evaluate(self, dim: Dim, sizes: Shape) -> Node:
        """A Dim over the axes of those sizes, as an int64 for each position of each element."""
        shape = (self.size, *sizes)

        def leaf(atom: Atom) -> Node | None:
            if atom in self.symbols:
                return prim.reshape(self.symbols[atom], (self.size, *[1] * len(sizes)))
            if self._varies(atom.expr):
                return None
            return prim.from_index(self.outer, shape, lambda _, *i: symbolic.at_position(atom.expr, sizes, i), INT64)

        value = prim.constant(self.outer, dim, INT64) if isinstance(dim, int) else symbolic.fold(dim, leaf, _ON_NODES)
        return prim.broadcast_to(value, shape)

    def add(self, node: Node) -> None:
        self.outer.origin = node.origins[0] if node.origins else self.outer.origin
        if node.prim in (Prim.LOOP, *STORE) or self._varies(*node.shape):
            raise Unbatchable
        if node.prim in (Prim.GUARD, Prim.CHECK):
            self._demand(node)
        elif node.prim is Prim.SIZE_OF and (node.when != 1 or node.inputs[0] in self.varying):
            self.symbols[node.binds[0]] = self.whole(node.inputs[0])
        elif node.prim is Prim.LET and (node.when != 1 or self._varies(node.formula)):
            self.symbols[node.binds[0]] = self._evaluate(node.formula, node.shape)
        elif is_call(node) and not self._can_call(node):
            raise Unbatchable
        elif self.varying.isdisjoint(node.inputs) and node.prim is not Prim.MERGE and not self._varies(*dims_of(node)):
            inputs = [self.new[x] for x in node.inputs]
            copy = self.new[node] = self.outer.add(node.attrs, inputs, node.shape, node.dtype, node.binds)
            copy.value = node.value
        else:
            self.new[node] = self._indexed(node) if self._varies(*dims_of(node)) else self._batched(node)
            self.varying.add(node)
        if node in self.new and self.new[node].prim not in (Prim.CONST, Prim.INPUT):
            self.new[node].origins = list(dict.fromkeys(self.new[node].origins + node.origins))

    def _can_call(self, node: Node) -> bool:
        call = node.call
        sizes = [size for _, shape in call.results for size in shape]
        return node.when == 1 and not (call.stateful or call.sees_run or self._varies(*sizes))

    def _demand(self, node: Node) -> None:
        """The caller finds out which element fails a check, and why, by running them one by one."""
        if node.prim is Prim.CHECK:
            bad, error = self.whole(node.inputs[0]), node.failure.error
        elif self._varies(node.condition.expr):
            value, relation = self._evaluate(node.condition.expr, node.shape), node.condition.relation
            bad = value < 0 if relation == ">=" else prim.apply("ne" if relation == "==" else "eq", value, 0)
            error = errors.InvalidArgumentError
        elif node.when == 1:
            prim.assume(self.outer, node.condition)
            return
        else:  # the branch will run for every element, and is safe only where its guard holds
            raise Unbatchable
        taken = prim.reshape(prim.not_equal(self._evaluate(node.when, ()), 0), (self.size, *[1] * (bad.rank - 1)))
        prim.check(bad if node.when == 1 else bad & taken, "a check failed for one of the elements", error=error)

    def _indexed(self, node: Node) -> Node:
        """A node whose Dims differ between elements. A view becomes a gather, which is safe at any index."""
        if node.prim is Prim.INDEX:
            return prim.cast(self._evaluate(node.element, node.shape), node.dtype)
        if node.prim is Prim.SIZES:
            sizes = node.elements
            columns = [prim.reshape(self._evaluate(size, node.shape), (self.size, len(sizes))) for size in sizes]
            flat = prim.concat([prim.narrow(column, 1, 0, 1) for column in columns], 1)
            return prim.cast(prim.reshape(flat, (self.size, *node.shape)), node.dtype)
        (x,), index, conditions = node.inputs, node.indices, node.conditions
        if (rows := self._slices(node)) is not None:
            return rows
        places = self._evaluate(symbolic.flatten(index, x.shape), node.shape)
        for condition in conditions:
            places = prim.select(self._evaluate(condition, node.shape) >= 0, places, -1)
        if x not in self.varying:
            return prim.gather(prim.reshape(self.new[x], [x.size]), places)
        return prim.gather(prim.reshape(self.new[x], [self.size * x.size]), self._apart(places, x.size))

    def _slices(self, node: Node) -> Node | None:
        """A view of which only the start differs, as for a random crop, needs one index for each element."""
        x, axes = node.inputs[0], list(map(symbolic.sole_atom, symbolic.axes_of(node.shape)))
        flat = symbolic.flatten(node.indices, x.shape)
        strides = [symbolic.stride(flat, axis) if axis else 0 for axis in axes]
        if node.conditions or x.dtype.hasobject or not all(isinstance(n, int) for n in (x.size, *node.shape, *strides)):
            return None
        slices, shape = Slices(cast(tuple[int, ...], tuple(strides))), (self.size, *node.shape)
        if node.size == 1 or sum(slices.reach(shape)) >= symbolic.estimate(x.size):
            return None
        start = self._evaluate(symbolic.substitute(flat, dict.fromkeys(filter(None, axes), 0)), ())
        if x in self.varying:
            start += prim.from_index(self.outer, start.shape, lambda element: element * x.size, INT64)
        return make(slices, [prim.reshape(self.new[x], [self.new[x].size]), start], shape, x.dtype)

    def _batched(self, node: Node) -> Node:
        shape, first = (self.size, *node.shape), self.new[node.inputs[0]]
        match node.prim:
            case Prim.MAP:
                return make(node.attrs, [self.whole(x) for x in node.inputs], shape, node.dtype)
            case Prim.RESHAPE:
                return prim.reshape(first, shape)
            case Prim.VIEW:
                index, conditions = node.indices, node.conditions
                return prim.view(
                    first,
                    shape,
                    lambda element, *place: [element, *[at_index(dim, node, list(place)) for dim in index]],
                    lambda _, *place: [at_index(dim, node, list(place)) for dim in conditions],
                )
            case Prim.CONCAT:
                return prim.concat([self.whole(x) for x in node.inputs], node.axis + 1)
            case Prim.REDUCE:
                return prim.reduce(node.combiner, first, [axis + 1 for axis in node.axes])
            case Prim.SCAN:
                return prim.scan(node.combiner, first, node.axis + 1)
            case Prim.NATIVE:
                inputs, shape = [self.whole(x) for x in node.inputs], (self.size, *node.shape)
                return prim.native(node.routine, inputs, shape, node.dtype, node.batch_rank + 1)
            case Prim.MATMUL:
                return prim.matmul(first, self.new[node.inputs[1]])
            case Prim.CONVOLVE if not node.to_filter and node.inputs[1] not in self.varying:
                images = prim.reshape(first, (self.size * first.shape[1], *first.shape[2:]))
                return prim.reshape(prim.convolve(images, self.new[node.inputs[1]], node.slides), shape)
            case Prim.CONVOLVE:
                return _by_products(node, *map(self.whole, node.inputs))
            case Prim.GATHER:
                return self._gather(node)
            case Prim.SCATTER:
                base, indices, rows = node.inputs
                flat = prim.reshape(self.whole(base), (self.size * base.shape[0], *base.shape[1:]))
                spread = self._apart(self.whole(indices), base.shape[0])
                return prim.reshape(prim.scatter(flat, spread, self.whole(rows), node.combiner), shape)
            case Prim.MERGE if all(x.shape == node.shape for x in node.inputs):
                result = self.whole(node.inputs[0])
                for x, chosen in zip(node.inputs[1:], node.predicates[1:]):
                    result = prim.select(prim.not_equal(self._evaluate(chosen, node.shape), 0), self.whole(x), result)
                return result
            case Prim.HOST:
                call = node.call
                function = _for_each(call, [x in self.varying for x in node.inputs])
                results = tuple((dtype, (self.size, *sizes)) for dtype, sizes in call.results)
                call = dataclasses.replace(call, key=f"{call.key} batched", function=function, results=results)
                return self.outer.add(Host(call), [self.new[x] for x in node.inputs], (), BOOL, node.binds)
            case Prim.RESULT:
                return self.outer.add(node.attrs, [first], shape, node.dtype)
        raise Unbatchable

    def _apart(self, indices: Node, length: Dim) -> Node:
        """Each element's indices into its own rows, as indices into the rows of all. Those out of range stay so."""
        wide = prim.cast(indices, INT64)
        starts = prim.from_index(self.outer, wide.shape, lambda element, *_: element * length, INT64)
        return prim.select((wide >= 0) & (wide < length), wide + starts, -1)

    def _gather(self, node: Node) -> Node:
        (x, indices), axis = node.inputs, node.axis
        source, places = self.new[x], self.new[indices]
        if indices not in self.varying:
            return prim.gather(source, places, axis + 1)
        if x in self.varying:
            moved = prim.permute(source, [*range(1, axis + 1), 0, *range(axis + 1, x.rank + 1)])
            source = prim.reshape(moved, (*x.shape[:axis], self.size * x.shape[axis], *x.shape[axis + 1 :]))
            places = self._apart(places, x.shape[axis])
        return prim.permute(prim.gather(source, places, axis), [axis, *range(axis), *range(axis + 1, node.rank + 1)])


def batch(
    inner: Program, outer: Program, size: Dim, common: Mapping[Node, Node], each: Mapping[Node, Node]
) -> list[Node]:
    """Adds to `outer` what `inner` does, for `size` elements, and gives its outputs with a first axis.

    The two mappings lead from inputs of `inner` to nodes of `outer`: with the same shape, or with the first axis.
    RANDOM nodes must have been expanded. Raises Unbatchable, and then `outer` is of no further use.
    """
    if inner.updates:
        raise Unbatchable
    origin, batcher = outer.origin, _Batcher(outer, size, common, each)
    for node in inner.live_nodes():
        if node not in batcher.new:
            batcher.add(node)
    outer.origin = origin
    return [batcher.whole(node) for node in inner.outputs]
