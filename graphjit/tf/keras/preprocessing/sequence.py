"""`tf.keras.preprocessing.sequence`."""

from graphjit.library.keras.preprocessing.sequence import pad_sequences
from graphjit.tf._namespace import publish

__all__ = ["pad_sequences"]

publish(__name__)
