"""`tf.data.experimental.Optional`: a value that a run may or may not have."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build, name_scope
from graphjit.library.data import structure
from graphjit.library.data.iterator import Iterator
from graphjit.library.data.structure import Container, ContainerSpec, Structure


class Optional(Container):
    def __init__(self, variant_tensor: Tensor, value_structure: Structure) -> None:
        self._variant_tensor, self.value_structure = variant_tensor, value_structure

    def _spec(self) -> OptionalStructure:
        return OptionalStructure(self.value_structure)

    @staticmethod
    def from_value(value: Any) -> Optional:
        with name_scope("optional") as scope, name_scope("value"):
            specs, leaves = structure.convert(value)
            return Optional(
                build("OptionalFromValue", structure.boxed(leaves), name=scope), structure.as_structure(specs)
            )

    @staticmethod
    def none_from_structure(value_structure: Structure) -> Optional:
        return Optional(build("OptionalNone"), value_structure)

    def has_value(self, name: str | None = None) -> Tensor:
        return build("OptionalHasValue", self._variant_tensor, name=name)

    def get_value(self, name: str | None = None) -> Any:
        """A run that needs it raises InvalidArgumentError if there is none."""
        specs = self.value_structure._nest
        with name_scope(name, "OptionalGetValue", [self._variant_tensor]) as scope:
            tensors = build("OptionalGetValue", self._variant_tensor, name=scope, **structure.attrs_of(specs))
            return structure.element_of(specs, tensors)


class OptionalStructure(ContainerSpec):
    def __init__(self, value_structure: Structure) -> None:
        super().__init__(value_structure)

    _value_structure = property(lambda self: self.inner)

    def value_of(self, tensor: Tensor) -> Optional:
        return Optional(tensor, self.inner)


def get_next_as_optional(iterator: Iterator) -> Optional:
    """The next element, or at the end no value, in place of an OutOfRangeError."""
    handle = build("IteratorGetNextAsOptional", iterator._iterator_resource, **structure.flat_structure(iterator))
    return Optional(handle, iterator._element_structure)
