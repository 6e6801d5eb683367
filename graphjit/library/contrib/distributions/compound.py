"""Distributions made of others: products over batch axes, and mixtures."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, TensorShape, constant_value, convert_to_tensor, int32, name_scope
from graphjit.library.distributions.base import NOT_REPARAMETERIZED, Distribution
from graphjit.library.distributions.discrete import Categorical
from graphjit.library.distributions.divergences import RegisterKL, kl_divergence
from graphjit.library.distributions.parameters import gen_new_seed
from graphjit.ops import array, control, math, nn


class Independent(Distribution):
    """Counts the last `reinterpreted_batch_ndims` batch axes, by default all but the first, as part of the event."""

    def __init__(
        self,
        distribution: Distribution,
        reinterpreted_batch_ndims: Any = None,
        validate_args: bool = False,
        name: str | None = None,
    ) -> None:
        arguments, rank = dict(locals()), distribution.batch_shape.rank
        self.distribution = distribution
        with name_scope(name or f"Independent{distribution.name}") as scope:
            count = reinterpreted_batch_ndims
            if count is None:
                count = (
                    math.maximum(array.size(distribution.batch_shape_tensor()) - 1, 0)
                    if rank is None
                    else max(rank - 1, 0)
                )
            count = convert_to_tensor(count, int32, "reinterpreted_batch_ndims")
        known = constant_value(count)
        self.reinterpreted_batch_ndims: Any = count if known is None else known
        if known is not None and (known < 0 or rank is not None and known > rank):
            raise ValueError(f"Cannot reinterpret {known} axes of the batch shape {distribution.batch_shape}")
        self._kept = None if known is None or rank is None else rank - int(known)
        kind, parents = distribution.reparameterization_type, distribution._graph_parents
        super().__init__(
            distribution.dtype, kind, validate_args, distribution.allow_nan_stats, arguments, parents, scope
        )

    def _batch_shape(self) -> TensorShape:
        return TensorShape(None) if self._kept is None else self.distribution.batch_shape[: self._kept]

    def _event_shape(self) -> TensorShape:
        moved = TensorShape(None) if self._kept is None else self.distribution.batch_shape[self._kept :]
        return moved.concatenate(self.distribution.event_shape)

    def _split_sizes(self) -> tuple[Tensor, Tensor]:
        sizes = self.distribution.batch_shape_tensor()
        kept = array.size(sizes) - self.reinterpreted_batch_ndims
        return sizes[:kept], sizes[kept:]

    def _batch_shape_tensor(self) -> Tensor:
        return self._split_sizes()[0]

    def _event_shape_tensor(self) -> Tensor:
        return array.concat([self._split_sizes()[1], self.distribution.event_shape_tensor()], 0)

    def _summed(self, x: Tensor) -> Tensor:
        count = self.reinterpreted_batch_ndims
        return math.reduce_sum(x, math.range(-count, 0) if isinstance(count, Tensor) else list(range(-count, 0)))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self.distribution.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._summed(self.distribution.log_prob(x))

    def _entropy(self) -> Tensor:
        return self._summed(self.distribution.entropy())

    def _mean(self) -> Tensor:
        return self.distribution.mean()

    def _mode(self) -> Tensor:
        return self.distribution.mode()

    def _variance(self) -> Tensor:
        return self.distribution.variance()

    def _stddev(self) -> Tensor:
        return self.distribution.stddev()


@RegisterKL(Independent, Independent)
def _between_independents(a: Independent, b: Independent, name: str | None = None) -> Tensor:
    for first, second in (a, b), (a.distribution, b.distribution):
        if not first.event_shape.is_compatible_with(second.event_shape):
            raise ValueError(f"The event shapes {first.event_shape} and {second.event_shape} differ")
    return a._summed(kl_divergence(a.distribution, b.distribution, name=name))


class _Mixture(Distribution):
    """Subclasses give what each component says, along an axis that comes just before those of an event."""

    def _set_up(self, arguments: dict[str, Any], choice: Any, component: Distribution, batch: TensorShape) -> None:
        if component.event_shape.rank is None:
            raise ValueError("The events of a mixture's components must have a known rank")
        self._choice, self._component, self._static_batch = choice, component, batch
        self._axis = -1 - component.event_shape.rank
        parents = *choice._graph_parents, *component._graph_parents
        self._begin(arguments, arguments["name"], component.dtype, NOT_REPARAMETERIZED, *parents)

    def _each(self, ask: Callable[..., Tensor], axis: int, *value: Tensor) -> Tensor:
        """`ask(component, *value)` for each component, along `axis`."""
        raise NotImplementedError

    def _batch_shape(self) -> TensorShape:
        return self._static_batch

    def _event_shape(self) -> TensorShape:
        return self._component.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self._component.event_shape_tensor()

    def _against_events(self, x: Tensor) -> Tensor:
        return x[(..., *[None] * (-1 - self._axis))]

    def _pick(self, draws: Tensor, chosen: Tensor) -> Tensor:
        is_chosen = math.equal(math.cast(chosen, int32)[..., None], math.range(self._choice.event_size))
        return math.reduce_sum(
            array.where_v2(self._against_events(is_chosen), draws, array.zeros_like(draws)), self._axis
        )

    def _mixed_logs(self, logs: Tensor) -> Tensor:
        return math.reduce_logsumexp(logs + nn.log_softmax(self._choice.logits), -1)

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._mixed_logs(self._each(lambda d, x: d.log_prob(x), -1, x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self._mixed_logs(self._each(lambda d, x: d.log_cdf(x), -1, x))

    def _average(self, values: Tensor) -> Tensor:
        return math.reduce_sum(self._against_events(self._choice.probs) * values, self._axis)

    def _mean(self) -> Tensor:
        return self._average(self._each(lambda d: d.mean(), self._axis))

    def _offsets(self) -> Tensor:
        means = self._each(lambda d: d.mean(), self._axis)
        return means - array.expand_dims(self._average(means), self._axis)

    def _variance(self) -> Tensor:
        return self._average(self._each(lambda d: d.variance(), self._axis) + math.square(self._offsets()))

    def _covariance(self) -> Tensor:
        if self._axis != -2:
            raise NotImplementedError("Only a mixture of vectors has a covariance")
        offsets = self._offsets()
        spreads = self._each(lambda d: d.covariance(), -3) + offsets[..., None] * offsets[..., None, :]
        return math.reduce_sum(self._choice.probs[..., None, None] * spreads, -3)


class Mixture(_Mixture):
    """One of a list of distributions of the same shapes, chosen by the Categorical `cat`."""

    def __init__(
        self,
        cat: Categorical,
        components: Sequence[Distribution],
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        use_static_graph: bool = False,
        name: str = "Mixture",
    ) -> None:
        arguments = dict(locals())
        if not components:
            raise ValueError("A mixture needs components")
        if not isinstance(cat, Categorical) or not all(isinstance(d, Distribution) for d in components):
            raise TypeError(f"Expected a Categorical and a list of distributions, but got {cat} and {components}")
        if len({d.dtype for d in components}) > 1:
            raise TypeError(f"The components must have one dtype, but have {[d.dtype.name for d in components]}")
        if cat.logits.shape[-1].value != len(components):
            raise ValueError(f"Logits of shape {cat.logits.shape} do not fit {len(components)} components")
        functools.reduce(TensorShape.merge_with, [d.event_shape for d in components])
        batch = functools.reduce(TensorShape.merge_with, [d.batch_shape for d in components], cat.batch_shape)
        self.cat, self.components, self.num_components = cat, list(components), len(components)
        self._use_static_graph = use_static_graph
        self._set_up(arguments, cat, components[0], batch)

    def _batch_shape_tensor(self) -> Tensor:
        return self.cat.batch_shape_tensor()

    def _each(self, ask: Callable[..., Tensor], axis: int, *value: Tensor) -> Tensor:
        sizes = Distribution.batch_shape_tensor
        return self._checked(
            array.stack([ask(d, *value) for d in self.components], axis),
            lambda: [control.assert_equal(sizes(d), sizes(self.cat), message="batch shapes") for d in self.components],
        )

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        chosen, event, numbers = self.cat.sample(n, seed), self.event_shape_tensor(), itertools.count()

        def draw(component: Distribution) -> Tensor:
            nonlocal seed
            seed = gen_new_seed(seed, "mixture")
            if self._use_static_graph:
                return component.sample(n, seed)
            # TensorFlow draws a whole batch for each time that the component is chosen, and keeps one member of it.
            is_chosen = math.cast(math.equal(array.reshape(chosen, [-1]), next(numbers)), int32)
            draws = array.reshape(component.sample(math.reduce_sum(is_chosen), seed), array.concat([[-1], event], 0))
            members = math.reduce_prod(self.batch_shape_tensor())
            places = math.cumsum(is_chosen, exclusive=True) * members + math.range(array.size(chosen)) % members
            padded = array.concat([array.zeros(array.concat([[1], event], 0), self.dtype), draws], 0)
            kept = array.gather(padded, (places + 1) * is_chosen)
            return array.reshape(kept, array.concat([array.shape(chosen), event], 0))

        return self._pick(self._each(draw, self._axis), chosen)

    def entropy_lower_bound(self, name: str = "entropy_lower_bound") -> Tensor:
        """The weighted mean of the components' entropies."""
        with self._name_scope(name):
            return math.reduce_sum(self.cat.probs * self._each(lambda d: d.entropy(), -1), -1)


class MixtureSameFamily(_Mixture):
    """One of the distributions along the last batch axis of `components_distribution`, chosen by a Categorical."""

    def __init__(
        self,
        mixture_distribution: Categorical,
        components_distribution: Distribution,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        arguments = dict(locals())
        self.mixture_distribution, self.components_distribution = mixture_distribution, components_distribution
        weights, batch = mixture_distribution.logits.shape, components_distribution.batch_shape.with_rank_at_least(1)
        if not weights.is_compatible_with(batch[-1:] if weights.rank == 1 else batch) and batch.rank is not None:
            raise ValueError(f"Logits of shape {weights} do not fit components with the batch shape {batch}")
        self._set_up(arguments, mixture_distribution, components_distribution, batch[:-1])

    def _batch_shape_tensor(self) -> Tensor:
        return self._component.batch_shape_tensor()[:-1]

    def _each(self, ask: Callable[..., Tensor], axis: int, *value: Tensor) -> Tensor:
        return ask(self._component, *[array.expand_dims(x, self._axis) for x in value])

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        draws = self._component.sample(n, seed)
        # Weights that the whole batch shares are still drawn from for each member.
        shape = self._draws_shape(n) if self._choice.batch_shape.rank == 0 else n
        return self._pick(draws, self._choice.sample(shape, gen_new_seed(seed, "mixture")))
