"""More distributions of single numbers."""

from __future__ import annotations

from math import log, nan, pi, sqrt
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED, ScalarDistribution
from graphjit.library.distributions.continuous import LocationScale
from graphjit.library.distributions.discrete import WithLogits
from graphjit.library.distributions.gammas import Gamma, open_uniform
from graphjit.library.distributions.parameters import float_parameters, get_logits_and_probs, whole_and_not_negative
from graphjit.library.distributions.softplus import with_transforms
from graphjit.library.distributions.special_math import erfinv
from graphjit.ops import array, control, math, nn, random


def _logit(p: Tensor) -> Tensor:
    return math.log(p) - math.log1p(-p)


class Logistic(LocationScale):
    """The distribution function `sigmoid((x - loc) / scale)`."""

    _standard_entropy, _standard_stddev = 2.0, pi / sqrt(3)

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Logistic"
    ) -> None:
        self._set_up(dict(locals()))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return _logit(open_uniform(self._draws_shape(n), self.dtype, seed)) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self._z(x)
        return -z - 2 * nn.softplus(-z) - math.log(self.scale)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return math.sigmoid(z)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return -nn.softplus(-z)


class Cauchy(LocationScale):
    """The density proportional to 1 / (1 + z^2). It has no mean and no variance."""

    _standard_entropy = log(4 * pi)

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Cauchy"
    ) -> None:
        self._set_up(dict(locals()))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self._quantile(random.random_uniform(self._draws_shape(n), dtype=self.dtype, seed=seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return -math.log1p(math.square(self._z(x))) - math.log(pi * self.scale)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return 0.5 + math.atan(z) / pi

    def _quantile(self, p: Tensor) -> Tensor:
        return self.loc + self.scale * math.tan(pi * (p - 0.5))

    def _mean(self) -> Tensor:
        if not self.allow_nan_stats:
            raise ValueError("The mean and the spread of a Cauchy distribution are undefined")
        return self._for_batch(self.loc) * nan

    _stddev = _mean


class HalfNormal(ScalarDistribution):
    """The absolute value of a Gaussian with mean zero."""

    _scalar_parameters = ("scale",)

    def __init__(
        self, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "HalfNormal"
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "HalfNormal", [scale]) as scope:
            (self.scale,) = float_parameters(validate_args, ["scale"], scale=scale)
        self._begin(arguments, scope, self.scale.dtype.base_dtype, FULLY_REPARAMETERIZED, self.scale)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return math.abs(random.random_normal(self._draws_shape(n), dtype=self.dtype, seed=seed) * self.scale)

    def _prob(self, x: Tensor) -> Tensor:
        density = sqrt(2 / pi) / self.scale * math.exp(-0.5 * math.square(x / self.scale))
        return density * math.cast(x >= 0, self.dtype)

    def _cdf(self, x: Tensor) -> Tensor:
        return math.erf(nn.relu(x) / self.scale / sqrt(2))

    def _quantile(self, p: Tensor) -> Tensor:
        return sqrt(2) * self.scale * erfinv(p)

    def _entropy(self) -> Tensor:
        return math.log(self.scale) + 0.5 * log(pi / 2) + 0.5

    def _mean(self) -> Tensor:
        return self.scale * sqrt(2 / pi)

    def _mode(self) -> Tensor:
        return array.zeros_like(self.scale)

    def _variance(self) -> Tensor:
        return math.square(self.scale) * (1 - 2 / pi)


class Chi2(Gamma):
    """The sum of the squares of `df` standard Gaussians."""

    _scalar_parameters = ("df",)

    def __init__(self, df: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Chi2") -> None:
        arguments = dict(locals())
        with name_scope(name, "Chi2", [df]) as scope:
            self.df = convert_to_tensor(df, name="df")
            half = convert_to_tensor(0.5, self.df.dtype.base_dtype)
            super().__init__(half * self.df, half, validate_args, allow_nan_stats, scope)
        self._parameters = arguments


class InverseGamma(ScalarDistribution):
    """The reciprocal of a Gamma with these parameters."""

    _scalar_parameters = ("concentration", "rate")

    def __init__(
        self, concentration: Any, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True,
        name: str = "InverseGamma",
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        self._gamma = gamma = Gamma(concentration, rate, validate_args, allow_nan_stats, name)
        self.concentration, self.rate = gamma.concentration, gamma.rate
        self._begin(arguments, gamma.name, gamma.dtype, NOT_REPARAMETERIZED, self.concentration, self.rate)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return 1 / self._gamma._sample_n(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._gamma._log_prob(1 / x) - 2 * math.log(x)

    def _cdf(self, x: Tensor) -> Tensor:
        return math.igammac(self.concentration, self.rate / self._checked(x, lambda: [control.assert_positive(x)]))

    def _entropy(self) -> Tensor:
        a = self.concentration
        return a + math.log(self.rate) + math.lgamma(a) - (1 + a) * math.digamma(a)

    def _mean(self) -> Tensor:
        a = self.concentration
        return self._where_defined(a > 1, self.rate / (a - 1), "mean undefined when any concentration <= 1")

    def _variance(self) -> Tensor:
        a, cause = self.concentration, "variance undefined when any concentration <= 2"
        return self._where_defined(a > 2, math.square(self.rate / (a - 1)) / (a - 2), cause)

    def _mode(self) -> Tensor:
        return self.rate / (1 + self.concentration)


Chi2WithAbsDf = with_transforms(Chi2, "WithAbsDf", df=lambda df: math.floor(math.abs(df)))
InverseGammaWithSoftplusConcentrationRate = with_transforms(
    InverseGamma, "WithSoftplusConcentrationRate", concentration=nn.softplus, rate=nn.softplus
)


class RelaxedBernoulli(WithLogits, ScalarDistribution):
    """The sigmoid of a Logistic, `distribution`. It tends to a Bernoulli as the temperature tends to zero."""

    _scalar_parameters = ("logits",)

    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedBernoulli",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "RelaxedBernoulli", [temperature, logits, probs]) as scope:
            (self.temperature,) = float_parameters(validate_args, ["temperature"], temperature=temperature)
            self._logits, self._probs = get_logits_and_probs(logits, probs, False, validate_args)
            self.distribution = Logistic(self.logits / self.temperature, 1 / self.temperature)
        self._begin(arguments, scope, self.distribution.dtype, FULLY_REPARAMETERIZED, self.distribution.loc)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return math.sigmoid(self.distribution._sample_n(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return self.distribution.log_prob(_logit(x)) - math.log(x) - math.log1p(-x)

    def _cdf(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(_logit(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self.distribution.log_cdf(_logit(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self.distribution.log_survival_function(_logit(x))


class Poisson(ScalarDistribution):
    """The mass rate^k exp(-rate) / k!, for whole numbers k held as floats."""

    def __init__(
        self,
        rate: Any = None,
        log_rate: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Poisson",
    ) -> None:
        arguments = dict(locals())
        if (rate is None) == (log_rate is None):
            raise ValueError("Give either rate or log_rate, and not both")
        with name_scope(name, "Poisson", [rate, log_rate]) as scope:
            if log_rate is None:
                (self.rate,) = float_parameters(validate_args, ["rate"], rate=rate)
                self.log_rate = math.log(self.rate, name="log_rate")
            else:
                (self.log_rate,) = float_parameters(False, (), log_rate=log_rate)
                self.rate = math.exp(self.log_rate, name="rate")
        self._begin(arguments, scope, self.rate.dtype.base_dtype, NOT_REPARAMETERIZED, self.rate)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return random.random_poisson(self.rate, [n], self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = self._checked(x, lambda: whole_and_not_negative(x))
        return x * self.log_rate - math.lgamma(1 + x) - self.rate

    def _cdf(self, x: Tensor) -> Tensor:
        return math.igammac(1 + self._checked(x, lambda: whole_and_not_negative(x)), self.rate)

    def _mean(self) -> Tensor:
        return self.rate

    _variance = _mean

    def _mode(self) -> Tensor:
        return math.floor(self.rate)
