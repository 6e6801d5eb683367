"""The batch normalisation layer. Its moving statistics change only in runs that include its `updates`."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import (
    Tensor,
    TensorShape,
    as_shape,
    constant,
    control_dependencies,
    convert_to_tensor,
    name_scope,
)
from graphjit.library.control_flow import smart_cond, smart_constant_value
from graphjit.library.keras import initializers
from graphjit.library.keras.core_layers.bases import Elementwise
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.phase import is_training
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.variables import get_variable_scope
from graphjit.ops import array, math, nn, state
from graphjit.ops.normalization import fused_batch_norm
from graphjit.util import nest

_Affine = tuple[Any, Any]  # a factor and a term; None leaves one out


def _move(average: Any, value: Any, momentum: Any) -> Any:
    """Moves the variable `average` towards `value`."""
    dtype = average.dtype.base_dtype
    with name_scope(None, "AssignMovingAvg", [average, value, momentum]) as scope:
        weight = math.cast(convert_to_tensor(1.0 - momentum, name="decay"), dtype)
        return state.assign_sub(average, (average - math.cast(value, dtype)) * weight, name=scope)


def _composed(training: Any, first: _Affine, second: _Affine) -> _Affine:
    """`first`, which counts only in training, and then `second`."""
    factor = smart_cond(training, lambda: first[0], lambda: array.ones_like(first[0]))
    term = smart_cond(training, lambda: first[1], lambda: array.zeros_like(first[1]))
    if second[0] is not None:
        factor, term = factor * second[0], term * second[0]
    return factor, term if second[1] is None else term + second[1]


class BatchNormalization(Elementwise):
    """Normalises over every axis but `axis`: by the batch's statistics in training, and else by their moving averages.

    Images take the fused op unless `fused` is False. Their moving variance is then the unbiased one.
    """

    _USE_V2_BEHAVIOR = False
    _bessels_correction_test_only = True  # TensorFlow's switch; False keeps the biased variance with the fused op too

    def __init__(
        self, axis: Any = -1, momentum: Any = 0.99, epsilon: float = 1e-3, center: bool = True, scale: bool = True,
        beta_initializer: Any = "zeros", gamma_initializer: Any = "ones", moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones", beta_regularizer: Any = None, gamma_regularizer: Any = None,
        beta_constraint: Any = None, gamma_constraint: Any = None, renorm: bool = False, renorm_clipping: Any = None,
        renorm_momentum: Any = 0.99, fused: bool | None = None, trainable: bool = True,
        virtual_batch_size: int | None = None, adjustment: Callable[[Tensor], _Affine] | None = None, name: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(trainable=trainable, name=name, **kwargs)
        if not isinstance(axis, int | list | tuple):
            raise TypeError(f"axis must be an integer or a list of integers, not {axis!r}")
        if renorm and not set(renorm_clipping or ()) <= {"rmin", "rmax", "dmax"}:
            raise ValueError(f"renorm_clipping may have the keys rmin, rmax and dmax, but is {renorm_clipping}")
        self.axis: Any = axis
        self.momentum, self.epsilon, self.center, self.scale = momentum, epsilon, center, scale
        self._configure_weight("beta", beta_initializer, beta_regularizer, beta_constraint)
        self._configure_weight("gamma", gamma_initializer, gamma_regularizer, gamma_constraint)
        self.moving_mean_initializer = initializers.get(moving_mean_initializer)
        self.moving_variance_initializer = initializers.get(moving_variance_initializer)
        self.renorm, self.renorm_clipping, self.renorm_momentum = renorm, renorm_clipping or {}, renorm_momentum
        self.virtual_batch_size, self.adjustment = virtual_batch_size, adjustment
        self.fused = self._checked_fused(fused) if self._USE_V2_BEHAVIOR else fused is None or fused

    def _checked_fused(self, fused: bool | None) -> bool | None:
        """In version 2, True is a demand, and None leaves the choice to `build`."""
        settings = [name for name in ("renorm", "virtual_batch_size", "adjustment") if getattr(self, name)]
        is_usual_axis = nest.flatten(self.axis) in ([1], [3], [-1], [-3])
        if fused and settings:
            raise ValueError(f"fused=True does not go with {settings[0]}")
        if fused and not is_usual_axis:
            raise ValueError(f"fused=True works only when axis is 1 or 3, not {self.axis}")
        return fused if is_usual_axis and not settings else False

    def get_config(self) -> dict[str, Any]:
        """As in TensorFlow, it leaves out `fused` and `adjustment`."""
        config = super().get_config() | configs.entries(self, "axis", "momentum", "epsilon", "center", "scale")
        config |= configs.weight_entries(self, "beta", "gamma")
        config |= configs.entries(self, "moving_mean_initializer", "moving_variance_initializer")
        if self.renorm:
            config |= configs.entries(self, "renorm", "renorm_clipping", "renorm_momentum")
        if self.virtual_batch_size:
            config["virtual_batch_size"] = self.virtual_batch_size
        return config

    def _checked_axes(self, shape: TensorShape) -> list[int]:
        if not shape.rank:
            raise ValueError(f"Layer {self.name} needs the rank of its input, and one axis at least, but got {shape}")
        given = [self.axis] if isinstance(self.axis, int) else list(self.axis)
        axes = [axis % shape.rank for axis in given if -shape.rank <= axis < shape.rank]
        if len(set(axes)) != len(given):
            raise ValueError(f"axis must name distinct axes of an input of shape {shape}, but is {self.axis}")
        if any(shape[axis].value is None for axis in axes):
            raise ValueError(f"Layer {self.name} needs the size of axis {self.axis}, which is undefined in {shape}")
        if self.virtual_batch_size is not None and (self.virtual_batch_size <= 0 or 0 in axes or self.adjustment):
            raise ValueError("virtual_batch_size must be positive, and goes with neither axis 0 nor an adjustment")
        return axes

    def build(self, input_shape: Any) -> None:
        shape = as_shape(input_shape)
        self.axis = self._checked_axes(shape)
        self.input_spec = InputSpec(ndim=len(shape), axes={axis: shape[axis].value for axis in self.axis})
        grouped = self.virtual_batch_size is not None
        plain = not (self.renorm or self.adjustment or grouped)
        if self._USE_V2_BEHAVIOR and self.fused and len(shape) != 4:
            raise ValueError(f"Layer {self.name} has fused=True, so it takes only 4D input tensors, not {shape}")
        self.fused = bool(self.fused in (None, True) and plain and len(shape) == 4 and self.axis in ([1], [3]))
        self._spread = [self.input_spec.axes.get(axis, 1) for axis in range(len(shape))]
        if grouped:  # the batch becomes two axes
            self._spread, self.axis = [1, *self._spread], [axis + 1 for axis in self.axis]
        sizes = self._spread if grouped or len(self.axis) != 1 else [self._spread[self.axis[0]]]
        dtype = "float32" if self.dtype in (None, "float16") else self.dtype
        statistic = functools.partial(self.add_weight, dtype=dtype, initializer="zeros", trainable=False)
        self.gamma = self._add_configured("gamma", sizes, dtype=dtype) if self.scale else None
        self.beta = self._add_configured("beta", sizes, dtype=dtype) if self.center else None
        with self._unpartitioned():
            self.moving_mean = statistic("moving_mean", sizes, initializer=self.moving_mean_initializer)
            self.moving_variance = statistic("moving_variance", sizes, initializer=self.moving_variance_initializer)
            if self.renorm:
                self.renorm_mean = statistic("renorm_mean", sizes)
                self.renorm_mean_weight = statistic("renorm_mean_weight", [])
                self.renorm_stddev = statistic("renorm_stddev", sizes)
                self.renorm_stddev_weight = statistic("renorm_stddev_weight", [])
        self.built = True

    @contextlib.contextmanager
    def _unpartitioned(self) -> Iterator[None]:
        """Statistics are updated as a whole, so the partitioners of variable scopes must not apply to them."""
        scopes = [scope for scope in (getattr(self, "_scope", None), get_variable_scope()) if scope is not None]
        partitioners = [scope.partitioner for scope in scopes]
        for scope in scopes:
            scope.set_partitioner(None)
        try:
            yield
        finally:
            for scope, partitioner in zip(scopes, partitioners):
                scope.set_partitioner(partitioner)

    def call(self, inputs: Any, training: Any = None) -> Any:
        x, training = convert_to_tensor(inputs), is_training(training)
        if self.fused:
            return self._fused(x, training)
        if self.virtual_batch_size is None:
            return self._unfused(x, training)
        if None in (example := x.shape.as_list()[1:]):
            raise ValueError(f"With virtual_batch_size, only the batch size may be unknown, but the shape is {x.shape}")
        y = self._unfused(array.reshape(x, [self.virtual_batch_size, -1, *example]), training)
        return array.reshape(y, [-1, *example])

    def _fused(self, x: Tensor, training: Any) -> Tensor:
        gamma = self.gamma if self.scale else constant(1.0, shape=self.moving_mean.shape)
        beta = self.beta if self.center else constant(0.0, shape=self.moving_mean.shape)
        layout = "NCHW" if self.axis == [1] else "NHWC"
        normalize = functools.partial(fused_batch_norm, x, gamma, beta, epsilon=self.epsilon, data_format=layout)
        y, mean, variance = smart_cond(
            training, normalize, lambda: normalize(self.moving_mean, self.moving_variance, is_training=False)
        )
        if not self._bessels_correction_test_only:
            count = math.cast(array.size(x) // array.size(variance), variance.dtype)
            variance *= (count - 1.0) / count
        known = smart_constant_value(training)
        if known is None:
            momentum = smart_cond(training, lambda: self.momentum, lambda: 1.0)
        else:
            momentum = convert_to_tensor(self.momentum)
        if known is None or known:
            updates = [_move(self.moving_mean, mean, momentum), _move(self.moving_variance, variance, momentum)]
            self.add_update(updates, inputs=True)
        return y

    def _unfused(self, x: Tensor, training: Any) -> Tensor:
        def spread(value: Any) -> Any:
            fits = value is None or len(value.shape) == len(x.shape) or self.axis == [len(x.shape) - 1]
            return value if fits else array.reshape(value, self._spread)

        affine = spread(self.gamma), spread(self.beta)
        mean, variance = self.moving_mean, self.moving_variance
        known = smart_constant_value(training)
        if known is None or known:
            if self.adjustment:
                affine = _composed(training, self.adjustment(array.shape(x)), affine)
            mean, variance = averaged = self._statistics(x, training)
            if self.virtual_batch_size is not None:
                averaged = math.reduce_mean(mean, 1, keepdims=True), math.reduce_mean(variance, 1, keepdims=True)
            if self.renorm:
                factor, term, averaged = self._renormalize(*averaged, training)
                affine = _composed(training, (spread(factor), spread(term)), affine)
            for average, value in zip((self.moving_mean, self.moving_variance), averaged):
                move = functools.partial(_move, average, value, self.momentum)
                self.add_update(smart_cond(training, move, functools.partial(convert_to_tensor, average)), inputs=True)
        return nn.batch_normalization(x, spread(mean), spread(variance), affine[1], affine[0], self.epsilon)

    def _statistics(self, x: Tensor, training: Any) -> tuple[Any, Any]:
        """The mean and the variance to normalise by, shaped like the variables but for an axis of virtual batches."""
        kept = self.axis if self.virtual_batch_size is None else [1, *self.axis]
        axes = [axis for axis in range(len(x.shape)) if axis not in kept]
        mean, variance = nn.moments(math.cast(x, self.moving_mean.dtype.base_dtype), axes, keepdims=len(kept) != 1)
        return (
            smart_cond(training, lambda: mean, lambda: self.moving_mean),
            smart_cond(training, lambda: variance, lambda: self.moving_variance),
        )

    def _renormalize(self, mean: Tensor, variance: Tensor, training: Any) -> tuple[Tensor, Tensor, tuple[Any, Any]]:
        """The r and d of batch renormalisation (Ioffe, 2017), and the statistics for the moving averages to follow.

        Its own averages start at zero. Each has a weight that moves towards 1, and the batch makes up for the rest.
        """
        stddev = math.sqrt(variance + self.epsilon)
        usual_mean = self.renorm_mean + (1.0 - self.renorm_mean_weight) * mean
        usual_stddev = self.renorm_stddev + (1.0 - self.renorm_stddev_weight) * stddev
        r, d = stddev / usual_stddev, (mean - usual_mean) / usual_stddev

        def updated(average: Any, weight: Any, value: Tensor) -> Tensor:
            def update() -> Tensor:
                return _move(average, value, self.renorm_momentum) / _move(weight, constant(1.0), self.renorm_momentum)

            with control_dependencies([r, d]):
                return smart_cond(training, update, lambda: array.identity(average))

        mean = updated(self.renorm_mean, self.renorm_mean_weight, mean)
        stddev = updated(self.renorm_stddev, self.renorm_stddev_weight, stddev)
        rmin, rmax, dmax = map(self.renorm_clipping.get, ("rmin", "rmax", "dmax"))
        r = r if rmin is None else math.maximum(r, rmin)
        r = r if rmax is None else math.minimum(r, rmax)
        d = d if dmax is None else math.minimum(math.maximum(d, -dmax), dmax)
        r, d = array.stop_gradient(r, name="renorm_r"), array.stop_gradient(d, name="renorm_d")
        return r, d, (mean, math.square(stddev) - self.epsilon)
