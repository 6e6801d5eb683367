"""The layers of a monitored session: one recovers, one stops threads, and one calls hooks.

Each holds the next as `_sess`. Programs follow that chain down to the plain Session, so it is as long as TensorFlow's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphjit import errors
from graphjit.formats import protos
from graphjit.library.train.coordinator import Coordinator
from graphjit.library.train.hooks import SessionRunArgs, SessionRunContext, SessionRunHook, SessionRunValues
from graphjit.util import logs

_PREEMPTION_ERRORS = (errors.AbortedError, errors.UnavailableError)
_Result = TypeVar("_Result")
_new_tuple: Any = tuple.__new__  # half the cost of a named tuple's own constructor


class _WrappedSession:
    def __init__(self, sess: Any) -> None:
        self._sess = sess

    graph = property(lambda self: self._sess.graph)
    sess_str = property(lambda self: self._sess.sess_str)

    def _check_stop(self) -> bool:
        return False

    def should_stop(self) -> bool:
        if self._sess is None or self._check_stop():
            return True
        return isinstance(self._sess, _WrappedSession) and self._sess.should_stop()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self._sess.run(*args, **kwargs)

    def close(self) -> None:
        inner, self._sess = self._sess, None
        try:
            if inner is not None:
                inner.close()
        except _PREEMPTION_ERRORS as error:
            logs.info("The session was aborted as it closed: %s", error)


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


class _HookedSession(_WrappedSession):
    def __init__(self, sess: Any, hooks: Sequence[SessionRunHook]) -> None:
        super().__init__(sess)
        self._hooks, self._should_stop = hooks, False
        self._no_options, self._no_metadata = protos.RunOptions(), protos.RunMetadata()

    def _check_stop(self) -> bool:
        return self._should_stop

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        if self._should_stop or self._sess is None:
            raise RuntimeError("Run called even after should_stop requested.")
        if not self._hooks:
            return self._sess.run(fetches, feed_dict=feed_dict, options=options, run_metadata=run_metadata)
        context = SessionRunContext(_new_tuple(SessionRunArgs, (fetches, feed_dict, None)), self._sess)
        # The hooks' fetches follow the caller's in one flat list, which the Session looks up fastest.
        kind = type(fetches)
        is_flat = kind is list or kind is tuple
        joined = list(fetches) if is_flat else [fetches]
        own_count = len(joined)
        positions: list[int | None] = []
        last = position = None
        for hook in self._hooks:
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
        results = self._sess.run(joined, feed_dict=feed_dict, options=options, run_metadata=run_metadata)
        options = self._no_options if options is None else options
        run_metadata = self._no_metadata if run_metadata is None else run_metadata
        for hook, position in zip(self._hooks, positions):
            values = None if position is None else results[position], options, run_metadata
            hook.after_run(context, _new_tuple(SessionRunValues, values))
        if context.stop_requested:
            self._should_stop = True
        return kind(results[:own_count]) if is_flat else results[0]


class _CoordinatedSession(_WrappedSession):
    """Stops when a thread of `coord` does, and raises that thread's exception."""

    def __init__(self, sess: Any, coord: Coordinator, stop_grace_period_secs: float = 120) -> None:
        super().__init__(sess)
        self._coord, self._grace_secs = coord, stop_grace_period_secs

    def _check_stop(self) -> bool:
        if stops := self._coord.should_stop():
            self._coord.raise_requested_exception()
        return stops

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        try:
            return self._sess.run(fetches, feed_dict, options, run_metadata)
        except Exception as error:
            if not isinstance(error, _PREEMPTION_ERRORS):
                self._coord.raise_requested_exception()  # a thread's failure is the likelier cause
            raise

    def close(self) -> None:
        self._coord.request_stop()
        try:
            self._coord.join(stop_grace_period_secs=self._grace_secs, ignore_live_threads=True)
        finally:
            super().close()


class _RecoverableSession(_WrappedSession):
    """After an AbortedError or UnavailableError, it makes a new session and tries again."""

    def __init__(self, sess_creator: Any) -> None:
        super().__init__(None)
        self._creator = sess_creator
        self._renew()

    def _renew(self, cause: Exception | None = None) -> None:
        self.close()
        while self._sess is None:
            if cause is not None:
                logs.warning("Starting a new session, from the latest checkpoint if there is one, after: %s", cause)
            try:
                self._sess = self._creator.create_session()
            except _PREEMPTION_ERRORS as error:
                cause = error

    def should_stop(self) -> bool:
        try:
            return super().should_stop()
        except _PREEMPTION_ERRORS as error:
            self._renew(error)
            return False
        except Exception:  # a thread has failed, and `close` will raise its exception
            return True

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None) -> Any:
        while True:
            if self._sess is None:  # the last try at a new one has failed
                self._renew()
            try:
                return self._sess.run(fetches, feed_dict, options, run_metadata)
            except _PREEMPTION_ERRORS as error:
                self._renew(error)

    def retry(self, action: Callable[[Any], _Result]) -> _Result:
        """Calls `action` with the layer below, and again with a new one if that is aborted."""
        while True:
            try:
                return action(self._sess)
            except _PREEMPTION_ERRORS as error:
                self._renew(error)
