"""`python.framework.tensor_spec.BoundedTensorSpec`, with which reinforcement learning describes actions."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import TensorShape, broadcast_shape
from graphjit.graph.specs import TensorSpec


class BoundedTensorSpec(TensorSpec):
    """The bounds are inclusive, and broadcast to the shape."""

    __slots__ = ("_maximum", "_minimum")

    def __init__(self, shape: Any, dtype: Any, minimum: Any, maximum: Any, name: str | None = None) -> None:
        super().__init__(shape, dtype, name)
        self._minimum, self._maximum = self._bound("minimum", minimum), self._bound("maximum", maximum)

    def _bound(self, what: str, value: Any) -> np.ndarray:
        if value is None:
            raise ValueError(f"{what} must be provided")
        bound = np.array(value, self.dtype.as_numpy_dtype)
        try:
            broadcast_shape(self.shape, TensorShape(bound.shape))
        except ValueError:
            raise ValueError(f"{what} is not compatible with shape {self.shape}: its own is {bound.shape}") from None
        bound.flags.writeable = False
        return bound

    minimum = property(lambda self: self._minimum)
    maximum = property(lambda self: self._maximum)

    @classmethod
    def from_spec(cls, spec: Any, name: str | None = None) -> BoundedTensorSpec:
        """A spec that has no bounds gets those of its dtype."""
        bounds = (spec.minimum, spec.maximum) if hasattr(spec, "minimum") else (spec.dtype.min, spec.dtype.max)
        return cls(spec.shape, spec.dtype, *bounds, name or spec.name)

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, BoundedTensorSpec) and super().__eq__(other)):
            return False
        return np.allclose(self.minimum, other.minimum) and np.allclose(self.maximum, other.maximum)

    __hash__ = TensorSpec.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedTensorSpec, (self.shape, self.dtype, self.minimum, self.maximum, self.name)

    def __repr__(self) -> str:
        return f"Bounded{super().__repr__()[:-1]}, minimum={self.minimum!r}, maximum={self.maximum!r})"
