"""RunOptions: timeouts and tracing. The other fields change no result and have no effect, which a Session says once."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphjit.runtime import tracing
from graphjit.runtime.devices import TASK
from graphjit.util import deadline, runtime_log


def _require(message: Any, kind: str, argument: str) -> None:
    if message is not None and getattr(getattr(message, "DESCRIPTOR", None), "name", None) != kind:
        raise TypeError(f"{argument} must be a tf.{kind}, but got {type(message)}")


class Options:
    def __init__(self, config: Any) -> None:
        self.timeout = max(config.operation_timeout_in_ms, 0)  # for runs that have none of their own
        self._mentioned = {"timeout_in_ms", "trace_level", "output_partition_graphs"}

    @contextlib.contextmanager
    def applied(self, options: Any = None, run_metadata: Any = None) -> Iterator[None]:
        _require(options, "RunOptions", "options")
        _require(run_metadata, "RunMetadata", "run_metadata")
        if run_metadata is not None:
            run_metadata.Clear()
        for field, _ in () if options is None else options.ListFields():
            if field.name not in self._mentioned:
                self._mentioned.add(field.name)
                runtime_log.log(runtime_log.WARNING, f"RunOptions.{field.name} is ignored; see Session.explain")
        with deadline.within(max(getattr(options, "timeout_in_ms", 0), 0) or self.timeout):
            if run_metadata is None or not getattr(options, "trace_level", 0):
                yield
                return
            with tracing.recording() as spans:
                yield
            tracing.fill(run_metadata.step_stats, spans, f"{TASK}/device:CPU:0")
