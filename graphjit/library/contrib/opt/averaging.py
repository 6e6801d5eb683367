"""An optimizer that also keeps moving averages of what it trains."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import Operation, control_dependencies
from graphjit.library import variables
from graphjit.library.train.averages import ExponentialMovingAverage
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.saver import Saver
from graphjit.ops import control


class MovingAverageOptimizer(Optimizer):
    """Wraps `opt`. With `sequential_update`, the averages take in the values that each step has just made."""

    def __init__(
        self, opt: Optimizer, average_decay: Any = 0.9999, num_updates: Any = None, sequential_update: bool = True
    ) -> None:
        super().__init__(False, "MovingAverageOptimizer")
        self._optimizer, self._sequential_update = opt, sequential_update
        self._ema = ExponentialMovingAverage(average_decay, num_updates)
        self._partners: dict[Any, Any] = {}

    def compute_gradients(self, *args: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        return self._optimizer.compute_gradients(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        step = self._optimizer.apply_gradients(pairs, global_step=global_step, name=name)
        trained = [var for grad, var in pairs if grad is not None]
        with control_dependencies([step] if self._sequential_update else []):
            averaging = self._ema.apply(trained)
        for var in trained:
            average = self._ema.average(var)
            self._partners |= {var: average, average: var}
        return control.group(step, averaging, name="train_with_avg")

    def swapping_saver(self, var_list: Any = None, name: str = "swapping_saver", **kwargs: Any) -> Saver:
        """A Saver that stores each average under its variable's name and the reverse, for a plain one to restore."""
        if not self._partners:
            raise RuntimeError("swapping_saver needs apply_gradients or minimize to have been called")
        if not isinstance(var_list, dict):
            var_list = {var.op.name: var for var in (variables.global_variables() if var_list is None else var_list)}
        swapped, listed = {key: self._partners.get(var, var) for key, var in var_list.items()}, set(var_list.values())
        if missing := [var.name for var in swapped.values() if var not in listed]:
            raise ValueError(f"var_list must hold a variable and its average, or neither; it lacks {missing}")
        return Saver(swapped, name=name, **kwargs)
