"""Reads tensors from a checkpoint, whether it is whole, sharded or holds partitioned variables.

Every value is verified against its checksum, and no array is made before the data file is known to be long enough for
it. Damage raises DataLossError with the file's name. No file stays open between calls.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.formats.checkpoint.index import DATA_SUFFIX, Index, damaged, data_path, index_path
from graphjit.formats.checkpoint.slices import Slice, overlap
from graphjit.formats.checkpoint.table import U32, read_varints
from graphjit.formats.checksums import crc32c, mask, masked_crc32c
from graphjit.formats.files import file_errors
from graphjit.graph import DType, as_dtype
from graphjit.util.parallel import map_pieces

_PIECE = 1 << 22  # bytes


def _text(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


def _shape(entry: Any) -> tuple[int, ...]:
    return tuple(dim.size for dim in entry.shape.dim)


def _absent(prefix: str) -> errors.OpError:
    """Most often the name of a file or a folder was given, where the files' common prefix is wanted."""
    if match := re.fullmatch(rf"(.*)(\.index|\.meta|{DATA_SUFFIX})", prefix, re.DOTALL):
        cause = f"name it by the prefix of its files, {match[1]}"
    elif os.path.isdir(prefix):
        cause = "that is a folder; tf.train.latest_checkpoint finds the checkpoint in one"
    elif os.path.exists(prefix):
        cause = "that is a single file, and graphjit does not read the V1 format"
    else:
        cause = f"Failed to find any matching files, such as {index_path(prefix)}"
    wrong_format = os.path.exists(prefix) and not prefix.endswith(".index")
    cls = errors.DataLossError if wrong_format else errors.NotFoundError
    return cls(None, None, f"There is no checkpoint at {prefix}: {cause}")


class _Piece(NamedTuple):
    path: str
    offset: int
    target: np.ndarray

    def fill(self) -> _Piece:
        with file_errors(self.path), open(self.path, "rb") as file:
            file.seek(self.offset)
            if file.readinto(self.target.data) != self.target.size:
                raise damaged(self.path, "it is cut short")
        return self


def _strings(data: bytes, count: int) -> tuple[list[bytes], int]:
    """The strings, and their checksum: of the lengths as 32-bit numbers, and then of all that follows the lengths."""
    lengths, start = read_varints(data, 0, count)
    if start + U32.size + sum(lengths) != len(data):
        raise ValueError("its lengths do not add up")
    bounds = itertools.pairwise(itertools.accumulate(lengths, initial=start + U32.size))
    return [data[a:b] for a, b in bounds], masked_crc32c(np.array(lengths, "<u4"), data[start:])


class Reader:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        try:
            with file_errors(index_path(prefix)) as path:
                status = os.stat(path)
            self.version = status.st_ino, status.st_ctime_ns  # differs once the checkpoint has been saved over
            self.index = Index.read(prefix)
        except errors.NotFoundError:
            raise _absent(prefix) from None

    @property
    def names(self) -> list[bytes]:
        return [key for key in self.index.entries if not key.startswith(b"\0")]

    def entry(self, name: bytes) -> Any:
        if name not in self.index.entries:
            raise errors.NotFoundError(None, None, f"Key {_text(name)} not found in checkpoint {self.prefix}")
        return self.index.entries[name]

    def shape(self, name: bytes) -> tuple[int, ...]:
        return _shape(self.entry(name))

    def dtype(self, name: bytes) -> DType:
        number = self.entry(name).dtype
        with contextlib.suppress(TypeError):
            if (dtype := as_dtype(number)).is_numpy_compatible:
                return dtype
        cause = f"{_text(name)} in checkpoint {self.prefix} has dtype number {number}, which graphjit cannot read"
        raise errors.UnimplementedError(None, None, cause)

    def read(self, wanted: Sequence[tuple[bytes, Slice | None]]) -> list[np.ndarray]:
        """A new array for each whole tensor, or slice of one."""
        direct = [part is None and not self.entry(name).slices for name, part in wanted]
        stored = iter(self._read_stored([name for name, _ in itertools.compress(wanted, direct)]))
        return [next(stored) if is_direct else self._assemble(*item) for item, is_direct in zip(wanted, direct)]

    def _bad_entry(self, name: bytes, cause: str) -> errors.DataLossError:
        return damaged(index_path(self.prefix), f"the entry of {_text(name)} {cause}")

    def _data_path(self, key: bytes) -> str:
        return data_path(self.prefix, self.entry(key).shard_id, self.index.shards)

    def _check_extent(self, key: bytes) -> None:
        entry, shape, dtype, path = self.entry(key), self.shape(key), self.dtype(key).numpy, self._data_path(key)
        count = math.prod(shape)
        fits = count < entry.size if dtype.hasobject else count * dtype.itemsize == entry.size
        if not fits or min((entry.offset, *shape)) < 0:
            raise self._bad_entry(key, "has a size that does not go with its shape")
        with file_errors(path):
            length, end = os.path.getsize(path), entry.offset + entry.size
        if length < end:
            raise damaged(path, f"it is cut short at {length} bytes, and {_text(key)} ends at {end}")

    def _read_stored(self, keys: Sequence[bytes]) -> list[np.ndarray]:
        """Other threads read ahead while this one takes the checksums, which must go in order."""
        for key in keys:
            self._check_extent(key)
        buffers = [np.empty(self.entry(key).size, np.uint8) for key in keys]
        starts = [range(0, buffer.size, _PIECE) for buffer in buffers]
        pieces = [
            _Piece(self._data_path(key), self.entry(key).offset + start, buffer[start : start + _PIECE])
            for key, buffer, own_starts in zip(keys, buffers, starts)
            for start in own_starts
        ]
        values = []
        with map_pieces(_Piece.fill, pieces, sum(buffer.size for buffer in buffers)) as filled:
            for key, buffer, own_starts in zip(keys, buffers, starts):
                crc = 0
                for piece in itertools.islice(filled, len(own_starts)):
                    crc = crc32c(piece.target, crc)
                values.append(self._decode(key, buffer, mask(crc)))
        return values

    def _decode(self, key: bytes, data: np.ndarray, checksum: int) -> np.ndarray:
        shape, dtype = self.shape(key), self.dtype(key).numpy
        try:
            if dtype.hasobject:
                strings, checksum = _strings(data.tobytes(), math.prod(shape))
                value = np.array(strings, object)
            else:
                value = data.view(dtype)
            if checksum != self.entry(key).crc32c:
                raise ValueError("its checksum does not match")
            return value.reshape(shape)
        except ValueError as error:
            raise damaged(self._data_path(key), f"{_text(key)} is unreadable, as {error}") from None

    def _stored_parts(self, name: bytes) -> dict[bytes, Slice]:
        entry, shape = self.entry(name), self.shape(name)
        if not entry.slices:
            return {name: Slice.whole(shape)}
        parts = {}
        for proto in entry.slices:
            part = Slice.from_proto(shape, proto)
            stored = self.index.entries.get(part.key(name)) if part.fits else None
            if stored is None or (stored.dtype, _shape(stored)) != (entry.dtype, part.shape):
                raise self._bad_entry(name, "lists a slice that is not stored")
            parts[part.key(name)] = part
        return parts

    def _assemble(self, name: bytes, wanted: Slice | None) -> np.ndarray:
        shape = self.shape(name)
        wanted = wanted or Slice.whole(shape)
        if wanted.whole_shape != shape:
            cause = f"{_text(name)} has shape {shape} in {self.prefix}, but a slice of {wanted.whole_shape} is wanted"
            raise errors.InvalidArgumentError(None, None, cause)
        places = {
            key: (part, target, source)
            for key, part in self._stored_parts(name).items()
            if (target := wanted.shared_with(part)) is not None and (source := part.shared_with(wanted)) is not None
        }
        covered = sum(math.prod(span.stop - span.start for span in target) for _, target, _ in places.values())
        if covered != math.prod(wanted.shape) or overlap([part for part, _, _ in places.values()]):
            cause = f"The slices of {_text(name)} in checkpoint {self.prefix} overlap, or leave part of it out"
            raise errors.InvalidArgumentError(None, None, cause)
        for key in places:
            self._check_extent(key)
        value = np.empty(wanted.shape, self.dtype(name).numpy)
        for key, (_, target, source) in places.items():
            value[target] = self._read_stored([key])[0][source]
        return value
