"""Activations as layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras import activations, backend
from graphjit.library.keras.core_layers.bases import Elementwise
from graphjit.library.keras.engine import configs
from graphjit.ops import math, nn


class Activation(Elementwise):
    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.activation = activations.get(activation)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "activation")

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)


class ReLU(Elementwise):
    def __init__(self, max_value: Any = None, negative_slope: float = 0, threshold: float = 0, **kwargs: Any) -> None:
        for name, value in ("max_value", max_value or 0), ("negative_slope", negative_slope):
            if value < 0:
                raise ValueError(f"The {name} of Relu layer cannot be negative value: {value}")
        super().__init__(**kwargs)
        self.max_value, self.negative_slope, self.threshold = max_value, negative_slope, threshold

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "max_value", "negative_slope", "threshold")

    def call(self, inputs: Any) -> Any:
        return backend.relu(inputs, self.negative_slope, self.max_value, self.threshold)


class LeakyReLU(Elementwise):
    def __init__(self, alpha: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = alpha

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "alpha")

    def call(self, inputs: Any) -> Any:
        return backend.relu(inputs, self.alpha)


class ELU(Elementwise):
    def __init__(self, alpha: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = alpha

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "alpha")

    def call(self, inputs: Any) -> Any:
        return backend.elu(inputs, self.alpha)


class ThresholdedReLU(Elementwise):
    def __init__(self, theta: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.theta = theta

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "theta")

    def call(self, inputs: Any) -> Any:
        return inputs * math.cast(inputs > self.theta, inputs.dtype)


class Softmax(Elementwise):
    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axis = axis

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "axis")

    def call(self, inputs: Any) -> Any:
        return nn.softmax(inputs, self.axis)


class PReLU(Elementwise):
    """A leaky ReLU that learns a slope for each element of an example, shared along `shared_axes`."""

    def __init__(
        self, alpha_initializer: Any = "zeros", alpha_regularizer: Any = None, alpha_constraint: Any = None,
        shared_axes: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self._configure_weight("alpha", alpha_initializer, alpha_regularizer, alpha_constraint)
        self.shared_axes = [shared_axes] if isinstance(shared_axes, int) else shared_axes

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "shared_axes")
        return super().get_config() | settings | configs.weight_entries(self, "alpha")

    def build(self, input_shape: Any) -> None:
        sizes = as_shape(input_shape).as_list()[1:]
        for axis in self.shared_axes or ():
            sizes[axis - 1] = 1
        self.alpha = self._add_configured("alpha", sizes)
        self.built = True

    def call(self, inputs: Any) -> Any:
        return nn.relu(inputs) - self.alpha * nn.relu(-inputs)
