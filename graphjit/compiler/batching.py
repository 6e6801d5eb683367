"""Turns the program for one element into nodes for many: every value that differs between them gets a first axis.

A program qualifies if its elements do not affect each other, and none of its sizes comes from an element's values.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.nodes import STORE, HostCall, Node, Prim, Program
from graphjit.compiler.operands import at_index
from graphjit.compiler.prim.core import BOOL, INT64, make
from graphjit.kernels.symbolic import Dim

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Unbatchable(Exception):
    """The program has to run once for each element."""


def takes_batches(function: _Function) -> _Function:
    """Marks a host function that accepts one more leading axis on its first argument, and gives it to its results."""
    vars(function)["takes_batches"] = True
    return function


def stand_in_program(outer: Program) -> Program:
    """An empty program that knows the sizes which `outer` knows, and takes its names from the same supply."""
    inner = Program()
    inner.known, inner.input_symbols, inner.observations = outer.known, outer.input_symbols, outer.observations
    inner.fresh_key = outer.fresh_key  # type: ignore[method-assign]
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


class _Batcher:
    def __init__(self, outer: Program, size: Dim, common: Mapping[Node, Node], each: Mapping[Node, Node]) -> None:
        self.outer, self.size = outer, size
        self.new = {**common, **each}
        self.varying = set(each)

    def whole(self, x: Node) -> Node:
        """The value with the first axis, even if it is the same for all elements."""
        return self.new[x] if x in self.varying else prim.broadcast_to(self.new[x], (self.size, *x.shape))

    def add(self, node: Node) -> None:
        self.outer.origin = node.origins[0] if node.origins else self.outer.origin
        control = node.when != 1 or node.prim in (Prim.MERGE, Prim.LOOP, *STORE)
        if control or node.prim is Prim.HOST and node.attrs[0].stateful:
            raise Unbatchable
        if node.prim is Prim.GUARD:
            prim.assume(self.outer, node.attrs[0])
        elif node.prim is Prim.CHECK:  # the caller finds out which element it was, and why, by running them one by one
            prim.check(self.new[node.inputs[0]], "a check failed for one of the elements", error=node.attrs[0].error)
        elif self.varying.isdisjoint(node.inputs):
            inputs = [self.new[x] for x in node.inputs]
            copy = self.new[node] = self.outer.add(node.prim, inputs, node.attrs, node.shape, node.dtype)
            copy.value = node.value
        else:
            self.new[node] = self._batched(node)
            self.varying.add(node)
        if node in self.new and self.new[node].prim not in (Prim.CONST, Prim.INPUT):
            self.new[node].origins = list(dict.fromkeys(self.new[node].origins + node.origins))

    def _batched(self, node: Node) -> Node:
        shape, first = (self.size, *node.shape), self.new[node.inputs[0]]
        match node.prim:
            case Prim.MAP:
                return make(Prim.MAP, [self.whole(x) for x in node.inputs], node.attrs, shape, node.dtype)
            case Prim.RESHAPE:
                return prim.reshape(first, shape)
            case Prim.VIEW:
                index, conditions = node.attrs
                return prim.view(
                    first,
                    shape,
                    lambda element, *place: [element, *[at_index(dim, node, list(place)) for dim in index]],
                    lambda _, *place: [at_index(dim, node, list(place)) for dim in conditions],
                )
            case Prim.CONCAT:
                return prim.concat([self.whole(x) for x in node.inputs], node.attrs[0] + 1)
            case Prim.REDUCE:
                return prim.reduce(node.attrs[0], first, [axis + 1 for axis in node.attrs[1]])
            case Prim.SCAN:
                return prim.scan(node.attrs[0], first, node.attrs[1] + 1)
            case Prim.TOP_K:
                return prim.top_k(first, node.shape[-1])
            case Prim.MATMUL:
                return prim.matmul(first, self.new[node.inputs[1]])
            case Prim.GATHER:
                return self._gather(node)
            case Prim.SCATTER:
                base, indices, rows = node.inputs
                flat = prim.reshape(self.whole(base), (self.size * base.shape[0], *base.shape[1:]))
                spread = self._apart(self.whole(indices), base.shape[0])
                return prim.reshape(prim.scatter(flat, spread, self.whole(rows), node.attrs[0]), shape)
            case Prim.HOST:
                call = node.attrs[0]
                function = _for_each(call, [x in self.varying for x in node.inputs])
                results = tuple((dtype, (self.size, *sizes)) for dtype, sizes in call.results)
                call = dataclasses.replace(call, key=f"{call.key} batched", function=function, results=results)
                return self.outer.add(Prim.HOST, [self.new[x] for x in node.inputs], (call,), (), BOOL)
            case Prim.RESULT:
                return self.outer.add(Prim.RESULT, [first], node.attrs, shape, node.dtype)
        raise Unbatchable

    def _apart(self, indices: Node, length: Dim) -> Node:
        """Each element's indices into its own rows, as indices into the rows of all. Those out of range stay so."""
        wide = prim.cast(indices, INT64)
        starts = prim.from_index(self.outer, wide.shape, lambda element, *_: element * length, INT64)
        return prim.select((wide >= 0) & (wide < length), wide + starts, -1)

    def _gather(self, node: Node) -> Node:
        (x, indices), axis = node.inputs, node.attrs[0]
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
