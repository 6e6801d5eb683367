"""`tf.keras.activations`."""

from graphjit.library.keras.activations import (
    deserialize,
    exponential,
    get,
    linear,
    selu,
    serialize,
    softmax,
    softplus,
    softsign,
)
from graphjit.library.keras.backend import elu, hard_sigmoid, relu
from graphjit.ops.math import sigmoid, tanh
from graphjit.tf._namespace import publish

__all__ = [
    "deserialize", "elu", "exponential", "get", "hard_sigmoid", "linear", "relu", "selu", "serialize", "sigmoid",
    "softmax", "softplus", "softsign", "tanh",
]  # fmt: skip

publish(__name__)
