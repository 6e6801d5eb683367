"""Local files in TensorFlow's terms: paths of any kind in, and `tf.errors` classes that name the file out."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from graphjit import errors

if sys.platform == "win32":
    from graphjit.formats import windows

Path = str | bytes | os.PathLike

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9.]*)://")
_INVALID_NAME = 123  # Windows' error for a name with a wildcard, which elsewhere is just a file that does not exist
_CLASS_OF_ERRNO = {
    getattr(errno, name): cls
    for cls, names in {
        errors.NotFoundError: "ENOENT ENODEV ENXIO",
        errors.AlreadyExistsError: "EEXIST",
        errors.PermissionDeniedError: "EPERM EACCES EROFS",
        errors.FailedPreconditionError: "ENOTEMPTY EISDIR ENOTDIR EBADF EBUSY EPIPE",
        errors.InvalidArgumentError: "EINVAL ENAMETOOLONG ESPIPE",
        errors.ResourceExhaustedError: "ENOSPC EDQUOT EMFILE ENFILE EMLINK ENOMEM",
        errors.OutOfRangeError: "EFBIG EOVERFLOW",
        errors.UnimplementedError: "ENOSYS ENOTSUP EXDEV",
    }.items()
    for name in names.split()
}


def local_path(path: Path) -> str:
    """The path as text. `file://` is dropped, and any other scheme is refused."""
    text = os.fsdecode(path)
    if "\0" in text:
        raise errors.InvalidArgumentError(None, None, f"The path {text!r} holds a null character")
    scheme = _SCHEME.match(text)
    if scheme is None or os.path.splitdrive(text)[0]:  # C://data is on a drive
        return text
    if scheme[1] != "file":
        message = f"File system scheme '{scheme[1]}' not implemented: graphjit reads only local files, not {text}"
        raise errors.UnimplementedError(None, None, message)
    text = text[scheme.end() :]
    return text[1:] if text.startswith("/") and os.path.splitdrive(text[1:])[0] else text  # file:///C:/data


def open_binary(name: str, mode: str = "rb", buffering: int = -1) -> Any:
    """Opens a file to read or to write. It can be renamed or removed meanwhile, on Windows too."""
    if sys.platform == "win32":
        return open(name, mode, buffering, opener=windows.open_shared)
    return open(name, mode, buffering)


def replace(source: str, target: str) -> None:
    """Renames a file or a folder. Windows refuses while the target is open, so there it waits a little."""
    if sys.platform == "win32":
        windows.patiently(lambda: os.replace(source, target))
    else:
        os.replace(source, target)


def file_error(path: Path, error: OSError) -> errors.OpError:
    number = errno.ENOENT if getattr(error, "winerror", None) == _INVALID_NAME else error.errno
    cls = _CLASS_OF_ERRNO.get(number, errors.UnknownError)
    return cls(None, None, f"{os.fsdecode(path)}; {error.strerror or error}")


@contextlib.contextmanager
def file_errors(path: Path) -> Iterator[str]:
    """Gives `local_path(path)`, and turns an OSError of the block into TensorFlow's class."""
    try:
        yield local_path(path)
    except OSError as error:
        raise file_error(path, error) from None
