"""`tf.keras.constraints`: projections that an optimizer applies to a weight after each update."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.backend import epsilon
from graphjit.library.keras.engine import lookup
from graphjit.ops import math


def _norms(w: Any, axis: Any) -> Any:
    return math.sqrt(math.reduce_sum(math.square(w), axis, keepdims=True))


class Constraint:
    def __call__(self, w: Any) -> Any:
        return w

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))


class NonNeg(Constraint):
    def __call__(self, w: Any) -> Any:
        return w * math.cast(w >= 0.0, w.dtype.base_dtype)


class UnitNorm(Constraint):
    def __init__(self, axis: Any = 0) -> None:
        self.axis = axis

    def __call__(self, w: Any) -> Any:
        return w / (epsilon() + _norms(w, self.axis))


class MaxNorm(Constraint):
    def __init__(self, max_value: float = 2, axis: Any = 0) -> None:
        self.max_value, self.axis = max_value, axis

    def __call__(self, w: Any) -> Any:
        return MinMaxNorm(0.0, self.max_value, axis=self.axis)(w)


class MinMaxNorm(Constraint):
    """Moves each norm the fraction `rate` of the way into its range."""

    def __init__(self, min_value: float = 0.0, max_value: float = 1.0, rate: float = 1.0, axis: Any = 0) -> None:
        self.min_value, self.max_value, self.rate, self.axis = min_value, max_value, rate, axis

    def __call__(self, w: Any) -> Any:
        norms = _norms(w, self.axis)
        wanted = self.rate * math.clip_by_value(norms, self.min_value, self.max_value) + (1 - self.rate) * norms
        return w * (wanted / (epsilon() + norms))


max_norm, min_max_norm, non_neg, unit_norm = MaxNorm, MinMaxNorm, NonNeg, UnitNorm
maxnorm, nonneg, unitnorm = MaxNorm, NonNeg, UnitNorm


def serialize(constraint: Any) -> Any:
    return lookup.serialize(constraint)


def deserialize(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    return lookup.look_up(config, globals(), "constraint", instantiate=True, custom_objects=custom_objects)


def get(identifier: Any) -> Any:
    return deserialize(identifier)
