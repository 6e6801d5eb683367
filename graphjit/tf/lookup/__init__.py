"""`tf.lookup`: tables from keys to values."""

from typing import TYPE_CHECKING

from graphjit.ops.lookup import (
    KeyValueTensorInitializer,
    StaticHashTable,
    StaticVocabularyTable,
    TextFileIndex,
    TextFileInitializer,
)
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.lookup import experimental

__all__ = [
    "KeyValueTensorInitializer", "StaticHashTable", "StaticVocabularyTable", "TextFileIndex", "TextFileInitializer",
    "experimental",
]  # fmt: skip

publish(__name__)
