"""ScaleAndTranslate: resampling with a choice of kernel, which is widened when it shrinks an image with `antialias`."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import NUMBERS, OpDef, Operation, Tensor, TensorShape, attr, build, float32, op
from graphjit.kernels.symbolic import Dim
from graphjit.ops import math
from graphjit.ops.array.operands import read_sizes, require_rank, static_sizes
from graphjit.ops.images.resizing import Taps, combine, counting, pixel, spread

_LEAST_TOTAL = 1000 * float(np.finfo(np.float32).tiny)


def _lanczos(radius: int, x: Node) -> Node:
    angle = x * np.pi
    return prim.select(x <= 1e-3, 1, radius * prim.sin(angle) * prim.sin(angle / radius) / (angle * angle))


def _cubic(b: float, c: float, x: Node) -> Node:
    """The family of Mitchell and Netravali."""
    near = ((2 - 1.5 * b - c) * x + (2 * b + c - 3)) * x * x + (1 - b / 3)
    far = (((-b / 6 - c) * x + (b + 5 * c)) * x - (2 * b + 8 * c)) * x + (4 * b / 3 + 4 * c)
    return prim.select(x < 1, near, far)


def _box(x: Node) -> Node:
    return (prim.cast(x < 0.5, x.dtype) + prim.cast(x <= 0.5, x.dtype)) / 2


# Each kernel's radius, and its weight at a distance that is less than that.
_KERNELS: dict[str, tuple[float, Callable[[Node], Node]]] = {
    **{f"lanczos{radius}": (radius, functools.partial(_lanczos, radius)) for radius in (1, 3, 5)},
    "gaussian": (1.5, lambda x: prim.exp(-2 * x * x)),
    "box": (1, _box),
    "triangle": (1, lambda x: 1 - x),
    "keyscubic": (2, functools.partial(_cubic, 0, 0.5)),
    "mitchellcubic": (2, functools.partial(_cubic, 1 / 3, 1 / 3)),
}


def _taps(ctx: Lowering, axis: int, old: Dim, new: Dim, scales: Node, shifts: Node) -> Taps:
    kind = ctx.attr("kernel_type").lower()
    ctx.require(kind in _KERNELS, "Unrecognized kernel type '{}'", kind)
    for size in old, new:
        ctx.require(size > 0, "the images must not be empty, before or after")
    (radius, kernel), (scale, shift) = (
        _KERNELS[kind],
        (prim.narrow(prim.conform(x, [2]), 0, axis - 1, 1) for x in (scales, shifts)),
    )
    prim.check(~(scale > 0), "Scale must be greater than zero")
    step = 1 / scale
    width = prim.maximum(step, 1) if ctx.attr("antialias") else prim.full(ctx.program, [1], 1, np.float32)
    reach = prim.cast(prim.minimum(2 * prim.ceil(radius * width) + 1, old), np.int64)
    count = prim.as_size(ctx.program, prim.as_integers(prim.maximum(prim.minimum(reach, old), 1))[0])
    centres = prim.expand_dims((counting(ctx, new) + 0.5) * step - step * shift, 1)
    sources = prim.maximum(prim.ceil(centres - radius * width - 0.5), 0) + counting(ctx, count)
    distances = prim.absolute(sources + 0.5 - centres) / width
    is_used = (distances < radius) & (sources < old) & (centres >= 0) & (centres <= old)
    weights = prim.select(is_used, kernel(distances), 0)
    totals = prim.reduce("add", weights, [1], keepdims=True)
    return Taps(pixel(sources, old), prim.select(prim.absolute(totals) >= _LEAST_TOTAL, weights / totals, 0))


_MOVE = "scale: float32, translation: float32"
_ATTRS = {"kernel_type": attr.String(default="lanczos3"), "antialias": attr.Bool(True)}


@op("ScaleAndTranslate", f"images: T, size: int32, {_MOVE}", "resized_images: float32", T=attr.Type(NUMBERS), **_ATTRS)
class ScaleAndTranslate(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        images = op.inputs[0].shape.with_rank(4)
        return TensorShape([images[0], *static_sizes(op.inputs[1]).with_rank(2), images[3]])

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        images, _, *move = op.inputs
        settings = {name: op.attrs[name] for name in _ATTRS}
        back = build("ScaleAndTranslateGrad", grad, math.cast(images, float32), *move, **settings)
        return [math.cast(back, images.dtype) if images.dtype.is_floating else None, None, None, None]

    def lower(self, ctx: Lowering, x: Node, size: Node, scales: Node, shifts: Node) -> Node:
        x = prim.cast(require_rank(ctx, x, 4, "the images"), np.float32)
        for axis, new in enumerate(read_sizes(ctx, size, "size", 2), 1):
            x = combine(x, axis, _taps(ctx, axis, x.shape[axis], new, scales, shifts))
        return x


@op("ScaleAndTranslateGrad", f"grads: T, original_image: T, {_MOVE}", "output: T", T=attr.Type([float32]), **_ATTRS)
class ScaleAndTranslateGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[1].shape

    def lower(self, ctx: Lowering, grad: Node, original: Node, scales: Node, shifts: Node) -> Node:
        require_rank(ctx, grad, 4, "the gradient")
        for axis, old in enumerate(require_rank(ctx, original, 4, "the images").shape[1:3], 1):
            grad = spread(ctx, grad, axis, _taps(ctx, axis, old, grad.shape[axis], scales, shifts), old)
        return prim.conform(grad, original.shape)
