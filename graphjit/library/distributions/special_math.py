"""The standard normal's distribution function, its logarithm and its inverse, accurate far into the tails."""

from __future__ import annotations

from math import inf, log, pi, prod, sqrt
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, float64, name_scope
from graphjit.ops import array, math

HALF_LOG_TWO_PI = 0.5 * log(2 * pi)
_ROOT_HALF = sqrt(0.5)


def _floats(x: Any) -> Tensor:
    x = convert_to_tensor(x, name="x")
    if x.dtype.base_dtype not in (float32, float64):
        raise TypeError(f"Expected float32 or float64, but got {x.dtype.name}")
    return x


def ndtr(x: Any, name: str = "ndtr") -> Tensor:
    """P[X <= x]"""
    with name_scope(name, values=[x]):
        return 0.5 * math.erfc(_floats(x) * -_ROOT_HALF)


def log_ndtr(x: Any, series_order: int = 3, name: str = "log_ndtr") -> Tensor:
    """log P[X <= x]. Far to the left it is an asymptotic series of `series_order` terms."""
    if not 0 <= series_order <= 30:
        raise ValueError(f"series_order must be from 0 to 30, not {series_order}")
    with name_scope(name, values=[x]):
        x = _floats(x)
        border = -20 if x.dtype.base_dtype is float64 else -10
        # Each branch sees only values that it suits, so that none puts NaN into the gradient.
        is_far, is_right = x <= border, x > 0
        far = array.where(is_far, x, border * array.ones_like(x))
        terms = [(-1) ** k * float(prod(range(1, 2 * k, 2))) for k in range(series_order, -1, -1)]
        series = math.polyval([convert_to_tensor(term, x.dtype.base_dtype) for term in terms], 1 / math.square(far))
        left = -0.5 * math.square(far) - math.log(-far) - HALF_LOG_TWO_PI + math.log(series)
        tail = ndtr(array.where(is_far, array.zeros_like(x), array.where(is_right, -x, x)))
        middle = math.log(array.where(is_right, array.ones_like(x), tail))
        return array.where(is_far, left, array.where(is_right, math.log1p(-tail), middle))


def ndtri(p: Any, name: str = "ndtri") -> Tensor:
    """The x for which P[X <= x] is p: a guess (Abramowitz and Stegun, 26.2.23), refined by Halley's method."""
    with name_scope(name, values=[p]):
        p = _floats(p)
        wide = math.cast(p, float64)
        is_upper, is_beyond = wide > 0.5, (wide <= 0) | (wide >= 1)
        sign = 1 - 2 * math.cast(is_upper, float64)
        tail = array.where(is_beyond, 0.5 * array.ones_like(wide), array.where(is_upper, 1 - wide, wide))
        t = math.sqrt(-2 * math.log(array.stop_gradient(tail)))
        x = (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t
        for _ in range(2):
            excess = array.where(tail > 0.25, 0.5 * math.erf(x * _ROOT_HALF) + (0.5 - tail), ndtr(x) - tail)
            step = excess / math.exp(-0.5 * math.square(x) - HALF_LOG_TWO_PI)
            x -= step / (1 + 0.5 * x * step)
        return math.cast(sign * array.where(is_beyond, -inf * array.ones_like(x), x), p.dtype.base_dtype)


def erfinv(x: Any, name: str = "erfinv") -> Tensor:
    """The inverse of erf."""
    with name_scope(name, values=[x]):
        return ndtri((_floats(x) + 1) / 2) * _ROOT_HALF
