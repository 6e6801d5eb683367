"""`tf.fingerprint`: a hash of each example's bytes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.kernels.cpu import routines
from graphjit.ops.array.operands import require_rank, require_rank_at_least


def _fingerprints(data: np.ndarray, method: np.ndarray) -> list[np.ndarray]:
    if method.item() != b"farmhash64":
        raise errors.InvalidArgumentError(None, None, f"Unsupported fingerprint method {method.item()!r}")
    rows = np.ascontiguousarray(data).reshape(len(data), math.prod(data.shape[1:]))
    if data.dtype.hasobject:
        rows = routines.hashes.fingerprints(routines.strings.spans_of(data)).reshape(rows.shape)
    if not data.dtype.hasobject or rows.shape[1] != 1:
        rows = routines.hashes.fingerprints(routines.strings.spans_of_rows(rows))
    return [rows.view(np.uint8).reshape(-1, 8)]


@op("Fingerprint", "data: T, method: string", "fingerprint: uint8", T=attr.Type(ALL))
class Fingerprint(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(0)
        return TensorShape([op.inputs[0].shape.with_rank_at_least(1)[0], 8])

    def lower(self, ctx: Lowering, data: Node, method: Node) -> Node:
        require_rank_at_least(ctx, data, 1, "data")
        operands = [data, require_rank(ctx, method, 0, "method")]
        return prim.host(ctx.program, _fingerprints, operands, [(np.uint8, (data.shape[0], 8))])[0]


def fingerprint(data: Any, method: Any = "farmhash64", name: str | None = None) -> Tensor:
    return build("Fingerprint", data, method, name=name)
