"""Starting and ending, and this process's place among the ranks."""

from __future__ import annotations

import sys
from typing import Any

from graphjit.distributed import job


def init(comm: Any = None, process_sets: Any = None) -> None:
    """Joins the MPI job, or the part of it that `comm` names: an mpi4py communicator, or a list of ranks.

    Sessions that open afterwards share the host's cores with its other ranks.
    """
    if process_sets:
        raise NotImplementedError("process sets are not implemented")
    job.join(comm if comm != [] else None)


def shutdown() -> None:
    job.leave()


def is_initialized() -> bool:
    return job.is_joined()


def rank() -> int:
    return job.current().rank


def size() -> int:
    return job.current().size


def local_rank() -> int:
    return job.current().local_rank


def local_size() -> int:
    return job.current().local_size


def cross_rank() -> int:
    """This rank's place among those, one on each host, that have its local rank."""
    return job.current().cross_rank


def cross_size() -> int:
    return job.current().cross_size


def is_homogeneous() -> bool:
    return job.current().is_homogeneous


def mpi_threads_supported() -> bool:
    job.current()
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi is None or mpi.Query_thread() == mpi.THREAD_MULTIPLE


def mpi_built(verbose: bool = False) -> bool:
    return True


def _absent(verbose: bool = False) -> bool:
    return False


mpi_enabled = mpi_built
gloo_built = gloo_enabled = nccl_built = ddl_built = ccl_built = cuda_built = rocm_built = _absent


class _AllRanks:
    process_set_id = 0
    rank, size = staticmethod(rank), staticmethod(size)

    def included(self) -> bool:
        return True


global_process_set = _AllRanks()


def require_all_ranks(process_set: Any) -> None:
    if process_set is not global_process_set:
        raise NotImplementedError("process sets are not implemented")
