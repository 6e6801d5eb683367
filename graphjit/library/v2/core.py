"""The names of `compat.v2` and `compat.v2.math` that behave differently."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit import graph
from graphjit.graph import Tensor, int32
from graphjit.library import variables
from graphjit.library.variables import VariableAggregation, VariableSynchronization
from graphjit.library.variables.variable import ResourceVariable
from graphjit.ops import math


class _MakesResourceVariables(type(ResourceVariable)):  # type: ignore[misc]
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return _variable(*args, **kwargs) if cls is Variable else super().__call__(*args, **kwargs)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, variables.Variable) if cls is Variable else super().__instancecheck__(instance)


class Variable(ResourceVariable, metaclass=_MakesResourceVariables):
    """Calling it makes a resource variable. Every variable counts as an instance."""


def _variable(
    initial_value: Any = None, trainable: bool | None = None, validate_shape: bool = True, caching_device: Any = None,
    name: str | None = None, variable_def: Any = None, dtype: Any = None, import_scope: str | None = None,
    constraint: Callable[[Any], Any] | None = None, synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE, shape: Any = None,
) -> Any:  # fmt: skip
    return variables.Variable(**locals(), use_resource=True)


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const") -> Tensor:
    """`shape` takes one value for all its elements, or one for each."""
    if shape is not None and (count := graph.to_array(value, dtype).size) > 1:
        wanted = graph.TensorShape([int(size) for size in shape])
        if count != wanted.num_elements():
            raise TypeError(f"Expected Tensor's shape {wanted} to hold the {count} values given")
    return graph.constant(value, dtype, shape, name)


class name_scope(graph.name_scope):
    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"name for name_scope must be a string, not {name!r}")
        super().__init__(name)


def bincount(
    arr: Any, weights: Any = None, minlength: Any = None, maxlength: Any = None, dtype: Any = int32,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    with graph.name_scope(name or "bincount"):
        return math.bincount(arr, weights, minlength, maxlength, dtype)
