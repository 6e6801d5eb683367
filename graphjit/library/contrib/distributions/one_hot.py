"""A choice among classes as a one-hot vector, and its differentiable relaxation, the Gumbel softmax."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, int32
from graphjit.library.distributions.base import FULLY_REPARAMETERIZED, VectorDistribution
from graphjit.library.distributions.discrete import Choice, between_choices
from graphjit.library.distributions.divergences import RegisterKL
from graphjit.library.distributions.gammas import open_uniform, spread_of_shares
from graphjit.library.distributions.parameters import float_parameters, sums_to
from graphjit.ops import array, control, math, nn


class OneHotCategorical(Choice, VectorDistribution):
    """A vector with a one at a class drawn with `probs`, which is `softmax(logits)`."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        self._set_up(dict(locals()))

    _entropy = Choice._choice_entropy

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return array.one_hot(self._draw_classes(n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = math.cast(x, self.probs.dtype.base_dtype)
        x = self._checked(x, lambda: [control.assert_non_negative(x), sums_to(x, 1)])
        logits = self.logits * array.ones_like(x)
        return -nn.softmax_cross_entropy_with_logits(labels=x * array.ones_like(logits), logits=logits)

    def _mode(self) -> Tensor:
        return array.one_hot(math.argmax(self.logits, -1), self.event_size, dtype=self.dtype)

    def _variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def _covariance(self) -> Tensor:
        return spread_of_shares(self.probs)


RegisterKL(OneHotCategorical, OneHotCategorical)(between_choices)


class _Relaxed(Choice, VectorDistribution):
    """Works with the logarithms of `softmax((logits + Gumbel noise) / temperature)`."""

    def _relax(self, arguments: dict[str, Any]) -> None:
        self._set_up(arguments, FULLY_REPARAMETERIZED)
        with self._name_scope("init"):
            given = arguments["temperature"]
            (self.temperature,) = float_parameters(self.validate_args, ["temperature"], temperature=given)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        uniform = open_uniform(array.concat([[n], array.shape(self.logits)], 0), self.dtype, seed)
        return nn.log_softmax((self.logits - math.log(-math.log(uniform))) / self.temperature[..., None])

    def _log_prob(self, logs: Tensor) -> Tensor:
        logs = self._checked(logs, lambda: [sums_to(math.exp(logs), 1)])
        classes = math.cast(self.event_size, self.dtype)
        shape_term = math.reduce_sum(nn.log_softmax(self.logits - logs * self.temperature[..., None]), -1)
        return math.lgamma(classes) + (classes - 1) * math.log(self.temperature) + shape_term


class ExpRelaxedOneHotCategorical(_Relaxed):
    """The logarithms of a RelaxedOneHotCategorical, which do not underflow at low temperatures."""

    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "ExpRelaxedOneHotCategorical",
    ) -> None:
        self._relax(dict(locals()))


class RelaxedOneHotCategorical(_Relaxed):
    """Vectors that sum to one. It tends to a OneHotCategorical as the temperature tends to zero."""

    def __init__(
        self,
        temperature: Any,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedOneHotCategorical",
    ) -> None:
        self._relax(dict(locals()))

    @property
    def distribution(self) -> ExpRelaxedOneHotCategorical:
        return ExpRelaxedOneHotCategorical(self.temperature, self.logits, None, self.dtype, self.validate_args)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return math.exp(super()._sample_n(n, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return super()._log_prob(math.log(x)) - math.reduce_sum(math.log(x), -1)
