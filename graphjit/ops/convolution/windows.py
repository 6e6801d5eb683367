"""Windows that slide over the spatial axes of a [batch, *space, channels] node, as index arithmetic.

`unfold` is a view of every window, and `fold` is its transpose, written as a gather. Both work for any number of
spatial axes, and keep the channels innermost.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim


@dataclass(frozen=True)
class SlidingWindow:
    """Along one axis of `size` elements, `count` windows of `taps` elements each."""

    size: Dim
    count: Dim
    taps: int
    stride: int
    dilation: int
    before: Dim  # how far the first window reaches outside
    after: Dim  # at least how far the last one does

    def position(self, window: Dim, tap: Dim) -> Dim:
        return window * self.stride + tap * self.dilation - self.before

    def margins(self, window: Dim, tap: Dim) -> list[Dim]:
        """Dims that are all non-negative unless the tap lies in the padding."""
        position = self.position(window, tap)
        return [position] * (self.before != 0) + [self.size - 1 - position] * (self.after != 0)

    def nearest(self, window: Dim, tap: Dim) -> Dim:
        """The tap's position, moved out of the padding to the edge."""
        position = self.position(window, tap)
        position = position if self.before == 0 else symbolic.maximum(position, 0)
        return position if self.after == 0 else symbolic.minimum(position, self.size - 1)

    # Seen from the input, the padded axis is cut into blocks of `stride` elements, each starting where a window does.
    # An element's place in its block is its phase, which decides the taps that can fall on it.

    @property
    def blocks(self) -> Dim:
        """How many blocks hold more than padding."""
        return symbolic.maximum(symbolic.ceildiv(self.before % self.stride + self.size, self.stride), 0)

    @property
    def first_block(self) -> Dim:
        return self.before // self.stride

    @property
    def overlap(self) -> int:
        """How many windows may hold one element."""
        return self.taps if self.stride == 1 else (self.taps - 1) * self.dilation // self.stride + 1

    def holder(self, block: Dim, phase: Dim, number: Dim) -> tuple[Dim, Dim, list[Dim]]:
        """One of the `overlap` windows that may hold an element, its tap there, and Dims that are >= 0 if it does."""
        offset = number * self.dilation if self.stride == 1 else phase + number * self.stride
        window, tap = self.first_block + block - offset // self.stride, offset // self.dilation
        return window, tap, [window, self.count - 1 - window, self.taps - 1 - tap, -(offset % self.dilation)]


def counts(slides: Sequence[SlidingWindow]) -> list[Dim]:
    return [slide.count for slide in slides]


def taps(slides: Sequence[SlidingWindow]) -> list[int]:
    return [slide.taps for slide in slides]


def tap_axes(slides: Sequence[SlidingWindow]) -> range:
    """Where the taps are in the result of `unfold`."""
    return range(len(slides) + 1, 2 * len(slides) + 1)


def unfold(x: Node, slides: Sequence[SlidingWindow], repeat_edges: bool = False) -> Node:
    """[batch, *windows, *taps, channels]. The padding is zero, or else repeats the nearest element."""
    rank, place = len(slides), SlidingWindow.nearest if repeat_edges else SlidingWindow.position

    def source(batch: Dim, *index: Dim) -> list[Dim]:
        return [batch, *map(place, slides, index, index[rank:]), index[-1]]

    def inside(batch: Dim, *index: Dim) -> list[Dim]:
        return [margin for margins in map(SlidingWindow.margins, slides, index, index[rank:]) for margin in margins]

    shape = [x.shape[0], *counts(slides), *taps(slides), x.shape[-1]]
    return prim.view(x, shape, source, None if repeat_edges else inside)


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
