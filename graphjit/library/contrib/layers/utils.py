"""Helpers for slim's layers and for models built from them. They name outputs, and read shapes and arguments."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from graphjit.graph import TensorShape, add_to_collections, as_shape, get_collection, get_default_graph, is_tensor
from graphjit.library import control_flow
from graphjit.library.keras.engine.arguments import per_axis


class NamedOutputs(NamedTuple):
    name: str
    outputs: Any


def append_tensor_alias(tensor: Any, alias: str) -> Any:
    tensor.aliases = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    """Adds `outputs` to the collections, if there are any, under the alias. Returns `outputs`."""
    if collections:
        add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


def get_tensor_aliases(tensor: Any) -> list[str]:
    return tensor.aliases if hasattr(tensor, "aliases") else [tensor.name.removesuffix(":0")]


def gather_tensors_aliases(tensors: Iterable[Any]) -> list[str]:
    return [alias for tensor in tensors for alias in get_tensor_aliases(tensor)]


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> OrderedDict[str, Any]:
    """The tensors of the collection, under each of their aliases."""
    tensors = get_collection(collection)
    if clear_collection:
        get_default_graph().clear_collection(collection)
    return OrderedDict((alias, tensor) for tensor in tensors for alias in get_tensor_aliases(tensor))


def constant_value(value_or_tensor_or_var: Any, dtype: Any = None) -> Any:
    """A Python value as it is, and a tensor's value if that is known without running, or else None."""
    value = value_or_tensor_or_var
    if value is None:
        raise ValueError("constant_value needs a value, a tensor or a variable, not None")
    if not is_tensor(value):
        return value
    if dtype and value.dtype != dtype:
        raise ValueError(f"{value.name} has dtype {value.dtype.name}, not {dtype}")
    return control_flow.smart_constant_value(value)


def static_cond(pred: Any, fn1: Callable[[], Any], fn2: Callable[[], Any]) -> Any:
    if not callable(fn1) or not callable(fn2):
        raise TypeError(f"fn1 and fn2 must be callable, but are {fn1!r} and {fn2!r}")
    return fn1() if pred else fn2()


def smart_cond(pred: Any, fn1: Callable[[], Any], fn2: Callable[[], Any], name: str | None = None) -> Any:
    known = constant_value(pred)
    return control_flow.cond(pred, fn1, fn2, name=name) if known is None else static_cond(known, fn1, fn2)


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    """The collections for one variable of a layer, from a dict by name or from a list that is for all."""
    return variables_collections.get(name) if isinstance(variables_collections, dict) else variables_collections


def _dimension(shape: Any, axis: int, min_rank: int) -> int:
    shape = as_shape(shape)
    if shape.rank is None:
        raise ValueError("The input has an undefined rank, but the layer needs the number of its channels")
    if shape.rank < min_rank:
        raise ValueError(f"The rank of the input must be at least {min_rank}, but its shape is {shape}")
    size = shape[axis].value
    if size is None:
        raise ValueError(f"An input of shape {shape} has an undefined channels dimension, axis {axis}")
    return size


def channel_dimension(shape: Any, data_format: str, min_rank: int = 1) -> int:
    return _dimension(shape, 1 if data_format == "channels_first" else -1, min_rank)


def last_dimension(shape: Any, min_rank: int = 1) -> int:
    return _dimension(shape, -1, min_rank)


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    values = per_axis(value.as_list() if isinstance(value, TensorShape) else value, n, "The value")
    if min(values, default=0) < 1:
        raise ValueError(f"Expected {n} positive integers, not {value!r}")
    return values


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    return per_axis(int_or_tuple, 2, "The value")
