"""Reads the environment variables that an MPI launcher sets, to learn which job this process belongs to."""

from __future__ import annotations

import os
from typing import NamedTuple


class _Launcher(NamedTuple):
    """The names of its variables. Some tell a process only its rank."""

    size: str | None
    rank: str


class Announcement(NamedTuple):
    ranks: int  # at least so many
    setting: str  # NAME=VALUE


_MPI = (
    _Launcher("PMI_SIZE", "PMI_RANK"),
    _Launcher("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    _Launcher("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"),
    _Launcher(None, "PMIX_RANK"),
    _Launcher(None, "PMI_ID"),
)
_SCHEDULERS = (
    _Launcher("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # SLURM_NTASKS is also set where no task has been started
    _Launcher("JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK"),
    _Launcher("FLUX_JOB_SIZE", "FLUX_TASK_RANK"),
    _Launcher(None, "PALS_RANKID"),
    _Launcher(None, "ALPS_APP_PE"),
)
_HOROVODRUN = _Launcher("HOROVOD_SIZE", "HOROVOD_RANK")
_TORCHRUN = _Launcher("WORLD_SIZE", "RANK")
_CONNECTIONS = ("PMI_FD", "PMI_PORT")


def _number(name: str | None) -> int | None:
    text = os.environ.get(name or "", "").strip()
    return int(text) if text.isdecimal() else None


def _announcements(launcher: _Launcher) -> list[Announcement]:
    numbers = (launcher.size, _number(launcher.size), 0), (launcher.rank, _number(launcher.rank), 1)
    return [Announcement(number + more, f"{name}={number}") for name, number, more in numbers if number is not None]


def offers_mpi() -> bool:
    """Whether a launcher that can set MPI up has started this process."""
    names = [*_CONNECTIONS, *(name for x in _MPI for name in x), *(x.size or x.rank for x in _SCHEDULERS)]
    return any(name in os.environ for name in names if name)


def announced() -> Announcement:
    """The largest job that the variables tell of."""
    launchers = [*_MPI, _HOROVODRUN]
    if all(_number(x.size) is None for x in _MPI):  # or else a scheduler's tasks may be mpiexec's own daemons
        launchers += _SCHEDULERS
    if _number(_TORCHRUN.size) is not None and _number(_TORCHRUN.rank) is not None:  # either alone may mean anything
        launchers.append(_TORCHRUN)
    found = [item for launcher in launchers for item in _announcements(launcher)]
    return max(found, key=lambda item: item.ranks, default=Announcement(1, ""))


def contradiction(ranks: int) -> Announcement | None:
    """What says that the job is not the one of so many ranks that MPI sees."""
    if (largest := announced()).ranks > ranks:
        return largest
    size = _number(_HOROVODRUN.size) or 1
    return Announcement(size, f"{_HOROVODRUN.size}={size}") if 1 < size < ranks else None
