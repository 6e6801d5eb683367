"""What the plans of one Session share."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Protocol

from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.program import Program
from graphjit.compiler.reference.lists import ListStore
from graphjit.compiler.schedule.plan import Plan
from graphjit.compiler.state.session_state import State
from graphjit.kernels.loops import Kernel
from graphjit.runtime.cpu.lists import CpuListStore
from graphjit.runtime.cpu.workspace import Workspace
from graphjit.runtime.machine.compiled import CompiledPlan


@dataclass
class Stats:
    runs: int = 0
    plans: int = 0
    distinct_kernels: int = 0
    compiled_kernels: int = 0  # those that came from neither the memory nor the disk cache


class Accelerator(Backend, Protocol):
    """A Session's use of a device other than the CPU."""

    def plan(self, program: Program, plan: Plan, feed_count: int, state: State) -> CompiledPlan: ...

    def describe(self, kernel: Kernel) -> str:
        """The kernel as this device runs it."""

    def close(self) -> None: ...


@dataclass
class Environment:
    threads: int
    accelerator: Accelerator | None = None
    state: State = field(default_factory=State)
    stats: Stats = field(default_factory=Stats)
    kernels: set[int] = field(default_factory=set)
    interpret: bool = field(default_factory=lambda: os.environ.get("GRAPHJIT_INTERPRET", "") not in ("", "0"))
    # Those that no run is using.
    workspaces: list[Workspace] = field(default_factory=list)
    stores: list[CpuListStore] = field(default_factory=list)

    def take_store(self) -> CpuListStore | ListStore:
        """An empty one, for lists that several plans of a run share."""
        if self.interpret or self.accelerator is not None:
            return ListStore()
        try:
            return self.stores.pop()
        except IndexError:
            return CpuListStore()

    def return_store(self, store: CpuListStore | ListStore) -> None:
        if isinstance(store, CpuListStore):
            store.clear()
            self.stores.append(store)
