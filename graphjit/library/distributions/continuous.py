"""The location-scale distributions, each of which shifts and scales a standard distribution on the real line."""

from __future__ import annotations

from math import inf, log, pi, sqrt
from typing import Any

import numpy as np

from graphjit.graph import Tensor, control_dependencies, name_scope
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, ScalarDistribution
from graphjit.library.distributions.divergences import RegisterKL
from graphjit.library.distributions.parameters import float_parameters, gen_new_seed
from graphjit.library.distributions.special_math import HALF_LOG_TWO_PI, log_ndtr, ndtr, ndtri
from graphjit.ops import array, control, math, random


class LocationScale(ScalarDistribution):
    """`loc + scale * z`, for a z that is symmetric about zero. Subclasses describe z."""

    _scalar_parameters: tuple[str, ...] = ("loc", "scale")
    _standard_entropy: float
    _standard_stddev: float

    def _set_up(self, arguments: dict[str, Any]) -> None:
        given = {key: arguments[key] for key in self._scalar_parameters}
        with name_scope(arguments["name"], type(self).__name__, given.values()) as scope:
            tensors = float_parameters(arguments["validate_args"], [key for key in given if key != "loc"], **given)
        self._loc, self._scale = tensors[-2:]
        self._begin(arguments, scope, self._loc.dtype.base_dtype, FULLY_REPARAMETERIZED, *tensors)

    loc = property(lambda self: self._loc)
    scale = property(lambda self: self._scale)

    def _z(self, x: Tensor) -> Tensor:
        return (x - self.loc) / self.scale

    def _standard_cdf(self, z: Tensor) -> Tensor:
        raise NotImplementedError

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return math.log(self._standard_cdf(z))

    def _cdf(self, x: Tensor) -> Tensor:
        return self._standard_cdf(self._z(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self._standard_log_cdf(self._z(x))

    def _survival_function(self, x: Tensor) -> Tensor:
        return self._standard_cdf(-self._z(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self._standard_log_cdf(-self._z(x))

    def _entropy(self) -> Tensor:
        return self._standard_entropy + math.log(self._for_batch(self.scale))

    def _mean(self) -> Tensor:
        return self._for_batch(self.loc)

    def _mode(self) -> Tensor:
        return self._for_batch(self.loc)

    def _stddev(self) -> Tensor:
        return self._standard_stddev * self._for_batch(self.scale)


class Normal(LocationScale):
    """The Gaussian with mean `loc` and standard deviation `scale`."""

    _standard_entropy, _standard_stddev = 0.5 + HALF_LOG_TWO_PI, 1.0

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Normal"
    ) -> None:
        self._set_up(dict(locals()))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return random.random_normal(self._draws_shape(n), dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * math.square(self._z(x)) - (HALF_LOG_TWO_PI + math.log(self.scale))

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return ndtr(z)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return log_ndtr(z)

    def _quantile(self, p: Tensor) -> Tensor:
        return ndtri(p) * self.scale + self.loc


@RegisterKL(Normal, Normal)
def _between_normals(a: Normal, b: Normal, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_normal_normal", [a.loc, b.loc]):
        ratio = math.square(a.scale / b.scale)
        return 0.5 * (math.square(b._z(a.loc)) + (ratio - 1 - math.log(ratio)))


class Laplace(LocationScale):
    """The density exp(-|x - loc| / scale) / (2 scale)."""

    _standard_entropy, _standard_stddev = 1 + log(2), sqrt(2)

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Laplace"
    ) -> None:
        self._set_up(dict(locals()))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        above_minus_one = np.finfo(self.dtype.numpy).epsneg - 1
        u = random.random_uniform(self._draws_shape(n), above_minus_one, 1.0, self.dtype, seed)
        return self.loc - self.scale * math.sign(u) * math.log1p(-math.abs(u))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -math.abs(self._z(x)) - math.log(2 * self.scale)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        tail = 0.5 * math.exp(array.where(z < 0, z, -z))
        return array.where(z < 0, tail, 1 - tail)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return array.where(z < 0, z - log(2), math.log1p(-0.5 * math.exp(-math.abs(z))))


class StudentT(LocationScale):
    """Student's t with `df` degrees of freedom, shifted and scaled."""

    _scalar_parameters = ("df", "loc", "scale")

    def __init__(
        self,
        df: Any,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "StudentT",
    ) -> None:
        self._set_up(dict(locals()))

    df = property(lambda self: self._graph_parents[0])

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        normal, df = random.random_normal(self._draws_shape(n), dtype=self.dtype, seed=seed), self._for_batch(self.df)
        chi_squared = random.random_gamma([n], 0.5 * df, 0.5, self.dtype, gen_new_seed(seed, "student_t"))
        return normal * math.rsqrt(chi_squared / df) * self.scale + self.loc

    def _log_normalization(self) -> Tensor:
        half = 0.5 * self.df
        return (
            math.log(math.abs(self.scale)) + 0.5 * math.log(pi * self.df) + math.lgamma(half) - math.lgamma(half + 0.5)
        )

    def _z(self, x: Tensor) -> Tensor:
        return (x - self.loc) / math.abs(self.scale)

    def _log_prob(self, x: Tensor) -> Tensor:
        return -0.5 * (self.df + 1) * math.log1p(math.square(self._z(x)) / self.df) - self._log_normalization()

    def _standard_cdf(self, z: Tensor) -> Tensor:
        share = self.df / (math.square(z) + self.df)
        tail = 0.5 * math.betainc(0.5 * self.df * array.ones_like(share), 0.5 * array.ones_like(share), share)
        return array.where_v2(z < 0, tail, 1 - tail)

    def _entropy(self) -> Tensor:
        half = 0.5 * self._for_batch(self.df)
        return self._log_normalization() + (half + 0.5) * (math.digamma(half + 0.5) - math.digamma(half))

    def _mean(self) -> Tensor:
        return self._where_defined(self.df > 1, super()._mean(), "The mean is not defined where df <= 1")

    def _variance(self) -> Tensor:
        df = self._for_batch(self.df)
        finite = math.square(self.scale) * df / array.where(df > 2, df - 2, array.ones_like(df))
        value = array.where(df > 2, finite, inf * array.ones_like(df))
        return self._where_defined(df > 1, value, "The variance is not defined where df <= 1")

    def _stddev(self) -> Tensor:
        return math.sqrt(self._variance())


class Uniform(ScalarDistribution):
    """Even from `low` up to, but not including, `high`."""

    _scalar_parameters = ("low", "high")

    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        arguments = dict(locals())
        with (
            name_scope(name, "Uniform", [low, high]) as scope,
            control_dependencies([control.assert_less(low, high, message="low >= high")] if validate_args else []),
        ):
            self._low, self._high = float_parameters(False, (), low=low, high=high)
        self._begin(arguments, scope, self.low.dtype.base_dtype, FULLY_REPARAMETERIZED, self.low, self.high)

    low = property(lambda self: self._low)
    high = property(lambda self: self._high)

    def range(self, name: str = "range") -> Tensor:
        with self._name_scope(name):
            return self.high - self.low

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        unit = random.random_uniform(self._draws_shape(n), dtype=self.dtype, seed=seed)
        return self.low + self.range() * unit

    def _prob(self, x: Tensor) -> Tensor:
        x = self._for_batch(x)
        density = array.where((x < self.low) | (x >= self.high), array.zeros_like(x), array.ones_like(x) / self.range())
        return array.where(math.is_nan(x), x, density)

    def _cdf(self, x: Tensor) -> Tensor:
        x = self._for_batch(x)
        below_high = array.where(x < self.low, array.zeros_like(x), (x - self.low) / self.range())
        return array.where(x >= self.high, array.ones_like(x), below_high)

    def _entropy(self) -> Tensor:
        return math.log(self.range())

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _stddev(self) -> Tensor:
        return self.range() / sqrt(12)
