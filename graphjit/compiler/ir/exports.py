"""What a program hands on to later segments of its step: an array for each value, and what is known about it.

A segment gets plans of its own for each combination of the statics that it imports.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


class Static:
    """A variable's op, a constant, the handle of a list, or a dataset. A step interns those with equal identities."""

    def __init__(self, value: Any, identity: Hashable = None) -> None:
        self.value, self.identity = value, identity


@dataclass
class ListNotes:
    """What the lowering of one segment has seen of the lists that it shares with later ones, by their names."""

    pushed: dict[str, Any] = field(default_factory=dict)  # for each stack of variables or handles: which it holds
    ranks: dict[str, int] = field(default_factory=dict)  # of the elements

    def update(self, other: ListNotes) -> None:
        self.pushed.update(other.pushed)
        self.ranks.update(other.ranks)


DEAD = Static(None)  # the value lies in a branch that was not taken
NO_ARRAY = np.zeros((), np.int64)  # what travels beside a static that says everything


@dataclass(frozen=True)
class Exports:
    """Where a run of a plan finds its segment's exports. Positions count its results, its feeds, then NO_ARRAY."""

    statics: Sequence[Static | None] = ()
    positions: Sequence[int] = ()
    # For each result that is a predicate: the exports that are dead unless it holds.
    flags: Mapping[int, Sequence[int]] = field(default_factory=dict)
    lists: ListNotes = field(default_factory=ListNotes)

    def collect(
        self, results: list[Any], feeds: Sequence[np.ndarray]
    ) -> tuple[Sequence[Static | None], Sequence[np.ndarray]]:
        statics = self.statics
        if self.flags:
            dead = {number for flag, numbers in self.flags.items() if not results[flag] for number in numbers}
            statics = [DEAD if number in dead else static for number, static in enumerate(statics)]
        return statics, [*map([*results, *feeds, NO_ARRAY].__getitem__, self.positions)]
