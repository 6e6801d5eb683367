"""Initializers that scale random weights by the numbers of a layer's inputs and outputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, as_dtype, float32
from graphjit.library.variables.initializers import _fans
from graphjit.ops import random

_TRUNCATION_MAKEUP = 1.3  # contrib's round figure for the variance that truncation takes away


def _floating(dtype: Any) -> Any:
    if not as_dtype(dtype).is_floating:
        raise TypeError(f"Variance scaling cannot initialise the non-floating point type {as_dtype(dtype).name}")
    return dtype


def variance_scaling_initializer(
    factor: float = 2.0, mode: str = "FAN_IN", uniform: bool = False, seed: int | None = None, dtype: Any = float32
) -> Callable[..., Tensor]:
    """Values with variance `factor` over the number of inputs, of outputs, or their mean."""
    if mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        raise TypeError(f"mode must be 'FAN_IN', 'FAN_OUT' or 'FAN_AVG', not {mode!r}")
    _floating(dtype)

    def initializer(shape: Any, dtype: Any = dtype, partition_info: Any = None) -> Tensor:
        inputs, outputs = _fans(shape)
        count = {"FAN_IN": inputs, "FAN_OUT": outputs, "FAN_AVG": (inputs + outputs) / 2}[mode] or 1
        if uniform:
            limit = math.sqrt(3.0 * factor / count)
            return random.random_uniform(shape, -limit, limit, _floating(dtype), seed)
        stddev = math.sqrt(_TRUNCATION_MAKEUP * factor / count)
        return random.truncated_normal(shape, 0.0, stddev, _floating(dtype), seed)

    return initializer


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: Any = float32) -> Callable[..., Tensor]:
    """Glorot and Bengio's initializer."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


xavier_initializer_conv2d = xavier_initializer
