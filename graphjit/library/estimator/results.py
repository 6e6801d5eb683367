"""Writes the results of evaluations to event files, and reads them back."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from graphjit.formats import protos
from graphjit.formats.events import summary_iterator
from graphjit.formats.tensors import make_tensor_proto
from graphjit.graph import GraphKeys
from graphjit.library.summary.writer import FileWriterCache
from graphjit.util import logs


def _values_in(key: str, serialized: bytes) -> list[Any]:
    try:
        values = list(protos.Summary.FromString(serialized).value)
    except DecodeError:
        logs.warning("The metric %s is a string but no Summary, so the event file leaves it out.", key)
        return []
    for number, value in enumerate(values):
        value.tag = f"{key}/{number}"
    return values


def _summary_of_metrics(results: Mapping[str, Any]) -> Any:
    """Numbers become scalars, arrays become tensors, and serialized summaries are kept under the metric's name."""
    summary = protos.Summary()
    for key, value in results.items():
        if isinstance(value, bytes):
            summary.value.extend(_values_in(key, value))
        elif isinstance(value, np.ndarray):
            summary.value.add(tag=key, node_name=key, tensor=make_tensor_proto(value))
        elif key != GraphKeys.GLOBAL_STEP and isinstance(value, np.integer | np.floating):
            summary.value.add(tag=key, simple_value=float(value))
    return summary


def _summary_of_checkpoint(path: Any) -> Any:
    summary = protos.Summary()
    summary.value.add(tag="checkpoint_path", tensor=make_tensor_proto(os.fsencode(path)))
    return summary


def record_evaluation(folder: str, results: Mapping[str, Any], checkpoint_path: Any) -> None:
    step = results[GraphKeys.GLOBAL_STEP]
    shown = ", ".join(f"{key} = {value!s}" for key, value in sorted(results.items()) if not isinstance(value, bytes))
    logs.info("Saving dict for global step %d: %s", step, shown)
    writer = FileWriterCache.get(folder)
    writer.add_summary(_summary_of_metrics(results), step)
    if checkpoint_path:
        writer.add_summary(_summary_of_checkpoint(checkpoint_path), step)
    writer.flush()


def recorded_scalars(pattern: str) -> Iterator[tuple[int, dict[str, float]]]:
    """The step and the numbers of each evaluation in the event files that match."""
    for path in sorted(glob.glob(pattern)):
        for event in summary_iterator(path):
            if scalars := {x.tag: x.simple_value for x in event.summary.value if x.HasField("simple_value")}:
                yield event.step, scalars


def read_eval_metrics(eval_dir: Any) -> dict[int, dict[str, float]]:
    """The numbers that the folder's event files hold for each global step, in the order of the steps."""
    found: dict[int, dict[str, float]] = {}
    for step, scalars in recorded_scalars(os.path.join(glob.escape(os.fsdecode(eval_dir)), "events.out.tfevents.*")):
        found.setdefault(step, {}).update(scalars)
    return dict(sorted(found.items()))
