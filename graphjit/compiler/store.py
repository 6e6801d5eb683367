"""The keyed store of one run, in Python: what TALLY, PUT and GET mean."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphjit.compiler.nodes import Node, Prim
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom


class Store:
    def __init__(self) -> None:
        self._counters: dict[tuple[int, ...], int] = {}
        self._entries: dict[tuple[int, ...], np.ndarray] = {}

    def apply(self, node: Node, arguments: Sequence[np.ndarray], sizes: dict[Atom, int]) -> list[np.ndarray]:
        """Binds the node's symbols in `sizes`, and gives its results."""
        number, instance, index = (symbolic.evaluate(dim, sizes) for dim in node.attrs[:3])
        if node.prim is Prim.TALLY:
            add, least = (symbolic.evaluate(dim, sizes) for dim in node.attrs[3:5])
            before = sizes[node.binds[0]] = self._counters.get((number, instance, index), 0)
            self._counters[number, instance, index] = max(before + add, least)
            return []
        many = len(arguments) > (node.prim is Prim.PUT)
        keys = [(number, instance, position) for position in (arguments[-1].tolist() if many else [index])]
        if node.prim is Prim.GET:
            rows = self._get(node, keys, sizes)
            return [rows if many else rows[0, ...]]
        rows, taken = np.array(arguments[0] if many else arguments[0][None]), 0
        for position, key in enumerate(keys):
            taken += key in self._entries
            self._entries[key] = rows[position, ...]
        sizes[node.binds[0]] = taken
        return []

    def _get(self, node: Node, keys: list[tuple[int, int, int]], sizes: dict[Atom, int]) -> np.ndarray:
        element, dtype = node.attrs[3:]
        entries = [self._entries.get(key) for key in keys]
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
