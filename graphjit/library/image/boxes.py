"""Functions of bounding boxes, each [top, left, bottom, right]."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build, name_scope

_ANY_SCORE = float("-inf")


def non_max_suppression(
    boxes: Any, scores: Any, max_output_size: Any, iou_threshold: Any = 0.5, score_threshold: Any = _ANY_SCORE,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """The indices of the best boxes, best first, without those that overlap a chosen one by more than the threshold."""
    with name_scope(name, "non_max_suppression"):
        return build("NonMaxSuppressionV3", boxes, scores, max_output_size, iou_threshold, score_threshold)


def non_max_suppression_padded(
    boxes: Any, scores: Any, max_output_size: Any, iou_threshold: Any = 0.5, score_threshold: Any = _ANY_SCORE,
    pad_to_max_output_size: bool = False, name: str | None = None,
) -> Any:  # fmt: skip
    """`non_max_suppression`, which may fill up its result with zeros, and how many boxes it chose."""
    with name_scope(name, "non_max_suppression_padded"):
        inputs = boxes, scores, max_output_size, iou_threshold, score_threshold
        return build("NonMaxSuppressionV4", *inputs, pad_to_max_output_size=pad_to_max_output_size)


def non_max_suppression_overlaps(
    overlaps: Any, scores: Any, max_output_size: Any, overlap_threshold: Any = 0.5, score_threshold: Any = _ANY_SCORE,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """`non_max_suppression`, given a matrix of how much each box overlaps each other one."""
    with name_scope(name, "non_max_suppression_overlaps"):
        inputs = overlaps, scores, max_output_size, overlap_threshold, score_threshold
        return build("NonMaxSuppressionWithOverlaps", *inputs)


def combined_non_max_suppression(
    boxes: Any, scores: Any, max_output_size_per_class: Any, max_total_size: Any, iou_threshold: Any = 0.5,
    score_threshold: Any = _ANY_SCORE, pad_per_class: bool = False, clip_boxes: bool = True, name: str | None = None,
) -> Any:  # fmt: skip
    """Suppresses within each class of each image. Gives the best boxes, their scores and classes, and their number.

    `scores` is [batch, boxes, classes], and `boxes` is [batch, boxes, classes or 1, 4]. Zeros pad the results.
    """
    with name_scope(name, "combined_non_max_suppression"):
        inputs = boxes, scores, max_output_size_per_class, max_total_size, iou_threshold, score_threshold
        return build("CombinedNonMaxSuppression", *inputs, pad_per_class=pad_per_class, clip_boxes=clip_boxes)


def draw_bounding_boxes(images: Any, boxes: Any, name: str | None = None, colors: Any = None) -> Tensor:
    """The batch, with the outline of each of its boxes, which are given in fractions of the image."""
    if colors is None:
        return build("DrawBoundingBoxes", images, boxes, name=name)
    return build("DrawBoundingBoxesV2", images, boxes, colors, name=name)


def sample_distorted_bounding_box(
    image_size: Any, bounding_boxes: Any, seed: int | None = None, seed2: int | None = None,
    min_object_covered: Any = 0.1, aspect_ratio_range: Any = None, area_range: Any = None,
    max_attempts: int | None = None, use_image_if_no_bounding_boxes: bool | None = None, name: str | None = None,
) -> Any:  # fmt: skip
    """A random window that covers enough of one of the boxes: its `begin` and `size` for `tf.slice`, and its box.

    If no attempt succeeds, it is the whole image.
    """
    with name_scope(name, "sample_distorted_bounding_box"):
        return build(
            "SampleDistortedBoundingBoxV2", image_size, bounding_boxes, min_object_covered, seed=seed, seed2=seed2,
            aspect_ratio_range=aspect_ratio_range, area_range=area_range, max_attempts=max_attempts,
            use_image_if_no_bounding_boxes=use_image_if_no_bounding_boxes, name=name,
        )  # fmt: skip
