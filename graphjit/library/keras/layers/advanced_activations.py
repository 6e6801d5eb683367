"""Activations as layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras import activations, backend
from graphjit.library.keras.engine.base_layer import resolved
from graphjit.library.keras.layers.adapted import Elementwise
from graphjit.ops import math, nn


class Activation(Elementwise):
    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)


class ReLU(Activation):
    def __init__(self, max_value: Any = None, negative_slope: float = 0, threshold: float = 0, **kwargs: Any) -> None:
        if min(max_value or 0, negative_slope) < 0:
            raise ValueError(f"max_value and negative_slope cannot be negative: {max_value} and {negative_slope}")
        super().__init__(lambda x: backend.relu(x, negative_slope, max_value, threshold), **kwargs)
        self.max_value, self.negative_slope, self.threshold = max_value, negative_slope, threshold


class LeakyReLU(Activation):
    def __init__(self, alpha: float = 0.3, **kwargs: Any) -> None:
        super().__init__(lambda x: backend.relu(x, alpha), **kwargs)
        self.alpha = alpha


class ELU(Activation):
    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(lambda x: backend.elu(x, alpha), **kwargs)
        self.alpha = alpha


class ThresholdedReLU(Activation):
    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(lambda x: x * math.cast(x > theta, x.dtype), **kwargs)
        self.theta = theta


class Softmax(Activation):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(lambda x: nn.softmax(x, axis), **kwargs)
        self.axis = axis


class PReLU(Elementwise):
    """A leaky ReLU that learns a slope for each element of an example, shared along `shared_axes`."""

    def __init__(
        self, alpha_initializer: Any = "zeros", alpha_regularizer: Any = None, alpha_constraint: Any = None,
        shared_axes: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        vars(self).update(resolved({key: value for key, value in locals().items() if key.startswith("alpha_")}))
        self.shared_axes = [shared_axes] if isinstance(shared_axes, int) else shared_axes

    def build(self, input_shape: Any) -> None:
        sizes = as_shape(input_shape).as_list()[1:]
        for axis in self.shared_axes or ():
            sizes[axis - 1] = 1
        self.alpha = self._add_configured("alpha", sizes)
        self.built = True

    def call(self, inputs: Any) -> Any:
        return nn.relu(inputs) - self.alpha * nn.relu(-inputs)
