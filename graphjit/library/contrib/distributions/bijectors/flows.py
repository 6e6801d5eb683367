"""Normalizing flows: bijectors that shift and scale their input by what a network computes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, name_scope
from graphjit.library import layers
from graphjit.library.contrib.distributions.bijectors.base import Bijector
from graphjit.library.control_flow import while_loop
from graphjit.library.variables import make_template
from graphjit.library.variables.initializers import GlorotNormal
from graphjit.ops import array, math, nn

_Network = Callable[..., tuple[Any, Any]]  # gives a shift and the logarithm of a scale; either may be None


def _moved(x: Tensor, shift: Tensor | None, log_scale: Tensor | None) -> Tensor:
    x = x if log_scale is None else x * math.exp(log_scale)
    return x if shift is None else x + shift


def _moved_back(y: Tensor, shift: Tensor | None, log_scale: Tensor | None) -> Tensor:
    y = y if shift is None else y - shift
    return y if log_scale is None else y * math.exp(-log_scale)


def _log_volume(x: Tensor, log_scale: Tensor | None) -> Tensor:
    return array.zeros([], x.dtype.base_dtype) if log_scale is None else math.reduce_sum(log_scale, -1)


def _width(x: Tensor) -> int:
    if (width := x.shape.with_rank_at_least(1)[-1].value) is None:
        raise NotImplementedError(f"The last dimension of {x} must be known before the graph runs")
    return width


class MaskedAutoregressiveFlow(Bijector):
    """Element i of the network's results must depend only on the elements before i. `forward` takes a pass for each."""

    def __init__(
        self, shift_and_log_scale_fn: _Network, is_constant_jacobian: bool = False, validate_args: bool = False,
        unroll_loop: bool = False, name: str | None = None,
    ) -> None:  # fmt: skip
        super().__init__(None, is_constant_jacobian, validate_args, None, 1, name=name)
        self._network, self._unroll_loop = shift_and_log_scale_fn, unroll_loop

    def _forward(self, x: Tensor) -> Tensor:
        # The first pass makes the network's variables, outside the loop.
        y = _moved(x, *self._network(array.zeros_like(x)))
        if self._unroll_loop:
            for _ in range(1, _width(x)):
                y = _moved(x, *self._network(y))
            return y
        width = array.shape(x)[-1]
        return while_loop(lambda i, _: i < width, lambda i, y: (i + 1, _moved(x, *self._network(y))), (1, y))[1]

    def _inverse(self, y: Tensor) -> Tensor:
        return _moved_back(y, *self._network(y))

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -_log_volume(y, self._network(y)[1])


class RealNVP(Bijector):
    """Keeps the first `num_masked` elements, and moves the others by `shift_and_log_scale_fn(kept, other_count)`."""

    def __init__(
        self, num_masked: int, shift_and_log_scale_fn: _Network, is_constant_jacobian: bool = False,
        validate_args: bool = False, name: str | None = None,
    ) -> None:  # fmt: skip
        if num_masked <= 0:
            raise ValueError(f"num_masked must be a positive integer, not {num_masked}")
        super().__init__(None, is_constant_jacobian, validate_args, None, 1, name=name)
        self._count, self._network = num_masked, shift_and_log_scale_fn

    def _movement(self, x: Tensor) -> tuple[Any, Any]:
        if self._count >= _width(x):
            raise ValueError(f"num_masked is {self._count}, but must be smaller than the event size {_width(x)}")
        return self._network(x[..., : self._count], _width(x) - self._count)

    def _coupled(self, move: Callable[..., Tensor], x: Tensor) -> Tensor:
        return array.concat([x[..., : self._count], move(x[..., self._count :], *self._movement(x))], -1)

    def _forward(self, x: Tensor) -> Tensor:
        return self._coupled(_moved, x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._coupled(_moved_back, y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _log_volume(x, self._movement(x)[1])

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -_log_volume(y, self._movement(y)[1])


class BatchNormalization(Bijector):
    """`inverse` normalizes through the layer, and `forward` undoes that with the layer's moving averages."""

    def __init__(
        self, batchnorm_layer: Any = None, training: bool = True, validate_args: bool = False,
        name: str = "batch_normalization",
    ) -> None:  # fmt: skip
        layer = batchnorm_layer or layers.BatchNormalization(gamma_constraint=lambda gamma: nn.relu(gamma) + 1e-6)
        if not isinstance(layer, layers.BatchNormalization) or layer.renorm or layer.virtual_batch_size:
            raise ValueError("batchnorm_layer must be a tf.layers.BatchNormalization without renorm or virtual batches")
        self.batchnorm, self._training = layer, training
        super().__init__(None, False, validate_args, None, np.size(layer.axis), name=name)

    def _other_axes(self, x: Tensor) -> list[int]:
        """Also makes the layer's variables."""
        if not self.batchnorm.built:
            self.batchnorm.build(x.shape)
        own = np.ravel(self.batchnorm.axis) % len(x.shape)
        return [axis for axis in range(len(x.shape)) if axis not in own]

    def _forward(self, x: Tensor) -> Tensor:
        layer, others = self.batchnorm, self._other_axes(x)

        def placed(values: Any) -> Tensor:
            return array.reshape(values, [1 if axis in others else size for axis, size in enumerate(x.shape.as_list())])

        x = x - placed(layer.beta) if layer.center else x
        x = x / placed(layer.gamma) if layer.scale else x
        return x * math.sqrt(placed(layer.moving_variance) + layer.epsilon) + placed(layer.moving_mean)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.batchnorm(y, training=self._training)

    def _log_spread(self, x: Tensor, of_batch: bool) -> Tensor:
        layer, others = self.batchnorm, self._other_axes(x)
        variance = math.reduce_variance(x, others) if of_batch else layer.moving_variance
        gain = math.reduce_sum(math.log(layer.gamma)) if layer.scale else 0.0
        return 0.5 * math.reduce_sum(math.log(variance + layer.epsilon)) - gain

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._log_spread(x, False)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -self._log_spread(y, self._training)


def masked_dense(
    inputs: Tensor, units: int, num_blocks: Any = None, exclusive: bool = False, kernel_initializer: Any = None,
    reuse: Any = None, name: str | None = None, **kwargs: Any,
) -> Tensor:  # fmt: skip
    """A dense layer in which block i of the units sees the inputs up to block i, or if `exclusive` before it."""
    width = _width(inputs)
    first_units = np.repeat((np.arange(num_blocks) + exclusive) * (units // num_blocks), width // num_blocks)
    mask = np.zeros((width, units), np.float32)  # the inputs that fill no whole block reach no unit
    mask[: len(first_units)] = np.arange(units) >= first_units[:, None]
    draw = kernel_initializer or GlorotNormal()

    def initializer(shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        return draw(shape, dtype, partition_info) * mask

    with name_scope(name, "masked_dense", [inputs]):
        options = {"kernel_initializer": initializer, "kernel_constraint": lambda kernel: kernel * mask}
        return layers.dense(inputs, units, name=name, reuse=reuse, **options, **kwargs)


def masked_autoregressive_default_template(
    hidden_layers: Sequence[int], shift_only: bool = False, activation: Any = nn.relu, log_scale_min_clip: Any = -5.0,
    log_scale_max_clip: Any = 3.0, log_scale_clip_gradient: bool = False, name: str | None = None, **kwargs: Any,
) -> _Network:  # fmt: skip
    """The MADE network of Germain et al. (2015). The other keywords go to each of its dense layers."""

    def network(x: Tensor) -> tuple[Tensor, Tensor | None]:
        width, hidden = _width(x), x
        for depth, units in enumerate(hidden_layers):
            hidden = masked_dense(hidden, units, width, not depth, activation=activation, **kwargs)
        hidden = masked_dense(hidden, width if shift_only else 2 * width, width, **kwargs)
        if shift_only:
            return hidden, None
        shift, log_scale = hidden[..., ::2], hidden[..., 1::2]
        clipped = math.clip_by_value(log_scale, log_scale_min_clip, log_scale_max_clip)
        return shift, clipped if log_scale_clip_gradient else log_scale + array.stop_gradient(clipped - log_scale)

    return make_template(name or "masked_autoregressive_default_template", network)


def real_nvp_default_template(
    hidden_layers: Sequence[int], shift_only: bool = False, activation: Any = nn.relu, name: str | None = None,
    **kwargs: Any,
) -> _Network:  # fmt: skip
    """A plain dense network. Its variables' scope does not depend on `name`."""

    def network(x: Tensor, output_units: int) -> tuple[Any, Any]:
        for units in hidden_layers:
            x = layers.dense(x, units, activation, **kwargs)
        x = layers.dense(x, output_units if shift_only else 2 * output_units, **kwargs)
        return (x, None) if shift_only else (x[..., :output_units], x[..., output_units:])

    with name_scope(name, "real_nvp_default_template"):
        return make_template("real_nvp_default_template", network)
