"""`tf.sets`: operations on the innermost rows of tensors, taken as sets."""

from graphjit.ops.sparse import set_difference, set_intersection, set_size, set_union
from graphjit.ops.sparse import set_difference as difference
from graphjit.ops.sparse import set_intersection as intersection
from graphjit.ops.sparse import set_size as size
from graphjit.ops.sparse import set_union as union
from graphjit.tf._namespace import publish

__all__ = ["difference", "intersection", "set_difference", "set_intersection", "set_size", "set_union", "size", "union"]

publish(__name__)
