"""Runs a step that is divided into segments, calls out of the graph, and loops that go one iteration at a time.

Each segment is atomic, and no variable is held between two. So an update takes effect where the graph orders it, and a
run that fails keeps the segments and iterations that it has finished. Whatever may block is a generator, which yields
while it waits, so that the rest of the run can go ahead on the same thread.
"""

from __future__ import annotations

import functools
import operator
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeAlias

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.exports import DEAD, NO_ARRAY, Static
from graphjit.compiler.lowering.frames import ENTER, EXIT, Item, LoopFrame, ops_in, start_of
from graphjit.compiler.lowering.segments import Key, Segment, WholeStep
from graphjit.compiler.lowering.state_analysis import StateAnalysis, changes_state
from graphjit.compiler.state.observations import HostResults, Observations
from graphjit.graph import Operation
from graphjit.runtime.environment import Environment
from graphjit.runtime.execution.division import Divide
from graphjit.runtime.execution.partition import Cut, Dependencies, Partition, Stepwise, Urgency
from graphjit.runtime.execution.plan_cache import PlanCache
from graphjit.util import deadline, waiting

# How long a run must have been blocked. Until then it may just be waiting for a slow producer, and no update is moved.
_SECONDS_UNTIL = {Urgency.SOME: 0.2, Urgency.HIGH: 1.0}
_NOTHING_BLOCKED: frozenset[int] = frozenset()

Coroutine: TypeAlias = Generator[None, None, Any]


class Run:
    """The values that have passed between the segments of one run, and what else they share."""

    def __init__(self, environment: Environment, keys: Sequence[Key], arrays: Sequence[np.ndarray]) -> None:
        self._environment = environment
        self.arrays: dict[Key, np.ndarray] = dict(zip(keys, arrays))
        self.statics: dict[Key, Static | None] = dict.fromkeys(keys)
        self.host_results: HostResults = {}
        self.strings: list[bytes] = []
        self._stores: dict[str, Any] = {}
        self.urgency, self.has_work = Urgency.NONE, False

    @functools.cached_property
    def alarm(self) -> waiting.Alarm:
        return waiting.Alarm()

    def store(self, home: str) -> Any:
        return self._stores.get(home) or self._stores.setdefault(home, self._environment.take_store())

    def empty_store(self, home: str) -> None:
        if home in self._stores:
            self._environment.return_store(self._stores.pop(home))

    def close(self) -> None:
        """A program that was given up lingers until the garbage collector runs, and leads back here."""
        for values in (self.arrays, self.host_results, self.strings):
            values.clear()
        for home in list(self._stores):
            self.empty_store(home)

    def drive(self, coroutine: Coroutine) -> Any:
        """Runs it to its end, and sleeps while all of it is blocked."""
        try:
            next(coroutine)
            since = time.monotonic()
            while True:
                waited = time.monotonic() - since
                later = [seconds - waited for seconds in _SECONDS_UNTIL.values() if seconds > waited]
                if not self.has_work and self.alarm.wait(later[0] if later else None):
                    since = time.monotonic()
                waited = time.monotonic() - since
                self.urgency = Urgency(sum(seconds <= waited for seconds in _SECONDS_UNTIL.values()))
                self.has_work = False
                next(coroutine)
        except StopIteration as end:
            return end.value
        finally:
            coroutine.close()


def _getter(keys: Sequence[Key]) -> Callable[[dict[Key, Any]], tuple]:
    return operator.itemgetter(*keys) if len(keys) > 1 else lambda values: tuple([values[key] for key in keys])


class SegmentRunner:
    """Runs a segment as one plan if it can, and otherwise in smaller parts."""

    def __init__(self, segment: Segment, analysis: StateAnalysis, environment: Environment) -> None:
        self._segment, self._analysis, self._environment = segment, analysis, environment
        self._imported = _getter(segment.imports)
        self._caches: dict[tuple[Static | None, ...], PlanCache] = {}
        self._divisions: dict[tuple[frozenset[Item], frozenset[Item]], PartitionRunner] = {}
        self.parts: PartitionRunner | None = None  # once it is known that every run needs them

    def cache(self, statics: tuple[Static | None, ...]) -> PlanCache:
        if statics not in self._caches:
            frames = [item for item in self._segment.items if isinstance(item, LoopFrame)]
            watchers = [frame.ops(*ENTER)[0] for frame in frames if self._analysis.end_depends_on_variables(frame)]
            can_cut = _Cutter(self._segment, self._analysis).can_cut
            made = PlanCache(self._segment, statics, self._environment, can_cut, next(iter(watchers), None))
            self._caches.setdefault(statics, made)
        return self._caches[statics]

    def run(self, run: Run) -> list[Any]:
        """Leaves the exports in `run`, and gives the fetches."""
        if self.parts is not None:
            return run.drive(self.parts.run(run))
        statics, feeds = self._imported(run.statics), [*self._imported(run.arrays)]
        observations = Observations(self._environment.state, run)
        try:
            plan, results = (self._caches.get(statics) or self.cache(statics)).run(feeds, observations)
        except (Divide, errors.OpError) as failure:
            run.arrays.update(zip(self._segment.imports, feeds))
            return self.recover(failure, run)
        if self._segment.carried:  # a plan that runs several iterations leaves the last one's inputs in `feeds`
            run.arrays.update(zip(self._segment.imports, feeds))
        if run.host_results:
            observations.settle()
        if exports := self._segment.exports:
            new_statics, arrays = plan.exports.collect(results, feeds)
            run.statics.update(zip(exports, new_statics))
            run.arrays.update(zip(exports, arrays))
        return results[: plan.fetch_count]

    def recover(self, failure: Divide | errors.OpError, run: Run) -> list[Any]:
        """A plan that fails changes nothing. If some of its updates should have been made, its parts run instead."""
        segment, cutter = self._segment, _Cutter(self._segment, self._analysis)
        if isinstance(failure, errors.OpError):
            item = cutter.item(failure.op)
            draws = [failure.op] if isinstance(item, LoopFrame) and changes_state(item) else []
            failure = Divide(draws, [failure.op], failure, always=False)
        stepwise = frozenset(item for op in failure.inside if isinstance(item := cutter.item(op), LoopFrame))
        cuts = frozenset(item for op in failure.before if cutter.can_cut(op) and (item := cutter.item(op))) - stepwise
        if not stepwise and not cuts:
            assert failure.error is not None
            raise failure.error from failure.error.__cause__
        if (stepwise, cuts) not in self._divisions:
            parts = segment.items, segment.fetches, segment.exports, segment.loop, stepwise, cuts
            region = PartitionRunner(Partition(segment.step, self._analysis, *parts), self._environment)
            self._divisions.setdefault((stepwise, cuts), region)
        results = run.drive(self._divisions[stepwise, cuts].run(run))
        if failure.always:
            self.parts = self._divisions[stepwise, cuts]
        return results


class _Cutter:
    """Answers questions about a segment that arise only when it fails, or when it would copy a large variable."""

    def __init__(self, segment: Segment, analysis: StateAnalysis) -> None:
        self._segment, self._analysis = segment, analysis

    @functools.cached_property
    def _items(self) -> dict[Operation, Item]:
        return {op: item for item in self._segment.items for op in ops_in(item)}

    @functools.cached_property
    def _dependencies(self) -> Dependencies | None:
        items = self._segment.items
        return Dependencies(self._segment.step, self._analysis, items) if any(map(changes_state, items)) else None

    def item(self, op: Any) -> Item | None:
        return self._items.get(op) if isinstance(op, Operation) else None

    def can_cut(self, op: Any) -> bool:
        graph = self._dependencies if self.item(op) is not None else None
        return graph is not None and graph.waits_for_a_change(op)


class PartitionRunner:
    """Runs the entries of a partition. With `has_company`, they may be waiting for something outside it."""

    def __init__(self, partition: Partition, environment: Environment, has_company: bool = False) -> None:
        self._partition, self._environment, self._has_company = partition, environment, has_company
        self._runners: dict[Segment, SegmentRunner] = {}
        self._stops: dict[int, Callable[[Run], Coroutine | None]] = {}

    def _runner(self, segment: Segment) -> SegmentRunner:
        return self._runners.setdefault(segment, SegmentRunner(segment, self._partition.analysis, self._environment))

    def _stop(self, number: int) -> Callable[[Run], Coroutine | None]:
        partition, entry = self._partition, self._partition.entries[number]
        if isinstance(entry, Cut):
            return lambda run: None
        has_company = self._has_company or partition.has_company(number)
        if isinstance(entry, Stepwise):
            return StepwiseLoop(entry.frame, partition.step, partition.analysis, self._environment, has_company).run
        assert isinstance(entry, Operation)
        segment = partition.call_segment(number)
        may_wait = entry.definition.blocks or entry.definition.may_stall and has_company
        return functools.partial(_call_blocking if may_wait else _call, self._runner(segment), segment)

    def run(self, run: Run) -> Coroutine:
        """Gives the fetches."""
        partition, progress = self._partition, self._partition.start
        blocked: dict[int, Coroutine] = {}
        try:
            while True:
                move = partition.move(progress, frozenset(blocked) if blocked else _NOTHING_BLOCKED, run.urgency)
                if move is None:
                    yield
                    ended = [number for number, coroutine in blocked.items() if _has_ended(coroutine)]
                else:
                    members, segment, stop, is_last = move
                    results = [] if segment is None else (self._runners.get(segment) or self._runner(segment)).run(run)
                    if is_last:
                        return results
                    progress = partition.after(progress, segment, members, run.arrays)
                    if stop is None:
                        continue
                    coroutine = (self._stops.get(stop) or self._stops.setdefault(stop, self._stop(stop)))(run)
                    if coroutine is not None and not _has_ended(coroutine):
                        blocked[stop] = coroutine
                        continue
                    ended = [stop]
                for number in ended:
                    blocked.pop(number, None)
                    progress, run.urgency = partition.after(progress, number, (number,), run.arrays), Urgency.NONE
        finally:
            for coroutine in blocked.values():
                coroutine.close()


def _has_ended(coroutine: Coroutine) -> bool:
    """Lets it go on as far as it can."""
    return next(coroutine, True) is True


def _call(runner: SegmentRunner, segment: Segment, run: Run) -> None:
    runner.run(run)


def _call_blocking(runner: SegmentRunner, segment: Segment, run: Run) -> Coroutine:
    """The op leaves its request with a queue or a worker thread, and runs again when that has been served."""
    with waiting.Waiter(run.alarm) as waiter:
        while not waiter.attempt(lambda: runner.run(run)):
            while not waiter.is_served:
                yield


class StepwiseLoop:
    """A loop whose every iteration is a run of its body's segments. Its values may change shape and rank freely."""

    def __init__(
        self, frame: LoopFrame, step: WholeStep, analysis: StateAnalysis, environment: Environment, has_company: bool
    ) -> None:
        merges, enters = frame.merges(), frame.ops(*ENTER)
        self._name, self._locks, self._fed = enters[0].name, environment.state.locks, step.fed
        self._entering: list[Key] = [*enters, *[op.outputs[0] for op in enters]]
        self._merges, self._variables = list(merges.values()), [op.outputs[0] for op in merges.values()]
        self._starts = [start_of(op).outputs[0] for op in merges.values()]
        following = [op.outputs[0] for op in merges]
        self._following = _getter(following)
        self._exits = {op: frame.source_of(op).outputs[0] for op in frame.ops(*EXIT)}
        self._condition = next((op.outputs[0] for op in frame.ops("LoopCond")), None)
        self._may_spin = analysis.end_depends_on_variables(frame)
        outside = {*enters, *self._merges, *self._exits}
        items = [item for item in frame.items if item not in outside]
        wanted = [*following, *([] if self._condition is None else [self._condition])]
        carried = tuple(zip(self._variables, following))
        partition = Partition(step, analysis, items, (), wanted, self._name, carried=carried)
        self._body = PartitionRunner(partition, environment, has_company)

    def run(self, run: Run) -> Coroutine:
        arrays, statics = run.arrays, run.statics
        is_dead = any(statics.get(x) is DEAD for x in self._entering)
        if not is_dead:
            self._enter(run)
            yield from self._iterate(run)
        for op, source in self._exits.items():
            statics[op], arrays[op] = DEAD if is_dead else None, NO_ARRAY
            if op.outputs[0] not in self._fed:
                value = (DEAD, NO_ARRAY) if is_dead else (statics[source], arrays[source])
                statics[op.outputs[0]], arrays[op.outputs[0]] = value
        run.empty_store(self._name)

    def _enter(self, run: Run) -> None:
        for merge, variable, start in zip(self._merges, self._variables, self._starts):
            static, array = run.statics[start], run.arrays[start]
            if static is not None and isinstance(static.value, np.ndarray):  # so that one plan serves every iteration
                array, static = np.asarray(static.value, order="C"), None
            run.statics.update({merge: None, variable: static})
            run.arrays.update({merge: NO_ARRAY, variable: array})

    def _iterate(self, run: Run) -> Coroutine:
        arrays, statics, variables = run.arrays, run.statics, self._variables
        next_pause = time.monotonic() + _SECONDS_UNTIL[Urgency.SOME]
        while True:
            yield from self._body.run(run)
            again = None if self._condition is None else statics[self._condition]
            if again is None or again is DEAD or not again.value:
                return
            statics.update(zip(variables, self._following(statics)))
            arrays.update(zip(variables, self._following(arrays)))
            run.empty_store(self._name)
            deadline.check()
            self._locks.check_open()
            if self._may_spin and time.monotonic() > next_pause:  # it may be waiting for an update of its own run
                run.has_work = True
                yield
                next_pause = time.monotonic() + _SECONDS_UNTIL[Urgency.SOME]
