"""Reads and checks the operands that describe structure, such as axes, sizes and paddings.

The functions for shape rules raise ValueError, and return None for a value that is not known. The functions for
lowerings raise InvalidArgumentError, so their results are safe to use in index arithmetic.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.lowering.facts import Facts
from graphjit.graph import (
    INDEX,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    constant_value,
    constant_value_as_shape,
    int32,
    static_value,
)
from graphjit.kernels.symbolic import Dim, equal

INDEX_TYPE = attr.Type(INDEX, default=int32)
MOST_FOLDED = 1 << 16  # elements of a value that is worked out for a shape rule
_BAD_AXIS = "Expected axis in the range [{}, {}), but got {}, which is out of valid range"
_Item = TypeVar("_Item")


class Foldable(OpDef):
    """An op whose value for constant inputs is whatever its lowering folds to."""

    folds_for_shapes_only = True

    def constant(self, op: Operation) -> Any:
        if any((tensor.shape.num_elements() or 0) > MOST_FOLDED for tensor in (*op.inputs, *op.outputs)):
            return None
        values = []
        for tensor in op.inputs:
            values.append(constant_value(tensor))
            if values[-1] is None:
                return None
        ctx = Lowering(Facts(dry=True))
        ctx.op = ctx.program.origin = op
        try:
            results = self.lower(ctx, *self.group([ctx.constant(value) for value in values], op.attrs))
        except errors.OpError:
            return None
        if ctx.program.effects:  # a check that fails, or a size too costly to fold
            return None
        return [prim.constant_value(node) for node in (results if isinstance(results, list) else [results])]


def replaced(items: Sequence[_Item], position: int, *new: _Item) -> list[_Item]:
    """`items` with any number of others in place of one."""
    return [*items[:position], *new, *items[position + 1 :]]


def inserted(items: Sequence[_Item], position: int, new: _Item) -> list[_Item]:
    return [*items[:position], new, *items[position:]]


def either(name: str, value: Any, old_name: str, old_value: Any) -> Any:
    """The value of an argument that has two spellings."""
    if value is not None and old_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{name}'")
    return value if old_value is None else old_value


# For shape rules


def static_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"The axis is out of valid range: axis = {axis} not in [{-rank}, {rank})")
    return axis % rank


def static_list(tensor: Tensor, rank: int = 1) -> Any:
    """An operand that must have this rank, as Python numbers."""
    tensor.shape.assert_has_rank(rank)
    value = static_value(tensor)
    return None if value is None else value.tolist()


def static_sizes(tensor: Tensor, lowest: int = 0) -> TensorShape:
    """A vector of sizes, none of which may be less than `lowest`."""
    values = static_list(tensor)
    if values and min(values) < lowest:
        raise ValueError(f"sizes must be at least {lowest}, but are {values}")
    return constant_value_as_shape(tensor)


def static_pairs(tensor: Tensor, count: int | None) -> list[list[int]] | None:
    """A [count, 2] matrix of amounts before and after."""
    tensor.shape.assert_is_compatible_with([count, 2])
    pairs = static_list(tensor, rank=2)
    if pairs and np.min(pairs) < 0:
        raise ValueError(f"paddings and crops must be non-negative, but are {pairs}")
    return pairs


def total(*sizes: int | None) -> int | None:
    return None if None in sizes else sum(size or 0 for size in sizes)


def times(*sizes: int | None) -> int | None:
    return 0 if 0 in sizes else TensorShape(sizes).num_elements()


def divided(size: int | None, divisor: int | None) -> int | None:
    if size is None or divisor is None:
        return None
    if divisor == 0 or size % divisor:
        raise ValueError(f"Dimension size must be evenly divisible by {divisor} but is {size}")
    return size // divisor


# For lowerings


def checked_axis(ctx: Lowering, axis: int, rank: int) -> int:
    ctx.require(-rank <= axis < rank, _BAD_AXIS, -rank, rank, axis)
    return axis % rank


def read_axis(ctx: Lowering, axis: Node, rank: int) -> int:
    ctx.require(equal(axis.size, 1), "the axis must have exactly one element, but has shape {}", axis.shape)
    return checked_axis(ctx, prim.static_values(axis)[0], rank)


def require_rank(ctx: Lowering, x: Node, rank: int, what: str) -> Node:
    kind = {0: "a scalar", 1: "a vector", 2: "a matrix"}.get(rank, "a tensor")
    ctx.require(x.rank == rank, "{} should be {}: it must have rank {}, but has shape {}", what, kind, rank, x.shape)
    return x


def require_rank_at_least(ctx: Lowering, x: Node, rank: int, what: str = "the input") -> None:
    ctx.require(x.rank >= rank, "{} must be at least {}-dimensional, but has shape {}", what, rank, x.shape)


def read_scalar(ctx: Lowering, x: Node, what: str) -> Dim:
    return prim.as_integers(require_rank(ctx, x, 0, what))[0]


def read_vector(ctx: Lowering, x: Node, what: str, count: int | None = None) -> list[Dim]:
    values = prim.as_integers(require_rank(ctx, x, 1, what))
    ctx.require(count in (None, len(values)), "{} should contain {} elements, but has {}", what, count, len(values))
    return values


def read_sizes(ctx: Lowering, x: Node, what: str = "the shape", count: int | None = None) -> list[Dim]:
    return [prim.as_size(ctx.program, size, f"each element of {what}") for size in read_vector(ctx, x, what, count)]


def read_pairs(ctx: Lowering, x: Node, what: str, count: int) -> list[tuple[Dim, Dim]]:
    x = prim.conform(x, (count, 2), "{} must have shape [{}, 2], but has shape {}", what, count, x.shape)
    flat = read_sizes(ctx, prim.reshape(x, [2 * count]), what)
    return list(zip(flat[::2], flat[1::2]))


def divide_evenly(ctx: Lowering, size: Dim, divisor: int, what: str) -> Dim:
    ctx.require(equal(size % divisor, 0), "{}, which is {}, is not divisible by {}", what, size, divisor)
    return size // divisor
