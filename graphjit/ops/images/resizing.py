"""Resizing, one axis at a time: each new pixel is a weighted sum of a few old ones, which are its taps.

Positions are computed in float32 as TensorFlow computes them, since their rounding decides which pixel is nearest.
For static sizes the taps fold to constant tables.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, NUMBERS, OpDef, Operation, Tensor, TensorShape, attr, build, register
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math
from graphjit.ops.array.operands import read_sizes, replaced, require_rank, static_sizes

_MOST_TABULATED = 1 << 20  # pixels along an axis whose places are worked out while lowering
_CUBIC_STEPS = 1024  # the cubic's weights are those of the nearest of this many places between two pixels


class Taps(NamedTuple):
    """Both are [new size, taps]."""

    pixels: Node
    weights: Node


def counting(ctx: Lowering, size: Dim) -> Node:
    """0, 1, 2 and so on, in float32."""
    if isinstance(size, int) and size <= _MOST_TABULATED:
        return ctx.constant(np.arange(size), np.float32)
    return prim.cast(prim.iota(ctx.program, [size], 0, np.int32), np.float32)


def pixel(position: Node, size: Dim) -> Node:
    """A whole position as an index, moved inside the axis."""
    return prim.maximum(prim.minimum(prim.cast(position, np.int32), size - 1), 0)


def _scale(ctx: Lowering, old: Dim, new: Dim) -> Node:
    ends = symbolic.minimum(new - 1, 1) if ctx.attr("align_corners") else 0
    spans = [prim.cast(prim.from_sizes(ctx.program, size - ends, np.int32), np.float32) for size in (old, new)]
    return spans[0] / spans[1]


def _positions(ctx: Lowering, old: Dim, new: Dim, origin: float = 0.5) -> Node:
    """A column: where on the old axis each new pixel lies."""
    places = prim.expand_dims(counting(ctx, new), 1)
    if not ctx.attr("half_pixel_centers"):
        return places * _scale(ctx, old, new)
    ctx.require(not ctx.attr("align_corners"), "align_corners and half_pixel_centers cannot both be true")
    return (places + 0.5) * _scale(ctx, old, new) - origin


def _nearest(ctx: Lowering, old: Dim, new: Dim) -> Taps:
    positions = _positions(ctx, old, new, origin=0) + (0.5 if ctx.attr("align_corners") else 0)
    return Taps(pixel(prim.floor(positions), old), prim.full(ctx.program, [new, 1], 1, np.float32))


def _linear(ctx: Lowering, old: Dim, new: Dim) -> Taps:
    positions = _positions(ctx, old, new)
    below = prim.floor(positions)
    share = positions - below
    return Taps(pixel(prim.concat([below, prim.ceil(positions)], 1), old), prim.concat([1 - share, share], 1))


def _cubic(ctx: Lowering, old: Dim, new: Dim) -> Taps:
    """Keys' kernel. With half-pixel centres it is the exact one, and leaves out the taps beyond the edge."""
    positions, offsets = _positions(ctx, old, new), counting(ctx, 4) - 1
    below = prim.floor(positions)
    distance = prim.absolute(prim.rint((positions - below) * _CUBIC_STEPS) / _CUBIC_STEPS - offsets)
    a = -0.5 if ctx.attr("half_pixel_centers") else -0.75
    near = (distance - 1) * ((distance * (a + 2) - 1) * distance - 1)
    weights = prim.select(distance <= 1, near, (distance - 1) * (distance - 2) * (distance - 2) * a)
    places = below + offsets
    if ctx.attr("half_pixel_centers"):
        weights = prim.select((places >= 0) & (places < old), weights, 0)
        weights /= prim.reduce("add", weights, [1], keepdims=True)
    return Taps(pixel(places, old), weights)


def _area(ctx: Lowering, old: Dim, new: Dim) -> Taps:
    scale, places = _scale(ctx, old, new), prim.expand_dims(counting(ctx, new), 1)
    start, end = places * scale, (places + 1) * scale
    most = symbolic.ceildiv(old, symbolic.maximum(new - int(ctx.attr("align_corners")), 1)) + 1
    covered = prim.floor(start) + counting(ctx, most)
    overlap = prim.minimum(covered + 1, end) - prim.maximum(covered, start)
    return Taps(pixel(prim.select(overlap > 0, covered, start), old), prim.maximum(overlap, 0) / scale)


_METHODS = {"NearestNeighbor": _nearest, "Bilinear": _linear, "Bicubic": _cubic, "Area": _area}


def _along(table: Node, axis: int) -> Node:
    """Makes a table whose first axis is an image's `axis` broadcast over the axes after that."""
    return prim.reshape(table, [*table.shape, *[1] * (3 - axis)])


def combine(x: Node, axis: int, taps: Taps) -> Node:
    terms = prim.gather(x, taps.pixels, axis) * _along(prim.cast(taps.weights, x.dtype), axis)
    return prim.reduce("add", terms, [axis + 1])


def _interpolate(x: Node, axis: int, taps: Taps) -> Node:
    """`combine` for two taps, in the form that keeps a flat region exactly flat."""

    def column(table: Node, number: int) -> Node:
        return prim.reshape(prim.narrow(table, 1, number, 1), table.shape[:1])

    below, above = (prim.gather(x, column(taps.pixels, number), axis) for number in (0, 1))
    return below + (above - below) * _along(column(taps.weights, 1), axis)


def _inverted(ctx: Lowering, pixels: np.ndarray, weights: np.ndarray, old: int) -> Taps:
    """For each old pixel, the new ones that have it as a tap. The rows are filled up with -1, which reads as zero."""
    users, taps = np.nonzero(weights)
    order = np.argsort(pixels[users, taps], kind="stable")
    users, taps = users[order], taps[order]
    rows = pixels[users, taps]
    columns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    table = np.full((old, columns.max() + 1), -1, np.int32)
    shares = np.ones(table.shape, np.float32)
    table[rows, columns], shares[rows, columns] = users, weights[users, taps]
    return Taps(ctx.constant(table), ctx.constant(shares))


def spread(ctx: Lowering, grad: Node, axis: int, taps: Taps, old: Dim) -> Node:
    """The transpose of `combine`: a gather too if the taps are known now, and else a scatter."""
    pixels, weights = map(prim.constant_value, taps)
    if pixels is not None and weights is not None and isinstance(old, int):
        return combine(grad, axis, _inverted(ctx, pixels, weights, old))
    order = replaced(replaced(range(4), axis, 0), 0, axis)
    rows = prim.permute(grad, order)
    shares = prim.expand_dims(rows, 1) * _along(prim.cast(taps.weights, grad.dtype), 0)
    zeros = prim.zeros(ctx.program, [old, *rows.shape[1:]], grad.dtype)
    return prim.permute(prim.scatter(zeros, taps.pixels, shares, "add"), order)


class _Resizing(OpDef):
    def __init__(self, method: str) -> None:
        self.method = method

    def shape(self, op: Operation) -> TensorShape:
        images, size = op.inputs[0].shape.with_rank(4), op.inputs[1]
        size.shape.assert_is_compatible_with([2])
        return TensorShape([images[0], *static_sizes(size).with_rank(2), images[3]])

    def settings(self, op: Operation) -> dict[str, Any]:
        return {name: op.attrs[name] for name in ("align_corners", "half_pixel_centers")}

    def changes(self, ctx: Lowering, old: Sequence[Dim], new: Sequence[Dim]) -> list[tuple[int, Taps]]:
        """The taps of each axis whose size changes, the width first."""
        for size in (*old, *new):
            ctx.require(size > 0, "cannot resize images of size {} to {}: sizes must be positive", old, new)
        return [(k + 1, _METHODS[self.method](ctx, old[k], new[k])) for k in (1, 0) if old[k] != new[k]]


class Resize(_Resizing):
    def lower(self, ctx: Lowering, x: Node, size: Node) -> Node:
        x = prim.cast(require_rank(ctx, x, 4, "the images"), ctx.dtype())
        step = _interpolate if self.method == "Bilinear" else combine
        for axis, taps in self.changes(ctx, x.shape[1:3], read_sizes(ctx, size, "the size", 2)):
            x = step(x, axis, taps)
        return x


class DifferentiableResize(Resize):
    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        x = op.inputs[0]
        if not x.dtype.is_floating:
            return [None, None]
        original = array.shape(x)[1:3] if self.method == "NearestNeighbor" else x
        return [build(self.name + "Grad", grad, original, **self.settings(op)), None]


class ResizeGrad(_Resizing):
    """Its second input is the original image, or for the nearest neighbour that image's size."""

    def shape(self, op: Operation) -> TensorShape:
        return super().shape(op) if self.method == "NearestNeighbor" else op.inputs[1].shape

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        resized = build(f"Resize{self.method}", grad, array.shape(op.inputs[0])[1:3], **self.settings(op))
        return [math.cast(resized, op.inputs[0].dtype.base_dtype), None]

    def lower(self, ctx: Lowering, grad: Node, original: Node) -> Node:
        require_rank(ctx, grad, 4, "the gradient")
        if self.method == "NearestNeighbor":
            old: Sequence[Dim] = read_sizes(ctx, original, "the size", 2)
        else:
            old = require_rank(ctx, original, 4, "the original images").shape[1:3]
        for axis, taps in reversed(self.changes(ctx, old, grad.shape[1:3])):
            grad = spread(ctx, grad, axis, taps, old[axis - 1])
        return prim.cast(grad, ctx.dtype())


_ANY, _FLOAT, _OFF = attr.Type(NUMBERS), attr.Type(FLOATS), attr.Bool(False)
_PLACEMENT = {"align_corners": _OFF, "half_pixel_centers": _OFF}
_INPUTS, _RESIZED = "images: T, size: int32", "resized_images: float32"
register(Resize("Area"), "ResizeArea", _INPUTS, _RESIZED, T=_ANY, align_corners=_OFF)
for _method in ("Bilinear", "Bicubic"):
    register(DifferentiableResize(_method), f"Resize{_method}", _INPUTS, _RESIZED, T=_ANY, **_PLACEMENT)
    _inputs = "grads: float32, original_image: T"
    register(ResizeGrad(_method), f"Resize{_method}Grad", _inputs, "output: T", T=_FLOAT, **_PLACEMENT)
_method = "NearestNeighbor"
register(DifferentiableResize(_method), f"Resize{_method}", _INPUTS, "resized_images: T", T=_ANY, **_PLACEMENT)
register(ResizeGrad(_method), f"Resize{_method}Grad", "grads: T, size: int32", "output: T", T=_ANY, **_PLACEMENT)
