"""Flips, turns, crops and pads. Each takes an image [height, width, channels] or a batch of them."""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import Tensor, build, constant_value, convert_to_tensor, float64, int32, is_tensor, name_scope
from graphjit.library.control_flow import cond, switch_case
from graphjit.library.image.arguments import checked_image, is_batch, provided, sizes_of, static
from graphjit.ops import array, math, random
from graphjit.ops.array.operands import either

_ROWS, _COLUMNS = 0, 1


def _flip(image: Any, axis: int, title: str) -> Tensor:
    with name_scope(None, title, [image]):
        image = checked_image(image)
        return array.reverse(image, [axis + is_batch(image)])


def flip_left_right(image: Any) -> Tensor:
    return _flip(image, _COLUMNS, "flip_left_right")


def flip_up_down(image: Any) -> Tensor:
    return _flip(image, _ROWS, "flip_up_down")


def _random_flip(image: Any, axis: int, seed: int | None, title: str) -> Tensor:
    with name_scope(None, title, [image]) as scope:
        image = checked_image(image)
        if not is_batch(image):
            chosen = random.random_uniform([], 0, 1.0, seed=seed) < 0.5
            return cond(chosen, lambda: array.reverse(image, [axis]), lambda: image, name=scope)
        count = array.shape(image)[0]
        draws = array.reshape(random.random_uniform([count], 0, 1.0, seed=seed), [count, 1, 1, 1])
        flipped = math.cast(math.round(draws), image.dtype.base_dtype)
        return flipped * array.reverse(image, [axis + 1]) + (1 - flipped) * image


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Mirrors each image with a probability of one half."""
    return _random_flip(image, _COLUMNS, seed, "random_flip_left_right")


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    """Turns each image upside down with a probability of one half."""
    return _random_flip(image, _ROWS, seed, "random_flip_up_down")


def _transposed(image: Tensor) -> Tensor:
    return array.transpose(image, [0, 2, 1, 3] if is_batch(image) else [1, 0, 2])


def transpose(image: Any, name: str | None = None) -> Tensor:
    """Swaps the height and the width."""
    with name_scope(name, "transpose", [image]):
        return _transposed(checked_image(image))


def _turned(image: Tensor, quarters: int) -> Tensor:
    reversed_axes = [[], [_COLUMNS], [_ROWS, _COLUMNS], [_ROWS]][quarters]
    image = array.reverse(image, [axis + is_batch(image) for axis in reversed_axes]) if quarters else image
    return _transposed(image) if quarters % 2 else image


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """Turns counter-clockwise by k quarters."""
    with name_scope(name, "rot90", [image, k]):
        image, k = checked_image(image), convert_to_tensor(k, int32, "k")
        k.shape.assert_has_rank(0)
        is_batch(image)
        if (known := constant_value(k)) is not None:
            return _turned(image, int(known) % 4)
        return switch_case(k % 4, [functools.partial(_turned, image, quarters) for quarters in range(4)])


def _window(image: Tensor, top: Any, left: Any, height: Any, width: Any) -> Tensor:
    batch = int(is_batch(image))
    begin, size = [0] * batch + [top, left, 0], [-1] * batch + [height, width, -1]
    window = array.slice(image, array.stack(begin), array.stack(size))
    window.set_shape([*image.shape[:batch], static(height), static(width), image.shape[-1]])
    return window


def _height_and_width(image: Tensor) -> list[Any]:
    is_batch(image)
    return sizes_of(image)[-3:-1]


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """The window of that size whose top left corner is at the offsets."""
    with name_scope(None, "crop_to_bounding_box", [image]):
        image = checked_image(image)
        height, width = _height_and_width(image)
        image = provided(
            image,
            (offset_height >= 0, "offset_height must be >= 0"),
            (offset_width >= 0, "offset_width must be >= 0"),
            (target_height > 0, "target_height must be > 0"),
            (target_width > 0, "target_width must be > 0"),
            (offset_height + target_height <= height, "The image's height must be >= target + offset"),
            (offset_width + target_width <= width, "The image's width must be >= target + offset"),
        )
        return _window(image, offset_height, offset_width, target_height, target_width)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    """Zeros of the target size, with the image's top left corner at the offsets."""
    with name_scope(None, "pad_to_bounding_box", [image]):
        image = checked_image(image)
        (height, width), batch = _height_and_width(image), int(is_batch(image))
        below, beside = target_height - offset_height - height, target_width - offset_width - width
        image = provided(
            image,
            (offset_height >= 0, "offset_height must be >= 0"),
            (offset_width >= 0, "offset_width must be >= 0"),
            (below >= 0, "The image's height must be <= target - offset"),
            (beside >= 0, "The image's width must be <= target - offset"),
        )
        amounts = array.stack([0, 0] * batch + [offset_height, below, offset_width, beside, 0, 0])
        padded = array.pad(image, array.reshape(amounts, [-1, 2]))
        padded.set_shape([*image.shape[:batch], static(target_height), static(target_width), image.shape[-1]])
        return padded


def central_crop(image: Any, central_fraction: float) -> Tensor:
    """The middle part, with that fraction of the height and of the width."""

    def margin(size: Any) -> Any:
        if not is_tensor(size):
            return int((size - size * central_fraction) / 2)
        exact = math.cast(size, float64)
        return math.cast((exact - exact * central_fraction) / 2, int32)

    with name_scope(None, "central_crop", [image]):
        image = convert_to_tensor(image, name="image")
        if not 0 < central_fraction <= 1:
            raise ValueError(f"central_fraction must be within (0, 1], but is {central_fraction}")
        if central_fraction == 1:
            return image
        height, width = _height_and_width(image := checked_image(image))
        top, left = margin(height), margin(width)
        return _window(image, top, left, height - 2 * top, width - 2 * left)


def _positive_part(size: Any) -> Any:
    return math.maximum(size, 0) if is_tensor(size) else max(size, 0)


def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """Centres the image in the target size: an axis that is too long is cropped, and one too short gets zeros."""
    with name_scope(None, "resize_image_with_crop_or_pad", [image]):
        image = convert_to_tensor(image, name="image")
        batch = is_batch(image)
        images = provided(
            checked_image(image if batch else array.expand_dims(image, 0)),
            (target_height > 0, "target_height must be > 0"),
            (target_width > 0, "target_width must be > 0"),
        )
        sizes = _height_and_width(images)
        excess = [size - target for size, target in zip(sizes, (target_height, target_width))]
        kept = [size - _positive_part(amount) for size, amount in zip(sizes, excess)]
        top, left, above, beside = (_positive_part(sign * amount // 2) for sign in (1, -1) for amount in excess)
        images = crop_to_bounding_box(images, top, left, *kept)
        images = array.identity(pad_to_bounding_box(images, above, beside, target_height, target_width))
        return images if batch else array.squeeze(images, [0])


def extract_patches(images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None) -> Tensor:
    """The windows that a convolution would see, each flattened into the last axis."""
    return build("ExtractImagePatches", images, ksizes=sizes, strides=strides, rates=rates, padding=padding, name=name)


def extract_image_patches(
    images: Any, ksizes: Any = None, strides: Any = None, rates: Any = None, padding: Any = None,
    name: str | None = None, sizes: Any = None,
) -> Tensor:  # fmt: skip
    """The older spelling of `extract_patches`."""
    return extract_patches(images, either("sizes", sizes, "ksizes", ksizes), strides, rates, padding, name)
