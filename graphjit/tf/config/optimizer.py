"""`tf.config.optimizer`: settings of TensorFlow's graph optimizer, which have no effect."""

from graphjit.library.config.optimizer import get_experimental_options, get_jit, set_experimental_options, set_jit
from graphjit.tf._namespace import publish

__all__ = ["get_experimental_options", "get_jit", "set_experimental_options", "set_jit"]

publish(__name__)
