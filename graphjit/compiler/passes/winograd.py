"""Computes 3×3 convolutions of many channels by Winograd's F(2×2, 3×3), with 16 multiplications in place of 36.

Along one axis, a tile d of four inputs and a filter g give two results:

    m = (d0 - d2, d1 + d2, d2 - d1, d1 - d3) * (g0, (g0 + g1 + g2) / 2, (g0 - g1 + g2) / 2, g2)
    y = (m0 + m1 + m2, m1 - m2 - m3)

Over two axes and all channels, that is 16 matrix products. The factors are 1 and a half, so it rounds no worse than
the direct sum, and a result depends only on its own window. Larger tiles would save more and do neither.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.dtypes import INT32
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.windows import SlidingWindow
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.compiler.schedule.keeping import Steady
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, ceildiv, estimate, product

_CHANNELS_PER_LANE = 8  # from here on, the products save more than the passes over the tiles cost
_TYPICAL_BATCH = 16
_FEWEST_TILES, _FEWEST_TILES_IF_KEPT = 128, 16  # that earn the transform of a filter, or reading a kept one

_Rule = Callable[..., list[Node]]


def _of_inputs(d0: Node, d1: Node, d2: Node, d3: Node) -> list[Node]:
    return [d0 - d2, d1 + d2, d2 - d1, d1 - d3]


def _of_filter(g0: Node, g1: Node, g2: Node) -> list[Node]:
    return [g0, (g0 + g2 + g1) * 0.5, (g0 + g2 - g1) * 0.5, g2]


def _of_results(y0: Node, y1: Node) -> list[Node]:
    """The transpose of the step from m to y."""
    return [y0, y0 + y1, y0 - y1, -y1]


def _to_filter(u0: Node, u1: Node, u2: Node, u3: Node) -> list[Node]:
    """The transpose of `_of_filter`."""
    return [u0 + (u1 + u2) * 0.5, (u1 - u2) * 0.5, (u1 + u2) * 0.5 + u3]


def _transformed(rule: _Rule, side: int, element: Callable[[int, int], Node], rows_first: bool = True) -> Node:
    """Applies the rule along both axes of a square of matrices, and stacks what it gives."""
    grid = [[element(i, j) if rows_first else element(j, i) for j in range(side)] for i in range(side)]
    columns = [rule(*column) for column in zip(*[rule(*row) for row in grid])]
    return prim.stack([*itertools.chain(*(zip(*columns) if rows_first else columns))], 0)


class _Tiles:
    """The rows of the products: a tile of 2×2 results each."""

    def __init__(self, batch: Dim, slides: Sequence[SlidingWindow]) -> None:
        self.slides, self.grid = slides, [batch, *[ceildiv(slide.count, 2) for slide in slides]]
        self.count = product(self.grid)
        # With a row of zeros more, the sixteen matrices do not start in the same sets of the caches.
        self.rows = self.count | 1 if isinstance(self.count, int) else self.count + 1

    def elements(self, x: Node, offsets: Sequence[Dim], i: int, j: int) -> Node:
        """[rows, channels]: each tile's element (i, j), where the first tile starts so far outside the images."""

        def index(row: Dim, channel: Dim) -> list[Dim]:
            image, down, across = symbolic.unflatten(row, self.grid)
            return [image, 2 * down + i - offsets[0], 2 * across + j - offsets[1], channel]

        def inside(row: Dim, channel: Dim) -> list[Dim]:
            places = zip(index(row, channel)[1:3], x.shape[1:3])
            return [self.count - 1 - row, *[margin for place, size in places for margin in (place, size - 1 - place)]]

        return prim.view(x, [self.rows, x.shape[-1]], index, inside)

    def of_inputs(self, x: Node, rows_first: bool) -> Node:
        offsets = [slide.before for slide in self.slides]
        return _transformed(_of_inputs, 4, functools.partial(self.elements, x, offsets), rows_first)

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


def _matrix_at(x: Node, *place: int) -> Node:
    return prim.view(x, x.shape[-2:], lambda *index: [*place, *index])


def _convolve(node: Node, x: Node, other: Node) -> Node:
    tiles = _Tiles(x.shape[0], node.slides)
    if not node.to_filter:
        filters = _transformed(_of_filter, 3, functools.partial(_matrix_at, prim.unfolded(other)))
        return tiles.results(prim.matmul(tiles.of_inputs(x, True), filters), node.shape)
    # In the other order, the inputs' tiles are made anew. Those of the forward pass would hold four times the images.
    inputs = tiles.of_inputs(x, False)
    results = _transformed(_of_results, 2, functools.partial(tiles.elements, other, (0, 0)))
    u = prim.matmul(prim.transposed(inputs), results)
    return prim.reshape(_transformed(_to_filter, 4, lambda i, j: _matrix_at(u, 4 * i + j)), node.shape)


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
