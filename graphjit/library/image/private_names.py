"""The private helpers of TensorFlow's `image_ops_impl` that programs use, such as slim's and SSD's preprocessing."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor, is_tensor
from graphjit.library.image.arguments import checked_image, sizes_of
from graphjit.library.image.measures import comparable_shapes
from graphjit.ops import control

_is_tensor, _AssertAtLeast3DImage, _verify_compatible_image_shapes = is_tensor, checked_image, comparable_shapes


def _assert(cond: Any, ex_type: type[Exception], msg: str) -> list[Operation]:
    if is_tensor(cond):
        return [control.Assert(cond, [msg])]
    if not cond:
        raise ex_type(msg)
    return []


def _ImageDimensions(image: Tensor, rank: int) -> list[Any]:
    image.set_shape([None] * rank)
    return sizes_of(image)


def _CheckAtLeast3DImage(image: Tensor, require_static: bool = True) -> list[Operation]:
    if require_static and not image.shape.is_fully_defined():
        raise ValueError(f"The shape of 'image' must be fully defined, but is {image.shape}")
    checked = checked_image(image)
    return [] if image.shape.is_fully_defined() else [checked.op]


def _Check3DImage(image: Tensor, require_static: bool = True) -> list[Operation]:
    if image.shape.rank not in (None, 3):
        raise ValueError(f"'image' (shape {image.shape}) must be three-dimensional.")
    return _CheckAtLeast3DImage(image, require_static)


def _Assert3DImage(image: Tensor) -> Tensor:
    return control.with_dependencies(_Check3DImage(image, require_static=False), image)


def fix_image_flip_shape(image: Tensor, result: Tensor) -> Tensor:
    result.set_shape([None] * 3 if image.shape.rank is None else image.shape)
    return result
