"""Experiment, which joins an estimator of either kind with its inputs, and the function that runs one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.formats.checkpoint.state import latest_checkpoint
from graphjit.graph import GraphKeys
from graphjit.library.contrib.learn.estimator import Estimator
from graphjit.library.contrib.learn.monitors import ValidationMonitor, replace_monitors_with_hooks
from graphjit.library.estimator.calling import call_with, parameters

_Result = dict[str, Any]


def _goes_on(predicate: Callable[..., Any] | None, result: _Result | None, path: str | None) -> bool:
    if predicate is None:
        return True
    return predicate(result, checkpoint_path=path) if "checkpoint_path" in parameters(predicate) else predicate(result)


class Experiment:
    """Each public method is a schedule that `learn_runner.run` can name. `train_steps` is the last global step."""

    def __init__(
        self, estimator: Any, train_input_fn: Any, eval_input_fn: Any, eval_metrics: Any = None,
        train_steps: int | None = None, eval_steps: int | None = 100, train_monitors: Any = None,
        eval_hooks: Any = None, local_eval_frequency: int | None = None, eval_delay_secs: float = 120,
        continuous_eval_throttle_secs: float = 60, min_eval_frequency: int | None = None,
        delay_workers_by_global_step: bool = False, export_strategies: Any = None,
        train_steps_per_iteration: int | None = None, checkpoint_and_export: bool = False, saving_listeners: Any = None,
        check_interval_secs: float | None = 5,
    ) -> None:  # fmt: skip
        if export_strategies or checkpoint_and_export:
            raise NotImplementedError("An Experiment cannot export; tf.estimator.train_and_evaluate can")
        if (saving_listeners if isinstance(estimator, Estimator) else eval_metrics) is not None:
            raise ValueError("eval_metrics are for contrib.learn's estimators, and saving_listeners for the others")
        self.estimator, self.eval_metrics = estimator, eval_metrics
        self.train_steps, self.eval_steps = train_steps, eval_steps
        self._train_input_fn, self._eval_input_fn = train_input_fn, eval_input_fn
        self._train_hooks, self._eval_hooks = list(train_monitors or ()), list(eval_hooks or ())
        self._eval_delay, self._throttle = eval_delay_secs, continuous_eval_throttle_secs
        self._local_frequency = local_eval_frequency
        self._frequency = 1 if min_eval_frequency is None else min_eval_frequency
        self._steps_per_iteration, self._listeners = train_steps_per_iteration, saving_listeners
        self._check_interval = check_interval_secs

    def extend_train_hooks(self, additional_hooks: Iterable[Any]) -> None:
        self._train_hooks.extend(additional_hooks)

    def _train(self, more_hooks: Iterable[Any] = (), **steps: int | None) -> Any:
        hooks = replace_monitors_with_hooks([*self._train_hooks, *more_hooks], self.estimator)
        if isinstance(self.estimator, Estimator):
            return call_with(self.estimator.fit, input_fn=self._train_input_fn, monitors=hooks, **steps)
        return self.estimator.train(self._train_input_fn, hooks, saving_listeners=self._listeners, **steps)

    def _evaluate(self, name: str | None, **changes: Any) -> _Result:
        usual = {"input_fn": self._eval_input_fn, "steps": self.eval_steps, "hooks": self._eval_hooks}
        return call_with(self.estimator.evaluate, name=name, metrics=self.eval_metrics, **usual | changes)

    def _is_finished(self, result: _Result | None) -> bool:
        return bool(result and self.train_steps and result[GraphKeys.GLOBAL_STEP] >= self.train_steps)

    def train(self, delay_secs: float | None = None) -> Any:
        time.sleep(delay_secs or 0)
        return self._train(max_steps=self.train_steps)

    def evaluate(self, delay_secs: float | None = None, name: str | None = None) -> _Result:
        time.sleep((self._eval_delay if delay_secs is None else delay_secs) or 0)
        return self._evaluate(name or "one_pass")

    def _interleaved(self, frequency: int | None) -> tuple[_Result, list[Any]]:
        monitor = ValidationMonitor(
            None, None, self._eval_input_fn, None, self.eval_steps, frequency or 0, self.eval_metrics, self._eval_hooks,
            check_interval_secs=self._check_interval,
        )  # fmt: skip
        self._train([monitor] if frequency else [], max_steps=self.train_steps)
        return self._evaluate(None), []

    def train_and_evaluate(self) -> tuple[_Result, list[Any]]:
        """Evaluates each new checkpoint while it trains, and the last one."""
        return self._interleaved(self._frequency)

    def local_run(self) -> tuple[_Result, list[Any]]:
        return self._interleaved(self._local_frequency)

    def continuous_train_and_eval(self, continuous_eval_predicate_fn: Any = None) -> tuple[_Result | None, list[Any]]:
        """Trains and evaluates in turns, by default ten."""
        steps = self._steps_per_iteration or (max(self.train_steps // 10, 1) if self.train_steps else 1000)
        result, path = None, None
        while _goes_on(continuous_eval_predicate_fn, result, path) and not self._is_finished(result):
            self._train(steps=steps)
            result, path = self._evaluate("one_pass"), latest_checkpoint(self.estimator.model_dir)
        return result, []

    def continuous_eval(
        self, delay_secs: float | None = None, throttle_delay_secs: float | None = None,
        evaluate_checkpoint_only_once: bool = True, continuous_eval_predicate_fn: Any = None, name: str = "continuous",
    ) -> None:  # fmt: skip
        """Evaluates the checkpoints that another process writes, until one has reached `train_steps`."""
        time.sleep((self._eval_delay if delay_secs is None else delay_secs) or 0)
        period = self._throttle if throttle_delay_secs is None else throttle_delay_secs
        result: _Result | None = None
        last, due = None, 0.0
        while _goes_on(continuous_eval_predicate_fn, result, last) and not self._is_finished(result):
            time.sleep(max(due - time.monotonic(), 0))
            path, due, result = latest_checkpoint(self.estimator.model_dir), time.monotonic() + period, {}
            if path and not (evaluate_checkpoint_only_once and path == last):
                result, last = self._evaluate(name, checkpoint_path=path), path

    def test(self) -> _Result:
        """One step of training and one of evaluation."""
        self._train(steps=1)
        return self._evaluate("one_pass", steps=1)


def run(
    experiment_fn: Callable[..., Experiment], output_dir: Any = None, schedule: str | None = None,
    run_config: Any = None, hparams: Any = None,
) -> Any:  # fmt: skip
    """Makes the Experiment, from `output_dir` or else from `run_config` and `hparams`, and calls one of its methods."""
    if bool(output_dir) == (run_config is not None) or (output_dir and hparams is not None):
        raise ValueError("Give either output_dir, or run_config and perhaps hparams")
    given = {"output_dir": output_dir} if output_dir else {"run_config": run_config, "hparams": hparams}
    if not isinstance(experiment := experiment_fn(**given), Experiment):
        raise TypeError(f"experiment_fn must return an Experiment, not {experiment!r}")
    if not callable(task := getattr(experiment, schedule or "train_and_evaluate", None)):
        raise ValueError(f"The schedule '{schedule}' is no method of the Experiment")
    return task()
