"""`tf.contrib.learn.preprocessing`: from text to rows of ids."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.learn.preprocessing.categorical_vocabulary import CategoricalVocabulary
from graphjit.library.contrib.learn.preprocessing.text import (
    TOKENIZER_RE,
    ByteProcessor,
    VocabularyProcessor,
    tokenizer,
)
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.learn.preprocessing import categorical_vocabulary, text

__all__ = [
    "ByteProcessor", "CategoricalVocabulary", "TOKENIZER_RE", "VocabularyProcessor", "categorical_vocabulary", "text",
    "tokenizer",
]  # fmt: skip

publish(__name__)
