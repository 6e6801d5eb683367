"""Ops that cut many small images out of a batch: regular patches, or boxes that are resampled to one size."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, NUMBERS, OpDef, Operation, Tensor, TensorShape, attr, build, op, register
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math
from graphjit.ops.array.operands import read_sizes, require_rank, static_sizes, times
from graphjit.ops.convolution.geometry import Windowed
from graphjit.ops.convolution.windows import unfold
from graphjit.ops.images.resizing import counting, pixel


class ExtractPatches(Windowed):
    def per_axis(self, op: Operation, name: str) -> list[int]:
        values = super().per_axis(op, "rates" if name == "dilations" else name)
        if values[0] != 1 or values[-1] != 1:
            raise ValueError(f"patches cannot span the batch or the channels, but {name} is {values}")
        return values

    def shape(self, op: Operation) -> TensorShape:
        image, window = self.static_image(op, op.inputs[0]), self.per_axis(op, "ksizes")[1:-1]
        return self.static_result(op, image, window, times(*window, image[-1]))

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        """The patches of an image of pixel numbers tell where each element came from. The padding becomes -1."""
        shape = array.shape(op.inputs[0])
        batch, *space, channels = array.unstack(shape, self.rank)
        pixels = math.reduce_prod(space)
        numbers = array.reshape(math.range(1, pixels + 1), [1, *space, 1])
        sources = array.reshape(build(self.name, numbers, **self.attrs(op)), [-1]) - 1
        rows = array.transpose(array.reshape(grad, [batch, array.size(sources), channels]), [1, 0, 2])
        totals = math.unsorted_segment_sum(rows, sources, pixels)
        return [array.reshape(array.transpose(totals, [1, 0, 2]), shape)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        patches = unfold(self.image(ctx, x), self.slides(ctx, x.shape, self.per_axis(ctx.op, "ksizes")[1:-1]))
        split = self.spatial + 1
        return prim.reshape(patches, [*patches.shape[:split], symbolic.product(patches.shape[split:])])


_PATCHES: dict[str, attr.Attr] = {
    "ksizes": attr.Ints(), "strides": attr.Ints(), "T": attr.Type(NUMBERS), "padding": attr.String(("SAME", "VALID")),
}  # fmt: skip
register(ExtractPatches(2), "ExtractImagePatches", "images: T", "patches: T", rates=attr.Ints(), **_PATCHES)
register(ExtractPatches(3), "ExtractVolumePatches", "input: T", "patches: T", **_PATCHES)


class _Samples:
    """Where the pixels of the crops lie along one axis of the images. All is shaped [boxes, height, width]."""

    def __init__(self, ctx: Lowering, boxes: Node, axis: int, old: Dim, new: Dim) -> None:
        ctx.require(old > 0, "the images must not be empty")
        ctx.require(new > 0, "the crops' size must be positive")
        start, end = (prim.expand_dims(prim.narrow(boxes, 1, k, 1), 2) for k in (axis, axis + 2))
        steps, gaps = prim.expand_dims(counting(ctx, new), [0, 2 - axis]), symbolic.maximum(new - 1, 1)
        self.span, single = old - 1, prim.from_sizes(ctx.program, new, np.int32) < 2
        self.progress = prim.select(single, 0.5, steps / gaps)
        spaced = start * self.span + steps * ((end - start) * self.span / gaps)
        position = prim.select(single, (start + end) * 0.5 * self.span, spaced)
        self.inside = (position >= 0) & (position <= self.span)
        if ctx.attr("method") == "nearest":
            position = prim.floor(position + 0.5)
        self.pixels = pixel(prim.floor(position), old), pixel(prim.ceil(position), old)
        self.share = position - prim.floor(position)


class _Crops:
    """The four pixels around each sample, as rows of the images reshaped to [pixels, channels]."""

    def __init__(self, ctx: Lowering, image: Sequence[Dim], boxes: Node, owners: Node, size: Sequence[Dim]) -> None:
        count = require_rank(ctx, owners, 1, "box_ind").shape[0]
        boxes = prim.conform(boxes, [count, 4], "the boxes must have shape [{}, 4], not {}", count, boxes.shape)
        strays = (owners < 0) | (owners >= image[0])
        prim.check(strays, "box_ind has values outside [0, the number of images)", error=errors.OutOfRangeError)
        self.y, self.x = (_Samples(ctx, boxes, axis, image[axis + 1], size[axis]) for axis in (0, 1))
        first = prim.expand_dims(prim.cast(owners, np.int64), [1, 2]) * image[1]
        self.corners = [
            (first + prim.cast(row, np.int64)) * image[2] + prim.cast(column, np.int64)
            for row, column in itertools.product(self.y.pixels, self.x.pixels)
        ]
        self.flat, self.shape = [symbolic.product(image[:3]), image[3]], [count, *size, image[3]]
        self.inside, self.down, self.across = (
            prim.expand_dims(x, 3) for x in (self.y.inside & self.x.inside, self.y.share, self.x.share)
        )

    def read(self, image: Node) -> list[Node]:
        return [prim.cast(prim.gather(prim.reshape(image, self.flat), rows), np.float32) for rows in self.corners]


def _between(start: Node, end: Node, share: Node) -> Node:
    return start + (end - start) * share


_BOXES, _METHOD = "boxes: float32, box_ind: int32", attr.String(("bilinear", "nearest"), default="bilinear")


@op("CropAndResize", f"image: T, {_BOXES}, crop_size: int32", "crops: float32",
    T=attr.Type(NUMBERS), method=_METHOD, extrapolation_value=attr.Float(0))  # fmt: skip
class CropAndResize(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        image, boxes, owners, size = op.inputs
        count = boxes.shape.merge_with([None, 4])[:1].merge_with(owners.shape)
        return TensorShape([count[0], *static_sizes(size).with_rank(2), image.shape.with_rank(4)[3]])

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        image, boxes, owners, _ = op.inputs
        to_image, settings = None, {name: op.attrs[name] for name in ("T", "method")}
        if image.dtype.is_floating:
            to_image = build("CropAndResizeGradImage", grad, boxes, owners, array.shape(image), **settings)
        return [to_image, build("CropAndResizeGradBoxes", grad, image, boxes, owners), None, None]

    def lower(self, ctx: Lowering, image: Node, boxes: Node, owners: Node, size: Node) -> Node:
        require_rank(ctx, image, 4, "the images")
        crops = _Crops(ctx, image.shape, boxes, owners, read_sizes(ctx, size, "crop_size", 2))
        value, b, c, d = crops.read(image)
        if ctx.attr("method") == "bilinear":
            value = _between(_between(value, b, crops.across), _between(c, d, crops.across), crops.down)
        return prim.select(crops.inside, value, ctx.attr("extrapolation_value"))


@op("CropAndResizeGradImage", f"grads: float32, {_BOXES}, image_size: int32", "output: T",
    T=attr.Type(FLOATS), method=_METHOD)  # fmt: skip
class CropAndResizeGradImage(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return static_sizes(op.inputs[3]).with_rank(4)

    def lower(self, ctx: Lowering, grad: Node, boxes: Node, owners: Node, sizes: Node) -> Node:
        image = read_sizes(ctx, sizes, "image_size", 4)
        crops = _Crops(ctx, image, boxes, owners, require_rank(ctx, grad, 4, "the gradient").shape[1:3])
        grad, total = prim.conform(grad, crops.shape), prim.zeros(ctx.program, crops.flat, np.float32)
        shares = itertools.product((1 - crops.down, crops.down), (1 - crops.across, crops.across))
        for rows, (down, across) in zip(crops.corners[: 4 if ctx.attr("method") == "bilinear" else 1], shares):
            total = prim.scatter(total, rows, prim.select(crops.inside, grad * down * across, 0), "add")
        return prim.cast(prim.reshape(total, image), ctx.dtype())


@op("CropAndResizeGradBoxes", f"grads: float32, image: T, {_BOXES}", "output: float32",
    T=attr.Type(NUMBERS), method=attr.String(("bilinear",), default="bilinear"))  # fmt: skip
class CropAndResizeGradBoxes(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[2].shape

    def lower(self, ctx: Lowering, grad: Node, image: Node, boxes: Node, owners: Node) -> Node:
        require_rank(ctx, image, 4, "the images")
        crops = _Crops(ctx, image.shape, boxes, owners, require_rank(ctx, grad, 4, "the gradient").shape[1:3])
        grad, (a, b, c, d) = prim.conform(grad, crops.shape), crops.read(image)
        starts, ends = [], []
        for axis, slope in (
            (crops.y, _between(c - a, d - b, crops.across)),
            (crops.x, _between(b - a, d - c, crops.down)),
        ):
            pull = prim.reduce("add", prim.select(crops.inside, grad * slope, 0), [3]) * axis.span
            starts.append(prim.reduce("add", pull * (1 - axis.progress), [1, 2]))
            ends.append(prim.reduce("add", pull * axis.progress, [1, 2]))
        return prim.stack(starts + ends, 1)
