"""All that the runtime asks of a CUDA device. `nvidia` and `simulator` each provide it.

Addresses and handles are integers. Copies, launches and replays join one stream, and may not have happened until
`synchronize` returns. One thread calls a driver at a time. Running out of memory is ResourceExhaustedError.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from graphjit.kernels.cuda.source import Source, Tuning


class Properties(NamedTuple):
    ordinal: int  # among the visible devices
    name: str
    capability: tuple[int, int]
    memory_bytes: int


class Driver(Protocol):
    tuning: Tuning

    def activate(self) -> None:
        """Comes before a thread's other calls."""

    def allocate(self, size: int) -> int: ...

    def free(self, address: int) -> None: ...

    def allocate_pinned(self, size: int) -> int: ...

    def free_pinned(self, address: int) -> None: ...

    def load(self, source: Source) -> tuple[int, bool]:
        """The kernel's handle, and whether it had to be compiled."""

    def upload(self, device: int, host: int, size: int) -> None: ...

    def download(self, host: int, device: int, size: int) -> None: ...

    def launch(self, kernel: int, blocks: int, threads: int, arguments: Sequence[int]) -> None: ...

    def begin_capture(self) -> None:
        """Until `end_capture`, launches and copies of pinned memory are recorded and not run."""

    def end_capture(self) -> int: ...

    def replay(self, graph: int) -> None: ...

    def destroy_graph(self, graph: int) -> None: ...

    def synchronize(self) -> None: ...
