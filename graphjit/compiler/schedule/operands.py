"""How a matrix product reads its operands: in place through strides, through tables of offsets, or from a copy."""

from __future__ import annotations

from typing import NamedTuple

from graphjit.compiler.ir.nodes import Node, storage
from graphjit.compiler.ir.primitives import Prim, View
from graphjit.kernels import loops, symbolic
from graphjit.kernels.symbolic import Dim, estimate, product

_MOST_VIEWS = 16


class Strided(NamedTuple):
    source: Node
    flat: Dim  # the index into the source, over `axes_of` the operand's shape; linear in its last two axes
    panel: int = 0  # as for `loops.Matrix`


class Windows(NamedTuple):
    """Rows and columns that each run over several axes of the source, as a convolution's do. They are read in place."""

    source: Node
    flat: Dim  # the index into the source, over `axes_of` all the extents; no term mixes slow and fast axes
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
        elif x.prim is Prim.VIEW and not x.conditions:
            index = [at_index(dim, x, index) for dim in x.indices]
        else:
            break
        x = x.inputs[0]
    flat = symbolic.flatten(index, x.shape)
    steps = [symbolic.stride(flat, atom) for axis in axes[-2:] if (atom := symbolic.sole_atom(axis))]
    if all(step is not None and all(map(loops.is_size, symbolic.leaves(step))) for step in steps):
        return Strided(storage(x), flat)
    return None


def _windows(x: Node) -> Windows | None:
    transposed = x.prim is Prim.VIEW and x.rank == 2 and x.attrs == View(tuple(symbolic.axes_of(x.shape)[::-1]))
    matrix = x.inputs[0] if transposed else x
    if matrix.rank != 2 or matrix.prim is not Prim.RESHAPE or matrix.inputs[0].prim is not Prim.VIEW:
        return None
    view = matrix.inputs[0]
    extents = [size for size in view.shape if size != 1]
    cut = next((k for k in range(1, len(extents)) if product(extents[:k]) == matrix.shape[0]), None)
    if cut is None or view.conditions or x.shape != matrix.shape[:: -1 if transposed else 1]:
        return None
    axes, source = symbolic.axes_of(extents), view.inputs[0]
    remaining = iter(axes)
    position = [0 if size == 1 else next(remaining) for size in view.shape]
    flat = symbolic.flatten([at_index(dim, view, position) for dim in view.indices], source.shape)
    slow, fast = (frozenset().union(*map(symbolic.leaves, part)) for part in (axes[:cut], axes[cut:]))
    for monomial in flat.terms if isinstance(flat, symbolic.Expr) else ():
        if any(atom.leaves & slow for atom in monomial) and any(atom.leaves & fast for atom in monomial):
            return None
    return Windows(storage(source), flat, extents[:cut], extents[cut:], transposed)


def operands(matmul: Node) -> tuple[Strided | Windows, Strided]:
    a, b = matmul.inputs
    left = _strided(a) or _windows(a) or _copied(a)
    if matmul.form == "packed":
        (*batch, k, j), packed = symbolic.axes_of(b.shape), b.inputs[0]
        (depth, width), start = packed.shape[-2:], symbolic.flatten([*batch, 0, 0, 0], packed.shape)
        return left, Strided(packed, start + k * width + j * depth, estimate(width))
    return left, _strided(b) or _copied(b)


def sources(node: Node) -> list[Node]:
    """For each input of a product or a convolution, the stored node that it is read from."""
    return list(map(storage, node.inputs)) if node.prim is Prim.CONVOLVE else [x.source for x in operands(node)]


def _copied(x: Node) -> Strided:
    return Strided(storage(x), symbolic.flatten(symbolic.axes_of(x.shape), x.shape))
