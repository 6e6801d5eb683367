"""The standard hooks that write checkpoints and summaries."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from graphjit.formats import protos
from graphjit.formats.checkpoint import staging
from graphjit.formats.files import Path, file_errors, local_path
from graphjit.formats.graph_def import write_graph
from graphjit.graph import Graph, GraphKeys, get_collection
from graphjit.library.graph_files.meta_graph import export_meta_graph
from graphjit.library.summary.writer import FileWriterCache
from graphjit.library.timeline import Timeline
from graphjit.library.train.hooks import (
    GlobalStepHook,
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunValues,
)
from graphjit.util import logs

_MOST_IDLE_RUNS = 20  # in which the global step stays as it is, before a warning


def record_graph(graph: Graph, saver: Any, folder: str | None, writer: Any) -> None:
    """Writes graph.pbtxt into the folder, and the graph and meta graph to the FileWriter. Either may be None."""
    meta = export_meta_graph(graph=graph, saver_def=None if saver is None else saver.saver_def)
    if folder is not None:
        os.makedirs(folder or os.curdir, exist_ok=True)
        with staging.replacing(os.path.join(folder, "graph.pbtxt")) as temporary:
            write_graph(meta.graph_def, *os.path.split(temporary))
    if writer is not None:
        writer.add_graph(meta.graph_def)
        writer.add_meta_graph(meta)


def record_status(writer: Any, status: str, step: int | None, checkpoint_path: str | None = None) -> None:
    """After a "START", TensorBoard drops what an earlier run wrote for later steps."""
    if writer is not None:
        writer.add_session_log(protos.SessionLog(status=status, checkpoint_path=checkpoint_path), step)


def record_speed(writer: Any, step_name: str, step: int, steps_per_second: float) -> None:
    tag = f"{step_name}/sec"
    if writer is not None:
        writer.add_summary(protos.Summary(value=[{"tag": tag, "simple_value": steps_per_second}]), step)
    logs.info("%s: %g", tag, steps_per_second)


class CheckpointSaverListener:
    """Is told of a CheckpointSaverHook's saves. Subclasses override what they need."""

    def begin(self) -> None:
        """Called while ops can still be added."""

    def before_save(self, session: Any, global_step_value: int) -> None:
        """Called before each save."""

    def after_save(self, session: Any, global_step_value: int) -> bool | None:
        """A true result stops the training."""
        return None

    def end(self, session: Any, global_step_value: int) -> None:
        """Called after the last save."""


class _PeriodicHook(GlobalStepHook):
    def __init__(self, seconds: float | None, steps: int | None, folder: Path | None, writer: Any = None) -> None:
        self._timer = SecondOrStepTimer(seconds, steps)
        self._folder, self._summary_writer = None if folder is None else local_path(folder), writer

    def begin(self) -> None:
        super().begin()
        if self._summary_writer is None and self._folder:
            self._summary_writer = FileWriterCache.get(self._folder)

    def _is_due(self, step: int) -> bool:
        return self._timer.should_trigger_for_step(step)


class CheckpointSaverHook(_PeriodicHook):
    """Saves when the session starts, every so many seconds or steps, and when it ends."""

    def __init__(
        self,
        checkpoint_dir: Path,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Iterable[CheckpointSaverListener] | None = None,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("Give only one of saver and scaffold")
        super().__init__(save_secs, save_steps, checkpoint_dir)
        self._save_path = os.path.join(local_path(checkpoint_dir), checkpoint_basename)
        self._saver, self._scaffold, self._listeners = saver, scaffold, list(listeners or ())

    def begin(self) -> None:
        super().begin()
        for listener in self._listeners:
            listener.begin()

    def _get_saver(self) -> Any:
        if self._scaffold is not None:
            return self._scaffold.saver
        if self._saver is None:
            savers = get_collection(GraphKeys.SAVERS)
            if len(savers) != 1:
                raise RuntimeError(f"Give CheckpointSaverHook a saver: the collection 'savers' has {len(savers)} items")
            self._saver = savers[0]
        return self._saver

    def after_create_session(self, session: Any, coord: Any) -> None:
        record_graph(session.graph, self._get_saver(), self._folder, self._summary_writer)
        self._save(session, self._read_step(session))

    def _act(self, run_context: SessionRunContext, step: int) -> None:
        if self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Any) -> None:
        step = self._read_step(session)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Any, step: int) -> bool:
        """Says whether a listener wants to stop."""
        self._timer.update_last_triggered_step(step)
        logs.info("Saving checkpoints for %d into %s.", step, self._save_path)
        for listener in self._listeners:
            listener.before_save(session, step)
        self._get_saver().save(session, self._save_path, global_step=step)
        record_status(self._summary_writer, "CHECKPOINT", step, self._save_path)
        wishes = [listener.after_save(session, step) for listener in self._listeners]
        return any(wishes)


class StepCounterHook(_PeriodicHook):
    """Logs the steps per second, and writes them as a summary."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Path | None = None,
        summary_writer: Any = None,
    ) -> None:
        super().__init__(every_n_secs, every_n_steps, output_dir, summary_writer)
        self._last_step, self._idle_runs = -1, 0

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        super().after_run(run_context, run_values)
        step = int(run_values.results)
        self._last_step, self._idle_runs = step, self._idle_runs + 1 if step == self._last_step else 0
        if self._idle_runs >= _MOST_IDLE_RUNS:
            self._idle_runs = 0
            advice = "The global step has not been increased from %d for a while. Pass it to the optimizer's minimize"
            logs.log_first_n(logs.WARN, advice, 5, step)

    def _act(self, run_context: SessionRunContext, step: int) -> None:
        seconds, steps = self._timer.update_last_triggered_step(step)
        if seconds and steps is not None:
            record_speed(self._summary_writer, self._global_step_tensor.op.name, step, steps / seconds)


class SummarySaverHook(_PeriodicHook):
    """Adds `summary_op` (one or a list), or the scaffold's, to a run every so many seconds or steps, and writes it."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Path | None = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Exactly one of scaffold and summary_op must be given")
        super().__init__(save_secs, save_steps, output_dir, summary_writer)
        self._scaffold, self._summary_op = scaffold, summary_op

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._is_writing = self._next_step is None or self._is_due(self._next_step)
        if not self._is_writing:
            return self._request
        ops = self._summary_op if self._scaffold is None else self._scaffold.summary_op
        return SessionRunArgs([] if ops is None else ops if isinstance(ops, list) else [ops])

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if not self._is_writing:
            self._next_step = int(run_values.results) + 2  # one for this run, and one for the next
            return
        step = self._read_step(run_context.session)
        if self._next_step is None:
            record_status(self._summary_writer, "START", step)
        self._timer.update_last_triggered_step(step)
        self._next_step = step + 1
        for summary in run_values.results if self._summary_writer is not None else ():
            self._summary_writer.add_summary(summary, step)

    def end(self, session: Any = None) -> None:
        if self._summary_writer is not None:
            self._summary_writer.flush()


class ProfilerHook(_PeriodicHook):
    """Traces a run every so many steps or seconds, and writes `timeline-STEP.json` for chrome://tracing."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Path = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        super().__init__(save_secs, save_steps, output_dir, FileWriterCache.get(local_path(output_dir) or os.curdir))
        self._shown = {"show_dataflow": show_dataflow, "show_memory": show_memory}

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._is_tracing = self._next_step is not None and self._is_due(self._next_step)
        if not self._is_tracing:
            return self._request
        return self._request._replace(options=protos.RunOptions(trace_level="FULL_TRACE"))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results) + 1
        if self._next_step is None:  # the first run also compiles, so it is not traced
            self._timer.update_last_triggered_step(step - 1)
        if self._is_tracing:
            self._timer.update_last_triggered_step(step := self._read_step(run_context.session))
            trace = Timeline(run_values.run_metadata.step_stats).generate_chrome_trace_format(**self._shown)
            path = os.path.join(self._folder or "", f"timeline-{step}.json")
            with file_errors(path), open(path, "wb") as file:
                file.write(trace.encode())
            self._summary_writer.add_run_metadata(run_values.run_metadata, f"step_{step}")
        self._next_step = step + 1
