"""How a matrix product reads its operands: in place through strides, window by window, or from a copy."""

from __future__ import annotations

from typing import NamedTuple

from graphjit.compiler.expansion import storage
from graphjit.compiler.nodes import Node, Prim
from graphjit.kernels import loops, symbolic
from graphjit.kernels.symbolic import Dim, product

_MOST_VIEWS = 16
_SHORTEST_RUN, _LONGEST_RUN = 8, 64  # elements that are gathered at once, where a longer axis must be cut


class Strided(NamedTuple):
    source: Node
    flat: Dim  # the index into the source, over `axes_of` the operand's shape; linear in its last two axes


class Windows(NamedTuple):
    """Overlapping or padded windows, as of a convolution. The kernel gathers a block of them at a time, in cache."""

    source: Node
    slow: list[Dim]  # the extents that one axis of the matrix is made of
    fast: list[Dim]  # and those of the other, along which the source is nearly contiguous
    transposed: bool  # whether the slow axis is the depth


def at_index(dim: Dim, node: Node, index: list[Dim]) -> Dim:
    """One of a node's Dims over its own axes, at the given position."""
    return symbolic.at_position(dim, node.shape, index)


def _strided(x: Node) -> Strided | None:
    axes = index = symbolic.axes_of(x.shape)
    for _ in range(_MOST_VIEWS):
        if x.prim is Prim.RESHAPE:
            index = symbolic.unflatten(symbolic.flatten(index, x.shape), x.inputs[0].shape)
        elif x.prim is Prim.VIEW and not x.attrs[1]:
            index = [at_index(dim, x, index) for dim in x.attrs[0]]
        else:
            break
        x = x.inputs[0]
    flat = symbolic.flatten(index, x.shape)
    steps = [symbolic.stride(flat, atom) for axis in axes[-2:] if (atom := symbolic.sole_atom(axis))]
    if all(step is not None and all(map(loops.is_size, symbolic.leaves(step))) for step in steps):
        return Strided(storage(x), flat)
    return None


def _windows(x: Node) -> Windows | None:
    transposed = x.prim is Prim.VIEW and x.rank == 2 and x.attrs == (tuple(symbolic.axes_of(x.shape)[::-1]), ())
    matrix = x.inputs[0] if transposed else x
    if matrix.rank != 2 or matrix.prim is not Prim.RESHAPE or matrix.inputs[0].prim is not Prim.VIEW:
        return None
    view = matrix.inputs[0]
    extents = [size for size in view.shape if size != 1]
    cut = next((k for k in range(1, len(extents)) if product(extents[:k]) == matrix.shape[0]), None)
    last = extents[-1]
    if cut is None or not isinstance(last, int) or x.shape != matrix.shape[:: -1 if transposed else 1]:
        return None
    if last > _LONGEST_RUN:
        run = next((n for n in range(_LONGEST_RUN, _SHORTEST_RUN - 1, -1) if last % n == 0), None)
        if run is None:
            return None
        extents[-1:] = last // run, run
    return Windows(storage(view.inputs[0]), extents[:cut], extents[cut:], transposed)


def operands(matmul: Node) -> tuple[Strided | Windows, Strided]:
    a, b = matmul.inputs
    left = _strided(a)
    if left is None or left.source.prim is Prim.VIEW:  # padded windows are strided only once they are copied out
        return _windows(a) or left or _copied(a), _strided(b) or _copied(b)
    return left, _strided(b) or _copied(b)


def _copied(x: Node) -> Strided:
    return Strided(storage(x), symbolic.flatten(symbolic.axes_of(x.shape), x.shape))
