"""Takes nested fetches apart, and builds results of the same structure."""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from graphjit.formats import protos
from graphjit.graph import Graph, Operation, Tensor
from graphjit.runtime.devices import TASK
from graphjit.runtime.session.composites import composite_of

Builder: TypeAlias = "Callable[[list[Any]], Any]"


def structure_key(fetches: Any) -> Hashable:
    """Equal for fetches whose results are built alike."""
    if isinstance(fetches, (list, tuple)):
        return type(fetches), *map(structure_key, fetches)
    if isinstance(fetches, Mapping):
        return type(fetches), *[(type(key), key, structure_key(value)) for key, value in fetches.items()]
    return fetches


def _rebuild(container: Any) -> Callable[[list[Any]], Any]:
    kind = type(container)
    if isinstance(container, Mapping):
        keys = list(container)
        if isinstance(container, collections.defaultdict):
            factory = container.default_factory
            return lambda items: collections.defaultdict(factory, zip(keys, items))
        return lambda items: kind(zip(keys, items))
    return (lambda items: kind(*items)) if hasattr(container, "_fields") else kind


def _none(results: list[Any]) -> None:
    return None


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


def _handle_bytes(op: Operation) -> np.ndarray:
    """A variable's handle, as the message that names it."""
    container, name = op.attrs["container"] or "localhost", op.attrs["shared_name"] or op.name
    message = protos.ResourceHandleProto(device=f"{TASK}/device:CPU:0", container=container, name=name)
    return np.frombuffer(bytearray(message.SerializeToString()), np.uint8)


class Fetches:
    """`build` takes one result for each of `tensors`, which like `targets` are distinct and in the graph's order."""

    def __init__(self, graph: Graph, fetches: Any, fed: Collection[Tensor]) -> None:
        self._graph, self._fed = graph, fed
        self._positions: dict[Tensor, int] = {}
        self._targets: set[Operation] = set()
        self.build = self._builder(fetches)
        self.tensors = tuple(sorted(self._positions, key=lambda tensor: (tensor.op._id, tensor.value_index)))
        self._positions.update({tensor: position for position, tensor in enumerate(self.tensors)})
        self.targets = tuple(sorted(self._targets, key=lambda op: op._id))
        self.build = self._shortcut(fetches) or self.build

    def _shortcut(self, fetches: Any) -> Builder | None:
        """For one fetch, or a flat list or tuple, of ops and of distinct tensors that are not fed."""
        items = fetches if type(fetches) in (list, tuple) else [fetches]
        if not all(isinstance(item, (Tensor, Operation)) and item not in self._fed for item in items):
            return None
        if any(isinstance(item, Tensor) and item not in self._positions for item in items):  # a variable's handle
            return None
        positions = [self._positions[item] if isinstance(item, Tensor) else -1 for item in items]
        if items is not fetches:
            return _none if positions == [-1] else operator.itemgetter(0)
        if len(positions) < 2 or len(positions) - positions.count(-1) != len(self.tensors):
            return None
        pick = operator.itemgetter(*positions)
        if type(fetches) is list:
            return lambda results: [*pick((*results, None))]
        return lambda results: pick((*results, None))

    def _builder(self, fetch: Any) -> Builder:
        if isinstance(fetch, (list, tuple, Mapping)):
            parts = [self._builder(item) for item in (fetch.values() if isinstance(fetch, Mapping) else fetch)]
            rebuild = _rebuild(fetch)
            return lambda results: rebuild([part(results) for part in parts])
        if (composite := composite_of(fetch)) is not None:
            tensors, join = composite.fetch(fetch)
            parts = [self._builder(tensor) for tensor in tensors]
            return lambda results: join([part(results) for part in parts])
        element = self._element(fetch)
        if not self._graph.is_fetchable(element):
            cause = "has been marked as not fetchable, as all ops inside a cond or a while loop are"
            raise ValueError(f"Operation '{element.name.partition(':')[0]}' {cause}")
        if isinstance(element, Operation):
            self._targets.add(element)
            return _none
        if element.op.type == "VarHandleOp" and element not in self._fed:
            return lambda results: _handle_bytes(element.op)
        positions = self._positions
        if element in self._fed:  # TensorFlow hands the fed array back, so a scalar stays an array
            positions[element] = -1
            return lambda results: np.array(results[positions[element]], element.dtype.numpy)
        if element in positions:
            return lambda results: _copied(results[positions[element]])
        positions[element] = -1
        return lambda results: results[positions[element]]

    def _element(self, fetch: Any) -> Tensor | Operation:
        if fetch is None:
            raise TypeError("Fetch argument None has invalid type <class 'NoneType'>")
        try:
            return self._graph.as_graph_element(fetch, allow_tensor=True, allow_operation=True)
        except TypeError as error:
            raise TypeError(
                f"Fetch argument {fetch!r} has invalid type {type(fetch)}; "
                f"fetch tensors, operations, variables or their names ({error})"
            ) from None
        except (KeyError, ValueError) as error:
            raise ValueError(f"Fetch argument {fetch!r} is not in this session's graph ({error})") from None
