"""GFile: a local file that opens at its first read or write, counts in bytes, and holds UTF-8 in text mode."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, BinaryIO, Self

from graphjit import errors
from graphjit.formats.files import Path, file_error, file_errors, open_binary
from graphjit.util import as_bytes, path_to_str

_MODES = ("r", "w", "a", "r+", "w+", "a+")


class GFile:
    """Reading and writing have separate positions. The first write empties the file, unless the mode has "a"."""

    _reader: BinaryIO | None = None
    _writer: BinaryIO | None = None

    def __init__(self, name: Path, mode: str = "r") -> None:
        self._access = mode.replace("b", "")
        if self._access not in _MODES:
            message = f"The mode must be one of {', '.join(_MODES)}, with or without b, but is {mode!r}"
            raise errors.InvalidArgumentError(None, None, message)
        self._name, self._mode = name, mode

    @property
    def name(self) -> Any:
        return path_to_str(self._name)

    @property
    def mode(self) -> str:
        return self._mode

    def _allows(self, letters: str) -> bool:
        return any(letter in self._access for letter in letters)

    def _open(self, letters: str, purpose: str, mode: str) -> Any:
        with file_errors(self._name) as name:
            if not self._allows(letters):
                raise errors.PermissionDeniedError(None, None, f"File isn't open for {purpose}: {name}")
            return open_binary(name, mode)

    def _reading(self) -> BinaryIO:
        self.flush()
        if self._reader is None:
            self._reader = self._open("r+", "reading", "rb")
        return self._reader

    def _writing(self) -> BinaryIO:
        if self._writer is None:
            self._writer = self._open("wa+", "writing", "ab" if "a" in self._access else "wb")
        return self._writer

    def _result(self, data: bytes) -> Any:
        return data if "b" in self._mode else data.decode()

    def size(self) -> int:
        self.flush()
        with file_errors(self._name) as name:
            return os.path.getsize(name)

    def read(self, n: int = -1) -> Any:
        with file_errors(self._name):
            return self._result(self._reading().read(n))

    def readline(self) -> Any:
        """The next line with its newline, but without carriage returns. It is empty at the end."""
        try:
            return self._result(self._reading().readline().replace(b"\r", b""))
        except OSError as error:
            raise file_error(self._name, error) from None

    def readlines(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    next = __next__

    def write(self, file_content: Any) -> None:
        data = as_bytes(file_content) if isinstance(file_content, str) else file_content
        try:
            self._writing().write(data)
        except OSError as error:
            raise file_error(self._name, error) from None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int | None = None, whence: int = 0, position: int | None = None) -> None:
        """Moves the position of reading. `position` is an older name for `offset`."""
        if (offset is None) == (position is None):
            raise TypeError("seek() takes exactly one of offset and position")
        if whence not in (0, 1, 2):
            raise errors.InvalidArgumentError(None, None, f"whence must be 0, 1 or 2, not {whence!r}")
        reader, size = self._reading(), self.size()
        target = (0, reader.tell(), size)[whence] + (offset or position or 0)
        if not 0 <= target <= size:
            cls = errors.InvalidArgumentError if target < 0 else errors.OutOfRangeError
            raise cls(None, None, f"Cannot seek to {target} in {self.name}, which has {size} bytes")
        reader.seek(target)

    def tell(self) -> int:
        return (self._reading() if self._allows("r+") else self._writing()).tell()

    def flush(self) -> None:
        if self._writer is not None:
            with file_errors(self._name):
                self._writer.flush()

    def close(self) -> None:
        files, self._reader, self._writer = (self._reader, self._writer), None, None
        for file in filter(None, files):
            try:
                file.close()
            except OSError as error:
                raise file_error(self._name, error) from None

    __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FastGFile(GFile):
    """An older name for GFile."""


FileIO = GFile


def read_file_to_string(filename: Path, binary_mode: bool = False) -> Any:
    with GFile(filename, "rb" if binary_mode else "r") as file:
        return file.read()


def write_string_to_file(filename: Path, file_content: str | bytes) -> None:
    with GFile(filename, "w") as file:
        file.write(file_content)
