"""The keyed stores that hold a run's TensorArrays and stacks, in Python: what TALLY, PUT and GET mean."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.state.observations import Observations
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom

Key: TypeAlias = tuple[int, int, int]  # list, instance, index


class Contents(Protocol):
    """What a store holds, however it is laid out."""

    def counter(self, key: Key) -> int: ...

    def entry(self, key: Key, dtype: np.dtype) -> np.ndarray | None: ...


class ListStore:
    """With a `base`, it starts from that one's contents, and leaves them alone until `commit`."""

    def __init__(self, base: Contents | None = None) -> None:
        self._base = base
        self._counters: dict[Key, int] = {}
        self._entries: dict[Key, np.ndarray] = {}

    def counter(self, key: Key) -> int:
        return self._counters[key] if key in self._counters else self._base.counter(key) if self._base else 0

    def entry(self, key: Key, dtype: np.dtype) -> np.ndarray | None:
        return self._entries[key] if key in self._entries else self._base.entry(key, dtype) if self._base else None

    def commit(self) -> None:
        if self._base is not None:
            assert isinstance(self._base, ListStore), "only native plans change a native store"
            self._base._counters |= self._counters
            self._base._entries |= self._entries

    def clear(self) -> None:
        self._counters, self._entries = {}, {}

    def apply(self, node: Node, arguments: Sequence[np.ndarray], sizes: dict[Atom, int]) -> list[np.ndarray]:
        """Binds the node's symbols in `sizes`, and gives its results."""
        number = node.list_id.number
        instance, index = symbolic.evaluate(node.instance, sizes), symbolic.evaluate(node.place, sizes)
        if node.prim is Prim.TALLY:
            add, least = symbolic.evaluate(node.add, sizes), symbolic.evaluate(node.least, sizes)
            before = sizes[node.binds[0]] = self.counter((number, instance, index))
            self._counters[number, instance, index] = max(before + add, least)
            return []
        many = len(arguments) > (node.prim is Prim.PUT)
        keys = [(number, instance, position) for position in (arguments[-1].tolist() if many else [index])]
        if node.prim is Prim.GET:
            rows = self._get(node, keys, sizes)
            return [rows if many else rows[0, ...]]
        rows, taken = np.array(arguments[0] if many else arguments[0][None]), 0
        for position, key in enumerate(keys):
            taken += self.entry(key, rows.dtype) is not None
            self._entries[key] = rows[position, ...]
        sizes[node.binds[0]] = taken
        return []

    def _get(self, node: Node, keys: list[Key], sizes: dict[Atom, int]) -> np.ndarray:
        element, dtype = node.element_shape, node.element_dtype
        entries = [self.entry(key, dtype) for key in keys]
        first = entries[0] if entries else None
        for axis, size in enumerate(element):
            if (atom := symbolic.sole_atom(size)) in node.binds:
                sizes[atom] = first.shape[axis] if first is not None and first.ndim == len(element) else 0
        shape = tuple(symbolic.evaluate(size, sizes) for size in element)
        rows, found = np.zeros((len(keys), *shape), dtype), [x for x in enumerate(entries) if x[1] is not None]
        fits = all(np.shape(entry) == shape for _, entry in found)  # type: ignore[arg-type]
        for position, entry in found if fits else ():
            rows[position] = entry
        sizes[node.binds[0]] = len(found) if fits else -1
        return rows


class ListStores:
    """The stores that one try at a plan uses, by their homes. The run's shared ones change only on `commit`."""

    def __init__(self, observations: Observations) -> None:
        self._observations = observations
        self._stores: dict[int | str, ListStore] = {}

    def apply(self, node: Node, arguments: Sequence[np.ndarray], sizes: dict[Atom, int]) -> list[np.ndarray]:
        home = node.list_id.home
        if home not in self._stores:
            self._stores[home] = ListStore(self._observations.run.store(home) if isinstance(home, str) else None)
        return self._stores[home].apply(node, arguments, sizes)

    def start_round(self, depth: int) -> None:
        self._stores.pop(depth, None)

    def commit(self) -> None:
        for store in self._stores.values():
            store.commit()
