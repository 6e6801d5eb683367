"""Helpers for ops on batches of matrices. They check shapes, and make the host call that does the work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import Operation, Tensor, TensorShape
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math


def static_matrices(x: Tensor) -> tuple[TensorShape, int | None, int | None]:
    """The batch shape, and the numbers of rows and columns."""
    sizes = x.shape.with_rank_at_least(2).sizes
    return (x.shape, None, None) if sizes is None else (TensorShape(sizes[:-2]), sizes[-2], sizes[-1])


def static_square(x: Tensor) -> tuple[TensorShape, int | None]:
    """The batch shape and the order."""
    batch, rows, columns = static_matrices(x)
    if None not in (rows, columns) and rows != columns:
        raise ValueError(f"Expected square matrices, but got shape {x.shape}")
    return batch, columns if rows is None else rows


def static_minimum(rows: int | None, columns: int | None) -> int | None:
    return None if rows is None or columns is None else min(rows, columns)


def matrices(ctx: Lowering, x: Node) -> tuple[list[Dim], Dim, Dim]:
    """The batch shape, and the numbers of rows and columns."""
    ctx.require(x.rank >= 2, "expected matrices, but got shape {}", x.shape)
    return list(x.shape[:-2]), x.shape[-2], x.shape[-1]


def square(ctx: Lowering, x: Node) -> Node:
    batch, rows, _ = matrices(ctx, x)
    return prim.conform(x, (*batch, rows, rows), "expected square matrices, but got shape {}", x.shape)


def on_host(
    ctx: Lowering,
    function: Callable[..., Sequence[Any]],
    inputs: Sequence[Node],
    shapes: Sequence[Sequence[Dim]],
    failure: str = "the decomposition did not converge",
) -> list[Node]:
    """The op's first outputs, one per shape. `failure` is the cause reported if `function` raises LinAlgError."""
    stored = [ctx.dtype(k) for k in range(len(shapes))]
    computed = [np.dtype(np.float32) if dtype == np.float16 else dtype for dtype in stored]

    def call(*arrays: np.ndarray) -> list[np.ndarray]:
        try:
            with np.errstate(all="ignore"):
                return [np.asarray(result, dtype) for result, dtype in zip(function(*arrays), computed)]
        except np.linalg.LinAlgError:
            raise errors.InvalidArgumentError(None, None, failure) from None

    widened = [prim.cast(x, np.float32) if x.dtype == np.float16 else x for x in inputs]
    results = prim.host(ctx.program, call, widened, list(zip(computed, shapes)))
    return [prim.cast(result, dtype) for result, dtype in zip(results, stored)]


def where_finite(function: Callable[[np.ndarray], Sequence[np.ndarray]], a: np.ndarray) -> Sequence[np.ndarray]:
    """`function(a)`, with NaN for each matrix that is not finite: LAPACK may fail or loop for ever on those."""
    finite = np.isfinite(a).all((-2, -1))
    if finite.all():
        return function(a)
    results = function(np.where(finite[..., None, None], a, np.eye(*a.shape[-2:], dtype=a.dtype)))
    for result in results:
        result[~finite] = np.nan
    return results


def lower_half(x: Tensor) -> Tensor:
    """The lower triangle with its diagonal halved. It and its transpose add up to a symmetric x."""
    return array.matrix_set_diag(array.matrix_band_part(x, -1, 0), 0.5 * array.matrix_diag_part(x))


def plus_adjoint(x: Tensor) -> Tensor:
    return x + math.adjoint(x)


def require_real(op: Operation) -> None:
    if op.inputs[0].dtype.is_complex:
        raise NotImplementedError(f"The {op.type} op {op.name} has no gradient for complex matrices")
