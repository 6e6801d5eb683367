"""Reads tensors from a V2 checkpoint, whether it is whole, sharded or holds partitioned variables.

Every value is verified against its checksum, and no array is made before the data file is known to be long enough.
"""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphjit import errors
from graphjit.formats.checkpoint.contents import Reader, Wanted, entry_shape, file_version, key_text
from graphjit.formats.checkpoint.index import Index, damaged, data_path, index_path
from graphjit.formats.checkpoint.slices import Slice
from graphjit.formats.checkpoint.table import U32, read_varints
from graphjit.formats.checksums import crc32c, mask, masked_crc32c
from graphjit.formats.files import file_errors, open_binary
from graphjit.util.parallel import map_pieces

_PIECE = 1 << 22  # bytes


class _Piece(NamedTuple):
    path: str
    offset: int
    target: np.ndarray

    def fill(self) -> _Piece:
        with file_errors(self.path), open_binary(self.path) as file:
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


class BundleReader(Reader):
    def __init__(self, prefix: str) -> None:
        self.prefix, self.versions = prefix, {index_path(prefix): file_version(index_path(prefix))}
        self._shards, self.entries = Index.read(prefix)

    def read(self, wanted: Sequence[Wanted]) -> list[np.ndarray]:
        direct = [part is None and not self.entry(name).slices for name, part in wanted]
        stored = iter(self._read_stored([name for name, _ in itertools.compress(wanted, direct)]))
        return [next(stored) if is_direct else self._assemble(*item) for item, is_direct in zip(wanted, direct)]

    def _bad_entry(self, name: bytes, cause: str) -> errors.DataLossError:
        return damaged(index_path(self.prefix), f"the entry of {key_text(name)} {cause}")

    def _data_path(self, key: bytes) -> str:
        return data_path(self.prefix, self.entry(key).shard_id, self._shards)

    def _check_extent(self, key: bytes) -> None:
        entry, shape, dtype, path = self.entry(key), self.shape(key), self.dtype(key).numpy, self._data_path(key)
        count = math.prod(shape)
        fits = count < entry.size if dtype.hasobject else count * dtype.itemsize == entry.size
        if not fits or min((entry.offset, *shape)) < 0:
            raise self._bad_entry(key, "has a size that does not go with its shape")
        with file_errors(path):
            length, end = os.path.getsize(path), entry.offset + entry.size
        if length < end:
            raise damaged(path, f"it is cut short at {length} bytes, and {key_text(key)} ends at {end}")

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
            raise damaged(self._data_path(key), f"{key_text(key)} is unreadable, as {error}") from None

    def _stored_parts(self, name: bytes) -> dict[bytes, Slice]:
        entry, shape = self.entry(name), self.shape(name)
        parts = {} if entry.slices else {name: Slice.whole(shape)}
        for proto in entry.slices:
            part = Slice.from_proto(shape, proto)
            stored = self.entries.get(part.key(name)) if part.fits else None
            if stored is None or (stored.dtype, entry_shape(stored)) != (entry.dtype, part.shape):
                raise self._bad_entry(name, "lists a slice that is not stored")
            parts[part.key(name)] = part
        for key in parts:
            self._check_extent(key)
        return parts

    def _read_part(self, name: bytes, key: bytes, part: Slice) -> np.ndarray:
        return self._read_stored([key])[0]
