"""Non-maximum suppression: keeps the boxes with the best scores that do not overlap better ones."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Routine
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, attr, float16, float32, op, static_value
from graphjit.kernels import symbolic
from graphjit.kernels.cpu import routines
from graphjit.ops.array.operands import require_rank, static_list, times
from graphjit.ops.host_checks import demand

_NARROW = attr.Type([float16, float32], default=float32)


def _suppress(name: str, inputs: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    boxes, scores, limits = inputs
    result, room = (
        np.empty(shape, np.int32),
        np.empty(routines.boxes.room_needed(scores.shape[-1], shape[-1]), np.int64),
    )
    for place in np.ndindex(shape[:-1]):
        own = [np.ascontiguousarray(x[place]) for x in (boxes, scores, limits)]
        getattr(routines.boxes, name)(*own, result[place], room)
    return result


_BOXES, _HALF_BOXES, _OVERLAPS = (
    Routine(name, functools.partial(_suppress, name))
    for name in ("suppress_boxes", "suppress_half_boxes", "suppress_overlaps")
)


def _out_of_range(allowed: Any) -> str:
    return f"iou_threshold must be in [0, 1], but is {allowed}"


_SCORED, _CHOSEN = "boxes: T, scores: T, max_output_size: int32, iou_threshold: float32", "selected_indices: int32"


@op("NonMaxSuppression", "boxes: float32, scores: float32, max_output_size: int32", _CHOSEN,
    iou_threshold=attr.Float(0.5))  # fmt: skip
@op("NonMaxSuppressionV2", _SCORED, _CHOSEN, T=_NARROW)
@op("NonMaxSuppressionV3", f"{_SCORED}, score_threshold: float32", _CHOSEN, T=_NARROW)
@op("NonMaxSuppressionV4", f"{_SCORED}, score_threshold: float32", f"{_CHOSEN}, valid_outputs: int32",
    T=_NARROW, pad_to_max_output_size=attr.Bool(False))  # fmt: skip
@op("NonMaxSuppressionWithOverlaps", "overlaps: float32, scores: float32, max_output_size: int32,"
    " overlap_threshold: float32, score_threshold: float32", _CHOSEN)  # fmt: skip
class NonMaxSuppression(OpDef):
    differentiable = False

    @property
    def _has_overlaps(self) -> bool:
        return self.input_args[0].name == "overlaps"

    def shape(self, op: Operation) -> list[TensorShape]:
        boxes, scores, *numbers = op.inputs
        count = scores.shape.with_rank(1)[0]
        boxes.shape.with_rank(2).assert_is_compatible_with([count, count if self._has_overlaps else 4])
        for number in numbers:
            number.shape.assert_has_rank(0)
        size = static_value(numbers[0]) if op.attrs.get("pad_to_max_output_size") else None
        return [TensorShape([None if size is None else int(size)]), SCALAR][: len(self.output_args)]

    def lower(self, ctx: Lowering, boxes: Node, scores: Node, *numbers: Node) -> list[Node]:
        attrs, count = ctx.op.attrs, require_rank(ctx, scores, 1, "the scores").shape[0]
        boxes = prim.conform(boxes, [count, count if self._has_overlaps else 4])
        most, *limits = (require_rank(ctx, x, 0, "each size and threshold") for x in numbers)
        unset = [ctx.constant(x, np.float32) for x in (attrs.get("iou_threshold", 0), -np.inf)]
        allowed, lowest = *limits, *unset[len(limits) :]
        if not self._has_overlaps:
            prim.check(~((allowed >= 0) & (allowed <= 1)), _out_of_range, allowed)
        wanted = symbolic.maximum(prim.as_integers(most)[0], 0)
        room = symbolic.minimum(wanted, count)
        routine = _OVERLAPS if self._has_overlaps else _HALF_BOXES if boxes.dtype == np.float16 else _BOXES
        inputs = [prim.cast(x, np.float32) for x in (boxes, scores, prim.stack([allowed, lowest], 0))]
        result = prim.native(routine, inputs, [room + 1], np.dtype(np.int32), 0)
        found = prim.reshape(prim.narrow(result, 0, 0, 1), [])
        prim.check(found < 0, "there is no memory to sort the boxes in", error=errors.ResourceExhaustedError)
        if attrs.get("pad_to_max_output_size"):
            chosen = prim.pad(prim.narrow(result, 0, 1, room), [(0, wanted - room)])
        else:
            size = symbolic.minimum(symbolic.maximum(prim.as_integers(found)[0], 0), room)
            chosen = prim.narrow(result, 0, 1, size)
        return [chosen, found][: len(self.output_args)]


def _detect(attrs: Mapping[str, Any], boxes: np.ndarray, scores: np.ndarray, *numbers: Any) -> list[np.ndarray]:
    (per_class, most, allowed, lowest), (batch, count, classes) = map(np.ndarray.item, numbers), scores.shape
    demand(per_class > 0 and most > 0, "max_output_size_per_class and max_total_size must be positive")
    demand(boxes.shape[2] in (1, classes), "third dimension of boxes must be either 1 or num classes")
    demand(0 <= allowed <= 1, _out_of_range(allowed))
    most, room = min(most, per_class * classes) if attrs["pad_per_class"] else most, min(per_class, count)
    boxes = np.broadcast_to(boxes.swapaxes(1, 2), (batch, classes, count, 4))
    scores, limits = (
        scores.swapaxes(1, 2),
        np.broadcast_to(np.array([allowed, lowest], np.float32), (batch, classes, 2)),
    )
    kept = _suppress(_BOXES.name, [boxes, scores, limits], (batch, classes, room + 1))
    found, counts = np.zeros((batch, most, 6), np.float32), np.zeros(batch, np.int32)
    for row in range(batch):
        kinds, places = np.nonzero(np.arange(room) < kept[row, :, :1])
        chosen = kept[row, kinds, places + 1]
        best = np.argsort(-scores[row, kinds, chosen], kind="stable")[:most]
        kinds, chosen, counts[row] = kinds[best], chosen[best], len(best)
        found[row, : len(best)] = np.column_stack([boxes[row, kinds, chosen], scores[row, kinds, chosen], kinds])
    return [found[..., :4].clip(0, 1) if attrs["clip_boxes"] else found[..., :4], found[..., 4], found[..., 5], counts]


@op("CombinedNonMaxSuppression", "boxes: float32, scores: float32, max_output_size_per_class: int32,"
    " max_total_size: int32, iou_threshold: float32, score_threshold: float32",
    "nmsed_boxes: float32, nmsed_scores: float32, nmsed_classes: float32, valid_detections: int32",
    pad_per_class=attr.Bool(False), clip_boxes=attr.Bool(True))  # fmt: skip
class CombinedNonMaxSuppression(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        batch, count, classes = op.inputs[1].shape.with_rank(3).as_list()
        batch = op.inputs[0].shape.merge_with([batch, count, None, 4])[0]
        per_class, most, _, _ = (static_list(x, rank=0) for x in op.inputs[2:])
        if any(size is not None and size <= 0 for size in (per_class, most)):
            raise ValueError(f"The two limits must be > 0, but are {per_class} and {most}")
        if op.attrs["pad_per_class"] and most is not None:
            most = None if (room := times(per_class, classes)) is None else min(most, room)
        return [TensorShape(shape) for shape in ([batch, most, 4], [batch, most], [batch, most], [batch])]

    def lower(self, ctx: Lowering, boxes: Node, scores: Node, *numbers: Node) -> list[Node]:
        batch, count, _ = require_rank(ctx, scores, 3, "the scores").shape
        boxes = prim.conform(boxes, [batch, count, require_rank(ctx, boxes, 4, "the boxes").shape[2], 4])
        inputs = [boxes, scores, *[require_rank(ctx, x, 0, "each size and threshold") for x in numbers]]
        results: list[Any] = [(np.float32, [batch, None, 4]), *[(np.float32, [batch, None])] * 2, (np.int32, [batch])]
        return prim.host(ctx.program, functools.partial(_detect, ctx.op.attrs), inputs, results)
