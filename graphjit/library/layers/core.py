"""The dense, dropout and flatten layers."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor
from graphjit.library.keras.core_layers import core
from graphjit.library.layers.base import Layer
from graphjit.library.layers.functions import as_function
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import nn

ZEROS = Zeros()


class Dense(core.Dense, Layer):
    """`activation(inputs @ kernel + bias)`, over the last axis."""

    def __init__(
        self, units: int, activation: Any = None, use_bias: bool = True, kernel_initializer: Any = None,
        bias_initializer: Any = ZEROS, kernel_regularizer: Any = None, bias_regularizer: Any = None,
        activity_regularizer: Any = None, kernel_constraint: Any = None, bias_constraint: Any = None,
        trainable: bool = True, name: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(
            units, activation, use_bias, kernel_initializer, bias_initializer, kernel_regularizer, bias_regularizer,
            activity_regularizer, kernel_constraint, bias_constraint, trainable=trainable, name=name, **kwargs,
        )  # fmt: skip


class Dropout(core.Dropout, Layer):
    """While training, zeroes each element with probability `rate` and scales the rest up."""

    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(rate, noise_shape, seed, name=name, **kwargs)

    def _dropped(self, inputs: Any) -> Any:
        return nn.dropout(inputs, noise_shape=self.noise_shape, seed=self.seed, rate=self.rate)

    def call(self, inputs: Any, training: Any = False) -> Any:
        return super().call(inputs, training)


class Flatten(core.Flatten, Layer):
    """Makes a row of each example, with the channels varying fastest in either `data_format`."""


dense = as_function(Dense)


def dropout(
    inputs: Any, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, training: Any = False,
    name: Any = None,
) -> Tensor:  # fmt: skip
    """Dropout if `training`, a bool or a bool tensor, is true, and else the input."""
    return Dropout(rate, noise_shape, seed, name)(inputs, training=training)


def flatten(inputs: Any, name: Any = None, data_format: str = "channels_last") -> Tensor:
    """Makes a row of each example."""
    return Flatten(data_format, name=name)(inputs)
