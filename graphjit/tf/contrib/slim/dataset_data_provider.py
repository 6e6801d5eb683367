"""`tf.contrib.slim.dataset_data_provider`."""

from graphjit.library.contrib.slim.data.providers import DatasetDataProvider
from graphjit.tf._namespace import publish

__all__ = ["DatasetDataProvider"]

publish(__name__)
