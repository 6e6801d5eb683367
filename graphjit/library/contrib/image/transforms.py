"""Projective transforms. Eight numbers [a0 a1 a2 b0 b1 b2 c0 c1] map a pixel (x, y) of the *result* to its source.

That is ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), with k = c0 x + c1 y + 1.
"""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import Tensor, build, convert_to_tensor, float32, int32, name_scope
from graphjit.library.image.arguments import sizes_of
from graphjit.ops import array, math
from graphjit.ops.images.warping import as_matrices, as_rows


def _as_batch(images: Tensor) -> Tensor:
    if images.shape.rank not in (2, 3, 4):
        raise TypeError(f"The rank of the images must be statically known, and 2, 3 or 4, but they are {images!r}")
    return {2: lambda x: x[None, :, :, None], 3: lambda x: x[None], 4: lambda x: x}[images.shape.rank](images)


def _one_or_many(values: Any, rank: int, what: str) -> Tensor:
    """A batch of float32 values of that rank."""
    values = convert_to_tensor(values, float32, what)
    if values.shape.rank not in (rank, rank + 1):
        raise TypeError(f"The rank of the {what} must be statically known, and {rank} or {rank + 1}: {values!r}")
    return values[None] if values.shape.rank == rank else values


def transform(
    images: Any, transforms: Any, interpolation: str = "NEAREST", output_shape: Any = None, name: str | None = None
) -> Tensor:
    """Applies one transform, or one for each image. A pixel whose source lies outside is zero."""
    with name_scope(name, "transform"):
        images = convert_to_tensor(images, name="images")
        batch = _as_batch(images)
        size = convert_to_tensor(sizes_of(batch)[1:3] if output_shape is None else output_shape, int32, "output_shape")
        if not size.shape.is_compatible_with([2]):
            raise ValueError(f"output_shape must be the new height and width, not {size!r}")
        transforms = _one_or_many(transforms, 1, "transforms")
        result = build("ImageProjectiveTransformV2", batch, transforms, size, interpolation=interpolation.upper())
        return result if batch is images else result[0] if images.shape.rank == 3 else result[0, :, :, 0]


def angles_to_projective_transforms(
    angles: Any, image_height: Any, image_width: Any, name: str | None = None
) -> Tensor:
    """For turns about the centre, anticlockwise and in radians."""
    with name_scope(name, "angles_to_projective_transforms"):
        angles = _one_or_many(angles, 0, "angles")
        cos, sin, zeros = math.cos(angles), math.sin(angles), array.zeros_like(angles)
        bottom, right = image_height - 1, image_width - 1
        x, y = (right - (cos * right - sin * bottom)) / 2, (bottom - (sin * right + cos * bottom)) / 2
        return array.stack([cos, -sin, x, sin, cos, y, zeros, zeros], 1)


def translations_to_projective_transforms(translations: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "translations_to_projective_transforms"):
        x, y = array.unstack(_one_or_many(translations, 1, "translations"), 2, 1)
        zeros, ones = array.zeros_like(x), array.ones_like(x)
        return array.stack([ones, zeros, -x, zeros, ones, -y, zeros, zeros], 1)


def rotate(images: Any, angles: Any, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    """Turns the images anticlockwise about their centres, by one angle or one for each."""
    with name_scope(name, "rotate"):
        images = convert_to_tensor(images)
        height, width = (math.cast(size, float32) for size in sizes_of(_as_batch(images))[1:3])
        return transform(images, angles_to_projective_transforms(angles, height, width), interpolation)


def translate(images: Any, translations: Any, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    """Moves the images by one [dx, dy], or one for each."""
    with name_scope(name, "translate"):
        return transform(images, translations_to_projective_transforms(translations), interpolation)


def flat_transforms_to_matrices(transforms: Any) -> Tensor:
    transforms = convert_to_tensor(transforms, name="transforms")
    if transforms.shape.rank not in (1, 2):
        raise ValueError(f"Transforms should be 1D or 2D, not {transforms!r}")
    return as_matrices(transforms)


def matrices_to_flat_transforms(transform_matrices: Any) -> Tensor:
    matrices = convert_to_tensor(transform_matrices, name="transform_matrices")
    if matrices.shape.rank not in (2, 3):
        raise ValueError(f"Matrices should be 2D or 3D, not {matrices!r}")
    return as_rows(matrices)


def compose_transforms(*transforms: Any) -> Tensor:
    """The one transform that has the effect of applying these in turn."""
    with name_scope("compose_transforms"):
        return as_rows(functools.reduce(math.matmul, map(flat_transforms_to_matrices, transforms)))
