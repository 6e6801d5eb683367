"""`tf.keras.datasets.reuters`."""

from graphjit.library.keras.datasets.reuters import get_word_index, load_data
from graphjit.tf._namespace import publish

__all__ = ["get_word_index", "load_data"]

publish(__name__)
