"""Loss scaling, which keeps small float16 gradients from rounding to zero.

The loss is multiplied by a scale and the gradients are divided by it. A dynamic scale falls when a gradient overflows,
and that step is skipped. It rises again after a run of good steps.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable
from typing import Any, Self

from graphjit.graph import IndexedSlices, Operation, Tensor, convert_to_tensor, float32, int64
from graphjit.library.control_flow import cond
from graphjit.library.tracking.base import Trackable
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.variables import Variable
from graphjit.ops import array, control, math


def all_finite(grads: Iterable[Any]) -> Tensor:
    values = [grad.values if isinstance(grad, IndexedSlices) else grad for grad in grads if grad is not None]
    return math.reduce_all([math.reduce_all(math.is_finite(value)) for value in values])


def scaled_gradients(opt: Optimizer, scale: Any, loss: Any, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
    """`opt.compute_gradients`, by way of `loss * scale`."""

    def times(value: Any, factor: Any) -> Any:
        if isinstance(value, IndexedSlices):
            return IndexedSlices(times(value.values, factor), value.indices, value.dense_shape)
        return None if value is None else value * math.cast(factor, value.dtype.base_dtype)

    scaled = (lambda: times(loss(), scale)) if callable(loss) else times(convert_to_tensor(loss), scale)
    pairs, inverse = opt.compute_gradients(scaled, *args, **kwargs), 1 / scale
    return [(times(grad, inverse), var) for grad, var in pairs]


def apply_if(condition: Any, apply: Callable[[], Any]) -> Any:
    return apply() if condition is True else cond(condition, lambda: control.group(apply()), control.no_op)


def next_scale(scale: Tensor, raises: Tensor, rise: float, lowered: Tensor, lowers: Tensor) -> Tensor:
    """It stays finite, and never falls below one."""
    raised = array.where(raises & math.is_finite(scale * rise), scale * rise, scale)
    return array.where(lowers, math.maximum(lowered, 1.0), raised)


class LossScale(Trackable, abc.ABC):
    @abc.abstractmethod
    def __call__(self) -> Any:
        """The present scale, a float32 scalar."""

    @abc.abstractmethod
    def update(self, grads: Iterable[Any]) -> tuple[Operation, Any]:
        """The op that adjusts the scale, and whether these gradients should be applied."""

    @abc.abstractmethod
    def get_config(self) -> dict[str, Any]: ...

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)

    def _add_weight(self, name: str, initial_value: Any, dtype: Any = None) -> Any:
        return self._track_trackable(Variable(initial_value, False, name=name, dtype=dtype, use_resource=True), name)


class FixedLossScale(LossScale):
    def __init__(self, loss_scale_value: float) -> None:
        if not isinstance(loss_scale_value, int | float) or loss_scale_value < 1:
            raise ValueError(f"loss_scale_value must be a Python number of at least 1, not {loss_scale_value!r}")
        self._loss_scale_value = float(loss_scale_value)

    def __call__(self) -> Tensor:
        return convert_to_tensor(self._loss_scale_value)

    def update(self, grads: Iterable[Any]) -> tuple[Operation, Any]:
        return control.no_op(), True

    def get_config(self) -> dict[str, Any]:
        return {"loss_scale_value": self._loss_scale_value}


class DynamicLossScale(LossScale):
    """It is multiplied after `increment_period` good steps in a row, and divided at each overflow."""

    def __init__(
        self, initial_loss_scale: float = 2**15, increment_period: int = 2000, multiplier: float = 2.0
    ) -> None:
        self.initial_loss_scale, self.multiplier = float(initial_loss_scale), float(multiplier)
        self.increment_period = int(increment_period)
        self._current_loss_scale = self._add_weight("current_loss_scale", self.initial_loss_scale, float32)
        self._num_good_steps = self._add_weight("good_steps", 0, int64)

    def __call__(self) -> Any:
        return self._current_loss_scale

    def update(self, grads: Iterable[Any]) -> tuple[Operation, Any]:
        finite, scale, good = all_finite(grads), self._current_loss_scale.value(), self._num_good_steps + 1
        is_due = good >= self.increment_period
        scale = next_scale(scale, is_due, self.multiplier, scale / self.multiplier, ~finite)
        good = array.where(finite & ~is_due, good, array.zeros_like(good))
        return control.group(self._current_loss_scale.assign(scale), self._num_good_steps.assign(good)), finite

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("initial_loss_scale", "increment_period", "multiplier")}


def get(identifier: Any) -> LossScale | None:
    """A LossScale for a number, "dynamic" or a LossScale."""
    if isinstance(identifier, LossScale | None):
        return identifier
    if isinstance(identifier, int | float):
        return FixedLossScale(identifier)
    if identifier != "dynamic":
        raise ValueError(f"Could not interpret loss scale identifier {identifier!r}: pass a number or 'dynamic'")
    return DynamicLossScale()


class MixedPrecisionLossScaleOptimizer(Optimizer):
    def __init__(self, opt: Optimizer, loss_scale: Any) -> None:
        if not isinstance(opt, Optimizer):
            raise ValueError(f'"opt" must be an instance of Optimizer, but got: {opt!r}')
        super().__init__(opt._use_locking, opt.get_name())
        self._optimizer = self._track_trackable(opt, "base_optimizer")
        self._loss_scale = self._track_trackable(get(loss_scale), "loss_scale")

    def compute_gradients(self, loss: Any, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        return scaled_gradients(self._optimizer, self._loss_scale(), loss, *args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        if isinstance(self._loss_scale, FixedLossScale):
            return self._optimizer.apply_gradients(pairs, global_step, name)
        name = name or self.get_name()
        update, is_good = self._loss_scale.update([grad for grad, _ in pairs])
        step = apply_if(is_good, lambda: self._optimizer.apply_gradients(pairs, global_step, f"{name}-wrapped"))
        return control.group(step, update, name=name)


def enable_mixed_precision_graph_rewrite(opt: Optimizer, loss_scale: Any = "dynamic") -> Optimizer:
    """Adds loss scaling. No op changes its dtype, as in TensorFlow without a GPU that has tensor cores."""
    if isinstance(opt, MixedPrecisionLossScaleOptimizer):
        raise ValueError('"opt" must not already be an instance of a MixedPrecisionLossScaleOptimizer')
    return MixedPrecisionLossScaleOptimizer(opt, loss_scale)


def disable_mixed_precision_graph_rewrite() -> None:
    """There is no rewrite to turn off. Optimizers that have loss scaling keep it."""
