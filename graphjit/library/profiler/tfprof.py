"""`tf.contrib.tfprof.model_analyzer`: the profiler's older names."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Graph
from graphjit.library.profiler.options import Options, ProfileOptionBuilder
from graphjit.library.profiler.reports import profile

TRAINABLE_VARS_PARAMS_STAT_OPTIONS = ProfileOptionBuilder.trainable_variables_parameter()
FLOAT_OPS_OPTIONS = ProfileOptionBuilder.float_operation()
PRINT_ALL_TIMING_MEMORY = ProfileOptionBuilder.time_and_memory()


def print_model_analysis(
    graph: Graph, run_meta: Any = None, op_log: Any = None, tfprof_cmd: str = "scope",
    tfprof_options: Options | None = None,
) -> Any:  # fmt: skip
    return profile(graph, run_meta, op_log, tfprof_cmd, tfprof_options)
