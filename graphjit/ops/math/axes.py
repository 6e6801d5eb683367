"""Reads the axes and counts that ops take as tensors, in shape rules and in lowerings."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.nodes import Node
from graphjit.graph import Tensor, static_value
from graphjit.kernels.symbolic import Dim


def either(name: str, value: Any, old_name: str, old_value: Any) -> Any:
    """The value of an argument that also has a deprecated name."""
    if value is not None and old_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{name}'")
    return value if old_value is None else old_value


def positive_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"Axis {axis} is out of range for a tensor of rank {rank}")
    return axis % rank


def static_count(count: Tensor, what: str) -> int | None:
    """A scalar input that gives a size of the output, if it is known."""
    count.shape.assert_has_rank(0)
    value = static_value(count)
    if value is not None and value < 0:
        raise ValueError(f"{what} must not be negative, but is {value}")
    return None if value is None else int(value)


def lowered_axes(ctx: Lowering, axes: Node, rank: int) -> list[int]:
    """Distinct, non-negative and in order."""
    values = prim.static_values(axes)
    for axis in values:
        ctx.require(-rank <= axis < rank, "axis {} is out of range for a tensor of rank {}", axis, rank)
    return sorted({axis % rank for axis in values})


def require_scalar(ctx: Lowering, x: Node, what: str) -> None:
    ctx.require(x.rank == 0, "{} must be a scalar, but has shape {}", what, x.shape)


def lowered_axis(ctx: Lowering, axis: Node, rank: int) -> int:
    require_scalar(ctx, axis, "the axis")
    return lowered_axes(ctx, axis, rank)[0]


def lowered_count(ctx: Lowering, count: Node, what: str) -> Dim:
    require_scalar(ctx, count, what)
    return prim.as_size(ctx.program, prim.as_integers(count)[0], what)
