"""EventsWriter, the writer below FileWriter, which loggers such as that of OpenAI Baselines use directly."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats.events import EventFile
from graphjit.formats.files import Path


class EventsWriter:
    """Writes to `<file_prefix>.out.tfevents.<time>.<host>`, which it creates when it is first needed."""

    def __init__(self, file_prefix: Path) -> None:
        self._folder, self._stem = os.path.split(os.fsdecode(file_prefix))
        self._suffix = ""
        self._file: EventFile | None = None

    def _opened(self) -> EventFile:
        if self._file is None:
            self._file = EventFile(self._folder, self._suffix, self._stem)
        return self._file

    def Init(self) -> None:
        self._opened()

    def InitWithSuffix(self, suffix: Path) -> None:
        self._suffix = os.fsdecode(suffix)
        self._opened()

    def FileName(self) -> bytes:
        return os.fsencode(self._opened().path)

    def WriteEvent(self, event: Any) -> None:
        if getattr(getattr(event, "DESCRIPTOR", None), "name", None) != "Event":
            raise TypeError(f"Expected an event_pb2.Event proto, but got {type(event)}")
        self._opened().write(event)

    def Flush(self) -> None:
        """Every event is in the file already."""

    def Close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()
