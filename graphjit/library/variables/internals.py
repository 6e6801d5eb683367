"""Names of TensorFlow's own modules for variables, which programs that copy its code import."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphjit.graph import UNKNOWN, Operation, Tensor, TensorShape, build, convert_to_tensor, name_scope
from graphjit.library.variables.initializers import _fans, _float_dtype
from graphjit.library.variables.partitioned import places
from graphjit.library.variables.parts import PartitionInfo
from graphjit.library.variables.scopes import bare_variable_scope, unused_scope_name
from graphjit.library.variables.store import _KEY, VariableStore, get_store
from graphjit.library.variables.variable import UpdatedVariable, Variable, _make, _VariableMetaclass
from graphjit.ops import state

VariableMetaclass, _UnreadVariable, _PartitionInfo = _VariableMetaclass, UpdatedVariable, PartitionInfo
_VariableStore, _VARSTORE_KEY, _get_default_variable_store = VariableStore, _KEY, get_store
_pure_variable_scope, _get_unique_variable_scope = bare_variable_scope, unused_scope_name
_compute_fans, _assert_float_dtype, variable_shape = _fans, _float_dtype, state.variable_shape


def default_variable_creator(next_creator: None = None, **kwargs: Any) -> Variable:
    return _make(**kwargs)


def _iter_slices(full_shape: list[int], num_slices: int, slice_dim: int) -> Iterator[tuple[list[int], list[int]]]:
    counts = [num_slices if axis == slice_dim else 1 for axis in range(len(full_shape))]
    return ((place.var_offset, place.var_shape) for place in places("", full_shape, counts))


def _from_proto_fn(v: Any, import_scope: str | None = None) -> Variable:
    return Variable.from_proto(v, import_scope)


def _to_proto_fn(v: Variable, export_scope: str | None = None) -> Any:
    return v.to_proto(export_scope)


def shape_safe_assign_variable_handle(
    handle: Tensor, shape: TensorShape, value: Any, name: str | None = None
) -> Operation:
    with handle.graph.as_default():
        value = convert_to_tensor(value)
    shape.assert_is_compatible_with(value.shape)
    return build("AssignVariableOp", handle, value, name=name)


def variable_op(
    shape: Any, dtype: Any, name: str = "Variable", set_shape: bool = True, container: str = "", shared_name: str = ""
) -> Tensor:
    """The ref tensor of a variable that has no initializer, and is in no collection."""
    shape = shape if set_shape else UNKNOWN
    ref = build("Variable", shape=shape, dtype=dtype, container=container, shared_name=shared_name, name=name)
    ref.set_shape(shape)
    return ref


def variable_op_v2(
    shape: Any, dtype: Any, name: str = "Variable", container: str = "", shared_name: str = ""
) -> Tensor:
    return build("VariableV2", shape=shape, dtype=dtype, container=container, shared_name=shared_name, name=name)


def init_variable(v: Tensor, init: Any, name: str = "init") -> Tensor:
    """Assigns a value to a ref tensor, or what an initializer makes for it."""
    with name_scope(f"{v.op.name}/"), name_scope(name) as scope:
        return state.assign(v, init(v.shape.as_list(), v.dtype.base_dtype) if callable(init) else init, name=scope)
