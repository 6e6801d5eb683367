"""The distributions of counts of trials, and those that always give one value."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.distributions.base import (
    NOT_REPARAMETERIZED,
    Distribution,
    ScalarDistribution,
    VectorDistribution,
)
from graphjit.library.distributions.discrete import WithLogits
from graphjit.library.distributions.gammas import open_uniform
from graphjit.library.distributions.parameters import gen_new_seed, get_logits_and_probs, whole_and_not_negative
from graphjit.ops import array, control, math, nn, random


class _Trials(WithLogits, ScalarDistribution):
    """Independent trials, each of which succeeds with the probability `probs`."""

    def _set_up(self, arguments: dict[str, Any]) -> None:
        logits, probs, validates = arguments["logits"], arguments["probs"], arguments["validate_args"]
        with name_scope(arguments["name"], type(self).__name__, [logits, probs]) as scope:
            self._logits, self._probs = get_logits_and_probs(logits, probs, False, validates)
            parents = [self._probs]
            if "total_count" in arguments:
                count = convert_to_tensor(arguments["total_count"], self._probs.dtype.base_dtype, "total_count")
                checks = [control.assert_non_negative(count, message="total_count")] if validates else []
                self.total_count = control.with_dependencies(checks, count)
                parents.append(self.total_count)
        self._begin(arguments, scope, self._probs.dtype.base_dtype, NOT_REPARAMETERIZED, *parents)

    def _count(self, x: Tensor) -> Tensor:
        return self._checked(x, lambda: whole_and_not_negative(x))


class Binomial(_Trials):
    """The successes among `total_count` trials. As in TensorFlow 1.14, it cannot be sampled."""

    def __init__(
        self, total_count: Any, logits: Any = None, probs: Any = None, validate_args: bool = False,
        allow_nan_stats: bool = True, name: str = "Binomial",
    ) -> None:  # fmt: skip
        self._set_up(dict(locals()))

    def _failures(self, x: Tensor) -> Tensor:
        message = "counts are not less than or equal to total_count"
        x = self._checked(x, lambda: [control.assert_less_equal(x, self.total_count, message=message)])
        return self.total_count - self._count(x)

    def _log_prob(self, x: Tensor) -> Tensor:
        rest = self._failures(x)
        ways = math.lgamma(1 + self.total_count) - math.lgamma(1 + x) - math.lgamma(1 + rest)
        return ways + x * math.log(self.probs) + rest * math.log1p(-self.probs)

    def _cdf(self, x: Tensor) -> Tensor:
        rest = self._for_batch(self._failures(x))
        is_all, ones = math.equal(rest, 0), array.ones_like(rest)
        return array.where(is_all, ones, math.betainc(array.where(is_all, ones, rest), x + ones, ones - self.probs))

    def _mean(self) -> Tensor:
        return self.total_count * self.probs

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self.probs)

    def _mode(self) -> Tensor:
        return math.floor((1 + self.total_count) * self.probs)


class NegativeBinomial(_Trials):
    """The successes before the failure number `total_count`."""

    def __init__(
        self, total_count: Any, logits: Any = None, probs: Any = None, validate_args: bool = False,
        allow_nan_stats: bool = True, name: str = "NegativeBinomial",
    ) -> None:  # fmt: skip
        self._set_up(dict(locals()))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        rate = random.random_gamma([n], self.total_count, math.exp(-self.logits), self.dtype, seed)
        return random.random_poisson(rate, [], self.dtype, gen_new_seed(seed, "negative_binom"))

    def _log_prob(self, x: Tensor) -> Tensor:
        x, failures = self._count(x), self.total_count
        ways = math.lgamma(failures + x) - math.lgamma(1 + x) - math.lgamma(failures)
        return ways + x * math.log_sigmoid(self.logits) + failures * math.log_sigmoid(-self.logits)

    def _cdf(self, x: Tensor) -> Tensor:
        ones = self._for_batch(array.ones_like(x))
        return math.betainc(self.total_count * ones, self._count(x) + ones, math.sigmoid(-self.logits) * ones)

    def _mean(self) -> Tensor:
        return self.total_count * math.exp(self.logits)

    def _variance(self) -> Tensor:
        return self._mean() / math.sigmoid(-self.logits)

    def _mode(self) -> Tensor:
        return math.floor(nn.relu(self.total_count - 1) * math.exp(self.logits))


class Geometric(_Trials):
    """The failures before the first success."""

    def __init__(
        self, logits: Any = None, probs: Any = None, validate_args: bool = False, allow_nan_stats: bool = True,
        name: str = "Geometric",
    ) -> None:  # fmt: skip
        self._set_up(dict(locals()))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return math.floor(math.log(open_uniform(self._draws_shape(n), self.dtype, seed)) / math.log1p(-self.probs))

    def _log_prob(self, x: Tensor) -> Tensor:
        return math.multiply_no_nan(math.log1p(-self.probs), math.floor(self._count(x))) + math.log(self.probs)

    def _cdf(self, x: Tensor) -> Tensor:
        return -math.expm1(math.multiply_no_nan(math.log1p(-self.probs), nn.relu(1 + math.floor(self._count(x)))))

    def _entropy(self) -> Tensor:
        message = "Entropy is undefined where probs is 1"
        probs = self._checked(self.probs, lambda: [control.assert_positive(1 - self.probs, message=message)])
        return nn.softplus(self.logits) / probs - self.logits

    def _mean(self) -> Tensor:
        return math.exp(-self.logits)

    def _variance(self) -> Tensor:
        return self._mean() / self.probs

    def _mode(self) -> Tensor:
        return array.zeros_like(self.probs)


class _Certain(Distribution):
    """All the mass is at `loc`. Values within `atol + rtol * abs(loc)` of it count as that."""

    def __init__(
        self, loc: Any, atol: Any = None, rtol: Any = None, validate_args: bool = False, allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        with name_scope(name, type(self).__name__, [loc, atol, rtol]) as scope:
            self.loc = convert_to_tensor(loc, name="loc")
            dtype = self.loc.dtype.base_dtype
            self.atol, self.rtol = (convert_to_tensor(0 if x is None else x, dtype) for x in (atol, rtol))
        self._begin(arguments, scope, dtype, NOT_REPARAMETERIZED, self.loc)
        self._batch_shape()  # this raises if `loc` has too few axes for an event

    def _slack(self) -> Tensor:
        slack = self.atol + self.rtol * math.abs(self.loc)
        return self._checked(slack, lambda: [control.assert_non_negative(x) for x in (self.atol, self.rtol)])

    def _is_near(self, x: Tensor) -> Tensor:
        return math.abs(x - self.loc) <= self._slack()

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return array.broadcast_to(self.loc, array.concat([[n], array.shape(self.loc)], 0))

    def _entropy(self) -> Tensor:
        return array.zeros(self.batch_shape_tensor(), self.dtype)

    def _mean(self) -> Tensor:
        return array.identity(self.loc)

    _mode = _mean

    def _variance(self) -> Tensor:
        return array.zeros_like(self.loc)


class Deterministic(_Certain, ScalarDistribution):
    def _prob(self, x: Tensor) -> Tensor:
        return math.cast(self._is_near(x), self.dtype)

    def _cdf(self, x: Tensor) -> Tensor:
        return math.cast(x >= self.loc - self._slack(), self.dtype)


class VectorDeterministic(_Certain, VectorDistribution):
    def _prob(self, x: Tensor) -> Tensor:
        return math.cast(math.reduce_all(self._is_near(x), -1), self.dtype)
