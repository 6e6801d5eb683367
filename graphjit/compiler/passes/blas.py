"""Sends large products and convolutions to cuBLAS, on a back end that has the routine for it.

Small and narrow ones stay with generated kernels, where an epilogue needs no launch of its own.
"""

from __future__ import annotations

import os
from collections.abc import Sequence

from graphjit.compiler import prim
from graphjit.compiler.backend import Backend
from graphjit.compiler.ir.dtypes import FLOAT16, FLOAT32
from graphjit.compiler.ir.nodes import Node, storage
from graphjit.compiler.ir.primitives import Native, Prim, Routine
from graphjit.compiler.ir.program import Program
from graphjit.compiler.passes.rewriting import Rewriter, rewrite
from graphjit.compiler.schedule.operands import Strided, Windows, operands
from graphjit.kernels import symbolic
from graphjit.kernels.cuda import blas
from graphjit.kernels.symbolic import Dim, Shape, axes_of, estimate, flatten, product

# These have not been tuned on a GPU. A narrower product is bound by memory, and a smaller one by its launch.
_LEAST_SIDE, _LEAST_MULTIPLICATIONS = 32, 1 << 24
_LARGEST_WINDOW = 1 << 17  # elements; one must fit in scratch memory


def has_blas(backend: Backend) -> bool:
    return blas.ROUTINE in backend.routines


def _is_large(batch: Dim, *sides: Dim) -> bool:
    return min(map(estimate, sides)) >= _LEAST_SIDE and estimate(batch * product(sides)) >= _LEAST_MULTIPLICATIONS


def _in_tf32(x: Node) -> bool:
    return x.dtype == FLOAT32 and os.environ.get("GRAPHJIT_TF32", "") not in ("", "0")


def _call(settings: blas.Product | blas.Convolution, inputs: Sequence[Node], shape: Shape, like: Node) -> Node:
    return like.program.add(Native(Routine(blas.ROUTINE, None, settings, (1, 1))), inputs, shape, like.dtype)


def _half(x: Node) -> Node | None:
    """The float16 tensor that `x` was widened from."""
    if x.prim in (Prim.VIEW, Prim.RESHAPE) and (source := _half(x.inputs[0])) is not None:
        return x.program.add(x.attrs, [source], x.shape, FLOAT16)
    is_widened = x.prim is Prim.MAP and x.function == "cast" and (x.inputs[0].dtype, x.dtype) == (FLOAT16, FLOAT32)
    return x.inputs[0] if is_widened else None


def _narrowest(a: Node, b: Node) -> tuple[Node, Node]:
    """Products of float16 are exact in float32, and tensor cores take them as they are."""
    left, right = _half(a), _half(b)
    return (a, b) if left is None or right is None else (left, right)


def _as_stored(x: Node, operand: Strided | Windows) -> tuple[Node, bool]:
    """The operand as [batch, rows, columns], and whether that is its transpose. It is a copy unless it is dense."""
    *batch, row, column = axes_of(x.shape)
    if isinstance(operand, Strided):
        for index, extents in ((batch, x.shape[:-2]), ([], ())):
            for order in (1, -1):
                sides, count = x.shape[-2:][::order], product(extents)
                in_order = operand.flat == flatten([*index, *[row, column][::order]], [*extents, *sides])
                if in_order and operand.source.size == count * product(sides):
                    return prim.reshape(operand.source, [count, *sides]), order == -1
    return prim.reshape(x, [product(x.shape[:-2]), *x.shape[-2:]]), False


def _is_large_product(node: Node) -> bool:
    a, left = node.inputs[0], operands(node)[0]
    if isinstance(left, Windows) and estimate(a.size) > estimate(left.source.size):
        return False  # a copy of all the windows could exhaust memory
    return _is_large(product(node.shape[:-2]), *a.shape[-2:], node.shape[-1])


def _product(node: Node, wide_a: Node, wide_b: Node) -> Node:
    inputs = _narrowest(wide_a, wide_b)
    layouts = operands(wide_a.program.add(node.attrs, inputs, node.shape, node.dtype))
    (a, transpose_a), (b, transpose_b) = map(_as_stored, inputs, layouts)
    shape = (product(node.shape[:-2]), *node.shape[-2:])
    return prim.reshape(_call(blas.Product(transpose_a, transpose_b, _in_tf32(a)), [a, b], shape, wide_a), node.shape)


def _is_large_convolution(node: Node) -> bool:
    filters, results = (node, node.inputs[1]) if node.to_filter else (node.inputs[1], node)
    depth = product(filters.shape[:-1])
    if all(slide.taps == slide.stride == 1 and slide.before == slide.after == 0 for slide in node.slides):
        return False  # its windows are the images themselves, so it becomes a plain product
    fits = isinstance(depth, int) and depth <= _LARGEST_WINDOW
    return fits and _is_large(1, product(results.shape[:-1]), depth, results.shape[-1])


def _convolution(node: Node, wide: Node, other: Node) -> Node:
    images, other = _narrowest(wide, other)
    # Settings hold only numbers, so padding that follows from unknown sizes is written out.
    written = [0 if isinstance(slide.before, int) else slide.before for slide in node.slides]
    before = tuple(slide.before if isinstance(slide.before, int) else 0 for slide in node.slides)
    sizes = [symbolic.maximum(size + extra, 0) for size, extra in zip(images.shape[1:], written)]
    margins = [(extra, new - extra - old) for extra, new, old in zip(written, sizes, images.shape[1:])]
    images = prim.pad(images, [(0, 0), *margins, (0, 0)])
    strides, dilations = zip(*[(slide.stride, slide.dilation) for slide in node.slides])
    settings = blas.Convolution(node.to_filter, strides, dilations, before, _in_tf32(images))
    return _call(settings, [images, other], node.shape, wide)


def _is_call(node: Node) -> bool:
    return node.prim is Prim.NATIVE and node.routine.name == blas.ROUTINE


def _with_updates_copied(program: Program) -> Program:
    """cuBLAS runs even after a check has failed, so it must not write into a variable."""
    if not any(_is_call(storage(value)) for value in program.updates.values()):
        return program
    rewriter = Rewriter(program)
    rewriter.visit(rewriter.nodes)
    made = rewriter.finish()
    made.updates = {slot: prim.copy(x) if _is_call(storage(x)) else x for slot, x in made.updates.items()}
    return made


def convolve_in_blas(program: Program) -> Program:
    return _with_updates_copied(rewrite(program, Prim.CONVOLVE, _convolution, _is_large_convolution))


def multiply_in_blas(program: Program) -> Program:
    return _with_updates_copied(rewrite(program, Prim.MATMUL, _product, _is_large_product))
