"""The structure of a dataset's elements: nested tuples and dictionaries with a Spec at each leaf.

A list is not a structure here, but a value that becomes one tensor. Ops see the leaves as a flat list of tensors.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphjit.graph import (
    UNKNOWN,
    DType,
    Tensor,
    TensorShape,
    as_dtype,
    as_shape,
    build,
    convert_to_tensor,
    name_scope,
    variant,
)
from graphjit.ops.parsing import SparseTensor, SparseTensorValue
from graphjit.util import nest


@dataclasses.dataclass(frozen=True, eq=False)
class Spec:
    dtype: DType
    shape: TensorShape
    is_sparse: bool = False

    def with_shape(self, shape: Any) -> Spec:
        return Spec(self.dtype, as_shape(shape), self.is_sparse)


def _is_nested(value: Any) -> bool:
    return isinstance(value, tuple | Mapping) and not isinstance(value, SparseTensorValue)


def flatten(value: Any) -> list[Any]:
    return flatten_like(value, value)


def flatten_like(structure: Any, value: Any) -> list[Any]:
    """What `value` has at the leaves of `structure`."""
    if not _is_nested(structure):
        return [value]
    if not _is_nested(value) or isinstance(value, Mapping) != isinstance(structure, Mapping):
        raise TypeError(f"Expected a {type(structure).__name__} of {len(structure)}, but got a {type(value).__name__}")
    keys = sorted(structure) if isinstance(structure, Mapping) else range(len(structure))
    if len(value) != len(structure) or isinstance(value, Mapping) and value.keys() != set(keys):
        got = f"the keys {list(value)}" if isinstance(value, Mapping) else f"{len(value)} items"
        raise ValueError(f"The structures differ: expected {keys if isinstance(keys, list) else len(keys)}, got {got}")
    return [leaf for key in keys for leaf in flatten_like(structure[key], value[key])]


def _fill(structure: Any, leaves: Iterator[Any]) -> Any:
    if not _is_nested(structure):
        return next(leaves)
    children = [structure[key] for key in sorted(structure)] if isinstance(structure, Mapping) else structure
    return nest.sequence_like(structure, [_fill(child, leaves) for child in children])


def pack(structure: Any, leaves: Iterable[Any]) -> Any:
    return _fill(structure, iter(leaves))


def map_leaves(function: Callable[[Any], Any], structure: Any) -> Any:
    return pack(structure, map(function, flatten(structure)))


def declared(output_types: Any, output_shapes: Any = None, output_classes: Any = None) -> Any:
    """The structure that a program spells out."""
    dtypes = [as_dtype(dtype) for dtype in flatten(output_types)]
    shapes = [UNKNOWN] * len(dtypes) if output_shapes is None else flatten_like(output_types, output_shapes)
    classes = [Tensor] * len(dtypes) if output_classes is None else flatten_like(output_types, output_classes)
    return pack(output_types, [Spec(d, as_shape(s), c is SparseTensor) for d, s, c in zip(dtypes, shapes, classes)])


def convert(element: Any) -> tuple[Any, list[Any]]:
    """The structure of an element, and its leaves as tensors and SparseTensors."""
    with name_scope("normalize_tensors"):
        leaves = [
            SparseTensor.from_value(leaf)
            if isinstance(leaf, SparseTensor | SparseTensorValue)
            else convert_to_tensor(leaf, name=f"component_{number}")
            for number, leaf in enumerate(flatten(element))
        ]
    if not leaves:
        raise ValueError("An element of a dataset needs at least one component")
    return pack(element, [Spec(x.dtype.base_dtype, x.shape, isinstance(x, SparseTensor)) for x in leaves]), leaves


def boxed(leaves: Sequence[Any], op_type: str = "SerializeSparse") -> list[Tensor]:
    """One tensor for each leaf."""
    return [build(op_type, *x._components(), out_type=variant) if isinstance(x, SparseTensor) else x for x in leaves]


def element_of(structure: Any, tensors: Sequence[Tensor]) -> Any:
    """The inverse of `convert` and `boxed`."""

    def leaf(spec: Spec, tensor: Tensor) -> Any:
        if not spec.is_sparse:
            return tensor
        indices, values, dense_shape = build("DeserializeSparse", tensor, dtype=spec.dtype)
        indices.set_shape([None, spec.shape.rank])
        dense_shape.set_shape([spec.shape.rank])
        return SparseTensor(indices, values, dense_shape)

    return pack(structure, map(leaf, flatten(structure), tensors))


def attrs_of(structure: Any) -> dict[str, Any]:
    """What the ops say of these elements."""
    specs = flatten(structure)
    return {
        "output_types": [variant if spec.is_sparse else spec.dtype for spec in specs],
        "output_shapes": [UNKNOWN if spec.is_sparse else spec.shape for spec in specs],
    }


class HasElements:
    """A dataset or an iterator."""

    _structure: Any

    @property
    def output_types(self) -> Any:
        return map_leaves(lambda spec: spec.dtype, self._structure)

    @property
    def output_shapes(self) -> Any:
        return map_leaves(lambda spec: spec.shape, self._structure)

    @property
    def output_classes(self) -> Any:
        return map_leaves(lambda spec: SparseTensor if spec.is_sparse else Tensor, self._structure)

    def _paired_with(self, other: HasElements) -> list[tuple[Spec, Spec]]:
        """The leaves of both. Raises unless only their shapes differ."""
        pairs = list(zip(flatten(self._structure), flatten_like(self._structure, other._structure)))
        if not all(isinstance(b, Spec) and (a.dtype, a.is_sparse) == (b.dtype, b.is_sparse) for a, b in pairs):
            raise TypeError(f"Expected elements of types {self.output_types!r}, but got {other.output_types!r}")
        return pairs


def get_output_types(dataset_or_iterator: HasElements) -> Any:
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: HasElements) -> Any:
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: HasElements) -> Any:
    return dataset_or_iterator.output_classes
