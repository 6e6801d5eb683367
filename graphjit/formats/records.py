"""TFRecord files, plain or compressed as a whole ("GZIP" or "ZLIB").

A record is `u64 length | u32 checksum of the length | data | u32 checksum of the data`, little-endian. The reader
yields only records whose checksums hold, and never allocates much more than the file really contains.
"""

from __future__ import annotations

import io
import math
import os
import struct
import weakref
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from graphjit import errors
from graphjit.formats.checksums import MASK_OFFSET, crc32c, mask
from graphjit.formats.files import Path, file_error, file_errors, open_binary
from graphjit.formats.limits import most_inflated
from graphjit.kernels.cpu import routines

_HEADER = struct.Struct("<QI")
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_BUFFER_SIZE = 1 << 18
_LARGEST_READ = 1 << 24
_RUN_BYTES = 1 << 16  # of lines
# Native code takes over from Python in a large file of short records. For long ones, the checksum is all the work.
_LARGE_FILE, _SHORT_RECORD, _SHORT_IN_A_ROW, _MOST_IN_A_RUN = 1 << 15, 1 << 12, 8, 1 << 12
_WINDOW_BITS_OFFSET = {"ZLIB": 0, "GZIP": 16}  # how zlib is told which wrapper to use


def _window_bits(compression: str, bits: int = zlib.MAX_WBITS) -> int:
    if compression not in _WINDOW_BITS_OFFSET:
        raise ValueError(f"The compression type must be '', 'ZLIB' or 'GZIP', not {compression!r}")
    return bits + _WINDOW_BITS_OFFSET[compression]


class TruncatedRecordError(zlib.error):
    """Compressed data that is right as far as it goes."""


class _DecompressedFile(io.RawIOBase):
    """The content of a compressed file, which may be several streams end to end."""

    def __init__(self, file: BinaryIO, window_bits: int) -> None:
        self._file = file
        self._window_bits = window_bits
        self._stream: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            if self._stream is None or self._stream.eof:
                packed = (self._stream and self._stream.unused_data) or self._file.read(_BUFFER_SIZE)
                if not packed:
                    return 0
                self._stream = zlib.decompressobj(self._window_bits)
            else:
                packed = self._stream.unconsumed_tail or self._file.read(_BUFFER_SIZE)
            data = self._stream.decompress(packed, len(buffer))
            if data:
                buffer[: len(data)] = data
                return len(data)
            if not packed and not self._stream.eof:
                raise TruncatedRecordError("the compressed data is cut short")

    def close(self) -> None:
        self._file.close()
        super().close()


def open_for_reading(path: Path, compression: str = "") -> io.BufferedReader[Any]:
    """A buffered binary file of the uncompressed content. Reading damaged compressed data raises zlib.error."""
    window_bits = _window_bits(compression) if compression else 0
    with file_errors(path) as name:
        file = open_binary(name, "rb", _BUFFER_SIZE)
    return io.BufferedReader(_DecompressedFile(file, window_bits), _BUFFER_SIZE) if compression else file


def inflate(data: bytes, compression: str, most: int) -> bytes:
    """Raises zlib.error for data that is damaged, or that holds more than `most` bytes."""
    with io.BufferedReader(_DecompressedFile(io.BytesIO(data), _window_bits(compression))) as file:
        content = _read_in_pieces(file, most + 1)
    if len(content) > most:
        raise zlib.error(f"it inflates to more than the limit of {most} bytes")
    return content


def read_line_runs(path: Path, compression: str = "") -> Iterator[list[bytes]]:
    """Lines, many at a time. They lack their ends and, as in TensorFlow, any carriage return."""
    with file_errors(path) as name, open_for_reading(name, compression) as file:
        most = most_inflated(os.path.getsize(name)) if compression else math.inf
        started: list[bytes] = []  # the pieces of a line that has not ended yet
        size = 0
        while data := file.read1(_RUN_BYTES):
            if size + (data.find(b"\n") + 1 or len(data)) > most:
                cause = f"a line of {name} inflates to more than the limit of {most} bytes"
                raise errors.DataLossError(None, None, cause)
            *lines, rest = data.replace(b"\r", b"").split(b"\n")
            if lines:
                lines[0], started, size = b"".join([*started, lines[0]]), [], 0
                yield lines
            started.append(rest)
            size += len(data) - 1 - data.rfind(b"\n")
        if last := b"".join(started):
            yield [last]


def _read_in_pieces(file: BinaryIO, size: int) -> bytes:
    pieces = []
    while size and (piece := file.read(min(size, _LARGEST_READ))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def _buffered_records(file: io.BufferedReader) -> tuple[list[bytes], int]:
    """Takes the short and sound records that come next in the file's buffer. Also gives how many bytes they took."""
    data = file.peek()
    spans, tables = np.empty(_MOST_IN_A_RUN, routines.language.SPAN), routines.records.checksum_tables()
    count = routines.records.find_records(routines.strings.as_text(data), tables, MASK_OFFSET, _SHORT_RECORD, spans)
    size = int(spans["size"][:count].sum()) + count * routines.records.FRAME_BYTES
    file.read(size)
    return routines.strings.strings_of(spans[:count]).tolist(), size


def read_records(path: Path, compression: str = "", *, growing: bool = False) -> Iterator[bytes]:
    """The data of each record. The file is opened at the first `next`; damage raises DataLossError.

    For a file that is `growing`, a last record that lacks part of its header is taken as the end.
    """
    for run in read_record_runs(path, compression, growing=growing):
        yield from run


def read_record_runs(path: Path, compression: str = "", *, growing: bool = False) -> Iterator[list[bytes]]:
    """Like `read_records`, but many at a time where they are short."""
    offset = short = 0

    def damage(what: str) -> errors.DataLossError:
        return errors.DataLossError(None, None, f"{what} record at {offset} in {name}")

    with file_errors(path) as name, open_for_reading(name, compression) as file:
        is_large = os.path.getsize(name) >= _LARGE_FILE
        try:
            while header := file.read(_HEADER.size):
                if len(header) < _HEADER.size:
                    if growing:
                        return
                    raise damage("truncated")
                size, checksum = _HEADER.unpack(header)
                if checksum != mask(crc32c(header[: _LENGTH.size])):
                    raise damage("corrupted")
                if compression and size > _LARGEST_READ and size > (most := most_inflated(os.path.getsize(name))):
                    raise damage(f"{size} bytes are more than the limit of {most} for the compressed")
                data = file.read(size) if size <= _LARGEST_READ else _read_in_pieces(file, size)
                footer = file.read(_CHECKSUM.size)
                if len(data) < size or len(footer) < _CHECKSUM.size:
                    raise damage("truncated")
                if footer != _CHECKSUM.pack(mask(crc32c(data))):
                    raise damage("corrupted")
                yield [data]
                offset += _HEADER.size + size + _CHECKSUM.size
                short = short + 1 if size <= _SHORT_RECORD else 0
                while is_large and short >= _SHORT_IN_A_ROW and (found := _buffered_records(file))[0]:
                    yield found[0]
                    offset += found[1]
        except zlib.error as error:
            raise damage(f"{error}: unreadable {compression}") from None


def frame(data: bytes) -> bytes:
    """The bytes that stand for one record in a file."""
    length = _LENGTH.pack(len(data))
    return b"".join([length, _CHECKSUM.pack(mask(crc32c(length))), data, _CHECKSUM.pack(mask(crc32c(data)))])


def _finish(file: BinaryIO, compressor: Any) -> None:
    with file:
        if compressor is not None:
            file.write(compressor.flush())


class RecordWriter:
    """Writes records to a new file, which is complete once the writer is closed or dropped, or the program ends.

    `level`, `window_bits`, `memory_level` and `strategy` are zlib's.
    """

    def __init__(
        self,
        path: Path,
        compression: str = "",
        *,
        level: int = zlib.Z_DEFAULT_COMPRESSION,
        window_bits: int = zlib.MAX_WBITS,
        memory_level: int = 9,
        strategy: int = zlib.Z_DEFAULT_STRATEGY,
    ) -> None:
        self._compressor = None
        if compression:
            window_bits = _window_bits(compression, window_bits)
            self._compressor = zlib.compressobj(level, zlib.DEFLATED, window_bits, memory_level, strategy)
        with file_errors(path) as self._path:
            self._file = open_binary(self._path, "wb")
        self._finish = weakref.finalize(self, _finish, self._file, self._compressor)

    def write(self, data: bytes) -> None:
        self._check_open()
        record = frame(data)
        try:
            self._file.write(record if self._compressor is None else self._compressor.compress(record))
        except OSError as error:
            raise file_error(self._path, error) from None

    def flush(self) -> None:
        self._check_open()
        with file_errors(self._path):
            if self._compressor is not None:
                self._file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            self._file.flush()

    def close(self) -> None:
        with file_errors(self._path):
            self._finish()

    def _check_open(self) -> None:
        if self._file.closed:
            raise errors.FailedPreconditionError(None, None, f"The writer of {self._path} is closed")

    def __enter__(self) -> RecordWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
