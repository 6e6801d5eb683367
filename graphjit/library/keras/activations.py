"""`tf.keras.activations`."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.backend import elu, hard_sigmoid, relu, sigmoid, softplus, softsign, tanh
from graphjit.library.keras.engine import lookup
from graphjit.ops import math, nn

__all__ = [
    "deserialize", "elu", "exponential", "get", "hard_sigmoid", "linear", "relu", "selu", "serialize", "sigmoid",
    "softmax", "softplus", "softsign", "tanh",
]  # fmt: skip


def exponential(x: Any) -> Any:
    return math.exp(x)


def linear(x: Any) -> Any:
    return x


def selu(x: Any) -> Any:
    return nn.selu(x)


def softmax(x: Any, axis: int = -1) -> Any:
    if x.shape.rank == 1:
        raise ValueError(f"The softmax activation needs a batch of examples, but got the shape {x.shape}")
    return nn.softmax(x, axis)


def serialize(activation: Any) -> Any:
    return lookup.serialize(activation)


def deserialize(name: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    return lookup.look_up(name, globals(), "activation function", custom_objects=custom_objects) or linear


def get(identifier: Any) -> Any:
    return deserialize(identifier)
