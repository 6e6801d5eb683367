"""Hooks that act on evaluations: early stopping, and an evaluator that needs no checkpoint."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import Graph, GraphKeys, as_dtype, get_collection
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.model_fn import checked_hooks
from graphjit.library.estimator.results import read_eval_metrics, record_evaluation
from graphjit.library.train.basic_hooks import StopAtStepHook
from graphjit.library.train.hooks import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphjit.library.train.scaffold import Scaffold
from graphjit.library.train.steps import get_global_step
from graphjit.library.variables import AUTO_REUSE, get_variable, global_variables, variable_scope
from graphjit.library.variables.initializers import Constant
from graphjit.ops import state
from graphjit.util import logs

_Order = Callable[[float, float], bool]


class _StopOnPredicateHook(SessionRunHook):
    def __init__(
        self, should_stop_fn: Callable[[], Any], run_every_secs: float | None = 60, run_every_steps: int | None = None
    ) -> None:
        if not callable(should_stop_fn):
            raise TypeError(f"should_stop_fn must be callable, not {should_stop_fn!r}")
        self._should_stop_fn, self._timer = should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps)

    def begin(self) -> None:
        self._request = SessionRunArgs(get_global_step())
        # TensorFlow tells other workers through this variable, and expects it in the checkpoints.
        with variable_scope("signal_early_stopping", reuse=AUTO_REUSE):
            signal = get_variable("STOP", [], as_dtype(bool), Constant(False), trainable=False)
        self._signal = state.assign(signal, True)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return self._request

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if self._should_stop_fn():
                logs.info("Requesting early stopping at global step %d", step)
                run_context.session.run(self._signal)
                run_context.request_stop()


def make_early_stopping_hook(
    estimator: Estimator, should_stop_fn: Callable[[], Any], run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """Stops the training once `should_stop_fn()` is true."""
    if not isinstance(estimator, Estimator):
        raise TypeError(f"estimator must be a tf.estimator.Estimator, not {estimator!r}")
    if run_every_secs is not None and run_every_steps is not None:
        raise ValueError("Only one of run_every_secs and run_every_steps can be set; give run_every_secs=None")
    return _StopOnPredicateHook(should_stop_fn, run_every_secs, run_every_steps)


def _history(folder: str, metric_name: str, min_steps: int) -> Iterator[tuple[int, float]]:
    for step, metrics in read_eval_metrics(folder).items():
        if step >= min_steps:
            if metric_name not in metrics:
                raise KeyError(f"The evaluation at step {step} has no metric '{metric_name}', only {sorted(metrics)}")
            yield step, metrics[metric_name]


def _stop_beyond(
    is_beyond: _Order, estimator: Estimator, metric_name: str, threshold: float, eval_dir: str | None, min_steps: int,
    *period: Any,
) -> SessionRunHook:  # fmt: skip
    def has_crossed() -> bool:
        history = _history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return any(is_beyond(value, threshold) for _, value in history)

    return make_early_stopping_hook(estimator, has_crossed, *period)


def _stop_without(
    is_better: _Order, estimator: Estimator, metric_name: str, patience: int, eval_dir: str | None, min_steps: int,
    *period: Any,
) -> SessionRunHook:  # fmt: skip
    def has_stalled() -> bool:
        best_step, best = 0, None
        for step, value in _history(eval_dir or estimator.eval_dir(), metric_name, min_steps):
            if best is None or is_better(value, best):
                best_step, best = step, value
            if step - best_step >= patience:
                logs.info("The metric '%s' has not improved for %d steps.", metric_name, step - best_step)
                return True
        return False

    return make_early_stopping_hook(estimator, has_stalled, *period)


def stop_if_higher_hook(
    estimator: Estimator, metric_name: str, threshold: float, eval_dir: str | None = None, min_steps: int = 0,
    run_every_secs: float | None = 60, run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """Stops once an evaluation at `min_steps` or later has found the metric above `threshold`."""
    period = run_every_secs, run_every_steps
    return _stop_beyond(operator.gt, estimator, metric_name, threshold, eval_dir, min_steps, *period)


def stop_if_lower_hook(
    estimator: Estimator, metric_name: str, threshold: float, eval_dir: str | None = None, min_steps: int = 0,
    run_every_secs: float | None = 60, run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """Stops once an evaluation at `min_steps` or later has found the metric below `threshold`."""
    period = run_every_secs, run_every_steps
    return _stop_beyond(operator.lt, estimator, metric_name, threshold, eval_dir, min_steps, *period)


def stop_if_no_increase_hook(
    estimator: Estimator, metric_name: str, max_steps_without_increase: int, eval_dir: str | None = None,
    min_steps: int = 0, run_every_secs: float | None = 60, run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """Stops once the metric's highest value is that many steps old."""
    period = run_every_secs, run_every_steps
    return _stop_without(operator.gt, estimator, metric_name, max_steps_without_increase, eval_dir, min_steps, *period)


def stop_if_no_decrease_hook(
    estimator: Estimator, metric_name: str, max_steps_without_decrease: int, eval_dir: str | None = None,
    min_steps: int = 0, run_every_secs: float | None = 60, run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """Stops once the metric's lowest value is that many steps old."""
    period = run_every_secs, run_every_steps
    return _stop_without(operator.lt, estimator, metric_name, max_steps_without_decrease, eval_dir, min_steps, *period)


def make_stop_at_checkpoint_step_hook(
    estimator: Estimator, last_step: int, wait_after_file_check_secs: float = 30
) -> SessionRunHook:
    """Stops at `last_step`. Only workers other than the chief would wait for a checkpoint, and there are none."""
    return StopAtStepHook(last_step=last_step)


class InMemoryEvaluatorHook(SessionRunHook):
    """Evaluates with the training session's variables: at its start, every `every_n_iter` runs, and at its end."""

    def __init__(
        self, estimator: Estimator, input_fn: Callable[..., Any], steps: int | None = None, hooks: Any = None,
        name: str | None = None, every_n_iter: int = 100,
    ) -> None:  # fmt: skip
        if every_n_iter is None or every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, not {every_n_iter}")
        self._estimator, self._input_fn, self._name, self._every_n_iter = estimator, input_fn, name, every_n_iter
        self._hooks = [*checked_hooks(hooks), *estimator._convert_eval_steps_to_hooks(steps)]

    def begin(self) -> None:
        self._runs = 0
        with self._estimator._new_graph() as graph:
            self._graph: Graph = graph
            self._evaluation, self._scaffold = self._estimator._build_evaluation(self._input_fn, self._hooks, None)
            self._variables = {variable.name: variable for variable in global_variables()}
        if self._scaffold.saver is not None or self._scaffold.init_fn is not None:
            raise ValueError("InMemoryEvaluatorHook does not support a custom saver or a custom init_fn")

    def after_create_session(self, session: Any, coord: Any) -> None:
        if get_collection(GraphKeys.SAVEABLE_OBJECTS):
            raise ValueError("InMemoryEvaluatorHook does not support saveables other than global variables")
        self._trained = {x.name: x for x in global_variables() if x.name in self._variables}
        self._evaluate(session)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._runs += 1
        if self._runs % self._every_n_iter == 0:
            self._evaluate(run_context.session)

    def end(self, session: Any) -> None:
        self._evaluate(session)

    def _evaluate(self, training: Any) -> None:
        def copy_variables(scaffold: Scaffold, session: Any) -> None:
            for name, value in training.run(self._trained).items():
                self._variables[name].load(value, session)

        with self._graph.as_default():
            scaffold = Scaffold(init_fn=copy_variables, copy_from_scaffold=self._scaffold)
            results = self._evaluation.run(None, "", scaffold, self._estimator.config.session_config)
            record_evaluation(self._estimator.eval_dir(self._name), results, None)
