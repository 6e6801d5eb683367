"""Ops that report memory in bytes. TensorFlow asks a device's allocator; these tell of the process and the machine."""

from __future__ import annotations

import mmap
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, build, register


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def _peak() -> int:
    import resource  # Windows has no such module

    return max(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, _resident())


class _Statistic(OpDef):
    stateful, differentiable = True, False

    def __init__(self, measure: Callable[[], int]) -> None:
        self._measure = measure

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering) -> Node:
        if sys.platform != "linux":
            raise ctx.fail("memory statistics are only implemented on Linux", error=errors.UnimplementedError)
        return prim.host(ctx.program, lambda: [np.array(self._measure(), np.int64)], [], [(np.int64, [])], True)[0]


register(_Statistic(_resident), "BytesInUse", outputs="out: int64")
register(_Statistic(_peak), "MaxBytesInUse", outputs="out: int64")
register(_Statistic(lambda: os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE), "BytesLimit", outputs="out: int64")


def BytesInUse() -> Tensor:
    """The resident memory of the process."""
    return build("BytesInUse")


def MaxBytesInUse() -> Tensor:
    """The most resident memory that the process has had."""
    return build("MaxBytesInUse")


def BytesLimit() -> Tensor:
    """The memory of the machine."""
    return build("BytesLimit")
