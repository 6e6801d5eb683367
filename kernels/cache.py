"""The disk cache of object code. Entries are checksummed and written atomically; any fault is a miss.

An entry is code that will run, so only one that no other user could have written is read.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import stat
import time
from pathlib import Path

from graphjit.kernels import system

_CHECKSUM_BYTES = 32
_DEFAULT_MEGABYTES = 256
_LARGEST_ENTRY = 1 << 26
_BLOCK = 4096  # what a file takes on disk is a multiple of this
_HOUR = 3600
_OURS = re.compile(r"[0-9a-f]{32,64}\.(kernel|[0-9a-f]+\.partial)")
_FLAGS = getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0)
_IMPORTED = time.time_ns()


def version_time(status: os.stat_result) -> int:
    """When a source file was last changed.

    A file that has changed under this process may not be the code in memory. It gets a negative time, which no other
    process shares.
    """
    return -_IMPORTED if _IMPORTED < status.st_mtime_ns <= time.time_ns() else status.st_mtime_ns


@functools.cache
def generator_digest() -> str:
    """Identifies the code that turns a kernel's text into IR, so that a hit need not make the IR."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).resolve().parent.rglob("*.py")):
        digest.update(path.read_bytes())
        digest.update(str(min(version_time(path.stat()), 0)).encode())
    return digest.hexdigest()


def most_bytes() -> int:
    text = os.environ.get("GRAPHJIT_CACHE_MEGABYTES", "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"GRAPHJIT_CACHE_MEGABYTES must be a whole number, not {text!r}")
    return int(text or _DEFAULT_MEGABYTES) << 20


def _path(key: str) -> Path:
    folder = os.environ.get("GRAPHJIT_CACHE_DIR")
    return (Path(folder) if folder else system.user_cache_folder() / "graphjit") / f"{key}.kernel"


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    try:
        path = _path(key)
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _FLAGS)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_ENTRY or not system.is_trusted(status):
                return None
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
        return None
    if status.st_mtime < time.time() - _HOUR:
        with contextlib.suppress(OSError):
            os.utime(path)  # the entries that were used longest ago go first
    return code if checksum == _checksum(key, code) else None


def write(key: str, code: bytes) -> None:
    limit, checksum = most_bytes(), _checksum(key, code)
    with contextlib.suppress(OSError, RuntimeError):
        path = _path(key)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid():x}{time.monotonic_ns():x}.partial")
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                file.write(checksum + code)
                file.close()
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        # Listing the folder is slow, and processes share no counter. So the checksum draws lots: it is listed about
        # sixteen times while the quarter that trimming frees fills up again.
        if int.from_bytes(checksum[:4]) * limit <= 64 * _on_disk(len(code)) << 32:
            _trim(path.parent, limit)


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


def _trim(folder: Path, limit: int) -> None:
    entries = []
    for name in filter(_OURS.fullmatch, os.listdir(folder)):
        with contextlib.suppress(OSError):  # another process may be trimming too
            status = os.lstat(folder / name)
            if name.endswith(".kernel"):
                entries.append((status.st_mtime, _on_disk(status.st_size), name))
            elif status.st_mtime < time.time() - _HOUR:
                os.unlink(folder / name)
    excess = sum(size for _, size, _ in entries) - limit * 3 // 4
    for _, size, name in sorted(entries):
        if excess <= 0:
            return
        excess -= size
        with contextlib.suppress(OSError):
            os.unlink(folder / name)
