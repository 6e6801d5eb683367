"""The register tiles of 64-bit ARM.

NEON multiplies a vector by one lane of another. So a tile loads A as vectors, along whichever of its axes is
contiguous, and those take some of the 32 registers. The cycles are those of the widest cores, Apple's and Neoverse V1.
"""

from __future__ import annotations

from graphjit.kernels.cpu.gemm.tiles import MOST_ROWS, Along, Outer

_REGISTERS = 32
_PIPES, _LATENCY = 4, 4  # of multiply-adds
_ISSUE_WIDTH = 8
_WIDEST = 4  # vectors; a wider tile needs B faster than the second-level cache gives it, unless all of B is that wide


def _rows(lanes: int, vectors: int, along: Along) -> int:
    """As many as fit. One register stays free, without which LLVM's order of loads makes it spill."""

    def registers(rows: int) -> int:
        of_a = {"depth": rows, "rows": -(-rows // lanes), "": 1}[along]
        return rows * vectors + vectors + of_a

    return max(rows for rows in range(1, MOST_ROWS + 1) if registers(rows) < _REGISTERS)


def outer(columns: int, bits: int, lanes: int) -> tuple[float, Outer]:
    """The best tile for any A, and its cycles for one row and one step of depth, on a core with half the pipes."""
    needed = -(-columns // lanes)

    def cycles(vectors: int) -> float:
        rows = _rows(lanes, vectors, "depth")
        step = max(rows * vectors / _PIPES, _LATENCY) + (vectors + rows / lanes + 2) / _ISSUE_WIDTH
        return -(-needed // vectors) * step / rows

    vectors = min(range(1, _WIDEST + 1 + (needed == _WIDEST + 1)), key=cycles)
    return 2 * cycles(vectors), Outer(bits, lanes, _rows(lanes, vectors, ""), vectors)


def by_lane(tile: Outer, along: Along) -> Outer:
    """The tile of the same width for an A that is contiguous along that axis."""
    return tile._replace(rows=_rows(tile.lanes, tile.vectors, along), along=along)
