"""Gives variables values from a dict or from a checkpoint: as an op and its feeds, or as a function of a session."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, as_shape
from graphjit.library.contrib.framework.variables import get_variable_full_name, get_variables
from graphjit.library.train.checkpoints import CheckpointReader
from graphjit.library.train.saver import Saver
from graphjit.library.variables import PartitionedVariable
from graphjit.library.variables.parts import part_of
from graphjit.ops import array, control
from graphjit.util import logs

_Assignment = tuple[Operation, dict[Tensor, Any]]


def _assignment(pairs: Iterable[tuple[Any, Any]]) -> _Assignment:
    assigned, feeds = [], {}
    for variable, value in pairs:
        source = array.placeholder(variable.dtype.base_dtype, variable.shape, f"placeholder/{variable.op.name}")
        assigned.append(variable.assign(source))
        feeds[source] = np.reshape(value, variable.shape.as_list())
    return control.group(*assigned), feeds


def assign_from_values(var_names_to_values: Mapping[str, Any]) -> _Assignment:
    """Each name must be the start of exactly one global variable's name."""

    def find(name: str) -> Any:
        found = get_variables(name)
        if len(found) != 1:
            raise ValueError(f"{name!r} must match one variable, but matches {[v.op.name for v in found]}")
        return found[0]

    return _assignment([(find(name), value) for name, value in var_names_to_values.items()])


def assign_from_values_fn(var_names_to_values: Mapping[str, Any]) -> Callable[[Any], Any]:
    op, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(op, feeds)


def _by_key(var_list: Any) -> dict[str, Any]:
    if isinstance(var_list, Mapping):
        return dict(var_list)
    keyed: dict[str, Any] = {}
    for variable in var_list:
        if part_of(variable) is None:
            keyed[variable.name if isinstance(variable, PartitionedVariable) else variable.op.name] = variable
        else:
            keyed.setdefault(get_variable_full_name(variable), []).append(variable)
    return keyed


def _present(reader: CheckpointReader, wanted: dict[str, Any], model_path: Any) -> dict[str, Any]:
    for key in wanted:
        if not reader.has_tensor(key):
            logs.warning("The checkpoint %s has no variable %s", model_path, key)
    return {key: variable for key, variable in wanted.items() if reader.has_tensor(key)}


def assign_from_checkpoint(model_path: Any, var_list: Any, ignore_missing_vars: bool = False) -> _Assignment:
    """`var_list` is a list of variables, or a dict to them from their names in the checkpoint."""
    reader, wanted, pairs = CheckpointReader(model_path), _by_key(var_list), []
    for key, target in (_present(reader, wanted, model_path) if ignore_missing_vars else wanted).items():
        if not reader.has_tensor(key):
            raise ValueError(f"The checkpoint {model_path} has no variable {key}")
        value = reader.get_tensor(key)
        for variable in target if isinstance(target, list | tuple | PartitionedVariable) else [target]:
            part, cut = part_of(variable), value
            shape = variable.shape if part is None else as_shape(part.full_shape)
            if not shape.is_compatible_with(np.shape(value)):
                raise ValueError(f"{key} has shape {np.shape(value)} in {model_path}, but {shape} here")
            if part is not None:
                cut = value[tuple(slice(start, start + size) for start, size in zip(part.var_offset, part.var_shape))]
            pairs.append((variable, cut))
    return _assignment(pairs)


def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[Any], None] | None:
    """A function that restores the variables in a session, or None if ignoring the missing ones leaves none."""
    if not var_list:
        raise ValueError("var_list holds no variable to restore")
    if ignore_missing_vars:
        var_list = _present(CheckpointReader(model_path), _by_key(var_list), model_path)
        if not var_list:
            return None
    saver = Saver(var_list, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
