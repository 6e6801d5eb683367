"""The hook that traces some runs of a training loop."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats import protos
from graphjit.formats.file_io import write_string_to_file
from graphjit.library.summary.writer import FileWriterCache
from graphjit.library.timeline import Timeline
from graphjit.library.train.hooks import (
    GlobalStepHook,
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunValues,
)
from graphjit.util import logs


class ProfilerHook(GlobalStepHook):
    """Writes `timeline-STEP.json`, a Chrome trace, every so many steps or seconds. The first run is never traced."""

    def __init__(
        self, save_steps: int | None = None, save_secs: float | None = None, output_dir: Any = "",
        show_dataflow: bool = True, show_memory: bool = False,
    ) -> None:  # fmt: skip
        self._timer, self._folder = SecondOrStepTimer(save_secs, save_steps), os.fsdecode(output_dir)
        self._writer = FileWriterCache.get(self._folder)

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        self._is_tracing = self._next_step is not None and self._timer.should_trigger_for_step(self._next_step)
        options: Any = protos.RunOptions(trace_level="FULL_TRACE") if self._is_tracing else None
        return SessionRunArgs(self._request.fetches, options=options)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_values.results) + 1
        if self._next_step is None:
            self._timer.update_last_triggered_step(step - 1)
        if self._is_tracing:
            step = self._read_step(run_context.session)
            self._timer.update_last_triggered_step(step)
            path = os.path.join(self._folder, f"timeline-{step}.json")
            logs.info("Saving timeline for %d into '%s'.", step, path)
            write_string_to_file(path, Timeline(run_values.run_metadata.step_stats).generate_chrome_trace_format())
            self._writer.add_run_metadata(run_values.run_metadata, f"step_{step}")
        self._next_step = step + 1
