"""`tf.contrib.slim.data_decoder`."""

from graphjit.library.contrib.slim.data.decoders import DataDecoder
from graphjit.tf._namespace import publish

__all__ = ["DataDecoder"]

publish(__name__)
