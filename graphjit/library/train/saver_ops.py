"""From a Saver's `var_list` to the ops that save and restore it, with the names that TensorFlow gives them."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any, NamedTuple

from graphjit.formats.checkpoint.staging import staging_suffix
from graphjit.graph import (
    DeviceSpec,
    Operation,
    Tensor,
    build,
    constant,
    control_dependencies,
    device,
    name_scope,
)
from graphjit.library.graph_files.variable_defs import part_of, parts_of_one
from graphjit.library.variables import Variable
from graphjit.ops import array, control, persistence, state

_VARIABLE_OPS = ("Variable", "VariableV2", "VarHandleOp")


class Saved(NamedTuple):
    """A variable under its key."""

    key: str
    target: Tensor  # its ref tensor or handle
    value: Tensor
    spec: str = ""  # its place, if it is a part of what the key names

    @classmethod
    def of(cls, key: str | None, item: Any) -> Saved:
        value = item._as_graph_element() if isinstance(item, Variable) else item
        if isinstance(item, Variable):
            target = item._ref()
        elif isinstance(item, Tensor):
            target = item.op.inputs[0] if item.op.type == "ReadVariableOp" else item
        if not isinstance(item, Variable | Tensor) or target.op.type not in _VARIABLE_OPS:
            raise TypeError(f"Only variables can be saved, and {item!r} is not a Variable")
        if value.op.type == "VarHandleOp":
            value = build("ReadVariableOp", target, dtype=target.op.attrs["dtype"])
        return cls(target.op.name if key is None else key, target, value)

    def assign(self, value: Tensor, reshape: bool = False) -> Operation:
        shape = self.value.shape
        if reshape:
            value = array.reshape(value, shape if shape.is_fully_defined() else array.shape(self.value))
        if self.target.dtype.is_ref:
            return state.assign(self.target, value, validate_shape=shape.is_fully_defined() and not reshape).op
        return build("AssignVariableOp", self.target, array.identity(value))


def _saved_parts(key: str | None, item: Any) -> list[Saved]:
    """A variable, or the keys and the values of a mutable lookup table."""
    if key is None and (part := part_of(item)) is not None:
        return [Saved.of(part.full_name, item)._replace(spec=part.spec)]
    handle = getattr(item, "resource_handle", item)
    if not isinstance(handle, Tensor) or not handle.op.type.startswith("MutableHashTable"):
        return [Saved.of(key, item)]
    key, attrs = key or handle.op.name.rpartition("/")[2], handle.op.attrs
    keys, values = build("LookupTableExportV2", handle, Tkeys=attrs["key_dtype"], Tvalues=attrs["value_dtype"])
    return [Saved(f"{key}-keys", keys, keys), Saved(f"{key}-values", values, values)]


def saved_variables(var_list: Any) -> list[Saved]:
    """In the order of their keys. `var_list` is a collection of variables, or maps keys to variables."""
    if isinstance(var_list, Mapping):
        items = []
        for key, item in var_list.items():
            if not isinstance(key, str):
                raise TypeError(f"The keys of var_list must be strings, not {key!r}")
            if isinstance(item, list | tuple):
                items += [Saved.of(key, x)._replace(spec=part.spec) for x, part in zip(item, parts_of_one(item, key))]
            else:
                items += _saved_parts(key, item)
    elif isinstance(var_list, list | tuple | set):
        items = [part for item in var_list for part in _saved_parts(None, item)]
    else:
        raise TypeError(f"var_list must be a list or a dict of variables, not {var_list!r}")
    keys: dict[Tensor, str] = {}
    for key, target, *_ in items:
        if target in keys:
            again = f"as both '{keys[target]}' and '{key}'" if keys[target] != key else "twice under the same name"
            raise ValueError(f"var_list has the variable {target.op.name} {again}")
        keys[target] = key
    return sorted(items, key=lambda item: item.key)


def _on_cpu(device_name: str) -> str:
    spec = DeviceSpec.from_string(device_name)
    return DeviceSpec(spec.job, spec.replica, spec.task, "CPU", 0).to_string()


def _save(prefix: Tensor, items: list[Saved]) -> Tensor:
    """The prefix, once the variables are saved."""
    keys, specs, values = [x.key for x in items], [x.spec for x in items], [x.value for x in items]
    return control.with_dependencies([persistence.save_v2(prefix, keys, specs, values)], prefix)


def _save_shards(prefix: Tensor, shards: dict[str, list[Saved]]) -> Tensor:
    staging = persistence.string_join([prefix, f"{staging_suffix()}/part"])
    count = constant(len(shards), name="num_shards")
    parts, saves = [], []
    for number, (place, items) in enumerate(shards.items()):
        with device(_on_cpu(place)):
            parts.append(persistence.sharded_filename(staging, number, count))
            saves.append(_save(parts[-1], items))
    with device(_on_cpu(place)), control_dependencies(saves):
        merge = persistence.merge_v2_checkpoints(parts, prefix)
        with control_dependencies([merge]):
            return array.identity(prefix)


def _restore(prefix: Tensor, items: list[Saved], reshape: bool, name: str) -> Operation:
    keys, dtypes = [item.key for item in items], [item.value.dtype for item in items]
    with device("cpu:0"):
        values = persistence.restore_v2(prefix, keys, [item.spec for item in items], dtypes)
    assignments, tables = [], collections.defaultdict(list)
    for item, value in zip(items, values):
        if item.target.op.type == "LookupTableExportV2":
            tables[item.target.op.inputs[0]].append(value)
        else:
            assignments.append(item.assign(value, reshape))
    assignments += [build("LookupTableImportV2", table, *parts) for table, parts in tables.items()]
    return control.group(assignments, name=name)


def build_saver_ops(
    items: list[Saved], reshape: bool, sharded: bool, name: str | None, filename: Any
) -> tuple[Tensor, Tensor, Operation]:
    """The tensor to feed the prefix to, the tensor that saves, and the op that restores."""
    with name_scope(name, "save", [item.target for item in items]):
        prefix = array.placeholder_with_default(filename or "model", (), name="filename")
        prefix = array.placeholder_with_default(prefix, (), name="Const")
        if not sharded:
            return prefix, _save(prefix, items), _restore(prefix, items, reshape, "restore_all")
        by_device: dict[str, list[Saved]] = {}
        for item in items:
            by_device.setdefault(item.target.device, []).append(item)
        shards = dict(sorted(by_device.items()))
        save, restores = _save_shards(prefix, shards), []
        for place, members in shards.items():
            with device(place):
                restores.append(_restore(prefix, members, reshape, "restore_shard"))
        return prefix, save, control.group(restores, name="restore_all")
