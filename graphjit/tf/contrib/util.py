"""`tf.contrib.util`."""

from graphjit.formats.tensors import make_ndarray, make_tensor_proto
from graphjit.graph import constant_value
from graphjit.tf._namespace import publish

__all__ = ["constant_value", "make_ndarray", "make_tensor_proto"]

publish(__name__)
