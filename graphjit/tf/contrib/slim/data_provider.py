"""`tf.contrib.slim.data_provider`."""

from graphjit.library.contrib.slim.data.providers import DataProvider
from graphjit.tf._namespace import publish

__all__ = ["DataProvider"]

publish(__name__)
