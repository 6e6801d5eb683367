"""Supervisor, the forerunner of monitored sessions: it saves checkpoints and summaries from threads of its own."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphjit import errors
from graphjit.formats.files import Path, local_path
from graphjit.graph import Graph, GraphKeys, get_default_graph
from graphjit.library import variables
from graphjit.library.summary.writer import FileWriter
from graphjit.library.train.coordinator import Coordinator, LooperThread, start_runners
from graphjit.library.train.hooks import SecondOrStepTimer
from graphjit.library.train.saver import Saver
from graphjit.library.train.scaffold import Scaffold
from graphjit.library.train.session_manager import SessionManager
from graphjit.library.train.steps import get_global_step
from graphjit.library.train.writing_hooks import record_graph, record_speed, record_status
from graphjit.ops import summaries
from graphjit.runtime.session import Session
from graphjit.util import logs

_DEFAULT: Any = 0


def _is_default(value: Any) -> bool:
    return isinstance(value, int) and value == _DEFAULT


class Supervisor:
    """An argument left at USE_DEFAULT comes from the graph's collections, or is made. None turns that part off."""

    USE_DEFAULT = _DEFAULT

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Any = _DEFAULT,
        ready_for_local_init_op: Any = _DEFAULT,
        is_chief: bool = True,
        init_op: Any = _DEFAULT,
        init_feed_dict: Any = None,
        local_init_op: Any = _DEFAULT,
        logdir: Path | None = None,
        summary_op: Any = _DEFAULT,
        saver: Any = _DEFAULT,
        global_step: Any = _DEFAULT,
        save_summaries_secs: float | None = 120,
        save_model_secs: float | None = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: Any = _DEFAULT,
        init_fn: Callable[[Session], Any] | None = None,
        local_init_run_options: Any = None,
    ) -> None:
        self._graph = graph or get_default_graph()
        with self._graph.as_default():
            self.ready_op = self._part(ready_op, GraphKeys.READY_OP, variables.report_uninitialized_variables)
            self.ready_for_local_init_op = self._part(ready_for_local_init_op, GraphKeys.READY_FOR_LOCAL_INIT_OP)
            self.init_op = self._part(init_op, GraphKeys.INIT_OP, variables.global_variables_initializer)
            local_init_op = self._part(local_init_op, GraphKeys.LOCAL_INIT_OP, Scaffold.default_local_init_op)
            self.saver = self._part(saver, GraphKeys.SAVERS, lambda: Saver() if variables.global_variables() else None)
            self.summary_op = self._part(summary_op, GraphKeys.SUMMARY_OP, summaries.merge_all)
            self.global_step = global_step
            if _is_default(global_step):
                self.global_step = None
                with contextlib.suppress(TypeError):  # a tensor that merely has the name
                    self.global_step = get_global_step()
        self.is_chief, self.init_feed_dict, self.coord = is_chief, init_feed_dict, Coordinator()
        self._init_fn, self._stop_grace_secs = init_fn, stop_grace_secs
        self._logdir = local_path(logdir) if logdir and is_chief else None
        self.save_path = self._logdir and os.path.join(self._logdir, checkpoint_basename)
        self.save_summaries_secs = save_summaries_secs if is_chief else None
        self.save_model_secs = save_model_secs if is_chief else None
        self.summary_writer = summary_writer if is_chief else None
        if _is_default(self.summary_writer):
            self.summary_writer = FileWriter(self._logdir) if self._logdir else None
        self._writer_has_graph = False
        self.session_manager = session_manager or SessionManager(
            local_init_op, self.ready_op, self.ready_for_local_init_op, self._graph, recovery_wait_secs,
            local_init_run_options,
        )  # fmt: skip
        self._graph.finalize()

    def _part(self, given: Any, key: str, make: Callable[[], Any] = lambda: None) -> Any:
        if not _is_default(given):
            return given
        found = self._graph.get_collection(key)
        return found[0] if found else Scaffold.get_or_default(key, key, make)

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        """A session that is restored from `logdir`, or else initialised."""
        self.coord.clear_stop()
        if self.is_chief:
            session = self.session_manager.prepare_session(
                master, self.init_op, self.saver, self._logdir, None, wait_for_checkpoint, max_wait_secs, config,
                self.init_feed_dict, self._init_fn,
            )  # fmt: skip
            if self.summary_writer is not None:
                self.summary_writer.reopen()
            if self._logdir or self.summary_writer is not None:
                writer = None if self._writer_has_graph else self.summary_writer
                record_graph(self._graph, self.saver, self._logdir, writer)
                self._writer_has_graph = True
        else:
            session = self.session_manager.wait_for_session(master, config, max_wait_secs)
        if start_standard_services:
            if self.is_chief:
                self.start_standard_services(session)
            self.start_queue_runners(session)
        return session

    def _step(self, sess: Session) -> int | None:
        return None if self.global_step is None else int(sess.run(self.global_step))

    def start_standard_services(self, sess: Session) -> list[LooperThread] | None:
        """Starts the threads that write summaries, the speed and checkpoints into `logdir`."""
        if not self.is_chief:
            raise RuntimeError("Only the chief Supervisor can start the standard services")
        if not self._logdir:
            logs.warning("The Supervisor has no logdir, so it writes neither checkpoints nor summaries")
            return None
        threads = []
        if self.global_step is not None:
            record_status(self.summary_writer, "START", self._step(sess))
        if self.save_summaries_secs and self.summary_writer is not None:
            if self.summary_op is not None:
                threads.append(self.loop(self.save_summaries_secs, self._write_summary, [sess]))
            if self.global_step is not None:
                timer = SecondOrStepTimer(self.save_summaries_secs)
                threads.append(self.loop(self.save_summaries_secs, self._write_speed, [sess, timer]))
        if self.save_model_secs and self.saver is not None:
            threads.append(self.loop(self.save_model_secs, self._write_checkpoint, [sess]))
        return threads

    def _write_summary(self, sess: Session) -> None:
        self.summary_computed(sess, sess.run(self.summary_op))

    def _write_speed(self, sess: Session, timer: SecondOrStepTimer) -> None:
        step = int(sess.run(self.global_step))
        seconds, steps = timer.update_last_triggered_step(step)
        record_speed(self.summary_writer, self.global_step.op.name, step, steps / seconds if steps and seconds else 0)

    def _write_checkpoint(self, sess: Session) -> None:
        logs.info("Saving checkpoint to path %s", self.save_path)
        step = self._step(sess)
        self.saver.save(sess, self.save_path, global_step=step)
        if step is not None:
            record_status(self.summary_writer, "CHECKPOINT", step, self.save_path)

    def start_queue_runners(self, sess: Session, queue_runners: Iterable[Any] | None = None) -> list[threading.Thread]:
        return start_runners(sess, self.coord, queue_runners)

    def loop(
        self,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> LooperThread:
        """Calls `target` at an interval, in a thread that ends when the Supervisor stops."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def summary_computed(self, sess: Session, summary: Any, global_step: int | None = None) -> None:
        if self.summary_writer is None:
            raise RuntimeError("This requires a summary writer; give the Supervisor one, or a logdir")
        self.summary_writer.add_summary(summary, self._step(sess) if global_step is None else global_step)

    def stop(
        self,
        threads: Iterable[threading.Thread] | None = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        """Ends the threads, and raises the exception of the first that failed. The session stays open."""
        self.coord.request_stop()
        was_running = not self.coord.joined
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer is not None:
                if was_running:
                    record_status(self.summary_writer, "STOP", None)
                self.summary_writer.close()
                self._writer_has_graph = False

    def request_stop(self, ex: Any = None) -> None:
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        return self.coord.should_stop()

    def stop_on_exception(self) -> contextlib.AbstractContextManager[None]:
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        self.coord.wait_for_stop()

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """A ready session. At the end of the block, or of the input, the threads stop and the session closes."""
        with contextlib.ExitStack() as cleanup:
            session = self.prepare_or_wait_for_session(master, config, start_standard_services=start_standard_services)
            cleanup.callback(session.close)
            cleanup.callback(self.stop, close_summary_writer=close_summary_writer)
            try:
                yield session
            except Exception as error:
                already_stopping = self.should_stop()
                self.request_stop(error)
                if already_stopping and not isinstance(error, errors.OpError):
                    raise  # the Coordinator keeps only the first request, and this is no mere effect of that one

    PrepareSession, StartStandardServices = prepare_or_wait_for_session, start_standard_services
    StartQueueRunners, Loop, SummaryComputed = start_queue_runners, loop, summary_computed
    Stop, RequestStop, ShouldStop = stop, request_stop, should_stop
    StopOnException, WaitForStop = stop_on_exception, wait_for_stop


def basic_train_loop(
    supervisor: Supervisor,
    train_step_fn: Callable[..., Any],
    args: Sequence[Any] | None = None,
    kwargs: Mapping[str, Any] | None = None,
    master: str = "",
) -> None:
    """Calls `train_step_fn(session, *args, **kwargs)` until the Supervisor stops. An AbortedError starts it again."""
    while True:
        with contextlib.suppress(errors.AbortedError):
            with supervisor.managed_session(master) as session:
                while not supervisor.should_stop():
                    train_step_fn(session, *(args or ()), **(kwargs or {}))
            return
