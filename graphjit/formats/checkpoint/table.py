"""The sorted table of byte strings that a checkpoint's index is: LevelDB's layout, without compression.

`encode` gives the very bytes that TensorFlow writes. `decode` verifies every block, and raises ValueError for damage.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator, Mapping

from graphjit.formats.checksums import masked_crc32c
from graphjit.formats.limits import MOST_KEY_GROWTH

U32 = struct.Struct("<I")
MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_HANDLES_SIZE = 40  # the footer, before the magic number
_BLOCK_SIZE = 262_144
_RESTART_INTERVAL = 16
_UNCOMPRESSED = b"\0"


def varint(number: int) -> bytes:
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def read_varints(data: bytes, position: int, count: int) -> tuple[list[int], int]:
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
        self._entries += varint(shared) + varint(len(key) - shared) + varint(len(value)) + key[shared:] + value
        self._count, self._last_key = self._count + 1, key

    @property
    def is_full(self) -> bool:
        return len(self._entries) + U32.size * (len(self._restarts) + 1) >= _BLOCK_SIZE

    def append_to(self, table: bytearray) -> bytes:
        """Gives the block's handle."""
        restarts = self._restarts or [0]
        body = bytes(self._entries) + b"".join(map(U32.pack, [*restarts, len(restarts)]))
        handle = varint(len(table)) + varint(len(body))
        table += body + _UNCOMPRESSED + U32.pack(masked_crc32c(body, _UNCOMPRESSED))
        return handle


def _separator(key: bytes, following: bytes | None) -> bytes:
    """A short key that is at least `key`, and less than the following one."""
    if following is None:
        at, limit = len(key) - len(key.lstrip(b"\xff")), 0x100
    else:
        at = len(os.path.commonprefix([key, following]))
        limit = following[at]
    return key[:at] + bytes([key[at] + 1]) if at < len(key) and key[at] + 1 < limit else key


def encode(items: Mapping[bytes, bytes]) -> bytes:
    table, block, index = bytearray(), _Block(), _Block(restart_interval=1)
    keys = sorted(items)
    for key, following in zip(keys, [*keys[1:], None]):
        block.add(key, items[key])
        if block.is_full or following is None:
            index.add(_separator(key, following), block.append_to(table))
            block = _Block()
    handles = _Block().append_to(table) + index.append_to(table)
    return bytes(table) + handles.ljust(_HANDLES_SIZE, b"\0") + MAGIC


def _block_items(table: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    body, trailer = table[offset : offset + size], table[offset + size : offset + size + 1 + U32.size]
    if size < U32.size or len(trailer) <= U32.size:
        raise ValueError("a block lies outside the file")
    if U32.pack(masked_crc32c(body, trailer[:1])) != trailer[1:]:
        raise ValueError(f"the block at byte {offset} fails its checksum")
    if trailer[:1] != _UNCOMPRESSED:
        raise NotImplementedError("its blocks are compressed with Snappy")
    end = size - U32.size * (U32.unpack(body[-U32.size :])[0] + 1)
    key, position, room = b"", 0, MOST_KEY_GROWTH * size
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


def decode(table: bytes) -> dict[bytes, bytes]:
    if len(table) < _HANDLES_SIZE + len(MAGIC) or not table.endswith(MAGIC):
        raise ValueError("it is cut short, or is not a checkpoint's index")
    (_, _, offset, size), _ = read_varints(table, len(table) - _HANDLES_SIZE - len(MAGIC), 4)
    items: dict[bytes, bytes] = {}
    end = 0
    for _, handle in _block_items(table, offset, size):
        (start, length), _ = read_varints(handle, 0, 2)
        if start < end:
            raise ValueError(f"the block at byte {start} overlaps another")
        items.update(_block_items(table, start, length))
        end = start + length
    return items
