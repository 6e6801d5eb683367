"""One signature of fetches and feeds. Most run as a single plan; the executor takes those that must be divided."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.lowering.drawn_inputs import InputOp, InputSource, Recipe
from graphjit.compiler.lowering.frames import nest
from graphjit.compiler.lowering.pruning import Signature, prune
from graphjit.compiler.lowering.segments import Key, Segment, WholeStep
from graphjit.compiler.lowering.state_analysis import StateAnalysis, writes_variable
from graphjit.compiler.state.observations import Mismatch, Observations
from graphjit.compiler.state.session_state import State
from graphjit.graph import Operation
from graphjit.runtime.environment import Environment
from graphjit.runtime.execution.division import Divide
from graphjit.runtime.execution.executor import PartitionRunner, Run, SegmentRunner
from graphjit.runtime.execution.partition import Partition
from graphjit.runtime.execution.plan_cache import PlanCache, Runnable, compiled_plan
from graphjit.runtime.execution.specialization import specialize
from graphjit.runtime.explain.report import Explanation


class Services:
    """What a Session does for ops that run graphs of their own. It keeps no state alive, so that closing frees it."""

    def __init__(self, environment: Environment) -> None:
        self._parts = {name: part for name, part in vars(environment).items() if name != "state"}
        self._parts["workspaces"] = []  # or each thread of a dataset would in time grow one to the largest step's size
        self.interpret, self._state = environment.interpret, weakref.ref(environment.state)

    @property
    def state(self) -> State:
        if (state := self._state()) is None:
            raise errors.CancelledError(None, None, "Session has been closed.")
        return state

    def runner(
        self, signature: Signature, state: State, ops: Sequence[Operation] | None = None
    ) -> Callable[[list[np.ndarray]], list[Any]]:
        state.services = self
        own = {"state": state} if state is self._state() else {"state": state, "accelerator": None}
        return Step(signature, Environment(**self._parts | own), ops, keeps_order=ops is not None).run


class Step:
    def __init__(
        self, signature: Signature, environment: Environment, ops: Sequence[Operation] | None = None,
        keeps_order: bool = False,
    ) -> None:  # fmt: skip
        self.signature, self.environment, self._keeps_order = signature, environment, keeps_order
        self.ops = prune(signature) if ops is None else ops
        self._variants: dict[tuple, Step] = {}
        self._whole: PlanCache | None = None  # for as long as the step is known to run as one plan

    def input_sources(self) -> dict[Operation, InputSource]:
        """The InputSource of each op whose values can be drawn before the step."""
        fed, state = self.signature.feeds, self.environment.state
        readers = [(op, op.definition) for op in self.ops if isinstance(op.definition, InputOp)]
        return {op: source for op, reader in readers if (source := reader.input_source(op, self.ops, fed, state))}

    def with_inputs(self, recipes: tuple[tuple[Operation, Recipe], ...]) -> Step:
        """The same step, with these ops' outputs made from arrays that follow the feeds."""
        step = self._variants.get(recipes)
        if step is None:
            signature = self.signature._replace(recipes=recipes)
            step = self._variants.setdefault(recipes, Step(signature, self.environment, self.ops))
        return step

    @functools.cached_property
    def _segment(self) -> Segment:
        only_initialises = not self.signature.fetches and _are_initializers(list(filter(writes_variable, self.ops)))
        step = WholeStep(self.signature, self.ops, only_initialises, self._keeps_order)
        imports: tuple[Key, ...] = (*self.signature.feeds, *step.drawn_inputs())
        return Segment(step, nest(self.ops, step.fed), imports, self.signature.fetches)

    @functools.cached_property
    def _runner(self) -> SegmentRunner:
        segment, analysis = self._segment, StateAnalysis(self._segment.step)
        runner = SegmentRunner(segment, analysis, self.environment)
        if analysis.needs_dividing(segment.items):
            partition = Partition(segment.step, analysis, segment.items, segment.fetches)
            runner.parts = PartitionRunner(partition, self.environment)
        else:
            self._whole = runner.cache((None,) * len(segment.imports))
        return runner

    def run(self, feeds: list[np.ndarray], check: Callable[[list[np.ndarray]], None] | None = None) -> list[Any]:
        """Tries the plan of the last run first. `check` vets the feeds, which only a plan's guards have done so far."""
        if self._whole is None or not (plans := self._whole.plans):
            return self._run_slowly(feeds, check, None, None, None)
        plan, failure = plans[0], None
        observations: Any = Observations(self.environment.state) if plan.observes else None
        try:
            return plan.run(feeds, observations)
        except Mismatch:
            pass
        except (Divide, errors.OpError) as error:
            failure = error
        return self._run_slowly(feeds, check, plan, observations, failure)

    def _run_slowly(
        self, feeds: list[np.ndarray], check: Callable[[list[np.ndarray]], None] | None, tried: Runnable | None,
        observations: Observations | None, failure: Divide | errors.OpError | None,
    ) -> list[Any]:  # fmt: skip
        if check is not None:
            check(feeds)
        runner, whole = self._runner, self._whole
        run = Run(self.environment, self._segment.imports, feeds)
        try:
            if whole is None:
                return runner.run(run)
            observations = observations or Observations(self.environment.state)
            run.host_results = observations.host_results
            if failure is None:
                try:
                    return whole.search(feeds, observations, tried)[1]
                except (Divide, errors.OpError) as error:
                    failure = error
            return runner.recover(failure, run)
        finally:
            failure = None  # its traceback leads back here, and the cycle would keep the feeds alive
            run.close()
            if runner.parts is not None:
                self._whole = None

    def explain(self, feeds: Sequence[np.ndarray | None]) -> Explanation:
        segment, environment = self._segment, self.environment
        program = specialize(segment, [None] * len(feeds), feeds, Observations(environment.state), dry=True)
        graph = self.ops[0].graph if self.ops else next((x.graph for x in self.signature.feeds), None)
        describe = environment.accelerator.describe if environment.accelerator else None
        plan = compiled_plan(program, segment, environment)
        return Explanation(program, plan, describe, graph=graph, signature=self.signature, ops=self.ops)


def _are_initializers(writers: Sequence[Operation]) -> bool:
    if not all(op.type in ("Assign", "AssignVariableOp") for op in writers):
        return False
    renamed = {op for op in writers if op.name != f"{op.inputs[0].op.name}/Assign"}
    if renamed:  # as by init_from_checkpoint
        renamed -= {getattr(v, "initializer", None) for v in writers[0].graph.get_collection("variables")}
    return bool(writers) and not renamed
