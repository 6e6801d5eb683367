"""The distributions of functions of a random variable: of a bijector's result, and of its ceiling."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorShape, constant_value_as_shape, convert_to_tensor, int32, name_scope
from graphjit.library.contrib.distributions.bijectors import elementwise
from graphjit.library.contrib.distributions.bijectors.base import Bijector, Chain
from graphjit.library.contrib.distributions.bijectors.vectors import AffineLinearOperator
from graphjit.library.contrib.distributions.scales import scale_operator
from graphjit.library.distributions.base import NOT_REPARAMETERIZED, Distribution
from graphjit.library.distributions.continuous import Laplace, Normal, Uniform
from graphjit.library.distributions.gammas import Exponential
from graphjit.library.distributions.helpers import assert_integer_form, rotate_transpose
from graphjit.ops import array, control, math


class _Repeated(Distribution):
    """Independent copies of a distribution, which make up a batch, an event, or both."""

    def __init__(self, single: Distribution, batch_shape: Tensor, event_shape: Tensor) -> None:
        self._single, self._batch, self._event = single, batch_shape, event_shape
        self._batch_rank, self._event_rank = (x.shape.with_rank(1)[0].value for x in (batch_shape, event_shape))
        if (self._batch_rank and single.batch_shape.rank) or (self._event_rank and single.event_shape.rank):
            raise ValueError(f"base distribution not scalar: a shape of {single} cannot be overridden")
        super().__init__(single.dtype, single.reparameterization_type, False, single.allow_nan_stats, name=single.name)
        # The copies that make an event are drawn first, and then moved behind the axes of the base's own batch.
        self._moves = self._event_rank != 0 and single.batch_shape.rank != 0 and not self._batch_rank

    def _batch_shape(self) -> TensorShape:
        return constant_value_as_shape(self._batch).concatenate(self._single.batch_shape)

    def _event_shape(self) -> TensorShape:
        return constant_value_as_shape(self._event).concatenate(self._single.event_shape)

    def _batch_shape_tensor(self) -> Tensor:
        return array.concat([self._batch, self._single.batch_shape_tensor()], 0)

    def _event_shape_tensor(self) -> Tensor:
        return array.concat([self._event, self._single.event_shape_tensor()], 0)

    def _copy_axes(self) -> Any:
        return array.size(self._event) if self._event_rank is None else self._event_rank

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        if self._moves:
            draws = self._single.sample(array.concat([self._event, [n], self._batch], 0), seed)
            return rotate_transpose(draws, -self._copy_axes())
        return self._single.sample(array.concat([[n], self._batch, self._event], 0), seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        count = self._copy_axes()
        if self._moves:
            return math.reduce_sum(self._single.log_prob(rotate_transpose(x, count)), math.range(count))
        return math.reduce_sum(self._single.log_prob(x), math.range(-count, 0))

    def _entropy(self) -> Tensor:
        copies = math.cast(math.reduce_prod(self._event), self.dtype)
        return self._single.entropy() * copies * array.ones(self.batch_shape_tensor(), self.dtype)


def _at_preimage(method: str) -> Callable[..., Tensor]:
    def hook(self: TransformedDistribution, y: Tensor) -> Tensor:
        self._require_scalar_map(method)
        return getattr(self.distribution, method)(self.bijector.inverse(y))

    return hook


class TransformedDistribution(Distribution):
    """The distribution of `bijector.forward(x)`. The two shapes repeat a scalar `distribution` to make up `x`."""

    def __init__(
        self, distribution: Distribution, bijector: Bijector | None = None, batch_shape: Any = None,
        event_shape: Any = None, validate_args: bool = False, name: str | None = None,
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        self._distribution = self._source = distribution
        self._bijector = bijector or elementwise.Identity(validate_args)
        with name_scope(name or ("" if bijector is None else bijector.name) + distribution.name) as scope:
            shapes = [convert_to_tensor([] if x is None else x, int32) for x in (batch_shape, event_shape)]
            self._has_own_event = shapes[1].shape.num_elements() != 0
            if self._has_own_event or shapes[0].shape.num_elements() != 0:
                self._source = _Repeated(distribution, *shapes)
        options = distribution.reparameterization_type, validate_args, distribution.allow_nan_stats, arguments
        super().__init__(distribution.dtype, *options, distribution._graph_parents + self.bijector.graph_parents, scope)

    distribution = property(lambda self: self._distribution)
    bijector = property(lambda self: self._bijector)

    def _batch_shape(self) -> TensorShape:
        return self._source.batch_shape

    def _batch_shape_tensor(self) -> Tensor:
        return self._source.batch_shape_tensor()

    def _event_shape(self) -> TensorShape:
        return self.bijector.forward_event_shape(self._source.event_shape)

    def _event_shape_tensor(self) -> Tensor:
        return self.bijector.forward_event_shape_tensor(self._source.event_shape_tensor())

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Tensor:
        # The bijector comes last, so that `log_prob` of the result need not invert it.
        with self._name_scope(name, [sample_shape]):
            return self.bijector.forward(self._source.sample(sample_shape, seed))

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        return self.sample([n], seed)

    def _log_density_change(self, y: Tensor) -> Any:
        rank = self.event_shape.rank
        event_ndims = array.size(self.event_shape_tensor()) if rank is None else rank
        return self.bijector.inverse_log_det_jacobian(y, event_ndims=event_ndims)

    def _log_prob(self, y: Tensor) -> Tensor:
        def on_branch(x: Tensor, change: Tensor) -> Tensor:
            log_prob = self._source.log_prob(x)
            return log_prob + math.cast(change, log_prob.dtype)

        preimage, change = self.bijector.inverse(y), self._log_density_change(y)
        if self.bijector._is_injective:
            return on_branch(preimage, change)
        return math.reduce_logsumexp(array.stack(list(map(on_branch, preimage, change))), 0)

    def _require_scalar_map(self, method: str) -> None:
        if self._has_own_event or not self.bijector._is_injective:
            cause = "overriding event_shape" if self._has_own_event else "bijector is not injective"
            raise NotImplementedError(f"{method} is not implemented when {cause}")

    _cdf, _log_cdf = _at_preimage("cdf"), _at_preimage("log_cdf")
    _survival_function, _log_survival_function = map(_at_preimage, ["survival_function", "log_survival_function"])

    def _quantile(self, value: Tensor) -> Tensor:
        self._require_scalar_map("quantile")
        return self.bijector.forward(self.distribution.quantile(value))

    def _entropy(self) -> Tensor:
        if not (self.bijector.is_constant_jacobian and self.bijector._is_injective):
            raise NotImplementedError("entropy is not implemented unless the bijector has a constant Jacobian")
        anywhere = array.zeros(array.concat([self.batch_shape_tensor(), self.event_shape_tensor()], 0), self.dtype)
        anywhere.set_shape(self.batch_shape.concatenate(self.event_shape))
        entropy = self._source.entropy()
        return entropy - math.cast(self._log_density_change(anywhere), entropy.dtype)


def _broadcast_shape(*parameters: Tensor) -> Tensor:
    return array.shape(sum(parameters[1:], parameters[0]))


class SinhArcsinh(TransformedDistribution):
    """A standard normal, or another `distribution`, that is skewed, given other tails, scaled and shifted."""

    def __init__(
        self, loc: Any, scale: Any, skewness: Any = None, tailweight: Any = None, distribution: Any = None,
        validate_args: bool = False, allow_nan_stats: bool = True, name: str = "SinhArcsinh",
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        self.loc = convert_to_tensor(loc, name="loc")
        given = scale, 0.0 if skewness is None else skewness, 1.0 if tailweight is None else tailweight, 0.0, 1.0, 2.0
        self.scale, self.skewness, self.tailweight, zero, one, two = (
            convert_to_tensor(value, self.loc.dtype.base_dtype) for value in given
        )
        # Without skew, 2 maps to loc + 2 * scale whatever the tails are.
        stretch = two * self.scale / elementwise.SinhArcsinh(zero, self.tailweight).forward(two)
        warp = elementwise.SinhArcsinh(self.skewness, self.tailweight, validate_args)
        bijector = Chain([elementwise.AffineScalar(self.loc, stretch, validate_args), warp])
        batch = _broadcast_shape(self.loc, self.scale, self.skewness, self.tailweight)
        source = distribution or Normal(zero, one, allow_nan_stats=allow_nan_stats)
        super().__init__(source, bijector, batch, None, validate_args, name)
        self._parameters = arguments


class Kumaraswamy(TransformedDistribution):
    """The distribution function 1 - (1 - x ** concentration1) ** concentration0, between 0 and 1."""

    def __init__(
        self, concentration1: Any = None, concentration0: Any = None, validate_args: bool = False,
        allow_nan_stats: bool = True, name: str = "Kumaraswamy",
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        bijector = elementwise.Kumaraswamy(concentration1, concentration0, validate_args)
        a, b = self.concentration1, self.concentration0 = bijector.concentration1, bijector.concentration0
        source = Uniform(array.zeros([], a.dtype), array.ones([], a.dtype), allow_nan_stats=allow_nan_stats)
        super().__init__(source, bijector, _broadcast_shape(a, b), None, validate_args, name)
        self._parameters = arguments

    def _moment(self, order: int) -> Tensor:
        p, b = 1 + order / self.concentration1, self.concentration0
        return math.exp(math.lgamma(p) + math.lgamma(1 + b) - math.lgamma(p + b))

    def _mean(self) -> Tensor:
        return self._moment(1)

    def _variance(self) -> Tensor:
        return self._moment(2) - math.square(self._moment(1))

    def _mode(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        cause = "Mode undefined for a concentration <= 1"
        return self._where_defined((a > 1) & (b > 1), ((a - 1) / (a * b - 1)) ** (1 / a), cause)


class _Stretched(TransformedDistribution):
    """`loc + scale * z`, for a vector z of independent draws. The arguments are those of MultivariateNormalDiag."""

    def __init__(
        self, loc: Any = None, scale_diag: Any = None, scale_identity_multiplier: Any = None,
        validate_args: bool = False, allow_nan_stats: bool = True, name: str | None = None,
    ) -> None:  # fmt: skip
        arguments = dict(locals())
        self.scale = scale_operator(loc, scale_identity_multiplier, scale_diag)
        bijector = AffineLinearOperator(loc, self.scale, validate_args)
        self.loc, diagonal = bijector.shift, self.scale.diag_part()
        self._diagonal = diagonal if self.loc is None else diagonal + array.zeros_like(self.loc)
        sizes, shape = self._diagonal.shape, array.shape(self._diagonal)
        batch = sizes[:-1].as_list() if sizes[:-1].is_fully_defined() else shape[:-1]
        event = sizes[-1:].as_list() if sizes[-1:].is_fully_defined() else shape[-1:]
        source = self._standard(array.ones([], diagonal.dtype.base_dtype), allow_nan_stats)
        super().__init__(source, bijector, batch, event, validate_args, name or type(self).__name__)
        self._parameters = arguments

    def _standard(self, one: Tensor, allow_nan_stats: bool) -> Distribution:
        raise NotImplementedError

    def _mean(self) -> Tensor:
        return self.bijector.forward(self.distribution.mean() * array.ones_like(self._diagonal))

    def _mode(self) -> Tensor:
        return self.bijector.forward(array.zeros_like(self._diagonal))

    def _stddev(self) -> Tensor:
        return self.distribution.stddev() * math.abs(self.scale.diag_part())

    def _covariance(self) -> Tensor:
        return array.matrix_diag(self.variance())


class VectorLaplaceDiag(_Stretched):
    def _standard(self, one: Tensor, allow_nan_stats: bool) -> Distribution:
        return Laplace(array.zeros_like(one), one, allow_nan_stats=allow_nan_stats)


class VectorExponentialDiag(_Stretched):
    def _standard(self, one: Tensor, allow_nan_stats: bool) -> Distribution:
        return Exponential(one, allow_nan_stats=allow_nan_stats)


class QuantizedDistribution(Distribution):
    """The distribution of ceil(x), clipped to `low` and `high`."""

    def __init__(
        self, distribution: Distribution, low: Any = None, high: Any = None, validate_args: bool = False,
        name: str = "QuantizedDistribution",
    ) -> None:  # fmt: skip
        arguments, self.distribution, dtype = dict(locals()), distribution, distribution.dtype
        options = NOT_REPARAMETERIZED, validate_args, distribution.allow_nan_stats, arguments
        super().__init__(dtype, *options, distribution._graph_parents, name)
        self.low, self.high = (None if x is None else self._whole(convert_to_tensor(x, dtype)) for x in (low, high))
        if self.low is not None and self.high is not None:
            message = "low must be strictly less than high"
            self.low = self._checked(self.low, lambda: [control.assert_less(self.low, self.high, message=message)])

    def _whole(self, x: Tensor) -> Tensor:
        return self._checked(x, lambda: [assert_integer_form(x)])

    def _batch_shape(self) -> TensorShape:
        return self.distribution.batch_shape

    def _batch_shape_tensor(self) -> Tensor:
        return self.distribution.batch_shape_tensor()

    def _event_shape(self) -> TensorShape:
        return self.distribution.event_shape

    def _event_shape_tensor(self) -> Tensor:
        return self.distribution.event_shape_tensor()

    def _sample_n(self, n: Any, seed: int | None = None) -> Tensor:
        draws = math.ceil(self.distribution.sample(n, seed))
        draws = draws if self.low is None else math.maximum(draws, self.low)
        return draws if self.high is None else math.minimum(draws, self.high)

    def _cut(self, method: str, y: Tensor, below: float, above: float) -> Tensor:
        value = getattr(self.distribution, method)(y)
        value = value if self.low is None else array.where_v2(y < self.low, array.ones_like(value) * below, value)
        return value if self.high is None else array.where_v2(y >= self.high, array.ones_like(value) * above, value)

    def _cdf(self, y: Tensor) -> Tensor:
        return self._cut("cdf", math.floor(y), 0.0, 1.0)

    def _log_cdf(self, y: Tensor) -> Tensor:
        return self._cut("log_cdf", math.floor(y), -np.inf, 0.0)

    def _survival_function(self, y: Tensor) -> Tensor:
        return self._cut("survival_function", math.ceil(y), 1.0, 0.0)

    def _log_survival_function(self, y: Tensor) -> Tensor:
        return self._cut("log_survival_function", math.ceil(y), 0.0, -np.inf)

    def _ends(self, cdf: Callable[..., Tensor], survival: Callable[..., Tensor], y: Tensor) -> tuple[Tensor, Tensor]:
        """The larger and the smaller of two values whose difference is the mass. The nearer tail keeps more digits."""
        y = self._whole(y)
        left, right = cdf(y), survival(y)
        return array.where(right < left, survival(y - 1), left), array.where(right < left, right, cdf(y - 1))

    def _prob(self, y: Tensor) -> Tensor:
        return math.subtract(*self._ends(self.cdf, self.survival_function, y))

    def _log_prob(self, y: Tensor) -> Tensor:
        larger, smaller = self._ends(self.log_cdf, self.log_survival_function, y)
        return larger + math.log(-math.expm1(smaller - larger))
