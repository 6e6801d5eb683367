"""Picks the routines for a product, from what the kernel's text shows."""

from __future__ import annotations

from typing import NamedTuple

from graphjit.kernels import loops
from graphjit.kernels.cpu.gemm import neon
from graphjit.kernels.cpu.gemm.packing import Packing
from graphjit.kernels.cpu.gemm.tiles import MOST_ROWS, Inner, Outer
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.loops import Matrix, Product, Tiled

FEW_ROWS = 2  # up to here a product is bound by reading B
_UNCACHED_BYTES = 1 << 19
_LARGE_OPERAND = 1 << 14  # elements of B that earn a second method, for runs with few rows


class Method(NamedTuple):
    tile: Outer | Inner
    pack_b: Packing | None  # None: B is laid out for the tile already
    pack_a: Packing | None = None

    @property
    def routines(self) -> tuple[Outer | Inner, Packing | None, Packing | None]:
        return self.tile, self.pack_b, self.pack_a

    @property
    def depth(self) -> int:
        """The most that one call takes. A lane adds up to 256 terms in a row, which bounds the rounding error."""
        return 256 if isinstance(self.tile, Outer) else min(256 * self.tile.lanes, 1024)


def _outer(columns: int, itemsize: int, target: Target) -> tuple[float, Outer]:
    """The best tile, and its cycles for one row and one step of depth, at two multiplies or loads a cycle."""
    lanes, choices = target.lanes(itemsize), []
    if target.neon:
        return neon.outer(columns, 8 * itemsize, lanes)
    # A wider tile needs B faster than the second-level cache gives it, so only a small B may have one.
    widest = 4 if target.vector_registers > 16 else 3
    for vectors in [*range(1, widest + 1), *[v for v in (5, 6)[: widest - 2] if v == -(-columns // lanes)]]:
        rows = min((target.free_registers - vectors - 1) // vectors, MOST_ROWS)
        cycles = max(rows * vectors / 2, (rows + vectors) / 2, 4) + 0.25
        panels = -(-columns // (vectors * lanes))
        choices.append((round(panels * cycles / rows, 3), Outer(8 * itemsize, lanes, rows, vectors)))
    return min(choices, key=lambda choice: choice[0])


def _inner(columns: int, depth: int, itemsize: int, target: Target) -> tuple[float, Inner]:
    lanes, choices = target.lanes(itemsize), []
    for width in range(1, 7):
        for rows in range(1, MOST_ROWS + 1):
            if rows * width + min(rows, width) < target.free_registers and rows + width <= 10:
                cycles = max(rows * width / 2, (rows + width) * 0.6, 4) / lanes + 3 * rows * width / depth
                choices.append((-(-columns // width) * cycles / rows, Inner(8 * itemsize, lanes, rows, width)))
    return min(choices, key=lambda choice: choice[0])


def panel_width(columns: int, itemsize: int, target: Target) -> int:
    """How many columns of B lie side by side once it is packed."""
    return _outer(columns, itemsize, target)[1].columns


def choose(product: Product, rows: loops.Dim, target: Target) -> list[Method]:
    """One method, or also one for runs that turn out to have `FEW_ROWS` at most."""
    a, b, itemsize = product.a, product.b, product.result.dtype.itemsize
    columns, depth = loops.estimate(product.columns), loops.estimate(product.depth)
    cycles, tile = _outer(columns, itemsize, target)
    bits, lanes = tile.bits, tile.lanes
    if isinstance(a, Tiled):
        tile = neon.by_lane(tile, "rows" if a.filter is None else "depth") if target.neon else tile
        is_large = a.filter is not None and depth * columns * itemsize * 16 // 9 >= _UNCACHED_BYTES
        return [Method(tile._replace(fetches=is_large), None)]
    tile = tile._replace(fetches=bool(b.panel) and depth * columns * itemsize >= _UNCACHED_BYTES)
    pack_b = None if b.panel else Packing(bits, lanes, tile.columns, b.column_stride == 1)
    if not isinstance(a, Matrix):
        return [Method(tile._replace(tabled=True), pack_b)]
    along_depth = a.column_stride == 1 and not b.panel
    if along_depth and isinstance(product.columns, int) and depth * max(columns, 2 * lanes) >= 1024 * 8 // itemsize:
        inner_cycles, inner = _inner(columns, depth, itemsize, target)
        if 1.25 * inner_cycles < cycles:
            return [Method(inner, None if b.row_stride == 1 else Packing(bits, lanes, 1, False))]
    # A transposed A's own stride would thrash the caches.
    across = a.row_stride == 1 and loops.estimate(a.column_stride) * itemsize >= 512 and columns > 2 * tile.columns
    if target.neon and 1 in (a.column_stride, a.row_stride):
        tile = neon.by_lane(tile, "depth" if a.column_stride == 1 else "rows")
    usual = Method(tile, pack_b, Packing(bits, lanes, tile.rows, True) if across else None)
    if depth * columns < _LARGE_OPERAND or b.panel or isinstance(rows, int) and rows > FEW_ROWS:
        return [usual]
    if along_depth and b.row_stride == 1:
        few = Method(Inner(bits, lanes, 1, 8), None)
    elif b.column_stride == 1 and columns >= 8 * lanes:
        few = Method(Outer(bits, lanes, 1, 8), Packing(bits, lanes, 8 * lanes, True))
    else:
        return [usual]
    return [few] if isinstance(rows, int) else [usual, few]
