"""Writes each convolution as one matrix product, whose left operand is a view of its windows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.windows import SlidingWindow
from graphjit.compiler.passes.rewriting import rewrite
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import product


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
    return _matrix(prim.unfold(prim.copy(padded) if padded.prim is Prim.VIEW else padded, inside), len(slides) + 1)


def _as_product(node: Node, x: Node, other: Node) -> Node:
    patches = _patches(x, node.slides)
    left = prim.transposed(patches) if node.to_filter else patches
    return prim.reshape(prim.matmul(left, _matrix(other, other.rank - 1)), node.shape)


def convolve_directly(program: Program) -> Program:
    return rewrite(program, Prim.CONVOLVE, _as_product, lambda node: not node.in_tiles)
