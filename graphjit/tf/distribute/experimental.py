"""`tf.distribute.experimental`. Its one strategy needs a TPU, and raises."""

from graphjit.library.tpu.hardware import TPUStrategy
from graphjit.tf._namespace import publish

__all__ = ["TPUStrategy"]

publish(__name__)
