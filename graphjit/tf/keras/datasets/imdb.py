"""`tf.keras.datasets.imdb`."""

from graphjit.library.keras.datasets.imdb import get_word_index, load_data
from graphjit.tf._namespace import publish

__all__ = ["get_word_index", "load_data"]

publish(__name__)
