"""FileWriter, which puts summaries and graphs into an event file, and the cache of one writer per folder."""

from __future__ import annotations

import os
import threading
import time
import warnings
from typing import Any, ClassVar, Self

from graphjit.formats import protos
from graphjit.formats.events import EventFile
from graphjit.formats.files import Path
from graphjit.graph import Graph, get_default_graph
from graphjit.library.graph_files.meta_graph import export_meta_graph


def _is_message(value: Any, kind: str) -> bool:
    """By name, so that TensorBoard's classes and TensorFlow's will do too."""
    return getattr(getattr(value, "DESCRIPTOR", None), "name", None) == kind


def _serialized(message: Any, kind: str) -> bytes:
    if not _is_message(message, kind):
        raise TypeError(f"Expected a {kind} message, but got {type(message)}")
    return message.SerializeToString()


def _one_of(graph: Any, graph_def: Any) -> Any:
    if graph is not None and graph_def is not None:
        raise ValueError("Give only one of graph and graph_def")
    chosen = graph_def if graph is None else graph
    if not (isinstance(chosen, Graph) or _is_message(chosen, "GraphDef")):
        raise TypeError(f"Expected a Graph or a GraphDef, but got {type(chosen)}")
    return chosen


class EventFileWriter:
    """Starts a new event file in `logdir`. Threads may share a writer.

    Every event is written before its call returns, so `max_queue` and `flush_secs` have no effect.
    """

    def __init__(
        self, logdir: Path, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str | None = None
    ) -> None:
        self._logdir, self._suffix = os.fsdecode(logdir), filename_suffix or ""
        self._lock = threading.RLock()  # a signal handler may close the writer in the middle of a write
        self._described_tags: set[str] = set()  # those whose metadata the open file has
        self._file: EventFile | None = None
        self.reopen()

    def get_logdir(self) -> str:
        return self._logdir

    def _write(self, event: Any) -> None:
        with self._lock:
            if self._file is not None:
                self._file.write(event)
                return
        warnings.warn("This FileWriter is closed, and drops every event until it is reopened", stacklevel=3)

    def add_event(self, event: Any) -> None:
        if not _is_message(event, "Event"):
            raise TypeError(f"Expected an Event message, but got {type(event)}")
        self._write(event)

    def flush(self) -> None:
        """Returns once the writes that other threads have begun are done."""
        with self._lock:
            return

    def close(self) -> None:
        with self._lock:
            file, self._file = self._file, None
            if file is not None:
                file.close()

    def reopen(self) -> None:
        """Lets a closed writer write again, into a new file."""
        with self._lock:
            if self._file is None:
                self._file = EventFile(self._logdir, self._suffix)
                self._described_tags.clear()


class FileWriter(EventFileWriter):
    """Writes summaries and graphs too, and starts with the graph if one is given. `session` has no effect."""

    def __init__(
        self,
        logdir: Path,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        source = None if graph is None and graph_def is None else _one_of(graph, graph_def)
        super().__init__(logdir, max_queue, flush_secs, filename_suffix)
        self._run_tags: set[str] = set()
        if source is not None:
            is_graph = isinstance(source, Graph)
            meta = export_meta_graph(graph=source) if is_graph else export_meta_graph(graph_def=source, graph=Graph())
            self.add_graph(meta.graph_def)
            self.add_meta_graph(meta)

    event_writer = property(lambda self: self)

    @staticmethod
    def _event(step: Any, **content: Any) -> Any:
        return protos.Event(wall_time=time.time(), step=0 if step is None else int(step), **content)

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Takes a Summary, or the bytes that running a summary op gives."""
        event = self._event(global_step)
        event.summary.ParseFromString(summary if isinstance(summary, bytes) else _serialized(summary, "Summary"))
        for value in event.summary.value:
            # TensorBoard keeps the first metadata of each tag.
            if value.HasField("metadata"):
                if value.tag in self._described_tags:
                    value.ClearField("metadata")
                self._described_tags.add(value.tag)
        self._write(event)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        source = _one_of(graph, graph_def)
        message = source.as_graph_def(add_shapes=True) if isinstance(source, Graph) else source
        self._write(self._event(global_step, graph_def=message.SerializeToString()))

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        self._write(self._event(global_step, meta_graph_def=_serialized(meta_graph_def, "MetaGraphDef")))

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        log = protos.SessionLog.FromString(_serialized(session_log, "SessionLog"))
        self._write(self._event(global_step, session_log=log))

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        tagged = protos.TaggedRunMetadata(tag=tag, run_metadata=_serialized(run_metadata, "RunMetadata"))
        if tag in self._run_tags:
            raise ValueError(f"This writer already has run metadata with the tag {tag!r}")
        self._run_tags.add(tag)
        self._write(self._event(global_step, tagged_run_metadata=tagged))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FileWriterCache:
    """One FileWriter for each folder, which hooks share."""

    _cache: ClassVar[dict[str, FileWriter]] = {}
    _lock = threading.RLock()

    @classmethod
    def get(cls, logdir: Path) -> FileWriter:
        """The folder's writer. A new one starts with the default graph."""
        folder = os.fsdecode(logdir)
        with cls._lock:
            if folder not in cls._cache:
                cls._cache[folder] = FileWriter(folder, get_default_graph())
            return cls._cache[folder]

    @classmethod
    def clear(cls) -> None:
        """Closes and forgets every writer."""
        with cls._lock:
            while cls._cache:
                cls._cache.popitem()[1].close()
