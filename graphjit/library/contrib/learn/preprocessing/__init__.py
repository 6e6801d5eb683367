"""`tf.contrib.learn.preprocessing`: from text to rows of ids."""

from graphjit.library.contrib.learn.preprocessing.categorical_vocabulary import CategoricalVocabulary
from graphjit.library.contrib.learn.preprocessing.text import (
    TOKENIZER_RE,
    ByteProcessor,
    VocabularyProcessor,
    tokenizer,
)
