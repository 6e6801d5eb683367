"""The plans for one segment, and the search for one that fits a run."""

from __future__ import annotations

import contextlib
import gc
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.exports import Exports, Static
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import STORE, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.lowering.segments import Segment
from graphjit.compiler.pipeline import make_plan
from graphjit.compiler.schedule.materialization import LEAVES, on_host
from graphjit.compiler.schedule.plan import Plan
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.graph import Operation
from graphjit.kernels import symbolic, system
from graphjit.runtime.cpu.plans import CpuBackend, CpuPlan, Host
from graphjit.runtime.environment import Environment
from graphjit.runtime.execution import reporting
from graphjit.runtime.execution.direct_call import DirectCall, is_direct
from graphjit.runtime.execution.division import Divide
from graphjit.runtime.execution.interpreted import InterpretedPlan
from graphjit.runtime.execution.known_results import KnownResults, has_known_results
from graphjit.runtime.execution.specialization import specialize
from graphjit.runtime.execution.stored_plans import Entry, Shelf
from graphjit.runtime.machine.assembly import Assembly
from graphjit.runtime.machine.compiled import CompiledPlan
from graphjit.util import deadline

_MOVES = (*LEAVES, Prim.RESHAPE, Prim.SIZES, Prim.SIZE_OF, Prim.LET, Prim.GUARD, Prim.CHECK)
_NO_PLAN = "no one plan fits this run: an axis, a rank or a broadcast changes each time that it is tried"
_CAUSES = (
    "no run has had these fetches and feeds",
    "a variable has changed its shape or been initialised",
    "a rank, a broadcast, an axis or a fed predicate differs from that of its earlier plans",
)
_MOST_PLANS = 64  # for one segment; the one unused for longest goes first


class Runnable(Protocol):
    exports: Exports
    fetch_count: int
    layout: int  # that of the state when it was made
    observes: bool  # False: a run learns nothing that another plan could use, and may be given no Observations

    def run(self, feeds: list[np.ndarray], observations: Observations) -> list[Any]:
        """One result for each output. Raises Mismatch, with no state changed, if the plan does not fit."""


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Planning makes objects that last, and the full collections which that sets off can take longer than it does."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _computes(node: Node) -> bool:
    if node.prim is Prim.VIEW and not node.inputs[0].shape:
        return False
    return node.prim not in _MOVES and not on_host(node)


def _needs_compiler(program: Program, segment: Segment, environment: Environment) -> bool:
    """False if it only runs initializers, or only moves values in and out."""
    if environment.interpret:
        return False
    if segment.step.only_initialises and not segment.loop:
        return any(node.prim in STORE and isinstance(node.list_id.home, str) for node in program.all_nodes())
    return any(map(_computes, program.live_nodes()))


def compiled_plan(program: Program, segment: Segment, environment: Environment) -> Plan | None:
    """None if it needs no compiler."""
    needed = _needs_compiler(program, segment, environment)
    return make_plan(program, environment.accelerator or CpuBackend()) if needed else None


class PlanCache:
    """`can_cut` says whether the updates that an op waits for could be made by an earlier segment.

    `watcher` is an op of a loop that may be waiting for another thread to change a variable.
    """

    def __init__(
        self, segment: Segment, statics: Sequence[Static | None], environment: Environment,
        can_cut: Callable[[Operation], bool], watcher: Operation | None,
    ) -> None:  # fmt: skip
        self._segment, self._statics, self._environment = segment, statics, environment
        self._can_cut, self._watcher = can_cut, watcher
        self.plans: list[Runnable] = []  # the last used first; replaced and never changed, as other threads read it
        self._planned = False
        is_native = not environment.interpret and environment.accelerator is None
        self._shelf = Shelf(segment, statics, environment.state) if is_native else None
        self.renew_lock()
        _caches.add(self)

    def renew_lock(self) -> None:
        self._planning = threading.RLock()

    def run(self, feeds: list[np.ndarray], observations: Observations) -> tuple[Runnable, list[Any]]:
        """The results, with the plan that they come from. Raises Divide if no one plan can give them."""
        if not (plans := self.plans):
            return self.search(feeds, observations, None)
        try:
            return plans[0], plans[0].run(feeds, observations)
        except Mismatch:
            pass
        return self.search(feeds, observations, plans[0])

    def search(
        self, feeds: list[np.ndarray], observations: Observations, tried: Runnable | None
    ) -> tuple[Runnable, list[Any]]:
        """Runs the first plan that fits, making one if there is none."""
        failed, layout = [tried], self._environment.state.layout
        lowered_with: list[tuple[dict, dict]] = []
        entry: Entry | None = None
        may_be_stored = True
        observations.may_repeat = False  # what is known of these feeds would not hold for the next iteration's
        while True:
            with self._planning:
                self.plans = [plan for plan in self.plans if plan.layout == self._environment.state.layout]
                plan = next((plan for plan in self.plans if plan not in failed), None)
                is_new, others_failed = plan is None, any(x is not None and x.layout == layout for x in failed)
                if plan is None and may_be_stored:
                    may_be_stored = False
                    entry, plan = self._load(feeds, others_failed)
                if plan is None:
                    knowledge = observations.knowledge()
                    if lowered_with.count(knowledge) > 1 and layout == self._environment.state.layout:
                        op = observations.failed_at
                        raise Divide([op], error=errors.at_op(errors.UnimplementedError, op, _NO_PLAN))
                    lowered_with.append(knowledge)
                    layout, start = self._environment.state.layout, time.perf_counter()
                    with _collector_paused(), deadline.suspended(), reporting.progress(len(self._segment.step.ops)):
                        program = self._lower(feeds, observations)
                        entry = entry if entry is not None and entry.is_current() else None
                        plan = self._make(program, entry)
                    self._add(plan, program.reusable, feeds, start, others_failed)
            observations.rewind()
            try:
                results = plan.run(feeds, observations)
            except Mismatch:
                failed.append(plan)
                continue
            if is_new and entry is not None:
                if isinstance(plan, CpuPlan):
                    entry.keep(plan.assembly)
                elif isinstance(plan, InterpretedPlan) and has_known_results(plan.program, self._segment):
                    entry.keep_results(results)
            if plan in self.plans and not self._ends_loop(plan):
                self.plans = [plan, *[other for other in self.plans if other is not plan]]
            return plan, results

    def _load(self, feeds: list[np.ndarray], others_failed: bool) -> tuple[Entry | None, Runnable | None]:
        """Where the disk cache keeps the plan for such a run, and that plan if it is there."""
        start, environment = time.perf_counter(), self._environment
        with _collector_paused(), deadline.suspended():
            entry = None if self._shelf is None else self._shelf.entry(feeds)
            if entry is None or (found := entry.read()) is None:
                return entry, None
            if isinstance(found, Assembly):
                found.exports = self._segment.step.adopt(found.exports)
                plan: Runnable = CpuPlan(found, environment.state, environment.threads, environment.workspaces)
            else:
                plan = KnownResults(found, environment.state.layout)
        self._add(plan, True, feeds, start, others_failed)
        return entry, plan

    def _lower(self, feeds: list[np.ndarray], observations: Observations) -> Program:
        try:
            return specialize(self._segment, self._statics, feeds, observations)
        except errors.OpError as error:  # within a loop, it may be that only the loop as a whole is impossible
            raise Divide([error.op], [error.op], error) from None

    def _make(self, program: Program, entry: Entry | None) -> Runnable:
        environment, state, feed_count = self._environment, self._environment.state, len(self._segment.imports)

        def assemble() -> Assembly:
            carries = self._segment.carries(program.exports, self._statics, len(program.outputs))
            return Host(state).assemble(program, self._plan, feed_count, environment.threads, carries)

        try:
            if not _needs_compiler(program, self._segment, environment):
                return DirectCall(program, state) if is_direct(program) else InterpretedPlan(program, state)
            if environment.accelerator is not None:
                return environment.accelerator.plan(program, self._plan(program), feed_count, state)
            assembly = assemble() if entry is None else entry.assembly_for(program, assemble)
            return CpuPlan(assembly, state, environment.threads, environment.workspaces)
        finally:
            symbolic.forget()

    def _plan(self, program: Program) -> Plan:
        plan = make_plan(program, self._environment.accelerator or CpuBackend())
        if cuts := [op for node in plan.obstacles for op in node.origins[:1] if self._can_cut(op)]:
            raise Divide(before=cuts)
        return plan

    def _add(self, plan: Runnable, is_reusable: bool, feeds: list[np.ndarray], start: float, is_misfit: bool) -> None:
        segment, environment = self._segment, self._environment
        environment.stats.plans += 1
        if is_reusable:
            others = self.plans[: _MOST_PLANS - 1]
            self.plans = [*others, plan] if self._ends_loop(plan) else [plan, *others]
        if isinstance(plan, CompiledPlan):
            assembly, plan.watcher = plan.assembly, self._watcher
            environment.kernels.update(assembly.registers[register] for register in assembly.kernels)
            environment.stats.distinct_kernels = len(environment.kernels)
            environment.stats.compiled_kernels += assembly.compiled
            if reporting.is_logging():
                cause = _CAUSES[self._planned + (self._planned and is_misfit)]
                fed = {x: array for x, array in zip(segment.imports, feeds) if x in segment.step.fed}
                seconds = time.perf_counter() - start
                reporting.log(segment.step.signature, fed, cause, seconds, len(assembly.kernels), assembly.compiled)
        self._planned = True

    def _ends_loop(self, plan: Runnable) -> bool:
        """The next run of such a plan's segment is the loop's first iteration again, so it is not tried first."""
        return any(test is not None and not test.value for test in self._segment.loop_tests(plan.exports))


_caches: weakref.WeakSet[PlanCache] = weakref.WeakSet()


def _after_fork() -> None:
    for cache in _caches:
        cache.renew_lock()


system.after_fork(_after_fork)
