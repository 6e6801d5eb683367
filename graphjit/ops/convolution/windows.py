"""Windows that slide over the spatial axes of a [batch, *space, channels] node, as index arithmetic.

`unfold` is a view of every window, and `fold` is its transpose, written as a gather. Both work for any number of
spatial axes, and keep the channels innermost.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.windows import SlidingWindow, counts, taps
from graphjit.compiler.prim.convolutions import unfold
from graphjit.kernels.symbolic import Dim

__all__ = ["SlidingWindow", "counts", "fold", "for_each_tap", "join_blocks", "tap_axes", "taps", "unfold"]


def tap_axes(slides: Sequence[SlidingWindow]) -> range:
    """Where the taps are in the result of `unfold`."""
    return range(len(slides) + 1, 2 * len(slides) + 1)


def for_each_tap(y: Node, slides: Sequence[SlidingWindow]) -> Node:
    """A value per window, repeated into the shape that `unfold` gives."""
    split = len(slides) + 1
    shape = [*y.shape[:split], *taps(slides), *y.shape[split:]]
    return prim.broadcast_to(prim.expand_dims(y, tap_axes(slides)), shape)


def fold(unfolded: Node, slides: Sequence[SlidingWindow]) -> Node:
    """For each element of the input, the sum of the taps that fall on it. Any axes may follow the taps.

    The loop runs over blocks and phases, so no index needs a division, and without overlap there is no sum.
    """
    rank = len(slides)

    def holders(index: Sequence[Dim]) -> list[tuple[Dim, Dim, list[Dim]]]:
        return list(map(SlidingWindow.holder, slides, index[::2], index[1::2], index[2 * rank :]))

    def source(batch: Dim, *index: Dim) -> list[Dim]:
        windows, offsets, _ = zip(*holders(index))
        return [batch, *windows, *offsets, *index[3 * rank :]]

    def held(batch: Dim, *index: Dim) -> list[Dim]:
        return [margin for _, _, margins in holders(index) for margin in margins]

    grid = [size for slide in slides for size in (slide.blocks, slide.stride)]
    shape = [unfolded.shape[0], *grid, *[slide.overlap for slide in slides], *unfolded.shape[2 * rank + 1 :]]
    parts = prim.view(unfolded, shape, source, held)
    return join_blocks(prim.reduce("add", parts, range(2 * rank + 1, 3 * rank + 1)), slides)


def join_blocks(x: Node, slides: Sequence[SlidingWindow]) -> Node:
    """From [batch, blocks, phases, blocks, phases, ..., *rest] to [batch, *space, *rest], without the padding."""
    batch, rest = x.shape[0], x.shape[2 * len(slides) + 1 :]
    padded = prim.reshape(x, [batch, *[slide.blocks * slide.stride for slide in slides], *rest])
    starts = [0, *[slide.before % slide.stride for slide in slides], *[0] * len(rest)]
    return prim.strided(padded, starts, [batch, *[slide.size for slide in slides], *rest])
