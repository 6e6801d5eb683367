"""The inference models in OpenVINO, which reads the graph that graphjit froze."""

from __future__ import annotations

import sys
from typing import Any

from .. import Model, Workload

# Importing OpenVINO imports its converter, which reports each use to Intel if this package is installed.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# Left to itself, it computes in bfloat16 on processors that have it.
_SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}


def build(workload: Workload, variant: str) -> Model:
    core, names = openvino.Core(), [f"input_{k}" for k in range(len(workload.inputs))]
    graph = core.read_model(workload.frozen_graph)
    graph.reshape({f"{name}:0": list(value.shape) for name, value in zip(names, workload.inputs)})
    compiled = core.compile_model(graph, "CPU", _SETTINGS)
    request, result = compiled.create_infer_request(), compiled.output("output_0:0")
    ports = [compiled.input(f"{name}:0") for name in names]

    def step(*inputs: Any) -> Any:
        return request.infer(dict(zip(ports, inputs)), share_inputs=True)[result]

    return Model(step, list, list)
