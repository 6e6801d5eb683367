"""Changes of hue, saturation and value as one linear map, in the YIQ colour space."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build, convert_to_tensor, float32, name_scope
from graphjit.library.image.colours import convert_image_dtype
from graphjit.ops.random import random_uniform


def adjust_hsv_in_yiq(
    image: Any, delta_hue: Any = 0, scale_saturation: Any = 1, scale_value: Any = 1, name: str | None = None
) -> Tensor:
    """Turns the hue of RGB images by `delta_hue` radians, and scales their saturation and value."""
    with name_scope(name, "adjust_hsv_in_yiq", [image]):
        image = convert_to_tensor(image, name="image")
        floats = convert_image_dtype(image, float32)
        return convert_image_dtype(
            build("AdjustHsvInYiq", floats, delta_hue, scale_saturation, scale_value), image.dtype
        )


def random_hsv_in_yiq(
    image: Any, max_delta_hue: float = 0, lower_saturation: float = 1, upper_saturation: float = 1,
    lower_value: float = 1, upper_value: float = 1, seed: int | None = None,
) -> Tensor:  # fmt: skip
    """`adjust_hsv_in_yiq` by amounts that are uniform within these bounds."""
    if max_delta_hue < 0 or not 0 <= lower_saturation <= upper_saturation or not 0 <= lower_value <= upper_value:
        raise ValueError("The bounds must be non-negative, and no lower one may be above its upper one")
    bounds = (-max_delta_hue, max_delta_hue), (lower_saturation, upper_saturation), (lower_value, upper_value)
    hue, saturation, value = (a if a == b else random_uniform([], a, b, seed=seed) for a, b in bounds)
    return adjust_hsv_in_yiq(image, hue, saturation, value)
