"""The standard collections of variables, and ops that initialise them or tell which are initialised."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import GraphKeys, Operation, Tensor, build, constant, get_collection, name_scope, string
from graphjit.library.variables.variable import Variable
from graphjit.ops import array, control


def global_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def all_variables() -> list[Any]:
    return global_variables()


def local_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Any], name: str = "init") -> Operation:
    """An op that gives each of these variables its initial value."""
    return control.group([variable.initializer for variable in var_list or ()], name=name)


def global_variables_initializer() -> Operation:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    return variables_initializer(local_variables())


def tables_initializer(name: str = "init_all_tables") -> Operation:
    return control.group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


initialize_variables = variables_initializer
initialize_all_variables = global_variables_initializer
initialize_local_variables = local_variables_initializer
initialize_all_tables = tables_initializer


def is_variable_initialized(variable: Any) -> Tensor:
    return variable._is_initialized() if isinstance(variable, Variable) else build("IsVariableInitialized", variable)


def _or_all(var_list: Iterable[Any] | None) -> list[Any]:
    return global_variables() + local_variables() if var_list is None else list(var_list)


def report_uninitialized_variables(
    var_list: Iterable[Any] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """The names of those variables that have no value; by default, of all global and local ones."""
    variables = _or_all(var_list)
    with name_scope(name):
        if not variables:
            return constant([], string)
        missing = ~array.stack([is_variable_initialized(variable) for variable in variables])
        return array.boolean_mask(constant([variable.op.name for variable in variables]), missing)


def assert_variables_initialized(var_list: Iterable[Any] | None = None) -> Tensor | None:
    """A tensor of the variables' ranks, which fails unless all have values. None if there are no variables."""
    ranks = [build("Rank", variable) for variable in _or_all(var_list)]
    return array.stack(ranks) if len(ranks) > 1 else next(iter(ranks), None)
