"""`tf.contrib.slim.nets.alexnet`."""

from graphjit.library.contrib.slim.nets.early import alexnet_v2, alexnet_v2_arg_scope
from graphjit.tf._namespace import publish

__all__ = ["alexnet_v2", "alexnet_v2_arg_scope"]

publish(__name__)
