"""`tf.contrib.nn`."""

from graphjit.ops.convolution import conv1d_transpose
from graphjit.ops.nn.selection import nth_element
from graphjit.tf._namespace import publish

__all__ = ["conv1d_transpose", "nth_element"]

publish(__name__)
