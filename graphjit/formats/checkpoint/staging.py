"""Puts a checkpoint's files in place, so that no checkpoint is lost if the process dies or the disk fills up.

Files are written in a staging folder, `P_temp_<token>`, which is removed last. A staging folder that is found later
therefore shows that a save was interrupted, and which checkpoint may have stray data files.
"""

from __future__ import annotations

import contextlib
import os
import platform
import re
import shutil
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphjit import errors
from graphjit.formats.checkpoint.index import Index, data_path, folder_of, index_path, remove_data_files
from graphjit.formats.files import file_errors, replace
from graphjit.util.tokens import unique_token

_STAGING = re.compile(r"(.*)_temp_([0-9a-f]{8})[0-9a-f]{24}", re.DOTALL)
_LOCK_PATIENCE = 60  # seconds; whoever holds a lock for longer may never let go
_ABANDONED_AFTER = 3600  # seconds without a write, for the staging folders that the lock says nothing of


def _machine_tag() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def staging_suffix() -> str:
    return f"_temp_{_machine_tag()}{unique_token(24)}"


class _HeldLocks(threading.local):
    def __init__(self) -> None:
        self.folders: dict[str, bool] = {}


_held = _HeldLocks()


def _lock(folder: str, cleanup: contextlib.ExitStack) -> bool:
    if sys.platform == "win32":
        from graphjit.formats import windows

        return windows.lock_folder(folder, _LOCK_PATIENCE, cleanup)
    import fcntl

    def unlock(descriptor: int) -> None:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if a forked child shares the descriptor

    deadline = time.monotonic() + _LOCK_PATIENCE
    with contextlib.suppress(OSError):  # some file systems have no locks
        descriptor = os.open(folder, os.O_RDONLY)
        cleanup.callback(os.close, descriptor)
        while time.monotonic() < deadline:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.01)
            else:
                cleanup.callback(unlock, descriptor)
                return True
    return False


@contextlib.contextmanager
def locked(folder: str) -> Iterator[bool]:
    """Makes this machine's other threads and processes wait to save here. Says whether it could. It may be nested."""
    key = os.path.normcase(os.path.realpath(folder))
    with contextlib.ExitStack() as cleanup:
        if key not in _held.folders:
            _held.folders[key] = _lock(folder, cleanup)
            cleanup.callback(_held.folders.pop, key)
        yield _held.folders[key]


def _shards_in_use(prefix: str) -> int | None:
    try:
        return Index.read(prefix).shards
    except errors.NotFoundError:
        return None


def _discard(prefix: str, staging: str) -> None:
    """What cannot be removed now is left for a later save."""
    with contextlib.suppress(OSError, errors.OpError):
        with contextlib.suppress(errors.DataLossError):
            remove_data_files(prefix, _shards_in_use(prefix))
        shutil.rmtree(staging)


def _idle_seconds(folder: str) -> float:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in ["", *names]]
    return time.time() - max(map(os.path.getmtime, [folder, *paths]))


def clear_leftovers(folder: str) -> None:
    """Removes what earlier saves to the folder left behind when they were cut short."""
    with locked(folder) as alone, contextlib.suppress(OSError):
        for match in filter(None, map(_STAGING.fullmatch, os.listdir(folder))):
            staging = os.path.join(folder, match[0])
            if alone and match[2] == _machine_tag() or _idle_seconds(staging) > _ABANDONED_AFTER:
                _discard(os.path.join(folder, match[1]), staging)


@contextlib.contextmanager
def staged(path: str) -> Iterator[str]:
    """Gives a new folder beside `path`, and removes it afterwards. An OSError becomes TensorFlow's class."""
    staging = path + staging_suffix()
    with file_errors(path), locked(folder_of(path)):
        os.mkdir(staging)
        try:
            yield staging
        except BaseException:
            _discard(path, staging)
            raise
        shutil.rmtree(staging, ignore_errors=True)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[str]:
    """Gives a path to write to. Unless the block raises, that file then takes the place of `path` in one step."""
    with staged(path) as staging:
        temporary = os.path.join(staging, "file")
        yield temporary
        replace(temporary, path)


def _duplicate(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # FAT and many network drives have no hard links
        shutil.copyfile(source, target)


def _move_in(prefix: str, shards: int, files: Sequence[str], entries: Mapping[bytes, Any], staging: str) -> None:
    """The present index must not name a set of `shards` files. Replacing it is the one step that readers can see."""
    index = os.path.join(staging, "index")
    Index(shards, entries).write(index)
    for shard, file in enumerate(files):
        replace(file, data_path(prefix, shard, shards))
    replace(index, index_path(prefix))
    remove_data_files(prefix, keep_shards=shards)


def publish(prefix: str, files: Sequence[str], entries: Mapping[bytes, Any], staging: str) -> None:
    """Makes these data files and entries the checkpoint `prefix`, which is at all times either the old or the new.

    Two files cannot be renamed as one, but the index chooses the names of its data files through its count of shards.
    When the old checkpoint has the names that the new one needs, the new one first goes in with a count that is one
    too high. That is valid for TensorFlow too, which opens only the shards that entries name.
    """
    shards = len(files)
    try:
        names_taken = _shards_in_use(prefix) == shards
    except (errors.DataLossError, errors.UnimplementedError):
        names_taken = False
    if names_taken:
        twins = [os.path.join(staging, f"twin-{shard}") for shard in range(shards)]
        for file, twin in zip(files, twins):
            _duplicate(file, twin)
        _move_in(prefix, shards + 1, twins, entries, staging)
    _move_in(prefix, shards, files, entries, staging)
