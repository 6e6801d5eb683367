"""Exporters, which `train_and_evaluate` offers each checkpoint that it has evaluated."""

from __future__ import annotations

import abc
import glob
import os
import shutil
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.library.estimator.calling import parameters
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.model_fn import LOSS_METRIC_KEY
from graphjit.library.estimator.results import recorded_scalars

_Result = Mapping[str, Any]


class Exporter(abc.ABC):
    name: str

    @abc.abstractmethod
    def export(
        self, estimator: Estimator, export_path: str, checkpoint_path: str, eval_result: Any, is_the_final_export: bool
    ) -> bytes | None:
        """Called after each evaluation. Gives the folder that it wrote, if any."""


class LatestExporter(Exporter):
    """Exports after every evaluation, and keeps the newest `exports_to_keep` exports, or all for None."""

    def __init__(
        self, name: str, serving_input_receiver_fn: Any, assets_extra: Any = None, as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:  # fmt: skip
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(f"exports_to_keep must be positive or None, not {exports_to_keep}")
        self._name, self._arguments = name, (serving_input_receiver_fn, assets_extra, as_text)
        self._exports_to_keep = exports_to_keep

    name = property(lambda self: self._name)

    def _is_wanted(self, estimator: Estimator, result: _Result, is_final: bool) -> bool:
        return True

    def export(
        self, estimator: Estimator, export_path: str, checkpoint_path: str, eval_result: Any, is_the_final_export: bool
    ) -> bytes | None:
        if not self._is_wanted(estimator, eval_result, is_the_final_export):
            return None
        folder = estimator.export_saved_model(export_path, *self._arguments, checkpoint_path)
        if self._exports_to_keep is not None:
            base = os.fsdecode(export_path)
            for old in sorted(filter(str.isdigit, os.listdir(base)), key=int)[: -self._exports_to_keep]:
                shutil.rmtree(os.path.join(base, old))
        return folder


class FinalExporter(LatestExporter):
    """Exports the model when training ends."""

    def __init__(
        self, name: str, serving_input_receiver_fn: Any, assets_extra: Any = None, as_text: bool = False
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, None)

    def _is_wanted(self, estimator: Estimator, result: _Result, is_final: bool) -> bool:
        return is_final


def _loss_smaller(best_eval_result: _Result, current_eval_result: _Result) -> bool:
    if not all(result and LOSS_METRIC_KEY in result for result in (best_eval_result, current_eval_result)):
        raise ValueError("To be compared, the results of an evaluation cannot be empty, and need a loss")
    return bool(current_eval_result[LOSS_METRIC_KEY] < best_eval_result[LOSS_METRIC_KEY])


class BestExporter(LatestExporter):
    """Exports a model that `compare_fn` finds better than all before it, by default one with a smaller loss.

    The earlier results are read once, from the files in the model's folder that match `event_file_pattern`.
    """

    def __init__(
        self, name: str = "best_exporter", serving_input_receiver_fn: Any = None,
        event_file_pattern: str | None = "eval/*.tfevents.*", compare_fn: Callable[..., Any] = _loss_smaller,
        assets_extra: Any = None, as_text: bool = False, exports_to_keep: int | None = 5,
    ) -> None:  # fmt: skip
        if not callable(compare_fn) or set(parameters(compare_fn)) != {"best_eval_result", "current_eval_result"}:
            raise ValueError("compare_fn must be a function of just best_eval_result and current_eval_result")
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._event_file_pattern, self._compare_fn = event_file_pattern, compare_fn
        self._model_dir: str | None = None
        self._best_eval_result: _Result | None = None

    def _improves(self, result: _Result) -> bool:
        best = self._best_eval_result
        if best is not None and not self._compare_fn(best_eval_result=best, current_eval_result=result):
            return False
        self._best_eval_result = result
        return True

    def _is_wanted(self, estimator: Estimator, result: _Result, is_final: bool) -> bool:
        if self._event_file_pattern and self._model_dir != estimator.model_dir:
            self._model_dir, self._best_eval_result = estimator.model_dir, None
            pattern = os.path.join(glob.escape(estimator.model_dir), self._event_file_pattern)
            for _, earlier in recorded_scalars(pattern):
                self._improves(earlier)
        return self._improves(result)
