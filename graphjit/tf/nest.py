"""`tf.nest`."""

from graphjit.tf._namespace import publish
from graphjit.util.nest import assert_same_structure, flatten, is_nested, map_structure, pack_sequence_as

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]

publish(__name__)
