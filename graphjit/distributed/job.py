"""Joins and leaves the MPI job that launched this process, or stands in for one if there is none."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import sys
import time
import warnings
from typing import Any

from graphjit.distributed import launchers
from graphjit.distributed.world import World
from graphjit.kernels import system

_INSTALL = 'install graphjit\'s mpi extra: pip install "graphjit[mpi]", or in a checkout pip install ".[mpi]"'

_world: World | None = None
_guarded = False


def launched_ranks() -> int:
    """At least how many ranks a launcher has started; 0 if this process is alone, and has no use for MPI."""
    ranks = launchers.announced().ranks
    return ranks if ranks > 1 else int(launchers.offers_mpi())


def is_joined() -> bool:
    return _world is not None


def current() -> World:
    if _world is None:
        raise ValueError("Horovod has not been initialized; use hvd.init().")
    return _world


def _mpi() -> Any:
    try:
        return importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:  # RuntimeError: mpi4py has found no MPI library
        raise ImportError(f"Training on several ranks needs mpi4py and an MPI library; {_INSTALL}") from error


def _communicator(chosen: Any) -> Any:
    mpi = _mpi()
    if (launched := launchers.contradiction(mpi.COMM_WORLD.size)) is not None:
        raise RuntimeError(
            f"{launched.ranks} ranks were launched, but MPI sees {mpi.COMM_WORLD.size}, so they would not train "
            f"together. Start them with the mpiexec of the library that mpi4py loads, {mpi.get_vendor()[0]}, and not "
            f"with horovodrun or another library's. If no launcher has set {launched.setting}, unset that variable"
        )
    if chosen is None:
        return mpi.COMM_WORLD.Dup()
    if isinstance(chosen, mpi.Intracomm):
        return chosen.Dup()
    if not isinstance(chosen, list | tuple) or mpi.COMM_WORLD.rank not in chosen:
        raise ValueError(f"comm must be an mpi4py communicator, or a list of ranks that has this one, not {chosen!r}")
    return mpi.COMM_WORLD.Create_group(mpi.COMM_WORLD.group.Incl(list(chosen)))


def join(communicator: Any = None) -> None:
    global _world
    if _world is not None:
        return
    if communicator is None and not launched_ranks() and sys.modules.get("mpi4py.MPI") is None:
        try:
            importlib.import_module("mpi4py")
        except ImportError:
            warnings.warn(f"Running as a single rank. To run on more, {_INSTALL}", RuntimeWarning, stacklevel=3)
        _world = World()  # starting MPI would only open ports
        return
    _world = World(_mpi(), _communicator(communicator))
    cores = _world.on_this_host(system.allowed_cores())
    system.share_cores(sum(not system.allowed_cores().isdisjoint(other) for other in cores), len(cores))
    _guard_exit()


def leave() -> None:
    """Waits for the other ranks. Those that go on to a collective get an error."""
    global _world
    world, _world = _world, None
    system.share_cores(1, 1)
    if world is not None:
        world.close()


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    time.sleep(0.2)  # the launcher drops what it has not yet passed on
    _mpi().COMM_WORLD.Abort(1)


def _guard_exit() -> None:
    """A rank that fails must end the job: the others would wait for it, and it for them in MPI_Finalize."""
    global _guarded
    if _guarded or _mpi().COMM_WORLD.size == 1:
        return
    _guarded, report, process = True, sys.excepthook, os.getpid()

    def report_and_abort(*error: Any) -> None:
        report(*error)
        if os.getpid() == process:
            _abort()

    def at_exit() -> None:
        if os.getpid() == process and _world is not None and not _mpi().Is_finalized():
            if _world.stranded:
                _abort()
            leave()

    sys.excepthook = report_and_abort
    atexit.register(at_exit)
