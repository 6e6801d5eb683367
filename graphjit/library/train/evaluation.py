"""The evaluation loop, which estimators, `contrib.training` and slim share. A local variable counts its runs."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from graphjit.formats.files import Path
from graphjit.graph import GraphKeys, Tensor, get_collection, int64
from graphjit.library.train.basic_hooks import FinalOpsHook
from graphjit.library.train.hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from graphjit.library.train.monitored import MonitoredSession
from graphjit.library.train.scaffold import ChiefSessionCreator, Scaffold
from graphjit.library.variables import get_variable
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import state
from graphjit.util import logs


def get_or_create_eval_step() -> Any:
    """The local variable that counts the runs of an evaluation."""
    steps = get_collection(GraphKeys.EVAL_STEP)
    if len(steps) > 1:
        raise ValueError(f"The collection '{GraphKeys.EVAL_STEP}' must hold one counter, but has {len(steps)}")
    collections = [GraphKeys.LOCAL_VARIABLES, GraphKeys.EVAL_STEP]
    return steps[0] if steps else get_variable("eval_step", [], int64, Zeros(), None, False, collections)


class StopAfterNEvalsHook(SessionRunHook):
    """Stops an evaluation after `num_evals` runs. With None it only logs the progress."""

    def __init__(self, num_evals: float | None, log_progress: bool = True) -> None:
        self._num_evals, self._log_progress = num_evals, log_progress
        self._evals_completed: Tensor | None = None

    def _set_evals_completed_tensor(self, updated_eval_step: Tensor) -> None:
        self._evals_completed = updated_eval_step

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        if self._evals_completed is None:
            raise RuntimeError("StopAfterNEvalsHook works only in an evaluation loop that has eval_ops")
        return SessionRunArgs(self._evals_completed)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        done, wanted = int(run_values.results), self._num_evals
        if self._log_progress and wanted is None:
            logs.info("Evaluation [%d]", done)
        elif self._log_progress and wanted and (done >= wanted or done % max(wanted // 10, 1) == 0):
            logs.info("Evaluation [%d/%d]", done, wanted)
        if wanted is not None and done >= wanted:
            run_context.request_stop()


class Evaluation:
    """Adds its ops to the default graph once, and can then evaluate any number of checkpoints."""

    def __init__(
        self, eval_ops: Any, feed_dict: Any, final_ops: Any, final_ops_feed_dict: Any,
        hooks: Iterable[SessionRunHook] | None,
    ) -> None:  # fmt: skip
        self._final = FinalOpsHook(final_ops, final_ops_feed_dict)
        self._hooks, self._feed_dict = [*(hooks or ()), self._final], feed_dict
        counter = get_or_create_eval_step()
        self._fetches = None if eval_ops is None else [eval_ops, state.assign_add(counter, 1)]
        for hook in self._hooks:
            if self._fetches and isinstance(hook, StopAfterNEvalsHook):
                hook._set_evals_completed_tensor(self._fetches[1])

    def run(self, checkpoint_path: Path | None, master: str, scaffold: Scaffold | None, config: Any) -> Any:
        """Runs the `eval_ops` until a hook or the input stops them, and gives the values of the `final_ops`."""
        logs.info("Starting evaluation at %s", time.strftime("%Y-%m-%d %H:%M:%S"))
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_filename_with_path=checkpoint_path)
        with MonitoredSession(creator, self._hooks) as session:
            while self._fetches and not session.should_stop():
                session.run(self._fetches, self._feed_dict)
        logs.info("Finished evaluation at %s", time.strftime("%Y-%m-%d %H:%M:%S"))
        return self._final.final_ops_values


def evaluate_once(
    checkpoint_path: Path | None, master: str = "", scaffold: Scaffold | None = None, eval_ops: Any = None,
    feed_dict: Any = None, final_ops: Any = None, final_ops_feed_dict: Any = None,
    hooks: Iterable[SessionRunHook] | None = None, config: Any = None,
) -> Any:  # fmt: skip
    """Restores the checkpoint, runs `eval_ops` until a hook or the input stops them, and gives the `final_ops`."""
    evaluation = Evaluation(eval_ops, feed_dict, final_ops, final_ops_feed_dict, hooks)
    return evaluation.run(checkpoint_path, master, scaffold, config)


# The names under which programs import these from `tensorflow.python.training.evaluation`.
_evaluate_once, _get_or_create_eval_step = evaluate_once, get_or_create_eval_step
_StopAfterNEvalsHook = StopAfterNEvalsHook
