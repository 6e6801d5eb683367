"""`tf.keras.preprocessing.text`."""

from graphjit.library.keras.preprocessing.text import Tokenizer, hashing_trick, one_hot, text_to_word_sequence
from graphjit.tf._namespace import publish

__all__ = ["Tokenizer", "hashing_trick", "one_hot", "text_to_word_sequence"]

publish(__name__)
