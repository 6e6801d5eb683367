"""The structure of a dataset's elements: a nest with a Spec at each leaf.

Ops see the leaves as a flat list of tensors. A sparse tensor or a dataset travels as one variant tensor.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import (
    SCALAR,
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
from graphjit.library.control_flow.tensor_array import TensorArray
from graphjit.library.data.nest import assert_same_structure, flatten, flatten_like, is_sequence, pack
from graphjit.ops import array
from graphjit.ops.parsing import SparseTensor, SparseTensorValue


class Structure:
    """The types and static shapes of a value."""

    _nest: Any  # with a Spec at each leaf

    @staticmethod
    def from_value(value: Any) -> Structure:
        try:
            return as_structure(convert(value)[0])
        except (TypeError, ValueError) as error:
            raise TypeError(f"Could not build a structure for {value!r}: {error}") from None

    def is_compatible_with(self, other: Any) -> bool:
        """Whether a value of the other structure could be one of this."""
        raise NotImplementedError

    _flat_types = property(lambda self: attrs_of(self._nest)["output_types"])
    _flat_shapes = property(lambda self: attrs_of(self._nest)["output_shapes"])

    def _to_tensor_list(self, value: Any) -> list[Tensor]:
        specs, leaves = convert(value)
        if not self.is_compatible_with(as_structure(specs)):
            raise ValueError(f"The value {value!r} is not compatible with {self!r}")
        return boxed(leaves)

    def _from_tensor_list(self, flat_value: Sequence[Tensor]) -> Any:
        if [x.dtype.base_dtype for x in flat_value] != self._flat_types:
            raise ValueError(f"The tensors {flat_value!r} do not make a value of {self!r}")
        return element_of(self._nest, flat_value)

    _from_compatible_tensor_list = _from_tensor_list

    def _to_legacy_output_types(self) -> Any:
        return map_leaves(lambda spec: spec.described[0], self._nest)

    def _to_legacy_output_shapes(self) -> Any:
        return map_leaves(lambda spec: spec.described[1], self._nest)

    def _to_legacy_output_classes(self) -> Any:
        return map_leaves(lambda spec: spec.described[2], self._nest)

    def _batch(self, batch_size: int | None) -> Structure:
        return as_structure(batched(self._nest, batch_size))

    def _unbatch(self) -> Structure:
        return as_structure(unbatched(self._nest))


class Spec(Structure):
    """A leaf."""

    is_sparse = False
    _nest = property(lambda self: self)
    _dtype, _shape = property(lambda self: self.dtype), property(lambda self: self.shape)

    def __init__(self, dtype: DType, shape: Any) -> None:
        self.dtype, self.shape = as_dtype(dtype), as_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dtype!r}, {self.shape})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.is_like(other) and self.shape.sizes == other.shape.sizes

    def __hash__(self) -> int:
        return hash((type(self), self.dtype, self.shape.sizes))

    def is_like(self, other: Any) -> bool:
        """Whether only their shapes differ."""
        return type(other) is type(self) and other.dtype == self.dtype

    def is_compatible_with(self, other: Any) -> bool:
        return self.is_like(other) and self.shape.is_compatible_with(other.shape)

    def with_shape(self, shape: Any) -> Spec:
        return type(self)(self.dtype, shape)

    def covering(self, other: Spec) -> Spec:
        """The most exact Spec that fits the values of both."""
        return self.with_shape(self.shape.most_specific_compatible_shape(other.shape))

    @property
    def described(self) -> tuple[Any, Any, Any]:
        """Its items of `output_types`, `output_shapes` and `output_classes`."""
        return self.dtype, self.shape, SparseTensor if self.is_sparse else Tensor

    def value_of(self, tensor: Tensor) -> Any:
        return tensor


class TensorStructure(Spec):
    pass


class SparseTensorStructure(Spec):
    is_sparse = True

    def __init__(self, dtype: DType, dense_shape: Any) -> None:
        super().__init__(dtype, dense_shape)

    def value_of(self, tensor: Tensor) -> SparseTensor:
        indices, values, dense_shape = build("DeserializeSparse", tensor, dtype=self.dtype)
        indices.set_shape([None, self.shape.rank])
        dense_shape.set_shape([self.shape.rank])
        return SparseTensor(indices, values, dense_shape)


class TensorArrayStructure(Spec):
    """A TensorArray travels as the stack of its elements."""

    def __init__(self, dtype: DType, element_shape: Any, dynamic_size: bool | None, infer_shape: bool | None) -> None:
        super().__init__(dtype, TensorShape([None]).concatenate(element_shape))
        self._dynamic_size, self._infer_shape = dynamic_size, infer_shape

    def with_shape(self, shape: Any) -> Spec:
        raise NotImplementedError("Batching and unbatching are not supported for a TensorArray; stack it first")

    def covering(self, other: Spec) -> Spec:
        shape = self.shape.most_specific_compatible_shape(other.shape)
        return type(self)(self.dtype, shape[1:], self._dynamic_size, self._infer_shape)

    @property
    def described(self) -> tuple[Any, Any, Any]:
        # This is how TensorFlow gets the two settings through `output_shapes`.
        return self.dtype, TensorShape([self._dynamic_size, self._infer_shape]).concatenate(self.shape[1:]), TensorArray

    def value_of(self, tensor: Tensor) -> TensorArray:
        empty = TensorArray(self.dtype, array.shape(tensor)[0], self._dynamic_size, infer_shape=bool(self._infer_shape))
        return empty.unstack(tensor)


class ContainerSpec(Spec):
    """A leaf that holds elements of its own: a dataset or an optional value."""

    def __init__(self, inner: Structure) -> None:
        super().__init__(variant, SCALAR)
        self.inner = inner

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.inner!r})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.inner == other.inner

    def __hash__(self) -> int:
        return hash(self.inner)

    def is_like(self, other: Any) -> bool:
        return type(other) is type(self) and _are_alike(self.inner._nest, other.inner._nest)

    def is_compatible_with(self, other: Any) -> bool:
        return type(other) is type(self) and self.inner.is_compatible_with(other.inner)

    def with_shape(self, shape: Any) -> Spec:
        if as_shape(shape).rank != 0:
            raise NotImplementedError(f"Batching is not defined for elements of {self!r}; use flat_map to batch each")
        return self

    def covering(self, other: Any) -> Spec:
        return type(self)(as_structure(covering(self.inner._nest, other.inner._nest)))

    @property
    def described(self) -> tuple[Any, Any, Any]:
        return self, self, self


class Container:
    """A value that a ContainerSpec describes."""

    _variant_tensor: Tensor

    def _spec(self) -> ContainerSpec:
        raise NotImplementedError


class NestedStructure(Structure):
    def __init__(self, nested_structure: Any) -> None:
        if not all(isinstance(leaf, Structure) for leaf in flatten(nested_structure)):
            raise TypeError(f"nested_structure must be a tuple or a dictionary of Structures: {nested_structure!r}")
        self._nest = map_leaves(lambda leaf: leaf._nest, nested_structure)

    _nested_structure = property(lambda self: self._nest)

    def __repr__(self) -> str:
        return f"NestedStructure({self._nest!r})"

    def _pairs(self, other: Any) -> list[tuple[Spec, Spec]] | None:
        try:
            assert_same_structure(self._nest, other._nest)
        except (AttributeError, TypeError, ValueError):
            return None
        return list(zip(flatten(self._nest), flatten(other._nest)))

    def __eq__(self, other: object) -> bool:
        return (pairs := self._pairs(other)) is not None and all(a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash(tuple(flatten(self._nest)))

    def is_compatible_with(self, other: Any) -> bool:
        return (pairs := self._pairs(other)) is not None and all(a.is_compatible_with(b) for a, b in pairs)


def as_structure(specs: Any) -> Structure:
    return NestedStructure(specs) if is_sequence(specs) else specs


def map_leaves(function: Callable[[Any], Any], structure: Any) -> Any:
    return pack(structure, map(function, flatten(structure)))


def _are_alike(specs: Any, others: Any) -> bool:
    try:
        return all(a.is_like(b) for a, b in zip(flatten(specs), flatten_like(specs, others)))
    except (TypeError, ValueError):
        return False


def covering(specs: Any, others: Any) -> Any:
    return pack(specs, [a.covering(b) for a, b in zip(flatten(specs), flatten(others))])


def batched(specs: Any, batch_size: int | None) -> Any:
    return map_leaves(lambda spec: spec.with_shape(TensorShape([batch_size]).concatenate(spec.shape)), specs)


def unbatched(specs: Any) -> Any:
    shapes = [spec.shape for spec in flatten(specs)]
    if any(shape.rank == 0 for shape in shapes):
        raise ValueError("A scalar cannot be sliced: Unbatching a tensor is only supported for rank >= 1")
    if len({shape[0].value for shape in shapes} - {None}) > 1:
        raise ValueError(
            f"The components must agree in their first size, but have shapes {', '.join(map(str, shapes))}"
        )
    return map_leaves(lambda spec: spec.with_shape(spec.shape[1:]), specs)


def declared(output_types: Any, output_shapes: Any = None, output_classes: Any = None) -> Any:
    """The structure that a program spells out."""

    def leaf(dtype: Any, shape: Any, cls: Any) -> Spec:
        if isinstance(dtype, Spec):
            return dtype
        if cls is TensorArray:
            dynamic_size, infer_shape = (bool(size.value) for size in as_shape(shape)[:2])
            return TensorArrayStructure(dtype, as_shape(shape)[2:], dynamic_size, infer_shape)
        return (SparseTensorStructure if cls is SparseTensor else TensorStructure)(dtype, shape)

    dtypes = flatten(output_types)
    shapes = [UNKNOWN] * len(dtypes) if output_shapes is None else flatten_like(output_types, output_shapes)
    classes = [Tensor] * len(dtypes) if output_classes is None else flatten_like(output_types, output_classes)
    return pack(output_types, map(leaf, dtypes, shapes, classes))


def convert_legacy_structure(output_types: Any, output_shapes: Any, output_classes: Any) -> Structure:
    return as_structure(declared(output_types, output_shapes, output_classes))


def convert(element: Any) -> tuple[Any, list[Any]]:
    """The structure of an element, and its leaves as tensors, SparseTensors, TensorArrays and Containers."""
    specs: list[Spec] = []
    leaves = []
    with name_scope("normalize_tensors"):
        for number, leaf in enumerate(flatten(element)):
            if isinstance(leaf, Container):
                specs.append(leaf._spec())
            elif isinstance(leaf, SparseTensor | SparseTensorValue):
                leaf = SparseTensor.from_value(leaf)
                specs.append(SparseTensorStructure(leaf.dtype.base_dtype, leaf.shape))
            elif isinstance(leaf, TensorArray):
                specs.append(TensorArrayStructure(leaf.dtype, leaf.element_shape, leaf.dynamic_size, leaf._infer_shape))
            else:
                leaf = convert_to_tensor(leaf, name=f"component_{number}")
                specs.append(TensorStructure(leaf.dtype.base_dtype, leaf.shape))
            leaves.append(leaf)
    if not leaves:
        raise ValueError("An element of a dataset needs at least one component")
    return pack(element, specs), leaves


def normalize_tensors(tensors: Any) -> Any:
    return pack(*convert(tensors))


def boxed(leaves: Sequence[Any], op_type: str = "SerializeSparse") -> list[Tensor]:
    """One tensor for each leaf."""

    def tensor(leaf: Any) -> Tensor:
        if isinstance(leaf, SparseTensor):
            return build(op_type, *leaf._components(), out_type=variant)
        if isinstance(leaf, TensorArray):
            return leaf.stack()
        return leaf._variant_tensor if isinstance(leaf, Container) else leaf

    return list(map(tensor, leaves))


def element_of(structure: Any, tensors: Sequence[Tensor]) -> Any:
    """The inverse of `convert` and `boxed`."""
    return pack(structure, [spec.value_of(tensor) for spec, tensor in zip(flatten(structure), tensors)])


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
    def _element_structure(self) -> Structure:
        return as_structure(self._structure)

    @property
    def output_types(self) -> Any:
        return self._element_structure._to_legacy_output_types()

    @property
    def output_shapes(self) -> Any:
        return self._element_structure._to_legacy_output_shapes()

    @property
    def output_classes(self) -> Any:
        return self._element_structure._to_legacy_output_classes()

    def _paired_with(self, other: HasElements) -> list[tuple[Spec, Spec]]:
        """The leaves of both. Raises unless only their shapes differ."""
        pairs = list(zip(flatten(self._structure), flatten_like(self._structure, other._structure)))
        if not all(a.is_like(b) for a, b in pairs):
            raise TypeError(f"Expected elements of types {self.output_types!r}, but got {other.output_types!r}")
        return pairs


def get_structure(dataset_or_iterator: HasElements) -> Structure:
    if not isinstance(dataset_or_iterator, HasElements):
        raise TypeError(f"Expected a Dataset or an Iterator, but got {type(dataset_or_iterator).__name__}")
    return dataset_or_iterator._element_structure


def flat_structure(dataset: HasElements) -> dict[str, Any]:
    return attrs_of(dataset._structure)


def get_output_types(dataset_or_iterator: HasElements) -> Any:
    return dataset_or_iterator.output_types


def get_output_shapes(dataset_or_iterator: HasElements) -> Any:
    return dataset_or_iterator.output_shapes


def get_output_classes(dataset_or_iterator: HasElements) -> Any:
    return dataset_or_iterator.output_classes
