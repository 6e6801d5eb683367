"""Checks and solvers for batches of matrices whose batch shapes broadcast: `linear_operator_util`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import Operation, Tensor, TensorShape, convert_to_tensor, int32, name_scope
from graphjit.ops import array, control, linalg, math
from graphjit.ops.control import assertions


def shape_tensor(shape: Any, name: str | None = None) -> Tensor:
    """`convert_to_tensor`, but an empty shape becomes integers too."""
    is_empty = isinstance(shape, list | tuple) and not shape
    return convert_to_tensor(shape, int32 if is_empty else None, name)


def assert_no_entries_with_modulus_zero(
    x: Any, message: str | None = None, name: str = "assert_no_entries_with_modulus_zero"
) -> Operation:
    with name_scope(name, values=[x]):
        return assertions.assert_positive(math.abs(x), message=message)


def assert_zero_imag_part(x: Any, message: str | None = None, name: str = "assert_zero_imag_part") -> Operation:
    with name_scope(name, values=[x]):
        x = convert_to_tensor(x)
        if not x.dtype.is_complex:
            return control.no_op()
        return assertions.assert_equal(array.zeros([], x.dtype.real_dtype), math.imag(x), message=message)


def assert_compatible_matrix_dimensions(operator: Any, x: Any) -> Operation:
    message = "Incompatible matrix dimensions: the argument needs a row for each column of the operator"
    return assertions.assert_equal(array.shape(x)[-2], operator.domain_dimension_tensor(), message=message)


def assert_is_batch_matrix(tensor: Tensor) -> None:
    if tensor.shape.rank in (0, 1):
        raise ValueError(f"A batch of matrices has at least two dimensions, unlike {tensor}")


def common_shape(shapes: Iterable[TensorShape]) -> TensorShape:
    return functools.reduce(array.broadcast_static_shape, shapes)


def common_shape_tensor(shapes: Iterable[Tensor]) -> Tensor:
    return functools.reduce(array.broadcast_dynamic_shape, shapes)


def reshape_last(x: Tensor, count: int, sizes: Any) -> Tensor:
    """Gives the last `count` axes other sizes."""
    return array.reshape(x, array.concat([array.shape(x)[:-count], sizes], 0))


def broadcast_matrix_batch_dims(batch_matrices: Iterable[Any], name: str | None = None) -> list[Tensor]:
    """The same matrices, all with one batch shape."""
    assertions.assert_proper_iterable(batch_matrices)
    given = list(batch_matrices)
    with name_scope(name, "broadcast_matrix_batch_dims", given):
        matrices = [convert_to_tensor(x) for x in given]
        for x in matrices:
            assert_is_batch_matrix(x)
        if len(matrices) < 2:
            return matrices
        known = common_shape(x.shape[:-2] for x in matrices)
        batch = common_shape_tensor(array.shape(x)[:-2] for x in matrices)

        def stretched(x: Tensor) -> Tensor:
            if known.is_fully_defined() and x.shape[:-2] == known:
                return x
            result = array.broadcast_to(x, array.concat([batch, array.shape(x)[-2:]], 0))
            result.set_shape(known.concatenate(x.shape[-2:]))
            return result

        return [stretched(x) for x in matrices]


def _solved(solve: Callable[..., Tensor], matrix: Any, rhs: Any, **options: bool) -> Tensor:
    matrix = convert_to_tensor(matrix, name="matrix")
    rhs = convert_to_tensor(rhs, matrix.dtype.base_dtype, "rhs")
    if matrix.shape.rank is None or rhs.shape.rank is None or rhs.shape.rank <= matrix.shape.rank:
        return solve(*broadcast_matrix_batch_dims([matrix, rhs]), **options)
    # The axes that only `rhs` has become more columns, so that each matrix is factored once.
    rank, extra, shape = rhs.shape.rank, rhs.shape.rank - matrix.shape.rank, array.shape(rhs)
    columns = array.concat([shape[-1:], shape[:extra]], 0)
    moved = array.transpose(rhs, [*range(extra, rank), *range(extra)])
    wide = reshape_last(moved, extra + 1, [math.reduce_prod(columns)])
    wide.set_shape(rhs.shape[extra:-1].concatenate([None]))
    solution = reshape_last(solve(*broadcast_matrix_batch_dims([matrix, wide]), **options), 1, columns)
    result = array.transpose(solution, [*range(rank - extra, rank), *range(rank - extra)])
    result.set_shape(common_shape([matrix.shape[:-2], rhs.shape[:-2]]).concatenate(rhs.shape[-2:]))
    return result


def cholesky_solve_with_broadcast(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "CholeskySolveWithBroadcast", [chol, rhs]):
        return _solved(linalg.cholesky_solve, chol, rhs)


def matrix_solve_with_broadcast(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    with name_scope(name, "MatrixSolveWithBroadcast", [matrix, rhs]):
        return _solved(linalg.matrix_solve, matrix, rhs, adjoint=adjoint)


def matrix_triangular_solve_with_broadcast(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    with name_scope(name, "MatrixTriangularSolve", [matrix, rhs]):
        return _solved(linalg.matrix_triangular_solve, matrix, rhs, lower=lower, adjoint=adjoint)
