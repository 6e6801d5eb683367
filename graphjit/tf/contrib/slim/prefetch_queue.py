"""`tf.contrib.slim.prefetch_queue`."""

from graphjit.library.contrib.slim.data.reading import prefetch_queue
from graphjit.tf._namespace import publish

__all__ = ["prefetch_queue"]

publish(__name__)
