"""Picks the 3×3 convolutions that Winograd's algorithm speeds up. `kernels.cpu.winograd` describes it."""

from __future__ import annotations

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Convolve, Prim, Routine
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.compiler.schedule.keeping import Steady
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, ceildiv, estimate, product

_FEWEST_CHANNELS = 16  # from here on, the products save more than the transforms cost
_MOST_PIXEL_BYTES = 8 << 10  # a few tiles must fit the routine's scratch memory
_TYPICAL_BATCH = 16
_FEWEST_TILES, _FEWEST_TILES_IF_KEPT = 128, 16  # that earn the transform of a filter, or reading a kept one
_TILES_IN_A_PART, _MOST_PARTS, _MOST_PARTIAL_SUMS = 512, 64, 1 << 17
_TRANSFORM_FILTER = Routine("transform_filter", costs=(0, 8))


def _tiles(node: Node) -> Dim:
    return node.inputs[0].shape[0] * product(ceildiv(slide.count, 2) for slide in node.slides)


def _convolve(x: Node, filters: Node, node: Node, backend: Backend) -> Node:
    channels, outputs = filters.shape[-2:]
    width = backend.panel_width(estimate(outputs), x.dtype.itemsize)
    shape = 16, ceildiv(outputs, width), channels, width
    inputs = [x, filters, prim.native(_TRANSFORM_FILTER, [prim.unfolded(filters)], shape, x.dtype, 0)]
    return x.program.add(Convolve(node.slides, in_tiles=True), inputs, (product(node.shape[:-1]), outputs), x.dtype)


def _filter_gradient(x: Node, y: Node, node: Node) -> Node:
    """Threads share out the tiles if the filter is small, in parts that follow from the sizes alone."""
    most = min(_MOST_PARTIAL_SUMS // estimate(node.size) & -2, _MOST_PARTS)
    parts = symbolic.maximum(symbolic.minimum(ceildiv(_tiles(node), 2 * _TILES_IN_A_PART) * 2, most), 1) if most else 1
    attrs, shape = Convolve(node.slides, True, in_tiles=True), (9 * x.shape[-1], y.shape[-1])
    if parts == 1:
        return x.program.add(attrs, [x, y], shape, x.dtype)
    return prim.reduce("add", x.program.add(attrs, [x, y], (parts, *shape), x.dtype), [0])


def use_winograd(program: Program, backend: Backend) -> Program:
    steady = Steady(program.updates)

    def pays(node: Node) -> bool:
        (x, other), slides = node.inputs, node.slides
        if len(slides) != 2 or any((slide.taps, slide.stride, slide.dilation) != (3, 1, 1) for slide in slides):
            return False
        fitting = range(_FEWEST_CHANNELS, _MOST_PIXEL_BYTES // node.dtype.itemsize + 1)
        channels = x.shape[-1], node.shape[-1]
        if node.dtype.kind != "f" or not all(isinstance(count, int) and count in fitting for count in channels):
            return False
        is_kept = not node.to_filter and node.program is program and other in steady
        has_tiles = estimate(_tiles(node), _TYPICAL_BATCH) >= (_FEWEST_TILES_IF_KEPT if is_kept else _FEWEST_TILES)
        return has_tiles and all(estimate(slide.count) not in (1, 3) for slide in slides)

    def in_tiles(node: Node, x: Node, other: Node) -> Node:
        result = _filter_gradient(x, other, node) if node.to_filter else _convolve(x, other, node, backend)
        return prim.reshape(result, node.shape)

    return rewrite(program, Prim.CONVOLVE, in_tiles, pays)
