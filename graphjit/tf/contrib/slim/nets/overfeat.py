"""`tf.contrib.slim.nets.overfeat`."""

from graphjit.library.contrib.slim.nets.early import overfeat, overfeat_arg_scope
from graphjit.tf._namespace import publish

__all__ = ["overfeat", "overfeat_arg_scope"]

publish(__name__)
