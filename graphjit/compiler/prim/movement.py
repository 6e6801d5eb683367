"""Nodes that move elements and compute nothing. All but concat, gather and scatter are index arithmetic."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Check, Concat, Failure, Gather, Index, Map, Prim, Reshape, View
from graphjit.compiler.ir.program import Program
from graphjit.compiler.prim.core import (
    assume,
    constant,
    fail,
    from_sizes,
    make,
    repeated,
    require,
    running_totals,
    splat,
    zero,
)
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim, Expr, Shape, axes_of, equal


def _shape(sizes: Sequence[Dim]) -> Shape:
    return tuple(size if isinstance(size, Expr) else int(size) for size in sizes)


def full(program: Program, shape: Sequence[Dim], value: Any, dtype: Any) -> Node:
    return splat(constant(program, value, dtype), _shape(shape))


def zeros(program: Program, shape: Sequence[Dim], dtype: Any) -> Node:
    return full(program, shape, zero(np.dtype(dtype)), dtype)


def from_index(program: Program, shape: Sequence[Dim], element: Callable[..., Dim], dtype: Any) -> Node:
    """The integer tensor whose element at (i, j, ...) is `element(i, j, ...)`, a Dim."""
    shape = _shape(shape)
    value = element(*axes_of(shape))
    if 0 in shape:
        return zeros(program, shape, dtype)
    if all(isinstance(leaf, symbolic.Symbol) for leaf in symbolic.leaves(value)):
        return splat(from_sizes(program, value, dtype), shape)
    if len(shape) == 1 and isinstance(shape[0], int) and shape[0] <= 32:  # lists of axes must fold
        return from_sizes(program, [element(i) for i in range(shape[0])], dtype)
    return program.add(Index(value), (), shape, np.dtype(dtype))


def iota(program: Program, shape: Sequence[Dim], axis: int, dtype: Any) -> Node:
    """Each element's position along `axis`."""
    return from_index(program, shape, lambda *index: index[axis], dtype)


def reshape(x: Node, shape: Sequence[Dim]) -> Node:
    """The caller has made sure that the number of elements stays."""
    shape = _shape(shape)
    if shape == x.shape:
        return x
    if x.prim is Prim.RESHAPE:
        return reshape(x.inputs[0], shape)
    if (scalar := repeated(x)) is not None:
        return splat(scalar, shape)
    wide = [size for size in shape if size != 1]
    if x.prim is Prim.VIEW and wide == [size for size in x.shape if size != 1]:  # only axes of size 1 come and go
        moved = iter([axis for axis, size in zip(axes_of(shape), shape) if size != 1])
        return _view(x, shape, [0 if size == 1 else next(moved) for size in x.shape], ())
    return make(Reshape(), [x], shape, x.dtype)


def view(
    x: Node,
    shape: Sequence[Dim],
    index: Callable[..., Sequence[Dim]],
    where: Callable[..., Sequence[Dim]] | None = None,
) -> Node:
    """The tensor whose element at (i, j, ...) is `x[index(i, j, ...)]`.

    Indices are Dims: `+ - * // %`, `symbolic.minimum` and `symbolic.maximum` work on them. `where` gives Dims that
    must all be >= 0, or else the element is zero. The caller has made sure that every other index is in range.
    """
    shape = _shape(shape)
    axes = axes_of(shape)
    return _view(x, shape, index(*axes), where(*axes) if where else ())


def _view(x: Node, shape: Shape, index: Sequence[Dim], conditions: Sequence[Dim]) -> Node:
    if 0 in shape or 0 in x.shape:
        return zeros(x.program, shape, x.dtype)
    if x.program.root.checks_views:
        _check_inside(x, shape, index, conditions)
    if x.prim is Prim.VIEW:  # a view of a view is one view
        parts = x.indices, x.conditions
        inner, more = ([symbolic.at_position(dim, x.shape, index) for dim in dims] for dims in parts)
        x, index, conditions = x.inputs[0], inner, [*conditions, *more]
    index = _shape([0 if size == 1 else i for i, size in zip(index, x.shape, strict=True)])
    conditions = _shape([c for c in dict.fromkeys(conditions) if not symbolic.nonnegative(c)])
    if any(symbolic.nonnegative(-c - 1) for c in conditions):
        return zeros(x.program, shape, x.dtype)
    if not conditions:
        if (scalar := repeated(x)) is not None:
            return splat(scalar, shape)
        if _keeps_order(x, shape, index):
            return reshape(x, shape)
        if x.prim is Prim.CONCAT and (piece := _within_one_piece(x, shape, index)) is not None:
            return piece
    return make(View(index, conditions), [x], shape, x.dtype)


def _check_inside(x: Node, shape: Shape, index: Sequence[Dim], conditions: Sequence[Dim]) -> None:
    """Fails the run if the view reads outside its tensor, which is a fault in the op that made it."""
    margins = [margin for i, size in zip(index, x.shape) if size != 1 for margin in (i, size - 1 - i)]
    if not (margins := [margin for margin in margins if not symbolic.nonnegative(margin)]):
        return
    program, outside = x.program, -1 - functools.reduce(symbolic.minimum, margins)
    read = functools.reduce(symbolic.minimum, conditions, outside)  # not negative where it reads outside
    bad = from_index(program, shape, lambda *i: symbolic.at_position(read, shape, i), np.int64) >= 0
    if bad.prim is not Prim.CONST or bad.value.any():
        cause = f"a view with indices {list(index)} reads outside a tensor of shape {list(x.shape)}"
        program.add(Check(Failure(errors.InternalError, lambda: cause, (), program.origin)), [bad], (), bad.dtype)


def _keeps_order(x: Node, shape: Shape, index: Sequence[Dim]) -> bool:
    same_size = symbolic.product(shape) == x.size
    return same_size and symbolic.flatten(index, x.shape) == symbolic.flatten(axes_of(shape), shape)


def _within_one_piece(joined: Node, shape: Shape, index: Sequence[Dim]) -> Node | None:
    axis, starts = joined.axis, joined.starts
    for piece, start in zip(joined.inputs, starts):
        position = index[axis] - start
        if not symbolic.nonnegative(position):
            break
        if symbolic.nonnegative(piece.shape[axis] - 1 - position):
            return _view(piece, shape, [*index[:axis], position, *index[axis + 1 :]], ())
    return None


def permute(x: Node, axes: Sequence[int]) -> Node:
    """Axis k of the result is axis `axes[k]` of x."""
    order = list(axes)
    if order == list(range(x.rank)):
        return x
    if x.prim is Prim.CONST:  # folding a view would look up each element by its index
        return constant(x.program, np.asarray(x.value.transpose(order), order="C"))
    return view(x, [x.shape[k] for k in order], lambda *i: [i[order.index(k)] for k in range(x.rank)])


def transposed(x: Node) -> Node:
    """Swaps the last two axes."""
    return permute(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def strided(x: Node, starts: Sequence[Dim], shape: Sequence[Dim], steps: Sequence[Dim] | None = None) -> Node:
    """A slice. The caller has made sure that it lies inside x."""
    strides = steps or [1] * x.rank
    return view(x, shape, lambda *index: [start + i * step for start, i, step in zip(starts, index, strides)])


def narrow(x: Node, axis: int, start: Dim, size: Dim) -> Node:
    """A slice along one axis. The caller has made sure that it lies inside x."""
    starts = [start if k == axis else 0 for k in range(x.rank)]
    return strided(x, starts, [size if k == axis else extent for k, extent in enumerate(x.shape)])


def pad(x: Node, paddings: Sequence[Sequence[Dim]]) -> Node:
    """Adds (before, after) zeros to each axis."""
    shape = [before + size + after for size, (before, after) in zip(x.shape, paddings, strict=True)]

    def inner(*index: Dim) -> list[Dim]:
        return [i - before for i, (before, _) in zip(index, paddings)]

    def inside(*index: Dim) -> list[Dim]:
        return [margin for i, size in zip(inner(*index), x.shape) for margin in (i, size - 1 - i)]

    return view(x, shape, inner, inside)


def copy(x: Node) -> Node:
    """The same value, as a node that views do not see through: a product reads it from memory of its own."""
    return make(Map("bitcast"), [x], x.shape, x.dtype)


def unfolded(x: Node) -> Node:
    """The same value. If it is a constant, what is computed from it is left to kernels, and stays out of the plan."""
    return x.program.add(Map("bitcast"), [x], x.shape, x.dtype) if x.prim is Prim.CONST else x


def expand_dims(x: Node, axes: int | Sequence[int]) -> Node:
    """Adds axes of size 1 at these positions of the result."""
    new = [axes] if isinstance(axes, int) else list(axes)
    rank, sizes = x.rank + len(new), iter(x.shape)
    new = [axis % rank for axis in new]
    return reshape(x, [1 if k in new else next(sizes) for k in range(rank)])


def common_size(program: Program, a: Dim, b: Dim) -> Dim | None:
    """One name for two sizes, if they are equal."""
    if a == b:
        return a
    if not assume(program, equal(a, b)):
        return None
    return a if isinstance(a, int) or isinstance(b, Expr) and symbolic.leaves(a) <= program.input_symbols else b


def conform(x: Node, shape: Sequence[Dim], cause: str = "", *values: Any) -> Node:
    """x with its sizes named as in `shape`. Raises InvalidArgumentError in a run where they differ."""
    shape = _shape(shape)
    if x.shape != shape:
        fits = x.rank == len(shape) and all(assume(x.program, equal(a, b)) for a, b in zip(x.shape, shape))
        if not cause:
            cause, values = "expected shape {}, but got {}", (shape, x.shape)
        require(x.program, fits, cause, *values)
    return _rename(x, shape)


def _rename(x: Node, shape: Shape) -> Node:
    return x if x.shape == shape else view(x, shape, lambda *index: index)


def broadcast_shape(program: Program, *shapes: Shape) -> Shape:
    result: list[Dim] = [1] * max(map(len, shapes))
    for shape in shapes:
        for k, size in enumerate(shape, len(result) - len(shape)):
            merged = result[k] if size == 1 else size if result[k] == 1 else common_size(program, result[k], size)
            if merged is None:
                if assume(program, equal(result[k], 1)):
                    merged = size
                elif assume(program, equal(size, 1)):
                    merged = result[k]
                else:
                    raise fail(program, "incompatible shapes: " + " and ".join(["{}"] * len(shapes)), *shapes)
            result[k] = merged
    return tuple(result)


def stretched_axes(program: Program, small: Shape, large: Shape) -> list[int]:
    """The axes of `large` along which a tensor of shape `small` is repeated to fill it."""
    cause = "cannot broadcast shape {} to {}"
    require(program, len(small) <= len(large), cause, small, large)
    axes = list(range(len(large) - len(small)))
    for k, size in enumerate(small, len(axes)):
        if size != large[k] and (size == 1 or not assume(program, equal(size, large[k]))):
            require(program, equal(size, 1), cause, small, large)
            axes.append(k)
    return axes


def broadcast_to(x: Node, shape: Sequence[Dim]) -> Node:
    shape = _shape(shape)
    if x.shape == shape:
        return x
    if not x.shape:
        return splat(x, shape)
    stretched = stretched_axes(x.program, x.shape, shape)
    kept = range(len(shape) - x.rank, len(shape))
    return view(x, shape, lambda *index: [0 if k in stretched else index[k] for k in kept])


def concat(pieces: Sequence[Node], axis: int) -> Node:
    first = pieces[0]
    cause = "cannot join shapes {} and {} along axis {}"
    fitted = []
    for piece in pieces:
        require(first.program, piece.rank == first.rank, cause, first.shape, piece.shape, axis)
        shape = (*first.shape[:axis], piece.shape[axis], *first.shape[axis + 1 :])
        fitted.append(conform(piece, shape, cause, first.shape, piece.shape, axis))
    fitted = [piece for piece in fitted if piece.shape[axis] != 0] or fitted[:1]
    if len(fitted) == 1:
        return fitted[0]
    *starts, total = running_totals(first.program, [piece.shape[axis] for piece in fitted])
    shape = (*first.shape[:axis], total, *first.shape[axis + 1 :])
    return make(Concat(axis, tuple(starts)), fitted, shape, first.dtype)


def stack(pieces: Sequence[Node], axis: int) -> Node:
    cause = "cannot stack shapes {} and {}"
    shape = pieces[0].shape
    return concat([expand_dims(conform(piece, shape, cause, shape, piece.shape), axis) for piece in pieces], axis)


def gather(x: Node, indices: Node, axis: int = 0) -> Node:
    """Replaces `axis` by the axes of `indices`. An index out of range gives zeros; see `check_range`."""
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    if x.shape[axis] == 0:
        return zeros(x.program, shape, x.dtype)
    return make(Gather(axis), [x, indices], shape, x.dtype)
