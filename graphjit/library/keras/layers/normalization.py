"""Batch and layer normalisation."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras.core_layers.bases import Elementwise
from graphjit.library.keras.core_layers.normalization import BatchNormalization
from graphjit.library.keras.engine import configs
from graphjit.ops import array, nn

__all__ = ["BatchNormalization", "LayerNormalization"]


class LayerNormalization(Elementwise):
    """Normalises each example over `axis`."""

    def __init__(
        self, axis: Any = -1, epsilon: float = 1e-3, center: bool = True, scale: bool = True,
        beta_initializer: Any = "zeros", gamma_initializer: Any = "ones", beta_regularizer: Any = None,
        gamma_regularizer: Any = None, beta_constraint: Any = None, gamma_constraint: Any = None,
        trainable: bool = True, name: str | None = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(trainable, name, **kwargs)
        if not isinstance(axis, int | list | tuple):
            raise ValueError(f"Expected an int or a list/tuple of ints as the axis, not {axis!r}")
        self.axis, self.epsilon, self.center, self.scale = axis, epsilon, center, scale
        self._configure_weight("beta", beta_initializer, beta_regularizer, beta_constraint)
        self._configure_weight("gamma", gamma_initializer, gamma_regularizer, gamma_constraint)

    def get_config(self) -> dict[str, Any]:
        settings = configs.entries(self, "axis", "epsilon", "center", "scale")
        return super().get_config() | settings | configs.weight_entries(self, "beta", "gamma")

    def build(self, input_shape: Any) -> None:
        shape = as_shape(input_shape).as_list()
        given = [self.axis] if isinstance(self.axis, int) else self.axis
        if outside := [axis for axis in given if not -len(shape) <= axis < len(shape)]:
            raise ValueError(f"Invalid axis: {outside[0]}, for an input of shape {shape}")
        self.axis = [axis % len(shape) for axis in given]
        if len(set(self.axis)) != len(given):
            raise ValueError(f"Duplicate axis: {given}")
        self._spread = [size if axis in self.axis else 1 for axis, size in enumerate(shape)]
        sizes = [shape[axis] for axis in self.axis]
        self.gamma = self._add_configured("gamma", sizes) if self.scale else None
        self.beta = self._add_configured("beta", sizes) if self.center else None
        self.built = True

    def call(self, inputs: Any) -> Any:
        mean, variance = nn.moments(inputs, self.axis, keepdims=True)
        beta, gamma = (None if v is None else array.reshape(v, self._spread) for v in (self.beta, self.gamma))
        return nn.batch_normalization(inputs, mean, variance, beta, gamma, self.epsilon)
