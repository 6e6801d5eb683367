"""Flattens and rebuilds what branches and loops carry: nested tensors, TensorArrays, IndexedSlices and SparseTensors.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.control_flow.tensor_array import TensorArray
from graphjit.util import nest


def flatten(structure: Any) -> list[Any]:
    """The leaves, with composites taken apart and each TensorArray as its flow."""
    leaves = nest.flatten(structure, expand_composites=True)
    return [leaf.flow if isinstance(leaf, TensorArray) else leaf for leaf in leaves]


def pack(structure: Any, tensors: Iterable[Tensor | None]) -> Any:
    """The inverse of `flatten`."""
    pairs = zip(nest.flatten(structure, expand_composites=True), tensors, strict=True)
    leaves = [leaf._with_flow(tensor) if isinstance(leaf, TensorArray) else tensor for leaf, tensor in pairs]
    return nest.pack_sequence_as(structure, leaves, expand_composites=True)


def check_alike(first: Any, second: Any, subject: str) -> None:
    """Raises TypeError or ValueError, which start with `subject`, unless the two are nested in the same way."""
    try:
        nest.assert_same_structure(first, second, expand_composites=True)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{subject}: {error}") from None
    for a, b in zip(nest.flatten(first), nest.flatten(second)):
        if isinstance(a, TensorArray) != isinstance(b, TensorArray) or (a is None) != (b is None):
            raise ValueError(f"{subject}: {a!r} and {b!r} are not of the same kind")


def check_callable(**functions: Any) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{name} must be callable, not {function!r}")
