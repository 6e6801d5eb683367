"""Sessions that initialise or restore themselves, call hooks around every run, and stop their threads at the end."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from types import SimpleNamespace, TracebackType
from typing import Any, NoReturn, Self, TypeVar

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.files import Path
from graphjit.graph import Graph, get_default_graph
from graphjit.library.train.coordinator import Coordinator, start_runners
from graphjit.library.train.hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from graphjit.library.train.scaffold import ChiefSessionCreator, Scaffold, SessionCreator, WorkerSessionCreator
from graphjit.library.train.writing_hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook
from graphjit.runtime.session import Session
from graphjit.util import logs

_PREEMPTIONS = (errors.AbortedError, errors.UnavailableError)
_UNSET: Any = object()
_Result = TypeVar("_Result")
_new_tuple: Any = tuple.__new__  # half the cost of a named tuple's own constructor


def _merged_feeds(feeds: Any, added: Any) -> dict[Any, Any]:
    feeds = feeds or {}
    if twice := [key for key in added if key in feeds]:
        raise RuntimeError(f"Same tensor is fed by a SessionRunHook and by the caller or another hook: {twice}")
    return {**feeds, **added}


def _merged_options(options: Any, added: Any) -> Any:
    merged = protos.RunOptions()
    for given in options, added:
        if given is not None:
            larger = {
                field: max(getattr(x, field) for x in (merged, given)) for field in ("trace_level", "timeout_in_ms")
            }
            merged.MergeFrom(given)
            merged.MergeFrom(protos.RunOptions(**larger))
    return merged


class _HookedSession:
    """One Session, with its hooks and threads."""

    def __init__(self, session: Session, hooks: list[SessionRunHook]) -> None:
        self._sess, self.hooks, self.stop_requested = session, hooks, False
        self.coord = Coordinator(clean_stop_exception_types=[])
        self._no_options, self._no_metadata = protos.RunOptions(), protos.RunMetadata()

    def should_stop(self) -> bool:
        if self.coord.should_stop():
            self.coord.raise_requested_exception()
            return True
        return self.stop_requested

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        if self.stop_requested:
            raise RuntimeError("Run called even after should_stop requested.")
        try:
            if self.hooks:
                return self._run_with_hooks(fetches, feed_dict, options, run_metadata)
            return self._sess.run(fetches, feed_dict, options, run_metadata)
        except Exception as error:
            if not isinstance(error, _PREEMPTIONS):
                self.coord.raise_requested_exception()  # a thread's failure is the likelier cause
            raise

    def _run_with_hooks(self, fetches: Any, feed_dict: Any, options: Any, run_metadata: Any) -> Any:
        context = SessionRunContext(_new_tuple(SessionRunArgs, (fetches, feed_dict, None)), self._sess)
        # The hooks' fetches follow the caller's in one flat list, which the Session looks up fastest.
        kind = type(fetches)
        is_flat = kind is list or kind is tuple
        joined = list(fetches) if is_flat else [fetches]
        own_count = len(joined)
        positions: list[int | None] = []
        last = position = None
        for hook in self.hooks:
            request = hook.before_run(context)
            if request is None:
                positions.append(None)
                continue
            wanted = request.fetches
            if wanted is not None and wanted is not last:  # the standard hooks all want the global step
                last, position = wanted, len(joined)
                joined.append(wanted)
            positions.append(None if wanted is None else position)
            if request.feed_dict:
                feed_dict = _merged_feeds(feed_dict, request.feed_dict)
            if request.options is not None:
                options = _merged_options(options, request.options)
                run_metadata = protos.RunMetadata() if run_metadata is None else run_metadata
        results = self._sess.run(joined, feed_dict, options, run_metadata)
        options = self._no_options if options is None else options
        run_metadata = self._no_metadata if run_metadata is None else run_metadata
        for hook, position in zip(self.hooks, positions):
            values = None if position is None else results[position], options, run_metadata
            hook.after_run(context, _new_tuple(SessionRunValues, values))
        if context.stop_requested:
            self.stop_requested = True
        return kind(results[:own_count]) if is_flat else results[0]

    def close(self, grace_secs: float) -> None:
        self.coord.request_stop()
        try:
            self.coord.join(stop_grace_period_secs=grace_secs, ignore_live_threads=True)
        finally:
            self._sess.close()


class _MonitoredSession:
    _recoverable: tuple[type[Exception], ...] = ()

    class StepContext:
        """What the function given to `run_step_fn` works with. `session` is the plain Session."""

        def __init__(self, session: Session, run_with_hooks_fn: Callable[..., Any]) -> None:
            self.session, self._run = session, run_with_hooks_fn

        def run_with_hooks(self, *args: Any, **kwargs: Any) -> Any:
            return self._run(*args, **kwargs)

        def request_stop(self) -> NoReturn:
            """Leaves the monitored session's `with` block."""
            raise StopIteration("step_fn has requested the iterations to stop.")

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Iterable[SessionRunHook] | None = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self._default_graph = get_default_graph()
        self._graph_was_finalized = self._default_graph.finalized
        self._creator, self._hooks = session_creator or ChiefSessionCreator(), list(hooks or ())
        self._grace_secs = stop_grace_period_secs
        self._hooked: _HookedSession | None = None
        for hook in self._hooks:
            hook.begin()
        try:
            self._start()
        except BaseException:
            self._unfinalize()
            raise

    def _start(self) -> None:
        with self._default_graph.as_default():
            hooked = _HookedSession(self._creator.create_session(), self._hooks)
            try:
                start_runners(hooked._sess, hooked.coord)
                for hook in self._hooks:
                    hook.after_create_session(hooked._sess, hooked.coord)
            except BaseException:
                hooked.close(self._grace_secs)
                raise
        self._hooked = hooked

    def _open(self) -> _HookedSession:
        if self._hooked is None:
            raise RuntimeError("Session is already closed.")
        return self._hooked

    def _replace_session(self, cause: Exception) -> None:
        logs.warning("Starting a new session, from the latest checkpoint if there is one, after: %s", cause)
        hooked, self._hooked = self._open(), None
        try:
            hooked.close(self._grace_secs)
        except _PREEMPTIONS:
            logs.info("A thread of the old session was aborted too")
        self._start()

    @property
    def graph(self) -> Graph | None:
        return None if self._hooked is None else self._hooked._sess.graph

    def _tf_sess(self) -> Session | None:
        return None if self._hooked is None else self._hooked._sess

    @property
    def _sess(self) -> Any:
        """Programs reach the plain Session by following `_sess` as often as it takes in TensorFlow."""
        inner: Any = self._hooked
        for _ in range(0 if inner is None else 2 if self._recoverable else 1):
            inner = SimpleNamespace(_sess=inner, run=self.run, graph=self.graph)
        return inner

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """`Session.run`, with whatever the hooks add."""
        while True:
            try:
                return (self._hooked or self._open()).run(fetches, feed_dict, options, run_metadata)
            except self._recoverable as error:
                self._replace_session(error)

    def run_step_fn(self, step_fn: Callable[..., _Result]) -> _Result:
        """Calls `step_fn(step_context)`, which may run things with and without the hooks."""
        if list(inspect.signature(step_fn).parameters) != ["step_context"]:
            raise ValueError(f"step_fn must take just `step_context`, but takes {inspect.signature(step_fn)}")
        while True:
            hooked = self._open()
            try:
                return step_fn(self.StepContext(hooked._sess, hooked.run))
            except self._recoverable as error:
                self._replace_session(error)

    def should_stop(self) -> bool:
        """Raises the exception of a thread that has failed."""
        try:
            return self._hooked is None or self._hooked.should_stop()
        except self._recoverable as error:
            self._replace_session(error)
            return False

    def close(self) -> None:
        self._close(ended_well=True)

    def _unfinalize(self) -> None:
        if not self._graph_was_finalized:
            self._default_graph._unsafe_unfinalize()

    def _close(self, ended_well: bool) -> None:
        hooked = self._open()
        try:
            for hook in self._hooks if ended_well else ():
                hook.end(hooked._sess)
        finally:
            self._hooked = None
            try:
                hooked.close(self._grace_secs)
            finally:
                self._unfinalize()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        """The end of the input, as OutOfRangeError or StopIteration, ends the block quietly."""
        ended_well = isinstance(error, errors.OutOfRangeError | StopIteration | None)
        if self._hooked is not None:
            self._close(ended_well)
        return ended_well


class MonitoredSession(_MonitoredSession):
    """The graph is finalized until it closes. After an AbortedError or UnavailableError, a new session runs again."""

    _recoverable = _PREEMPTIONS


class SingularMonitoredSession(_MonitoredSession):
    """A MonitoredSession that keeps one Session for good, and hands it out."""

    def __init__(
        self,
        hooks: Iterable[SessionRunHook] | None = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Path | None = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Path | None = None,
    ) -> None:
        creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session | None:
        return self._tf_sess()


def _period(steps: Any, seconds: Any, default: tuple[int | None, float | None]) -> dict[str, Any] | None:
    """A hook's arguments for how often to save. None, 0 or less turns the saves off."""
    if steps is _UNSET and seconds is _UNSET:
        steps, seconds = default
    given = {"save_steps": steps, "save_secs": seconds}
    return {key: value for key, value in given.items() if value is not _UNSET and value and value > 0} or None


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Path | None = None,
    scaffold: Scaffold | None = None,
    hooks: Iterable[SessionRunHook] | None = None,
    chief_only_hooks: Iterable[SessionRunHook] | None = None,
    save_checkpoint_secs: float | None = _UNSET,
    save_summaries_steps: int | None = _UNSET,
    save_summaries_secs: float | None = _UNSET,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = _UNSET,
    summary_dir: Path | None = None,
) -> MonitoredSession:
    """A MonitoredSession that resumes from `checkpoint_dir`.

    By default it saves there every 600 seconds, and writes the summaries every 100 steps.
    """
    scaffold = scaffold or Scaffold()
    if not is_chief:
        worker = WorkerSessionCreator(scaffold, master, config, max_wait_secs)
        return MonitoredSession(worker, hooks, stop_grace_period_secs)
    own_hooks = list(chief_only_hooks or ())
    if summary_dir := summary_dir or checkpoint_dir:
        if log_step_count_steps and log_step_count_steps > 0:
            own_hooks.append(StepCounterHook(log_step_count_steps, output_dir=summary_dir))
        if period := _period(save_summaries_steps, save_summaries_secs, (100, None)):
            own_hooks.append(SummarySaverHook(**period, output_dir=summary_dir, scaffold=scaffold))
    if checkpoint_dir and (period := _period(save_checkpoint_steps, save_checkpoint_secs, (None, 600))):
        own_hooks.append(CheckpointSaverHook(checkpoint_dir, **period, scaffold=scaffold))
    chief = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(chief, [*own_hooks, *(hooks or ())], stop_grace_period_secs)
