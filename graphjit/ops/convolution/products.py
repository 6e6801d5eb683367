"""The arithmetic of a convolution and of its two transposes, on channels-last nodes whose shapes have been checked.

`x` is the input, `y` has the output's shape, and a filter is [*taps, channels, outputs].
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, product
from graphjit.ops.convolution.windows import (
    SlidingWindow,
    counts,
    fold,
    for_each_tap,
    join_blocks,
    tap_axes,
    taps,
    unfold,
)

_FEW_CHANNELS = 8  # as the columns of a product, fewer would fill under half a vector


def _matrix(x: Node, row_axes: int) -> Node:
    return prim.reshape(x, [product(x.shape[:row_axes]), product(x.shape[row_axes:])])


def _patches(x: Node, slides: Sequence[SlidingWindow]) -> Node:
    """A row for each window. With the padding written out once, a product reads the windows in place."""
    margins = [(symbolic.maximum(slide.before, 0), slide.after) for slide in slides]
    padded = prim.pad(x, [(0, 0), *margins, (0, 0)])
    inside = [
        replace(slide, size=size, before=slide.before - before, after=0)
        for slide, size, (before, _) in zip(slides, padded.shape[1:], margins)
    ]
    return _matrix(unfold(prim.copy(padded) if padded.prim is Prim.VIEW else padded, inside), len(slides) + 1)


class Dense:
    """Every output channel sees every input channel: matrix products."""

    @staticmethod
    def outputs(channels: Dim, columns: Dim) -> Dim:
        return columns

    @staticmethod
    def forward(x: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        rows = prim.matmul(_patches(x, slides), _matrix(filters, filters.rank - 1))
        return prim.reshape(rows, [x.shape[0], *counts(slides), filters.shape[-1]])

    @staticmethod
    def to_filter(x: Node, y: Node, slides: Sequence[SlidingWindow], columns: Dim) -> Node:
        rows = prim.matmul(prim.permute(_patches(x, slides), [1, 0]), _matrix(y, y.rank - 1))
        return prim.reshape(rows, [*taps(slides), x.shape[-1], columns])

    @staticmethod
    def to_input(y: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        irregular = any(slide.stride > 1 and slide.dilation > 1 for slide in slides)
        if irregular or symbolic.estimate(filters.shape[-2]) < _FEW_CHANNELS:
            # With the taps among its columns the product is wide, and few channels keep its result small.
            rows = prim.matmul(_matrix(y, y.rank - 1), prim.permute(_matrix(filters, filters.rank - 1), [1, 0]))
            return fold(prim.reshape(rows, [*y.shape[:-1], *filters.shape[:-1]]), slides)
        return join_blocks(_by_phases(y, filters, slides, []), slides)


def _by_phases(y: Node, filters: Node, slides: Sequence[SlidingWindow], chosen: list[range]) -> Node:
    """The input's gradient as [batch, blocks, phases, ..., channels], for the phases chosen on the leading axes.

    Phases that are reached by equally many taps see the same windows, so they share one product of stride 1. An axis
    has at most two such groups, and no inserted zero is multiplied.
    """
    if len(chosen) == len(slides):
        return _phase_product(y, filters, slides, chosen)
    slide = slides[len(chosen)]
    cut = slide.taps % slide.stride
    groups = [phases for phases in (range(cut), range(cut, slide.stride)) if phases]
    return prim.concat([_by_phases(y, filters, slides, [*chosen, phases]) for phases in groups], 2 * len(chosen) + 2)


def _phase_product(y: Node, filters: Node, slides: Sequence[SlidingWindow], phases: Sequence[range]) -> Node:
    rank, (channels, outputs) = len(slides), filters.shape[-2:]
    reverse = []
    for slide, group in zip(slides, phases):
        reaching = len(range(group.start, slide.taps, slide.stride))
        before = (reaching - 1) * slide.dilation - slide.first_block
        after = symbolic.maximum(slide.first_block + slide.blocks - slide.count, 0)
        reverse.append(SlidingWindow(slide.count, slide.blocks, reaching, 1, slide.dilation, before, after))

    def source(*index: Dim) -> list[Dim]:
        places = zip(slides, phases, reverse, index, index[rank + 1 :])
        flipped = [group.start + phase + (back.taps - 1 - tap) * s.stride for s, group, back, tap, phase in places]
        return [*flipped, index[-1], index[rank]]

    widths = [len(group) for group in phases]
    weights = prim.view(filters, [*taps(reverse), outputs, *widths, channels], source)
    rows = prim.matmul(_patches(y, reverse), _matrix(weights, rank + 1))
    grid = prim.reshape(rows, [y.shape[0], *counts(reverse), *widths, channels])
    return prim.permute(grid, [0, *[axis for k in range(1, rank + 1) for axis in (k, rank + k)], 2 * rank + 1])


class Depthwise:
    """Each input channel has outputs of its own: broadcast products and sums."""

    @staticmethod
    def outputs(channels: Dim, columns: Dim) -> Dim:
        return channels * columns

    @staticmethod
    def forward(x: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        y = prim.reduce("add", prim.expand_dims(unfold(x, slides), -1) * filters, tap_axes(slides))
        return _merge_channels(y)

    @staticmethod
    def to_filter(x: Node, y: Node, slides: Sequence[SlidingWindow], columns: Dim) -> Node:
        spread = for_each_tap(prim.reshape(y, [*y.shape[:-1], x.shape[-1], columns]), slides)
        return prim.reduce("add", prim.expand_dims(unfold(x, slides), -1) * spread, range(len(slides) + 1))

    @staticmethod
    def to_input(y: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        each = fold(for_each_tap(y, slides) * _merge_channels(filters), slides)
        return prim.reduce("add", prim.reshape(each, [*each.shape[:-1], *filters.shape[-2:]]), [each.rank])


def _merge_channels(x: Node) -> Node:
    return prim.reshape(x, [*x.shape[:-2], product(x.shape[-2:])])
