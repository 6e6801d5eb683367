"""`tf.keras.preprocessing.text`, from Keras-Preprocessing."""

from graphjit.library.keras.preprocessing import package

_text = package.module("text")

Tokenizer = _text.Tokenizer
hashing_trick = _text.hashing_trick
one_hot = _text.one_hot
text_to_word_sequence = _text.text_to_word_sequence
