"""Gaussians of vectors: `loc + scale @ z` for standard normal z, where the scale is a linear operator."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.contrib.distributions.scales import scale_operator
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, VectorDistribution
from graphjit.library.distributions.divergences import RegisterKL
from graphjit.library.distributions.special_math import HALF_LOG_TWO_PI
from graphjit.library.linalg.operators import LinearOperator
from graphjit.library.linalg.operators.addition import DIAGONAL_KINDS
from graphjit.ops import array, control, linalg, math, nn, random


def _is_diagonal(scale: LinearOperator) -> bool:
    return isinstance(scale, DIAGONAL_KINDS)


class _MultivariateNormal(VectorDistribution):
    def _set_up(self, arguments: dict[str, Any], scope: str, loc: Tensor | None, scale: LinearOperator) -> None:
        self.loc, self.scale = loc, scale
        mean = array.zeros(scale.shape_tensor()[:-1], scale.dtype)
        mean.set_shape(scale.shape[:-1])
        mean = mean if loc is None else loc + mean
        if arguments["validate_args"]:
            mean = control.with_dependencies([scale.assert_non_singular()], mean)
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
        if _is_diagonal(self.scale):
            return math.abs(self.scale.diag_part())
        return math.norm(self.scale.to_dense(), axis=-1)

    def _covariance(self) -> Tensor:
        dense = self.scale.to_dense()
        return math.matmul(dense, dense, transpose_b=True)


@RegisterKL(_MultivariateNormal, _MultivariateNormal)
def _between_gaussians(a: _MultivariateNormal, b: _MultivariateNormal, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_mvn", [a._center, b._center]):
        if _is_diagonal(a.scale) and _is_diagonal(b.scale):
            spread = math.square(a.scale.diag_part() / b.scale.diag_part())
        else:
            spread = math.reduce_sum(math.square(b.scale.solve(a.scale.to_dense())), -1)
        shift = math.square(b.scale.solvevec(b._center - a._center))
        volumes = b.scale.log_abs_determinant() - a.scale.log_abs_determinant()
        return volumes + 0.5 * math.reduce_sum(spread - 1 + shift, -1)


def _tensors(**values: Any) -> list[Any]:
    """The values as tensors of one float dtype. None stays."""
    tensors = [None if value is None else convert_to_tensor(value, name=key) for key, value in values.items()]
    control.assert_same_float_dtype([x for x in tensors if x is not None])
    return tensors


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
            self._set_up(arguments, scope, loc, scale_operator(loc, multiplier, given))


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


class MultivariateNormalDiagPlusLowRank(_MultivariateNormal):
    """The scale is that of a MultivariateNormalDiag, plus V D V^T for the factor V and the diagonal D."""

    def __init__(
        self, loc: Any = None, scale_diag: Any = None, scale_identity_multiplier: Any = None,
        scale_perturb_factor: Any = None, scale_perturb_diag: Any = None, validate_args: bool = False,
        allow_nan_stats: bool = True, name: str = "MultivariateNormalDiagPlusLowRank",
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        with name_scope(name, "MultivariateNormalDiagPlusLowRank", [loc, scale_diag, scale_perturb_factor]) as scope:
            (loc,), update = _tensors(loc=loc), (scale_perturb_factor, scale_perturb_diag)
            scale = scale_operator(loc, scale_identity_multiplier, scale_diag, None, *update)
            self._set_up(arguments, scope, loc, scale)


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
            self._set_up(arguments, scope, loc, scale_operator(loc, tril=matrix))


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
            factor = None if matrix is None else linalg.cholesky(matrix)
            self._set_up(arguments, scope, loc, scale_operator(loc, tril=factor))
