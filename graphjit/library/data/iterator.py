"""`tf.data.Iterator`, which builds the ops that read a dataset. Each Session keeps its own position."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Operation, Tensor, build, convert_to_tensor, string
from graphjit.library.data import structure
from graphjit.library.data.structure import HasElements
from graphjit.library.train.saveables import SaveableObject, SaveSpec

GLOBAL_ITERATORS = "iterators"


class IteratorSaveable(SaveableObject):
    def __init__(self, iterator_resource: Tensor, name: str | None = None) -> None:
        state, name = build("SerializeIterator", iterator_resource, T=string), name or iterator_resource.name
        super().__init__(iterator_resource, [SaveSpec(state, "", f"{name}-state")], name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Operation:
        return build("DeserializeIterator", self.op, restored_tensors[0])


class Iterator(HasElements):
    """Made by a dataset's `make_one_shot_iterator` or `make_initializable_iterator`, or by the two methods below."""

    def __init__(
        self,
        iterator_resource: Tensor,
        initializer: Operation | None,
        output_types: Any,
        output_shapes: Any,
        output_classes: Any,
    ) -> None:
        self._iterator_resource, self._initializer = iterator_resource, initializer
        self._structure = structure.declared(output_types, output_shapes, output_classes)
        self._string_handle = build("IteratorToStringHandle", iterator_resource)
        iterator_resource.graph.add_to_collection(GLOBAL_ITERATORS, iterator_resource)

    @staticmethod
    def from_structure(
        output_types: Any, output_shapes: Any = None, shared_name: str | None = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that `make_initializer` can point at any dataset with such elements."""
        attrs = structure.attrs_of(structure.declared(output_types, output_shapes, output_classes))
        handle = build("IteratorV2", shared_name=shared_name, **attrs)
        return Iterator(handle, None, output_types, output_shapes, output_classes)

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """In each run, the iterator whose `string_handle()` has that value."""
        attrs = structure.attrs_of(structure.declared(output_types, output_shapes, output_classes))
        handle = build("IteratorFromStringHandleV2", convert_to_tensor(string_handle, string), **attrs)
        return Iterator(handle, None, output_types, output_shapes, output_classes)

    @property
    def initializer(self) -> Operation:
        if self._initializer is None:
            raise ValueError("This iterator has no initializer: it needs none, or takes one from make_initializer")
        return self._initializer

    def make_initializer(self, dataset: Any, name: str | None = None) -> Operation:
        """An op that starts this iterator at the beginning of `dataset`."""
        if not hasattr(dataset, "_variant_tensor"):
            raise TypeError(f"Expected a Dataset, but got {type(dataset).__name__}")
        if not all(ours.is_compatible_with(theirs) for ours, theirs in self._paired_with(dataset)):
            raise TypeError(f"Expected elements of shapes {self.output_shapes!r}, but got {dataset.output_shapes!r}")
        return build("MakeIterator", dataset._variant_tensor, self._iterator_resource, name=name or "make_initializer")

    def get_next(self, name: str | None = None) -> Any:
        """The tensors of the next element. A run that needs any of them moves on once, or raises OutOfRangeError."""
        tensors = build("IteratorGetNext", self._iterator_resource, name=name, **structure.attrs_of(self._structure))
        return structure.element_of(self._structure, tensors)

    def string_handle(self, name: str | None = None) -> Tensor:
        if name is None:
            return self._string_handle
        return build("IteratorToStringHandle", self._iterator_resource, name=name)

    def _gather_saveables_for_checkpoint(self) -> dict[str, Callable[..., SaveableObject]]:
        return {"ITERATOR": functools.partial(IteratorSaveable, self._iterator_resource)}
