"""Turns a feed_dict into one C-contiguous array per fed tensor. Arrays that already fit are not copied."""

from __future__ import annotations

import itertools
import operator
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy import asarray  # after install(), each look-up of `np.asarray` takes longer than the call

from graphjit.graph import Graph, Tensor
from graphjit.kernels.cpu import routines
from graphjit.runtime.session.composites import composite_of

_IN_C_ORDER: Iterable[Any] = itertools.repeat("C")


def is_compound(key: Any) -> bool:
    return isinstance(key, tuple) or composite_of(key) is not None


def flat_pairs(pairs: Iterable[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
    """Opens up the keys that are nested tuples or composites, with their values."""
    for key, value in pairs:
        if (composite := composite_of(key)) is not None and composite.feed is not None:
            yield from composite.feed(key, value)
        elif isinstance(key, tuple):
            if not isinstance(value, Iterable) or len(values := list(value)) != len(key):
                raise ValueError(f"The feed key {key!r} has {len(key)} parts, but its value does not")
            yield from flat_pairs(zip(key, values))
        else:
            yield key, value


def flat_keys(keys: Iterable[Any]) -> Iterator[Any]:
    for key in keys:
        composite = composite_of(key)
        if composite is not None and composite.feed_keys is not None:
            yield from composite.feed_keys(key)
        else:
            yield from flat_keys(key) if isinstance(key, tuple) else [key]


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


def _with_numbers(value: Any) -> Any:
    """Until 1.24, NumPy took an array of one element for a number where it stood in a list among numbers."""
    if not isinstance(value, list | tuple):
        return value
    if any(np.isscalar(item) or getattr(item, "ndim", None) == 0 for item in value):
        return [item.item() if isinstance(item, np.ndarray) and item.size == 1 else item for item in value]
    return [_with_numbers(item) for item in value]


def _as_array(value: Any, dtype: np.dtype) -> np.ndarray:
    try:
        return np.asarray(value, dtype, order="C")
    except ValueError:
        return np.asarray(_with_numbers(value), dtype, order="C")


def _convert(tensor: Tensor, value: Any) -> np.ndarray:
    dtype = tensor.dtype.numpy
    if isinstance(value, Tensor):
        raise TypeError(
            f"The value of a feed cannot be a tf.Tensor object: {tensor.name} was fed {value.name}. "
            "Feed Python numbers, strings, lists or NumPy arrays"
        )
    try:
        array = _as_array(value, dtype)
        if dtype.hasobject and routines.strings.are_bytes(array):
            array = array.copy()  # native code reads these strings without the GIL, so the caller must not replace them
        elif dtype.hasobject:
            array = np.array([_as_bytes(item) for item in array.flat], object).reshape(array.shape)
    except (OverflowError, TypeError, ValueError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        subject = f"Type of feed value {reprlib.repr(value)} with type {type(value)}"
        raise kind(f"{subject} is not compatible with Tensor type {dtype} of {_described(tensor)}: {error}") from None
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
    """Serves every feed_dict with these flat keys in this order. `tensors` are distinct and in the graph's order."""

    def __init__(self, graph: Graph, keys: Sequence[Any]) -> None:
        sources = {_tensor(graph, key): position for position, key in enumerate(keys)}
        self.tensors = tuple(sorted(sources, key=lambda tensor: (tensor.op._id, tensor.value_index)))
        self._sources = [sources[tensor] for tensor in self.tensors]
        self._dtypes = [tensor.dtype.numpy for tensor in self.tensors]
        self._reorder = operator.itemgetter(*self._sources) if self._sources != sorted(self._sources) else None
        simple = len(sources) == len(keys) and not any(dtype.hasobject for dtype in self._dtypes)
        self.unchecked: Callable[[Sequence[Any]], list[np.ndarray]] = self._quickly if simple else self.checked

    def _quickly(self, values: Sequence[Any]) -> list[np.ndarray]:
        """Leaves the shapes to the plan's own guards."""
        try:
            return [*map(asarray, self._reorder(values) if self._reorder else values, self._dtypes, _IN_C_ORDER)]
        except (OverflowError, TypeError, ValueError):
            pass
        return self.checked(values)

    def check_shapes(self, arrays: list[np.ndarray]) -> None:
        for tensor, array in zip(self.tensors, arrays):
            _check_shape(tensor, array)

    def checked(self, values: Sequence[Any]) -> list[np.ndarray]:
        return [_convert(tensor, values[source]) for source, tensor in zip(self._sources, self.tensors)]
