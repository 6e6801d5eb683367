"""Where the inputs of a program come from. These are descriptions: none of them holds a value of a Session."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from graphjit.graph import Operation


@dataclass(frozen=True)
class Feed:
    """An array that each run supplies."""

    position: int

    def __str__(self) -> str:
        return f"feed {self.position}"


@dataclass(frozen=True)
class Parameter:
    """An input of a loop's body."""

    position: int

    def __str__(self) -> str:
        return f"parameter {self.position}"


@dataclass(frozen=True, eq=False)
class Slot:
    """A variable, or the state of an op such as a random one. A program has one Slot object for each key.

    With a `shape`, plans write the array in place. Without one the slot is resizable, and they replace the array.
    """

    key: Hashable  # under which a Session keeps the array
    name: str
    dtype: np.dtype
    shape: tuple[int, ...] | None
    op: Operation | None = None  # that it belongs to
    initial: np.ndarray | None = None  # for state that needs no initializer
    is_entropy: bool = False  # whether it starts from random bits instead

    @property
    def is_resizable(self) -> bool:
        return self.shape is None

    @property
    def nbytes(self) -> int:
        """Of one that is not resizable."""
        assert self.shape is not None
        return math.prod(self.shape) * self.dtype.itemsize

    def __str__(self) -> str:
        return f"state {self.name!r}"


def own_slot(op: Operation, purpose: str, initial: np.ndarray, is_entropy: bool = False) -> Slot:
    """State of an op's own, which needs no initializer."""
    name = f"{op.name}:{purpose}"
    return Slot(name, name, initial.dtype, initial.shape, op, initial, is_entropy)


Source: TypeAlias = Feed | Parameter | Slot


@dataclass(frozen=True)
class Ref:
    """A variable itself, not its value. An op gets one for a Ref or resource input, or if it sets `keeps_refs`."""

    slot: Slot
    op: Operation  # that declares it
