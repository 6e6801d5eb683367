"""Event files, which TensorBoard reads: TFRecord files of Event messages, the first of which gives the version."""

from __future__ import annotations

import itertools
import os
import platform
import time
import weakref
from collections.abc import Iterator
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.files import Path, file_error, file_errors, open_binary
from graphjit.formats.records import frame, read_records


class EventFile:
    """A new file in `folder`. Each event goes to the system at once, so the file is whole however the program ends."""

    def __init__(self, folder: Path, suffix: str = "", stem: str = "events") -> None:
        now = time.time()
        with file_errors(folder) as name:
            os.makedirs(name or os.curdir, exist_ok=True)
            # TensorBoard reads a folder in name order, so a writer whose name is taken moves on to a later second.
            for second in itertools.count(int(now)):
                self.path = os.path.join(name, f"{stem}.out.tfevents.{second:010d}.{platform.node()}{suffix}")
                try:
                    self._file = open_binary(self.path, "xb")
                except FileExistsError:
                    continue
                break
        weakref.finalize(self, self._file.close).atexit = False  # the program's own exit handlers may still write
        self.write(protos.Event(wall_time=now, file_version="brain.Event:2"))

    def write(self, event: Any) -> None:
        try:
            self._file.write(frame(event.SerializeToString()))
            self._file.flush()
        except OSError as error:
            raise file_error(self.path, error) from None

    def close(self) -> None:
        with file_errors(self.path):
            self._file.close()


def summary_iterator(path: Path) -> Iterator[Any]:
    """The events of a file. One that is damaged, or cut short after its header, raises DataLossError."""
    from google.protobuf.message import DecodeError

    for number, record in enumerate(read_records(path, growing=True)):
        try:
            event = protos.Event.FromString(record)
        except DecodeError:
            raise errors.DataLossError(None, None, f"record {number} in {os.fsdecode(path)} is not an event") from None
        yield event
