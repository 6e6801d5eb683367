"""All that the runtime asks of a CUDA device. `nvidia` and `simulator` each provide it.

Addresses and handles are integers. Copies, launches and replays join one stream, and may not have happened until
`synchronize` returns. One thread calls a driver at a time. Running out of memory is ResourceExhaustedError.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from graphjit.kernels.cuda.source import Source, Tuning
from graphjit.kernels.cuda.toolchain import Cubin

FORKED = (
    "a forked process cannot use the GPU once its parent has. Fork before the first Session, start the process with "
    'multiprocessing\'s "spawn", or set GRAPHJIT_DEVICE=cpu in it and make a new Session'
)


class Properties(NamedTuple):
    ordinal: int  # among the visible devices
    name: str
    capability: tuple[int, int]
    memory_bytes: int


class Gemm(NamedTuple):
    """C = A B for a batch of dense row-major matrices, where C is m by n. No size is zero."""

    a: int
    b: int
    c: int
    m: int
    n: int
    k: int
    dtype: np.dtype  # of A and B
    tf32: bool  # whether A and B may be rounded to ten bits of mantissa
    transpose_a: bool = False  # whether what is stored is the transpose
    transpose_b: bool = False
    adds: bool = False  # to what C holds
    batch: int = 1
    a_stride: int = 0  # the elements from one matrix to the next
    b_stride: int = 0

    @property
    def result_dtype(self) -> np.dtype:
        return np.promote_types(self.dtype, np.float32)


class Driver(Protocol):
    tuning: Tuning

    def activate(self) -> None:
        """Comes before a thread's other calls."""

    def deactivate(self) -> None:
        """Comes after them, and gives the thread back the context that it had."""

    def allocate(self, size: int) -> int: ...

    def free(self, address: int) -> None: ...

    def allocate_pinned(self, size: int) -> int: ...

    def free_pinned(self, address: int) -> None: ...

    def compile(self, source: Source) -> Cubin:
        """Unlike the other methods, it does not use the device, and any thread may call it at any time."""

    def load(self, source: Source, cubin: Cubin) -> int:
        """The kernel's handle."""

    def upload(self, device: int, host: int, size: int) -> None: ...

    def download(self, host: int, device: int, size: int) -> None: ...

    def launch(self, kernel: int, blocks: int, threads: int, arguments: Sequence[int]) -> None: ...

    def load_blas(self) -> None:
        """Comes before `multiply`, and outside a capture."""

    def multiply(self, gemm: Gemm) -> None: ...

    def begin_capture(self) -> None:
        """Until `end_capture`, launches and copies of pinned memory are recorded and not run."""

    def end_capture(self) -> int: ...

    def replay(self, graph: int) -> None: ...

    def destroy_graph(self, graph: int) -> None: ...

    def synchronize(self) -> None: ...
