"""What the passes need to know about the device that a plan is for."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol


class Backend(Protocol):
    @property
    def has_parallel_loops(self) -> bool:
        """Whether its threads can each carry a block of rows through several kernels."""

    @property
    def has_growing_stacks(self) -> bool:
        """Whether a loop can collect a value from each of its iterations."""

    @property
    def writes_into_stores(self) -> bool:
        """Whether a kernel can make a list's element in the store that will keep it."""

    @property
    def packs_matrices(self) -> bool:
        """Whether its products are fastest on a right operand that is laid out in panels."""

    @property
    def routines(self) -> Collection[str]:
        """The names of the routines that it has code for."""

    def lanes(self, itemsize: int) -> int:
        """How many such elements a vector has."""

    def panel_width(self, columns: int, itemsize: int) -> int:
        """How many of that many columns such a panel has."""
