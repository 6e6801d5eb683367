"""The plans for one signature of fetches and feeds, and the search for one that fits a run."""

from __future__ import annotations

import contextlib
import gc
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from graphjit import errors
from graphjit.compiler.failures import keep_earlier_writes
from graphjit.compiler.lowering import lower
from graphjit.compiler.materialization import LEAVES, on_host
from graphjit.compiler.nodes import Mismatch, Node, Observations, Prim, Program
from graphjit.compiler.plan import Plan, make_plan
from graphjit.compiler.pruning import Signature, prune
from graphjit.compiler.state import State
from graphjit.compiler.supplies import Form, Supplier
from graphjit.graph import Operation
from graphjit.kernels import symbolic, system
from graphjit.kernels.loops import Kernel
from graphjit.runtime import reporting
from graphjit.runtime.compiled import CompiledPlan
from graphjit.runtime.explain import Explanation
from graphjit.runtime.interpreted import InterpretedPlan
from graphjit.runtime.native import NativePlan, panel_width
from graphjit.util import deadline

_MOVES = (*LEAVES, Prim.RESHAPE, Prim.SIZES, Prim.SIZE_OF, Prim.LET, Prim.GUARD, Prim.CHECK)
_NO_PLAN = "no one plan fits this run: in a loop, an axis, a rank or a broadcast changes between iterations"
_MOST_PLANS = 64  # for one signature; the one unused for longest goes first


@dataclass
class Stats:
    runs: int = 0
    plans: int = 0
    distinct_kernels: int = 0
    compiled_kernels: int = 0  # those that came from neither the memory nor the disk cache


class Accelerator(Protocol):
    """A Session's use of a device other than the CPU."""

    def plan(self, program: Program, plan: Plan, feed_count: int, state: State) -> CompiledPlan: ...

    def describe(self, kernel: Kernel) -> str:
        """The kernel as this device runs it."""

    def close(self) -> None: ...


@dataclass
class Environment:
    """What the plans of one Session share."""

    threads: int
    accelerator: Accelerator | None = None
    state: State = field(default_factory=State)
    stats: Stats = field(default_factory=Stats)
    kernels: set[int] = field(default_factory=set)
    interpret: bool = field(default_factory=lambda: os.environ.get("GRAPHJIT_INTERPRET", "") not in ("", "0"))

    def __post_init__(self) -> None:
        self.state.services = _Services(self)


class _Services:
    """It keeps no state alive, so that closing a Session frees the variables at once."""

    def __init__(self, environment: Environment) -> None:
        self._parts = {name: part for name, part in vars(environment).items() if name != "state"}
        self.interpret = environment.interpret

    def runner(self, signature: Signature, state: State | None = None) -> Callable[[list[np.ndarray]], list[Any]]:
        own = {"state": State(), "accelerator": None} if state is None else {"state": state}
        return Step(signature, Environment(**self._parts | own)).run


class Runnable(Protocol):
    program: Program
    observes: bool  # False: a run learns nothing that another plan could use, and may be given no Observations

    def run(self, feeds: list[np.ndarray], observations: Observations) -> list[Any]:
        """One result for each fetch. Raises Mismatch, with no state changed, if the plan does not fit."""


class _InTurn:
    """A plan that reads state, makes a host call, and then writes what it read. The state is not locked during the
    call, so two threads would both start from the same counter; instead, runs of one step take turns."""

    observes = True

    def __init__(self, plan: Runnable, step: Step) -> None:
        self.program, self.inner, self._step = plan.program, plan, weakref.proxy(step)

    def run(self, feeds: list[np.ndarray], observations: Observations) -> list[Any]:
        with self._step.turn:
            return self.inner.run(feeds, observations)


def _holds_state_over_a_call(program: Program) -> bool:
    holding = False
    for node in program.live_nodes() if program.updates else ():
        holding = holding or any(x.prim is Prim.INPUT and x.attrs[0] in program.updates for x in node.inputs)
        inside = node.attrs[0].body.all_nodes() if node.prim is Prim.LOOP else [node]
        if holding and any(x.prim is Prim.HOST and x.attrs[0].stateful for x in inside):
            return True
    return False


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


class Step:
    def __init__(self, signature: Signature, environment: Environment) -> None:
        self.signature, self.environment = signature, environment
        self.ops = prune(signature)
        self.plans: list[Runnable] = []  # replaced and never changed, so that other threads may be reading it
        self.layout = environment.state.layout
        self.renew_locks()
        _steps.add(self)
        self._variants: dict[tuple, Step] = {}
        self._planned = False

    def renew_locks(self) -> None:
        self._planning, self.turn = threading.RLock(), threading.RLock()

    def taps(self) -> dict[Operation, Any]:
        """The Tap of each op whose values can be drawn before the step."""
        fed, state = self.signature.feeds, self.environment.state
        suppliers = [(op, op.definition) for op in self.ops if isinstance(op.definition, Supplier)]
        return {op: tap for op, definition in suppliers if (tap := definition.tap(op, self.ops, fed, state))}

    def supplied(self, supplies: tuple[tuple[Operation, Form], ...]) -> Step:
        """The same step, with these ops' outputs made from arrays that follow the feeds."""
        step = self._variants.get(supplies)
        if step is None:
            signature = self.signature._replace(supplies=supplies)
            step = self._variants.setdefault(supplies, Step(signature, self.environment))
        return step

    def run(self, feeds: list[np.ndarray], check: Callable[[list[np.ndarray]], None] | None = None) -> list[Any]:
        """Tries the plan of the last run first. `check` vets the feeds, which only a plan's guards have done so far."""
        state, plans = self.environment.state, self.plans
        plan = plans[0] if plans and self.layout == state.layout else None
        observations: Any = Observations(state.host_ranks) if plan is None or plan.observes else None
        if plan is not None:
            try:
                return plan.run(feeds, observations)
            except Mismatch:
                pass
            except errors.OpError as error:
                keep_earlier_writes(plan.program, error, feeds, observations or Observations(state.host_ranks), state)
                raise
        if check is not None:
            check(feeds)
        return self.search(feeds, observations or Observations(state.host_ranks), plan)

    def search(self, feeds: list[np.ndarray], observations: Observations, tried: Runnable | None) -> list[Any]:
        """Runs the first plan that fits, making one if there is none."""
        try:
            return self._search(feeds, observations, tried)
        finally:  # a new program refers to these, and would keep a whole restore alive
            observations.host_results.clear()
            observations.strings.clear()

    def _search(self, feeds: list[np.ndarray], observations: Observations, tried: Runnable | None) -> list[Any]:
        state = self.environment.state
        failed = [tried]
        lowered_with: list[tuple[dict, dict]] = []
        while True:
            with self._planning:
                if self.layout != state.layout:
                    self.plans, self.layout = [], state.layout
                plan = next((plan for plan in self.plans if plan not in failed), None)
                if plan is None:
                    knowledge = observations.knowledge()
                    if lowered_with.count(knowledge) > 1:
                        raise errors.UnimplementedError(None, None, _NO_PLAN)
                    lowered_with.append(knowledge)
                    plan = self._compile(feeds, observations, any(failed))
            observations.rewind()
            try:
                results = plan.run(feeds, observations)
            except Mismatch:
                failed.append(plan)
                continue
            except errors.OpError as error:
                keep_earlier_writes(plan.program, error, feeds, observations, state)
                raise
            if plan in self.plans:
                self.plans = [plan, *[other for other in self.plans if other is not plan]]
            return results

    def _compile(self, feeds: list[np.ndarray], observations: Observations, others_failed: bool) -> Runnable:
        start, stats = time.perf_counter(), self.environment.stats
        before, cause = stats.compiled_kernels, "no run has had these fetches and feeds"
        if self._planned:
            misfit = "a rank, a broadcast, an axis or a fed predicate differs from that of its earlier plans"
            cause = misfit if others_failed else "a variable has changed its shape or been initialised"
        with _collector_paused(), deadline.suspended(), reporting.progress(len(self.ops)):
            plan = self._make(lower(self.signature, self.ops, feeds, self.environment.state, observations))
        self._planned, inner = True, getattr(plan, "inner", plan)
        if isinstance(inner, CompiledPlan) and reporting.is_logging():
            counts = len({code.handle for code in inner.assembly.kernels}), stats.compiled_kernels - before
            reporting.log(self.signature, feeds, cause, time.perf_counter() - start, *counts)
        return plan

    def _make(self, program: Program) -> Runnable:
        environment = self.environment
        plan: Runnable
        if self._needs_compiler(program):
            feed_count = len(self.signature.feeds) + sum(form.width for _, form in self.signature.supplies)
            parts = program, self._plan(program), feed_count, environment.state
            accelerator = environment.accelerator
            plan = accelerator.plan(*parts) if accelerator else NativePlan(*parts, environment.threads)
            environment.kernels.update(code.handle for code in plan.assembly.kernels)
            environment.stats.distinct_kernels = len(environment.kernels)
            environment.stats.compiled_kernels += sum(code.compiled for code in plan.assembly.kernels)
        else:
            plan = InterpretedPlan(program, environment.state)
        if _holds_state_over_a_call(program):
            plan = _InTurn(plan, self)
        symbolic.forget()
        environment.stats.plans += 1
        if self.layout != environment.state.layout:
            self.plans, self.layout = [], environment.state.layout
        if program.reusable:
            self.plans = [plan, *self.plans[: _MOST_PLANS - 1]]
        return plan

    def _plan(self, program: Program) -> Plan:
        return make_plan(program, None if self.environment.accelerator else panel_width)

    def _needs_compiler(self, program: Program) -> bool:
        """Not if it only runs initializers, or only moves values in and out."""
        writers = [op for op in self.ops if op.definition.writes_state]
        initialises = writers and not self.signature.fetches and _are_initializers(writers)
        return not self.environment.interpret and not initialises and any(map(_computes, program.live_nodes()))

    def explain(self, feeds: Sequence[np.ndarray | None]) -> Explanation:
        state = self.environment.state
        program = lower(self.signature, self.ops, feeds, state, Observations(dict(state.host_ranks)), dry=True)
        plan, accelerator = self._plan(program) if self._needs_compiler(program) else None, self.environment.accelerator
        graph = self.ops[0].graph if self.ops else next((x.graph for x in self.signature.feeds), None)
        describe = accelerator.describe if accelerator else None
        return Explanation(program, plan, describe, graph=graph, signature=self.signature, ops=self.ops)


_steps: weakref.WeakSet[Step] = weakref.WeakSet()


def _after_fork() -> None:
    for step in _steps:
        step.renew_locks()


system.after_fork(_after_fork)


def _are_initializers(writers: Sequence[Operation]) -> bool:
    """Some ops that only test a variable count as writers, so that they keep their order among these."""
    assigns = [op for op in writers if op.type not in ("IsVariableInitialized", "VarIsInitializedOp")]
    if not all(op.type in ("Assign", "AssignVariableOp") for op in assigns):
        return False
    renamed = {op for op in assigns if op.name != f"{op.inputs[0].op.name}/Assign"}
    if renamed:  # as by init_from_checkpoint
        renamed -= {getattr(v, "initializer", None) for v in writers[0].graph.get_collection("variables")}
    return bool(assigns) and not renamed


def _computes(node: Node) -> bool:
    if node.prim is Prim.VIEW and not node.inputs[0].shape:
        return False
    return node.prim not in _MOVES and not on_host(node)
