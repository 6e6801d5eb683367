"""Dropout, with the masks that TensorFlow draws for the same seeds."""

from __future__ import annotations

import numbers
from typing import Any

from graphjit.graph import Tensor, TensorShape, constant_value, convert_to_tensor, is_tensor, name_scope
from graphjit.ops import array, math
from graphjit.ops.array.operands import either
from graphjit.ops.random import random_uniform


def _mask_shape(x: Tensor, noise_shape: Any) -> Any:
    if noise_shape is None:
        return array.shape(x)
    if is_tensor(noise_shape):
        return noise_shape
    sizes = noise_shape.as_list() if isinstance(noise_shape, TensorShape) else list(noise_shape)
    open_axes = [axis for axis, size in enumerate(sizes) if size is None]
    if open_axes and x.shape.rank not in (None, len(sizes)):
        raise ValueError(f"The noise_shape {sizes} has a None, so it needs one size for each axis of {x!r}")
    for axis in open_axes:
        known = x.shape[axis].value
        sizes[axis] = array.shape(x)[axis] if known is None else known
    return sizes


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """Zeroes each element with probability `rate`, or `1 - keep_prob`, and scales the rest up to keep the mean.

    The mask has `noise_shape` and is broadcast; a None there stands for the size that x has.
    """
    if either("keep_prob", keep_prob, "rate", rate) is None:
        raise ValueError("dropout needs a rate or a keep_prob")
    if rate is None:
        try:
            rate = 1.0 - keep_prob
        except TypeError:
            raise ValueError(f"keep_prob must be a float or a float tensor, not {keep_prob!r}") from None
    if isinstance(rate, numbers.Real) and not 0 <= float(rate) < 1:
        raise ValueError(f"The rate of dropout, 1 - keep_prob, must be in [0, 1), but is {rate}")
    with name_scope(name, "dropout", [x]):
        x = convert_to_tensor(x, name="x")
        dtype = x.dtype.base_dtype
        if not dtype.is_floating:
            raise ValueError(f"dropout scales its input, which must therefore hold floats: {x!r}")
        if isinstance(rate, numbers.Real) and rate == 0:
            return x
        rate = convert_to_tensor(rate, dtype, "rate")
        rate.shape.assert_has_rank(0)
        if constant_value(rate) == 0:
            return x
        noise = random_uniform(_mask_shape(x, noise_shape), dtype=dtype, seed=seed)
        scale = 1 / (1 - rate)
        kept = noise >= rate
        result = x * scale * math.cast(kept, dtype)
        result.set_shape(x.shape)
        return result
