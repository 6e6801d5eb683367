"""Puts the positions of iterators into checkpoints."""

from __future__ import annotations

from typing import Any

from graphjit.formats.checkpoint.state import latest_checkpoint
from graphjit.graph import get_collection
from graphjit.library.data.iterator import GLOBAL_ITERATORS, Iterator, IteratorSaveable
from graphjit.library.train.hooks import SecondOrStepTimer, SessionRunArgs, SessionRunContext, SessionRunHook
from graphjit.library.train.saveables import SaveableObject
from graphjit.library.train.saver import Saver
from graphjit.library.train.steps import get_global_step


def make_saveable_from_iterator(iterator: Iterator) -> SaveableObject:
    """For a Saver's `var_list`, or the collection SAVEABLE_OBJECTS. A restored iterator needs no initializer."""
    return IteratorSaveable(iterator._iterator_resource)


class CheckpointInputPipelineHook(SessionRunHook):
    """Saves an Estimator's iterators as often as its variables, in checkpoints of their own, and resumes from them."""

    def __init__(self, estimator: Any) -> None:
        config, self._folder = estimator.config, estimator.model_dir
        name = f"input_{config.task_type}_{config.task_id}" if config.num_worker_replicas > 1 else "input"
        self._prefix, self._latest_filename = f"{self._folder}/{name}.ckpt", f"checkpoint_{name}"
        self._timer = SecondOrStepTimer(config.save_checkpoints_secs, config.save_checkpoints_steps)

    def begin(self) -> None:
        self._saver = Saver(list(map(IteratorSaveable, get_collection(GLOBAL_ITERATORS))))
        self._step = get_global_step()
        if self._step is None:
            raise RuntimeError("Global step should be created to use CheckpointInputPipelineHook.")

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._has_started = False  # the hook that runs the iterators' initializers may come after this one

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        if not self._has_started:
            self._has_started, session = True, run_context.session
            self._timer.update_last_triggered_step(step := session.run(self._step))
            if path := latest_checkpoint(self._folder, self._latest_filename):
                self._saver.restore(session, path)
            else:
                self._save(session, step)
        return None

    def after_run(self, run_context: SessionRunContext, run_values: Any) -> None:
        if self._timer.should_trigger_for_step(step := run_context.session.run(self._step)):
            self._timer.update_last_triggered_step(step)
            self._save(run_context.session, step)

    def end(self, session: Any) -> None:
        if self._has_started and (step := session.run(self._step)) != self._timer.last_triggered_step():
            self._save(session, step)

    def _save(self, session: Any, step: int) -> None:
        self._saver.save(session, self._prefix, step, self._latest_filename, write_meta_graph=False)
