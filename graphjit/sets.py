"""`tf.sets`: operations on the innermost rows of tensors, taken as sets."""

from graphjit.ops.sparse import set_difference, set_intersection, set_size, set_union

difference, intersection, size, union = set_difference, set_intersection, set_size, set_union

__all__ = ["difference", "intersection", "set_difference", "set_intersection", "set_size", "set_union", "size", "union"]
