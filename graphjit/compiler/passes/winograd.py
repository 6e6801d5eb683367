"""Computes 3×3 convolutions of many channels by Winograd's F(2×2, 3×3), with 16 multiplications in place of 36.

Along one axis, a tile d of four inputs and a filter g give two results:

    m = (d0 - d2, d1 + d2, d2 - d1, d1 - d3) * (g0, (g0 + g1 + g2) / 2, (g0 - g1 + g2) / 2, g2)
    y = (m0 + m1 + m2, m1 - m2 - m3)

Over two axes and all channels, that is 16 matrix products. The factors are 1 and a half, so it rounds about as
the direct sum does, and a result depends only on its own window. Larger tiles would save more and do neither.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.dtypes import INT32, INT64
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim, Routine
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.windows import SlidingWindow
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.compiler.schedule.keeping import Steady
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, ceildiv, estimate, product

_CHANNELS_PER_LANE = 8  # from here on, the products save more than the passes over the tiles cost
_TYPICAL_BATCH = 16
_COSTS = 0, 8
_FEWEST_TILES, _FEWEST_TILES_IF_KEPT = 128, 16  # that earn the transform of a filter, or reading a kept one

_Matrix = tuple[tuple[float, ...], ...]
_INPUTS: _Matrix = ((1, 0, -1, 0), (0, 1, 1, 0), (0, -1, 1, 0), (0, 1, 0, -1))
_FILTER: _Matrix = ((1, 0, 0), (0.5, 0.5, 0.5), (0.5, -0.5, 0.5), (0, 0, 1))
_RESULTS: _Matrix = ((1, 1, 1, 0), (0, 1, -1, -1))


def _transposed(matrix: _Matrix) -> _Matrix:
    return tuple(zip(*matrix))


def _transformed(matrix: _Matrix, x: Node, geometry: Sequence[Dim], rows: Dim, purpose: str = "") -> Node:
    """`kernels.cpu.tile_transforms` describes the routine."""
    routine, shape = Routine("transform_tiles", None, matrix, _COSTS, purpose), (len(matrix) ** 2, rows, x.shape[-1])
    return prim.native(routine, [prim.unfolded(x), prim.from_sizes(x.program, geometry, INT64)], shape, x.dtype, 0)


def _of_matrices(matrix: _Matrix, x: Node) -> Node:
    """Transforms a square of matrices, as one tile."""
    side, sizes = len(matrix[0]), x.shape[-2:]
    tile = prim.reshape(prim.unfolded(x), (1, side, side, product(sizes)))
    return prim.reshape(_transformed(matrix, tile, (0, 0, 1, 1), 1), (len(matrix) ** 2, *sizes))


class _Tiles:
    """The rows of the products: a tile of 2×2 results each."""

    def __init__(self, batch: Dim, slides: Sequence[SlidingWindow]) -> None:
        self.slides, self.grid = slides, [batch, *[ceildiv(slide.count, 2) for slide in slides]]
        self.count = product(self.grid)
        # With a row of zeros more, the sixteen matrices do not start in the same sets of the caches.
        self.rows = self.count | 1 if isinstance(self.count, int) else self.count + 1

    def of_inputs(self, x: Node, purpose: str) -> Node:
        return _transformed(_INPUTS, x, [*[slide.before for slide in self.slides], *self.grid[1:]], self.rows, purpose)

    def of_results(self, y: Node) -> Node:
        return _transformed(_transposed(_RESULTS), y, [0, 0, *self.grid[1:]], self.rows)

    def results(self, m: Node, shape: Sequence[Dim]) -> Node:
        """Result a of an axis is m[a] ± (m[a + 1] + m[a + 2]). As one formula, it fuses with whatever uses it."""

        def at(i: int, j: int) -> Node:
            def index(image: Dim, down: Dim, across: Dim, channel: Dim) -> list[Dim]:
                tile = symbolic.flatten([image, down // 2, across // 2], self.grid)
                return [4 * (down % 2 + i) + across % 2 + j, tile, channel]

            return prim.view(m, shape, index)

        def combined(axis: int, first: Node, second: Node, third: Node) -> Node:
            sign = prim.from_index(m.program, shape, lambda *index: 1 - 2 * (index[axis] % 2), INT32)
            return first + prim.cast(sign, m.dtype) * (second + third)

        return combined(1, *[combined(2, *[at(i, j) for j in range(3)]) for i in range(3)])


def _convolve(node: Node, x: Node, other: Node) -> Node:
    tiles = _Tiles(x.shape[0], node.slides)
    if not node.to_filter:
        filters = _of_matrices(_FILTER, other)
        return tiles.results(prim.matmul(tiles.of_inputs(x, "forward"), filters), node.shape)
    # The inputs' tiles are made anew: those of the forward pass would hold four times the images until now.
    sums = prim.matmul(prim.transposed(tiles.of_inputs(x, "gradient")), tiles.of_results(other))
    return prim.reshape(_of_matrices(_transposed(_FILTER), sums), node.shape)


def use_winograd(program: Program, backend: Backend) -> Program:
    steady = Steady(program.updates)

    def pays(node: Node) -> bool:
        (x, other), slides = node.inputs, node.slides
        if len(slides) != 2 or any((slide.taps, slide.stride, slide.dilation) != (3, 1, 1) for slide in slides):
            return False
        channels, outputs = x.shape[-1], node.shape[-1]
        if node.dtype.kind != "f" or not isinstance(channels, int) or not isinstance(outputs, int):
            return False
        is_kept = not node.to_filter and node.program is program and other in steady
        tiles = _Tiles(x.shape[0], slides).count
        has_tiles = estimate(tiles, _TYPICAL_BATCH) >= (_FEWEST_TILES_IF_KEPT if is_kept else _FEWEST_TILES)
        least = _CHANNELS_PER_LANE * backend.lanes(node.dtype.itemsize)
        is_wide = 2 * channels * outputs >= least * (channels + outputs) > 0
        return is_wide and has_tiles and all(estimate(slide.count) not in (1, 3) for slide in slides)

    return rewrite(program, Prim.CONVOLVE, _convolve, pays)
