"""`tf.contrib.learn.preprocessing.text`."""

from graphjit.library.contrib.learn.preprocessing.categorical_vocabulary import CategoricalVocabulary
from graphjit.library.contrib.learn.preprocessing.text import (
    TOKENIZER_RE,
    ByteProcessor,
    VocabularyProcessor,
    tokenizer,
)
from graphjit.tf._namespace import publish

__all__ = ["ByteProcessor", "CategoricalVocabulary", "TOKENIZER_RE", "VocabularyProcessor", "tokenizer"]

publish(__name__)
