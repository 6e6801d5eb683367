"""Changes of dtype, colour space and tone. Float images range over [0, 1], and integer ones over [0, their maximum]."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, as_dtype, build, constant, convert_to_tensor, float16, float32, is_tensor, name_scope
from graphjit.library.image.arguments import checked_image, provided
from graphjit.ops import array, math, nn, random

_GREY = [0.2989, 0.5870, 0.1140]
# A row for each channel of the input.
_TO_YIQ = [[0.299, 0.59590059, 0.2115], [0.587, -0.27455667, -0.52273617], [0.114, -0.32134392, 0.31119955]]
_FROM_YIQ = [[1, 1, 1], [0.95598634, -0.27201283, -1.10674021], [0.6208248, -0.64720424, 1.70423049]]
_TO_YUV = [[0.299, -0.14714119, 0.61497538], [0.587, -0.28886916, -0.51496512], [0.114, 0.43601035, -0.10001026]]
_FROM_YUV = [[1, 1, 1], [0, -0.394642334, 2.03206185], [1.13988303, -0.58062185, 0]]


def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False, name: str | None = None) -> Tensor:
    """Casts, and rescales to the range of the new dtype. With `saturate`, what lies beyond that range is clipped."""
    image, new = convert_to_tensor(image, name="image"), as_dtype(dtype).base_dtype
    old, cast = image.dtype.base_dtype, math.saturate_cast if saturate else math.cast
    if old is new:
        return array.identity(image, name=name)
    with name_scope(name, "convert_image", [image]) as scope:
        if not new.is_integer:
            if not old.is_integer:
                return math.cast(image, new, name=scope)
            return math.multiply(math.cast(image, new), 1.0 / old.max, name=scope)
        if not old.is_integer:
            return cast(math.multiply(image, new.max + 0.5), new, name=scope)
        if old.max > new.max:
            return cast(math.div(image, (int(old.max) + 1) // (int(new.max) + 1)), new, name=scope)
        return math.multiply(cast(image, new), (int(new.max) + 1) // (int(old.max) + 1), name=scope)


def _adjusted(
    image: Any, change: Callable[[Tensor, str], Tensor], title: str, name: str | None = None, saturate: bool = False
) -> Tensor:
    """`change(the image as floats, the name scope)`, back in the image's dtype."""
    with name_scope(name, title, [image]) as scope:
        image = convert_to_tensor(image, name="image")
        dtype = image.dtype.base_dtype
        floats = image if dtype in (float16, float32) else convert_image_dtype(image, float32)
        return convert_image_dtype(change(floats, scope), dtype, saturate)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Adds `delta`, which is on the scale of a float image."""

    def change(x: Tensor, scope: str) -> Tensor:
        return math.add(x, math.cast(delta, x.dtype.base_dtype), name=scope)

    return _adjusted(image, change, "adjust_brightness", saturate=True)


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Scales each pixel's distance from the mean of its channel."""

    def change(x: Tensor, scope: str) -> Tensor:
        return build("AdjustContrastv2", x, contrast_factor, name=scope)

    return _adjusted(images, change, "adjust_contrast", saturate=True)


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """`gain * image ** gamma`."""

    def change(x: Tensor, _: str) -> Tensor:
        return gain * provided(x, (gamma >= 0, "Gamma should be a non-negative real number")) ** gamma

    return _adjusted(image, change, "adjust_gamma", saturate=True)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turns the hue of RGB pixels by that fraction of the circle."""
    return _adjusted(image, lambda x, _: build("AdjustHue", x, delta), "adjust_hue", name)


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Scales the saturation of RGB pixels, up to 1 at most."""
    return _adjusted(image, lambda x, _: build("AdjustSaturation", x, saturation_factor), "adjust_saturation", name)


def _random_delta(max_delta: Any, seed: int | None, limit: float = float("inf")) -> Tensor:
    if not is_tensor(max_delta) and not 0 <= max_delta <= limit:
        raise ValueError(f"max_delta must be in [0, {limit}], but is {max_delta}")
    return random.random_uniform([], -max_delta, max_delta, seed=seed)


def _random_factor(lower: float, upper: float, seed: int | None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"The bounds must satisfy 0 <= lower < upper, but are {lower} and {upper}")
    return random.random_uniform([], lower, upper, seed=seed)


def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    return adjust_brightness(image, _random_delta(max_delta, seed))


def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    return adjust_contrast(image, _random_factor(lower, upper, seed))


def random_hue(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    return adjust_hue(image, _random_delta(max_delta, seed, limit=0.5))


def random_saturation(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    return adjust_saturation(image, _random_factor(lower, upper, seed))


def per_image_standardization(image: Any) -> Tensor:
    """Float32 with mean 0 and variance 1 in each image. The divisor is at least one over the root of its size."""
    with name_scope(None, "per_image_standardization", [image]) as scope:
        image, axes = checked_image(image), [-1, -2, -3]
        count, image = math.reduce_prod(array.shape(image)[-3:]), math.cast(image, float32)
        mean, mean_square = (math.reduce_mean(x, axes, keepdims=True) for x in (image, math.square(image)))
        spread = math.maximum(
            math.sqrt(nn.relu(mean_square - math.square(mean))), math.rsqrt(math.cast(count, float32))
        )
        return math.div(image - mean, spread, name=scope)


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    return build("RGBToHSV", images, name=name)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    return build("HSVToRGB", images, name=name)


def _mixed(images: Any, matrix: Any) -> Tensor:
    images = convert_to_tensor(images, name="images")
    return math.tensordot(images, constant(matrix, images.dtype.base_dtype), [[-1], [0]])


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """The luminance, as one channel."""
    with name_scope(name, "rgb_to_grayscale", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        grey = array.expand_dims(_mixed(convert_image_dtype(images, float32), _GREY), -1)
        return convert_image_dtype(grey, images.dtype, name=scope)


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """Repeats the one channel three times."""
    with name_scope(name, "grayscale_to_rgb", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        if images.shape.rank in (0, 1):
            raise ValueError(f"A grayscale image must be at least two-dimensional, but the shape is {images.shape}")
        if not images.shape[-1:].is_compatible_with([1]):
            raise ValueError(f"Last dimension of a grayscale image should be size 1, but the shape is {images.shape}")
        return array.concat([images] * 3, -1, name=scope)


def rgb_to_yiq(images: Any) -> Tensor:
    return _mixed(images, _TO_YIQ)


def yiq_to_rgb(images: Any) -> Tensor:
    return _mixed(images, _FROM_YIQ)


def rgb_to_yuv(images: Any) -> Tensor:
    return _mixed(images, _TO_YUV)


def yuv_to_rgb(images: Any) -> Tensor:
    return _mixed(images, _FROM_YUV)
