"""More distributions of single numbers."""

from __future__ import annotations

from math import pi, sqrt
from typing import Any

from graphjit.graph import Tensor, name_scope
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED, ScalarDistribution
from graphjit.library.distributions.continuous import LocationScale
from graphjit.library.distributions.discrete import WithLogits
from graphjit.library.distributions.gammas import open_uniform
from graphjit.library.distributions.parameters import float_parameters, get_logits_and_probs, whole_and_not_negative
from graphjit.ops import math, nn, random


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
