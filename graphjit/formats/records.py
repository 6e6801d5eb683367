"""TFRecord files, plain or compressed as a whole ("GZIP" or "ZLIB").

A record is `u64 length | u32 checksum of the length | data | u32 checksum of the data`, little-endian. The reader
yields only records whose checksums hold, and never allocates much more than the file really contains.
"""

from __future__ import annotations

import io
import os
import struct
import weakref
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from graphjit import errors
from graphjit.formats.checksums import crc32c, mask
from graphjit.formats.files import Path, file_error, file_errors
from graphjit.formats.limits import most_inflated

_HEADER = struct.Struct("<QI")
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")
_BUFFER_SIZE = 1 << 18
_LARGEST_READ = 1 << 24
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


def open_for_reading(path: Path, compression: str = "") -> BinaryIO:
    """A buffered binary file of the uncompressed content. Reading damaged compressed data raises zlib.error."""
    window_bits = _window_bits(compression) if compression else 0
    with file_errors(path) as name:
        file = open(name, "rb", _BUFFER_SIZE)  # noqa: SIM115
    return io.BufferedReader(_DecompressedFile(file, window_bits), _BUFFER_SIZE) if compression else file


def inflate(data: bytes, compression: str, most: int) -> bytes:
    """Raises zlib.error for data that is damaged, or that holds more than `most` bytes."""
    with io.BufferedReader(_DecompressedFile(io.BytesIO(data), _window_bits(compression))) as file:
        content = _read_in_pieces(file, most + 1)
    if len(content) > most:
        raise zlib.error(f"it inflates to more than the limit of {most} bytes")
    return content


def _bounded_lines(file: BinaryIO, most: int, name: str) -> Iterator[bytes]:
    while line := file.readline(most + 1):
        if len(line) > most:
            raise errors.DataLossError(None, None, f"a line of {name} inflates to more than the limit of {most} bytes")
        yield line


def read_lines(path: Path, compression: str = "") -> Iterator[bytes]:
    """Without their ends, and as in TensorFlow without any carriage return."""
    with file_errors(path) as name, open_for_reading(name, compression) as file:
        lines = _bounded_lines(file, most_inflated(os.path.getsize(name)), name) if compression else file
        yield from (text.removesuffix(b"\n") for line in lines if (text := line.replace(b"\r", b"")))


def _read_in_pieces(file: BinaryIO, size: int) -> bytes:
    pieces = []
    while size and (piece := file.read(min(size, _LARGEST_READ))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def read_records(path: Path, compression: str = "", *, growing: bool = False) -> Iterator[bytes]:
    """The data of each record. The file is opened at the first `next`; damage raises DataLossError.

    For a file that is `growing`, a last record that lacks part of its header is taken as the end.
    """
    offset = 0

    def damage(what: str) -> errors.DataLossError:
        return errors.DataLossError(None, None, f"{what} record at {offset} in {name}")

    with file_errors(path) as name, open_for_reading(name, compression) as file:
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
                yield data
                offset += _HEADER.size + size + _CHECKSUM.size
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
            self._file = open(self._path, "wb")  # noqa: SIM115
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
