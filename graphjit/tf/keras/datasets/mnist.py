"""`tf.keras.datasets.mnist`: 70,000 handwritten digits, as uint8 arrays of 28 by 28."""

from graphjit.library.keras.datasets.mnist import load_data
from graphjit.tf._namespace import publish

__all__ = ["load_data"]

publish(__name__)
