"""Sessions that initialise or restore themselves, call hooks around every run, and stop their threads at the end."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any, NoReturn, Self, TypeVar

from graphjit import errors
from graphjit.formats.files import Path
from graphjit.graph import Graph, get_default_graph
from graphjit.library.train.coordinator import Coordinator, start_runners
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.scaffold import ChiefSessionCreator, Scaffold, SessionCreator, WorkerSessionCreator
from graphjit.library.train.session_layers import _CoordinatedSession, _HookedSession, _RecoverableSession
from graphjit.library.train.writing_hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook
from graphjit.runtime.session import Session

_UNSET: Any = object()
_Result = TypeVar("_Result")


class _CoordinatedSessionCreator(SessionCreator):
    """Adds threads and hooks to the sessions of another creator, and remembers the latest."""

    def __init__(self, creator: SessionCreator, hooks: list[SessionRunHook], grace_secs: float) -> None:
        self._creator, self._hooks, self._grace_secs, self._graph = creator, hooks, grace_secs, get_default_graph()
        self.tf_sess: Any = None
        self.coord: Any = None

    def create_session(self) -> Any:
        with self._graph.as_default():
            self.tf_sess, self.coord = self._creator.create_session(), Coordinator(clean_stop_exception_types=[])
            session = _CoordinatedSession(_HookedSession(self.tf_sess, self._hooks), self.coord, self._grace_secs)
            try:
                start_runners(self.tf_sess, self.coord)
                for hook in self._hooks:
                    hook.after_create_session(self.tf_sess, self.coord)
            except BaseException:
                session.close()
                raise
        return session


class _MonitoredSession:
    _recovers = False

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
        self._hooks, creator = list(hooks or ()), session_creator or ChiefSessionCreator()
        self._coordinated_creator = creator = _CoordinatedSessionCreator(creator, self._hooks, stop_grace_period_secs)
        for hook in self._hooks:
            hook.begin()
        try:
            self._sess: Any = _RecoverableSession(creator) if self._recovers else creator.create_session()
        except BaseException:
            self._unfinalize()
            raise

    def _open(self) -> Any:
        if self._sess is None:
            raise RuntimeError("Session is already closed.")
        return self._sess

    def _is_closed(self) -> bool:
        return self._sess is None

    @property
    def graph(self) -> Graph | None:
        return None if self._sess is None else self._coordinated_creator.tf_sess.graph

    def _tf_sess(self) -> Session | None:
        return None if self._sess is None else self._coordinated_creator.tf_sess

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        """`Session.run`, with whatever the hooks add."""
        return (self._sess or self._open()).run(fetches, feed_dict, options, run_metadata)

    def run_step_fn(self, step_fn: Callable[..., _Result]) -> _Result:
        """Calls `step_fn(step_context)`, which may run things with and without the hooks."""
        if list((signature := inspect.signature(step_fn)).parameters) != ["step_context"]:
            rule = "`step_fn` may either have one `step_context` argument, or be a method that has one"
            raise ValueError(f"{rule}, but it takes {signature}")

        def step(hooked: Any) -> _Result:
            return step_fn(self.StepContext(self._coordinated_creator.tf_sess, hooked.run))

        return self._open().retry(step) if self._recovers else step(self._open())

    def should_stop(self) -> bool:
        """Also true once a thread has failed. Its exception is raised here or by `close`."""
        return self._sess is None or self._sess.should_stop()

    def close(self) -> None:
        self._close(ended_well=True)

    def _unfinalize(self) -> None:
        if not self._graph_was_finalized:
            self._default_graph._unsafe_unfinalize()

    def _close(self, ended_well: bool) -> None:
        session = self._open()
        try:
            for hook in self._hooks if ended_well else ():
                hook.end(self._coordinated_creator.tf_sess)
        finally:
            self._sess = None
            try:
                session.close()
            finally:
                self._unfinalize()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        """The end of the input, as OutOfRangeError or StopIteration, ends the block quietly."""
        ended_well = isinstance(error, errors.OutOfRangeError | StopIteration | None)
        if self._sess is not None:
            self._close(ended_well)
        return ended_well


class MonitoredSession(_MonitoredSession):
    """The graph is finalized until it closes. After an AbortedError or UnavailableError, a new session runs again."""

    _recovers = True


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
