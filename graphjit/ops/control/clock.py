"""`tf.timestamp`."""

from __future__ import annotations

import time

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, build, op


@op("Timestamp", outputs="ts: float64")
class Timestamp(OpDef):
    stateful = calls_out = True

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering) -> Node:
        return prim.host(ctx.program, lambda: [np.array(time.time())], [], [(np.float64, [])], stateful=True)[0]


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970 at which the op runs."""
    return build("Timestamp", name=name)
