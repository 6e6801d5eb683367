"""What the assembler takes from a device, and what it gives to the device's driver."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from graphjit.compiler.ir.exports import Exports
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Slot
from graphjit.compiler.schedule.memory import Kept, Region
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.plan import Plan
from graphjit.kernels import instructions
from graphjit.kernels.loops import Kernel
from graphjit.kernels.symbolic import Atom


class Loaded(NamedTuple):
    """A kernel that a device can launch."""

    handle: int
    compiled: bool  # whether it came from neither the memory nor the disk cache
    extra: list[int]  # the arguments that follow its sizes


class Device(Protocol):
    """Where a plan's lasting values live, and what runs its kernels. An address holds while the device does."""

    is_host: bool  # only the host's driver pauses between the kernels of a long run, and calls MPI
    memory_bytes: int

    def constant(self, array: np.ndarray) -> int:
        """The address of a C-contiguous array's values."""

    def slot(self, slot: Slot) -> int:
        """The address of a fixed slot's values."""

    def kept(self, place: Kept) -> int:
        """The address of a value that lasts from run to run. Only plans for the CPU have such values."""

    def load(self, kernel: Kernel) -> Loaded: ...


@dataclass
class Stop:
    """Why the driver may stop: guard, grow, extend, store, pause, backup, size, check, python or waiting for ranks."""

    reason: str
    subject: Any = None
    bound: int = 0  # how many of the symbols have values by then
    unbound: int = 0  # how many of the last have a register so far, but no value


@dataclass
class Assembly:
    # One from the disk cache has no plan, and has a program only if it makes host calls.
    program: Program | None  # before any pass; a failed check's evidence is in terms of this
    plan: Plan | None
    slots: list[Slot]  # all that it reads or updates
    updated: list[Slot]
    result_count: int
    fetch_count: int
    scalars: list[int]  # the fetches that are given as NumPy's scalars
    strings: list[tuple[int, Node]]  # the results that Python makes, by number
    exports: Exports
    observes: bool  # whether a run can learn something that another plan could use
    code: list[int] = field(default_factory=list)
    registers: list[int] = field(default_factory=lambda: [0] * instructions.FIRST_FREE)  # their first values
    links: dict[int, object] = field(default_factory=dict)  # what each that starts as an Address points at
    first_write: int | None = None  # the place in the code from which variables change
    stops: dict[int, Stop] = field(default_factory=dict)
    symbols: dict[Atom, int] = field(default_factory=dict)  # the register of each, in order of binding
    addresses: dict[Node | Region, int] = field(default_factory=dict)  # the register of each
    arena: list[tuple[int, int]] = field(default_factory=list)  # a register, and its offset
    arena_bytes: int = 0
    capacities: dict[int, int] = field(default_factory=dict)  # for the pointer of each region that grows
    stores: dict[int | str, int] = field(default_factory=dict)  # the register that names each, by its home
    flags: list[tuple[int, int]] = field(default_factory=list)  # a register, and the one that points at it
    resizable: list[Slot] = field(default_factory=list)  # inputs that follow the feeds
    result_dtypes: dict[int, np.dtype] = field(default_factory=dict)
    kernels: set[int] = field(default_factory=set)  # the registers of their handles
    compiled: int = 0  # how many of them came from neither cache
    launches: dict[int, Launch | Node] = field(default_factory=dict)  # by their place in the code
    exchanges: list[Any] = field(default_factory=list)  # its native collectives
    through_python: int = 0  # the register that turns them into host calls
    stale: int | None = None  # the register that has the plan make its kept values again
    sources: frozenset[Hashable] = frozenset()  # the keys of the slots that those are made from
    repeats: int | None = None  # the register that lets a run go on to a loop's next iteration
    kept: list[Any] = field(default_factory=list)  # objects whose addresses are in the registers
