"""Evaluates the checkpoints that another process writes, as they appear."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.formats.files import Path
from graphjit.library.summary.writer import FileWriterCache
from graphjit.library.train.checkpoints import checkpoints_iterator
from graphjit.library.train.evaluation import Evaluation
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.scaffold import Scaffold
from graphjit.library.train.steps import get_or_create_global_step
from graphjit.ops import summaries


class SummaryAtEndHook(SessionRunHook):
    """Writes `summary_op`, by default all of the graph's summaries, when the session ends."""

    def __init__(
        self, log_dir: Path | None = None, summary_writer: Any = None, summary_op: Any = None, feed_dict: Any = None
    ) -> None:
        if log_dir is None and summary_writer is None:
            raise ValueError("One of log_dir or summary_writer must be given")
        self._log_dir, self._summary_writer, self._feed_dict = log_dir, summary_writer, feed_dict
        self._given_op = summary_op

    def begin(self) -> None:
        self._summary_op = summaries.merge_all() if self._given_op is None else self._given_op
        self._global_step = get_or_create_global_step()

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._summary_writer is None and self._log_dir:
            self._summary_writer = FileWriterCache.get(self._log_dir)

    def end(self, session: Any) -> None:
        if self._summary_op is not None:
            step, summary = session.run(self._global_step), session.run(self._summary_op, self._feed_dict)
            if self._summary_writer is not None:
                self._summary_writer.add_summary(summary, step)
                self._summary_writer.flush()


def evaluate_repeatedly(
    checkpoint_dir: Path, master: str = "", scaffold: Scaffold | None = None, eval_ops: Any = None,
    feed_dict: Any = None, final_ops: Any = None, final_ops_feed_dict: Any = None, eval_interval_secs: float = 60,
    hooks: Iterable[SessionRunHook] | None = None, config: Any = None, max_number_of_evaluations: int | None = None,
    timeout: float | None = None, timeout_fn: Callable[[], Any] | None = None,
) -> Any:  # fmt: skip
    """`evaluate_once` for each new checkpoint. Gives the last values of the `final_ops`."""
    evaluation, values = Evaluation(eval_ops, feed_dict, final_ops, final_ops_feed_dict, hooks), None
    paths = checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn)
    limit = None if max_number_of_evaluations is None else max(max_number_of_evaluations, 1)
    for path in itertools.islice(paths, limit):
        values = evaluation.run(path, master, scaffold, config)
    return values
