"""The disk cache of object code. Entries are checksummed and written atomically; any fault is a miss."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import threading
from pathlib import Path

from graphjit.kernels import system

_CHECKSUM_BYTES = 32


@functools.cache
def generator_digest() -> str:
    """Identifies the code that turns a kernel's text into IR, so that a hit need not make the IR."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).resolve().parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _path(key: str) -> Path:
    folder = os.environ.get("GRAPHJIT_CACHE_DIR")
    return (Path(folder) if folder else system.user_cache_folder() / "graphjit") / f"{key}.kernel"


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    try:
        entry = _path(key).read_bytes()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
        return None
    code = entry[_CHECKSUM_BYTES:]
    return code if entry[:_CHECKSUM_BYTES] == _checksum(key, code) else None


def write(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError, RuntimeError):
        path = _path(key)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.{threading.get_ident()}.partial")
        try:
            partial.write_bytes(_checksum(key, code) + code)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
