"""Saveable objects. Each lists the tensors that stand for it in a checkpoint, and builds the op that restores it."""

from __future__ import annotations

import collections
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from graphjit.graph import DType, GraphKeys, Tensor, build, get_collection
from graphjit.library.tracking.base import VARIABLE_VALUE_KEY
from graphjit.library.variables import PartitionedVariable, Variable
from graphjit.library.variables.parts import part_of, parts_of_one
from graphjit.ops import array, state

_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


class SaveSpec:
    """A tensor, or a function that makes it, under the key `name`. A `slice_spec` makes it a part of that key."""

    def __init__(
        self,
        tensor: Tensor | Callable[[], Tensor],
        slice_spec: str,
        name: str,
        dtype: DType | None = None,
        device: str | None = None,
    ) -> None:
        if not callable(tensor):
            dtype, device = tensor.dtype, tensor.device
        elif dtype is None or device is None:
            raise AssertionError(f"The SaveSpec of {name} has a function for its tensor, so it needs dtype and device")
        self._tensor, self.slice_spec, self.name, self.dtype, self.device = tensor, slice_spec, name, dtype, device

    @property
    def tensor(self) -> Tensor:
        return self._tensor() if callable(self._tensor) else self._tensor


class SaveableObject:
    """The base class. `op` is whatever holds the state; a Saver takes each only once."""

    optional_restore = False

    def __init__(self, op: Any, specs: list[SaveSpec], name: str) -> None:
        self.op, self.specs, self.name = op, specs, name

    @property
    def device(self) -> str | None:
        return self.specs[0].device

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        """The op that sets the state from a tensor for each spec, reshaped to `restored_shapes` if those are given."""
        raise ValueError(f"{type(self).__name__} does not define restore")


class VariableSaveable(SaveableObject):
    """A variable of either kind, or its ref tensor, its handle or a read of it."""

    def __init__(self, var: Any, slice_spec: str, name: str | None) -> None:
        value = var._as_graph_element() if isinstance(var, Variable) else var
        if isinstance(var, Variable):
            target = var._ref()
        elif isinstance(var, Tensor):
            target = var.op.inputs[0] if var.op.type == "ReadVariableOp" else var
        if not isinstance(var, Variable | Tensor) or target.op.type not in _VARIABLE_OPS:
            raise TypeError(f"Only variables can be saved, and {var!r} is not a Variable")
        if value.op.type == "VarHandleOp":
            value = build("ReadVariableOp", target, dtype=target.op.attrs["dtype"])
        name = target.op.name if name is None else name
        super().__init__(target, [SaveSpec(value, slice_spec, name)], name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        (value,) = restored_tensors
        if restored_shapes is not None:
            value = array.reshape(value, restored_shapes[0])
        if self.op.dtype.is_ref:
            return state.assign(self.op, value, restored_shapes is None and self.op.shape.is_fully_defined()).op
        with self.op.graph.device(self.op.device):
            return build("AssignVariableOp", self.op, array.identity(value))


class TableSaveable(SaveableObject):
    """The keys and the values of a mutable lookup table."""

    def __init__(self, handle: Tensor, name: str | None) -> None:
        name, attrs = name or handle.op.name.rpartition("/")[2], handle.op.attrs
        keys, values = build("LookupTableExportV2", handle, Tkeys=attrs["key_dtype"], Tvalues=attrs["value_dtype"])
        super().__init__(handle, [SaveSpec(keys, "", f"{name}-keys"), SaveSpec(values, "", f"{name}-values")], name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        return build("LookupTableImportV2", self.op, *restored_tensors)


def renamed(saveable: SaveableObject, keys: Mapping[str, str]) -> SaveableObject:
    """A copy whose specs have other keys."""
    twin = copy.copy(saveable)
    twin.specs = [copy.copy(spec) for spec in saveable.specs]
    for spec in twin.specs:
        spec.name = keys[spec.name]
    return twin


def table_handle(item: Any) -> Tensor | None:
    """The handle of a mutable lookup table, if `item` is such a table or handle."""
    handle = getattr(item, "resource_handle", item)
    return handle if isinstance(handle, Tensor) and handle.op.type.startswith("Mutable") else None


def _all_saveable_objects(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope) + get_collection(GraphKeys.SAVEABLE_OBJECTS, scope)


def saveable_objects_for_op(op: Any, name: str | None) -> Iterator[SaveableObject]:
    """What stands for one item of a `var_list` under the key `name`, or else under its own name."""
    if isinstance(op, SaveableObject):
        yield op
    elif isinstance(op, PartitionedVariable) or (name is not None and isinstance(op, list | tuple)):
        for variable, part in zip(op, parts_of_one(list(op), name or "")):
            yield VariableSaveable(variable, part.spec, part.full_name if name is None else name)
    elif name is None and (place := part_of(op)) is not None:
        yield VariableSaveable(op, place.spec, place.full_name)
    elif (handle := table_handle(op)) is not None:
        yield TableSaveable(handle, name)
    elif hasattr(op, "_gather_saveables_for_checkpoint") and not isinstance(op, Variable):
        for attribute, factory in op._gather_saveables_for_checkpoint().items():
            key = name if name is None or attribute == VARIABLE_VALUE_KEY else f"{name}_{attribute}"
            if callable(factory):
                factory = factory() if key is None else factory(key)
            yield from saveable_objects_for_op(factory, key)
    else:
        yield VariableSaveable(op, "", name)


def validate_and_slice_inputs(names_to_saveables: Any) -> list[SaveableObject]:
    """The saveables of a `var_list`, which is a collection or a map from keys, in the order of their keys."""
    pairs: list[tuple[Any, Any]]
    if isinstance(names_to_saveables, Mapping):
        pairs = list(names_to_saveables.items())
        for key, _ in pairs:
            if not isinstance(key, str):
                raise TypeError(f"The keys of var_list must be strings, not {key!r}")
    elif isinstance(names_to_saveables, list | tuple | set):
        pairs = [(None, item) for item in names_to_saveables]
        wholes = [item.name for item in names_to_saveables if isinstance(item, PartitionedVariable)]
        if twice := [name for name, count in collections.Counter(wholes).items() if count > 1]:
            raise ValueError(f"At least two variables have the same name: {twice[0]}")
    else:
        raise TypeError(f"var_list must be a list or a dict of variables, not {names_to_saveables!r}")
    keyed = [(key or found.name, found) for key, item in pairs for found in saveable_objects_for_op(item, key)]
    keys: dict[int, str] = {}
    for key, found in keyed:
        if (known := keys.get(id(found.op))) is not None:
            label = found.op.op.name if isinstance(found.op, Tensor) else found.name
            if known != key:
                cause = f"The same saveable will be restored with two names: {key}, since it is '{known}' too"
            else:
                cause = f"At least two variables have the same name: {key}"
            raise ValueError(f"{cause}. var_list has {label} twice")
        if found.op is not None:
            keys[id(found.op)] = key
    counts = collections.Counter(spec.name for _, found in keyed for spec in found.specs)
    if twice := [x.name for _, found in keyed for x in found.specs if counts[x.name] > 1 and not x.slice_spec]:
        raise ValueError(f"At least two variables have the same name: {twice[0]}")
    return [found for _, found in sorted(keyed, key=lambda pair: pair[0])]


def op_list_to_dict(op_list: Any, convert_variable_to_tensor: bool = True) -> dict[str, Any]:
    """A list of variables and saveables by their keys. The parts of one variable become a list."""
    if not isinstance(op_list, list | tuple | set):
        raise TypeError(f"Variables to save should be passed in a dict or a list, not as {op_list!r}")
    keyed: dict[str, Any] = {}
    for item in sorted(op_list, key=lambda item: item.name):
        if (part := part_of(item)) is not None:
            if not isinstance(keyed.setdefault(part.full_name, []), list):
                raise ValueError(f"Mixing slices and non-slices with the same name: {part.full_name}")
            keyed[part.full_name].append(item)
            continue
        for found in [item] if isinstance(item, PartitionedVariable) else saveable_objects_for_op(item, None):
            if found.name in keyed:
                raise ValueError(f"At least two variables have the same name: {found.name}")
            if isinstance(item, Variable | Tensor) and isinstance(found, SaveableObject):
                keyed[found.name] = found.specs[0].tensor if convert_variable_to_tensor else item
            else:
                keyed[found.name] = found
    return keyed
