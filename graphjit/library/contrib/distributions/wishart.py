"""The Wishart distribution: the sum of the outer products of `df` Gaussian vectors, whose covariance is `scale`."""

from __future__ import annotations

from math import log, nan, pi
from typing import Any

from graphjit.graph import Tensor, TensorShape, constant_value, convert_to_tensor, name_scope
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, Distribution
from graphjit.library.distributions.parameters import gen_new_seed
from graphjit.library.linalg.operators import LinearOperatorLowerTriangular
from graphjit.ops import array, control, linalg, math, random


class WishartCholesky(Distribution):
    """Takes the Cholesky factor of the scale. With `cholesky_input_output_matrices`, values are such factors too."""

    def __init__(
        self, df: Any, scale: Any, cholesky_input_output_matrices: bool = False, validate_args: bool = False,
        allow_nan_stats: bool = True, name: str | None = None,
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        with name_scope(name, type(self).__name__, [df, scale]) as scope:
            factor = self._factor(convert_to_tensor(scale, name="scale"))
            self.scale_operator = root = LinearOperatorLowerTriangular(factor, is_non_singular=True)
            self.dimension = math.cast(root.domain_dimension_tensor(), root.dtype)
            self.df = convert_to_tensor(df, root.dtype, "df")
        self.cholesky_input_output_matrices = cholesky_input_output_matrices
        self._begin(arguments, scope, root.dtype, FULLY_REPARAMETERIZED, self.df, factor)
        message, known = "df cannot be less than the dimension of the scale", constant_value(self.df)
        if known is not None and known.min() < (root.domain_dimension.value or 0):
            raise ValueError(f"{message}, but is {known}")
        self.df = self._checked(self.df, lambda: [
            control.assert_less_equal(self.dimension, self.df, message=message),
            control.assert_positive(root.diag_part(), message="scale must be positive definite"),
        ])  # fmt: skip

    def _factor(self, scale: Tensor) -> Tensor:
        return scale

    def _as_value(self, factor: Tensor) -> Tensor:
        return factor if self.cholesky_input_output_matrices else math.matmul(factor, factor, adjoint_b=True)

    def scale(self) -> Tensor:
        return self._as_value(self.scale_operator.to_dense())

    def _batch_shape(self) -> TensorShape:
        return self.scale_operator.batch_shape

    def _batch_shape_tensor(self) -> Tensor:
        return self.scale_operator.batch_shape_tensor()

    def _event_shape(self) -> TensorShape:
        return self.scale_operator.shape[-2:]

    def _event_shape_tensor(self) -> Tensor:
        return self.scale_operator.shape_tensor()[-2:]

    def _half_degrees(self) -> Tensor:
        """(df - i) / 2 for each row i. The multivariate gamma function of df / 2 is a product over these."""
        df = self.df * array.ones(self.batch_shape_tensor(), self.dtype)
        return 0.5 * (df[..., None] - math.range(self.dimension))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        # Bartlett's decomposition has Gaussians below the diagonal, and the roots of chi-squares on it.
        shape = array.concat([[n], self.scale_operator.shape_tensor()], 0)
        lower = array.matrix_band_part(random.random_normal(shape, dtype=self.dtype, seed=seed), -1, 0)
        squares = random.random_gamma([n], self._half_degrees(), 0.5, self.dtype, gen_new_seed(seed, "wishart"))
        return self._as_value(self.scale_operator.matmul(array.matrix_set_diag(lower, math.sqrt(squares))))

    def _log_det_of_twice_scale(self) -> Tensor:
        return self.dimension * log(2) + 2 * self.scale_operator.log_abs_determinant()

    def mean_log_det(self, name: str = "mean_log_det") -> Tensor:
        with self._name_scope(name):
            return math.reduce_sum(math.digamma(self._half_degrees()), -1) + self._log_det_of_twice_scale()

    def log_normalization(self, name: str = "log_normalization") -> Tensor:
        with self._name_scope(name):
            gammas = math.reduce_sum(math.lgamma(self._half_degrees()), -1)
            gammas += self.dimension * (self.dimension - 1) * log(pi) / 4
            return 0.5 * self.df * self._log_det_of_twice_scale() + gammas

    def _log_prob(self, x: Tensor) -> Tensor:
        factor = x if self.cholesky_input_output_matrices else linalg.cholesky(x)
        trace = math.reduce_sum(math.square(self.scale_operator.solve(factor)), [-2, -1])
        half_log_det = math.reduce_sum(math.log(array.matrix_diag_part(factor)), -1)
        return (self.df - self.dimension - 1) * half_log_det - 0.5 * trace - self.log_normalization()

    def _entropy(self) -> Tensor:
        excess = self.df - self.dimension - 1
        return self.log_normalization() + 0.5 * (self.df * self.dimension - excess * self.mean_log_det())

    def _times_scale(self, multiplier: Tensor) -> Tensor:
        return self._as_value(math.sqrt(multiplier)[..., None, None] * self.scale_operator.to_dense())

    def _mean(self) -> Tensor:
        return self._times_scale(self.df)

    def _mode(self) -> Tensor:
        excess = self.df - self.dimension - 1
        return self._times_scale(array.where(excess < 0, excess * nan, excess))

    def _variance(self) -> Tensor:
        scale = self.scale_operator.matmul(self.scale_operator.to_dense(), adjoint_arg=True)
        diagonal = array.matrix_diag_part(scale)
        variance = self.df[..., None, None] * (math.square(scale) + diagonal[..., None] * diagonal[..., None, :])
        return linalg.cholesky(variance) if self.cholesky_input_output_matrices else variance

    def _stddev(self) -> Tensor:
        """The Cholesky factor of the variance, as in TensorFlow."""
        if self.cholesky_input_output_matrices:
            raise ValueError("stddev is undefined with cholesky_input_output_matrices")
        return linalg.cholesky(self._variance())


class WishartFull(WishartCholesky):
    """Takes the scale itself."""

    def _factor(self, scale: Tensor) -> Tensor:
        return linalg.cholesky(scale)
