"""`tf.contrib.mixed_precision`: the older interface to loss scaling."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Any

from graphjit.graph import Operation, convert_to_tensor, float32
from graphjit.library.train.loss_scaling import all_finite, apply_if, next_scale, scaled_gradients
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.variables import Variable
from graphjit.ops import array, control


class LossScaleManager(abc.ABC):
    @abc.abstractmethod
    def get_loss_scale(self) -> Any:
        """A float32 scalar."""

    @abc.abstractmethod
    def update_loss_scale(self, finite_grads: Any) -> Operation:
        """The op that adjusts the scale, given whether this step's gradients are all finite."""


class FixedLossScaleManager(LossScaleManager):
    def __init__(self, loss_scale: float) -> None:
        if loss_scale < 1:
            raise ValueError(f"The loss scale must be at least 1, not {loss_scale}")
        self._loss_scale = convert_to_tensor(loss_scale, float32)

    def get_loss_scale(self) -> Any:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: Any) -> Operation:
        return control.no_op()


class ExponentialUpdateLossScaleManager(LossScaleManager):
    """Raises the scale after so many good steps in a row, and lowers it at so many overflows since it last changed."""

    def __init__(
        self,
        init_loss_scale: float,
        incr_every_n_steps: int,
        decr_every_n_nan_or_inf: int = 2,
        incr_ratio: float = 2,
        decr_ratio: float = 0.8,
    ) -> None:
        self._periods, self._ratios = (incr_every_n_steps, decr_every_n_nan_or_inf), (incr_ratio, decr_ratio)
        self._loss_scale = Variable(convert_to_tensor(init_loss_scale, float32), False, name="loss_scale")
        self._num_good_steps = Variable(0, False, name="good_steps")
        self._num_bad_steps = Variable(0, False, name="bad_steps")

    def get_loss_scale(self) -> Any:
        return self._loss_scale

    def update_loss_scale(self, finite_grads: Any) -> Operation:
        finite, scale = convert_to_tensor(finite_grads), self._loss_scale.value()
        good = array.where(finite, self._num_good_steps + 1, 0)
        bad = self._num_bad_steps + array.where(finite, 0, 1)
        raises, lowers = finite & (good >= self._periods[0]), ~finite & (bad >= self._periods[1])
        return control.group(
            self._loss_scale.assign(next_scale(scale, raises, self._ratios[0], scale * self._ratios[1], lowers)),
            self._num_good_steps.assign(array.where(raises, 0, good)),
            self._num_bad_steps.assign(array.where(raises | lowers, 0, bad)),
        )


class LossScaleOptimizer(Optimizer):
    """Skips any step that has a gradient that is not finite."""

    def __init__(self, opt: Optimizer, loss_scale_manager: LossScaleManager) -> None:
        super().__init__(False, "LossScaleOptimizer")
        self._opt, self._loss_scale_manager = opt, loss_scale_manager

    def compute_gradients(self, loss: Any, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        scale = self._loss_scale_manager.get_loss_scale()
        return scaled_gradients(self._opt, scale, loss() if callable(loss) else loss, *args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        finite = all_finite(grad for grad, _ in pairs)
        step = apply_if(finite, lambda: self._opt.apply_gradients(pairs, global_step, name))
        return control.group(step, self._loss_scale_manager.update_loss_scale(finite))
