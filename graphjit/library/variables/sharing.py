"""`get_variable`: finds a variable by its name in the current scope, or makes it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import (
    DType,
    GraphKeys,
    Tensor,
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
from graphjit.library.variables.partitioned import PartitionedVariable, count_parts, places
from graphjit.library.variables.parts import PartitionInfo
from graphjit.library.variables.scopes import get_variable_scope, variable_scope
from graphjit.library.variables.store import get_store
from graphjit.library.variables.variable import Variable, VariableAggregation, VariableSynchronization, is_trainable
from graphjit.ops import array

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
                raise ValueError(f"The dtypes of {name} and its initializer don't match: {dtype!r} and {found!r}")
        if getter is None:
            return _find_or_make(**arguments)
        if not callable(getter):
            raise ValueError(f"The custom_getter of {name} is not callable: {getter!r}")
        if not _accepts(getter, "constraint"):
            del arguments["constraint"]
        return getter(getter=_find_or_make, **arguments)


def get_local_variable(name: str, *args: Any, **kwargs: Any) -> Any:
    """`get_variable` for a variable that is local and never trainable."""
    arguments = inspect.signature(get_variable).bind(name, *args, **kwargs).arguments
    arguments.update(collections=[*(arguments.get("collections") or ()), GraphKeys.LOCAL_VARIABLES], trainable=False)
    return get_variable(**arguments)


get_local_variable.__signature__ = inspect.signature(get_variable)  # type: ignore[attr-defined]


def create_partitioned_variables(
    shape: Sequence[int],
    slicing: Sequence[int],
    initializer: Any,
    dtype: Any = float32,
    trainable: bool = True,
    collections: Any = None,
    name: str | None = None,
    reuse: Any = None,
) -> list[Any]:
    """The parts of a variable that is cut into `slicing[k]` along axis k. The variable has the name of its scope."""
    with variable_scope(name, "PartitionedVariable", reuse=reuse) as scope, name_scope(None):
        if scope.custom_getter is not None:
            raise ValueError("create_partitioned_variables cannot use a custom getter; pass a partitioner instead")
        options = {key: getattr(scope, key) for key in ("regularizer", "caching_device", "use_resource", "constraint")}
        options |= {"trainable": trainable, "collections": collections}
        initializer = scope.initializer if initializer is None else initializer
        dtype = as_dtype(dtype or scope.dtype)
        return list(_partitioned(scope.name, shape, dtype, initializer, scope.reuse, lambda **_: slicing, **options))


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
    store = get_store()
    options |= {"regularizer": regularizer, "trainable": trainable, "collections": collections}
    options["caching_device"] = caching_device
    is_scalar = isinstance(shape, Sequence) and not shape
    if (partitioner is not None and not is_scalar) or (reuse is True and name in store.partitioned):
        with name_scope(None):
            return _partitioned(name, shape, as_dtype(dtype), initializer, reuse, partitioner, **options)
    if f"{name}/part_0" in store.shared:
        raise ValueError(f"No partitioner was provided for {name}, but a partitioned version of it exists")
    return _single(name, shape, dtype, initializer, reuse, None, **options)


def _partitioned(
    name: str, shape: Any, dtype: DType, initializer: Any, reuse: Any, partitioner: Any, **options: Any
) -> PartitionedVariable:
    store, shape = get_store(), as_shape(shape)
    if name in store.shared:
        raise ValueError(f"A partitioner was provided for {name}, but an unpartitioned version of it exists")
    if isinstance(initializer, Tensor):
        shape, dtype = shape.merge_with(initializer.shape), initializer.dtype.base_dtype
    counts = [] if partitioner is None else count_parts(name, partitioner, shape, dtype)
    if (found := store.partitioned.get(name)) is not None:
        _check_reuse(name, found, reuse, shape, dtype)
        if counts and counts != (known := found._get_partitions()):
            cause = f"specified partitions {counts} and found partitions {known}"
            raise ValueError(f"Trying to reuse partitioned variable {name}, but {cause}")
        return found
    if reuse is True:
        raise _does_not_exist(name)
    parts = []
    for number, place in enumerate(places(name, shape.as_list(), counts)):
        part_name, start, sizes = f"{name}/part_{number}", initializer, place.var_shape
        with name_scope(f"{part_name}/PartitionedInitializer"):
            if initializer is not None and not callable(initializer):
                start = array.slice(convert_to_tensor(initializer, dtype), place.var_offset, sizes)
        info = PartitionInfo(place.full_shape, place.var_offset)
        parts.append(_single(part_name, sizes if start is initializer else None, dtype, start, reuse, info, **options))
        parts[-1]._set_save_slice_info(place)
    store.partitioned[name] = PartitionedVariable(name, shape, dtype, parts, counts)
    return store.partitioned[name]


def _does_not_exist(name: str) -> ValueError:
    return ValueError(
        f"Variable {name} does not exist, or was not created with tf.get_variable(). "
        "To make it when it is missing, open its scope with reuse=tf.AUTO_REUSE"
    )


def _single(
    name: str,
    shape: Any,
    dtype: Any,
    initializer: Any,
    reuse: Any,
    partition_info: PartitionInfo | None,
    regularizer: Callable[[Any], Any] | None,
    **options: Any,
) -> Any:
    is_value = initializer is not None and not callable(initializer)
    if is_value and shape is not None:
        raise ValueError(f"The initializer of {name} is a value, so do not specify a shape")
    shared = get_store().shared
    dtype, shape = as_dtype(dtype), as_shape(shape)
    if name in shared:
        _check_reuse(name, shared[name], reuse, shape, dtype)
        return shared[name]
    if reuse is True:
        raise _does_not_exist(name)
    value, dtype = (initializer, None) if is_value else _initial_value(name, initializer, shape, dtype, partition_info)
    variable = shared[name] = Variable(value, name=name, dtype=dtype, **options)
    if regularizer:
        with colocate_with(variable), name_scope(f"{name}/Regularizer/"), init_scope():
            loss = regularizer(variable)
        if loss is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


def _check_reuse(name: str, found: Any, reuse: Any, shape: TensorShape, dtype: DType) -> None:
    if reuse is False:
        origin = " (it was made at {}:{})".format(*found.op.site) if isinstance(found, Variable) else ""
        raise ValueError(
            f"Variable {name} already exists, disallowed{origin}. "
            "To share it, open its scope with reuse=True or tf.AUTO_REUSE"
        )
    if not shape.is_compatible_with(found.shape):
        raise ValueError(f"Trying to share variable {name} with shape {shape}, but it has shape {found.shape}")
    if dtype.base_dtype != found.dtype.base_dtype:
        actual = found.dtype.base_dtype.name
        raise ValueError(f"Trying to share variable {name} with dtype {dtype.name}, but it has dtype {actual}")


def _initial_value(
    name: str, initializer: Any, shape: TensorShape, dtype: DType, info: PartitionInfo | None
) -> tuple[Callable[[], Any], Any]:
    """A function that makes the initial value, and the dtype that it must have, if any."""
    if initializer is None:
        initializer = GlorotUniform() if dtype.is_floating else Zeros()
    elif isinstance(initializer, type):
        initializer = initializer()
    if shape.is_fully_defined():
        return functools.partial(initializer, shape.as_list(), dtype=dtype, partition_info=info), dtype.base_dtype
    try:
        inspect.signature(initializer).bind()
    except TypeError:
        raise ValueError(f"The shape of a new variable ({name}) must be fully defined, but is {shape}") from None
    return initializer, None
