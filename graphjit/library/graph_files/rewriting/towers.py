"""NCCL's collectives. A Session has one device, so they are ordinary arithmetic."""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.graph_files.rewrites import rewrite
from graphjit.ops import math

_REDUCTIONS = {"sum": math.add, "prod": math.multiply, "min": math.minimum, "max": math.maximum}


@rewrite("NcclReduce NcclAllReduce")
def reduce(*inputs: Tensor, reduction: str, num_devices: int, shared_name: str = "") -> Tensor:
    """An all-reduce has been given the inputs of its whole group when the nodes were read."""
    if reduction not in _REDUCTIONS:
        raise ValueError(f"reduction must be one of {', '.join(_REDUCTIONS)}, not {reduction!r}")
    if len(inputs) != num_devices:
        raise ValueError(f"it combines the values of {num_devices} devices, but the graph has {len(inputs)}")
    for x in inputs:
        x.shape.assert_is_compatible_with(inputs[0].shape)
    return functools.reduce(_REDUCTIONS[reduction], inputs)


@rewrite("NcclBroadcast")
def broadcast(x: Tensor, *, shape: Any = None) -> Tensor:
    return x
