"""Shapes and arrays as TensorShapeProto and TensorProto, laid out as TensorFlow lays them out.

Reading checks the message against itself, and a value that merely repeats takes no memory until it is used.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit.formats import limits, protos
from graphjit.graph import DType, TensorShape, as_dtype, to_array

MESSAGE_LIMIT = 2**31  # bytes in one protocol buffer
_FIELDS = {
    "float16": "half_val",
    "bfloat16": "half_val",
    "float32": "float_val",
    "float64": "double_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "int64": "int64_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
    "bool": "bool_val",
    "string": "string_val",
    **dict.fromkeys(["int8", "int16", "int32", "uint8", "uint16"], "int_val"),
    **dict.fromkeys(["qint8", "qint16", "qint32", "quint8", "quint16"], "int_val"),
}
_NEVER_RAW = ("float16", "bfloat16", "uint16", "complex64", "complex128", "bool", "string")


def write_shape(shape: TensorShape, message: Any) -> Any:
    message.SetInParent()
    message.unknown_rank = shape.sizes is None
    for size in shape.sizes or ():
        message.dim.add(size=-1 if size is None else size)
    return message


def shape_as_proto(shape: TensorShape) -> Any:
    return write_shape(shape, protos.TensorShapeProto())


def _field_of(dtype: DType) -> tuple[str, np.dtype]:
    """The repeated field for a dtype, and the type of the numbers in it."""
    if dtype.name not in _FIELDS:
        raise TypeError(f"graphjit has no tensors of type {dtype.name}")
    field = _FIELDS[dtype.name]
    return field, np.dtype(np.uint16) if field == "half_val" else dtype.real_dtype.numpy


def write_tensor(array: np.ndarray, message: Any, sizes: tuple[int, ...] | None = None) -> Any:
    """Fills a TensorProto. With `sizes`, the array may have fewer elements; a reader repeats the last."""
    dtype, sizes = as_dtype(array.dtype), array.shape if sizes is None else sizes
    field, stored = _field_of(dtype)
    message.dtype = dtype.as_datatype_enum
    write_shape(TensorShape(sizes), message.tensor_shape)
    if array.size > 1 and not any(array.strides):
        array = array.flat[:1]
    if array.nbytes >= MESSAGE_LIMIT:
        raise ValueError(f"A tensor of shape {sizes} and type {dtype.name} is larger than the 2GB that a file allows")
    if array.size == math.prod(sizes) > 1 and dtype.name not in _NEVER_RAW:
        message.tensor_content = array.tobytes()
    else:
        getattr(message, field).extend(array.ravel().view(stored).tolist())
    return message


def make_tensor_proto(
    values: Any, dtype: Any = None, shape: Any = None, verify_shape: bool = False, allow_broadcast: bool = False
) -> Any:
    """The TensorProto of what `tf.constant` would hold. With `allow_broadcast`, only one value may fill `shape`."""
    if allow_broadcast and verify_shape:
        raise ValueError("allow_broadcast and verify_shape cannot both be set")
    if isinstance(values, protos.TensorProto):
        return values
    filled = to_array(values, dtype, shape, verify_shape)
    given = to_array(values, dtype) if shape is not None and filled.size else filled
    if allow_broadcast and given.size not in (1, filled.size):
        raise TypeError(f"Expected a value of shape {filled.shape}, got one of shape {given.shape}")
    return write_tensor(given, protos.TensorProto(), filled.shape)


def read_shape(message: Any) -> TensorShape:
    """Raises ValueError for a shape that no tensor can have."""
    shape = TensorShape(message)
    limits.check_shape(shape.sizes or ())
    return shape


def padding_size(message: Any) -> int:
    """The bytes that `read_tensor` makes by repeating the last of several values."""
    dtype = as_dtype(message.dtype).base_dtype
    listed = len(getattr(message, _field_of(dtype)[0])) // (2 if dtype.is_complex else 1)
    if listed < 2 or message.tensor_content:
        return 0
    return max((read_shape(message.tensor_shape).num_elements() or 0) - listed, 0) * dtype.numpy.itemsize


def read_tensor(message: Any) -> np.ndarray:
    """A read-only array. Raises ValueError if the values do not fit the shape, and TypeError for a dtype we lack."""
    dtype, shape = as_dtype(message.dtype).base_dtype, read_shape(message.tensor_shape)
    field, stored = _field_of(dtype)
    shape.assert_is_fully_defined()
    sizes, content = shape.as_list(), message.tensor_content
    count = math.prod(sizes)
    if content:
        if dtype.numpy.hasobject or len(content) != count * dtype.size:
            raise ValueError(f"{len(content)} bytes do not make a {dtype.name} tensor of shape {shape}")
        flat = np.frombuffer(content, np.uint8) != 0 if dtype.is_bool else np.frombuffer(content, dtype.marked)
    else:
        items = list(getattr(message, field))
        flat = np.array(items, np.int64 if field in ("int_val", "half_val") else stored).astype(stored)
        flat = flat.view(dtype.marked)
        if 1 < flat.size < count and padding_size(message) > limits.MOST_PADDING:
            raise ValueError(f"{flat.size} values cannot fill a tensor of shape {shape}")
        if flat.size < count or flat.size > count > 0:
            return to_array(flat, dtype, sizes)
    array = flat[:count].reshape(sizes)
    array.setflags(write=False)
    return array


def make_ndarray(tensor: Any) -> np.ndarray:
    """The values of a TensorProto, in a new array."""
    return np.array(read_tensor(tensor), order="C")
