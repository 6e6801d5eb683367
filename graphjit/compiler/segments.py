"""A segment is the part of a step that one plan runs. This module says how values pass into and out of one.

Most steps are a single segment. A step is divided where an update must be visible before the step ends; see
`runtime/partition.py`. Each value that crosses has an array, and may also have a `Static`: what the next segment's
lowering needs to know about it. A segment gets plans of its own for each combination of the statics that it imports.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphjit.compiler.frames import Item
from graphjit.compiler.pruning import Signature
from graphjit.graph import Operation, Tensor


class Reading(NamedTuple):
    """A tensor's value as a segment leaves it, even if the tensor itself stands for a variable."""

    tensor: Tensor


class Supplied(NamedTuple):
    """One of the arrays that were drawn for an op before the step."""

    op: Operation
    position: int


# An op stands for its control edges, along which only `DEAD` travels.
Key: TypeAlias = Tensor | Operation | Reading | Supplied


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


@dataclass(eq=False)
class WholeStep:
    """What the segments of one step have in common."""

    signature: Signature
    ops: Sequence[Operation]
    only_initialises: bool = False  # such a step needs no compiler
    keeps_order: bool = False  # whether ops with effects take effect in the order of `ops`, as in a function
    fed: frozenset[Tensor] = field(init=False)
    needed: frozenset[Operation] = field(init=False)
    lists: ListNotes = field(default_factory=ListNotes)
    _statics: dict[Hashable, Static] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fed, self.needed = frozenset(self.signature.feeds), frozenset(self.ops)

    def adopt(self, exports: Exports) -> Exports:
        """Takes note of what a segment exports. The statics that it gives back can be compared with `is`."""
        self.lists.update(exports.lists)
        statics = [x if x is None or x is DEAD else self._statics.setdefault(x.identity, x) for x in exports.statics]
        return replace(exports, statics=statics)

    def supplied(self) -> list[Supplied]:
        return [Supplied(op, k) for op, form in self.signature.supplies for k in range(form.width)]


@dataclass(frozen=True, eq=False)
class Segment:
    step: WholeStep
    items: Sequence[Item]  # in running order
    imports: tuple[Key, ...]  # its plans get an array for each
    fetches: tuple[Tensor, ...] = ()
    exports: tuple[Key, ...] = ()
    loop: str = ""  # the name of the loop of whose iterations it is a part
    carried: tuple[tuple[Tensor, Tensor], ...] = ()  # if it is all of an iteration: each variable, with its next value


@dataclass(frozen=True)
class Exports:
    """Where a run of a plan finds its segment's exports. Positions count its results, its feeds, then NO_ARRAY."""

    statics: Sequence[Static | None] = ()
    positions: Sequence[int] = ()
    # For each result that is a predicate: the exports that are dead unless it holds.
    flags: Mapping[int, Sequence[int]] = field(default_factory=dict)
    lists: ListNotes = field(default_factory=ListNotes)

    def loop_tests(self, segment: Segment) -> list[Static | None]:
        """If the segment decides whether its loop goes on: what this plan decides."""
        pairs = zip(segment.exports, self.statics) if segment.loop else ()
        return [static for key, static in pairs if isinstance(key, Tensor) and key.op.type == "LoopCond"]

    def carries(self, segment: Segment, statics: Sequence[Static | None], results: int) -> dict[int, int] | None:
        """If the plan is an iteration that another of the same kind follows: which result replaces which feed."""
        exported = dict(zip(segment.exports, zip(self.statics, self.positions)))
        tests = self.loop_tests(segment)
        if not segment.carried or self.flags or len(tests) != 1 or tests[0] is None or not tests[0].value:
            return None
        feeds, carries = {key: position for position, key in enumerate(segment.imports)}, {}
        for variable, following in segment.carried:
            if (feed := feeds.get(variable)) is not None:
                static, position = exported[following]
                if static is not statics[feed] or static is None and position >= results and position != results + feed:
                    return None
                if position < results:
                    carries[feed] = position
        return carries

    def collect(
        self, results: list[Any], feeds: Sequence[np.ndarray]
    ) -> tuple[Sequence[Static | None], Sequence[np.ndarray]]:
        statics = self.statics
        if self.flags:
            dead = {number for flag, numbers in self.flags.items() if not results[flag] for number in numbers}
            statics = [DEAD if number in dead else static for number, static in enumerate(statics)]
        return statics, [*map([*results, *feeds, NO_ARRAY].__getitem__, self.positions)]
