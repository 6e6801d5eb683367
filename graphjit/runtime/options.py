"""RunOptions and timeouts. None changes a result and none has an effect here, which a Session says once for each."""

from __future__ import annotations

import warnings
from typing import Any

from graphjit.graph.operation import user_frame
from graphjit.util import runtime_log


def _require(message: Any, kind: str, argument: str) -> None:
    if message is not None and getattr(getattr(message, "DESCRIPTOR", None), "name", None) != kind:
        raise TypeError(f"{argument} must be a tf.{kind}, but got {type(message)}")


def _warn_of_timeout(field: str) -> None:
    # A program may count on its timeout, so this is not among the messages that TF_CPP_MIN_LOG_LEVEL hides.
    text = f"graphjit ignores {field}: a run goes on until it finishes"
    warnings.warn_explicit(text, RuntimeWarning, *user_frame()[:2])


class IgnoredOptions:
    def __init__(self, config: Any) -> None:
        self._mentioned: set[str] = set()
        if config.operation_timeout_in_ms > 0:
            _warn_of_timeout("ConfigProto.operation_timeout_in_ms")

    def accept(self, options: Any = None, run_metadata: Any = None) -> None:
        _require(options, "RunOptions", "options")
        _require(run_metadata, "RunMetadata", "run_metadata")
        if run_metadata is not None:
            run_metadata.Clear()
        for field, _ in () if options is None else options.ListFields():
            if field.name not in self._mentioned:
                self._mentioned.add(field.name)
                if field.name == "timeout_in_ms":
                    _warn_of_timeout("RunOptions.timeout_in_ms")
                else:
                    text = f"RunOptions.{field.name} is ignored, and RunMetadata stays empty; see Session.explain"
                    runtime_log.log(runtime_log.WARNING, text)
