"""`tf.keras.activations`."""

from graphjit.library.keras.activations import deserialize, get, linear, softmax
from graphjit.library.keras.backend import elu, hard_sigmoid, relu
from graphjit.library.keras.engine.lookup import serialize
from graphjit.ops.math import exp as exponential
from graphjit.ops.math import sigmoid, tanh
from graphjit.ops.nn import selu, softplus, softsign
from graphjit.tf._namespace import publish

__all__ = [
    "deserialize", "elu", "exponential", "get", "hard_sigmoid", "linear", "relu", "selu", "serialize", "sigmoid",
    "softmax", "softplus", "softsign", "tanh",
]  # fmt: skip

publish(__name__)
