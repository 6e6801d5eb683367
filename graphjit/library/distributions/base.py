"""The base of all distributions.

Programs subclass it, so the hooks keep TF's names: each public method calls the one with a leading underscore, and
falls back on a related hook (`_prob` for `_log_prob`, `_stddev` for `_variance`) if that is not implemented.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.graph import (
    SCALAR,
    UNKNOWN,
    Tensor,
    TensorShape,
    as_shape,
    broadcast_shape,
    constant,
    constant_value,
    constant_value_as_shape,
    convert_to_tensor,
    int32,
    is_tensor,
    name_scope,
)
from graphjit.library.distributions import divergences
from graphjit.ops import array, control, math


class ReparameterizationType:
    """Says whether gradients flow from samples to parameters."""

    def __init__(self, rep_type: str) -> None:
        self._rep_type = rep_type

    def __repr__(self) -> str:
        return f"<Reparameterization Type: {self._rep_type}>"


FULLY_REPARAMETERIZED = ReparameterizationType("FULLY_REPARAMETERIZED")
NOT_REPARAMETERIZED = ReparameterizationType("NOT_REPARAMETERIZED")

# A hook: another one, and what turns that one's result into its own.
_FALLBACKS: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "_log_prob": ("_prob", math.log),
    "_prob": ("_log_prob", math.exp),
    "_log_cdf": ("_cdf", math.log),
    "_cdf": ("_log_cdf", math.exp),
    "_log_survival_function": ("cdf", lambda cdf: math.log1p(-cdf)),
    "_survival_function": ("cdf", lambda cdf: 1.0 - cdf),
    "_variance": ("_stddev", math.square),
    "_stddev": ("_variance", math.sqrt),
}


def _unimplemented(what: str) -> Callable[..., Any]:
    def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{what} is not implemented: {type(self).__name__}")

    return hook


def _of_value(what: str, doc: str) -> Callable[..., Tensor]:
    def method(self: Distribution, value: Any, name: str = what) -> Tensor:
        with self._name_scope(name, [value]):
            return self._call(f"_{what}", convert_to_tensor(value, name="value", preferred_dtype=self.dtype))

    method.__name__, method.__doc__ = what, doc
    return method


def _statistic(what: str, doc: str) -> Callable[..., Tensor]:
    def method(self: Distribution, name: str = what) -> Tensor:
        with self._name_scope(name):
            return self._call(f"_{what}")

    method.__name__, method.__doc__ = what, doc
    return method


class Distribution:
    """A batch of distributions. Samples have the shape `sample_shape + batch_shape + event_shape`.

    `validate_args` adds run-time checks of parameters and values. Without `allow_nan_stats`, asking for a statistic
    that does not exist is an error.
    """

    def __init__(
        self,
        dtype: Any,
        reparameterization_type: Any,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: Mapping[str, Any] | None = None,
        graph_parents: Sequence[Any] | None = None,
        name: str | None = None,
    ) -> None:
        self._graph_parents = list(graph_parents or ())
        if not all(map(is_tensor, self._graph_parents)):
            raise ValueError(f"graph_parents must all be tensors, but are {graph_parents}")
        if not name or not name.endswith("/"):
            with name_scope(name or type(self).__name__) as name:
                pass
        self._dtype, self._reparameterization_type, self._name = dtype, reparameterization_type, name
        self._validate_args, self._allow_nan_stats, self._parameters = validate_args, allow_nan_stats, parameters or {}

    name = property(lambda self: self._name)
    dtype = property(lambda self: self._dtype)
    reparameterization_type = property(lambda self: self._reparameterization_type)
    validate_args = property(lambda self: self._validate_args)
    allow_nan_stats = property(lambda self: self._allow_nan_stats)

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {key: value for key, value in self._parameters.items() if key != "self" and not key.startswith("__")}

    def copy(self, **override_parameters_kwargs: Any) -> Distribution:
        return type(self)(**self.parameters | override_parameters_kwargs)

    def __str__(self) -> str:
        return f'tfp.distributions.{type(self).__name__}("{self.name}", {", ".join(self._description())})'

    def __repr__(self) -> str:
        return f"<tfp.distributions.{type(self).__name__} '{self.name}' {' '.join(self._description())}>"

    def _description(self) -> list[str]:
        shapes = {"batch_shape": self.batch_shape, "event_shape": self.event_shape}
        return [*(f"{key}={x}" for key, x in shapes.items() if x.rank is not None), f"dtype={self.dtype.name}"]

    @contextlib.contextmanager
    def _name_scope(self, name: str | None = None, values: Sequence[Any] | None = None) -> Iterator[str]:
        values = [*(values or ()), *self._graph_parents]
        with name_scope(self.name, values=values), name_scope(name, values=values) as scope:
            yield scope

    def _call(self, hook: str, *arguments: Tensor) -> Tensor:
        try:
            return getattr(self, hook)(*arguments)
        except NotImplementedError:
            if hook in _FALLBACKS:
                other, convert = _FALLBACKS[hook]
                with contextlib.suppress(NotImplementedError):
                    return convert(getattr(self, other)(*arguments))
            raise

    # Shapes

    @classmethod
    def param_shapes(cls, sample_shape: Any, name: str = "DistributionParamShapes") -> dict[str, Tensor]:
        """By name, the shape that each parameter needs for `sample()` to have `sample_shape`."""
        with name_scope(name, values=[sample_shape]):
            return cls._param_shapes(sample_shape)

    @classmethod
    def param_static_shapes(cls, sample_shape: Any) -> dict[str, TensorShape]:
        """`param_shapes`, for a shape that is known."""
        shapes = cls.param_shapes(sample_shape.as_list() if isinstance(sample_shape, TensorShape) else sample_shape)
        sizes = {key: constant_value(shape) for key, shape in shapes.items()}
        if any(value is None for value in sizes.values()):
            raise ValueError(f"sample_shape must be fully known, but is {sample_shape}")
        return {key: TensorShape(value) for key, value in sizes.items()}

    @classmethod
    def _param_shapes(cls, sample_shape: Any) -> dict[str, Tensor]:
        if not cls._scalar_parameters:
            raise NotImplementedError(f"param_shapes is not implemented: {cls.__name__}")
        return dict.fromkeys(cls._scalar_parameters, convert_to_tensor(sample_shape, int32))

    _scalar_parameters: tuple[str, ...] = ()

    def _batch_shape(self) -> TensorShape:
        return UNKNOWN

    def _event_shape(self) -> TensorShape:
        return UNKNOWN

    _batch_shape_tensor = _unimplemented("batch_shape_tensor")
    _event_shape_tensor = _unimplemented("event_shape_tensor")

    batch_shape = property(lambda self: as_shape(self._batch_shape()))
    event_shape = property(lambda self: as_shape(self._event_shape()))

    def _sizes(self, static: TensorShape, hook: Callable[[], Tensor], name: str) -> Tensor:
        with self._name_scope(name):
            return constant(static.as_list(), int32, name="shape") if static.is_fully_defined() else hook()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self._sizes(self.batch_shape, self._batch_shape_tensor, name)

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Tensor:
        return self._sizes(self.event_shape, self._event_shape_tensor, name)

    def _is_scalar(self, static: TensorShape, sizes: Callable[[], Tensor], name: str) -> Tensor:
        with self._name_scope(name):
            return math.equal(array.size(sizes()), 0) if static.rank is None else constant(static.rank == 0, name=name)

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Tensor:
        return self._is_scalar(self.batch_shape, self.batch_shape_tensor, name)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Tensor:
        return self._is_scalar(self.event_shape, self.event_shape_tensor, name)

    # Samples. These make as many ops as TF's do, since a random op without a seed is seeded by its place.

    _sample_n = _unimplemented("sample_n")

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Tensor:
        """`sample_shape` draws from each member of the batch."""
        with self._name_scope(name, [sample_shape]):
            shape = convert_to_tensor(sample_shape, int32, "sample_shape")
            known = constant_value(shape)
            if shape.shape.rank != 1:
                shape = (
                    array.reshape(shape, [-1]) if known is None else constant(known.reshape(-1), name="sample_shape")
                )
            count = math.reduce_prod(shape) if known is None else np.prod(known, dtype=np.int32)
            draws = self._sample_n(count, seed)
            result = array.reshape(draws, array.concat([shape, array.shape(draws)[1:]], 0))
            result.set_shape(constant_value_as_shape(shape).concatenate(self.batch_shape).concatenate(self.event_shape))
            return result

    def _draws_shape(self, n: Any) -> Tensor:
        return array.concat([[n], self.batch_shape_tensor()], 0)

    # Densities and statistics

    log_prob = _of_value("log_prob", "The logarithm of the density or the mass.")
    prob = _of_value("prob", "The density or the mass.")
    log_cdf = _of_value("log_cdf", "log P[X <= value]")
    cdf = _of_value("cdf", "P[X <= value]")
    log_survival_function = _of_value("log_survival_function", "log P[X > value]")
    survival_function = _of_value("survival_function", "P[X > value]")
    quantile = _of_value("quantile", "The inverse of `cdf`.")
    entropy = _statistic("entropy", "The entropy, in nats.")
    mean = _statistic("mean", "The expected value.")
    mode = _statistic("mode", "The likeliest value.")
    variance = _statistic("variance", "The variance of each element of an event.")
    stddev = _statistic("stddev", "The root of `variance`.")
    covariance = _statistic("covariance", "The covariance matrix of the elements of an event.")

    _log_prob, _prob, _log_cdf, _cdf, _quantile = map(
        _unimplemented, ["log_prob", "prob", "log_cdf", "cdf", "quantile"]
    )
    _log_survival_function, _survival_function = map(_unimplemented, ["log_survival_function", "survival_function"])
    _entropy, _mean, _mode = map(_unimplemented, ["entropy", "mean", "mode"])
    _variance, _stddev, _covariance = map(_unimplemented, ["variance", "stddev", "covariance"])

    def _cross_entropy(self, other: Distribution) -> Tensor:
        return divergences.cross_entropy(self, other, self.allow_nan_stats)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Tensor:
        """The mean of `-other.log_prob` over this distribution."""
        with self._name_scope(name):
            return self._cross_entropy(other)

    def _kl_divergence(self, other: Distribution) -> Tensor:
        return divergences.kl_divergence(self, other, self.allow_nan_stats)

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Tensor:
        """KL(self || other)"""
        with self._name_scope(name):
            return self._kl_divergence(other)

    # Tools for the built-in subclasses

    def _begin(self, arguments: Mapping[str, Any], scope: str, dtype: Any, kind: Any, *parents: Tensor) -> None:
        """Initializes this class from the `locals()` of a subclass's constructor."""
        options = arguments["validate_args"], arguments.get("allow_nan_stats", True)
        Distribution.__init__(self, dtype, kind, *options, arguments, parents, scope)

    def _checked(self, value: Tensor, checks: Callable[[], Sequence[Any]]) -> Tensor:
        return control.with_dependencies(checks(), value) if self.validate_args else value

    def _where_defined(self, defined: Tensor, value: Tensor, cause: str) -> Tensor:
        if self.allow_nan_stats:
            return array.where_v2(defined, value, np.array(np.nan, value.dtype.numpy))
        return control.with_dependencies([control.Assert(math.reduce_all(defined), [cause])], value)


class ScalarDistribution(Distribution):
    """Events are scalars, and the batch is what the graph parents broadcast to."""

    def _batch_shape(self) -> TensorShape:
        return functools.reduce(broadcast_shape, [x.shape for x in self._graph_parents])

    def _batch_shape_tensor(self) -> Tensor:
        return functools.reduce(array.broadcast_dynamic_shape, [array.shape(x) for x in self._graph_parents])

    def _event_shape(self) -> TensorShape:
        return SCALAR

    def _for_batch(self, value: Tensor) -> Tensor:
        for parent in self._graph_parents:
            value = value * array.ones_like(parent)
        return value


class VectorDistribution(Distribution):
    """Events are vectors. The first graph parent has the shape of the batch followed by that of an event."""

    def _batch_shape(self) -> TensorShape:
        return self._graph_parents[0].shape.with_rank_at_least(1)[:-1]

    def _batch_shape_tensor(self) -> Tensor:
        return array.shape(self._graph_parents[0])[:-1]

    def _event_shape(self) -> TensorShape:
        return TensorShape([self._graph_parents[0].shape[-1]])

    def _event_shape_tensor(self) -> Tensor:
        return array.shape(self._graph_parents[0])[-1:]
