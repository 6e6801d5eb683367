"""`tf.keras.datasets.boston_housing`."""

from graphjit.library.keras.datasets.boston_housing import load_data
from graphjit.tf._namespace import publish

__all__ = ["load_data"]

publish(__name__)
