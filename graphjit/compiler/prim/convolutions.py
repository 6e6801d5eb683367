"""Nodes over sliding windows. Images are [batch, *space, channels], and a filter is [*taps, channels, outputs]."""

from __future__ import annotations

from collections.abc import Sequence

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Convolve
from graphjit.compiler.ir.windows import SlidingWindow, counts, taps
from graphjit.compiler.prim.core import make
from graphjit.compiler.prim.movement import view
from graphjit.kernels.symbolic import Dim


def unfold(x: Node, slides: Sequence[SlidingWindow], repeat_edges: bool = False) -> Node:
    """[batch, *windows, *taps, channels]. The padding is zero, or else repeats the nearest element."""
    rank, place = len(slides), SlidingWindow.nearest if repeat_edges else SlidingWindow.position

    def source(batch: Dim, *index: Dim) -> list[Dim]:
        return [batch, *map(place, slides, index, index[rank:]), index[-1]]

    def inside(batch: Dim, *index: Dim) -> list[Dim]:
        return [margin for margins in map(SlidingWindow.margins, slides, index, index[rank:]) for margin in margins]

    shape = [x.shape[0], *counts(slides), *taps(slides), x.shape[-1]]
    return view(x, shape, source, None if repeat_edges else inside)


def convolve(x: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
    """The caller has made sure that the shapes fit, and that the dtype is one that kernels compute in."""
    return make(Convolve(tuple(slides)), [x, filters], (x.shape[0], *counts(slides), filters.shape[-1]), x.dtype)


def filter_gradient(x: Node, y: Node, slides: Sequence[SlidingWindow]) -> Node:
    """The transpose of `convolve` in its filter. `y` has the shape of that function's result."""
    return make(Convolve(tuple(slides), True), [x, y], (*taps(slides), x.shape[-1], y.shape[-1]), x.dtype)
