"""Summaries that write themselves: the default writer, the condition for recording, and the ops that use both.

Each thread has its own defaults. They count while the graph is built; a summary is written when its op runs.
"""

from __future__ import annotations

import abc
import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import (
    Operation,
    Tensor,
    add_to_collection,
    build,
    constant,
    control_dependencies,
    convert_to_tensor,
    get_collection,
    get_default_session,
    get_name_scope,
    int64,
    name_scope,
)
from graphjit.library.control_flow import smart_cond
from graphjit.ops import array, control, math
from graphjit.ops.summaries import writers as writers

_SUMMARIES_KEY, _INITIALIZERS_KEY = "_SUMMARY_V2", "_SUMMARY_WRITER_V2"


class _Defaults(threading.local):
    writer: ResourceSummaryWriter | None = None
    condition: Any = None
    step: Any = None


defaults = _Defaults()


class SummaryWriter(abc.ABC):
    @abc.abstractmethod
    def set_as_default(self) -> None:
        """Sends this thread's summaries here from now on."""

    @contextlib.contextmanager
    def as_default(self) -> Iterator[SummaryWriter]:
        outer = defaults.writer
        self.set_as_default()
        try:
            yield self
        finally:
            defaults.writer = outer

    def init(self) -> Operation | None:
        """An op that opens the file."""
        return None

    def flush(self) -> Operation | None:
        return None

    def close(self) -> Operation | None:
        return None


class NoopSummaryWriter(SummaryWriter):
    def set_as_default(self) -> None:
        """Leaves the default as it is."""


class ResourceSummaryWriter(SummaryWriter):
    """Writers with one `shared_name` share a file within a Session."""

    def __init__(
        self, shared_name: str, logdir: Any, max_queue: Any, flush_millis: Any, filename_suffix: Any
    ) -> None:
        self._resource = build("SummaryWriter", shared_name=shared_name)
        given = (max_queue, 10), (flush_millis, 120_000), (filename_suffix, ".v2")
        settings = [default if value is None else value for value, default in given]
        self._init_op = build("CreateSummaryFileWriter", self._resource, logdir, *settings)
        add_to_collection(_INITIALIZERS_KEY, self._init_op)

    def set_as_default(self) -> None:
        defaults.writer = self

    def init(self) -> Operation:
        return self._init_op

    def flush(self) -> Operation:
        return flush(self)

    def close(self) -> Operation:
        return build("CloseSummaryWriter", self._resource)


def create_file_writer_v2(
    logdir: Any, max_queue: Any = None, flush_millis: Any = None, filename_suffix: Any = None, name: str | None = None
) -> SummaryWriter:
    """A writer with a file of its own. Events are written at once, so `max_queue` and `flush_millis` have no effect."""
    if logdir is None:
        raise ValueError("logdir cannot be None")
    with name_scope(name, "create_file_writer") as scope:
        folder = logdir if isinstance(logdir, Tensor | bytes) else str(logdir)
        return ResourceSummaryWriter(scope.rstrip("/"), folder, max_queue, flush_millis, filename_suffix)


def create_noop_writer() -> SummaryWriter:
    return NoopSummaryWriter()


def flush(writer: Any = None, name: str | None = None) -> Operation:
    """Takes a writer or its handle, and by default the default writer."""
    writer = defaults.writer if writer is None else writer
    if writer is None or isinstance(writer, NoopSummaryWriter):
        return control.no_op()
    return build("FlushSummaryWriter", getattr(writer, "_resource", writer), name=name)


def summary_writer_initializer_op() -> list[Operation]:
    """The ops that open the files of all the graph's writers."""
    return get_collection(_INITIALIZERS_KEY)


def all_v2_summary_ops() -> list[Tensor]:
    """The summaries that write themselves. Each gives whether it did."""
    return get_collection(_SUMMARIES_KEY)


def initialize(graph: Any = None, session: Any = None) -> None:
    """Opens the writers' files, and writes `graph`, a Graph or a GraphDef, with the default writer."""
    if defaults.writer is None:
        raise RuntimeError("No default tf.contrib.summary.SummaryWriter found; call this inside writer.as_default()")
    if (session := session or get_default_session()) is None:
        raise ValueError("session must be passed if no default session exists")
    session.run(summary_writer_initializer_op())
    if graph is not None:
        message = graph.as_graph_def(add_shapes=True) if hasattr(graph, "as_graph_def") else graph
        serialized = array.placeholder("string")
        write_graph = build("WriteGraphSummary", defaults.writer._resource, as_step(0), serialized)
        session.run(write_graph, {serialized: message.SerializeToString()})


@contextlib.contextmanager
def record_if(condition: Any) -> Iterator[None]:
    """The summaries made here are written only if `condition` holds: a bool, a tensor, or a function that gives one."""
    outer, defaults.condition = defaults.condition, condition
    try:
        yield
    finally:
        defaults.condition = outer


def recording_condition(default: bool) -> Any:
    condition = defaults.condition() if callable(defaults.condition) else defaults.condition
    return default if condition is None else condition


def get_step() -> Any:
    return defaults.step


def set_step(step: Any) -> None:
    """The step of the summaries that are given none."""
    defaults.step = step


def as_step(step: Any) -> Tensor:
    return math.cast(convert_to_tensor(step, preferred_dtype=int64), int64)


def recorded(condition: Any, make_op: Callable[[], Operation]) -> Tensor:
    """Runs the op only if the condition holds, and gives whether it did."""

    def record() -> Tensor:
        with control_dependencies([make_op()]):
            return constant(True)

    done = smart_cond(condition, record, lambda: constant(False), name="summary_cond")
    add_to_collection(_SUMMARIES_KEY, done)
    return done


def _written(op_type: str, scope: str, step: Any, tensor: Any, *inputs: Any) -> Tensor:
    if (writer := defaults.writer) is None:
        return constant(False)
    if (step := defaults.step if step is None else step) is None:
        raise ValueError("No step set: give the summary a step, or call tf.summary.experimental.set_step")
    return recorded(
        recording_condition(True), lambda: build(op_type, writer._resource, as_step(step), tensor, *inputs, name=scope)
    )


def serialized_metadata(metadata: Any) -> Any:
    if hasattr(metadata, "SerializeToString"):
        return metadata.SerializeToString()
    return b"" if metadata is None else metadata


def write(tag: Any, tensor: Any, step: Any = None, metadata: Any = None, name: str | None = None) -> Tensor:
    """Writes a tensor, for the TensorBoard plugin that `metadata` names."""
    with name_scope(name, "write_summary") as scope:
        return _written("WriteSummary", scope, step, tensor, tag, serialized_metadata(metadata))


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> Tensor:
    """Writes serialized Summary messages as one event."""
    with name_scope(name, "write_raw_pb") as scope:
        return _written("WriteRawProtoSummary", scope, step, tensor)


@contextlib.contextmanager
def summary_scope(name: str | None, default_name: str = "summary", values: Any = None) -> Iterator[tuple[str, str]]:
    """Gives a tag, which unlike the name scope is not made unique, and the name scope."""
    name, outer = name or default_name, get_name_scope()
    with name_scope(re.sub(r"[^-_/.A-Za-z0-9]", "", name) or None, default_name, values) as scope:
        yield f"{outer}/{name}" if outer else name, scope
