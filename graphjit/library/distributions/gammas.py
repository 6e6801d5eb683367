"""The gamma distribution, and the beta and Dirichlet distributions, whose samples are normalised gamma samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, constant, convert_to_tensor, name_scope
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, ScalarDistribution, VectorDistribution
from graphjit.library.distributions.divergences import RegisterKL
from graphjit.library.distributions.parameters import float_parameters, gen_new_seed, sums_to
from graphjit.ops import array, control, math, random


def open_uniform(shape: Any, dtype: Any, seed: int | None) -> Tensor:
    """Uniform values between zero and one that are neither, so that their logarithms are finite."""
    return random.random_uniform(shape, np.finfo(dtype.numpy).tiny, 1.0, dtype, seed)


def spread_of_shares(shares: Tensor) -> Tensor:
    """diag(p) - p p^T: the covariance of a one-hot draw with probabilities p."""
    return array.matrix_set_diag(-shares[..., None] * shares[..., None, :], shares * (1 - shares))


class Gamma(ScalarDistribution):
    """The density proportional to x^(concentration - 1) exp(-rate x)."""

    _scalar_parameters: tuple[str, ...] = ("concentration", "rate")

    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        arguments, given = dict(locals()), {"concentration": concentration, "rate": rate}
        with name_scope(name, "Gamma", given.values()) as scope:
            self._concentration, self._rate = tensors = float_parameters(validate_args, given, **given)
        self._begin(arguments, scope, self.rate.dtype.base_dtype, FULLY_REPARAMETERIZED, *tensors)

    concentration = property(lambda self: self._concentration)
    rate = property(lambda self: self._rate)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return random.random_gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _in_support(self, x: Tensor) -> Tensor:
        return self._checked(x, lambda: [control.assert_positive(x)])

    def _log_prob(self, x: Tensor) -> Tensor:
        a, x = self.concentration, self._in_support(x)
        return math.xlogy(a - 1, x) - self.rate * x - (math.lgamma(a) - a * math.log(self.rate))

    def _cdf(self, x: Tensor) -> Tensor:
        return math.igamma(self.concentration, self.rate * self._in_support(x))

    def _entropy(self) -> Tensor:
        a = self.concentration
        return a - math.log(self.rate) + math.lgamma(a) + (1 - a) * math.digamma(a)

    def _mean(self) -> Tensor:
        return self.concentration / self.rate

    def _stddev(self) -> Tensor:
        return math.sqrt(self.concentration) / self.rate

    def _mode(self) -> Tensor:
        cause = "The mode is not defined where concentration <= 1"
        return self._where_defined(self.concentration > 1, (self.concentration - 1) / self.rate, cause)


@RegisterKL(Gamma, Gamma)
def _between_gammas(a: Gamma, b: Gamma, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_gamma_gamma", [a.rate, b.rate]):
        p, q, ratio = a.concentration, b.concentration, b.rate / a.rate
        return (p - q) * math.digamma(p) + math.lgamma(q) - math.lgamma(p) - q * math.log(ratio) + p * (ratio - 1)


class Exponential(Gamma):
    """The density rate exp(-rate x)."""

    _scalar_parameters = ("rate",)

    def __init__(
        self, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Exponential"
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "Exponential", [rate]) as scope:
            rate = convert_to_tensor(rate, name="rate")
            super().__init__(constant(1, rate.dtype.base_dtype), rate, validate_args, allow_nan_stats, scope)
        self._parameters, self._graph_parents = arguments, [self.rate]

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return -math.log(open_uniform(self._draws_shape(n), self.dtype, seed)) / self.rate

    def _cdf(self, x: Tensor) -> Tensor:
        return -math.expm1(-self.rate * self._in_support(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -self.rate * self._in_support(x)


def _dirichlet_entropy(concentration: Tensor) -> Tensor:
    return math.lbeta(concentration) - math.reduce_sum((concentration - 1) * _mean_logs(concentration), -1)


def _dirichlet_divergence(p: Tensor, q: Tensor) -> Tensor:
    return math.lbeta(q) - math.lbeta(p) + math.reduce_sum((p - q) * _mean_logs(p), -1)


def _mean_logs(concentration: Tensor) -> Tensor:
    return math.digamma(concentration) - math.digamma(math.reduce_sum(concentration, -1, keepdims=True))


class Beta(ScalarDistribution):
    """The density proportional to x^(concentration1 - 1) (1 - x)^(concentration0 - 1)."""

    _scalar_parameters = ("concentration1", "concentration0")

    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        arguments, given = dict(locals()), {"concentration1": concentration1, "concentration0": concentration0}
        with name_scope(name, "Beta", given.values()) as scope:
            self._concentration1, self._concentration0 = tensors = float_parameters(validate_args, given, **given)
            self._total_concentration = self.concentration1 + self.concentration0
        self._begin(arguments, scope, self.total_concentration.dtype, FULLY_REPARAMETERIZED, *tensors)

    concentration1 = property(lambda self: self._concentration1)
    concentration0 = property(lambda self: self._concentration0)
    total_concentration = property(lambda self: self._total_concentration)

    def _both(self) -> list[Tensor]:
        return [self._for_batch(self.concentration1), self._for_batch(self.concentration0)]

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        seeds = seed, gen_new_seed(seed, "beta")
        first, second = (random.random_gamma([n], a, None, self.dtype, own) for a, own in zip(self._both(), seeds))
        return first / (first + second)

    def _in_support(self, x: Tensor) -> Tensor:
        return self._checked(
            x,
            lambda: [
                control.assert_positive(x, message="The sample must be positive"),
                control.assert_less(x, array.ones_like(x), message="The sample must be less than `1`"),
            ],
        )

    def _log_prob(self, x: Tensor) -> Tensor:
        a, b, x = self.concentration1, self.concentration0, self._in_support(x)
        log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(self.total_concentration)
        return math.xlogy(a - 1, x) + (b - 1) * math.log1p(-x) - log_beta

    def _cdf(self, x: Tensor) -> Tensor:
        x = self._for_batch(self._in_support(x))
        return math.betainc(self.concentration1 * array.ones_like(x), self.concentration0 * array.ones_like(x), x)

    def _entropy(self) -> Tensor:
        return _dirichlet_entropy(array.stack(self._both(), -1))

    def _mean(self) -> Tensor:
        return self.concentration1 / self.total_concentration

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration)

    def _mode(self) -> Tensor:
        defined = (self.concentration1 > 1) & (self.concentration0 > 1)
        mode = (self.concentration1 - 1) / (self.total_concentration - 2)
        return self._where_defined(defined, mode, "The mode is not defined where a concentration is <= 1")


@RegisterKL(Beta, Beta)
def _between_betas(a: Beta, b: Beta, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_beta_beta", [a.total_concentration, b.total_concentration]):
        return _dirichlet_divergence(array.stack(a._both(), -1), array.stack(b._both(), -1))


class Dirichlet(VectorDistribution):
    """On vectors that sum to one, the density proportional to the product of x^(concentration - 1)."""

    def __init__(
        self, concentration: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Dirichlet"
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "Dirichlet", [concentration]) as scope:
            (self._concentration,) = float_parameters(validate_args, ["concentration"], concentration=concentration)
            self._total_concentration = math.reduce_sum(self.concentration, -1)
        self._begin(arguments, scope, self.total_concentration.dtype, FULLY_REPARAMETERIZED, self.concentration)

    concentration = property(lambda self: self._concentration)
    total_concentration = property(lambda self: self._total_concentration)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        draws = random.random_gamma([n], self.concentration, dtype=self.dtype, seed=seed)
        return draws / math.reduce_sum(draws, -1, keepdims=True)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = self._checked(x, lambda: [control.assert_positive(x, message="samples must be positive"), sums_to(x, 1)])
        return math.reduce_sum(math.xlogy(self.concentration - 1, x), -1) - math.lbeta(self.concentration)

    def _entropy(self) -> Tensor:
        return _dirichlet_entropy(self.concentration)

    def _mean(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (1 + self.total_concentration[..., None])

    def _covariance(self) -> Tensor:
        return spread_of_shares(self._mean()) / (1 + self.total_concentration[..., None, None])

    def _mode(self) -> Tensor:
        excess = self.concentration - 1
        defined = math.reduce_all(excess > 0, -1, keepdims=True)
        mode = excess / math.reduce_sum(excess, -1, keepdims=True)
        return self._where_defined(defined, mode, "The mode is not defined where a concentration is <= 1")


@RegisterKL(Dirichlet, Dirichlet)
def _between_dirichlets(a: Dirichlet, b: Dirichlet, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_dirichlet_dirichlet", [a.concentration, b.concentration]):
        return _dirichlet_divergence(a.concentration, b.concentration)
