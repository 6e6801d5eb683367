"""A checkpoint's index as messages, and the names of its files. A checkpoint is known by their common prefix."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from graphjit import errors
from graphjit.formats import limits, protos
from graphjit.formats.checkpoint import table
from graphjit.formats.files import file_errors, open_binary

DATA_SUFFIX = r"\.data-\d{5}-of-(\d{5})"
_VERSION = 1


def index_path(prefix: str) -> str:
    return f"{prefix}.index"


def data_path(prefix: str, shard: int, shards: int) -> str:
    return f"{prefix}.data-{shard:05d}-of-{shards:05d}"


def folder_of(prefix: str) -> str:
    return os.path.dirname(prefix) or os.curdir


def damaged(path: str, cause: object) -> errors.DataLossError:
    return errors.DataLossError(None, None, f"The checkpoint file {path} is damaged: {cause}")


def check_entries(entries: Mapping[bytes, Any]) -> None:
    """Raises ValueError. Tensors that shared their bytes could make a small file fill any memory."""
    known = set(protos.DataType.values())
    for key, entry in entries.items():
        if not key.startswith(b"\0"):  # as the keys of slices do
            key.decode()
        if entry.dtype not in known:
            raise ValueError(f"{key!r} has the dtype number {entry.dtype}, which TensorFlow 1.14 does not have")
        limits.check_shape(tuple(dim.size for dim in entry.shape.dim))
        if len(entry.slices) > limits.MOST_SLICES:
            raise ValueError(f"a tensor has more slices than the limit of {limits.MOST_SLICES}")
    places = sorted((entry.shard_id, entry.offset, entry.size) for entry in entries.values() if entry.size > 0)
    for (shard, offset, size), following in itertools.pairwise(places):
        if following[:2] < (shard, offset + size):
            raise ValueError(f"two tensors share byte {following[1]} of data file {shard}")


class Index(NamedTuple):
    shards: int
    entries: Mapping[bytes, Any]  # BundleEntryProto by key

    def write(self, path: str) -> None:
        header = protos.BundleHeaderProto(num_shards=self.shards, version={"producer": _VERSION})
        messages = {b"": header, **self.entries}
        with open(path, "wb") as file:
            file.write(table.encode({key: message.SerializeToString() for key, message in messages.items()}))

    @classmethod
    def read(cls, prefix: str) -> Index:
        from google.protobuf.message import DecodeError

        with file_errors(index_path(prefix)) as path, open_binary(path) as file:
            contents = file.read()
        try:
            items = table.decode(contents)
            if b"" not in items:
                raise ValueError("it has no header")
            header = protos.BundleHeaderProto.FromString(items.pop(b""))
            if header.endianness != header.LITTLE or header.version.min_consumer > _VERSION:
                raise NotImplementedError("it is big-endian, or of a later version of the format")
            entries = {key: protos.BundleEntryProto.FromString(value) for key, value in items.items()}
            check_entries(entries)
        except (ValueError, DecodeError) as error:
            raise damaged(path, error) from None
        except NotImplementedError as error:
            raise errors.UnimplementedError(None, None, f"graphjit cannot read {path}: {error}") from None
        return cls(header.num_shards, entries)


def remove_data_files(prefix: str, keep_shards: int | None = None) -> None:
    """Removes the checkpoint's data files, apart from the set of `keep_shards`."""
    pattern, folder = re.compile(re.escape(os.path.basename(prefix)) + DATA_SUFFIX), folder_of(prefix)
    for name in os.listdir(folder):
        if (match := pattern.fullmatch(name)) and int(match[1]) != keep_shards:
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(folder, name))
