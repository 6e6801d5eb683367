"""`train_and_evaluate` on one machine: training pauses at new checkpoints to evaluate and export them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.exporters import Exporter
from graphjit.library.train.writing_hooks import CheckpointSaverListener


class TrainSpec(NamedTuple):
    input_fn: Callable[..., Any]
    max_steps: int | None = None
    hooks: Any = ()


class EvalSpec(NamedTuple):
    """Evaluations are at least `throttle_secs` apart, except for that of the last checkpoint."""

    input_fn: Callable[..., Any]
    steps: int | None = 100
    name: str | None = None
    hooks: Any = ()
    exporters: Any = ()
    start_delay_secs: float = 120
    throttle_secs: float = 600


class _Evaluator(CheckpointSaverListener):
    def __init__(self, estimator: Estimator, spec: EvalSpec, max_steps: int | None) -> None:
        self._estimator, self._spec, self._max_steps = estimator, spec, max_steps
        self._last_step: int | None = None
        self._due: float | None = None  # None until the save with which training starts has gone by
        self.outcome: tuple[Any, list[Any]] = None, []

    def after_save(self, session: Any, global_step_value: int) -> None:
        if self._due is None:
            self._due = time.monotonic()
        elif time.monotonic() >= self._due:
            self._evaluate(global_step_value)

    def end(self, session: Any, global_step_value: int) -> None:
        if global_step_value != self._last_step:
            self._evaluate(global_step_value)

    def _evaluate(self, step: int) -> None:
        estimator, spec = self._estimator, self._spec
        self._last_step, self._due = step, time.monotonic() + spec.throttle_secs
        path: Any = estimator.latest_checkpoint()
        result = estimator.evaluate(spec.input_fn, spec.steps, spec.hooks, path, spec.name)
        is_final = self._max_steps is not None and step >= self._max_steps
        exporters = [spec.exporters] if isinstance(spec.exporters, Exporter) else spec.exporters or ()
        base = os.path.join(estimator.model_dir, "export")
        exports = [each.export(estimator, os.path.join(base, each.name), path, result, is_final) for each in exporters]
        self.outcome = result, exports


def train_and_evaluate(estimator: Estimator, train_spec: TrainSpec, eval_spec: EvalSpec) -> tuple[Any, list[Any]]:
    """Gives the result of the last evaluation, and what its exporters returned."""
    for value, kind in ((estimator, Estimator), (train_spec, TrainSpec), (eval_spec, EvalSpec)):
        if not isinstance(value, kind):
            raise TypeError(f"train_and_evaluate expected a {kind.__name__}, not {value!r}")
    evaluator = _Evaluator(estimator, eval_spec, train_spec.max_steps)
    estimator.train(train_spec.input_fn, train_spec.hooks, None, train_spec.max_steps, [evaluator])
    return evaluator.outcome
