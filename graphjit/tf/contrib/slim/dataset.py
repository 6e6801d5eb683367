"""`tf.contrib.slim.dataset`."""

from graphjit.library.contrib.slim.data.providers import Dataset
from graphjit.tf._namespace import publish

__all__ = ["Dataset"]

publish(__name__)
