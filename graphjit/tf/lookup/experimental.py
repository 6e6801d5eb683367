"""`tf.lookup.experimental`."""

from graphjit.library.contrib.lookup import MutableDenseHashTable as DenseHashTable
from graphjit.tf._namespace import publish

__all__ = ["DenseHashTable"]

publish(__name__)
