"""Eigenvalues of symmetric matrices and singular values, with their vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.kernels import symbolic
from graphjit.ops import array, math
from graphjit.ops.linalg import rotations
from graphjit.ops.linalg.batches import (
    lower_half,
    matrices,
    on_host,
    plus_adjoint,
    require_real,
    square,
    static_matrices,
    static_minimum,
    static_square,
    where_finite,
)
from graphjit.ops.math.elementwise import FIELDS


def _as_one_batch(function: Callable[..., Sequence[np.ndarray]], a: np.ndarray, *options: Any) -> list[np.ndarray]:
    return [x.reshape(a.shape[:-2] + x.shape[1:]) for x in function(a.reshape(-1, *a.shape[-2:]), *options)]


def _eigh(a: np.ndarray, with_vectors: bool) -> Sequence[np.ndarray]:
    if not np.isfinite(np.tril(a)).all():
        raise np.linalg.LinAlgError
    if not with_vectors:
        return [np.linalg.eigvalsh(a)]
    is_small = a.size and np.isrealobj(a) and a.shape[-1] <= rotations.LARGEST_ORDER
    return _as_one_batch(rotations.eigh, a) if is_small else np.linalg.eigh(a)


def _svd(a: np.ndarray, with_vectors: bool, full: bool) -> Sequence[np.ndarray]:
    if not with_vectors:
        return [np.linalg.svd(a, compute_uv=False)]
    if a.size and np.isrealobj(a) and a.shape[-1] <= rotations.MOST_COLUMNS:
        return _as_one_batch(rotations.svd, a, full)
    u, s, v_transposed = np.linalg.svd(a, full)
    return [s, u, v_transposed.swapaxes(-1, -2).conj()]


def _inverse_gaps(values: Tensor) -> Tensor:
    """1 / (values[j] - values[i]) at (i, j), and 0 on the diagonal."""
    gaps = array.matrix_set_diag(values[..., None, :] - values[..., None], array.ones_like(values))
    return array.matrix_set_diag(math.reciprocal(gaps), array.zeros_like(values))


def _between(left: Tensor, middle: Tensor, right: Tensor) -> Tensor:
    return math.matmul(math.matmul(left, middle), right, adjoint_b=True)


@op("SelfAdjointEigV2", "input: T", "e: T, v: T", compute_v=attr.Bool(True), T=attr.Type(FIELDS))
class SelfAdjointEigV2(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        batch, order = static_square(op.inputs[0])
        vectors = batch.concatenate([order, order]) if op.attrs["compute_v"] else TensorShape([0])
        return [batch.concatenate([order]), vectors]

    def gradient(self, op: Operation, grad_values: Tensor, grad_vectors: Tensor) -> list[Tensor]:
        middle = array.matrix_diag(grad_values)
        if op.attrs["compute_v"]:
            values, vectors = op.outputs
            middle += _inverse_gaps(values) * math.matmul(vectors, grad_vectors, adjoint_a=True)
        else:
            vectors = self_adjoint_eig(op.inputs[0])[1]
        return [lower_half(plus_adjoint(_between(vectors, middle, vectors)))]  # only that triangle is read

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        x, with_vectors = square(ctx, x), ctx.attr("compute_v")
        shapes = [x.shape[:-1], x.shape][: 1 + with_vectors]
        failure = "Self-adjoint eigen decomposition was not successful: the matrix may not be finite"
        results = on_host(ctx, lambda a: _eigh(a, with_vectors), [x], shapes, failure)
        return results if with_vectors else [*results, prim.zeros(ctx.program, [0], x.dtype)]


@op("Svd", "input: T", "s: T, u: T, v: T",
    compute_uv=attr.Bool(True), full_matrices=attr.Bool(False), T=attr.Type(FIELDS))  # fmt: skip
class Svd(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        batch, rows, columns = static_matrices(op.inputs[0])
        count = static_minimum(rows, columns)
        vectors = [batch.concatenate([size, size if op.attrs["full_matrices"] else count]) for size in (rows, columns)]
        return [batch.concatenate([count]), *(vectors if op.attrs["compute_uv"] else [TensorShape([0])] * 2)]

    def gradient(self, op: Operation, grad_s: Tensor, grad_u: Tensor, grad_v: Tensor) -> list[Tensor]:
        require_real(op)
        if not op.attrs["compute_uv"]:
            _, u, v = svd(op.inputs[0])
            return [math.matmul(u * grad_s[..., None, :], v, transpose_b=True)]
        s, u, v = op.outputs
        _, rows, columns = static_matrices(op.inputs[0])
        is_square = rows is not None and rows == columns
        as_row, gaps = s[..., None, :], _inverse_gaps(s * s)

        def side(vectors: Tensor, grad: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
            """The vectors that have a singular value, how they turn among themselves, and how they leave their span."""
            if op.attrs["full_matrices"] and not is_square:
                count = array.shape(s)[-1]
                spare, grad_spare = vectors[..., count:], grad[..., count:]
                vectors, grad = vectors[..., :count], grad[..., :count]
                grad -= math.matmul(spare, math.matmul(grad_spare, vectors, transpose_a=True))
            overlap = math.matmul(vectors, grad, transpose_a=True)
            outward = None if is_square else (grad - math.matmul(vectors, overlap)) / as_row
            return vectors, plus_adjoint(gaps * overlap), outward

        if op.attrs["full_matrices"] and (rows is None or columns is None or abs(rows - columns) > 1):
            raise NotImplementedError("With full_matrices, svd has a gradient only if the sides differ by at most one")
        (u, turn_u, outward_u), (v, turn_v, outward_v) = side(u, grad_u), side(v, grad_v)
        result = _between(u, array.matrix_diag(grad_s) + turn_u * as_row + s[..., None] * turn_v, v)
        if not is_square:
            result += math.matmul(outward_u, v, transpose_b=True) + math.matmul(u, outward_v, transpose_b=True)
        return [result]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        batch, rows, columns = matrices(ctx, x)
        count, with_vectors, full = symbolic.minimum(rows, columns), ctx.attr("compute_uv"), ctx.attr("full_matrices")
        shapes = [
            (*batch, count),
            *[(*batch, size, size if full else count) for size in (rows, columns) if with_vectors],
        ]
        results = on_host(ctx, lambda a: where_finite(lambda a: _svd(a, with_vectors, full), a), [x], shapes)
        return results if with_vectors else results + [prim.zeros(ctx.program, [0], x.dtype)] * 2


def self_adjoint_eig(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The ascending eigenvalues, and their vectors as columns. Only each matrix's lower triangle is read."""
    return tuple(build("SelfAdjointEigV2", tensor, name=name))


def self_adjoint_eigvals(tensor: Any, name: str | None = None) -> Tensor:
    """The first result of `self_adjoint_eig`."""
    return build("SelfAdjointEigV2", tensor, compute_v=False, name=name).e


def svd(tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    """(s, u, v) with descending s, for which u @ diag(s) @ v^T is the matrix; or s alone."""
    result = build("Svd", tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return (math.real(result.s), result.u, result.v) if compute_uv else math.real(result.s)
