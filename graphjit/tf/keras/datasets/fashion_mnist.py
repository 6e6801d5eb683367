"""`tf.keras.datasets.fashion_mnist`: 70,000 pictures of clothes, as uint8 arrays of 28 by 28."""

from graphjit.library.keras.datasets.fashion_mnist import load_data
from graphjit.tf._namespace import publish

__all__ = ["load_data"]

publish(__name__)
