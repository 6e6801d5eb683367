"""Gives each temporary value a region of memory, which others use before and after its life."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass

from graphjit.compiler.ir.nodes import Node
from graphjit.kernels.symbolic import Dim


@dataclass(eq=False)
class Region:
    """Regions of a fixed size lie side by side in the plan's arena; any other grows when a run needs more."""

    size: Dim  # in bytes


@dataclass(frozen=True)
class InStore:
    """The place of a value that a keyed store will keep. It is made there, so putting it copies nothing."""

    home: int | str


@dataclass(frozen=True)
class Kept:
    """The place of a value that lasts from run to run. Values with equal keys are equal."""

    key: str
    size: int  # in bytes
    sources: frozenset[Hashable]  # the keys of the slots that it is made from


def allocate_apart(steps: Sequence[Collection[Node]]) -> dict[Node, Region]:
    """A region of its own for each temporary."""
    return {node: Region(node.size * node.dtype.itemsize) for nodes in steps for node in nodes}


def allocate(
    steps: Sequence[Collection[Node]], lasting: Collection[Node], may_overwrite: Callable[[int, Node, Node], bool]
) -> dict[Node, Region]:
    """`steps` has the temporaries that each step touches; those in `lasting` are needed after the last.

    `may_overwrite(step, old, new)` says whether a step can make a value over one that it reads. Such memory is already
    in the cache, and so need not be fetched only to be written.
    """
    last_step = {node: number for number, nodes in enumerate(steps) for node in nodes}
    regions: dict[Node, Region] = {}
    fixed: list[Region] = []  # free ones, by size; of equal ones the most recently used, and so cached, comes first
    flexible: dict[Dim, list[Region]] = {}
    for number, nodes in enumerate(steps):
        ending = [node for node in nodes if last_step[node] == number and node not in lasting]
        read = [node for node in ending if node in regions]
        for node in nodes:
            if node in regions:
                continue
            size = node.size * node.dtype.itemsize
            alike = (x for x in read if x.size == node.size and x.dtype.itemsize == node.dtype.itemsize)
            if (old := next((x for x in alike if may_overwrite(number, x, node)), None)) is not None:
                regions[node] = regions[old]
                read.remove(old)
                ending.remove(old)
            elif not isinstance(size, int):
                regions[node] = flexible[size].pop() if flexible.get(size) else Region(size)
            elif fixed:
                region = regions[node] = fixed.pop(min(bisect.bisect_left(fixed, size, key=_size), len(fixed) - 1))
                region.size = max(_size(region), size)
            else:
                regions[node] = Region(size)
        for node in ending:
            if isinstance(regions[node].size, int):
                bisect.insort_left(fixed, regions[node], key=_size)
            else:
                flexible.setdefault(regions[node].size, []).append(regions[node])
    return regions


def _size(region: Region) -> int:
    assert isinstance(region.size, int)
    return region.size
