"""`get_variable`: finds a variable by its name in the current scope, or makes it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from graphjit.graph import (
    DType,
    GraphKeys,
    TensorShape,
    add_to_collection,
    as_dtype,
    as_shape,
    colocate_with,
    convert_to_tensor,
    float32,
    init_scope,
    name_scope,
)
from graphjit.library.variables.initializers import GlorotUniform, Zeros
from graphjit.library.variables.scopes import get_variable_scope
from graphjit.library.variables.store import get_store
from graphjit.library.variables.variable import Variable, VariableAggregation, VariableSynchronization, is_trainable

_INHERITED = (
    "dtype", "initializer", "regularizer", "caching_device", "partitioner", "use_resource", "custom_getter",
    "constraint",
)  # fmt: skip


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Callable[[Any], Any] | None = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Callable[..., Any] | None = None,
    constraint: Callable[[Any], Any] | None = None,
    synchronization: Any = VariableSynchronization.AUTO,
    aggregation: Any = VariableAggregation.NONE,
) -> Any:
    """The variable of this name if the scope reuses, and else a new one. Arguments of None come from the scope."""
    arguments = dict(locals())  # custom getters take all of these by name
    if not isinstance(name, str):
        raise TypeError(f"A variable's name must be a string, not {name!r}")
    scope = get_variable_scope()
    arguments |= {key: getattr(scope, key) for key in _INHERITED if arguments[key] is None}
    arguments |= {
        "name": scope.full_name(name),
        "dtype": getattr(arguments["dtype"], "base_dtype", arguments["dtype"]),
        "reuse": scope.reuse,
        "trainable": is_trainable(trainable, synchronization),
    }
    getter = arguments.pop("custom_getter")
    with name_scope(None):
        if dtype is not None and initializer is not None and not callable(initializer):
            found = convert_to_tensor(initializer).dtype.base_dtype
            if found != as_dtype(dtype).base_dtype:
                raise ValueError(f"The initializer of {name} has dtype {found.name}, not {as_dtype(dtype).name}")
        if getter is None:
            return _find_or_make(**arguments)
        if not callable(getter):
            raise ValueError(f"custom_getter must be callable, not {getter!r}")
        if not _accepts(getter, "constraint"):
            del arguments["constraint"]
        return getter(getter=_find_or_make, **arguments)


def get_local_variable(name: str, *args: Any, **kwargs: Any) -> Any:
    """`get_variable` for a variable that is local and never trainable."""
    arguments = inspect.signature(get_variable).bind(name, *args, **kwargs).arguments
    arguments.update(collections=[*(arguments.get("collections") or ()), GraphKeys.LOCAL_VARIABLES], trainable=False)
    return get_variable(**arguments)


def _accepts(function: Callable[..., Any], keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _find_or_make(
    name: str,
    shape: Any = None,
    dtype: Any = float32,
    initializer: Any = None,
    regularizer: Callable[[Any], Any] | None = None,
    reuse: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    **options: Any,
) -> Any:
    """The getter that custom getters are given. `name` is the full name."""
    if partitioner is not None:
        raise NotImplementedError(f"graphjit has no partitioned variables; get {name} without a partitioner")
    is_value = initializer is not None and not callable(initializer)
    if is_value and shape is not None:
        raise ValueError(f"The initializer of {name} is a value, so do not specify a shape")
    shared = get_store().shared
    dtype, shape = as_dtype(dtype), as_shape(shape)
    if name in shared:
        _check_reuse(name, shared[name], reuse, shape, dtype)
        return shared[name]
    if reuse is True:
        raise ValueError(
            f"Variable {name} does not exist, or was not created with tf.get_variable(). "
            "To make it when it is missing, open its scope with reuse=tf.AUTO_REUSE"
        )
    value, dtype = (initializer, None) if is_value else _initial_value(name, initializer, shape, dtype)
    variable = shared[name] = Variable(
        value, trainable, collections, caching_device=caching_device, name=name, dtype=dtype, **options
    )
    if regularizer:
        with colocate_with(variable), name_scope(f"{name}/Regularizer/"), init_scope():
            loss = regularizer(variable)
        if loss is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


def _check_reuse(name: str, found: Any, reuse: Any, shape: TensorShape, dtype: DType) -> None:
    if reuse is False:
        origin = ", made at {}:{}".format(*found.op.site) if isinstance(found, Variable) else ""
        raise ValueError(
            f"Variable {name} already exists{origin}. To share it, open its scope with reuse=True or tf.AUTO_REUSE"
        )
    if not shape.is_compatible_with(found.shape):
        raise ValueError(f"Trying to share variable {name} with shape {shape}, but it has shape {found.shape}")
    if dtype.base_dtype != found.dtype.base_dtype:
        raise ValueError(f"Trying to share variable {name} as {dtype.name}, but it is {found.dtype.base_dtype.name}")


def _initial_value(name: str, initializer: Any, shape: TensorShape, dtype: DType) -> tuple[Callable[[], Any], Any]:
    """A function that makes the initial value, and the dtype that it must have, if any."""
    if initializer is None:
        initializer = GlorotUniform() if dtype.is_floating else Zeros()
    elif isinstance(initializer, type):
        initializer = initializer()
    if shape.is_fully_defined():
        return functools.partial(initializer, shape.as_list(), dtype=dtype, partition_info=None), dtype.base_dtype
    try:
        inspect.signature(initializer).bind()
    except TypeError:
        raise ValueError(f"The shape of a new variable ({name}) must be fully defined, but is {shape}") from None
    return initializer, None
