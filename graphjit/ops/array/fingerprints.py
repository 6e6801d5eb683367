"""`tf.fingerprint`: a hash of each example's bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.ops.array.operands import require_rank, require_rank_at_least


def _fingerprints(data: np.ndarray, method: np.ndarray) -> list[np.ndarray]:
    from graphjit.ops.strings.hashes import fingerprint as hashed  # the string ops are built on the array ops

    def of_row(row: np.ndarray) -> int:
        if not row.dtype.hasobject:
            return hashed(row.tobytes())
        parts = np.array([hashed(text) for text in row], "<u8")
        return int(parts[0]) if len(parts) == 1 else hashed(parts.tobytes())

    if method.item() != b"farmhash64":
        raise errors.InvalidArgumentError(None, None, f"Unsupported fingerprint method {method.item()!r}")
    hashes = np.array([of_row(data[k : k + 1].ravel()) for k in range(len(data))], "<u8")
    return [hashes.view(np.uint8).reshape(-1, 8)]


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
