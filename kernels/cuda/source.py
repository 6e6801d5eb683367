"""A rendered kernel: its text, its parameters, and the launches that given sizes call for.

Every parameter is 64 bits wide. In order: the kernel's global buffers, its sizes, its scratch arrays, then `status`
and `ticket`, then `parts` and `earlier`. A kernel that sets a flag writes its ticket to `status[0]`, and a kernel that
finds another's ticket there does nothing. So the host need not wait after a check.

Long sums with few results take two launches. The first cuts each into `parts`, and leaves their totals in scratch
memory; the second adds up those `earlier` totals in a fixed order and goes on with the rest of the kernel. A sort
takes several launches too, and `sorting.py` says what it makes of these two parameters.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim

ALIGNMENT = 256


@dataclass(frozen=True)
class Tuning:
    """The limits that launch shapes follow from. None depends on the GPU, so neither does the order of any sum."""

    threads: int = 256  # in a block; like `warp` and `registers`, a power of two
    warp: int = 32
    most_blocks: int = 4096
    busy_blocks: int = 256  # with fewer, long sums are cut into parts
    run: int = 4  # the elements of a long row that each thread should get
    part: int = 16  # the least steps that each thread should take in one part of a sum
    registers: int = 4  # each thread makes a square of this side of a matrix product
    depth: int = 16  # of the operands' tiles
    shared_bytes: int = 48 << 10
    scratch_bytes: int = 32 << 20


GPU = Tuning()
# The simulator runs a Python thread for each CUDA thread. These limits send small arrays down every path.
TINY = Tuning(
    threads=4, warp=2, most_blocks=3, busy_blocks=3, run=2, part=4, registers=2, depth=4,
    shared_bytes=512, scratch_bytes=1 << 20,
)  # fmt: skip


class Parameter(NamedTuple):
    name: str
    element: np.dtype | None = None  # what it points at; None for an int64


class Grid(NamedTuple):
    blocks: int
    parts: int = 1
    earlier: int = 0


class Work(NamedTuple):
    threads: int
    tiling: list[tuple[Dim, int]]  # each extent of the work, with how much of it a block takes at a time
    terms: Dim = 0  # of the sum that may be cut into parts
    stride: int = 1  # the terms that one step takes
    rounds: Callable[[Callable[[Dim], int]], list[Grid]] | None = None  # a sort's later launches, given what sizes are


@dataclass(frozen=True, eq=False)
class Source:
    text: str  # defines the function `kernel`
    parameters: list[Parameter]
    sizes: list[Atom]
    scratch_offsets: list[int]
    most_blocks: int
    work: Work
    tuning: Tuning

    def grids(self, sizes: Sequence[int]) -> list[Grid]:
        work, values = self.work, dict(zip(self.sizes, sizes))
        groups = math.prod(-(-symbolic.evaluate(extent, values) // each) for extent, each in work.tiling)
        terms = symbolic.evaluate(work.terms, values)
        if groups <= 0:
            return []
        parts = min(min(self.tuning.busy_blocks, self.most_blocks) // groups, terms // (work.stride * self.tuning.part))
        if parts < 2:
            later = work.rounds(lambda size: symbolic.evaluate(size, values)) if work.rounds else []
            return [grid._replace(blocks=min(grid.blocks, self.most_blocks)) for grid in (Grid(groups), *later)]
        return [Grid(groups * parts, parts), Grid(groups, earlier=parts)]

    def launch_shape(self) -> str:
        """In words, with sizes named as in the text."""
        work, names = self.work, {size: f"n{number}" for number, size in enumerate(self.sizes)}
        threads = f"{work.threads} thread{'s' * (work.threads > 1)}"
        if all(isinstance(extent, int) for extent, _ in [*work.tiling, (work.terms, 1)]):
            return ", then ".join(f"{grid.blocks} x {threads}" for grid in self.grids(())) or "nothing"
        fixed = math.prod(-(-extent // each) for extent, each in work.tiling if isinstance(extent, int))
        factors = [f"ceil(({x.text(names.__getitem__)}) / {each})" for x, each in work.tiling if not isinstance(x, int)]
        count = " * ".join([str(fixed)] * (fixed != 1 or not factors) + factors)
        parts = "; a long sum is cut into parts, and takes a second launch" * (work.terms != 0)
        rounds = "; a long row takes another launch each time that its runs double" * bool(work.rounds)
        return f"min({count}, {self.most_blocks}) x {threads}{parts}{rounds}"


def power_of_two(count: int) -> int:
    """The least that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()
