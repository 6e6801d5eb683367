"""`tf.Module`: a named container that finds the variables and modules among its attributes."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import name_scope
from graphjit.library.tracking.base import AutoTrackable
from graphjit.library.variables import Variable
from graphjit.util import nest


class Module(AutoTrackable):
    _TF_MODULE_IGNORED_PROPERTIES: frozenset[str] = frozenset()

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__).lower()
        elif not (name.isascii() and name.isidentifier()):
            raise ValueError(f"{name!r} is not a valid module name: it must be a Python identifier")
        self._name = name
        with name_scope(name) as self._scope_name:
            pass

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> name_scope:
        return name_scope(self._scope_name)

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped

    @property
    def variables(self) -> tuple[Any, ...]:
        return tuple(self._flatten(predicate=lambda x: isinstance(x, Variable)))

    @property
    def trainable_variables(self) -> tuple[Any, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def submodules(self) -> tuple[Any, ...]:
        return tuple(self._flatten(predicate=lambda x: isinstance(x, Module)))

    def _flatten(
        self, recursive: bool = True, predicate: Callable[[Any], bool] | None = None,
        attribute_traversal_key: Callable[[str], Any] | None = None, with_path: bool = False,
    ) -> Iterator[Any]:  # fmt: skip
        """The leaves of the attributes in the order of their names, and then those of each module among them."""
        seen = {id(self)}

        def walk(module: Any, start: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
            inner, ignored = [], module._TF_MODULE_IGNORED_PROPERTIES | {"_self_links"}
            for key in sorted(vars(module), key=attribute_traversal_key or str):
                for path, leaf in () if key in ignored else nest.flatten_with_tuple_paths(vars(module)[key]):
                    if with_path or id(leaf) not in seen:
                        seen.add(id(leaf))
                        yield (*start, key, *path), leaf
                        inner += [(leaf, (*start, key, *path))] * (recursive and isinstance(leaf, Module))
            for child, path in inner:
                yield from walk(child, path)

        found = (pair for pair in walk(self, ()) if predicate is None or predicate(pair[1]))
        return found if with_path else (leaf for _, leaf in found)
