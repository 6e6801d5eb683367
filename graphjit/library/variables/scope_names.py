"""Records which variable scopes have been opened, so that `default_name` can pick an unused name.

The names form a tree, and changes to it can be undone. So no operation gets slower as the number of scopes grows.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


class _Name:
    def __init__(self) -> None:
        self.used = False
        self.children: dict[str, _Name] = {}
        self.suffixes_used = 0  # this name with any suffix up to here is used


class ScopeNames:
    def __init__(self) -> None:
        self._root = _Name()
        self._journals: list[list[tuple[_Name, str, object]]] = []

    def _find(self, name: str) -> _Name:
        node = self._root
        for part in name.split("/"):
            node = node.children.setdefault(part, _Name())
        return node

    def _set(self, node: _Name, field: str, value: object) -> None:
        if self._journals:
            self._journals[-1].append((node, field, getattr(node, field)))
        setattr(node, field, value)

    def unused_suffix(self, name: str) -> str:
        """The first of "", "_1", "_2"... with which `name` has not been opened."""
        node = self._find(name)
        if not node.used:
            return ""
        while self._find(f"{name}_{node.suffixes_used + 1}").used:
            self._set(node, "suffixes_used", node.suffixes_used + 1)
        return f"_{node.suffixes_used + 1}"

    @contextlib.contextmanager
    def opened(self, name: str) -> Iterator[None]:
        """Afterwards the names inside are free again, so that the same code gets the same names the next time."""
        node = self._find(name)
        self._set(node, "used", True)
        try:
            yield
        finally:
            self._set(node, "children", {})

    @contextlib.contextmanager
    def revisited(self, name: str) -> Iterator[None]:
        """Afterwards all other names are as they were before."""
        self._set(self._find(name), "used", True)
        self._journals.append([])
        try:
            yield
        finally:
            for node, field, value in reversed(self._journals.pop()):
                setattr(node, field, value)
