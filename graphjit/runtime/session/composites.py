"""Objects that stand for several tensors, and so can be fetched and fed as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from graphjit.graph import IndexedSlices, IndexedSlicesValue, Tensor


class Composite(NamedTuple):
    kind: type
    fetch: Callable[[Any], tuple[Sequence[Any], Callable[[list[Any]], Any]]]  # its parts, and what joins their values
    feed: Callable[[Any, Any], Iterable[tuple[Any, Any]]] | None  # each part with its share of the value
    feed_keys: Callable[[Any], Sequence[Any]] | None  # the parts, for a partial run that has no value yet


_COMPOSITES: list[Composite] = []


def composite_of(value: Any) -> Composite | None:
    return next((each for each in _COMPOSITES if isinstance(value, each.kind)), None)


def register_session_run_conversion_functions(
    tensor_type: type,
    fetch_function: Callable[[Any], tuple[Sequence[Any], Callable[[list[Any]], Any]]],
    feed_function: Callable[[Any, Any], Iterable[tuple[Any, Any]]] | None = None,
    feed_function_for_partial_run: Callable[[Any], Sequence[Any]] | None = None,
) -> None:
    """Lets `Session.run` fetch objects of this type, and with a `feed_function` feed them."""
    if any(issubclass(each.kind, tensor_type) for each in _COMPOSITES):
        raise ValueError(f"{tensor_type} has already been registered")
    _COMPOSITES.insert(0, Composite(tensor_type, fetch_function, feed_function, feed_function_for_partial_run))


def register_triple(kind: type, parts: Callable[[Any], list[Tensor | None]], value_type: Callable[..., Any]) -> None:
    """For a type of two tensors and a shape. The shape may be None, and a value that is fed may leave it out."""

    def tensors(whole: Any) -> list[Tensor]:
        return [x for x in parts(whole) if x is not None]

    def fetch(whole: Any) -> tuple[list[Tensor], Callable[[list[Any]], Any]]:
        return tensors(whole), lambda values: value_type(*values, *[None] * (3 - len(values)))

    def feed(whole: Any, value: Any) -> Iterable[tuple[Tensor, Any]]:
        if not isinstance(value, Iterable) or len(values := list(value)) not in (2, 3):
            raise ValueError(f"The feed key {whole!r} has 3 parts, but its value does not")
        return zip(tensors(whole), values)

    register_session_run_conversion_functions(kind, fetch, feed, tensors)


register_triple(IndexedSlices, lambda x: [x.values, x.indices, x.dense_shape], IndexedSlicesValue)
