"""Functions that resample images. All methods but the nearest neighbour give float32."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    Tensor,
    build,
    constant_value_as_shape,
    convert_to_tensor,
    float32,
    int32,
    name_scope,
)
from graphjit.library.image.arguments import checked_image, is_batch, provided, sizes_of
from graphjit.library.image.geometry import pad_to_bounding_box
from graphjit.ops import array, math
from graphjit.ops.array.operands import either


class ResizeMethod:
    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


def _resizer(op_type: str, title: str, doc: str) -> Any:
    def resize(
        images: Any, size: Any, align_corners: bool = False, name: str | None = None, half_pixel_centers: bool = False
    ) -> Tensor:
        placement = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
        return build(op_type, images, size, name=name, **placement)

    resize.__name__, resize.__qualname__, resize.__doc__ = title, title, doc
    return resize


resize_bilinear = _resizer("ResizeBilinear", "resize_bilinear", "Interpolates a batch between 2 by 2 pixels.")
resize_bicubic = _resizer("ResizeBicubic", "resize_bicubic", "Interpolates a batch between 4 by 4 pixels.")
resize_nearest_neighbor = _resizer("ResizeNearestNeighbor", "resize_nearest_neighbor", "Repeats or drops pixels.")


def resize_area(images: Any, size: Any, align_corners: bool = False, name: str | None = None) -> Tensor:
    """Makes each new pixel of a batch the mean of the area that it covers."""
    return build("ResizeArea", images, size, align_corners=align_corners, name=name)


_METHODS = dict(enumerate([resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area]))


def _extent(image: Tensor) -> Tensor:
    return math.cast(array.stack(sizes_of(image)[-3:-1]), float32)


def resize_images(
    images: Any, size: Any, method: int = ResizeMethod.BILINEAR, align_corners: bool = False,
    preserve_aspect_ratio: bool = False, name: str | None = None,
) -> Tensor:  # fmt: skip
    """Resizes an image or a batch to `size`, or to fit in it. What is known to have that size keeps its dtype."""
    with name_scope(name, "resize", [images, size]):
        images = convert_to_tensor(images, name="images")
        if images.shape.rank is None:
            raise ValueError("'images' contains no shape: its rank must be known")
        batch = is_batch(images)
        images = images if batch else array.expand_dims(images, 0)
        try:
            size = convert_to_tensor(size, int32, "size")
            size.shape.assert_is_compatible_with([2])
        except (TypeError, ValueError):
            raise ValueError(f"'size' must be two int32 numbers, the height and the width, not {size!r}") from None
        if preserve_aspect_ratio:
            extent = _extent(images)
            size = math.cast(math.round(math.reduce_min(math.cast(size, float32) / extent) * extent), int32)
        old = images.shape[1:3]
        if not old.is_fully_defined() or old.sizes != constant_value_as_shape(size).sizes:
            if method not in _METHODS:
                raise ValueError(f"method must be a member of tf.image.ResizeMethod, not {method!r}")
            images = _METHODS[method](images, size, align_corners)
        return images if batch else array.squeeze(images, [0])


def resize_image_with_pad(
    image: Any, target_height: Any, target_width: Any, method: int = ResizeMethod.BILINEAR, align_corners: bool = False
) -> Tensor:
    """Resizes to fit the target without distortion, and centres the result among zeros."""
    with name_scope(None, "resize_image_with_pad", [image]):
        image = provided(
            checked_image(image),
            (target_height > 0, "target_height must be > 0"),
            (target_width > 0, "target_width must be > 0"),
        )
        is_batch(image)
        extent, target = _extent(image), math.cast(array.stack([target_height, target_width]), float32)
        fitted = extent / math.reduce_max(extent / target)
        top, left = array.unstack(math.maximum(math.cast((target - fitted) / 2, int32), 0))
        resized = resize_images(image, math.cast(fitted, int32), method, align_corners)
        return pad_to_bounding_box(resized, top, left, target_height, target_width)


def crop_and_resize(
    image: Any, boxes: Any, box_ind: Any = None, crop_size: Any = None, method: str = "bilinear",
    extrapolation_value: float = 0, name: str | None = None, box_indices: Any = None,
) -> Tensor:  # fmt: skip
    """Resamples each box, given in fractions of the image that `box_ind` names, to `crop_size`."""
    inputs = image, boxes, either("box_indices", box_indices, "box_ind", box_ind), crop_size
    return build("CropAndResize", *inputs, method=method, extrapolation_value=extrapolation_value, name=name)
