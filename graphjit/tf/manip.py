"""`tf.manip`: the ops that rearrange a tensor."""

from graphjit.ops.array import batch_to_space_nd, gather_nd, reshape, reverse, roll, scatter_nd, space_to_batch_nd, tile
from graphjit.tf._namespace import publish

__all__ = ["batch_to_space_nd", "gather_nd", "reshape", "reverse", "roll", "scatter_nd", "space_to_batch_nd", "tile"]

publish(__name__)
