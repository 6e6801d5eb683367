"""Nested structures of sequences, mappings, named tuples and attrs classes: `tf.nest`.

Everything else, strings and arrays included, is a leaf. Mappings are walked in the order of their sorted keys and
rebuilt in their own order. With `expand_composites`, an object that has `_components()` and `_with_components(parts)`
(IndexedSlices, for one) counts as a structure too.
"""

from __future__ import annotations

import collections
import functools
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

Path = tuple[Any, ...]
_WHOLE: Any = object()  # as a shallow tree: stop at the leaves only


@functools.lru_cache(maxsize=512)
def _is_nested_type(cls: type) -> bool:
    return (issubclass(cls, Sequence | Mapping) and not issubclass(cls, str | bytes)) or hasattr(cls, "__attrs_attrs__")


def is_nested(seq: Any) -> bool:
    return _is_nested_type(seq.__class__)


is_sequence = is_nested


def is_sequence_or_composite(seq: Any) -> bool:
    return is_nested(seq) or hasattr(type(seq), "_with_components")


def is_namedtuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _branches(value: Any, expand_composites: bool) -> bool:
    return is_sequence_or_composite(value) if expand_composites else is_nested(value)


def _sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    try:
        return sorted(mapping)
    except TypeError:
        raise TypeError(f"A nested dictionary needs keys that can be sorted, not {list(mapping)}") from None


def _children(node: Any) -> list[tuple[Any, Any]]:
    """The (key, child) pairs of one level."""
    if isinstance(node, Mapping):
        return [(key, node[key]) for key in _sorted_keys(node)]
    if is_namedtuple(node):
        return list(zip(node._fields, node))
    if hasattr(node, "__attrs_attrs__"):
        return [(field.name, getattr(node, field.name)) for field in node.__attrs_attrs__]
    return list(enumerate(node if is_nested(node) else node._components()))


def sequence_like(instance: Any, args: Iterable[Any]) -> Any:
    """One level of the same kind as `instance`, with `args` as its children."""
    cls: Any = type(instance)
    if isinstance(instance, Mapping):
        by_key = dict(zip(_sorted_keys(instance), args))
        items = {key: by_key[key] for key in instance}
        return cls(instance.default_factory, items) if isinstance(instance, collections.defaultdict) else cls(items)
    if is_namedtuple(instance) or hasattr(instance, "__attrs_attrs__"):
        return cls(*args)
    if not is_nested(instance):
        return instance._with_components(list(args))
    return list(args) if cls is range else cls(args)


def _walk(shallow: Any, tree: Any, expand_composites: bool, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The paths and subtrees of `tree` at the leaves of `shallow`."""
    if not _branches(tree if shallow is _WHOLE else shallow, expand_composites):
        yield path, tree
    elif shallow is _WHOLE:
        for key, child in _children(tree):
            yield from _walk(_WHOLE, child, expand_composites, (*path, key))
    else:
        for (key, guide), (_, child) in zip(_children(shallow), _children(tree)):
            yield from _walk(guide, child, expand_composites, (*path, key))


def flatten(structure: Any, expand_composites: bool = False) -> list[Any]:
    return [leaf for _, leaf in _walk(_WHOLE, structure, expand_composites)]


def _fill(structure: Any, leaves: Iterator[Any], expand_composites: bool) -> Any:
    if not _branches(structure, expand_composites):
        return next(leaves)
    return sequence_like(structure, [_fill(child, leaves, expand_composites) for _, child in _children(structure)])


def pack_sequence_as(structure: Any, flat_sequence: Sequence[Any], expand_composites: bool = False) -> Any:
    """The inverse of `flatten`: `structure` with its leaves replaced."""
    if not is_nested(flat_sequence):
        raise TypeError(f"flat_sequence must be a sequence, not {type(flat_sequence).__name__}")
    wanted = len(flatten(structure, expand_composites))
    if wanted != len(flat_sequence):
        cause = f"Structure had {wanted} elements, but flat_sequence had {len(flat_sequence)} elements"
        if not _branches(structure, expand_composites):
            cause = f"Structure is a scalar but len(flat_sequence) == {len(flat_sequence)} > 1"
        raise ValueError(f"Cannot pack the values as {reprlib.repr(structure)}. {cause}.")
    return _fill(structure, iter(flat_sequence), expand_composites)


def _same_kind(first: Any, second: Any) -> bool:
    if is_namedtuple(first) and is_namedtuple(second):
        return type(first).__name__ == type(second).__name__ and first._fields == second._fields
    return type(first) is type(second) or any(isinstance(first, k) and isinstance(second, k) for k in (list, Mapping))


def _compare(first: Any, second: Any, check_types: bool, expand_composites: bool, shallow: bool) -> None:
    def differ(cls: type[Exception], how: str) -> Exception:
        sides = f"{reprlib.repr(first)} and {reprlib.repr(second)}"
        return cls(f"The two structures don't have the same nested structure: {sides} {how}")

    branches = _branches(first, expand_composites)
    if shallow and not branches:
        return
    if branches != _branches(second, expand_composites):
        raise differ(TypeError if shallow else ValueError, "are not both nested")
    if not branches:
        return
    if check_types and not _same_kind(first, second):
        raise differ(TypeError, "differ in type")
    if isinstance(first, Mapping) and isinstance(second, Mapping) and set(first) != set(second):
        raise differ(ValueError, "differ in their keys")
    left, right = _children(first), _children(second)
    if len(left) != len(right):
        raise differ(ValueError, "differ in length. The two structures don't have the same number of elements.")
    for (_, a), (_, b) in zip(left, right):
        _compare(a, b, check_types, expand_composites, shallow)


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True, expand_composites: bool = False) -> None:
    _compare(nest1, nest2, check_types, expand_composites, shallow=False)


def assert_shallow_structure(
    shallow_tree: Any, input_tree: Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Checks that `input_tree` is `shallow_tree` with anything at all in place of its leaves."""
    _compare(shallow_tree, input_tree, check_types, expand_composites, shallow=True)


def flatten_with_tuple_paths_up_to(
    shallow_tree: Any, input_tree: Any, check_types: bool = True, expand_composites: bool = False
) -> list[tuple[Path, Any]]:
    assert_shallow_structure(shallow_tree, input_tree, check_types, expand_composites)
    return list(_walk(shallow_tree, input_tree, expand_composites))


def flatten_up_to(
    shallow_tree: Any, input_tree: Any, check_types: bool = True, expand_composites: bool = False
) -> list[Any]:
    """Flattens `input_tree` only as deep as `shallow_tree` goes."""
    pairs = flatten_with_tuple_paths_up_to(shallow_tree, input_tree, check_types, expand_composites)
    return [subtree for _, subtree in pairs]


def flatten_with_tuple_paths(structure: Any, expand_composites: bool = False) -> list[tuple[Path, Any]]:
    return list(_walk(_WHOLE, structure, expand_composites))


def flatten_with_joined_string_paths(
    structure: Any, separator: str = "/", expand_composites: bool = False
) -> list[tuple[str, Any]]:
    return [(separator.join(map(str, path)), leaf) for path, leaf in _walk(_WHOLE, structure, expand_composites)]


def yield_flat_paths(nest: Any, expand_composites: bool = False) -> Iterator[Path]:
    return (path for path, _ in _walk(_WHOLE, nest, expand_composites))


def flatten_dict_items(dictionary: Mapping[Any, Any]) -> dict[Any, Any]:
    """Turns `{(a, b): (1, 2)}` into `{a: 1, b: 2}`."""
    if not isinstance(dictionary, Mapping):
        raise TypeError(f"Expected a dictionary, got {type(dictionary).__name__}")
    flat = {}
    for key, value in dictionary.items():
        keys, values = (flatten(key), flatten(value)) if is_nested(key) else ([key], [value])
        if len(keys) != len(values):
            raise ValueError(f"The key {key} has {len(keys)} elements, but its value has {len(values)}")
        for leaf_key, leaf in zip(keys, values):
            if leaf_key in flat:
                raise ValueError(f"The key {leaf_key} occurs more than once")
            flat[leaf_key] = leaf
    return flat


def map_structure_with_tuple_paths_up_to(
    shallow_tree: Any, func: Callable[..., Any], *inputs: Any, check_types: bool = True, expand_composites: bool = False
) -> Any:
    if not inputs:
        raise ValueError("Must provide at least one structure to map over")
    columns = [flatten_up_to(shallow_tree, tree, check_types, expand_composites) for tree in inputs]
    results = [func(*row) for row in zip(yield_flat_paths(shallow_tree, expand_composites), *columns)]
    return _fill(shallow_tree, iter(results), expand_composites)


def map_structure_up_to(shallow_tree: Any, func: Callable[..., Any], *inputs: Any, **options: bool) -> Any:
    return map_structure_with_tuple_paths_up_to(shallow_tree, lambda _, *row: func(*row), *inputs, **options)


def map_structure_with_tuple_paths(func: Callable[..., Any], *structure: Any, **options: bool) -> Any:
    if not structure:
        raise ValueError("Must provide at least one structure to map over")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, **options)
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, **options)


def map_structure_with_paths(func: Callable[..., Any], *structure: Any, **options: bool) -> Any:
    return map_structure_with_tuple_paths(lambda at, *row: func("/".join(map(str, at)), *row), *structure, **options)


def map_structure(func: Callable[..., Any], *structure: Any, **options: bool) -> Any:
    """Applies `func` to matching leaves. The options are `check_types` and `expand_composites`."""
    if not callable(func):
        raise TypeError(f"func must be callable, not {func!r}")
    return map_structure_with_tuple_paths(lambda _, *row: func(*row), *structure, **options)


def get_traverse_shallow_structure(
    traverse_fn: Callable[[Any], Any], structure: Any, expand_composites: bool = False
) -> Any:
    """A shallow tree of bools. `traverse_fn` says whether to enter a subtree, with one bool or one for each child."""
    enter = traverse_fn(structure)
    if not _branches(structure, expand_composites):
        if not isinstance(enter, bool):
            raise TypeError(f"traverse_fn must give a bool for a leaf, not {enter!r}")
        return enter
    if enter is False:
        return False
    children = [child for _, child in _children(structure)]
    if enter is True:
        flags = [True] * len(children)
    else:
        assert_shallow_structure(enter, structure, expand_composites=expand_composites)
        flags = [flag for _, flag in _children(enter)] if is_nested(enter) else [enter]
    if not all(isinstance(flag, bool) for flag in flags):
        raise TypeError(f"traverse_fn must give a bool or one level of bools, not {enter!r}")
    descend = functools.partial(get_traverse_shallow_structure, traverse_fn, expand_composites=expand_composites)
    return sequence_like(structure, [flag and descend(child) for flag, child in zip(flags, children)])
