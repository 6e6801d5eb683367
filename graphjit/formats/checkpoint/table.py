"""The sorted table of byte strings that a V2 checkpoint's index and a whole V1 checkpoint are: LevelDB's layout.

Writing gives the very bytes that TensorFlow writes. Reading also takes blocks that are compressed with Snappy. It
verifies every block, and raises ValueError for damage.
"""

from __future__ import annotations

import bisect
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping

from graphjit.formats.checksums import masked_crc32c
from graphjit.formats.files import open_binary
from graphjit.formats.limits import MOST_KEY_GROWTH, MOST_SNAPPY_GROWTH

U32 = struct.Struct("<I")
MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_HANDLES_SIZE = 40  # the footer, before the magic number
_BLOCK_SIZE = 262_144
_RESTART_INTERVAL = 16
_UNCOMPRESSED, _SNAPPY = b"\0", b"\1"
_FOOTER_SIZE = _HANDLES_SIZE + len(MAGIC)
_TRAILER_SIZE = 1 + U32.size  # after each block: how it is compressed, and its checksum
_Read = Callable[[int, int], memoryview]  # from an offset and a size; it gives less at the end of the table


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def read_varints(data: bytes | memoryview, position: int, count: int) -> tuple[list[int], int]:
    """The numbers at `position`, and the position after them."""
    numbers: list[int] = []
    number = shift = 0
    while len(numbers) < count:
        if position >= len(data) or shift > 63:
            raise ValueError("a number is cut short")
        digit = data[position]
        position += 1
        number |= (digit & 0x7F) << shift
        shift += 7
        if digit < 0x80:
            numbers.append(number)
            number = shift = 0
    return numbers, position


class _Block:
    """Each key leaves out what it shares with the one before, except at a restart."""

    def __init__(self, restart_interval: int = _RESTART_INTERVAL) -> None:
        self._interval = restart_interval
        self._entries = bytearray()
        self._restarts: list[int] = []
        self._count = 0
        self._last_key = b""

    def add(self, key: bytes, value: bytes) -> None:
        if self._count % self._interval:
            shared = len(os.path.commonprefix([self._last_key, key]))
        else:
            shared = 0
            self._restarts.append(len(self._entries))
        self._entries += varint(shared) + varint(len(key) - shared) + varint(len(value)) + key[shared:]
        self._entries += value
        self._count, self._last_key = self._count + 1, key

    @property
    def is_full(self) -> bool:
        return len(self._entries) + U32.size * (len(self._restarts) + 1) >= _BLOCK_SIZE

    def finish(self, offset: int) -> tuple[bytes, bytearray]:
        """The handle of the block if it starts at `offset`, and its bytes."""
        restarts, body = self._restarts or [0], self._entries
        body += b"".join(map(U32.pack, [*restarts, len(restarts)]))
        handle = varint(offset) + varint(len(body))
        body += _UNCOMPRESSED + U32.pack(masked_crc32c(body, _UNCOMPRESSED))
        return handle, body


def _separator(key: bytes, following: bytes | None) -> bytes:
    """A short key that is at least `key`, and less than the following one."""
    if following is None:
        at, limit = len(key) - len(key.lstrip(b"\xff")), 0x100
    else:
        at = len(os.path.commonprefix([key, following]))
        limit = following[at]
    return key[:at] + bytes([key[at] + 1]) if at < len(key) and key[at] + 1 < limit else key


def _data_blocks(keys: list[bytes], value_of: Callable[[bytes], bytes]) -> Iterator[tuple[bytes, _Block]]:
    """Each block, after its key in the index. A very long entry gets a block to itself."""
    block, last = _Block(), None
    for key in keys:
        value = value_of(key)
        if last is not None and (block.is_full or len(key) + len(value) >= 2 * _BLOCK_SIZE):
            yield _separator(last, key), block
            block = _Block()
        block.add(key, value)
        last = key
    if last is not None:
        yield _separator(last, None), block


def pieces(keys: Iterable[bytes], value_of: Callable[[bytes], bytes]) -> Iterator[bytes | bytearray]:
    """The table's bytes in order. Each value is asked for when its turn comes, so few are in memory at once."""
    index, offset, handles = _Block(restart_interval=1), 0, b""
    for separator, block in _data_blocks(sorted(keys), value_of):
        handle, data = block.finish(offset)
        index.add(separator, handle)
        offset += len(data)
        yield data
    for block in _Block(), index:  # the first would name filters
        handle, data = block.finish(offset)
        handles, offset = handles + handle, offset + len(data)
        yield data
    yield handles.ljust(_HANDLES_SIZE, b"\0") + MAGIC


def encode(items: Mapping[bytes, bytes]) -> bytes:
    return b"".join(pieces(items, items.__getitem__))


def _inflate(data: memoryview) -> memoryview:
    import cramjam

    (size,), _ = read_varints(data, 0, 1)
    if size > MOST_SNAPPY_GROWTH * len(data):
        raise ValueError(f"a block would inflate to more than the limit of {MOST_SNAPPY_GROWTH} times its size")
    try:
        return memoryview(bytes(cramjam.snappy.decompress_raw(data)))
    except cramjam.DecompressionError as error:
        raise ValueError(f"a compressed block is malformed ({error})") from None


def _block_items(read: _Read, offset: int, size: int) -> Iterator[tuple[bytes, memoryview]]:
    stored = read(offset, size + _TRAILER_SIZE)
    if len(stored) < size + _TRAILER_SIZE:
        raise ValueError("a block lies outside the file")
    body, kind = stored[:size], stored[size : size + 1]
    if U32.pack(masked_crc32c(stored[: size + 1])) != stored[size + 1 :]:
        raise ValueError(f"the block at byte {offset} fails its checksum")
    if kind == _SNAPPY:
        body = _inflate(body)
    if len(body) < U32.size or kind not in (_UNCOMPRESSED, _SNAPPY):
        raise ValueError(f"the block at byte {offset} is malformed")
    end = len(body) - U32.size * (U32.unpack(body[-U32.size :])[0] + 1)
    key, position, room = b"", 0, max(MOST_KEY_GROWTH * size, _RESTART_INTERVAL * len(body))
    while position < end:
        (shared, unshared, length), start = read_varints(body, position, 3)
        room -= shared
        if shared > len(key) or room < 0:
            break
        position = start + unshared + length
        key = key[:shared] + body[start : start + unshared]
        yield key, body[start + unshared : position]
    if position != end:
        raise ValueError(f"the block at byte {offset} is malformed")


def _handles(read: _Read, size: int) -> Iterator[tuple[bytes, int, int]]:
    """For each block of data: a key that none of its own exceeds, its offset and its size."""
    footer = read(max(size - _FOOTER_SIZE, 0), _FOOTER_SIZE)
    if footer[_HANDLES_SIZE:] != MAGIC:
        raise ValueError("it is cut short, or is in another format (not an sstable)")
    (_, _, index_offset, index_size), _ = read_varints(footer, 0, 4)
    end = 0
    for separator, handle in _block_items(read, index_offset, index_size):
        (start, length), _ = read_varints(handle, 0, 2)
        if start < end:
            raise ValueError(f"the block at byte {start} overlaps another")
        yield separator, start, length
        end = start + length


def decode(table: bytes) -> dict[bytes, bytes]:
    def read(offset: int, size: int) -> memoryview:
        return memoryview(table)[offset : offset + size]

    blocks = (_block_items(read, offset, size) for _, offset, size in _handles(read, len(table)))
    return {key: bytes(value) for block in blocks for key, value in block}


class TableFile:
    """A table that is read a block at a time. Its methods may also raise OSError."""

    def __init__(self, path: str) -> None:
        self.path, self.size = path, os.path.getsize(path)
        self._blocks = list(_handles(self._read, self.size))
        self._latest: tuple[int, dict[bytes, memoryview]] = -1, {}

    def _read(self, offset: int, size: int) -> memoryview:
        with open_binary(self.path) as file:
            start = file.seek(min(offset, self.size))
            return memoryview(file.read(min(size, self.size - start)))

    def get(self, key: bytes) -> memoryview:
        number, (known, items) = bisect.bisect_left(self._blocks, (key,)), self._latest
        if number != known and number < len(self._blocks):
            items = dict(_block_items(self._read, *self._blocks[number][1:]))
            if len(items) > 1:  # a block with one entry may be huge, and has nothing more to give
                self._latest = number, items
        if key not in items:
            raise ValueError(f"it has no entry for the key {key!r}")
        return items[key]
