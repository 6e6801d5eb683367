"""Ops that read each pixel of their result from a computed place: projective transforms, and glimpses."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, INDEX, OpDef, Operation, Tensor, TensorShape, attr, build, dtypes, op
from graphjit.kernels import symbolic
from graphjit.ops import array, linalg
from graphjit.ops.array.operands import read_sizes, require_rank, static_sizes
from graphjit.ops.images.resizing import counting


def _read(images: Node, rows: Node, columns: Node) -> tuple[Node, Node]:
    """The pixels at whole float positions that broadcast to [batch, height, width], and whether each is inside.

    Those outside are zero.
    """
    batch, height, width, channels = images.shape
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    first = prim.from_index(images.program, [batch, 1, 1], lambda k, *_: k * height, np.int64)
    row, column = (prim.cast(prim.select(inside, x, 0), np.int64) for x in (rows, columns))
    pixels = prim.select(inside, (first + row) * width + column, -1)
    return prim.gather(prim.reshape(images, [batch * height * width, channels]), pixels), prim.expand_dims(inside, 3)


def _rounded(x: Node) -> Node:
    """Halves go away from zero."""
    whole = prim.floor(prim.absolute(x))
    whole = prim.select(prim.absolute(x) - whole >= 0.5, whole + 1, whole)
    return prim.select(x < 0, -whole, whole)


def as_matrices(transforms: Tensor) -> Tensor:
    """From rows of eight numbers to 3 by 3 matrices, whose last element is 1."""
    return array.reshape(array.pad(array.reshape(transforms, [-1, 8]), [[0, 0], [0, 1]], constant_values=1), [-1, 3, 3])


def as_rows(matrices: Tensor) -> Tensor:
    rows = array.reshape(matrices, [-1, 9])
    return rows[:, :8] / rows[:, 8:]


_TRANSFORM = {"dtype": attr.Type([dtypes.uint8, *INDEX, *FLOATS]), "interpolation": attr.String()}


@op("ImageProjectiveTransform", "images: dtype, transforms: float32", "transformed_images: dtype", **_TRANSFORM)
@op("ImageProjectiveTransformV2", "images: dtype, transforms: float32, output_shape: int32",
    "transformed_images: dtype", **_TRANSFORM)  # fmt: skip
class ImageProjectiveTransform(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        images = op.inputs[0].shape.with_rank(4)
        if len(op.inputs) == 2:
            return images
        return TensorShape([images[0], *static_sizes(op.inputs[2]).with_rank(2), images[3]])

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        """As in TensorFlow, this is the inverse transform, which is the true gradient only if areas are kept."""
        inverses, size = as_rows(linalg.matrix_inverse(as_matrices(op.inputs[1]))), array.shape(op.inputs[0])[1:3]
        back = build("ImageProjectiveTransformV2", grad, inverses, size, interpolation=op.attrs["interpolation"])
        return [back, None, None][: len(op.inputs)]

    def lower(self, ctx: Lowering, images: Node, transforms: Node, size: Node | None = None) -> Node:
        batch, *old, _ = require_rank(ctx, images, 4, "the images").shape
        method, count = ctx.attr("interpolation"), require_rank(ctx, transforms, 2, "the transforms").shape[0]
        ctx.require(method in ("NEAREST", "BILINEAR"), "Invalid interpolation {}: use NEAREST or BILINEAR", method)
        cause = "Input transform should be num_images x 8 or 1 x 8, but has shape {}"
        count = 1 if count != batch and prim.holds(ctx.program, symbolic.equal(count, 1)) else batch
        transforms = prim.conform(transforms, [count, 8], cause, transforms.shape)
        height, width = old if size is None else read_sizes(ctx, size, "output_shape", 2)
        y, x = prim.expand_dims(counting(ctx, height), 1), counting(ctx, width)
        a = [prim.expand_dims(prim.narrow(transforms, 1, k, 1), 2) for k in range(8)]
        depth = a[6] * x + a[7] * y + 1  # where it is zero, the place is not finite and so lies outside
        rows, columns = (a[3] * x + a[4] * y + a[5]) / depth, (a[0] * x + a[1] * y + a[2]) / depth
        if method == "NEAREST":
            return _read(images, _rounded(rows), _rounded(columns))[0]
        rows, columns = (prim.select(prim.equal(depth, 0), -2, place) for place in (rows, columns))
        top, left = prim.floor(rows), prim.floor(columns)

        def blend(start: Node, place: Node, first: Node, second: Node) -> Node:
            return prim.expand_dims(start + 1 - place, 3) * first + prim.expand_dims(place - start, 3) * second

        def along(row: Node) -> Node:
            return blend(left, columns, *[prim.cast(_read(images, row, left + k)[0], np.float32) for k in (0, 1)])

        return prim.cast(blend(top, rows, along(top), along(top + 1)), images.dtype)


@op("ExtractGlimpse", "input: float32, size: int32, offsets: float32", "glimpse: float32", centered=attr.Bool(True),
    normalized=attr.Bool(True), uniform_noise=attr.Bool(True),
    noise=attr.String(("", "uniform", "gaussian", "zero"), default="uniform"))  # fmt: skip
class ExtractGlimpse(OpDef):
    stateful, differentiable = True, False

    def shape(self, op: Operation) -> TensorShape:
        images, size, offsets = op.inputs
        batch = offsets.shape.merge_with([images.shape.with_rank(4)[0], 2])[0]
        return TensorShape([batch, *static_sizes(size).with_rank(2), images.shape[3]])

    def _noise(self, ctx: Lowering, images: Node, like: Node) -> Node | float:
        """Within the range of each image, or for Gaussian noise with the statistics of each of its channels."""
        kind = ctx.attr("noise") or ("uniform" if ctx.attr("uniform_noise") else "gaussian")
        ctx.require(kind == "uniform" or not ctx.attr("uniform_noise"), "uniform_noise contradicts noise '{}'", kind)
        if kind == "zero":
            return 0

        def draw(shape: np.ndarray) -> list[np.ndarray]:
            random = np.random.default_rng()
            return [(random.random if kind == "uniform" else random.standard_normal)(shape.tolist(), np.float32)]

        sizes = prim.from_sizes(ctx.program, like.shape, np.int64)
        (drawn,) = prim.host(ctx.program, draw, [sizes], [(np.float32, like.shape)], stateful=True)
        axes, area = [1, 2, 3] if kind == "uniform" else [1, 2], images.shape[1] * images.shape[2]
        low, high = (prim.reduce(end, images, axes, keepdims=True) for end in ("min", "max"))
        if kind == "uniform":
            return low + drawn * (high - low)
        mean = prim.reduce("add", images, axes, keepdims=True) / area
        spread = prim.sqrt(prim.reduce("add", (images - mean) * (images - mean), axes, keepdims=True) / area)
        return prim.maximum(prim.minimum(mean + drawn * spread, high), low)

    def lower(self, ctx: Lowering, images: Node, size: Node, offsets: Node) -> Node:
        batch, *old, _ = require_rank(ctx, images, 4, "the input").shape
        offsets, places = prim.conform(offsets, [batch, 2]), []
        for axis, (extent, new) in enumerate(zip(old, read_sizes(ctx, size, "size", 2))):
            centre = prim.narrow(offsets, 1, axis, 1) * (extent if ctx.attr("normalized") else 1)
            start = (centre + extent) / 2 if ctx.attr("centered") else centre
            start -= prim.cast(prim.from_sizes(ctx.program, new, np.int64), np.float32) / 2
            start = prim.select(start < 0, prim.ceil(start), prim.floor(start))
            places.append(prim.expand_dims(start + counting(ctx, new), 2 - axis))
        pixels, inside = _read(images, *places)
        return prim.select(inside, pixels, self._noise(ctx, images, pixels))


def extract_glimpse(
    input: Any, size: Any, offsets: Any, centered: bool = True, normalized: bool = True, uniform_noise: bool = True,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """A window of `size` around one (y, x) offset in each image. Noise fills what lies outside."""
    flags = {"centered": centered, "normalized": normalized, "uniform_noise": uniform_noise}
    return build("ExtractGlimpse", input, size, offsets, name=name, **flags)
