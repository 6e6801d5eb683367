"""Writes, merges and removes checkpoints. The files have the same bytes as TensorFlow's for the same tensors."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import numpy as np

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.checkpoint import staging
from graphjit.formats.checkpoint.index import Index, data_path, folder_of, index_path, remove_data_files
from graphjit.formats.checkpoint.slices import Slice
from graphjit.formats.checkpoint.table import U32, varint
from graphjit.formats.checksums import crc32c, mask, masked_crc32c
from graphjit.formats.files import file_errors
from graphjit.graph import as_dtype
from graphjit.util import parallel

_PIECE = 3 << 19  # bytes; two of them are all that a save allocates


def _write_numbers(file: BinaryIO, value: np.ndarray, buffers: np.ndarray) -> int:
    """Another thread may be changing the value, so the checksum and the write both take a copy of each piece."""
    data, crc = np.ascontiguousarray(value).reshape(-1).view(np.uint8), 0
    with parallel.in_background(worthwhile=data.size > _PIECE) as hand_over:
        for number, start in enumerate(range(0, data.size, _PIECE)):
            piece = buffers[number % 2, : data.size - start]
            piece[:] = data[start : start + _PIECE]
            hand_over(file.write, piece.data)
            crc = crc32c(piece, crc)
    return mask(crc)


def _write_strings(file: BinaryIO, value: np.ndarray) -> int:
    strings = list(value.flat)
    lengths = np.array([len(string) for string in strings], "<u4")
    guard = U32.pack(masked_crc32c(lengths))
    file.write(b"".join(map(varint, lengths.tolist())) + guard)
    file.writelines(strings)
    return masked_crc32c(lengths, guard, *strings)


def _entry(value: np.ndarray, shape: Sequence[int]) -> Any:
    dims = [{"size": size} for size in shape]
    entry = protos.BundleEntryProto(dtype=as_dtype(value.dtype).as_datatype_enum, shape={"dim": dims})
    entry.shape.SetInParent()
    return entry


def _add(entries: dict[bytes, Any], key: bytes, entry: Any) -> None:
    """Only the lists of one tensor's slices can share a key."""
    known = entries.setdefault(key, entry)
    if known is not entry:
        if not (known.slices and entry.slices and known.dtype == entry.dtype and known.shape == entry.shape):
            raise errors.InvalidArgumentError(None, None, f"Two tensors would be saved under the key {key!r}")
        known.slices.extend(entry.slices)


def make_folder_for(prefix: str) -> None:
    """As in TensorFlow, only the innermost folder is made."""
    with file_errors(folder_of(prefix)) as folder, contextlib.suppress(FileExistsError):
        os.mkdir(folder)


def check_item(key: bytes, part: Slice | None, value: np.ndarray) -> None:
    if not key:
        raise errors.InvalidArgumentError(None, None, "A tensor cannot be saved under an empty name")
    if part is not None and part.shape != value.shape:
        cause = f"The slice of {key!r} has shape {part.shape}, but its value has shape {value.shape}"
        raise errors.InvalidArgumentError(None, None, cause)


def write(prefix: str, tensors: Iterable[tuple[bytes, Slice | None, np.ndarray]]) -> None:
    """Saves each value under its name, as the whole tensor or as a slice of it."""
    make_folder_for(prefix)
    entries: dict[bytes, Any] = {}
    buffers = np.empty((2, _PIECE), np.uint8)
    with staging.staged(prefix) as folder:
        path = os.path.join(folder, "data")
        with open(path, "wb") as file:
            for key, part, value in tensors:
                check_item(key, part, value)
                if part is not None and part.shape != part.whole_shape:
                    listing = _entry(value, part.whole_shape)
                    part.fill_proto(listing.slices.add())
                    _add(entries, key, listing)
                    key = part.key(key)
                entry = _entry(value, value.shape)
                _add(entries, key, entry)
                entry.offset = file.tell()
                is_text = value.dtype.hasobject
                entry.crc32c = _write_strings(file, value) if is_text else _write_numbers(file, value, buffers)
                entry.size = file.tell() - entry.offset
        staging.publish(prefix, [path], entries, folder)


def merge(parts: Sequence[str], prefix: str, remove_folders: bool) -> None:
    """Makes one checkpoint of several, whose data files become its shards."""
    make_folder_for(prefix)
    entries: dict[bytes, Any] = {}
    shards: dict[str, int] = {}
    for part in parts:
        if os.path.abspath(part) == os.path.abspath(prefix):
            raise errors.InvalidArgumentError(None, None, f"The checkpoint {prefix} cannot be merged into itself")
        index = Index.read(part)
        for key, entry in index.entries.items():
            if not entry.slices:
                entry.shard_id = shards.setdefault(data_path(part, entry.shard_id, index.shards), len(shards))
            _add(entries, key, entry)
    with staging.staged(prefix) as folder:
        staging.publish(prefix, list(shards), entries, folder)
    for part in parts:
        with contextlib.suppress(OSError, errors.OpError):
            remove(part)
            if remove_folders:
                os.rmdir(folder_of(part))


def remove(prefix: str, *suffixes: str) -> None:
    """Removes a checkpoint, if it exists, and the files beside it that have these suffixes."""
    with file_errors(prefix):
        for path in [index_path(prefix), *(prefix + suffix for suffix in suffixes)]:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)
        with contextlib.suppress(FileNotFoundError):
            remove_data_files(prefix)
