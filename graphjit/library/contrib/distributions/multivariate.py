"""Gaussians of vectors: `loc + scale @ z` for standard normal z, where the scale is diagonal or lower triangular."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, VectorDistribution
from graphjit.library.distributions.divergences import RegisterKL
from graphjit.library.distributions.special_math import HALF_LOG_TWO_PI
from graphjit.ops import array, control, linalg, math, nn, random


class _DiagonalScale:
    """A batch of matrices, with the methods of TF's linear operators that programs call on `scale`."""

    def __init__(self, diagonal: Tensor) -> None:
        self.diag = diagonal

    def diag_part(self) -> Tensor:
        return self.diag

    def log_abs_determinant(self) -> Tensor:
        return math.reduce_sum(math.log(math.abs(self.diag)), -1)

    def to_dense(self) -> Tensor:
        return array.matrix_diag(self.diag)

    def matvec(self, x: Tensor) -> Tensor:
        return self.diag * x

    def solvevec(self, rhs: Tensor) -> Tensor:
        return rhs / self.diag

    def _row_lengths(self) -> Tensor:
        return math.abs(self.diag)

    def _solve_matrices(self, rhs: Tensor) -> Tensor:
        return rhs / self.diag[..., None]


class _TriangularScale(_DiagonalScale):
    def __init__(self, matrix: Tensor) -> None:
        self._matrix = array.matrix_band_part(matrix, -1, 0)
        super().__init__(array.matrix_diag_part(matrix))

    def to_dense(self) -> Tensor:
        return self._matrix

    def matvec(self, x: Tensor) -> Tensor:
        return math.reduce_sum(self._matrix * x[..., None, :], -1)

    def solvevec(self, rhs: Tensor) -> Tensor:
        if self._matrix.shape.rank != 2:
            return self._solve_matrices(rhs[..., None])[..., 0]
        # One matrix for all: one solve with many columns.
        columns = array.transpose(array.reshape(rhs, [-1, array.shape(rhs)[-1]]))
        return array.reshape(array.transpose(linalg.matrix_triangular_solve(self._matrix, columns)), array.shape(rhs))

    def _row_lengths(self) -> Tensor:
        return math.norm(self._matrix, axis=-1)

    def _solve_matrices(self, rhs: Tensor) -> Tensor:
        matrix = self._matrix * array.ones_like(rhs[..., :1, :1])
        return linalg.matrix_triangular_solve(matrix, rhs * array.ones_like(matrix[..., :1, :1]))


class _MultivariateNormal(VectorDistribution):
    def _set_up(self, arguments: dict[str, Any], scope: str, loc: Tensor | None, scale: _DiagonalScale) -> None:
        self.loc, self.scale = loc, scale
        mean = array.zeros_like(scale.diag) if loc is None else loc + array.zeros_like(scale.diag)
        if arguments["validate_args"]:
            check = control.assert_positive(math.abs(scale.diag), message="the scale is singular")
            mean = control.with_dependencies([check], mean)
        self._center = mean
        self._begin(arguments, scope, mean.dtype, FULLY_REPARAMETERIZED, mean)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        shape = array.concat([[n], array.shape(self._center)], 0)
        return self.scale.matvec(random.random_normal(shape, dtype=self.dtype, seed=seed)) + self._center

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self.scale.solvevec(x - self._center)
        return math.reduce_sum(-0.5 * math.square(z) - HALF_LOG_TWO_PI, -1) - self.scale.log_abs_determinant()

    def _entropy(self) -> Tensor:
        standard = math.reduce_sum((0.5 + HALF_LOG_TWO_PI) * array.ones_like(self._center), -1)
        return standard + self.scale.log_abs_determinant()

    def _mean(self) -> Tensor:
        return array.identity(self._center)

    _mode = _mean

    def _stddev(self) -> Tensor:
        return self.scale._row_lengths()

    def _covariance(self) -> Tensor:
        dense = self.scale.to_dense()
        return math.matmul(dense, dense, transpose_b=True)


@RegisterKL(_MultivariateNormal, _MultivariateNormal)
def _between_gaussians(a: _MultivariateNormal, b: _MultivariateNormal, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_mvn", [a._center, b._center]):
        if type(a.scale) is type(b.scale) is _DiagonalScale:
            spread = math.square(a.scale.diag / b.scale.diag)
        else:
            spread = math.reduce_sum(math.square(b.scale._solve_matrices(a.scale.to_dense())), -1)
        shift = math.square(b.scale.solvevec(b._center - a._center))
        volumes = b.scale.log_abs_determinant() - a.scale.log_abs_determinant()
        return volumes + 0.5 * math.reduce_sum(spread - 1 + shift, -1)


def _tensors(**values: Any) -> list[Any]:
    """The values as tensors of one float dtype. None stays."""
    tensors = [None if value is None else convert_to_tensor(value, name=key) for key, value in values.items()]
    control.assert_same_float_dtype([x for x in tensors if x is not None])
    return tensors


def _unit_diagonal(loc: Tensor | None) -> Tensor:
    if loc is None:
        raise ValueError("Without a scale, loc is needed to tell the size of an event")
    loc.shape.with_rank_at_least(1)
    size = loc.shape[-1].value
    return array.ones([array.shape(loc)[-1] if size is None else size], loc.dtype.base_dtype)


def _triangular(loc: Tensor | None, matrix: Tensor | None) -> _DiagonalScale:
    return _DiagonalScale(_unit_diagonal(loc)) if matrix is None else _TriangularScale(matrix)


class MultivariateNormalDiag(_MultivariateNormal):
    """Independent elements, with the standard deviations `scale_diag + scale_identity_multiplier`, or ones."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "MultivariateNormalDiag", [loc, scale_diag, scale_identity_multiplier]) as scope:
            loc, given, multiplier = _tensors(loc=loc, scale_diag=scale_diag, multiplier=scale_identity_multiplier)
            diagonal = _unit_diagonal(loc) if given is None else given
            if multiplier is not None:
                diagonal = diagonal * multiplier[..., None] if given is None else diagonal + multiplier[..., None]
            diagonal.shape.with_rank_at_least(1)
            self._set_up(arguments, scope, loc, _DiagonalScale(diagonal))


class MultivariateNormalDiagWithSoftplusScale(MultivariateNormalDiag):
    """A MultivariateNormalDiag whose standard deviations are `softplus(scale_diag)`."""

    def __init__(
        self,
        loc: Any,
        scale_diag: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiagWithSoftplusScale",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, type(self).__name__, [scale_diag]) as scope:
            super().__init__(loc, nn.softplus(scale_diag), None, validate_args, allow_nan_stats, scope)
        self._parameters = arguments


class MultivariateNormalTriL(_MultivariateNormal):
    """The covariance is L @ L^T, for the lower triangle L of `scale_tril`."""

    def __init__(
        self,
        loc: Any = None,
        scale_tril: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "MultivariateNormalTriL", [loc, scale_tril]) as scope:
            loc, matrix = _tensors(loc=loc, scale_tril=scale_tril)
            self._set_up(arguments, scope, loc, _triangular(loc, matrix))


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """Given by a positive definite covariance matrix."""

    def __init__(
        self,
        loc: Any = None,
        covariance_matrix: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "MultivariateNormalFullCovariance", [loc, covariance_matrix]) as scope:
            loc, matrix = _tensors(loc=loc, covariance_matrix=covariance_matrix)
            if validate_args and matrix is not None:
                check = control.assert_near(matrix, array.matrix_transpose(matrix), message="not symmetric")
                matrix = control.with_dependencies([check], matrix)
            self._set_up(arguments, scope, loc, _triangular(loc, None if matrix is None else linalg.cholesky(matrix)))
