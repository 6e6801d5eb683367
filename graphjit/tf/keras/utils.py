"""`tf.keras.utils`: helpers for NumPy arrays."""

from graphjit.library.keras.utils import normalize, to_categorical
from graphjit.tf._namespace import publish

__all__ = ["normalize", "to_categorical"]

publish(__name__)
