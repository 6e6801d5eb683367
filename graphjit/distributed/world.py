"""The ranks that work together, and their collectives as Python makes them.

A native plan makes the same MPI calls in the same order (`kernels/cpu/collectives.py`), so ranks may mix the two ways.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import math
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from graphjit import errors
from graphjit.kernels.cpu import collectives
from graphjit.kernels.cpu.collectives import Field, Kind
from graphjit.util import deadline

MOST_ELEMENTS = 2**31 - 1  # MPI's counts are C ints
_LEAVING = "has shut down"
_FUNCTIONS = {Kind.ALLREDUCE: "MPI_Iallreduce", Kind.BROADCAST: "MPI_Ibcast", Kind.ALLGATHER: "MPI_Iallgatherv"}
_MOST_RANKS_SHOWN = 4
_WINDOWS_LIBRARIES = {"Microsoft MPI": "msmpi.dll", "Intel MPI": "impi.dll"}


def _seed(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8], signed=True)


class Collective(NamedTuple):
    """What all ranks must agree on. So they must on its `sizes`: each tensor's rank and then its shape, with -1 for a
    size that may differ."""

    kind: Kind
    name: str
    dtype: np.dtype
    detail: str | int = 0  # MPI's name for the reduction, or the root's rank
    note: str = ""

    def __str__(self) -> str:
        how = {Kind.ALLREDUCE: f" ({self.note or self.detail})", Kind.BROADCAST: f" from rank {self.detail}"}
        return f"{self.kind.name.lower()}{how.get(self.kind, '')} '{self.name}' of {self.dtype}"

    def describe(self, sizes: Sequence[int]) -> str:
        shapes, rest = [], [int(size) for size in sizes]
        while rest:
            shapes.append(str(rest[1 : 1 + rest[0]]).replace("-1", "?"))
            del rest[: 1 + rest[0]]
        return f"runs {self} with shape {', '.join(shapes)}"


class World:
    """Without a communicator it is a single rank."""

    def __init__(self, mpi: Any = None, communicator: Any = None) -> None:
        self._mpi, self._communicator = mpi, communicator
        self.rank, self.size, self.local_rank, self.local_size, self.cross_rank, self.cross_size = 0, 1, 0, 1, 0, 1
        self.is_homogeneous = True
        self.ended = False  # a rank has shut down
        self.stranded: list[Any] = []  # the memory of collectives that were left half done, which MPI may yet write
        if communicator is not None:
            communicator.Set_errhandler(mpi.ERRORS_ARE_FATAL)
            self._host = communicator.Split_type(mpi.COMM_TYPE_SHARED)
            self.rank, self.size = communicator.rank, communicator.size
            self.local_rank, self.local_size = self._host.rank, self._host.size
            ranks, sizes = zip(*communicator.allgather((self.local_rank, self.local_size)))
            self.cross_rank, self.cross_size = ranks[: self.rank].count(self.local_rank), ranks.count(self.local_rank)
            self.is_homogeneous = len(set(sizes)) == 1

    @property
    def is_usable(self) -> bool:
        return not self.ended and not self.stranded

    def on_this_host(self, value: Any) -> list[Any]:
        return self._host.allgather(value)

    def _type(self, collective: Collective) -> Any:
        dtype = collective.dtype
        if collective.kind is not Kind.ALLREDUCE or dtype == np.float16:
            dtype = np.dtype(f"u{dtype.itemsize}")
        return getattr(self._mpi, {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype.name, f"{dtype.name.upper()}_T"))

    @functools.cached_property
    def _library(self) -> Any:
        if sys.platform != "win32":
            return ctypes.CDLL(self._mpi.__file__)  # symbols are also looked up in the MPI library that it links
        # Windows looks only in the library that is named. mpi4py has loaded it, so its name is enough.
        if (vendor := self._mpi.get_vendor()[0]) not in _WINDOWS_LIBRARIES:
            cause = f"{vendor} is unsupported on Windows; use {' or '.join(_WINDOWS_LIBRARIES)}"
            raise errors.UnimplementedError(None, None, cause)
        return ctypes.CDLL(_WINDOWS_LIBRARIES[vendor])

    @functools.cached_property
    def _half_sum(self) -> Any:
        handle = ctypes.c_size_t()
        self._library.MPI_Op_create(ctypes.c_void_p(collectives.load_half_sum()), 1, ctypes.byref(handle))
        return self._mpi.Op.fromhandle(handle.value)

    def _reduction(self, collective: Collective) -> Any:
        return self._half_sum if collective.dtype == np.float16 else getattr(self._mpi, str(collective.detail))

    def native_arguments(self, collective: Collective) -> dict[Field, int]:
        kind = collective.kind
        names = {Field.TEST: "MPI_Test", Field.GATHER_HEADERS: "MPI_Iallgather", Field.MOVE_DATA: _FUNCTIONS[kind]}
        words = {
            Field.KIND: int(kind),
            Field.SEED: _seed(str(collective)),
            Field.RANKS: self.size,
            Field.COMMUNICATOR: self._communicator.handle,
            Field.HEADER_TYPE: self._mpi.INT64_T.handle,
            Field.TYPE: self._type(collective).handle,
            Field.DETAIL: self._reduction(collective).handle if kind is Kind.ALLREDUCE else int(collective.detail),
            **{x: ctypes.cast(getattr(self._library, name), ctypes.c_void_p).value or 0 for x, name in names.items()},
        }
        return {field: ctypes.c_int64(word).value for field, word in words.items()}

    def _wait(self, request: Any, *memory: np.ndarray, nap: float = 0) -> None:
        try:
            while not request.Test():
                deadline.check()
                time.sleep(nap)
        except BaseException:
            self.stranded.append((request, memory))
            raise

    def _agree(self, digest: int, intention: str, rows: int = 0, nap: float = 0) -> np.ndarray:
        """Gives each rank's rows."""
        if self.ended:
            raise errors.UnknownError(None, None, "Horovod has been shut down, on this rank or another")
        if self.stranded:
            raise errors.UnknownError(None, None, "An earlier collective was interrupted, so the ranks are out of step")
        header, table, type = np.array([digest, rows], np.int64), np.empty((self.size, 2), np.int64), self._mpi.INT64_T
        self._wait(self._communicator.Iallgather([header, type], [table, type]), header, table, nap=nap)
        if (table[:, 0] != digest).any():
            self.explain_disagreement(intention)
        return table[:, 1]

    def explain_disagreement(self, intention: str) -> NoReturn:
        """Every rank has seen the same headers, and so comes here."""
        ranks: dict[str, list[str]] = {}
        for rank, theirs in enumerate(self._communicator.allgather(intention)):
            ranks.setdefault(theirs, []).append(str(rank))
        lines = "".join(
            f"\n  rank {', '.join(some[:_MOST_RANKS_SHOWN] + ['...'] * (len(some) > _MOST_RANKS_SHOWN))} {theirs}"
            for theirs, some in ranks.items()
        )
        if _LEAVING in ranks:
            self.ended = True
            raise errors.UnknownError(None, None, f"Horovod has been shut down on some ranks:{lines}")
        raise errors.FailedPreconditionError(None, None, f"Mismatched collective: the ranks disagree:{lines}")

    def run(self, collective: Collective, x: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        x, type = np.asarray(x, order="C"), self._type(collective)
        digest = collectives.digest(_seed(str(collective)), map(int, sizes))
        rows = self._agree(digest, collective.describe(sizes), len(x) if collective.kind is Kind.ALLGATHER else 0)

        def message(array: np.ndarray, *layout: Any) -> list[Any]:
            return [array.reshape(-1).view(np.uint8), *(layout or [array.size]), type]

        if collective.kind is Kind.ALLREDUCE:
            result = np.empty_like(x)
            request = self._communicator.Iallreduce(message(x), message(result), self._reduction(collective))
        elif collective.kind is Kind.BROADCAST:
            result = x.copy()
            request = self._communicator.Ibcast(message(result), collective.detail)
        else:
            counts = rows * math.prod(x.shape[1:])
            if counts.sum() > MOST_ELEMENTS:
                raise errors.ResourceExhaustedError(None, None, f"{counts.sum()} elements are too many for MPI")
            result = np.empty((rows.sum(), *x.shape[1:]), x.dtype)
            layout = counts.tolist(), (counts.cumsum() - counts).tolist()
            request = self._communicator.Iallgatherv(message(x), message(result, *layout))
        self._wait(request, x, result)
        return result

    def gather_objects(self, value: Any, intention: str) -> list[Any]:
        if self.size == 1:
            return [value]
        self._agree(_seed(intention), intention, nap=1e-4)
        return self._communicator.allgather(value)

    def close(self) -> None:
        if self.size > 1 and self.is_usable:
            with contextlib.suppress(errors.UnknownError):  # it is the others' error
                self._agree(_seed(_LEAVING), _LEAVING, nap=1e-3)
        self.ended = True
