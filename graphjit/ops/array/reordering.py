"""Ops that keep every element and change the order: transposes, reversals, rolls and inverse permutations."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    INDEX,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    int64,
    name_scope,
    op,
    unknown_shape,
)
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array import shaping
from graphjit.ops.array.joining import concat
from graphjit.ops.array.operands import (
    INDEX_TYPE,
    Foldable,
    checked_axis,
    either,
    replaced,
    require_rank,
    static_axis,
    static_list,
)

_T = attr.Type(ALL)


@op("Transpose", "x: T, perm: Tperm", "y: T", T=_T, Tperm=INDEX_TYPE)
@op("ConjugateTranspose", "x: T, perm: Tperm", "y: T", T=_T, Tperm=INDEX_TYPE)
class Transpose(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        x, perm = op.inputs
        order = static_list(perm)
        if x.shape.rank is None and perm.shape[0].value == 1:  # TensorFlow lets this be a scalar too
            return x.shape
        given = x.shape.with_rank(perm.shape[0].value)
        if order is None:
            return unknown_shape(given.rank)
        return TensorShape([given[static_axis(axis, len(order))] for axis in order])

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [transpose(grad, invert_permutation(op.inputs[1]), conjugate=self.name != "Transpose"), None]

    def lower(self, ctx: Lowering, x: Node, perm: Node) -> Node:
        order = prim.static_values(require_rank(ctx, perm, 1, "perm"))
        lacking = "".join(f": {axis} is missing" for axis in sorted(set(range(x.rank)) - set(order))[:1])
        cause = "{} is not a permutation of the axes of {}{}"
        ctx.require(sorted(order) == list(range(x.rank)), cause, order, x.shape, lacking)
        return prim.permute(x if self.name == "Transpose" else prim.conj(x), order)


def transpose(a: Any, perm: Any = None, name: str | None = "transpose", conjugate: bool = False) -> Tensor:
    """Axis k of the result is axis `perm[k]` of `a`; by default they are reversed. `conjugate` leaves reals alone."""
    with name_scope(name, "transpose", [a]) as scope:
        if perm is None:
            a = convert_to_tensor(a, name="a")
            if a.shape.rank is None:
                rank = shaping.rank(a)
                perm = (rank - 1) - build("Range", 0, rank, 1)
            else:
                perm = np.arange(a.shape.rank, dtype=np.int32)[::-1]
        conjugates = conjugate and (a := convert_to_tensor(a, name="a")).dtype.is_complex
        return build("ConjugateTranspose" if conjugates else "Transpose", a, perm, name=scope)


def matrix_transpose(a: Any, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swaps the last two axes."""
    with name_scope(name, "matrix_transpose", [a]):
        a = convert_to_tensor(a, name="a")
        if (known := a.shape.rank) in (0, 1):
            raise ValueError(f"Argument 'a' should be a matrix or a batch of them, but has shape {a.shape}")
        if known is not None:
            return transpose(a, [*range(known - 2), known - 1, known - 2], conjugate=conjugate)
        rank = shaping.rank(a)
        return transpose(a, concat([build("Range", 0, rank - 2, 1), [rank - 1, rank - 2]], 0), conjugate=conjugate)


@op("InvertPermutation", "x: T", "y: T", T=INDEX_TYPE)
class InvertPermutation(Foldable):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(1)

    def lower(self, ctx: Lowering, x: Node) -> Node:
        prim.check_range(require_rank(ctx, x, 1, "the permutation"), x.size, "x")
        inverse = prim.scatter(
            prim.full(ctx.program, x.shape, -1, x.dtype), x, prim.iota(ctx.program, x.shape, 0, x.dtype)
        )
        prim.check(inverse < 0, "the input is not a permutation: a value is duplicated")
        return inverse


def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    """The vector y with `y[x[i]] == i`."""
    return build("InvertPermutation", x, name=name)


class _Reversal(Foldable):
    """An op that undoes itself, so its gradient is itself."""

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        attrs = {name: op.attrs[name] for name in self.attr_kinds}
        return [build(self.name, grad, op.inputs[1], **attrs), None]


def _flip(x: Node, axes: Collection[int]) -> Node:
    return prim.view(x, x.shape, lambda *index: [x.shape[k] - 1 - i if k in axes else i for k, i in enumerate(index)])


def _repeated(axes: list[int]) -> list[int]:
    return [axis for axis in axes if axes.count(axis) > 1]


@op("ReverseV2", "tensor: T, axis: Tidx", "output: T", Tidx=INDEX_TYPE, T=_T)
class ReverseV2(_Reversal):
    def shape(self, op: Operation) -> TensorShape:
        given, axes = op.inputs[0].shape, static_list(op.inputs[1])
        if axes and given.rank is not None and (twice := _repeated([static_axis(k, given.rank) for k in axes])):
            raise ValueError(f"axis {twice[0]} specified more than once in {axes}")
        return given

    def lower(self, ctx: Lowering, x: Node, axis: Node) -> Node:
        axes = [checked_axis(ctx, k, x.rank) for k in prim.static_values(require_rank(ctx, axis, 1, "axis"))]
        if twice := _repeated(axes):
            raise ctx.fail("axis {} specified more than once in {}", twice[0], axes)
        return _flip(x, axes)


@op("Reverse", "tensor: T, dims: bool", "output: T", T=_T)
class Reverse(_Reversal):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(op.inputs[1].shape.with_rank(1)[0].value)

    def lower(self, ctx: Lowering, x: Node, dims: Node) -> Node:
        return _flip(x, [k for k, chosen in enumerate(prim.static_values(prim.conform(dims, [x.rank]))) if chosen])


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """Reverses each of a list of axes."""
    return build("ReverseV2", tensor, axis, name=name)


@op(
    "ReverseSequence", "input: T, seq_lengths: Tlen", "output: T",
    seq_dim=attr.Int(), batch_dim=attr.Int(default=0), T=_T, Tlen=attr.Type(INDEX, default=int64),
)  # fmt: skip
class ReverseSequence(_Reversal):
    def shape(self, op: Operation) -> TensorShape:
        given, lengths = op.inputs[0].shape, op.inputs[1].shape.with_rank(1)
        if given.rank is None:
            return given
        static_axis(op.attrs["seq_dim"], given.rank)
        batch = static_axis(op.attrs["batch_dim"], given.rank)
        return TensorShape(replaced(given.as_list(), batch, given[batch].merge_with(lengths[0])))

    def lower(self, ctx: Lowering, x: Node, lengths: Node) -> Node:
        batch, sequence = (checked_axis(ctx, ctx.attr(name), x.rank) for name in ("batch_dim", "seq_dim"))
        ctx.require(batch != sequence, "the batch and the sequence are both axis {}", batch)
        order = [batch, sequence, *[k for k in range(x.rank) if k not in (batch, sequence)]]
        x = prim.permute(x, order)
        rows, steps = x.shape[:2]
        lengths = prim.conform(lengths, [rows], "seq_lengths must have shape [{}], not {}", rows, lengths.shape)
        prim.check_range(lengths, steps + 1, "seq_lengths")
        lengths = prim.expand_dims(prim.cast(lengths, np.int64), 1)
        row, step = (prim.iota(ctx.program, (rows, steps), axis, np.int64) for axis in (0, 1))
        source = row * steps + prim.select(step < lengths, lengths - 1 - step, step)
        picked = prim.gather(prim.reshape(x, [rows * steps, *x.shape[2:]]), source)
        return prim.permute(picked, [order.index(k) for k in range(x.rank)])


def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps of each sequence i, and leaves the rest."""
    sequence = either("seq_axis", seq_axis, "seq_dim", seq_dim)
    batch = either("batch_axis", batch_axis, "batch_dim", batch_dim)
    return build("ReverseSequence", input, seq_lengths, name=name, seq_dim=sequence, batch_dim=batch)


@op("Roll", "input: T, shift: Tshift, axis: Taxis", "output: T", T=_T, Tshift=attr.Type(INDEX), Taxis=attr.Type(INDEX))
class Roll(Foldable):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.with_rank_at_most(1).merge_with(op.inputs[2].shape.with_rank_at_most(1))
        return op.inputs[0].shape.with_rank_at_least(1)

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [roll(grad, -op.inputs[1], op.inputs[2]), None, None]

    def lower(self, ctx: Lowering, x: Node, shift: Node, axis: Node) -> Node:
        ctx.require(x.rank >= 1, "the input must be 1-D or higher")
        for what, given in (("shift", shift), ("axis", axis)):
            ctx.require(given.rank <= 1, "{} must be a scalar or a 1-D vector, but has shape {}", what, given.shape)
        cause = ("shift and axis must have the same size, but have shapes {} and {}", shift.shape, axis.shape)
        back: dict[int, Dim] = {}
        for k, amount in zip(prim.static_values(axis), prim.as_integers(prim.conform(shift, axis.shape, *cause))):
            ctx.require(-x.rank <= k < x.rank, "axis {} is out of range for shape {}", k, x.shape)
            back[k % x.rank] = back.get(k % x.rank, 0) - amount
        if 0 in x.shape:
            return x

        def source(*index: Dim) -> list[Dim]:
            return [(i + back[k]) % x.shape[k] if k in back else i for k, i in enumerate(index)]

        return prim.view(x, x.shape, source)


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    """Moves elements towards higher positions; those that pass the end come back at the start."""
    return build("Roll", input, shift, axis, name=name)
