"""The progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable
from typing import Any

import numpy as np


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if seconds > 3600:
        return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    return f"{minutes}:{rest:02}" if seconds > 60 else f"{int(seconds)}s"


def _duration(seconds: float) -> str:
    if seconds >= 1 or not seconds:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


class Progbar:
    """Prints the progress of a loop, and the means of its figures. Those in `stateful_metrics` are not averaged.

    With `verbose=1` it redraws one line, at most every `interval` seconds. With 2 it prints a line at the end.
    """

    def __init__(
        self, target: int | None, width: int = 30, verbose: int = 1, interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None, unit_name: str = "step",
    ) -> None:  # fmt: skip
        self.target, self.width, self.verbose, self.interval = target, width, verbose, interval
        self.stateful_metrics, self.unit_name = set(stateful_metrics or ()), unit_name
        self._values: dict[str, tuple[Any, int]] = {}  # each figure's sum and count
        self._seen_so_far = self._total_width = 0
        self._start, self._last_update = time.monotonic(), -float("inf")

    def update(self, current: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        steps, self._seen_so_far = current - self._seen_so_far, current
        for name, value in values or ():
            if name in self.stateful_metrics:
                self._values[name] = value, 1
            else:
                total, count = self._values.get(name, (0, 0))
                self._values[name] = total + np.float64(value) * steps, count + steps
        now, is_done = time.monotonic(), self.target is not None and current >= self.target
        if self.verbose == 1 and (is_done or now - self._last_update >= self.interval):
            line = f"{self._count()}{self._bar()} - {self._times(now - self._start)}{self._figures()}"
            sys.stdout.write(f"\r{line:<{self._total_width}}" + "\n" * is_done)
            sys.stdout.flush()
            self._last_update, self._total_width = now, len(line)
        elif self.verbose == 2 and is_done:
            print(f"{self._count()} - {now - self._start:.0f}s{self._figures()}", flush=True)

    def add(self, n: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        self.update(self._seen_so_far + n, values)

    def _count(self) -> str:
        if self.target is None:
            return f"{int(self._seen_so_far):7}/Unknown"
        target = str(int(self.target))
        return f"{int(self._seen_so_far):{len(target)}}/{target}"

    def _bar(self) -> str:
        if self.target is None:
            return ""
        if self._seen_so_far >= self.target:
            return f" [{'=' * self.width}]"
        filled = int(self.width * self._seen_so_far / self.target)
        return f" [{'=' * (filled - 1) + '>' * (filled > 0):.<{self.width}}]"

    def _times(self, elapsed: float) -> str:
        each = elapsed / self._seen_so_far if self._seen_so_far else 0
        if self.target is not None and self._seen_so_far < self.target:
            return f"ETA: {_clock(each * (self.target - self._seen_so_far))}"
        return f"{elapsed:.0f}s {_duration(each)}/{self.unit_name}"

    def _figures(self) -> str:
        means = {name: np.mean(total) / max(count, 1) for name, (total, count) in self._values.items()}
        return "".join(f" - {name}: {mean:{'.4f' if abs(mean) > 1e-3 else '.4e'}}" for name, mean in means.items())
