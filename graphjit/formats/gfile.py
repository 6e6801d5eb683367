"""`tf.io.gfile`: local files, with failures raised as `tf.errors` classes that name the file."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import ntpath
import os
import re
import shutil
import stat as _stat
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from graphjit import errors
from graphjit.formats.file_io import GFile as GFile
from graphjit.formats.files import Path, file_errors, local_path, replace

_WILDCARD = re.compile(r"[*?\[\\]")


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: Path) -> bool:
    return os.path.exists(local_path(path))


def isdir(path: Path) -> bool:
    return os.path.isdir(local_path(path))


def stat(path: Path) -> FileStatistics:
    with file_errors(path) as name:
        found = os.stat(name)
    return FileStatistics(found.st_size, found.st_mtime_ns, _stat.S_ISDIR(found.st_mode))


def listdir(path: Path) -> list[str]:
    """The names in a folder, sorted. Windows lists them without regard to case, and programs rely on that order."""
    with file_errors(path) as name:
        if not os.path.isdir(name):
            raise errors.NotFoundError(None, None, f"Could not find directory {name}")
        return sorted(os.listdir(name), key=str.upper if sys.platform == "win32" else None)


def mkdir(path: Path) -> None:
    """Makes one folder, unless the name is taken."""
    with file_errors(path) as name, contextlib.suppress(FileExistsError):
        os.mkdir(name)


def makedirs(path: Path) -> None:
    """Makes a folder and its parents, unless the name is taken."""
    with file_errors(path) as name, contextlib.suppress(FileExistsError):
        os.makedirs(name or os.curdir)


def remove(path: Path) -> None:
    with file_errors(path) as name:
        if os.path.isdir(name) and not os.path.islink(name):  # Windows and macOS would blame permissions
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        os.remove(name)


def rmtree(path: Path) -> None:
    with file_errors(path) as name:
        if os.path.isfile(name):
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        shutil.rmtree(name)


def _transfer(action: Callable[[str, str], Any], src: Path, dst: Path, overwrite: bool) -> None:
    stat(src)
    if not overwrite and exists(dst):
        raise errors.AlreadyExistsError(None, None, f"{local_path(dst)}; file already exists")
    with file_errors(dst) as target:
        action(local_path(src), target)


def copy(src: Path, dst: Path, overwrite: bool = False) -> None:
    _transfer(shutil.copyfile, src, dst, overwrite)


def rename(src: Path, dst: Path, overwrite: bool = False) -> None:
    _transfer(replace, src, dst, overwrite)


def _matches(pattern: str) -> list[str]:
    wildcard = _WILDCARD.search(pattern)
    start = pattern.rfind("/", 0, wildcard.start() if wildcard else None) + 1
    found = [pattern[:start] or "./"]
    with file_errors(found[0]) as folder:
        os.stat(folder)
    for part in pattern[start:].split("/"):
        # fnmatch has neither C's backslash nor its caret.
        part = re.sub(r"\\(.)|\[\^", lambda m: f"[{m[1]}]" if m[1] and m[1] in "*?[" else m[1] or "[!", part)
        found = [
            os.path.join(folder, name)
            for folder in filter(os.path.isdir, found)
            for name in listdir(folder)
            if fnmatch.fnmatchcase(name, part)
        ]
    return found


def _windows_matches(pattern: str) -> list[str]:
    """TensorFlow hands whole paths to Windows' own matcher, whose wildcards cross folders and which ignores case."""
    drive, pattern = ntpath.splitdrive(pattern.replace("\\", "/"))
    fixed = _WILDCARD.split(pattern)[0]
    start = fixed.rfind("/") + 1
    with file_errors(drive + pattern[:start] or "./") as top:
        os.stat(top)
    below = [name for name in listdir(top) if name.startswith(fixed[start:])] if os.path.isdir(top) else []
    for path in below:  # it grows
        with contextlib.suppress(errors.NotFoundError, errors.PermissionDeniedError):
            below.extend(f"{path}/{name}" for name in listdir(top + path))
    # That matcher takes brackets as they stand. Here they also give a set, so that patterns from Linux work.
    wanted = pattern[start:].lower()
    readings = wanted.replace("[", "[[]"), wanted.replace("[^", "[!")
    found = (path for path in below if any(fnmatch.fnmatchcase(path.lower(), reading) for reading in readings))
    return [(top + path).replace("/", "\\") for path in found]


def glob(pattern: Path | Iterable[Path]) -> list[str]:
    """The paths that match a shell pattern, or any of several. `*` also matches a leading dot.

    The folder before the first wildcard must exist; if the pattern names none, the results start with "./".
    """
    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    matches = _windows_matches if sys.platform == "win32" else _matches
    return [path for item in patterns for path in matches(local_path(item))]


def walk(
    top: Path, topdown: bool = True, onerror: Callable[[Exception], Any] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields (folder, its folders, its files), as `os.walk` does when it follows links."""
    folder = local_path(top)
    try:
        names = listdir(folder)
    except errors.NotFoundError as error:
        if onerror is not None:
            onerror(error)
        return
    folders: list[str] = []
    files: list[str] = []
    for name in names:
        (folders if os.path.isdir(os.path.join(folder, name)) else files).append(name)
    if topdown:
        yield folder, folders, files
    for name in folders:
        yield from walk(os.path.join(folder, name), topdown, onerror)
    if not topdown:
        yield folder, folders, files
