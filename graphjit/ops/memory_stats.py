"""Ops that report memory in bytes. TensorFlow asks a device's allocator; these tell of the process and the machine."""

from __future__ import annotations

import sys
from collections.abc import Callable

import numpy as np
import psutil

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, build, register


def _resident() -> int:
    return psutil.Process().memory_info().rss


def _peak() -> int:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, _resident())


def _installed() -> int:
    return psutil.virtual_memory().total


class _Statistic(OpDef):
    stateful, differentiable = True, False

    def __init__(self, measure: Callable[[], int]) -> None:
        self._measure = measure

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering) -> Node:
        return prim.host(ctx.program, lambda: [np.array(self._measure(), np.int64)], [], [(np.int64, [])], True)[0]


register(_Statistic(_resident), "BytesInUse", outputs="out: int64")
register(_Statistic(_peak), "MaxBytesInUse", outputs="out: int64")
register(_Statistic(_installed), "BytesLimit", outputs="out: int64")


def BytesInUse() -> Tensor:
    """The resident memory of the process."""
    return build("BytesInUse")


def MaxBytesInUse() -> Tensor:
    """The most resident memory that the process has had."""
    return build("MaxBytesInUse")


def BytesLimit() -> Tensor:
    """The memory of the machine."""
    return build("BytesLimit")
