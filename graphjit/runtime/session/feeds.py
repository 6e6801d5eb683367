"""Turns a feed_dict into one C-contiguous array per fed tensor. Arrays that already fit are not copied."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Graph, Tensor
from graphjit.runtime.session.fetches import COMPOSITES

_IN_C_ORDER: Iterable[Any] = itertools.repeat("C")


def _pairs(key: Any, value: Any, with_values: bool) -> list[tuple[Any, Any]]:
    """Opens up a key that is a nested tuple or a composite."""
    parts = list(key) if isinstance(key, tuple) else None
    for kind, tensors, _ in COMPOSITES:
        if isinstance(key, kind):
            parts = tensors(key)
    if parts is None:
        return [(key, value)]
    values = list(value) if with_values and isinstance(value, Iterable) else [None] * len(parts)
    if with_values and (not isinstance(value, Iterable) or len(values) != len(parts)):
        raise ValueError(f"The feed key {key!r} has {len(parts)} parts, but its value does not")
    return [pair for part, item in zip(parts, values) if part is not None for pair in _pairs(part, item, with_values)]


def _tensor(graph: Graph, key: Any) -> Tensor:
    try:
        tensor = graph.as_graph_element(key, allow_tensor=True, allow_operation=False)
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(f"Cannot interpret feed_dict key as Tensor: {error}") from None
    if not graph.is_feedable(tensor):
        raise ValueError(f"Tensor {tensor.name} may not be fed: the graph was built on its constant value")
    return tensor


def _as_bytes(item: Any) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if not isinstance(item, (bytes, bytearray)):
        raise TypeError(f"expected a string, but got {type(item).__name__}")
    return bytes(item)


def _convert(tensor: Tensor, value: Any) -> np.ndarray:
    dtype = tensor.dtype.numpy
    if isinstance(value, Tensor):
        raise TypeError(
            f"The value of a feed cannot be a tf.Tensor: {tensor.name} was fed {value.name}. "
            "Feed Python numbers, strings, lists or NumPy arrays"
        )
    try:
        array = np.asarray(value, dtype, order="C")
        if dtype.hasobject:
            array = np.array([_as_bytes(item) for item in array.flat], object).reshape(array.shape)
    except (OverflowError, TypeError, ValueError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"Cannot feed this {type(value).__name__} for {_described(tensor)} as {dtype}: {error}") from None
    _check_shape(tensor, array)
    return array


def _check_shape(tensor: Tensor, array: np.ndarray) -> None:
    sizes = tensor.shape.sizes
    if sizes is not None and (len(sizes) != array.ndim or any(a not in (None, b) for a, b in zip(sizes, array.shape))):
        raise ValueError(
            f"Cannot feed value of shape {array.shape} for Tensor {tensor.name!r}, which has shape '{tensor.shape}'"
            f"{_made_at(tensor)}"
        )


def _made_at(tensor: Tensor) -> str:
    site = tensor.op.site
    return f' (made at File "{site[0]}", line {site[1]})' if site else ""


def _described(tensor: Tensor) -> str:
    return f"Tensor {tensor.name!r}{_made_at(tensor)}"


class Feeds:
    """Serves every feed_dict with these keys in this order. `tensors` are distinct and in the graph's order."""

    def __init__(self, graph: Graph, keys: Sequence[Any]) -> None:
        self._keys = list(keys)
        leaves = [leaf for key in keys for leaf, _ in _pairs(key, None, with_values=False)]
        sources = {_tensor(graph, leaf): position for position, leaf in enumerate(leaves)}
        self.tensors = tuple(sorted(sources, key=lambda tensor: (tensor.op._id, tensor.value_index)))
        self._sources = [sources[tensor] for tensor in self.tensors]
        self._flat = len(leaves) == len(keys) and all(leaf is key for leaf, key in zip(leaves, keys))
        self._dtypes = [tensor.dtype.numpy for tensor in self.tensors]
        self._reorder = operator.itemgetter(*self._sources) if self._sources != sorted(self._sources) else None
        simple = self._flat and len(sources) == len(keys) and not any(dtype.hasobject for dtype in self._dtypes)
        self.unchecked: Callable[[Sequence[Any]], list[np.ndarray]] = self._quickly if simple else self.checked

    def _quickly(self, values: Sequence[Any]) -> list[np.ndarray]:
        """Leaves the shapes to the plan's own guards."""
        try:
            return [*map(np.asarray, self._reorder(values) if self._reorder else values, self._dtypes, _IN_C_ORDER)]
        except (OverflowError, TypeError, ValueError):
            pass
        return self.checked(values)

    def check_shapes(self, arrays: list[np.ndarray]) -> None:
        for tensor, array in zip(self.tensors, arrays):
            _check_shape(tensor, array)

    def checked(self, values: Sequence[Any]) -> list[np.ndarray]:
        if not self._flat:
            values = [
                leaf for key, value in zip(self._keys, values) for _, leaf in _pairs(key, value, with_values=True)
            ]
        return [_convert(tensor, values[source]) for source, tensor in zip(self._sources, self.tensors)]
