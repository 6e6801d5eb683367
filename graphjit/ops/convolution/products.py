"""The arithmetic of a convolution and of its two transposes, on channels-last nodes whose shapes have been checked.

`x` is the input, `y` has the output's shape, and a filter is [*taps, channels, outputs].
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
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
_MOST_UNROLLED_TAPS = 25


def _matrix(x: Node, row_axes: int) -> Node:
    return prim.reshape(x, [product(x.shape[:row_axes]), product(x.shape[row_axes:])])


class Dense:
    """Every output channel sees every input channel."""

    @staticmethod
    def outputs(channels: Dim, columns: Dim) -> Dim:
        return columns

    @staticmethod
    def forward(x: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        return prim.convolve(x, filters, slides)

    @staticmethod
    def to_filter(x: Node, y: Node, slides: Sequence[SlidingWindow], columns: Dim) -> Node:
        return prim.filter_gradient(x, y, slides)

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


def _reversed(slide: SlidingWindow, reaching: int) -> SlidingWindow:
    """For each block of the input, a window over the results that so many taps lead to."""
    before = (reaching - 1) * slide.dilation - slide.first_block
    after = symbolic.maximum(slide.first_block + slide.blocks - slide.count, 0)
    return SlidingWindow(slide.count, slide.blocks, reaching, 1, slide.dilation, before, after)


def _phase_product(y: Node, filters: Node, slides: Sequence[SlidingWindow], phases: Sequence[range]) -> Node:
    rank, (channels, outputs) = len(slides), filters.shape[-2:]
    reverse = [_reversed(s, len(range(group.start, s.taps, s.stride))) for s, group in zip(slides, phases)]

    def source(*index: Dim) -> list[Dim]:
        places = zip(slides, phases, reverse, index, index[rank + 1 :])
        flipped = [group.start + phase + (back.taps - 1 - tap) * s.stride for s, group, back, tap, phase in places]
        return [*flipped, index[-1], index[rank]]

    widths = [len(group) for group in phases]
    weights = prim.view(filters, [*taps(reverse), outputs, *widths, channels], source)
    rows = prim.convolve(y, prim.reshape(weights, [*weights.shape[: rank + 1], product(widths) * channels]), reverse)
    grid = prim.reshape(rows, [y.shape[0], *counts(reverse), *widths, channels])
    return prim.permute(grid, [0, *[axis for k in range(1, rank + 1) for axis in (k, rank + k)], 2 * rank + 1])


class Depthwise:
    """Each input channel has outputs of its own: broadcast products and sums."""

    @staticmethod
    def outputs(channels: Dim, columns: Dim) -> Dim:
        return channels * columns

    @staticmethod
    def forward(x: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        terms = prim.expand_dims(unfold(x, slides), -1), filters
        if product(taps(slides)) > _MOST_UNROLLED_TAPS:
            return _merge_channels(prim.reduce("add", terms[0] * filters, tap_axes(slides)))
        return _merge_channels(_sum_over_taps(*terms, taps(slides)))

    @staticmethod
    def to_filter(x: Node, y: Node, slides: Sequence[SlidingWindow], columns: Dim) -> Node:
        spread = for_each_tap(prim.reshape(y, [*y.shape[:-1], x.shape[-1], columns]), slides)
        return prim.reduce("add", prim.expand_dims(unfold(x, slides), -1) * spread, range(len(slides) + 1))

    @staticmethod
    def to_input(y: Node, filters: Node, slides: Sequence[SlidingWindow]) -> Node:
        if all(slide.stride == 1 for slide in slides) and filters.shape[-1] == 1:
            flips = [-1] * len(slides) + [1, 1]
            starts = [*[slide.taps - 1 for slide in slides], 0, 0]
            reverse = [_reversed(slide, slide.taps) for slide in slides]
            return Depthwise.forward(y, prim.strided(filters, starts, filters.shape, flips), reverse)
        each = fold(for_each_tap(y, slides) * _merge_channels(filters), slides)
        return prim.reduce("add", prim.reshape(each, [*each.shape[:-1], *filters.shape[-2:]]), [each.rank])


def _sum_over_taps(windows: Node, filters: Node, sizes: Sequence[int]) -> Node:
    """Written out term by term, the sum is elementwise: it stays in registers, and fuses with what follows."""
    rank = len(sizes)

    def term(tap: tuple[int, ...]) -> Node:
        shape = [*windows.shape[: rank + 1], *windows.shape[-2:]]
        seen = prim.view(windows, shape, lambda *index: [*index[:-2], *tap, *index[-2:]])
        return seen * prim.view(filters, filters.shape[-2:], lambda *index: [*tap, *index])

    return functools.reduce(operator.add, map(term, itertools.product(*map(range, sizes))))


def _merge_channels(x: Node) -> Node:
    return prim.reshape(x, [*x.shape[:-2], product(x.shape[-2:])])
