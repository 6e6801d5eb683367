"""Distributions of a choice among classes, and of the counts of many such choices."""

from __future__ import annotations

from typing import Any

from graphjit.graph import SCALAR, Tensor, TensorShape, as_dtype, constant, convert_to_tensor, int32, int64, name_scope
from graphjit.library.distributions.base import (
    NOT_REPARAMETERIZED,
    Distribution,
    ScalarDistribution,
    VectorDistribution,
)
from graphjit.library.distributions.divergences import RegisterKL
from graphjit.library.distributions.gammas import spread_of_shares
from graphjit.library.distributions.parameters import (
    float_parameters,
    gen_new_seed,
    get_logits_and_probs,
    sums_to,
    whole_and_not_negative,
)
from graphjit.ops import array, control, math, nn, random


def _at_most_one(x: Tensor) -> Any:
    return control.assert_less_equal(x, array.ones_like(x), message="Elements cannot exceed 1.")


class WithLogits(Distribution):
    _logits: Tensor
    _probs: Tensor

    logits = property(lambda self: self._logits)
    probs = property(lambda self: self._probs)


class Bernoulli(WithLogits, ScalarDistribution):
    """One with probability `probs`, which is `sigmoid(logits)`, and otherwise zero."""

    _scalar_parameters = ("logits",)

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "Bernoulli", [logits, probs]) as scope:
            self._logits, self._probs = get_logits_and_probs(logits, probs, False, validate_args)
        self._begin(arguments, scope, as_dtype(dtype), NOT_REPARAMETERIZED, self.logits)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        uniform = random.random_uniform(self._draws_shape(n), dtype=self.probs.dtype.base_dtype, seed=seed)
        return math.cast(uniform < self.probs, self.dtype)

    def _log_prob(self, event: Tensor) -> Tensor:
        x = math.cast(event, self.logits.dtype.base_dtype)
        x = self._checked(x, lambda: [*whole_and_not_negative(x), _at_most_one(x)])
        return -nn.sigmoid_cross_entropy_with_logits(labels=self._for_batch(x), logits=self.logits * array.ones_like(x))

    def _entropy(self) -> Tensor:
        return self.logits * (1 - math.sigmoid(self.logits)) + nn.softplus(-self.logits)

    def _mean(self) -> Tensor:
        return array.identity(self.probs)

    def _variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def _mode(self) -> Tensor:
        return math.cast(self.probs > 0.5, self.dtype)


@RegisterKL(Bernoulli, Bernoulli)
def _between_bernoullis(a: Bernoulli, b: Bernoulli, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_bernoulli_bernoulli", [a.logits, b.logits]):
        sides = (a.logits, b.logits), (-a.logits, -b.logits)
        one, zero = (math.sigmoid(p) * (nn.softplus(-q) - nn.softplus(-p)) for p, q in sides)
        return one + zero


class Choice(WithLogits):
    """One of the classes along the last axis of the logits."""

    def _set_up(self, arguments: dict[str, Any], kind: Any = NOT_REPARAMETERIZED) -> None:
        given = arguments["logits"], arguments["probs"]
        with name_scope(arguments["name"], type(self).__name__, given) as scope:
            self._logits, self._probs = get_logits_and_probs(*given, True, arguments["validate_args"])
            static = self.logits.shape
            self._batch_rank = array.rank(self.logits) - 1 if static.rank is None else constant(static.rank - 1)
            shape, classes = array.shape(self.logits), static[-1].value
            self._event_size = shape[-1] if classes is None else constant(classes, name="event_size")
            self._batch_shape_val = shape[:-1]
        self._begin(arguments, scope, as_dtype(arguments["dtype"] or self.probs.dtype.base_dtype), kind, self.logits)

    event_size = property(lambda self: self._event_size)

    def _batch_shape(self) -> TensorShape:
        return self.logits.shape[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return array.identity(self._batch_shape_val)

    def _draw_classes(self, n: Any, seed: int | None, dtype: Any = int32) -> Tensor:
        rows = self.logits if self.logits.shape.rank == 2 else array.reshape(self.logits, [-1, self.event_size])
        draws = array.transpose(random.multinomial(rows, n, seed, output_dtype=dtype), [1, 0])
        return array.reshape(draws, self._draws_shape(n))

    def _choice_entropy(self) -> Tensor:
        return -math.reduce_sum(nn.log_softmax(self.logits) * self.probs, -1)


class Categorical(Choice):
    """The number of a class, drawn with `probs`, which is `softmax(logits)`."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        self._set_up(dict(locals()))

    _entropy = Choice._choice_entropy

    def _event_shape(self) -> TensorShape:
        return SCALAR

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return math.cast(self._draw_classes(n, seed, int64 if self.dtype.size > 4 else int32), self.dtype)

    def _log_prob(self, k: Tensor) -> Tensor:
        k = self._checked(k, lambda: whole_and_not_negative(k))
        k, logits = k if k.dtype.base_dtype is int64 else math.cast(k, int32), self.logits
        if not k.shape.is_fully_defined() or k.shape != self.batch_shape:
            logits = logits * array.ones_like(k, logits.dtype.base_dtype)[..., None]
            k = k * array.ones_like(logits[..., 0], k.dtype.base_dtype)
        return -nn.sparse_softmax_cross_entropy_with_logits(labels=k, logits=logits)

    def _cdf(self, k: Tensor) -> Tensor:
        """As in TensorFlow 1.14, class k itself does not count."""
        k = math.cast(self._checked(k, lambda: whole_and_not_negative(k)), int32)
        earlier = math.range(self.event_size) < k[..., None]
        return math.reduce_sum(self.probs * math.cast(earlier, self.probs.dtype.base_dtype), -1)

    def _mode(self) -> Tensor:
        return math.cast(math.argmax(self.logits, -1), self.dtype)


@RegisterKL(Categorical, Categorical)
def between_choices(a: Choice, b: Choice, name: str | None = None) -> Tensor:
    with name_scope(name, "kl_categorical_categorical", [a.logits, b.logits]):
        return math.reduce_sum(nn.softmax(a.logits) * (nn.log_softmax(a.logits) - nn.log_softmax(b.logits)), -1)


class _Counts(VectorDistribution):
    """How often each class comes up in `total_count` choices, whose probabilities are `_shares` on average."""

    _wrong_total = "counts must sum to `self.total_count`"

    def _set_up(self, arguments: dict[str, Any], scope: str, shares: Tensor) -> None:
        count = convert_to_tensor(arguments["total_count"], name="total_count")
        if arguments["validate_args"]:
            count = control.with_dependencies(whole_and_not_negative(count), count)
        self._total_count, self._shares = count, shares * array.ones_like(count, shares.dtype)[..., None]
        self._begin(arguments, scope, self._shares.dtype, NOT_REPARAMETERIZED, self._shares)

    total_count = property(lambda self: self._total_count)

    def _count_draws(self, n: Any, logits: Tensor, seed: int | None, per_row: Any = 1) -> Tensor:
        """`n` samples of the batch. Each row of logits gives `per_row` of them, from one stretch of the stream."""
        shape = array.concat([[n], array.shape(self._shares)], 0)
        rows = array.reshape(logits, [-1, shape[-1]])
        counts = array.reshape(array.broadcast_to(math.cast(self.total_count, int32), shape[:-1]), [-1, 1])
        most, size = math.maximum(math.reduce_max(counts), 0), math.reduce_prod(shape)
        classes = random.multinomial(rows, per_row * most, seed, output_dtype=int32)
        classes = array.transpose(array.reshape(classes, [array.shape(rows)[0], per_row, most]), [1, 0, 2])
        places = array.reshape(classes, [array.size(counts), most]) + math.range(0, size, shape[-1])[:, None]
        return array.reshape(
            math.unsorted_segment_sum(math.cast(math.range(most) < counts, self.dtype), places, size), shape
        )

    def _log_orderings(self, counts: Tensor) -> Tensor:
        """The logarithm of the number of sequences that have these counts."""
        total, cause = self.total_count, self._wrong_total
        counts = self._checked(counts, lambda: [*whole_and_not_negative(counts), sums_to(counts, total, cause)])
        return math.lgamma(self.total_count + 1) - math.reduce_sum(math.lgamma(counts + 1), -1)


class Multinomial(WithLogits, _Counts):
    """The counts of `total_count` draws from a Categorical."""

    def __init__(
        self,
        total_count: Any,
        logits: Any = None,
        probs: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Multinomial",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "Multinomial", [total_count, logits, probs]) as scope:
            self._logits, self._probs = get_logits_and_probs(logits, probs, True, validate_args)
            self._set_up(arguments, scope, self.probs)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self._count_draws(n, array.broadcast_to(self.logits, array.shape(self._shares)), seed, n)

    def _log_prob(self, counts: Tensor) -> Tensor:
        return math.reduce_sum(counts * nn.log_softmax(self.logits), -1) + self._log_orderings(counts)

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self._shares

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._shares)

    def _covariance(self) -> Tensor:
        return self.total_count[..., None, None] * spread_of_shares(self._shares)


class DirichletMultinomial(_Counts):
    """A Multinomial whose probabilities are drawn from a Dirichlet."""

    _wrong_total = "The counts' last-dimension must sum to `self.total_count`"

    def __init__(
        self,
        total_count: Any,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "DirichletMultinomial",
    ) -> None:
        arguments = dict(locals())
        with name_scope(name, "DirichletMultinomial", [total_count, concentration]) as scope:
            (self._concentration,) = float_parameters(validate_args, ["concentration"], concentration=concentration)
            self._total_concentration = math.reduce_sum(self.concentration, -1)
            self._set_up(arguments, scope, self.concentration / self.total_concentration[..., None])

    concentration = property(lambda self: self._concentration)
    total_concentration = property(lambda self: self._total_concentration)

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        weights = random.random_gamma([n], self.concentration * array.ones_like(self._shares), None, self.dtype, seed)
        return self._count_draws(n, math.log(weights), gen_new_seed(seed, "dirichlet_multinomial"))

    def _log_prob(self, counts: Tensor) -> Tensor:
        return math.lbeta(self.concentration + counts) - math.lbeta(self.concentration) + self._log_orderings(counts)

    def _moments(self) -> tuple[Tensor, Tensor, Tensor]:
        """The count, the mean probabilities, and the covariance in units of that of one choice.

        TensorFlow's statistics take a count that has an axis for the classes. One that does not fit that gets it here.
        """
        count, total = self.total_count, self.total_concentration[..., None]
        last, classes = (x.shape[-1].value if x.shape.rank else 1 for x in (count, self.concentration))
        count = count if last in (1, classes) else count[..., None]
        return count, self.concentration / total, count * (count + total) / (1 + total)

    def _mean(self) -> Tensor:
        count, shares, _ = self._moments()
        return count * shares

    def _variance(self) -> Tensor:
        _, shares, spread = self._moments()
        return spread * shares * (1 - shares)

    def _covariance(self) -> Tensor:
        _, shares, spread = self._moments()
        scaled = math.sqrt(spread) * shares
        return array.matrix_set_diag(-scaled[..., None] * scaled[..., None, :], self._variance())
