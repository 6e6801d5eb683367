"""The limits of the Linux control groups that hold this process, in either version of them.

Containers, Slurm and systemd each put a process in a group of its own, and every group above that one binds it too.
"""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")


def _lines(name: str) -> list[str]:
    try:
        return os.fsdecode((PROCESS / name).read_bytes()).splitlines()
    except OSError:
        return []


def _folders(controller: str) -> Iterator[Path]:
    """The process's group and those above it, as far up as is mounted."""
    entries = (line.split(":", 2) for line in _lines("cgroup"))
    groups = {name: PurePosixPath(path) for _, names, path in entries for name in names.split(",")}
    for line in _lines("mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, options = file_system.split()[0], file_system.split()[-1].split(",")
        # Version 2 has one tree for all controllers, which is listed with no name.
        group = groups.get("" if kind == "cgroup2" else controller)
        if group and (kind == "cgroup2" or kind == "cgroup" and controller in options):
            root, top = (re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), x) for x in mount.split()[3:5])
            if group.is_relative_to(root) and ".." not in group.parts:
                below = group.relative_to(root)
                yield from (Path(top, path) for path in (below, *below.parents))


def _settings(folders: list[Path], *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each group that sets them. One without a limit has "max" or -1 there."""
    for folder in folders:
        with contextlib.suppress(OSError, ValueError):
            numbers = [int(word) for name in names for word in (folder / name).read_text().split()]
            if min(numbers) >= 0:
                yield numbers


def core_quota() -> int | None:
    """How many cores' worth of time the process may use."""
    folders = list(_folders("cpu"))
    quotas = [*_settings(folders, "cpu.max"), *_settings(folders, "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((math.ceil(time / period) for time, period in quotas), default=None)


def usable_bytes(memory: int, swap: int) -> int:
    """How much of the machine's memory and swap space, together, the process may use."""
    folders = list(_folders("memory"))

    def least(size: int, *names: str) -> int:
        return min([size, *(limit for name in names for (limit,) in _settings(folders, name))])

    both = least(memory, "memory.max", "memory.limit_in_bytes") + least(swap, "memory.swap.max")
    return least(both, "memory.memsw.limit_in_bytes")
