"""Turns primitives into loop-level values: an element of a node, at an index, down to loads of stored nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from graphjit.compiler.ir.dtypes import BOOL, INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim, Slices
from graphjit.compiler.schedule.materialization import LEAVES
from graphjit.compiler.schedule.operands import at_index
from graphjit.kernels import symbolic
from graphjit.kernels.loops import Lookup, Scalar
from graphjit.kernels.symbolic import Dim, flatten, unflatten


class Expressions:
    """`load(node, flat index, mask)` gives an element of a stored node. Where a mask is false, no memory is read."""

    def __init__(self, stored: Collection[Node], load: Callable[[Node, Dim, Scalar | None], Scalar]) -> None:
        self._stored, self._load = stored, load
        self._scalars: dict[tuple, Scalar] = {}
        self._elements: dict[tuple, Scalar] = {}
        self._lookups: dict[tuple[Scalar, Dim], Lookup] = {}
        self.inlined: dict[Node, None] = {}

    def scalar(self, op: str, args: Sequence[Scalar], attr: Any, dtype: np.dtype) -> Scalar:
        key = (op, *args, repr(attr) if op == "const" else attr, dtype)  # repr tells -0.0 from 0.0
        if key not in self._scalars:
            self._scalars[key] = Scalar(op, tuple(args), attr, dtype)
        return self._scalars[key]

    def _constant(self, number: Any, dtype: np.dtype) -> Scalar:
        return self.scalar("const", (), dtype.type(number).item(), dtype)

    def _cast(self, value: Scalar, dtype: np.dtype) -> Scalar:
        return value if value.dtype == dtype else self.scalar("cast", [value], None, dtype)

    def _integer(self, dim: Dim) -> Scalar:
        return self._constant(dim, INT64) if isinstance(dim, int) else self.scalar("index", (), dim, INT64)

    def _both(self, a: Scalar | None, b: Scalar | None) -> Scalar | None:
        return b if a is None else a if b is None else self.scalar("and", [a, b], None, BOOL)

    def _all_nonnegative(self, dims: Sequence[Dim]) -> Scalar | None:
        result = None
        for dim in dims:
            if not symbolic.nonnegative(dim):
                result = self._both(result, self.scalar("le", [self._integer(0), self._integer(dim)], None, BOOL))
        return result

    def _select(self, condition: Scalar | None, value: Scalar, otherwise: Scalar) -> Scalar:
        return value if condition is None else self.scalar("select", [condition, value, otherwise], None, value.dtype)

    def _or_zero(self, x: Node, index: list[Dim], condition: Scalar | None, mask: Scalar | None) -> Scalar:
        mask = self._both(mask, condition)
        value = self.element(x, index, mask)
        if value.op == "load" and value.args == (mask,):
            return value
        return self._select(condition, value, self._constant(0, x.dtype))

    def lookup(self, value: Scalar, limit: Dim) -> tuple[Dim, Scalar]:
        """An index from data, and whether it is within `range(limit)`."""
        wide, zero = self._cast(value, INT64), self._integer(0)
        tests = [
            self.scalar("le", [zero, wide], None, BOOL),
            self.scalar("lt", [wide, self._integer(limit)], None, BOOL),
        ]
        valid = self.scalar("and", tests, None, BOOL)
        lookup = Lookup(f"g{len(self._lookups)}", limit, self._select(valid, wide, zero))
        return self._lookups.setdefault((wide, limit), lookup).expr, valid

    def element(self, node: Node, index: Sequence[Dim], mask: Scalar | None = None) -> Scalar:
        key = (node, *index, mask)
        if key not in self._elements:
            if node.prim is Prim.CONST and node.value.size == 1:
                self._elements[key] = self._constant(node.value.item(), node.dtype)
            elif node in self._stored or node.prim in LEAVES:
                self._elements[key] = self._load(node, flatten(index, node.shape), mask)
            else:
                self._elements[key] = self.compute(node, list(index), mask)
        return self._elements[key]

    def compute(self, node: Node, index: list[Dim], mask: Scalar | None = None) -> Scalar:
        """The element from the node's inputs, even if the node is stored."""
        self.inlined[node] = None
        match node.prim:
            case Prim.MAP:
                return self.scalar(node.function, [self.element(x, index, mask) for x in node.inputs], None, node.dtype)
            case Prim.RESHAPE:
                x = node.inputs[0]
                return self.element(x, unflatten(flatten(index, node.shape), x.shape), mask)
            case Prim.VIEW:
                inner = [at_index(dim, node, index) for dim in node.indices]
                conditions = [at_index(dim, node, index) for dim in node.conditions]
                x = node.inputs[0]
                if not x.shape and not conditions:
                    return self.element(x, (), None)  # a single element is always there
                return self._or_zero(x, inner, self._all_nonnegative(conditions), mask)
            case Prim.INDEX:
                return self._cast(self._integer(at_index(node.element, node, index)), node.dtype)
            case Prim.SIZES:
                flat, result = flatten(index, node.shape), self._integer(node.elements[0])
                for number, size in enumerate(node.elements[1:], 1):
                    result = self._select(self._all_nonnegative([flat - number]), self._integer(size), result)
                return self._cast(result, node.dtype)
            case Prim.GATHER:
                (x, indices), axis = node.inputs, node.axis
                end = axis + indices.rank
                position, valid = self.lookup(self.element(indices, index[axis:end], mask), x.shape[axis])
                return self._or_zero(x, [*index[:axis], position, *index[end:]], valid, mask)
            case Prim.SLICES:
                assert isinstance(node.attrs, Slices)
                (x, starts), (before, after) = node.inputs, node.attrs.reach(node.shape)
                lowest = self.scalar("sub", [self.element(starts, index[:1], mask), self._integer(before)], None, INT64)
                start = self.lookup(lowest, x.size - before - after)[0] + before
                return self.element(x, [start + sum(map(operator.mul, node.attrs.strides, index[1:]))], mask)
            case Prim.CONCAT:
                return self._from_pieces(node, index, mask)
        raise AssertionError(f"{node} cannot be inlined")

    def _from_pieces(self, node: Node, index: list[Dim], mask: Scalar | None) -> Scalar:
        axis = node.axis
        position, result = index[axis], self._constant(0, node.dtype)
        for piece in node.inputs:
            inside = self._all_nonnegative([position, piece.shape[axis] - 1 - position])
            value = self.element(piece, [*index[:axis], position, *index[axis + 1 :]], self._both(mask, inside))
            result, position = self._select(inside, value, result), position - piece.shape[axis]
        return result
