"""The standard hooks that write no files: they stop, feed, fetch, wait and log."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.graph import get_default_graph
from graphjit.library.train.hooks import (
    GlobalStepHook,
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphjit.util import logs

_POLL_SECONDS = 0.5


class StopAtStepHook(GlobalStepHook):
    """Stops at the global step `last_step`, or `num_steps` after the one that the session starts with."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Exactly one of num_steps and last_step must be given")
        self._num_steps: Any = num_steps
        self._last_step: Any = last_step

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = self._read_step(session) + self._num_steps

    def _is_due(self, step: int) -> bool:
        return step >= self._last_step

    def _act(self, run_context: SessionRunContext, step: int) -> None:
        run_context.request_stop()


class GlobalStepWaiterHook(GlobalStepHook):
    """Holds the first run back until another thread has brought the global step to `wait_until_step`."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step

    def begin(self) -> None:
        super().begin()
        self._is_waiting = self._wait_until_step > 0

    def before_run(self, run_context: SessionRunContext) -> None:
        if self._is_waiting:
            logs.info("Waiting for global step %d", self._wait_until_step)
            while self._read_step(run_context.session) < self._wait_until_step:
                time.sleep(_POLL_SECONDS)
            self._is_waiting = False

    after_run = SessionRunHook.after_run


class LoggingTensorHook(SessionRunHook):
    """Logs tensors at level INFO. `tensors` lists them or their names, or maps labels to those."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[[dict[Any, Any]], Any] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"Invalid every_n_iter {every_n_iter}: it must be positive")
        only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        self._tensors = tensors if isinstance(tensors, Mapping) else {tensor: tensor for tensor in tensors}
        self._labels = sorted(tensors, key=str) if isinstance(tensors, Mapping) else list(self._tensors)
        self._at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        def element(item: Any) -> Any:
            is_op_name = isinstance(item, str) and ":" not in item
            return get_default_graph().as_graph_element(f"{item}:0" if is_op_name else item)

        self._fetches = {label: element(item) for label, item in self._tensors.items()}
        self._runs = 0
        if self._timer is not None:
            self._timer.reset()

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        is_due = self._timer is not None and self._timer.should_trigger_for_step(self._runs)
        return SessionRunArgs(self._fetches) if is_due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log(run_values.results)
        self._runs += 1

    def end(self, session: Any) -> None:
        if self._at_end:
            self._log(session.run(self._fetches))

    def _log(self, values: dict[Any, Any]) -> None:
        seconds = None if self._timer is None else self._timer.update_last_triggered_step(self._runs)[0]
        with np.printoptions(suppress=True):
            if self._formatter is not None:
                logs.info(self._formatter(values))
            else:
                text = ", ".join(f"{label} = {values[label]!s}" for label in self._labels)
                logs.info(text if seconds is None else f"{text} ({seconds:.3f} sec)")


class NanLossDuringTrainingError(RuntimeError):
    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    """Raises NanLossDuringTrainingError when the loss is NaN, or without `fail_on_nan_loss` just stops."""

    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._request, self._fail_on_nan_loss = SessionRunArgs(loss_tensor), fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return self._request

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        loss = run_values.results
        if loss != loss if isinstance(loss, np.generic) else np.isnan(loss).any():
            logs.log(logs.ERROR if self._fail_on_nan_loss else logs.WARN, "The loss is NaN, so training stops")
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError
            run_context.request_stop()


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops` at the end of the session, and keeps their values."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: Any = None) -> None:
        self._final_ops, self._final_ops_feed_dict = final_ops, final_ops_feed_dict
        self._final_ops_values = None

    @property
    def final_ops_values(self) -> Any:
        return self._final_ops_values

    def end(self, session: Any) -> None:
        try:
            if self._final_ops is not None:
                self._final_ops_values = session.run(self._final_ops, self._final_ops_feed_dict)
        except (errors.OutOfRangeError, StopIteration):
            logs.warning("The final ops have a dependency back to some input source, which has run out by now")
            raise


class FeedFnHook(SessionRunHook):
    """Adds what `feed_fn()` gives to the feeds of every run."""

    def __init__(self, feed_fn: Callable[[], Any]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
