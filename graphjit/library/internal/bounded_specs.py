"""BoundedTensorSpec, with which libraries for reinforcement learning describe observations and actions."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import TensorShape, as_dtype
from graphjit.graph.shapes import broadcast_shape
from graphjit.graph.specs import TensorSpec


class BoundedTensorSpec(TensorSpec):
    """A TensorSpec with inclusive bounds, each of which broadcasts to its shape."""

    __slots__ = ("_maximum", "_minimum")

    def __init__(self, shape: Any, dtype: Any, minimum: Any, maximum: Any, name: str | None = None) -> None:
        super().__init__(shape, dtype, name)
        if minimum is None or maximum is None:
            raise ValueError(f"minimum and maximum must be provided, but they are {minimum} and {maximum}")
        self._minimum, self._maximum = self._bound("minimum", minimum), self._bound("maximum", maximum)

    def _bound(self, name: str, value: Any) -> np.ndarray:
        bound = np.array(value, self.dtype.as_numpy_dtype)
        try:
            broadcast_shape(TensorShape(bound.shape), self.shape)
        except ValueError:
            raise ValueError(f"{name} is not compatible with shape {self.shape}: it has {bound.shape}") from None
        bound.flags.writeable = False
        return bound

    minimum = property(lambda self: self._minimum)
    maximum = property(lambda self: self._maximum)

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> BoundedTensorSpec:
        """A spec without bounds gets those of its dtype."""
        dtype = as_dtype(spec.dtype)
        bounds = (spec.minimum, spec.maximum) if hasattr(spec, "minimum") else (dtype.min, dtype.max)
        return BoundedTensorSpec(spec.shape, dtype, *bounds, name or spec.name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BoundedTensorSpec) or not super().__eq__(other):
            return False
        return bool(np.allclose(self.minimum, other.minimum) and np.allclose(self.maximum, other.maximum))

    __hash__ = TensorSpec.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedTensorSpec, (self.shape, self.dtype, self.minimum, self.maximum, self.name)

    def __repr__(self) -> str:
        return f"Bounded{super().__repr__()[:-1]}, minimum={self.minimum!r}, maximum={self.maximum!r})"
