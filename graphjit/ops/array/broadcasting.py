"""Ops that repeat a tensor, and the arithmetic on shapes that broadcasting and its gradients need."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    UNKNOWN,
    Operation,
    Tensor,
    TensorShape,
    attr,
    broadcast_shape,
    build,
    convert_to_tensor,
    name_scope,
    op,
)
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.joining import stack
from graphjit.ops.array.operands import INDEX_TYPE, Foldable, read_sizes, replaced, static_sizes, times
from graphjit.ops.array.shaping import reshape, shape, size


@op("Tile", "input: T, multiples: Tmultiples", "output: T", T=attr.Type(ALL), Tmultiples=INDEX_TYPE)
class Tile(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        given = op.inputs[0].shape
        multiples = static_sizes(op.inputs[1]).with_rank(given.rank)
        if multiples.sizes is None:
            return UNKNOWN
        return TensorShape(list(map(times, given.with_rank(multiples.rank).as_list(), multiples.sizes)))

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        x, multiples = op.inputs
        # Each axis becomes two: which copy, and where in it.
        interleaved = reshape(stack([multiples, shape(x, out_type=multiples.dtype)], axis=1), [-1])
        return [build("Sum", reshape(grad, interleaved), build("Range", 0, size(interleaved), 2)), None]

    def lower(self, ctx: Lowering, x: Node, multiples: Node) -> Node:
        counts = read_sizes(ctx, multiples, "multiples", x.rank)
        tiled = [extent * count for extent, count in zip(x.shape, counts)]
        if 0 in tiled:
            return prim.zeros(ctx.program, tiled, x.dtype)

        def source(*index: Dim) -> list[Dim]:
            return [i if count == 1 else i % extent for i, extent, count in zip(index, x.shape, counts)]

        return prim.view(x, tiled, source)


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """Lays `multiples[k]` copies side by side along each axis k."""
    return build("Tile", input, multiples, name=name)


@op("BroadcastTo", "input: T, shape: Tidx", "output: T", T=attr.Type(ALL), Tidx=INDEX_TYPE)
class BroadcastTo(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        given, wanted = op.inputs[0].shape, static_sizes(op.inputs[1])
        if given.sizes is None or wanted.rank is None:
            return wanted
        extra = wanted.rank - len(given.with_rank_at_most(wanted.rank))
        return wanted.merge_with([None] * extra + [None if extent == 1 else extent for extent in given.sizes])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [sum_to_shape_of(op.inputs[0], convert_to_tensor(grad)), None]

    def lower(self, ctx: Lowering, x: Node, wanted: Node) -> Node:
        return prim.broadcast_to(x, read_sizes(ctx, wanted))


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    return build("BroadcastTo", input, shape, name=name)


def sum_to_shape_of(x: Tensor, grad: Tensor) -> Tensor:
    """The gradient of `x`, given that of a broadcast copy of it."""
    if x.shape.is_fully_defined() and x.shape.sizes == grad.shape.sizes:
        return grad
    sizes = shape(x)
    return reshape(build("Sum", grad, broadcast_gradient_args(sizes, shape(grad))[0]), sizes)


@op("BroadcastArgs", "s0: T, s1: T", "r0: T", T=INDEX_TYPE)
class BroadcastArgs(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        ranks = [tensor.shape.with_rank(1).as_list()[0] for tensor in op.inputs]
        return TensorShape([None if None in ranks else max(ranks)])

    def lower(self, ctx: Lowering, *shapes: Node) -> Node:
        sizes = prim.broadcast_shape(ctx.program, *[tuple(read_sizes(ctx, each)) for each in shapes])
        return prim.from_sizes(ctx.program, sizes, ctx.dtype())


def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    """The shape that two shapes, given as tensors, broadcast to."""
    return build("BroadcastArgs", shape_x, shape_y)


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The shape that two TensorShapes broadcast to."""
    if TensorShape(shape_x).rank is None or TensorShape(shape_y).rank is None:
        return UNKNOWN
    return broadcast_shape(shape_x, shape_y)


@op("BroadcastGradientArgs", "s0: T, s1: T", "r0: T, r1: T", T=INDEX_TYPE)
class BroadcastGradientArgs(Foldable):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        for tensor in op.inputs:
            tensor.shape.assert_has_rank(1)
        return TensorShape([None])

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        shapes = [tuple(read_sizes(ctx, operand)) for operand in operands]
        whole = prim.broadcast_shape(ctx.program, *shapes)
        # Summing over an axis of size 1 changes nothing, but TF lists those axes unless the shapes are equal.
        trivial = {k for k, extent in enumerate(whole) if extent == 1 and shapes[0] != shapes[1]}
        axes = [trivial.union(prim.stretched_axes(ctx.program, sizes, whole)) for sizes in shapes]
        return [ctx.constant(sorted(each), ctx.dtype()) for each in axes]


def broadcast_gradient_args(s0: Any, s1: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """For each of two shapes, the axes of their broadcast along which it is repeated."""
    return build("BroadcastGradientArgs", s0, s1, name=name)


def meshgrid(*args: Any, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """Each vector repeated over the grid of them all. With "xy" indexing the first two axes are swapped."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    with name_scope(name, "meshgrid", args):
        vectors = [stack(vector) for vector in args]
        axes = list(range(len(vectors)))
        if indexing == "xy":
            axes[:2] = reversed(axes[:2])
        grid = [size(vectors[k]) for k in axes]
        lines = [reshape(vector, replaced([1] * len(axes), axis, -1)) for vector, axis in zip(vectors, axes)]
        return [broadcast_to(line, grid) for line in lines]
