"""`train_and_evaluate` on one machine: training pauses at new checkpoints to evaluate and export them."""

from __future__ import annotations

import abc
import os
import shutil
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.library.estimator.estimator import Estimator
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


class Exporter(abc.ABC):
    name: str

    @abc.abstractmethod
    def export(
        self, estimator: Estimator, export_path: str, checkpoint_path: str, eval_result: Any, is_the_final_export: bool
    ) -> bytes | None:
        """Called after each evaluation. Gives the folder that it wrote, if any."""


class FinalExporter(Exporter):
    """Exports the model when training ends."""

    _only_final, _exports_to_keep = True, 0

    def __init__(
        self, name: str, serving_input_receiver_fn: Any, assets_extra: Any = None, as_text: bool = False
    ) -> None:
        self.name, self._arguments = name, (serving_input_receiver_fn, assets_extra, as_text)

    def export(
        self, estimator: Estimator, export_path: str, checkpoint_path: str, eval_result: Any, is_the_final_export: bool
    ) -> bytes | None:
        if self._only_final and not is_the_final_export:
            return None
        folder = estimator.export_saved_model(export_path, *self._arguments, checkpoint_path)
        for old in sorted(filter(str.isdigit, os.listdir(export_path)), key=int)[: -self._exports_to_keep]:
            shutil.rmtree(os.path.join(export_path, old))
        return folder


class LatestExporter(FinalExporter):
    """Exports after every evaluation, and keeps the newest `exports_to_keep` exports, or all for None."""

    _only_final = False

    def __init__(
        self, name: str, serving_input_receiver_fn: Any, assets_extra: Any = None, as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:  # fmt: skip
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(f"exports_to_keep must be positive or None, not {exports_to_keep}")
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text)
        self._exports_to_keep = exports_to_keep or 0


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
