"""File operations on Windows, where an open file stands in the way of renaming or removing it."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import functools
import hashlib
import os
import sys
import time
from collections.abc import Callable
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID
from typing import Any, TypeVar

T = TypeVar("T")

_PATIENCE = 2  # seconds; a reader or a virus scanner soon lets go of a file
_IN_USE = {5, 32}  # ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION
_GENERIC_READ, _GENERIC_WRITE, _SHARE_ALL, _NORMAL = 1 << 31, 1 << 30, 7, 0x80
_DISPOSITIONS = {os.O_CREAT | os.O_EXCL: 1, os.O_CREAT | os.O_TRUNC: 2, 0: 3, os.O_CREAT: 4}
_WAIT_ABANDONED, _WAIT_TIMEOUT = 0x80, 0x102


@functools.cache
def _kernel() -> Any:
    if sys.platform != "win32":
        raise NotImplementedError("only Windows has kernel32")
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    kernel.CreateMutexW.argtypes = LPVOID, BOOL, LPCWSTR
    kernel.CreateFileW.restype = kernel.CreateMutexW.restype = HANDLE
    return kernel


def patiently(action: Callable[[], T]) -> T:
    """Tries again for a while if a file is in use."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return action()
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE or time.monotonic() > deadline:
                raise
        time.sleep(0.002)


def open_shared(path: str, flags: int) -> int:
    """An opener for `open`. As in TensorFlow, and unlike in Python, the file can be renamed or removed while open."""
    if sys.platform != "win32":
        raise NotImplementedError("only Windows has msvcrt")
    import msvcrt

    access = _GENERIC_WRITE if flags & os.O_WRONLY else _GENERIC_READ
    disposition = _DISPOSITIONS[flags & (os.O_CREAT | os.O_EXCL | os.O_TRUNC)]

    def create() -> int:
        handle = _kernel().CreateFileW(path, access, _SHARE_ALL, None, disposition, _NORMAL, None)
        if handle != HANDLE(-1).value:
            return handle
        error = ctypes.WinError(ctypes.get_last_error())
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR)) if os.path.isdir(path) else error

    return msvcrt.open_osfhandle(patiently(create), flags & (os.O_APPEND | os.O_NOINHERIT))


def lock_folder(folder: str, patience: float, cleanup: contextlib.ExitStack) -> bool:
    """A folder cannot be locked here, so a mutex that is named after it stands in. It is freed if its holder dies."""
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(folder)))).hexdigest()
    mutex = HANDLE(_kernel().CreateMutexW(None, False, f"Global\\graphjit-{name}"))
    if not mutex:  # another user has made it
        return False
    cleanup.callback(_kernel().CloseHandle, mutex)
    cleanup.callback(_kernel().ReleaseMutex, mutex)  # which does nothing unless this thread holds it
    deadline = time.monotonic() + patience
    # Ctrl-C is seen only between waits.
    while (outcome := _kernel().WaitForSingleObject(mutex, 50)) == _WAIT_TIMEOUT and time.monotonic() < deadline:
        pass
    return outcome in (0, _WAIT_ABANDONED)
