"""A segment is the part of a step that one plan runs. This module says how values pass into and out of one.

Most steps are a single segment. A step is divided where an update must be visible before the step ends; see
`runtime/execution/partition.py`.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

from graphjit.compiler.ir.exports import DEAD, Exports, ListNotes, Static
from graphjit.compiler.lowering.frames import Item
from graphjit.compiler.lowering.pruning import Signature
from graphjit.graph import Operation, Tensor


class Reading(NamedTuple):
    """A tensor's value as a segment leaves it, even if the tensor itself stands for a variable."""

    tensor: Tensor


class DrawnInput(NamedTuple):
    """One of the arrays that were drawn for an op before the step."""

    op: Operation
    position: int


# An op stands for its control edges, along which only `DEAD` travels.
Key: TypeAlias = Tensor | Operation | Reading | DrawnInput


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
    fingerprints: list[Any] = field(default_factory=list)  # where the runtime remembers its one
    _statics: dict[Hashable, Static] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fed, self.needed = frozenset(self.signature.feeds), frozenset(self.ops)

    def adopt(self, exports: Exports) -> Exports:
        """Takes note of what a segment exports. The statics that it gives back can be compared with `is`."""
        self.lists.update(exports.lists)
        statics = [x if x is None or x is DEAD else self._statics.setdefault(x.identity, x) for x in exports.statics]
        return replace(exports, statics=statics)

    def drawn_inputs(self) -> list[DrawnInput]:
        return [DrawnInput(op, k) for op, recipe in self.signature.recipes for k in range(recipe.width)]


@dataclass(frozen=True, eq=False)
class Segment:
    step: WholeStep
    items: Sequence[Item]  # in running order
    imports: tuple[Key, ...]  # its plans get an array for each
    fetches: tuple[Tensor, ...] = ()
    exports: tuple[Key, ...] = ()
    loop: str = ""  # the name of the loop of whose iterations it is a part
    carried: tuple[tuple[Tensor, Tensor], ...] = ()  # if it is all of an iteration: each variable, with its next value

    def loop_tests(self, exports: Exports) -> list[Static | None]:
        """If the segment decides whether its loop goes on: what the plan with these exports decides."""
        pairs = zip(self.exports, exports.statics) if self.loop else ()
        return [static for key, static in pairs if isinstance(key, Tensor) and key.op.type == "LoopCond"]

    def carries(self, exports: Exports, statics: Sequence[Static | None], results: int) -> dict[int, int] | None:
        """If the plan is an iteration that another of the same kind follows: which result replaces which feed."""
        exported = dict(zip(self.exports, zip(exports.statics, exports.positions)))
        tests = self.loop_tests(exports)
        if not self.carried or exports.flags or len(tests) != 1 or tests[0] is None or not tests[0].value:
            return None
        feeds, carries = {key: position for position, key in enumerate(self.imports)}, {}
        for variable, following in self.carried:
            if (feed := feeds.get(variable)) is not None:
                static, position = exported[following]
                if static is not statics[feed] or static is None and position >= results and position != results + feed:
                    return None
                if position < results:
                    carries[feed] = position
        return carries
