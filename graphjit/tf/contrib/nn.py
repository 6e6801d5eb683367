"""`tf.contrib.nn`."""

from graphjit.ops.convolution import conv1d_transpose
from graphjit.tf._namespace import publish

__all__ = ["conv1d_transpose"]

publish(__name__)
