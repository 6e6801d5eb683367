"""Non-maximum suppression.

Each routine takes float32 scores and two `limits`: the most overlap that is allowed, and the score to be above. The
first of its `result` is the number of boxes chosen. Their positions follow, best first, and then zeros.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import as_floats
from graphjit.kernels.cpu.routines.sorting import COUNTERS, by_digits

_HALF_SPLITTER = 2.0**13 + 1  # it rounds a float32 to the 11 bits of a float16


def room_needed(boxes: int, results: int) -> int:
    """In 64-bit words."""
    return 5 * boxes + 3 * results + COUNTERS


def _ranked(scores: np.ndarray, lowest: float, room: np.ndarray) -> np.ndarray:
    """The positions whose scores are above the lowest, best first. They are at the start of the room."""
    size, count = len(scores), 0
    positions, kept_scores = room[size : 2 * size], as_floats(room[2 * size : 3 * size])
    for k in range(size):
        positions[count], kept_scores[count] = k, scores[k]
        count += scores[k] > lowest
    order = room[:count]
    if count:
        by_digits(kept_scores[:count], order, room[3 * size :])
    for k in range(count):
        order[k] = positions[order[k]]
    return order


def _finish(result: np.ndarray, count: int) -> None:
    result[0] = count
    for k in range(count + 1, len(result)):
        result[k] = 0


def _as_single(x: float) -> float:
    return x


def _as_half(x: float) -> float:
    scaled = x * _HALF_SPLITTER
    return scaled - (scaled - x)


def _area(top: float, left: float, bottom: float, right: float, rounded: Callable[[float], float]) -> float:
    return rounded(max(rounded(bottom - top), 0.0) * max(rounded(right - left), 0.0))


def _suppress(
    boxes: np.ndarray, scores: np.ndarray, limits: np.ndarray, result: np.ndarray, room: np.ndarray,
    rounded: Callable[[float], float],
) -> None:  # fmt: skip
    count, allowed, kept = 0, limits[0], as_floats(room[len(scores) :])
    for position in _ranked(scores, limits[1], room):
        if count + 1 == len(result):
            break
        box = boxes[position]
        top, left, bottom, right = min(box[0], box[2]), min(box[1], box[3]), max(box[0], box[2]), max(box[1], box[3])
        area, is_clear = _area(top, left, bottom, right, rounded), True
        for k in range(count):
            other = kept[5 * k : 5 * k + 5]
            both = _area(max(top, other[0]), max(left, other[1]), min(bottom, other[2]), min(right, other[3]), rounded)
            # There is no branch on whether they meet, which is hard to predict.
            if (both > 0) & (rounded(both / rounded(rounded(area + other[4]) - both)) > allowed):
                is_clear = False
                break
        if is_clear:
            other = kept[5 * count : 5 * count + 5]
            other[0], other[1], other[2], other[3], other[4] = top, left, bottom, right, area
            count += 1
            result[count] = position
    _finish(result, count)


@Routine
def suppress_boxes(
    boxes: np.ndarray, scores: np.ndarray, limits: np.ndarray, result: np.ndarray, room: np.ndarray
) -> None:
    _suppress(boxes, scores, limits, result, room, _as_single)


@Routine
def suppress_half_boxes(
    boxes: np.ndarray, scores: np.ndarray, limits: np.ndarray, result: np.ndarray, room: np.ndarray
) -> None:
    """The boxes are given as float32, but each step is rounded to float16's precision."""
    _suppress(boxes, scores, limits, result, room, _as_half)


@Routine
def suppress_overlaps(
    overlaps: np.ndarray, scores: np.ndarray, limits: np.ndarray, result: np.ndarray, room: np.ndarray
) -> None:
    count = 0
    for position in _ranked(scores, limits[1], room):
        if count + 1 == len(result):
            break
        cleared = 0
        while cleared < count and not overlaps[position, result[cleared + 1]] > limits[0]:
            cleared += 1
        result[count + 1] = position
        count += cleared == count
    _finish(result, count)


def _paint(image: np.ndarray, top: int, left: int, bottom: int, right: int, colour: np.ndarray) -> None:
    for y in range(max(top, 0), min(bottom + 1, len(image))):
        for x in range(max(left, 0), min(right + 1, len(image[y]))):
            for channel in range(len(colour)):
                image[y, x, channel] = colour[channel]


@Routine
def draw_outlines(images: np.ndarray, corners: np.ndarray, colours: np.ndarray) -> None:
    """The corners are pixels, and may lie outside. Each image's boxes take the colours in turn."""
    for row in range(len(images)):
        for number in range(len(corners[row])):
            box, colour = corners[row, number], colours[number % len(colours)]
            if box[0] <= box[2] and box[1] <= box[3]:
                for side in range(2):
                    _paint(images[row], box[2 * side], box[1], box[2 * side], box[3], colour)
                    _paint(images[row], box[0], box[2 * side + 1], box[2], box[2 * side + 1], colour)
