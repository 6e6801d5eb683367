"""Divides a list of ops and loops into segments, on demand, and says which may run next.

A *stop* is something that no plan can hold: an op that calls out, a loop that runs one iteration at a time, or a plain
cut. Before each stop runs one segment, with only those items that the stop needs. All else waits for the last segment,
so a step's updates stay together, and fuse with their gradients, unless the graph orders a stop between them.

While a stop is blocked, what does not need it may go ahead. So the division depends on the course of a run. Each state
that a run reaches is kept with the move that follows from it, and a steady run only follows these links.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias, cast

from graphjit.compiler.lowering.frames import ENTER, EXIT, Item, LoopFrame, ops_in
from graphjit.compiler.lowering.segments import DrawnInput, Key, Reading, Segment, WholeStep
from graphjit.compiler.lowering.state_analysis import StateAnalysis, changes_state, writes_variable
from graphjit.graph import Operation, Tensor


class Stepwise(NamedTuple):
    """A loop that runs one iteration at a time. Its Enter ops are items of their own, which come before it."""

    frame: LoopFrame


class Cut(NamedTuple):
    """Ends a segment once all that the item needs is in it."""

    before: Item


Entry: TypeAlias = Item | Stepwise | Cut
_EVERYTHING = "everything"  # a variable that stands for all effects


class Urgency(enum.IntEnum):
    """What may overtake a blocked stop. An order that only our rule gives, the read first, is given up last."""

    NONE = 0  # other stops
    SOME = 1  # those even against that order, and updates within it
    HIGH = 2  # any update


def _ops(entry: Entry) -> Iterable[Operation]:
    if isinstance(entry, Stepwise):
        own = set(entry.frame.ops(*ENTER))
        return [op for op in entry.frame.all_ops() if op not in own]
    return () if isinstance(entry, Cut) else ops_in(entry)


class Dependencies:
    """What each entry takes from the others, or from outside the list."""

    def __init__(self, step: WholeStep, analysis: StateAnalysis, entries: Sequence[Entry]) -> None:
        self.entries, self._step = entries, step
        self.place = {op: number for number, entry in enumerate(entries) for op in _ops(entry)}
        self.sources = [self._sources(number, entry) for number, entry in enumerate(entries)]
        self.needs = [{x for key in keys if (x := self.maker(key)) is not None} for keys in self.sources]
        self.users: dict[Key, list[int]] = {}
        for number, keys in enumerate(self.sources):
            for key in keys:
                self.users.setdefault(key, []).append(number)
        self.follows = self._order_of_accesses(analysis)
        for number, entry in enumerate(entries):
            if isinstance(entry, Cut):
                self.needs[number], self.follows[number] = set(self.needs[number + 1]), self.follows[number + 1]
                self.needs[number + 1].add(number)

    def maker(self, key: Key) -> int | None:
        if isinstance(key, Tensor):
            return None if key in self._step.fed else self.place.get(key.op)
        return self.place.get(key) if isinstance(key, Operation) else None

    def _sources(self, number: int, entry: Entry) -> list[Key]:
        fed, recipes, keys = self._step.fed, dict(self._step.signature.recipes), list[Key]()
        for op in _ops(entry):
            keys += (*op.inputs, *op.definition.extra_inputs(op))
            keys += [x for x in op.control_inputs if x.type != "Placeholder" or x.outputs[0] not in fed]
            keys += [DrawnInput(op, k) for k in range(recipes[op].width)] if op in recipes else []
        return [key for key in dict.fromkeys(keys) if self.maker(key) != number]

    def _order_of_accesses(self, analysis: StateAnalysis) -> list[set[int]]:
        """The earlier entries that use one of the same variables, where either writes it."""
        follows: list[set[int]] = []
        last_write: dict[Hashable, int] = {}
        reads: dict[Hashable, list[int]] = {}
        for number, entry in enumerate(self.entries):
            item = entry.frame if isinstance(entry, Stepwise) else entry
            used, written = (set(), set()) if isinstance(item, Cut) else analysis.variables_used(item)
            if self._step.keeps_order and any(op.definition.stateful and op.inputs for op in _ops(entry)):
                used, written = used | {_EVERYTHING}, written | {_EVERYTHING}
            follows.append({last_write[key] for key in used if key in last_write})
            for key in used - written:
                reads.setdefault(key, []).append(number)
            for key in written:
                follows[-1].update(reads.pop(key, ()))
                last_write[key] = number
        return follows

    def products(self, number: int) -> Iterator[Key]:
        entry = self.entries[number]
        frame = entry.frame if isinstance(entry, Stepwise) else entry
        for op in frame.ops(*EXIT) if isinstance(frame, LoopFrame) else _ops(entry):
            yield op
            yield from (x for x in op.outputs if x not in self._step.fed)

    def waits_for_a_change(self, item_op: Operation) -> bool:
        """Whether the entry with this op needs one that changes state."""
        seen, stack = set[int](), [self.place[item_op]]
        while stack:
            number = stack.pop()
            new = (self.needs[number] | self.follows[number]) - seen
            if any(isinstance(entry := self.entries[x], Operation | LoopFrame) and changes_state(entry) for x in new):
                return True
            seen |= new
            stack += new
        return False


@dataclass(eq=False)
class Progress:
    """A state of a run. `done` has a byte for each entry."""

    done: bytes
    moves: dict[Hashable, Move | None] = field(default_factory=dict)  # by the blocked stops and the urgency
    after: dict[Hashable, tuple[Progress, list[Key]]] = field(default_factory=dict)  # with the values left unneeded


class Move(NamedTuple):
    """Run a segment of these entries if there is one, and then start this stop if there is one."""

    members: tuple[int, ...]
    segment: Segment | None
    stop: int | None
    is_last: bool = False


class Partition:
    """`wanted` has what must be left for the caller. `loop` names the loop that the items are in.

    If they are its whole body, `carried` has each of its variables with the next value.
    """

    def __init__(
        self, step: WholeStep, analysis: StateAnalysis, items: Sequence[Item], fetches: tuple[Tensor, ...] = (),
        wanted: Collection[Key] = (), loop: str = "", stepwise: Collection[Item] = (), cuts: Collection[Item] = (),
        carried: tuple[tuple[Tensor, Tensor], ...] = (),
    ) -> None:  # fmt: skip
        self.step, self.analysis, self.loop, self._carried = step, analysis, loop, carried
        self.entries: list[Entry] = []
        for item in items:
            if isinstance(item, LoopFrame) and (item in stepwise or analysis.runs_stepwise(item)):
                self.entries += [*item.ops(*ENTER), Stepwise(item)]
            else:
                self.entries += [Cut(item), item] if item in cuts else [item]
        self._graph = Dependencies(step, analysis, self.entries)
        self._stops = [k for k, x in enumerate(self.entries) if isinstance(x, Stepwise | Cut) or analysis.calls_out(x)]
        self._fetches, self._readings = fetches, tuple(key for key in wanted if isinstance(key, Reading))
        self._kept = {*wanted, *fetches, *[key.tensor for key in self._readings]}
        self._wanted = frozenset(wanted)
        self._states: dict[bytes, Progress] = {}
        self._segments: dict[Hashable, Segment] = {}
        self.start = self._state(bytes(len(self.entries)))

    def _state(self, done: bytes) -> Progress:
        return self._states.setdefault(done, Progress(done))

    def move(self, progress: Progress, blocked: frozenset[int], urgency: Urgency) -> Move | None:
        """None if nothing can run until a blocked stop has ended."""
        key = (blocked, urgency) if blocked else None
        if key not in progress.moves:
            done = progress.done
            progress.moves[key] = self._overtake(done, blocked, urgency) if blocked else self._next(done)
        return progress.moves[key]

    def after(self, progress: Progress, finished: Hashable, entries: Sequence[int], values: dict[Key, Any]) -> Progress:
        """The state once these entries have run too. It takes what nothing needs from then on out of `values`."""
        if finished not in progress.after:
            done, graph = bytearray(progress.done), self._graph
            for number in entries:
                done[number] = 1
            keys = {key for number in entries for key in graph.sources[number] if graph.maker(key) is not None}
            spent = [key for key in keys - self._kept if all(done[user] for user in reversed(graph.users[key]))]
            progress.after[finished] = self._state(bytes(done)), spent
        progress, spent = progress.after[finished]
        for key in spent:
            values.pop(key, None)
        return progress

    def _next(self, done: bytes) -> Move:
        stop = next((number for number in self._stops if not done[number]), None)
        if stop is not None:
            return self._move_to(stop, done, lambda number: True)
        members = tuple(number for number, is_done in enumerate(done) if not is_done)
        return Move(members, self._segment(members, self._readings, self._fetches), None, is_last=True)

    def _overtake(self, done: bytes, blocked: frozenset[int], urgency: Urgency) -> Move | None:
        graph, stops = self._graph, set(self._stops)
        for strict, updates in [(True, False), (False, False), (True, True), (False, True)][: (1, 3, 4)[urgency]]:
            ready: set[int] = set()  # those that need no stop which has yet to end
            for number, needs in enumerate(graph.needs):
                waits = needs | graph.follows[number] if strict else needs
                if not done[number] and all(done[x] or x in ready and x not in stops for x in waits):
                    ready.add(number)
            free = ready - stops
            if not updates and (starting := ready & stops - blocked):
                return self._move_to(min(starting), done, free.__contains__)
            writers = [x for x in free if updates and any(map(writes_variable, _ops(self.entries[x])))]
            if writers:
                members = self._needed_by(writers, done, free.__contains__)
                return Move(members, self._segment(members), None)
        return None

    def _needed_by(self, roots: Iterable[int], done: bytes, can_run: Callable[[int], bool]) -> tuple[int, ...]:
        found, stack, graph = set(roots), list(roots), self._graph
        while stack:
            number = stack.pop()
            new = {x for x in graph.needs[number] | graph.follows[number] if not done[x] and can_run(x)} - found
            found |= new
            stack += new
        return tuple(sorted(found))

    def _move_to(self, stop: int, done: bytes, can_run: Callable[[int], bool]) -> Move:
        members = self._needed_by([stop], done, can_run)[:-1]
        return Move(members, self._segment(members, self._variables_passed_to(stop)), stop)

    def _variables_passed_to(self, stop: int) -> tuple[Reading, ...]:
        """They are read by the segment before it, so that it sees that segment's updates and holds no variable."""
        entry = self.entries[stop]
        inputs = [x for x in self._graph.sources[stop] if isinstance(x, Tensor) and isinstance(entry, Operation)]
        return tuple(Reading(x) for x in inputs if self.analysis.declarations(x) and x.dtype.name != "resource")

    def has_company(self, stop: int) -> bool:
        """Whether it might wait for a later stop that does not need it: a call of Python, or an op of a queue."""
        dependent = {stop}
        for number in range(stop + 1, 0 if self.step.keeps_order else len(self.entries)):
            if not dependent.isdisjoint(self._graph.needs[number]):
                dependent.add(number)
            elif any(op.definition.blocks or op.type == "PyFunc" for op in _ops(self.entries[number])):
                return True
        return False

    def call_segment(self, stop: int) -> Segment:
        """The one for an op that calls out."""
        readings = {key.tensor: key for key in self._variables_passed_to(stop)}
        segment = self._segment((stop,))
        assert segment is not None
        return replace(segment, imports=tuple(readings.get(key, key) for key in segment.imports))  # type: ignore[arg-type]

    def _segment(
        self, members: tuple[int, ...], readings: tuple[Reading, ...] = (), fetches: tuple[Tensor, ...] = ()
    ) -> Segment | None:
        if not (members or readings or fetches):
            return None
        if (key := (members, readings, fetches)) not in self._segments:
            graph, inside = self._graph, set(members)
            sources = [x for number in members for x in graph.sources[number]]
            sources += [*fetches, *[x.tensor for x in readings]]
            imports = tuple(x for x in dict.fromkeys(sources) if graph.maker(x) not in inside)
            exports = [
                x for number in members for x in graph.products(number)
                if x in (self._wanted if fetches else self._kept) or not inside.issuperset(graph.users.get(x, ()))
            ]  # fmt: skip
            items = [self.entries[number] for number in members]
            carried = () if self._stops else self._carried
            parts = imports, fetches, (*exports, *readings), self.loop, carried
            self._segments[key] = Segment(self.step, cast(list[Item], items), *parts)
        return self._segments[key]
