"""Nests as `tf.data` sees them: tuples and dictionaries. A list is a leaf here, a value that becomes one tensor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphjit.ops.parsing import SparseTensorValue
from graphjit.util.nest import sequence_like


def is_sequence(seq: Any) -> bool:
    return isinstance(seq, tuple | Mapping) and not isinstance(seq, SparseTensorValue)


def _keys(node: Any) -> Sequence[Any]:
    try:
        return sorted(node) if isinstance(node, Mapping) else range(len(node))
    except TypeError:
        raise TypeError(f"nest only supports dicts with sortable keys, unlike {list(node)}") from None


def flatten(structure: Any) -> list[Any]:
    if not is_sequence(structure):
        return [structure]
    return [leaf for key in _keys(structure) for leaf in flatten(structure[key])]


def _check_node(shallow: Any, tree: Any, check_types: bool) -> None:
    if not is_sequence(tree):
        raise TypeError(
            f"If shallow structure is a sequence, input must also be a sequence. Input has type: {type(tree)}."
        )
    differ = "The two structures don't have the same"
    if isinstance(tree, Mapping) != isinstance(shallow, Mapping) or check_types and not isinstance(tree, type(shallow)):
        raise TypeError(
            f"{differ} sequence type. Input structure has type {type(tree)}, while shallow structure has type "
            f"{type(shallow)}."
        )
    if len(tree) != len(shallow):
        raise ValueError(
            f"{differ} sequence length. Input structure has length {len(tree)}, while shallow structure has length "
            f"{len(shallow)}."
        )
    if isinstance(tree, Mapping) and tree.keys() != shallow.keys():
        raise ValueError(
            f"{differ} keys. Input structure has keys {list(tree)}, while shallow structure has keys {list(shallow)}."
        )


def flatten_like(structure: Any, value: Any, check_types: bool = False) -> list[Any]:
    """What `value` has at the leaves of `structure`."""
    if not is_sequence(structure):
        return [value]
    _check_node(structure, value, check_types)
    return [leaf for key in _keys(structure) for leaf in flatten_like(structure[key], value[key], check_types)]


def flatten_up_to(shallow_tree: Any, input_tree: Any) -> list[Any]:
    return flatten_like(shallow_tree, input_tree, check_types=True)


def assert_shallow_structure(shallow_tree: Any, input_tree: Any, check_types: bool = True) -> None:
    flatten_like(shallow_tree, input_tree, check_types)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    both = f"First structure: {nest1}, second structure: {nest2}."
    if len(flatten(nest1)) != len(flatten(nest2)):
        raise ValueError(f"The two structures don't have the same number of elements. {both}")
    _compare(nest1, nest2, check_types, both)


def _compare(first: Any, second: Any, check_types: bool, both: str) -> None:
    if is_sequence(first) != is_sequence(second) or is_sequence(first) and len(first) != len(second):
        raise ValueError(f"The two structures don't have the same nested structure. {both}")
    if not is_sequence(first):
        return
    if check_types and type(first) is not type(second):
        raise TypeError(f"The two structures don't have the same sequence type: {type(first)} and {type(second)}.")
    if check_types and isinstance(first, Mapping) and first.keys() != second.keys():
        raise ValueError(f"The two dictionaries don't have the same set of keys. {both}")
    for key, other in zip(_keys(first), _keys(second)):
        _compare(first[key], second[other], check_types, both)


def _fill(structure: Any, leaves: Iterator[Any]) -> Any:
    if not is_sequence(structure):
        return next(leaves)
    return sequence_like(structure, [_fill(structure[key], leaves) for key in _keys(structure)])


def pack(structure: Any, leaves: Iterable[Any]) -> Any:
    return _fill(structure, iter(leaves))


def pack_sequence_as(structure: Any, flat_sequence: Any) -> Any:
    if not isinstance(flat_sequence, list) and not is_sequence(flat_sequence):
        raise TypeError(f"flat_sequence must be a sequence, not {type(flat_sequence).__name__}")
    count, given = len(flatten(structure)), len(flat_sequence)
    if count != given and not is_sequence(structure):
        raise ValueError(f"Structure is a scalar but len(flat_sequence) == {given} > 1")
    if count != given:
        raise ValueError(
            f"Could not pack sequence. Structure had {count} elements, but flat_sequence had {given} elements."
        )
    return pack(structure, flat_sequence)


def map_structure(func: Callable[..., Any], *structure: Any, **check_types_dict: bool) -> Any:
    if not callable(func):
        raise TypeError(f"func must be callable, got: {func}")
    if not structure:
        raise ValueError("Must provide at least one structure")
    if check_types_dict.keys() - {"check_types"}:
        raise ValueError(f"Only valid keyword argument is check_types, not {sorted(check_types_dict)}")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, **check_types_dict)
    return pack(structure[0], [func(*leaves) for leaves in zip(*map(flatten, structure))])


def map_structure_up_to(shallow_tree: Any, func: Callable[..., Any], *inputs: Any) -> Any:
    if not inputs:
        raise ValueError("Cannot map over no sequences")
    return pack(shallow_tree, [func(*leaves) for leaves in zip(*[flatten_up_to(shallow_tree, x) for x in inputs])])
