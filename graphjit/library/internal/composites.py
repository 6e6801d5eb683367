"""`python.framework.composite_tensor`: the base class of a program's own values that consist of several tensors."""

from __future__ import annotations

import abc
from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor
from graphjit.ops.parsing import SparseTensor
from graphjit.util import nest


class CompositeTensor(abc.ABC):
    """`tf.nest` takes one apart when given `expand_composites`, and so `cond` and `while_loop` can pass it on."""

    @abc.abstractmethod
    def _to_components(self) -> Any:
        """A nest of tensors."""

    @classmethod
    @abc.abstractmethod
    def _from_components(cls, components: Any, metadata: Any) -> Any:
        """The inverse of `_to_components`, given what `_component_metadata` returned."""

    def _component_metadata(self) -> Any:
        return None

    def _consumers(self) -> list[Operation]:
        parts = [part for part in self._components() if isinstance(part, Tensor)]
        return list(dict.fromkeys(op for part in parts for op in part.consumers()))

    def _components(self) -> list[Any]:
        return nest.flatten(self._to_components(), expand_composites=True)

    def _with_components(self, parts: list[Any]) -> Any:
        components = nest.pack_sequence_as(self._to_components(), parts, expand_composites=True)
        return self._from_components(components, self._component_metadata())


CompositeTensor.register(IndexedSlices)
CompositeTensor.register(SparseTensor)
