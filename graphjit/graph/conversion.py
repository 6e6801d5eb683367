"""Turns values into tensors: by a function registered for their type, or else as a Const op in the default graph."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from graphjit.graph import attr
from graphjit.graph.arrays import to_array
from graphjit.graph.dtypes import ALL, INDEX, DType, as_dtype
from graphjit.graph.graph import get_default_graph
from graphjit.graph.operation import IndexedSlices, Operation, Tensor, TensorLike
from graphjit.graph.registry import OpDef, lookup, op
from graphjit.graph.shapes import Dimension, TensorShape

_CONVERTERS: list[tuple[int, type | tuple[type, ...], Callable[..., Any]]] = []


@op("Const", outputs="output: dtype", value=attr.Tensor(), dtype=attr.Type(ALL))
class Const(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return TensorShape(op.attrs["value"].shape)

    def constant(self, op: Operation) -> np.ndarray:
        return op.attrs["value"]

    def lower(self, ctx: Any) -> Any:
        value = ctx.attr("value")  # the compiler sees a quantized value as plain integers, without its mark
        if as_dtype(value.dtype) is not ctx.attr("dtype"):
            raise ctx.fail("its value is {}, but its dtype is {}", value.dtype, ctx.attr("dtype").name)
        return ctx.constant(value.view(ctx.dtype()) if value.dtype.metadata else value)


def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const", verify_shape: bool = False
) -> Tensor:
    """A tensor that holds a copy of `value`. With `shape`, the last value repeats to fill it."""
    definition, graph = lookup("Const"), get_default_graph()
    if dtype is not None:
        dtype = definition.attr_kinds["dtype"].convert(dtype)
    array = to_array(value, dtype, shape, verify_shape)
    attrs = {"value": array, "dtype": dtype or definition.attr_kinds["dtype"].convert(array.dtype)}
    return graph.add_op(definition, graph.claim_name("Const" if name is None else name), (), attrs).outputs[0]


def register_tensor_conversion_function(
    base_type: type | tuple[type, ...], conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Has `conversion_func(value, dtype=None, name=None, as_ref=False)` convert instances of `base_type`.

    It returns a Tensor, or NotImplemented to decline. Lower priorities are asked first, and Const is the last resort.
    """
    if not all(isinstance(cls, type) for cls in (base_type if isinstance(base_type, tuple) else (base_type,))):
        raise TypeError(f"base_type must be a type or a tuple of types, not {base_type!r}")
    if not callable(conversion_func):
        raise TypeError(f"conversion_func must be callable, not {conversion_func!r}")
    _CONVERTERS.append((priority, base_type, conversion_func))
    _CONVERTERS.sort(key=lambda entry: entry[0])
    _converters_for.cache_clear()


@functools.lru_cache(maxsize=512)
def _converters_for(cls: type) -> list[Callable[..., Any]]:
    return [function for _, base_type, function in _CONVERTERS if issubclass(cls, base_type)]


def _convert(value: Any, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
    if isinstance(value, Operation):
        raise TypeError(f"Can't convert Operation '{value.name}' to Tensor: an op is no value, unlike its outputs")
    for function in _converters_for(value.__class__):
        tensor = function(value, dtype=dtype, name=name, as_ref=as_ref)
        if tensor is NotImplemented:
            continue
        if not isinstance(tensor, Tensor) or (dtype is not None and tensor.dtype.base_dtype is not dtype.base_dtype):
            raise RuntimeError(f"The conversion function {function!r} gave {tensor!r} when asked for dtype {dtype!r}")
        return tensor
    return constant(value, dtype, name=name)


def convert_to_tensor(
    value: Any,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
    *,
    as_ref: bool = False,
) -> Tensor:
    """`value` as a tensor. A tensor is never cast. Without `dtype`, `preferred_dtype` is used if the value allows it.

    With `as_ref`, a variable gives its mutable tensor instead of its value.
    """
    if dtype is not None:
        dtype = as_dtype(dtype)
    if isinstance(value, Tensor):
        if dtype is not None and dtype.base_dtype is not value.dtype.base_dtype:
            raise ValueError(f"Tensor conversion requested dtype {dtype.name} for {value!r}")
        return value
    preferred = dtype_hint if preferred_dtype is None else preferred_dtype
    if dtype is None and preferred is not None:
        with contextlib.suppress(TypeError, ValueError):
            return _convert(value, as_dtype(preferred), name, as_ref)
    return _convert(value, dtype, name, as_ref)


def convert_n_to_tensor(
    values: Iterable[Any], dtype: Any = None, name: str | None = None, preferred_dtype: Any = None, as_ref: bool = False
) -> list[Tensor]:
    """Converts each value; new ops are called `name_0`, `name_1` and so on."""
    return [
        convert_to_tensor(value, dtype, name and f"{name}_{index}", preferred_dtype, as_ref=as_ref)
        for index, value in enumerate(values)
    ]


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Like `convert_to_tensor`, but IndexedSlices and other composites of tensors stay as they are."""
    if not isinstance(value, IndexedSlices) and not (isinstance(value, TensorLike) and hasattr(value, "_components")):
        return convert_to_tensor(value, dtype, name)
    if dtype is not None and not as_dtype(dtype).is_compatible_with(value.dtype):
        raise ValueError(f"Tensor conversion requested dtype {as_dtype(dtype).name} for {value}")
    return value


def _shape_to_tensor(value: TensorShape | Dimension, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
    if not TensorShape(value).is_fully_defined():
        what = "an unknown Dimension" if isinstance(value, Dimension) else "a partially known TensorShape"
        raise ValueError(f"Cannot convert {what} to a Tensor: {value}")
    if dtype is not None and dtype not in INDEX:
        raise TypeError(f"A {type(value).__name__} can become int32 or int64, but not {dtype.name}")
    sizes = np.array(value.as_list() if isinstance(value, TensorShape) else value.value, np.int64)
    narrowest = INDEX[int(sizes.max(initial=0) > INDEX[0].max)]
    if dtype is INDEX[0] and narrowest is not dtype:
        raise ValueError(f"Cannot convert {value} to int32: a dimension is too large ({sizes.max()})")
    return constant(sizes, dtype or narrowest, name=name or "shape_as_tensor")


register_tensor_conversion_function((TensorShape, Dimension), _shape_to_tensor)
