"""Ops that group things one decision at a time, on the host: detections, connected pixels, and pairs."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, OpDef, Operation, TensorShape, attr, op
from graphjit.ops.array.operands import require_rank, static_list, times
from graphjit.ops.host_checks import demand
from graphjit.ops.images.boxes import suppress_boxes


def _detect(attrs: Mapping[str, Any], boxes: np.ndarray, scores: np.ndarray, *numbers: Any) -> list[np.ndarray]:
    (per_class, most, allowed, lowest), (batch, _, classes) = map(np.ndarray.item, numbers), scores.shape
    demand(per_class > 0 and most > 0, "max_output_size_per_class and max_total_size must be positive")
    demand(boxes.shape[2] in (1, classes), "third dimension of boxes must be either 1 or num classes")
    most = min(most, per_class * classes) if attrs["pad_per_class"] else most
    boxes = np.broadcast_to(boxes, (*scores.shape, 4))
    found, counts = np.zeros((batch, most, 6), np.float32), np.zeros(batch, np.int32)
    for row in range(batch):
        kept = [suppress_boxes(boxes[row, :, k], scores[row, :, k], per_class, allowed, lowest) for k in range(classes)]
        chosen, kinds = np.concatenate([np.zeros(0, int), *kept]), np.repeat(np.arange(classes), list(map(len, kept)))
        table = np.column_stack([boxes[row, chosen, kinds], scores[row, chosen, kinds], kinds])
        counts[row] = min(len(table), most)
        found[row, : counts[row]] = table[np.argsort(-table[:, 4], kind="stable")[:most]]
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


def _components(images: np.ndarray) -> list[np.ndarray]:
    """Each pixel's root moves to the least among its neighbours' roots, until joined pixels have the same one."""
    numbers, pairs = np.arange(images.size).reshape(images.shape), []
    is_set = images != (b"" if images.dtype.hasobject else 0)
    for first, second in (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:, :, :-1], np.s_[:, :, 1:]):
        joined = is_set[first] & (images[first] == images[second])
        pairs.append([numbers[first][joined], numbers[second][joined]])
    ends, roots = np.hstack(pairs), np.arange(images.size)
    while (ends := roots[ends[:, roots[ends[0]] != roots[ends[1]]]]).size:
        np.minimum.at(roots, ends.max(0), ends.min(0))
        while ((further := roots[roots]) != roots).any():
            roots = further
    return [np.where(is_set, roots.reshape(images.shape) + 1, 0).astype(np.int64)]


@op("ImageConnectedComponents", "image: dtype", "components: int64", dtype=attr.Type(ALL))
class ImageConnectedComponents(OpDef):
    """Gives equal neighbours that are not zero the same positive number."""

    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(3)

    def lower(self, ctx: Lowering, images: Node) -> Node:
        require_rank(ctx, images, 3, "the images")
        return prim.host(ctx.program, _components, [images], [(np.int64, images.shape)])[0]


def _match(most: int, distances: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
    rows, columns = distances.shape
    demand(valid.size == 1 and valid.item() <= rows, f"num_valid_rows must be one number, of at most {rows}")
    usable = distances[: rows if valid.item() < 0 else int(valid.item())]
    remaining = min(*usable.shape, most if most > 0 else rows)
    of_row, of_column = np.full(rows, -1, np.int32), np.full(columns, -1, np.int32)
    for place in np.argsort(usable, None, kind="stable").tolist():
        if not remaining:
            break
        row, column = divmod(place, columns)
        if of_row[row] < 0 and of_column[column] < 0:
            of_row[row], of_column[column], remaining = column, row, remaining - 1
    return [of_row, of_column]


@op("BipartiteMatch", "distance_mat: float32, num_valid_rows: float32",
    "row_to_col_match_indices: int32, col_to_row_match_indices: int32", top_k=attr.Int(-1))  # fmt: skip
class BipartiteMatch(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        return [TensorShape([size]) for size in op.inputs[0].shape.with_rank(2)]

    def lower(self, ctx: Lowering, distances: Node, valid: Node) -> list[Node]:
        results = [(np.int32, [size]) for size in require_rank(ctx, distances, 2, "distance_mat").shape]
        return prim.host(ctx.program, functools.partial(_match, ctx.attr("top_k")), [distances, valid], results)
