"""Turns Python and NumPy values into the arrays that constants hold.

A NumPy value keeps its dtype, or is cast to the one asked for. A Python value becomes float32, int32 (int64 if it does
not fit), bool or string, and is never cast to a narrower kind: a float for an integer dtype is a TypeError.
"""

from __future__ import annotations

import math
import numbers
import reprlib
from typing import Any

import numpy as np

from graphjit.graph import dtypes
from graphjit.graph.dtypes import DType
from graphjit.graph.shapes import Dimension, TensorShape
from graphjit.util import as_bytes

_TEXT = (str, bytes, bytearray)
_INT32_LIMIT = 2**31
# For each NumPy kind, the kinds of Python value that may become it.
_ACCEPTED_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc", "V": "biuf"}


def to_array(value: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False) -> np.ndarray:
    """A read-only array that shares no memory with `value`. Strings are bytes in an object array.

    With `shape`, the values are laid out in that shape and the last one repeats to fill it.
    """
    wanted = None if dtype is None else dtypes.as_dtype(dtype).base_dtype
    sizes = None if shape is None else tuple(int(size) for size in shape)
    if value is None:
        raise ValueError("None values not supported.")
    if hasattr(value, "__array__"):
        array = _from_numpy(np.asarray(value), wanted)
    else:
        array = _from_python([] if sizes and 0 in sizes else value, wanted)
    if sizes is not None and sizes != array.shape:
        if verify_shape:
            raise TypeError(f"Expected a value of shape {sizes}, got one of shape {array.shape}")
        array = _fill(array, sizes)
    array.setflags(write=False)
    return array


def _cast(array: np.ndarray, dtype: DType) -> np.ndarray:
    if array.dtype.kind != "f" or array.dtype == dtype.numpy:
        return array.astype(dtype.marked, order="C")
    with np.errstate(over="ignore", invalid="ignore"):
        return array.astype(dtype.marked, order="C")


def _from_numpy(array: np.ndarray, dtype: DType | None) -> np.ndarray:
    if dtype is None and array.dtype.kind == "O" and array.size and isinstance(array.flat[0], Dimension):
        return _from_python(array.tolist(), None)
    dtype = dtype or dtypes.as_dtype(array.dtype)
    if dtype is not dtypes.string:
        return _cast(array, dtype)
    return np.array([as_bytes(item) for item in array.flat], object).reshape(array.shape)


def _mismatch(value: Any, dtype: DType | None) -> TypeError:
    found = f"{reprlib.repr(value)} of type '{type(value).__name__}'"
    return TypeError(f"Expected {dtype.name}, got {found}" if dtype else f"Cannot convert {found} to a tensor")


def _ragged(value: Any) -> ValueError:
    return ValueError(f"A tensor must be dense, but the rows of {reprlib.repr(value)} differ in length")


def _from_python(value: Any, dtype: DType | None) -> np.ndarray:
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    try:
        # NumPy's own string types would drop trailing NULs.
        array = np.array(value, object if isinstance(first, _TEXT) else None)
    except ValueError:
        raise _ragged(value) from None
    if array.size == 0:
        return np.empty(array.shape, (dtype or dtypes.float32).marked)
    if array.dtype.kind not in "biufc":
        leaves = np.array(value, object)
        if any(isinstance(leaf, list | tuple) for leaf in leaves.flat):
            raise _ragged(value)
        if dtype in (None, dtypes.string) and all(isinstance(leaf, _TEXT) for leaf in leaves.flat):
            return _from_numpy(leaves, dtypes.string)
        array = np.array([_as_number(leaf, dtype) for leaf in leaves.flat]).reshape(leaves.shape)
    if array.dtype.kind not in _ACCEPTED_KINDS.get((dtype.numpy if dtype else array.dtype).kind, ""):
        raise _mismatch(value, dtype)
    if dtype is not None and dtype.is_quantized and array.shape[-1:] == (1,) and _ends_in_tuple(value):
        array = array[..., 0]
    return _cast(array, dtype or _default_dtype(array))


def _ends_in_tuple(value: Any) -> bool:
    """TensorFlow writes a quantized number as a tuple of one."""
    while isinstance(value, list | tuple) and isinstance(value[0], list | tuple):
        value = value[0]
    return isinstance(value, tuple)


def _as_number(leaf: Any, dtype: DType | None) -> Any:
    floating = dtype is not None and dtype.is_floating
    if isinstance(leaf, Dimension) and not floating:
        return int(leaf)
    if isinstance(leaf, numbers.Real | np.bool_):
        return float(leaf) if floating else leaf
    if isinstance(leaf, numbers.Complex) or isinstance(leaf, np.generic) and leaf.dtype.name == "bfloat16":
        return complex(leaf) if isinstance(leaf, numbers.Complex) else float(leaf)
    raise _mismatch(leaf, dtype)


def _default_dtype(array: np.ndarray) -> DType:
    dtype = dtypes.as_dtype(array.dtype)
    if dtype is dtypes.int64:
        low, high = (array.item(),) * 2 if array.size == 1 else (array.min(), array.max())
        return dtypes.int32 if low >= -_INT32_LIMIT and high < _INT32_LIMIT else dtype
    return dtypes.float32 if dtype is dtypes.float64 else dtype


def _fill(array: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    count = math.prod(TensorShape(sizes).as_list())
    if array.size == count:
        return array.reshape(sizes)
    if array.size > count:
        raise ValueError(f"Too many elements provided: shape {sizes} holds {count}, but there are {array.size}")
    if array.size == 0:
        array = np.full(1, b"" if array.dtype.kind == "O" else 0, array.dtype)
    if array.size == 1:
        return np.broadcast_to(array.reshape(()), sizes)
    flat = array.reshape(-1)
    return np.concatenate([flat, np.repeat(flat[-1:], count - flat.size)], dtype=flat.dtype).reshape(sizes)
