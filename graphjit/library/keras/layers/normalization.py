"""Batch and layer normalisation."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape
from graphjit.library.keras.engine.base_layer import Layer, resolved
from graphjit.library.keras.layers.adapted import Adapted, Elementwise
from graphjit.library.layers import normalization
from graphjit.ops import array, nn


class BatchNormalization(Adapted, normalization.BatchNormalization, Layer):
    """Its moving statistics change only in runs that include its `updates`, which are not in UPDATE_OPS."""

    supports_masking = True

    def _setting_names(self) -> list[str]:
        unused = {"fused", "adjustment"} | (set() if self.renorm else {"renorm", "renorm_clipping", "renorm_momentum"})
        unused |= set() if self.virtual_batch_size else {"virtual_batch_size"}
        return [name for name in super()._setting_names() if name not in unused]

    def call(self, inputs: Any, training: Any = None) -> Any:
        return super().call(inputs, training)


class LayerNormalization(Elementwise):
    """Normalises each example over `axis`."""

    def __init__(
        self, axis: Any = -1, epsilon: float = 1e-3, center: bool = True, scale: bool = True,
        beta_initializer: Any = "zeros", gamma_initializer: Any = "ones", beta_regularizer: Any = None,
        gamma_regularizer: Any = None, beta_constraint: Any = None, gamma_constraint: Any = None,
        trainable: bool = True, name: str | None = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        options = {key: value for key, value in locals().items() if key.startswith(("beta", "gamma"))}
        vars(self).update(resolved(options))
        super().__init__(trainable, name, **kwargs)
        self.axis, self.epsilon, self.center, self.scale = axis, epsilon, center, scale

    def build(self, input_shape: Any) -> None:
        shape = as_shape(input_shape).as_list()
        given = [self.axis] if isinstance(self.axis, int) else self.axis
        self.axis = [axis % len(shape) for axis in given if -len(shape) <= axis < len(shape)]
        if len(set(self.axis)) != len(given):
            raise ValueError(f"axis must name distinct axes of an input of shape {shape}, but is {given}")
        self._spread = [size if axis in self.axis else 1 for axis, size in enumerate(shape)]
        sizes = [shape[axis] for axis in self.axis]
        self.gamma = self._add_configured("gamma", sizes) if self.scale else None
        self.beta = self._add_configured("beta", sizes) if self.center else None
        self.built = True

    def call(self, inputs: Any) -> Any:
        mean, variance = nn.moments(inputs, self.axis, keepdims=True)
        beta, gamma = (None if v is None else array.reshape(v, self._spread) for v in (self.beta, self.gamma))
        return nn.batch_normalization(inputs, mean, variance, beta, gamma, self.epsilon)
