"""The callbacks that report the figures of training: to the screen, to a CSV file or to a server."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from graphjit.library.keras.callbacks.base import Averaging, Callback, Logs
from graphjit.library.keras.training.progress import Progbar
from graphjit.util import logs as logging

_SECONDS_FOR_SERVER = 10


class BaseLogger(Averaging):
    """Puts the means over an epoch's batches into its logs. `fit` does that by itself; a program's own loop may not."""

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self.seen = 0
        self.totals: Logs = {}

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        logs = logs or {}
        size = logs.get("size", 0)
        self.seen += size
        for name, value in logs.items():
            is_running = name in self.stateful_metrics
            self.totals[name] = value if is_running else self.totals.get(name, 0) + np.float64(value) * size

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        for name, total in self.totals.items():
            if logs is not None and name in self.params["metrics"]:
                logs[name] = total if name in self.stateful_metrics else total / self.seen


class ProgbarLogger(Averaging):
    """Draws a progress bar for each epoch, if `params["verbose"]` says so. `fit` draws its own."""

    def __init__(self, count_mode: str = "samples", stateful_metrics: Iterable[str] | None = None) -> None:
        if count_mode not in ("samples", "steps"):
            raise ValueError(f'Unknown `count_mode` {count_mode!r}; it is "samples" or "steps"')
        super().__init__(stateful_metrics)
        self.use_steps = count_mode == "steps"

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.verbose, self.epochs = self.params["verbose"], self.params["epochs"]

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        unit = "step" if self.use_steps else "sample"
        self.seen, self.target = 0, self.params[f"{unit}s"]
        self.log_values: list[tuple[str, Any]] = []
        if self.verbose and self.epochs > 1:
            print(f"Epoch {epoch + 1}/{self.epochs}")
        running = self.stateful_metrics
        self.progbar = Progbar(self.target, verbose=self.verbose, stateful_metrics=running, unit_name=unit)

    def _shown(self, logs: Logs | None) -> list[tuple[str, Any]]:
        return [(name, logs[name]) for name in self.params["metrics"] if logs and name in logs]

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        self.seen += 1 if self.use_steps else (logs or {}).get("size", 0)
        self.log_values = self._shown(logs)
        if self.target is None or self.seen < self.target:  # The last line waits for the figures of validation.
            self.progbar.update(self.seen, self.log_values)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self.progbar.update(self.seen, self.log_values + self._shown(logs))


def _cell(value: Any) -> Any:
    return f'"[{", ".join(map(str, value))}]"' if np.iterable(value) and not isinstance(value, str) else value


class CSVLogger(Callback):
    """Writes a row for each epoch. The first epoch's figures are the columns, and one that is missing later is NA."""

    def __init__(self, filename: Any, separator: str = ",", append: bool = False) -> None:
        self.filename, self.sep, self.append = filename, separator, append
        self.keys: list[str] | None = None

    def on_train_begin(self, logs: Logs | None = None) -> None:
        with open(self.filename, "a" if self.append else "w"):
            self.append_header = not os.path.getsize(self.filename)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = logs or {}
        self.keys = sorted(logs) if self.keys is None else self.keys
        with open(self.filename, "a", newline="") as file:
            writer = csv.writer(file, delimiter=self.sep)
            if self.append_header:
                writer.writerow(["epoch", *self.keys])
            writer.writerow([epoch, *(_cell(logs.get(key, "NA")) for key in self.keys)])
        self.append_header = False


class RemoteMonitor(Callback):
    """Posts each epoch's figures as JSON: as the whole body with `send_as_json`, or else as the form field `field`."""

    def __init__(
        self, root: str = "http://localhost:9000", path: str = "/publish/epoch/end/", field: str = "data",
        headers: Mapping[str, str] | None = None, send_as_json: bool = False,
    ) -> None:  # fmt: skip
        self.root, self.path, self.field, self.headers, self.send_as_json = root, path, field, headers, send_as_json

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        from http.client import HTTPException
        from urllib import parse, request  # which are slow to import

        text = json.dumps({"epoch": epoch, **(logs or {})}, default=lambda value: value.tolist())
        kind, body = "application/json", text
        if not self.send_as_json:
            kind, body = "application/x-www-form-urlencoded", parse.urlencode({self.field: text})
        message = request.Request(self.root + self.path, body.encode(), {"Content-Type": kind, **(self.headers or {})})
        try:
            request.urlopen(message, timeout=_SECONDS_FOR_SERVER).close()
        except (OSError, HTTPException) as error:
            logging.warning("RemoteMonitor could not reach %s: %s", self.root, error)
