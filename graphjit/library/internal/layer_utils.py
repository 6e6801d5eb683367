"""What programs' own layers import from `python.layers.utils` and `python.keras.utils`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, TensorShape, is_tensor
from graphjit.library.control_flow import smart_cond as _smart_cond
from graphjit.library.control_flow import smart_constant_value
from graphjit.library.keras import backend
from graphjit.library.keras.engine import arguments, naming
from graphjit.util import nest

to_snake_case = naming.snake_case


def convert_data_format(data_format: str, ndim: int) -> str:
    if ndim not in (3, 4, 5):
        raise ValueError(f"Input rank not supported: {ndim}")
    spatial = "DHW"[5 - ndim :]
    return f"NC{spatial}" if normalize_data_format(data_format) == "channels_first" else f"N{spatial}C"


def normalize_tuple(value: Any, n: int, name: str) -> tuple[int, ...]:
    return arguments.per_axis(value, n, name)


def normalize_data_format(value: str | None) -> str:
    return arguments.one_of(value or backend.image_data_format(), ("channels_first", "channels_last"), "data_format")


def normalize_padding(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    return arguments.one_of(value, ("valid", "same", "causal"), "padding")


def conv_output_length(
    input_length: int | None, filter_size: int, padding: str, stride: int, dilation: int = 1
) -> int | None:
    if input_length is None:
        return None
    overhang = {"same": 0, "causal": 0, "valid": -1, "full": 1}[padding] * (filter_size - 1) * dilation
    return (input_length + overhang + stride - 1) // stride


def _pad(filter_size: int, padding: str) -> int:
    return {"same": filter_size // 2, "valid": 0, "full": filter_size - 1}[padding]


def conv_input_length(output_length: int | None, filter_size: int, padding: str, stride: int) -> int | None:
    if output_length is None:
        return None
    return (output_length - 1) * stride + filter_size - 2 * _pad(filter_size, padding)


def deconv_output_length(input_length: int | None, filter_size: int, padding: str, stride: int) -> int | None:
    if input_length is None:
        return None
    extra = {"same": 0, "valid": max(filter_size - stride, 0), "full": 2 - stride - filter_size}[padding]
    return input_length * stride + extra


def constant_value(pred: Any) -> Any:
    value = smart_constant_value(pred)
    return np.asarray(value) if isinstance(value, np.generic) else value


def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    return _smart_cond(pred, true_fn, false_fn, name)


def static_shape(x: Any) -> tuple[int | None, ...] | None:
    return None if x is None else backend.int_shape(x)


def object_list_uid(object_list: Any) -> str:
    return ", ".join(str(id(x)) for x in nest.flatten(object_list))


def get_reachable_from_inputs(inputs: Iterable[Any], targets: Any = None) -> set[Any]:
    """The tensors and ops that follow from `inputs`."""
    found = set(pending := nest.flatten(inputs))
    while pending:
        x = pending.pop()
        following = x.outputs if isinstance(x, Operation) else x.consumers() if isinstance(x, Tensor) else [x.op]
        pending += [y for y in following if y not in found]
        found.update(following)
    return found


def is_tensor_or_tensor_list(v: Any) -> bool:
    return isinstance(next(iter(nest.flatten(v)), None), Tensor)


is_tensor_or_variable = is_tensor
_symbolic_types: list[type] = []


def register_symbolic_tensor_type(cls: type) -> None:
    _symbolic_types.append(cls)


def is_symbolic_tensor(tensor: Any) -> bool:
    return is_tensor(tensor) or isinstance(tensor, tuple(_symbolic_types))


def are_all_symbolic_tensors(tensors: Iterable[Any]) -> bool:
    return all(map(is_symbolic_tensor, tensors))


def map_structure_with_atomic(is_atomic_fn: Callable[[Any], bool], map_fn: Callable[[Any], Any], nested: Any) -> Any:
    if is_atomic_fn(nested):
        return map_fn(nested)
    if not nest.is_nested(nested):
        raise ValueError(f"Received non-atomic and non-sequence element: {nested!r}")
    children = [nested[key] for key in sorted(nested)] if isinstance(nested, dict) else nested
    return nest.sequence_like(nested, [map_structure_with_atomic(is_atomic_fn, map_fn, child) for child in children])


def _is_one_shape(value: Any) -> bool:
    def is_size(size: Any) -> bool:
        return size is None or hasattr(size, "__index__")

    is_sizes = isinstance(value, list | tuple) and all(map(is_size, value))
    return is_sizes or is_size(value) or isinstance(value, TensorShape)


def convert_shapes(input_shape: Any, to_tuples: bool = True) -> Any:
    """A structure of shapes, with tuples or with TensorShapes at its leaves."""
    convert = (lambda shape: tuple(TensorShape(shape).as_list())) if to_tuples else TensorShape
    return map_structure_with_atomic(_is_one_shape, convert, input_shape)


def shape_type_conversion(fn: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Lets `build` or `compute_output_shape` work with tuples."""

    @functools.wraps(fn)
    def wrapper(instance: Any, input_shape: Any) -> Any:
        result = fn(instance, None if input_shape is None else convert_shapes(input_shape))
        return None if result is None else convert_shapes(result, to_tuples=False)

    return wrapper


def has_arg(fn: Callable[..., Any], name: str, accept_all: bool = False) -> bool:
    parameters = inspect.signature(fn).parameters
    return name in parameters or (accept_all and any(p.kind is p.VAR_KEYWORD for p in parameters.values()))


def to_list(x: Any) -> list[Any]:
    return x if isinstance(x, list) else [x]


def is_all_none(structure: Any) -> bool:
    return all(x is None for x in nest.flatten(structure))


def make_batches(size: int, batch_size: int) -> list[tuple[int, int]]:
    return [(start, min(size, start + batch_size)) for start in range(0, size, batch_size)]
