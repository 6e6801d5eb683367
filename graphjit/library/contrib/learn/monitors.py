"""ValidationMonitor, which evaluates new checkpoints while an estimator trains."""

from __future__ import annotations

import time
from typing import Any

from graphjit.formats.checkpoint.state import latest_checkpoint
from graphjit.library.estimator.calling import call_with
from graphjit.library.train.hooks import GlobalStepHook, SessionRunContext
from graphjit.util import logs


class ValidationMonitor(GlobalStepHook):
    """Looks for a new checkpoint every `every_n_steps`, but not twice within `check_interval_secs`.

    It stops the training once the metric's best value is `early_stopping_rounds` steps old.
    """

    def __init__(
        self, x: Any = None, y: Any = None, input_fn: Any = None, batch_size: int | None = None,
        eval_steps: int | None = None, every_n_steps: int = 100, metrics: Any = None, hooks: Any = None,
        early_stopping_rounds: int | None = None, early_stopping_metric: str = "loss",
        early_stopping_metric_minimize: bool = True, name: str | None = None, check_interval_secs: float | None = 5,
    ) -> None:  # fmt: skip
        if x is None and input_fn is None:
            raise ValueError("Either x or input_fn should be provided")
        self._arguments = {"x": x, "y": y, "input_fn": input_fn, "batch_size": batch_size, "steps": eval_steps}
        self._arguments |= {"metrics": metrics, "hooks": hooks, "name": name}
        self._every_n_steps, self._interval = every_n_steps, check_interval_secs or 0
        self._patience, self._metric = early_stopping_rounds, early_stopping_metric
        self._sign = 1 if early_stopping_metric_minimize else -1
        self._last_step, self._next_check, self.early_stopped = 0, 0.0, False
        self._estimator: Any = None
        self._last_path: str | None = None
        self.best_step: Any = None
        self.best_value: Any = None
        self.best_metrics: Any = None

    def set_estimator(self, estimator: Any) -> None:
        self._estimator = estimator

    def _is_due(self, step: int) -> bool:
        return step >= self._last_step + self._every_n_steps

    def _act(self, run_context: SessionRunContext, step: int) -> None:
        if self._estimator is None:
            raise ValueError("ValidationMonitor has no estimator: call its set_estimator")
        self._last_step = step
        if time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + self._interval
        if (path := latest_checkpoint(self._estimator.model_dir)) in (None, self._last_path):
            return
        self._last_path, results = path, call_with(self._estimator.evaluate, **self._arguments)
        logs.info("Validation (step %d): %s", step, ", ".join(f"{key} = {x!s}" for key, x in results.items()))
        if self._patience is None:
            return
        if self._metric not in results:
            raise ValueError(f"Metric {self._metric} missing from outputs {sorted(results)}")
        if self.best_value is None or self._sign * results[self._metric] < self._sign * self.best_value:
            self.best_step, self.best_value, self.best_metrics = step, results[self._metric], results
        if step - self.best_step >= self._patience:
            logs.info("Stopping. Best step: %d with %s = %s.", self.best_step, self._metric, self.best_value)
            self.early_stopped = True
            run_context.request_stop()


def replace_monitors_with_hooks(monitors_or_hooks: Any, estimator: Any) -> list[Any]:
    """A monitor is a hook already, and only needs to know the estimator."""
    hooks = list(monitors_or_hooks or ())
    for hook in hooks:
        if isinstance(hook, ValidationMonitor):
            hook.set_estimator(estimator)
    return hooks
