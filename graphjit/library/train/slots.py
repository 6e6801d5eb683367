"""Makes slots: untrainable variables that belong to a primary variable or tensor, and are named `primary/name`."""

from __future__ import annotations

import contextlib
from typing import Any

from graphjit.graph import as_dtype, colocate_with, convert_to_tensor
from graphjit.library import variables
from graphjit.library.variables.initializers import Constant, Zeros
from graphjit.library.variables.parts import part_of
from graphjit.ops import array


def _make(primary: Any, name: str, colocate: bool, **arguments: Any) -> Any:
    placement = colocate_with(primary) if colocate else contextlib.nullcontext()
    with variables.variable_scope(None, f"{primary.op.name}/{name}") as scope, placement:
        scope.set_partitioner(None)  # the primary is one part already
        use_resource = getattr(primary, "_is_resource", None)
        slot = variables.get_variable("", trainable=False, use_resource=use_resource, **arguments)
    if (part := part_of(primary)) is not None and slot.shape == primary.shape:  # the parts' slots are saved as one
        # In a variable scope this cuts the name oddly, as in "w/t_0/Adagrad". TensorFlow's keys are like that.
        suffix = slot.op.name[len(primary.op.name) + 1 :]
        slot._set_save_slice_info(part._replace(full_name=f"{part.full_name}/{suffix}"))
    return slot


def create_slot(primary: Any, val: Any, name: str, colocate_with_primary: bool = True) -> Any:
    """A slot that starts as the tensor `val`."""
    return _make(primary, name, colocate_with_primary, initializer=val, validate_shape=val.shape.is_fully_defined())


def create_slot_with_initializer(
    primary: Any, initializer: Any, shape: Any, dtype: Any, name: str, colocate_with_primary: bool = True
) -> Any:
    """A slot that starts as `initializer(shape, dtype)`, or as `initializer` itself if that is a tensor."""
    arguments = {"shape": shape if callable(initializer) else None, "validate_shape": shape.is_fully_defined()}
    return _make(primary, name, colocate_with_primary, initializer=initializer, dtype=dtype, **arguments)


def filled_like(primary: Any, value: float, dtype: Any) -> Any:
    """An initializer that gives `value` everywhere; a tensor, if the primary's shape is only known when it runs."""
    if primary.shape.is_fully_defined():
        return Constant(value) if value else Zeros()
    initial = primary.initialized_value() if isinstance(primary, variables.Variable) else primary
    return array.fill(array.shape(initial), convert_to_tensor(value, dtype))


def create_zeros_slot(primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True) -> Any:
    """A slot of zeros in the shape of `primary`."""
    dtype = as_dtype(primary.dtype if dtype is None else dtype).base_dtype
    zeros = filled_like(primary, 0, dtype)
    return create_slot_with_initializer(primary, zeros, primary.shape, dtype, name, colocate_with_primary)
