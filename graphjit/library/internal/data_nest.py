"""`python.data.util.nest`: structures of tuples and dictionaries, in which a list is a leaf."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphjit.ops.parsing import SparseTensorValue
from graphjit.util import nest


def is_sequence(seq: Any) -> bool:
    return isinstance(seq, tuple | Mapping) and not isinstance(seq, SparseTensorValue)


def _outline(structure: Any) -> Any:
    """The structure with None at its leaves, which `tf.nest` reads in the same way."""
    if not is_sequence(structure):
        return None
    children = [structure[key] for key in sorted(structure)] if isinstance(structure, Mapping) else structure
    return nest.sequence_like(structure, map(_outline, children))


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    nest.assert_same_structure(_outline(nest1), _outline(nest2), check_types)


def assert_shallow_structure(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> None:
    nest.assert_shallow_structure(_outline(shallow_tree), _outline(input_tree), check_types)


def flatten_up_to(shallow_tree: Any, input_tree: Any) -> list[Any]:
    assert_shallow_structure(shallow_tree, input_tree)
    return nest.flatten_up_to(_outline(shallow_tree), input_tree)


def flatten(structure: Any) -> list[Any]:
    return nest.flatten_up_to(_outline(structure), structure)


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any]) -> Any:
    return nest.pack_sequence_as(_outline(structure), flat_sequence)


def map_structure_up_to(shallow_tree: Any, func: Callable[..., Any], *inputs: Any) -> Any:
    return nest.map_structure_up_to(_outline(shallow_tree), func, *inputs)


def map_structure(func: Callable[..., Any], *structure: Any, check_types: bool = True) -> Any:
    if not structure:
        raise ValueError("There is no structure to map over")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    return nest.map_structure_up_to(_outline(structure[0]), func, *structure, check_types=check_types)
