"""Chosen fields of a protocol buffer type, as columns of values.

They are read and written through a made-up type in which each is repeated, and strings and messages are bytes. It has
the same binary form as the real type, and it tells a field that is absent from one that has its default.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from graphjit import errors
from graphjit.formats.schema import DESCRIPTOR_SET
from graphjit.graph import DType
from graphjit.ops.resources import invalid

_GROUP, _BYTES, _INT32, _ENUM, _REPEATED = 10, 12, 5, 14, 3
_STRINGS = (9, 11, _BYTES)
# By the number of a field's type: the dtype that holds it exactly, and then the others that TensorFlow allows.
_DTYPES = {
    number: names.split()
    for numbers, names in {
        (1,): "float64",
        (2,): "float32 float64",
        (3, 16, 18): "int64",
        (4, 6): "uint64",
        (_INT32, 15, 17): "int32 int64",
        (_ENUM,): "int32",
        (7, 13): "uint32 uint64",
        (8,): "bool",
        _STRINGS: "string",
    }.items()
    for number in numbers
}


def _descriptor_set(source: str) -> bytes:
    if source in ("", "local://"):
        return DESCRIPTOR_SET.read_bytes()
    if source.startswith("bytes://"):
        return source.removeprefix("bytes://").encode(errors="surrogateescape")
    if not os.path.isfile(source):
        raise errors.NotFoundError(None, None, f"its descriptor_source, {source!r}, is not a file")
    with open(source, "rb") as file:
        return file.read()


def _find_type(source: str, name: str) -> Any:
    from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message

    pool = descriptor_pool.DescriptorPool()
    try:
        if source in ("", "local://"):
            pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
        for file in descriptor_pb2.FileDescriptorSet.FromString(_descriptor_set(source)).file:
            pool.AddSerializedFile(file.SerializeToString())
        return pool.FindMessageTypeByName(name)
    except KeyError:
        raise invalid(f"No descriptor found for message type {name}") from None
    except (message.DecodeError, TypeError, ValueError, OSError) as error:
        raise invalid(f"its descriptor_source is not a readable FileDescriptorSet: {error}") from None


def _find_field(message_type: Any, name: str) -> Any:
    extensions = {field.full_name: field for field in message_type.file.pool.FindAllExtensions(message_type)}
    if (field := message_type.fields_by_name.get(name) or extensions.get(name)) is None:
        raise invalid(f"Unknown field: {name} in message type {message_type.full_name}")
    if field.type == _GROUP:
        raise errors.UnimplementedError(None, None, f"field {name} is a group, and those are not supported")
    return field


class Field:
    def __init__(self, field: Any, dtype: DType) -> None:
        if dtype.name not in _DTYPES[field.type]:
            allowed = " or ".join(_DTYPES[field.type])
            raise invalid(f"Unexpected output type for {field.full_name}: it needs {allowed}, not {dtype.name}")
        self.name, self.number, self.key = field.name, field.number, f"f{field.number}"
        self.dtype, self.exact_dtype = dtype.numpy, "O" if field.type in _STRINGS else _DTYPES[field.type][0]
        self.wire_type = _BYTES if field.type in _STRINGS else _INT32 if field.type == _ENUM else field.type
        # Of all fields, only a repeated one has a list as its default.
        self.is_repeated, self.is_packed = isinstance(field.default_value, list), field.is_packed
        default = field.default_value or (b"" if field.type in _STRINGS else 0)
        self.default = default.encode() if isinstance(default, str) else default


class Columns:
    """`real` is the class of the type itself, and `flat` that of the made-up one."""

    def __init__(self, source: str, type_name: str, names: Sequence[str], dtypes: Sequence[DType]) -> None:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

        if len(names) != len(dtypes) or len(set(names)) != len(names):
            raise invalid(f"it needs one distinct field name for each of its {len(dtypes)} values, not {list(names)}")
        message_type = _find_type(source, type_name)
        self.fields = [Field(_find_field(message_type, name), dtype) for name, dtype in zip(names, dtypes)]
        file = descriptor_pb2.FileDescriptorProto(name="flat.proto")
        flat: Any = file.message_type.add(name="Flat")
        for x in self.fields:
            flat.field.add(name=x.key, number=x.number, type=x.wire_type, label=_REPEATED).options.packed = x.is_packed
        pool = descriptor_pool.DescriptorPool()
        pool.AddSerializedFile(file.SerializeToString())
        self.flat = message_factory.GetMessageClass(pool.FindMessageTypeByName("Flat"))
        self.real = message_factory.GetMessageClass(message_type)
