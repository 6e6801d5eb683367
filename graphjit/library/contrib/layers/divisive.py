"""Generalised divisive normalisation, which learned image compression uses."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorShape, as_shape, convert_to_tensor
from graphjit.library.autodiff.custom import custom_gradient
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.layers.base import Layer
from graphjit.library.variables.initializers import Constant
from graphjit.ops import array, math


def _at_least(x: Any, bound: float) -> Tensor:
    """Below the bound, a gradient still passes if it would raise the value."""

    @custom_gradient
    def bounded(x: Tensor) -> Any:
        return math.maximum(x, bound), lambda grad: grad * math.cast((x >= bound) | (grad < 0), grad.dtype)

    return bounded(convert_to_tensor(x))


class GDN(Layer):
    """Divides channel i by `sqrt(beta[i] + sum(gamma[j, i] * x[j] ** 2))`, or with `inverse` multiplies by it."""

    def __init__(
        self, inverse: bool = False, beta_min: float = 1e-6, gamma_init: float = 0.1, reparam_offset: float = 2**-18,
        data_format: str = "channels_last", activity_regularizer: Any = None, trainable: bool = True, name: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(trainable=trainable, name=name, activity_regularizer=activity_regularizer, **kwargs)
        if data_format not in ("channels_first", "channels_last"):
            raise ValueError(f"Unsupported `data_format` for GDN layer: {data_format!r}")
        self.inverse, self.data_format, self.input_spec = inverse, data_format, InputSpec(min_ndim=3, max_ndim=5)
        self._beta_min, self._gamma_init, self._pedestal = beta_min, gamma_init, reparam_offset**2

    def _parameter(self, name: str, start: np.ndarray, least: float) -> Tensor:
        """The variable holds a square root, so that small values take small steps."""
        root = self.add_variable(f"reparam_{name}", start.shape, initializer=Constant(np.sqrt(start + self._pedestal)))
        return math.square(_at_least(root, (least + self._pedestal) ** 0.5)) - self._pedestal

    def build(self, input_shape: Any) -> None:
        shape, axis = as_shape(input_shape), 1 if self.data_format == "channels_first" else -1
        if (channels := shape[axis].value) is None:
            raise ValueError(
                f"The channel dimension of the inputs to `GDN` must be defined, but their shape is {shape}"
            )
        self.input_spec = InputSpec(ndim=shape.rank, axes={axis: channels})
        self.beta = self._parameter("beta", np.ones(channels), self._beta_min)
        self.gamma = self._parameter("gamma", self._gamma_init * np.eye(channels), 0)
        self.built = True

    def call(self, inputs: Any) -> Tensor:
        last = len(inputs.shape) - 1
        swap = [0, last, *range(2, last), 1] if self.data_format == "channels_first" else list(range(last + 1))
        squares = array.transpose(math.square(inputs), swap)
        norms = array.transpose(math.sqrt(math.tensordot(squares, self.gamma, 1) + self.beta), swap)
        return inputs * norms if self.inverse else inputs / norms

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return as_shape(input_shape)


def gdn(
    inputs: Any, inverse: bool = False, beta_min: float = 1e-6, gamma_init: float = 0.1, reparam_offset: float = 2**-18,
    data_format: str = "channels_last", activity_regularizer: Any = None, trainable: bool = True, name: Any = None,
    reuse: Any = None,
) -> Tensor:  # fmt: skip
    options = inverse, beta_min, gamma_init, reparam_offset, data_format, activity_regularizer, trainable, name
    return GDN(*options, dtype=inputs.dtype.base_dtype, _scope=name, _reuse=reuse)(inputs)
