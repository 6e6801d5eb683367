"""Turns the StepStats of a traced run into a trace that chrome://tracing and Perfetto open."""

from __future__ import annotations

import json
import re
from typing import Any

_LABEL = re.compile(r"(.*?) = (.*?)\((.*)\)", re.DOTALL)


def _bar(node: Any, process: int) -> dict[str, Any]:
    label = _LABEL.fullmatch(node.timeline_label)
    kind, ops = (label[2], label[3].split(", ")) if label else (node.node_name, [])
    start, length = node.all_start_micros, node.all_end_rel_micros
    if node.all_start_nanos:  # many kernels take less than a microsecond
        length = node.all_end_rel_nanos / 1000
    details = {"name": node.node_name, "op": kind, **{f"input{k}": name for k, name in enumerate(ops) if name}}
    place = {"pid": process, "tid": node.thread_id}
    return {"ph": "X", "cat": "Op", "name": kind, **place, "ts": start, "dur": length, "args": details}


class Timeline:
    """One bar for each kernel launch and host call. `graph` is not needed, since the labels name the ops."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        if not hasattr(step_stats, "dev_stats"):
            raise TypeError(f"step_stats must be the step_stats of a tf.RunMetadata, but got {type(step_stats)}")
        self._step_stats = step_stats

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """JSON text. Values inside a kernel never reach memory and a step allocates only its results, so there are no
        arrows or memory counters to show."""
        events: list[dict[str, Any]] = []
        for process, device in enumerate(self._step_stats.dev_stats, 1):
            title = {"name": f"{device.device} Compute"}
            events.append({"name": "process_name", "ph": "M", "pid": process, "args": title})
            events += [_bar(node, process) for node in device.node_stats]
        return json.dumps({"traceEvents": events}, indent=1)
