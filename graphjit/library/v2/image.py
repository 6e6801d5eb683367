"""The names of `compat.v2.image` that behave differently. Resizing puts a pixel's value at its centre."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build, convert_to_tensor, float32, int32, name_scope
from graphjit.library.image import boxes, resizing
from graphjit.library.image.geometry import pad_to_bounding_box
from graphjit.ops import array, math, random


class ResizeMethod:
    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


_PLAIN = {"bilinear": resizing.resize_bilinear, "bicubic": resizing.resize_bicubic}
_KERNELS = {"bilinear": "triangle", "bicubic": "keyscubic"}
_KERNELS |= {name: name for name in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")}


def _extent(images: Tensor) -> Tensor:
    return math.cast(array.shape(images)[-3:-1], float32)


def _resized(batch: Tensor, size: Tensor, method: str, antialias: bool) -> Tensor:
    if method == "area":
        return resizing.resize_area(batch, size)
    if method == "nearest":
        return resizing.resize_nearest_neighbor(batch, size, half_pixel_centers=True)
    if method in _PLAIN and not antialias:
        return _PLAIN[method](batch, size, half_pixel_centers=True)
    if method not in _KERNELS:
        raise ValueError(f"Resize method is not implemented: {method!r}")
    scale = math.cast(size, float32) / _extent(batch)
    return build("ScaleAndTranslate", batch, size, scale, [0.0, 0.0], kernel_type=_KERNELS[method], antialias=antialias)


def resize(
    images: Any, size: Any, method: str = ResizeMethod.BILINEAR, preserve_aspect_ratio: bool = False,
    antialias: bool = False, name: str | None = None,
) -> Tensor:  # fmt: skip
    with name_scope(name, "resize", [images, size]):
        images, size = convert_to_tensor(images, name="images"), convert_to_tensor(size, int32, "size")
        if images.shape.rank not in (3, 4):
            raise ValueError(f"'images' must have either 3 or 4 dimensions, but has the shape {images.shape}")
        if preserve_aspect_ratio:
            extent = _extent(images)
            size = math.cast(math.round(math.reduce_min(math.cast(size, float32) / extent) * extent), int32)
        if images.shape.rank == 4:
            return _resized(images, size, method, antialias)
        return array.squeeze(_resized(array.expand_dims(images, 0), size, method, antialias), [0])


def resize_with_pad(
    image: Any, target_height: Any, target_width: Any, method: str = ResizeMethod.BILINEAR, antialias: bool = False
) -> Tensor:
    with name_scope(None, "resize_image_with_pad", [image]):
        image = convert_to_tensor(image, name="image")
        extent, target = _extent(image), math.cast(array.stack([target_height, target_width]), float32)
        fitted = extent / math.reduce_max(extent / target)
        top, left = array.unstack(math.maximum(math.cast((target - fitted) / 2, int32), 0), 2)
        resized = resize(image, math.cast(fitted, int32), method, antialias=antialias)
        return pad_to_bounding_box(resized, top, left, target_height, target_width)


def sample_distorted_bounding_box(
    image_size: Any, bounding_boxes: Any, seed: int = 0, min_object_covered: Any = 0.1, aspect_ratio_range: Any = None,
    area_range: Any = None, max_attempts: int | None = None, use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> Any:  # fmt: skip
    seed1, seed2 = random.get_seed(seed) if seed else (0, 0)
    settings = min_object_covered, aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return boxes.sample_distorted_bounding_box(image_size, bounding_boxes, seed1, seed2, *settings, name)
