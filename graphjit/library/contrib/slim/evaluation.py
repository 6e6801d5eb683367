"""slim's evaluation: so many runs of `eval_op` on a checkpoint, then the summaries and the value of `final_op`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from graphjit.formats.files import Path
from graphjit.library.contrib.training.evaluation import SummaryAtEndHook, evaluate_repeatedly
from graphjit.library.train import evaluation
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.saver import Saver
from graphjit.library.train.scaffold import Scaffold
from graphjit.ops import summaries

_USE_DEFAULT = 0


def _hooks(
    logdir: Path, num_evals: float, summary_op: Any, feed_dict: Any, others: Iterable[SessionRunHook] | None
) -> list[SessionRunHook]:
    if isinstance(summary_op, int) and summary_op == _USE_DEFAULT:
        summary_op = summaries.merge_all()
    writing = [] if summary_op is None else [SummaryAtEndHook(logdir, summary_op=summary_op, feed_dict=feed_dict)]
    return [evaluation.StopAfterNEvalsHook(num_evals), *writing, *(others or ())]


def _scaffold(variables: Any, init_op: Any, feed_dict: Any, init_fn: Any = None) -> Scaffold:
    return Scaffold(init_op, feed_dict, init_fn, saver=None if variables is None else Saver(variables))


def evaluate_once(
    master: str, checkpoint_path: Path, logdir: Path, num_evals: float = 1, initial_op: Any = None,
    initial_op_feed_dict: Any = None, eval_op: Any = None, eval_op_feed_dict: Any = None, final_op: Any = None,
    final_op_feed_dict: Any = None, summary_op: Any = _USE_DEFAULT, summary_op_feed_dict: Any = None,
    variables_to_restore: Any = None, session_config: Any = None, hooks: Iterable[SessionRunHook] | None = None,
) -> Any:  # fmt: skip
    """Gives the value of `final_op`. By default, all of the graph's summaries are written to `logdir`."""
    hooks = _hooks(logdir, num_evals, summary_op, summary_op_feed_dict, hooks)
    scaffold = _scaffold(variables_to_restore, initial_op, initial_op_feed_dict)
    runs = eval_op, eval_op_feed_dict, final_op, final_op_feed_dict
    return evaluation.evaluate_once(checkpoint_path, master, scaffold, *runs, hooks, session_config)


def evaluation_loop(
    master: str, checkpoint_dir: Path, logdir: Path, num_evals: float = 1, initial_op: Any = None,
    initial_op_feed_dict: Any = None, init_fn: Any = None, eval_op: Any = None, eval_op_feed_dict: Any = None,
    final_op: Any = None, final_op_feed_dict: Any = None, summary_op: Any = _USE_DEFAULT,
    summary_op_feed_dict: Any = None, variables_to_restore: Any = None, eval_interval_secs: float = 60,
    max_number_of_evaluations: int | None = None, session_config: Any = None, timeout: float | None = None,
    timeout_fn: Callable[[], Any] | None = None, hooks: Iterable[SessionRunHook] | None = None,
) -> Any:  # fmt: skip
    """`evaluate_once` for each new checkpoint of the folder."""
    hooks = _hooks(logdir, num_evals, summary_op, summary_op_feed_dict, hooks)
    scaffold = _scaffold(variables_to_restore, initial_op, initial_op_feed_dict, init_fn)
    runs = eval_op, eval_op_feed_dict, final_op, final_op_feed_dict
    limits = max_number_of_evaluations, timeout, timeout_fn
    return evaluate_repeatedly(
        checkpoint_dir, master, scaffold, *runs, eval_interval_secs, hooks, session_config, *limits
    )
