"""Ops that add a border to each axis, of a constant or of a mirror image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    is_tensor,
    op,
    static_value,
    unknown_shape,
)
from graphjit.graph.dtypes import ARITHMETIC
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.operands import INDEX_TYPE, Foldable, read_pairs, replaced, require_rank, static_pairs, total
from graphjit.ops.array.shaping import shape

_OPERANDS = "input: T, paddings: Tpaddings"
_MIRROR_MODE = attr.String(("REFLECT", "SYMMETRIC"))


def _padded_shape(op: Operation, sign: int = 1) -> TensorShape:
    x, paddings = op.inputs[:2]
    pairs = static_pairs(paddings, x.shape.rank)
    given = x.shape.with_rank(paddings.shape[0].value)
    if pairs is None:
        return unknown_shape(given.rank)
    return TensorShape([total(size, sign * sum(pair)) for size, pair in zip(given.as_list(), pairs)])


@op("Pad", _OPERANDS, "output: T", T=attr.Type(ALL), Tpaddings=INDEX_TYPE)
@op("PadV2", _OPERANDS + ", constant_values: T", "output: T", T=attr.Type(ALL), Tpaddings=INDEX_TYPE)
class Pad(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _padded_shape(op)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        x, paddings, *value = op.inputs
        return [build("Slice", grad, paddings[:, 0], shape(x, out_type=paddings.dtype)), None, *[None] * len(value)]

    def lower(self, ctx: Lowering, x: Node, paddings: Node, value: Node | None = None) -> Node:
        pairs = read_pairs(ctx, paddings, "paddings", x.rank)
        if value is None:
            return prim.pad(x, pairs)
        inside = prim.pad(prim.full(ctx.program, x.shape, True, bool), pairs)
        return prim.select(inside, prim.pad(x, pairs), require_rank(ctx, value, 0, "constant_values"))


def _mirror_gap(ctx: Lowering, sizes: Sequence[Dim], pairs: Sequence[tuple[Dim, Dim]]) -> int:
    """1 if the image leaves out the edge element, else 0. Checks that the image is long enough for each border."""
    gap = int(ctx.attr("mode") == "REFLECT")
    cause = "paddings {} are too large to mirror shape {} in mode {}"
    for size, pair in zip(sizes, pairs):
        for amount in pair:
            ctx.require(amount == 0 or size - gap >= amount, cause, pairs, sizes, ctx.attr("mode"))
    return gap


@op("MirrorPad", _OPERANDS, "output: T", T=attr.Type(ALL), Tpaddings=INDEX_TYPE, mode=_MIRROR_MODE)
class MirrorPad(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _padded_shape(op)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [build("MirrorPadGrad", grad, op.inputs[1], mode=op.attrs["mode"]), None]

    def lower(self, ctx: Lowering, x: Node, paddings: Node) -> Node:
        pairs = read_pairs(ctx, paddings, "paddings", x.rank)
        gap = _mirror_gap(ctx, x.shape, pairs)

        def source(i: Dim, size: Dim, pair: tuple[Dim, Dim]) -> Dim:
            i -= pair[0]
            i = i if pair[0] == 0 else symbolic.maximum(i, gap - 1 - i)
            return i if pair[1] == 0 else symbolic.minimum(i, 2 * size - 1 - gap - i)

        sizes = [size + sum(pair) for size, pair in zip(x.shape, pairs)]
        return prim.view(x, sizes, lambda *index: list(map(source, index, x.shape, pairs)))


def _fold_borders(x: Node, axis: int, before: Dim, after: Dim, size: Dim, gap: int) -> Node:
    """The middle of an axis, plus its two borders folded back over it."""

    def border(origin: Dim, first: Dim, count: Dim) -> Node:
        def source(*index: Dim) -> list[Dim]:
            return replaced(index, axis, origin - index[axis])

        def inside(*index: Dim) -> list[Dim]:
            return [origin - index[axis] - first, first + count - 1 - origin + index[axis]]

        return prim.view(x, replaced(x.shape, axis, size), source, inside)

    folded = prim.narrow(x, axis, before, size)
    for origin, first, count in ((before - 1 + gap, 0, before), (before + 2 * size - 1 - gap, before + size, after)):
        if count != 0:
            folded += border(origin, first, count)
    return folded


@op("MirrorPadGrad", _OPERANDS, "output: T", T=attr.Type(ARITHMETIC), Tpaddings=INDEX_TYPE, mode=_MIRROR_MODE)
class MirrorPadGrad(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        return _padded_shape(op, sign=-1)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [build("MirrorPad", grad, op.inputs[1], mode=op.attrs["mode"]), None]

    def lower(self, ctx: Lowering, x: Node, paddings: Node) -> Node:
        pairs = read_pairs(ctx, paddings, "paddings", x.rank)
        sizes = [prim.as_size(ctx.program, size - sum(pair), "an unpadded size") for size, pair in zip(x.shape, pairs)]
        gap = _mirror_gap(ctx, sizes, pairs)
        for axis, (size, pair) in enumerate(zip(sizes, pairs)):
            x = _fold_borders(x, axis, *pair, size, gap)
        return x


def _known_amounts(tensor: Tensor) -> Any:
    """A tensor as nested lists, with None for each part that only a run can tell."""
    value = static_value(tensor)
    if value is not None:
        return value.tolist()
    if tensor.op.type == "Pack" and tensor.op.attrs["axis"] == 0:
        return [_known_amounts(part) for part in tensor.op.inputs]
    return None


def pad(
    tensor: Any, paddings: Any, mode: str = "CONSTANT", name: str | None = None, constant_values: Any = 0
) -> Tensor:
    """Adds `paddings[k] = [before, after]` elements to each axis k. SYMMETRIC repeats the edge; REFLECT does not."""
    mode = mode.upper()
    if mode not in ("CONSTANT", "REFLECT", "SYMMETRIC"):
        raise ValueError(f"Unknown padding mode: {mode}; expected CONSTANT, REFLECT or SYMMETRIC")
    if mode != "CONSTANT":
        padded = build("MirrorPad", tensor, paddings, name=name, mode=mode)
    elif not is_tensor(constant_values) and np.ndim(constant_values) == 0 and constant_values == 0:
        padded = build("Pad", tensor, paddings, name=name)
    else:
        padded = build("PadV2", tensor, paddings, constant_values, name=name)
    x, amounts = padded.op.inputs[:2]
    if x.shape.rank is not None and (pairs := _known_amounts(amounts)):
        padded.set_shape([total(size, *(pair or [None])) for size, pair in zip(x.shape.as_list(), pairs)])
    return padded
