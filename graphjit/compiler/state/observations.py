"""What running a plan finds out, and how it says that the plan does not fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np

from graphjit.compiler.ir.program import DataSymbol
from graphjit.compiler.state.session_state import State
from graphjit.graph import Operation
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom

HostResults: TypeAlias = dict[str, list[list[np.ndarray] | Exception]]  # by the call's key, in order


class Mismatch(Exception):
    """A guard failed: the program does not fit this run. No state has changed."""


class DividedRun(Protocol):
    """What the plans of one run share, if it has several."""

    host_results: HostResults
    strings: list[bytes]

    def store(self, home: str) -> Any: ...


class Observations:
    """What the tries at one segment have found out. It outlives a plan whose guard fails, so the next can do better."""

    replay_only = False  # True: a stateful host call that has not been made is a Mismatch
    may_repeat = True  # False: a plan for a loop's iteration must not go on to the next by itself
    failed_at: Operation | None = None  # the op whose guard or host call was the last not to fit

    def __init__(self, state: State, run: Any = None) -> None:
        self.state = state
        self.run: DividedRun = run
        self.sizes: dict[Atom, int] = {}
        # What each stateful host call has given, so that another try at the run need not call again.
        self.host_results: HostResults = {} if run is None else run.host_results
        self.replayed: dict[str, int] = {}
        self.strings: list[bytes] = []

    def knowledge(self) -> tuple[dict[Atom, int], dict[tuple[str, int], int]]:
        """A copy of what lowering goes by: the sizes, and the ranks of host calls' results."""
        return dict(self.sizes), dict(self.state.host_ranks)

    def rewind(self) -> None:
        self.replayed.clear()

    def settle(self) -> None:
        """The segment has run, so the results that it took will not be needed again."""
        for key, count in self.replayed.items():
            del self.host_results[key][:count]
            if not self.host_results[key]:
                del self.host_results[key]

    def record(self, sizes: Mapping[Atom, int]) -> None:
        """Leaves out the sizes of branches that were not taken."""
        for symbol, size in sizes.items():
            when = symbol.when if isinstance(symbol, DataSymbol) else 1
            if when == 1 or symbolic.leaves(when) <= sizes.keys() and symbolic.evaluate(when, sizes):
                self.sizes[symbol] = size
