"""Writes the results of an evaluation to its event file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from graphjit.formats import protos
from graphjit.formats.tensors import make_tensor_proto
from graphjit.graph import GraphKeys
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


def summary_of_metrics(results: Mapping[str, Any]) -> Any:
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


def summary_of_checkpoint(path: Any) -> Any:
    summary = protos.Summary()
    summary.value.add(tag="checkpoint_path", tensor=make_tensor_proto(os.fsencode(path)))
    return summary
