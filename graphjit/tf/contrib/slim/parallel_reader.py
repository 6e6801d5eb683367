"""`tf.contrib.slim.parallel_reader`."""

from graphjit.library.contrib.slim.data.reading import ParallelReader, get_data_files, parallel_read, single_pass_read
from graphjit.tf._namespace import publish

__all__ = ["ParallelReader", "get_data_files", "parallel_read", "single_pass_read"]

publish(__name__)
