"""Makes variables in slim's collections, and finds variables by scope, name or pattern."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import DeviceSpec, Graph, GraphKeys, add_to_collection, float32, get_collection
from graphjit.graph import device as device_scope
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.train.steps import assert_global_step, get_global_step
from graphjit.library.variables import (
    Variable,
    VariableAggregation,
    VariableScope,
    VariableSynchronization,
    get_variable,
    get_variable_scope,
)
from graphjit.library.variables.parts import part_of


def _untrained(collection: str) -> Callable[..., Any]:
    def make(
        initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: bool | None = None
    ) -> Any:
        return Variable(initial_value, False, [collection], validate_shape, name=name, use_resource=use_resource)

    return make


local_variable, global_variable = _untrained(GraphKeys.LOCAL_VARIABLES), _untrained(GraphKeys.GLOBAL_VARIABLES)


@add_arg_scope
def variable(
    name: str, shape: Any = None, dtype: Any = None, initializer: Any = None, regularizer: Any = None,
    trainable: bool = True, collections: Any = None, caching_device: Any = None, device: Any = None,
    partitioner: Any = None, custom_getter: Any = None, use_resource: bool | None = None,
    synchronization: Any = VariableSynchronization.AUTO, aggregation: Any = VariableAggregation.NONE,
) -> Any:  # fmt: skip
    """`get_variable` on a device. A `custom_getter` is called in its place."""
    options = {key: value for key, value in locals().items() if key not in ("name", "device", "custom_getter")}
    options["collections"] = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(dict.fromkeys(collections))
    getter = functools.partial(custom_getter, reuse=get_variable_scope().reuse) if custom_getter else get_variable
    with device_scope(device or ""):
        return getter(name, **options)


@add_arg_scope
def model_variable(
    name: str, shape: Any = None, dtype: Any = float32, initializer: Any = None, regularizer: Any = None,
    trainable: bool = True, collections: Any = None, caching_device: Any = None, device: Any = None,
    partitioner: Any = None, custom_getter: Any = None, use_resource: bool | None = None,
    synchronization: Any = VariableSynchronization.AUTO, aggregation: Any = VariableAggregation.NONE,
) -> Any:  # fmt: skip
    """A `variable` that is also among the global and the model variables."""
    collections = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    return variable(**locals())


class VariableDeviceChooser:
    """A `device` for variables that deals them out to the tasks of a job in turn."""

    def __init__(
        self, num_tasks: int = 0, job_name: str = "ps", device_type: str = "CPU", device_index: int = 0,
        replica: int | None = None,
    ) -> None:  # fmt: skip
        self._spec = DeviceSpec(job_name if num_tasks > 0 else None, replica, None, device_type, device_index)
        self._tasks = itertools.cycle(range(num_tasks))

    def __call__(self, op: Any) -> str:
        return self._spec.replace(task=next(self._tasks, None)).to_string()


def add_once(collection: str, item: Any) -> None:
    if not any(item is member for member in get_collection(collection)):
        add_to_collection(collection, item)


def add_model_variable(var: Any) -> None:
    add_once(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> list[Any]:
    """The variables whose names start with `scope` and end with `suffix`. Both are regular expressions."""
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Any]:
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Any]:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Any]:
    """The variables that have this name in any scope below `scope`."""
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> list[Any]:
    """The variables of the scopes in `include` (by default all), apart from those of the scopes in `exclude`."""

    def of_scopes(scopes: Any, what: str) -> list[Any]:
        if not isinstance(scopes, list | tuple):
            raise TypeError(f"{what} must be a list or a tuple of scopes, not {scopes!r}")
        return [found for scope in scopes for found in get_variables(scope)]

    excluded = set() if exclude is None else set(of_scopes(exclude, "exclude"))
    return [v for v in (get_variables() if include is None else of_scopes(include, "include")) if v not in excluded]


def get_unique_variable(var_op_name: str) -> Any:
    for candidate in get_variables():
        if candidate.op.name == var_op_name:
            return candidate
    raise ValueError(f"No global variable has the name {var_op_name!r}")


def get_variable_full_name(var: Any) -> str:
    """The variable's key in a checkpoint."""
    return var.op.name if (part := part_of(var)) is None else part.full_name


def filter_variables(
    var_list: Iterable[Any], include_patterns: Any = None, exclude_patterns: Any = None, reg_search: bool = True
) -> list[Any]:
    """Filters by regular expressions, which may match anywhere in a name if `reg_search`, and else at its start."""
    find = re.search if reg_search else re.match

    def matches(v: Any, patterns: Iterable[str]) -> bool:
        return any(find(pattern, v.name) for pattern in patterns)

    included = (v for v in var_list if include_patterns is None or matches(v, include_patterns))
    return [v for v in included if not matches(v, exclude_patterns or ())]


def assert_or_get_global_step(graph: Graph | None = None, global_step_tensor: Any = None) -> Any:
    if global_step_tensor is None:
        return get_global_step(graph)
    assert_global_step(global_step_tensor)
    return global_step_tensor
