"""V1 checkpoints: one sorted table that holds the list of tensors under the empty key, and a message for each slice.

A sharded one is several such files, known by a pattern. Only the blocks that hold the wanted tensors are read.
"""

from __future__ import annotations

import glob
import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats import limits, protos
from graphjit.formats.checkpoint import staging, table, writer
from graphjit.formats.checkpoint.contents import Reader, Wanted, entry_shape, file_version, key_text
from graphjit.formats.checkpoint.index import check_entries, damaged
from graphjit.formats.checkpoint.slices import Slice
from graphjit.formats.files import file_errors
from graphjit.formats.tensors import MESSAGE_LIMIT
from graphjit.graph import as_dtype

_VERSION = 1
_SHARDS = re.compile(r"(.*)(-\?{5}-of-\d{5})", re.DOTALL)
_FIELDS = {
    "float16": "half_val", "float32": "float_val", "float64": "double_val", "complex64": "scomplex_val",
    "complex128": "dcomplex_val", "int64": "int64_val", "bool": "bool_val", "string": "string_val",
    **dict.fromkeys(["int8", "int16", "int32", "uint8", "uint16"], "int_val"),
}  # fmt: skip
# A packed list of these is the array's own bytes. That spares a Python number for each of millions of weights.
_RAW = ("float_val", "double_val", "scomplex_val", "dcomplex_val")
_SLICE, _TENSOR = 2, 3  # the numbers of SavedTensorSlices.data and SavedSlice.data
_DELIMITED = 2  # the wire type of a field that has a length


def shard_stem(prefix: str) -> str:
    """The name without a trailing pattern of shards, such as `-?????-of-00002`."""
    return match[1] if (match := _SHARDS.fullmatch(prefix)) else prefix


def shard_files(prefix: str) -> list[str]:
    """The files of a name that ends in a pattern of shards. Nothing else in the name is a wildcard."""
    match = _SHARDS.fullmatch(prefix)
    return sorted(glob.glob(glob.escape(match[1]) + match[2])) if match else []


def _field_for(dtype: np.dtype, label: str) -> tuple[str, int]:
    """The name and number of the TensorProto's field."""
    if (field := _FIELDS.get(as_dtype(dtype).name)) is None:
        raise errors.UnimplementedError(None, None, f"{label} is {as_dtype(dtype).name}, which V1 checkpoints lack")
    return field, protos.TensorProto.DESCRIPTOR.fields_by_name[field].number


def _payload(message: memoryview, *path: int) -> memoryview:
    """A view of a nested field. It is empty unless each message on the way has only fields with lengths before it."""
    position = 0
    while position < len(message):
        (tag, length), start = table.read_varints(message, position, 2)
        position = start + length
        if tag & 7 != _DELIMITED:
            break
        if tag >> 3 == path[0]:
            return _payload(message[start:position], *path[1:]) if path[1:] else message[start:position]
    return message[:0]


def _decode(message: memoryview, label: str, dtype: np.dtype, count: int) -> np.ndarray:
    field, number = _field_for(dtype, label)
    if field in _RAW and len(raw := _payload(message, _SLICE, _TENSOR, number)) == count * dtype.itemsize:
        return np.frombuffer(raw, dtype).copy()
    items = list(getattr(protos.SavedTensorSlices.FromString(bytes(message)).data.data, field))
    if len(items) != count * (2 if dtype.kind == "c" else 1):
        raise ValueError(f"{label} has {len(items)} values, which do not go with its shape")
    if field in _RAW:
        return np.array(items, np.finfo(dtype).dtype).view(dtype)
    if field == "half_val":
        return np.array(items, np.int64).astype(np.uint16).view(dtype)
    return np.array(items, object if dtype.hasobject else np.int64).astype(dtype)


class SingleFileReader(Reader):
    def __init__(self, prefix: str, files: Sequence[str]) -> None:
        from google.protobuf.message import DecodeError

        self.prefix, self.versions = prefix, {path: file_version(path) for path in files}
        self.entries: dict[bytes, Any] = {}
        self._parts: dict[bytes, dict[bytes, Slice]] = {}
        self._tables: dict[bytes, table.TableFile] = {}  # by the key of a slice
        for path in files:
            try:
                with file_errors(path):
                    self._add_file(table.TableFile(path))
            except (ValueError, DecodeError) as error:
                cause = f"Unable to open table file {path} as a checkpoint: {error}"
                raise errors.DataLossError(None, None, cause) from None

    def _add_file(self, file: table.TableFile) -> None:
        listing = protos.SavedTensorSlices.FromString(bytes(file.get(b"")))
        if not listing.HasField("meta"):
            raise ValueError("it has no list of tensors")
        if listing.meta.versions.min_consumer > _VERSION:
            raise errors.UnimplementedError(None, None, f"{file.path} is of a later version of the format")
        room = limits.MOST_SNAPPY_GROWTH * file.size  # each value takes a byte at least
        for tensor in listing.meta.tensor:
            name, new = tensor.name.encode(), protos.BundleEntryProto(dtype=tensor.type, shape=tensor.shape)
            entry, parts = self.entries.setdefault(name, new), self._parts.setdefault(name, {})
            if name.startswith(b"\0"):
                raise ValueError("a tensor's name starts with a zero byte")
            if (entry.dtype, shape := entry_shape(entry)) != (new.dtype, entry_shape(new)):
                raise ValueError(f"the slices of {tensor.name} differ in their dtype or their whole shape")
            entry.slices.extend(tensor.slice)
            check_entries({name: entry})
            for part in (Slice.from_proto(shape, proto) for proto in tensor.slice):
                if not part.fits or (room := room - math.prod(part.shape)) < 0:
                    raise ValueError(f"a slice of {tensor.name} lies outside its shape, or is larger than the file")
                if (key := part.key(name)) in parts:
                    raise ValueError(f"a slice of {tensor.name} is stored twice")
                parts[key], self._tables[key] = part, file

    def read(self, wanted: Sequence[Wanted]) -> list[np.ndarray]:
        values = [self._assemble(name, part) for name, part in wanted]
        if not self.is_current:
            raise damaged(self.prefix, "it has been saved over since it was opened")
        return values

    def _stored_parts(self, name: bytes) -> dict[bytes, Slice]:
        return self._parts[name]

    def _read_part(self, name: bytes, key: bytes, part: Slice) -> np.ndarray:
        from google.protobuf.message import DecodeError

        file, label = self._tables[key], f"{key_text(name)} in {self.prefix}"
        try:
            with file_errors(file.path):
                return _decode(file.get(key), label, self.dtype(name).numpy, math.prod(part.shape)).reshape(part.shape)
        except (ValueError, DecodeError) as error:
            raise damaged(file.path, error) from None


def _delimited(number: int, payload: bytes) -> bytes:
    return table.varint(number << 3 | _DELIMITED) + table.varint(len(payload)) + payload


def _encode(name: bytes, part: Slice, value: np.ndarray) -> bytes:
    field, number = _field_for(value.dtype, key_text(name))
    if field in _RAW:
        tensor = _delimited(number, value.tobytes()) if value.size else b""
    else:
        items = value.ravel().view(np.uint16) if field == "half_val" else value.ravel()
        message = protos.TensorProto()
        getattr(message, field).extend(items.tolist())
        tensor = message.SerializeToString()
    head = protos.SavedSlice(name=key_text(name))
    part.fill_proto(head.slice)
    if len(tensor) + head.ByteSize() >= MESSAGE_LIMIT - 16:
        cause = f"{key_text(name)} is too large to serialize in a V1 checkpoint, whose limit is 2 GB; write V2"
        raise errors.InvalidArgumentError(None, None, cause)
    return _delimited(_SLICE, head.SerializeToString() + _delimited(_TENSOR, tensor))


def write(path: str, tensors: Iterable[tuple[bytes, Slice | None, np.ndarray]]) -> None:
    """Saves each value under its name, as the whole tensor or as a slice of it. The bytes are TensorFlow's."""
    listing = protos.SavedTensorSlices(meta={"versions": {"producer": _VERSION}})
    listed: dict[bytes, Any] = {}
    slices: dict[bytes, tuple[bytes, Slice, np.ndarray]] = {}
    for name, given, value in sorted(tensors, key=lambda item: item[0]):
        writer.check_item(name, given, value)
        part, dtype = given or Slice.whole(value.shape), as_dtype(value.dtype).as_datatype_enum
        if name not in listed:
            listed[name] = listing.meta.tensor.add(name=key_text(name), type=dtype)
            listed[name].shape.MergeFrom(protos.TensorShapeProto(dim=[{"size": size} for size in part.whole_shape]))
            listed[name].shape.SetInParent()
        if part.key(name) in slices or (listed[name].type, entry_shape(listed[name])) != (dtype, part.whole_shape):
            raise errors.InvalidArgumentError(None, None, f"Two tensors would be saved under the key {name!r}")
        part.fill_proto(listed[name].slice.add())
        slices[part.key(name)] = name, part, value

    def value_of(key: bytes) -> bytes:
        return _encode(*slices[key]) if key else listing.SerializeToString()

    with staging.replacing(path) as temporary, open(temporary, "wb") as file:
        file.writelines(table.pieces([b"", *slices], value_of))
    writer.remove(path)  # readers would take an older V2 checkpoint of this name first


def remove(prefix: str) -> None:
    for path in shard_files(prefix) or filter(os.path.isfile, [prefix]):
        with file_errors(path):
            os.remove(path)
