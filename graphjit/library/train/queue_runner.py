"""`tf.train.queue_runner`: the threads that keep queues filled."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.graph import GraphKeys, Operation, add_to_collection, get_default_graph, get_default_session
from graphjit.graph.scopes import prepend_name_scope, strip_name_scope
from graphjit.library.train.coordinator import Coordinator
from graphjit.util import logs


class _Crew:
    """The threads of one runner in one Session."""

    def __init__(self, runner: QueueRunner, session: Any, coord: Coordinator | None) -> None:
        self._runner, self._session, self._coord = runner, session, coord

    def _session_is_closed(self) -> bool:
        return getattr(self._session, "_closed", False)

    def _run_quietly(self, op: Operation) -> None:
        try:
            self._session.run(op)
        except (errors.OpError, RuntimeError) as error:
            logs.debug("Could not close the queue '%s': %s", self._runner.name, error)

    def fill(self, op: Any) -> None:
        runner, coord = self._runner, self._coord
        exhausted = False
        try:
            while coord is None or not coord.should_stop():
                self._session.run(op)
        except runner.queue_closed_exception_types:
            exhausted = True
        except Exception as error:
            self._report(error)
        finally:
            if runner._leave(self._session) and exhausted:
                self._run_quietly(runner.close_op)

    def _report(self, error: Exception) -> None:
        if self._session_is_closed():  # the usual end of a program that never stops its threads
            if self._coord is not None:
                self._coord.request_stop()
        elif self._coord is not None:
            self._coord.request_stop(error)
        else:
            logs.error("Exception in QueueRunner: %s", error)
            self._runner.exceptions_raised.append(error)
            raise error

    def cancel_on_stop(self, coord: Coordinator) -> None:
        coord.wait_for_stop()
        self._run_quietly(self._runner.cancel_op)


class QueueRunner:
    """Runs each of `enqueue_ops` over and over in a thread, and closes the queue when all have run out of input."""

    def __init__(
        self,
        queue: Any = None,
        enqueue_ops: Iterable[Any] | None = None,
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: tuple[type[errors.OpError], ...] | None = None,
        queue_runner_def: Any = None,
        import_scope: str | None = None,
    ) -> None:
        kinds = queue_closed_exception_types
        if queue_runner_def is not None:
            if queue is not None or enqueue_ops:
                raise ValueError("Give either queue_runner_def or a queue with its ops, and not both")
            message, graph = queue_runner_def, get_default_graph()
            names = [message.queue_name, message.close_op_name, message.cancel_op_name, *message.enqueue_op_name]
            found = [graph.as_graph_element(prepend_name_scope(name, import_scope)) for name in names]
            queue, close_op, cancel_op, *enqueue_ops = found
            kinds = tuple(map(errors.exception_type_from_error_code, message.queue_closed_exception_types)) or None
        if queue is None or not enqueue_ops:
            raise ValueError("A QueueRunner needs a queue and at least one enqueue op")
        if kinds is not None and not (
            isinstance(kinds, tuple) and kinds and all(issubclass(x, errors.OpError) for x in kinds)
        ):
            raise TypeError(f"queue_closed_exception_types must be a tuple of tf.errors classes, not {kinds!r}")
        self.queue, self.enqueue_ops = queue, list(enqueue_ops)
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(cancel_pending_enqueues=True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = kinds or (errors.OutOfRangeError,)
        self.exceptions_raised: list[Exception] = []  # by threads that have no Coordinator to tell
        self._lock = threading.Lock()
        self._running: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()

    @property
    def name(self) -> str:
        return self.queue.name

    def _leave(self, session: Any) -> bool:
        """Says whether the thread was the last."""
        with self._lock:
            self._running[session] -= 1
            return not self._running[session]

    def create_threads(
        self, sess: Any, coord: Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """None if the runner has threads in this Session already. `coord` adds one that cancels the queue at its stop.

        They are always daemons, since a thread that waits for a queue would keep the program from ending.
        """
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess], self.exceptions_raised = len(self.enqueue_ops), []
        crew, name = _Crew(self, sess, coord), f"QueueRunnerThread-{self.name}"
        jobs: list[tuple[Any, Any, str]] = [(crew.fill, op, getattr(op, "name", "")) for op in self.enqueue_ops]
        jobs += [] if coord is None else [(crew.cancel_on_stop, coord, "close_on_stop")]
        threads = [threading.Thread(None, job, f"{name}-{label}", [item], daemon=True) for job, item, label in jobs]
        for thread in threads:
            if coord is not None:
                coord.register_thread(thread)
            if start:
                thread.start()
        return threads

    def to_proto(self, export_scope: str | None = None) -> Any:
        """None if the queue is outside the scope."""
        if export_scope and not self.name.startswith(export_scope):
            return None
        parts = [self.queue, self.close_op, self.cancel_op, *self.enqueue_ops]
        queue, close, cancel, *enqueues = (strip_name_scope(part.name, export_scope) for part in parts)
        return protos.QueueRunnerDef(
            queue_name=queue,
            enqueue_op_name=enqueues,
            close_op_name=close,
            cancel_op_name=cancel,
            queue_closed_exception_types=map(errors.error_code_from_exception_type, self.queue_closed_exception_types),
        )

    @staticmethod
    def from_proto(queue_runner_def: Any, import_scope: str | None = None) -> QueueRunner:
        return QueueRunner(queue_runner_def=queue_runner_def, import_scope=import_scope)


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """The threads of all runners in the Session's graph."""
    sess = get_default_session() if sess is None else sess
    if sess is None:
        raise ValueError("There is no default session; pass one as sess")
    if not hasattr(sess, "make_callable"):
        if hasattr(sess, "should_stop"):  # a monitored session has started them
            return []
        raise TypeError(f"sess must be a tf.Session, not {sess!r}")
    runners = sess.graph.get_collection(collection)
    return [thread for runner in runners for thread in runner.create_threads(sess, coord, daemon, start)]
