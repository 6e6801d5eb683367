"""Draws boxes, each [top, left, bottom, right], and picks random ones. Both run on the host."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import INTS, OpDef, Operation, TensorShape, attr, float16, float32, op
from graphjit.kernels.cpu import routines
from graphjit.kernels.loops import PHILOX_KEY_STEPS, PHILOX_MULTIPLIERS, PHILOX_ROUNDS
from graphjit.kernels.symbolic import equal
from graphjit.ops.array.operands import require_rank
from graphjit.ops.host_checks import demand
from graphjit.ops.random.seeds import SEED_ATTRS

_NARROW = attr.Type([float16, float32], default=float32)
_LOW = 0xFFFFFFFF


def _covers(window: Sequence[int], box: Sequence[int], share: float) -> bool:
    """Whether that share of the box, which is not empty, lies in the window."""
    height, width = (max(min(window[k + 2], box[k + 2]) - max(window[k], box[k]), 0) for k in (0, 1))
    return height * width / ((box[2] - box[0]) * (box[3] - box[1])) >= share


_PALETTE = np.array([
    [1, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1], [0, 1, 0, 1], [0.5, 0, 0.5, 1],
    [0.5, 0.5, 0, 1], [0.5, 0, 0, 1], [0, 0, 0.5, 1], [0, 1, 1, 1], [1, 0, 1, 1],
])  # fmt: skip


def _draw(images: np.ndarray, boxes: np.ndarray, colours: np.ndarray | None = None) -> list[np.ndarray]:
    _, height, width, depth = images.shape
    demand(depth in (1, 3, 4), f"the images must have 1, 3 or 4 channels, not {depth}")
    if colours is None or not colours.size:
        colours = _PALETTE
    demand(colours.ndim == 2 and colours.shape[1] >= depth, "each colour must have as many channels as the images")
    drawn, limits = images.copy(), np.array([height - 1, width - 1] * 2, np.float32)
    corners = np.clip(np.nan_to_num(boxes * limits), -1, limits + 1).astype(np.int64, order="C")
    paints = np.array(colours[:, :depth] if depth > 1 else [[1]], images.dtype, order="C")
    bits = f"u{images.itemsize}"  # a routine has no float16
    routines.boxes.draw_outlines(drawn.view(bits), corners, paints.view(bits))
    return [drawn]


@op("DrawBoundingBoxes", "images: T, boxes: float32", "output: T", T=_NARROW)
@op("DrawBoundingBoxesV2", "images: T, boxes: float32, colors: float32", "output: T", T=_NARROW)
class DrawBoundingBoxes(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_is_compatible_with([None, None, 4])
        return op.inputs[0].shape.with_rank(4)

    def lower(self, ctx: Lowering, images: Node, boxes: Node, *colours: Node) -> Node:
        batch = require_rank(ctx, images, 4, "the images").shape[0]
        boxes = prim.conform(boxes, [batch, require_rank(ctx, boxes, 3, "the boxes").shape[1], 4])
        return prim.host(ctx.program, _draw, [images, boxes, *colours], [(images.dtype, images.shape)])[0]


def _words(key: int, seed2: int, first_block: int) -> Iterator[int]:
    """A Philox stream. An attempt takes a few words, for which Python's integers are quicker than NumPy."""
    for block in itertools.count(first_block):
        x0, x1, x2, x3, k0, k1 = block & _LOW, block >> 32, seed2 & _LOW, seed2 >> 32, key & _LOW, key >> 32
        for _ in range(PHILOX_ROUNDS):
            a, b = x0 * PHILOX_MULTIPLIERS[0], x2 * PHILOX_MULTIPLIERS[1]
            x0, x1, x2, x3 = b >> 32 ^ x1 ^ k0, b & _LOW, a >> 32 ^ x3 ^ k1, a & _LOW
            k0, k1 = k0 + PHILOX_KEY_STEPS[0] & _LOW, k1 + PHILOX_KEY_STEPS[1] & _LOW
        yield from (x0, x1, x2, x3)


class _WordStream:
    """Draws from an op's stream, word by word."""

    def __init__(self, seeds: np.ndarray, first_block: int) -> None:
        self._words = _words(int(seeds[0]), int(seeds[1]), first_block)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * (next(self._words) & 0x7FFFFF) / 2**23

    def below(self, limit: int) -> int:
        uneven = 2**32 % limit  # the words that would favour some results
        return next(word for word in self._words if word >= uneven) % limit


def _random_window(dice: _WordStream, rows: int, columns: int, aspects: Any, areas: Any) -> list[int] | None:
    """One attempt at a box, in pixels, whose aspect ratio and share of the image are within their ranges."""
    aspect = dice.between(*aspects)
    least, most = (share * rows * columns for share in areas)
    shortest, tallest = (round((area / aspect) ** 0.5) for area in (least, most))
    if round(tallest * aspect) > columns:
        tallest = int((columns + 0.5) / aspect)
    tallest = min(tallest, rows)
    height = shortest + dice.below(tallest - shortest + 1) if shortest < tallest else tallest
    # Rounding the width may have taken the area just out of its range.
    height += height * round(height * aspect) < least
    height -= height * round(height * aspect) > most
    width = round(height * aspect)
    if not (least <= height * width <= most and 0 < height <= rows and 0 < width <= columns):
        return None
    top, left = (dice.below(room) if room else 0 for room in (rows - height, columns - width))
    return [top, left, top + height, left + width]


_SAMPLING: dict[str, attr.Attr] = {
    "T": attr.Type(INTS), **SEED_ATTRS, "aspect_ratio_range": attr.Floats((0.75, 1.33)),
    "area_range": attr.Floats((0.05, 1)), "max_attempts": attr.Int(100, minimum=1),
    "use_image_if_no_bounding_boxes": attr.Bool(False),
}  # fmt: skip
_OBJECTS, _WINDOW = "image_size: T, bounding_boxes: float32", "begin: T, size: T, bboxes: float32"


@op("SampleDistortedBoundingBox", _OBJECTS, _WINDOW, min_object_covered=attr.Float(0.1), **_SAMPLING)
@op("SampleDistortedBoundingBoxV2", f"{_OBJECTS}, min_object_covered: float32", _WINDOW, **_SAMPLING)
class SampleDistortedBoundingBox(OpDef):
    stateful, differentiable = True, False

    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[0].shape.assert_is_compatible_with([3])
        op.inputs[1].shape.assert_is_compatible_with([None, None, 4])
        return [TensorShape([3]), TensorShape([3]), TensorShape([1, 1, 4])]

    def lower(self, ctx: Lowering, size: Node, objects: Node, *covered: Node) -> list[Node]:
        attrs = ctx.op.attrs
        aspects, areas = attrs["aspect_ratio_range"], attrs["area_range"]
        ctx.require(len(aspects) == 2 and min(aspects) > 0, "aspect_ratio_range must be two positive numbers")
        ctx.require(len(areas) == 2 and 0 < min(areas) <= max(areas) <= 1, "area_range must be two numbers in (0, 1]")
        ctx.require(equal(require_rank(ctx, objects, 3, "the boxes").shape[2], 4), "a box must be four numbers")
        share = prim.conform(covered[0], []) if covered else ctx.constant(attrs["min_object_covered"], np.float32)

        def sample(seeds: Any, place: Any, size: Any, objects: Any, share: Any) -> list[np.ndarray]:
            rows, columns = size[:2].tolist()
            demand(rows > 0 and columns > 0, f"the image must not be empty, but has size {size.tolist()}")
            demand(share >= 0, f"min_object_covered must not be negative, but is {float(share):g}")
            demand(objects.size or attrs["use_image_if_no_bounding_boxes"], "No bounding boxes provided as input")
            demand(((objects >= 0) & (objects <= 1)).all(), "All bounding box coordinates must be in [0.0, 1.0]")
            whole, scale = [0, 0, rows, columns], np.array([rows, columns] * 2, np.float32)
            boxes = (objects.reshape(-1, 4) * scale).astype(np.int64).tolist() if objects.size else [whole]
            boxes = [box for box in boxes if box[0] < box[2] and box[1] < box[3]]
            dice = _WordStream(seeds, int(place) // philox.BLOCKS_PER_VALUE)  # a run takes one block for each attempt
            tried = (_random_window(dice, rows, columns, aspects, areas) for _ in range(attrs["max_attempts"]))
            window = next((x for x in tried if x and any(_covers(x, box, float(share)) for box in boxes)), whole)
            top, left, bottom, right = window
            begin, extent = np.array([[top, left, 0], [bottom - top, right - left, -1]]).astype(size.dtype)
            return [begin, extent, np.array([[window]], np.float32) / scale]

        inputs = [*ctx.random_stream(attrs["max_attempts"]), prim.conform(size, [3]), objects, share]
        return prim.host(ctx.program, sample, inputs, [(size.dtype, [3]), (size.dtype, [3]), (np.float32, [1, 1, 4])])
