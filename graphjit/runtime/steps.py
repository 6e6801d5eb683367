"""The plans for one signature of fetches and feeds, and the search for one that fits a run."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from graphjit import errors
from graphjit.compiler.lowering import lower
from graphjit.compiler.nodes import Mismatch, Observations, Program
from graphjit.compiler.pruning import Signature, prune
from graphjit.compiler.state import State
from graphjit.runtime.interpreted import InterpretedPlan

_MOST_PLANS = 64  # for one signature; the one unused for longest goes first


@dataclass
class Stats:
    runs: int = 0
    plans: int = 0
    distinct_kernels: int = 0
    compiled_kernels: int = 0  # those that came from neither the memory nor the disk cache


@dataclass
class Environment:
    """What the plans of one Session share."""

    threads: int
    state: State = field(default_factory=State)
    stats: Stats = field(default_factory=Stats)
    kernels: set[int] = field(default_factory=set)
    interpret: bool = field(default_factory=lambda: os.environ.get("GRAPHJIT_INTERPRET", "") not in ("", "0"))


class Plan(Protocol):
    def run(self, feeds: Sequence[np.ndarray], observations: Observations) -> list[Any]:
        """One result for each fetch. Raises Mismatch, with no state changed, if the plan does not fit."""


class Step:
    def __init__(self, signature: Signature, environment: Environment) -> None:
        self.signature, self.environment = signature, environment
        self.ops = prune(signature)
        self.plans: list[Plan] = []  # replaced and never changed, so that other threads may be reading it
        self.layout = environment.state.layout
        self._planning = threading.RLock()

    def search(self, feeds: Sequence[np.ndarray], observations: Observations, tried: Plan | None) -> list[Any]:
        """Runs the first plan that fits, making one if there is none."""
        state = self.environment.state
        failed = [tried]
        while True:
            with self._planning:
                if self.layout != state.layout:
                    self.plans, self.layout = [], state.layout
                plan = next((plan for plan in self.plans if plan not in failed), None)
                fresh = plan is None
                if plan is None:
                    plan = self._make(lower(self.signature, self.ops, feeds, state, observations))
            learnt = dict(observations.sizes), dict(observations.ranks)
            try:
                results = plan.run(feeds, observations)
            except Mismatch:
                failed.append(plan)
                if fresh and learnt == (observations.sizes, observations.ranks) and len(failed) > 2 * _MOST_PLANS:
                    raise errors.InternalError(None, None, "no plan fits this run") from None
                continue
            if plan in self.plans:
                self.plans = [plan, *[other for other in self.plans if other is not plan]]
            return results

    def _make(self, program: Program) -> Plan:
        environment = self.environment
        plan = InterpretedPlan(program, environment.state)
        environment.stats.plans += 1
        if self.layout != environment.state.layout:
            self.plans, self.layout = [], environment.state.layout
        if program.reusable:
            self.plans = [plan, *self.plans[: _MOST_PLANS - 1]]
        return plan
