"""The private helpers of `python.util.nest`, which libraries use to walk structures in their own way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from graphjit.util import nest

_sequence_like, _sorted = nest.sequence_like, nest._sorted_keys


def _is_namedtuple(instance: Any, strict: bool = False) -> bool:
    return nest.is_namedtuple(instance) and (not strict or type(instance).__base__ is tuple)


def _is_mapping(value: Any) -> bool:
    return isinstance(value, Mapping)


def _is_attrs(value: Any) -> bool:
    return hasattr(type(value), "__attrs_attrs__")


def _yield_sorted_items(iterable: Any) -> Iterator[tuple[Any, Any]]:
    return iter(nest._children(iterable))


def _yield_value(iterable: Any) -> Iterator[Any]:
    return (child for _, child in nest._children(iterable))
