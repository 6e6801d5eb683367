"""Reads whole sequences out of a beam search's steps. It runs once for each search, on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, int32, op


def _trace_back(ids: np.ndarray, parents: np.ndarray, lengths: np.ndarray, end_token: np.ndarray) -> list[np.ndarray]:
    steps, batch, width = ids.shape
    result, beams = np.empty_like(ids), np.broadcast_to(np.arange(width), (batch, width))
    for time in reversed(range(steps)):
        if ((beams < 0) | (beams >= width)).any():
            raise errors.InvalidArgumentError(None, None, f"a parent id of step {time + 1} is not in [0, {width})")
        begun = (time < lengths)[:, None]
        result[time] = np.where(begun, np.take_along_axis(ids[time], beams, 1), end_token)
        beams = np.where(begun, np.take_along_axis(parents[time], beams, 1), beams)
    return [np.where(np.logical_or.accumulate(result == end_token), end_token, result)]


@op("GatherTree", "step_ids: T, parent_ids: T, max_sequence_lengths: int32, end_token: T", "beams: T",
    T=attr.Type((int32,)))  # fmt: skip
class GatherTree(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        ids, parents, lengths, end_token = (x.shape for x in op.inputs)
        end_token.assert_has_rank(0)
        return ids.merge_with(parents).merge_with([None, lengths.with_rank(1)[0], None])

    def lower(self, ctx: Lowering, ids: Node, parents: Node, lengths: Node, end_token: Node) -> Node:
        ctx.require(ids.rank == 3, "step_ids must be [time, batch, beam], but has shape {}", ids.shape)
        inputs = [ids, *map(prim.conform, (parents, lengths, end_token), (ids.shape, ids.shape[1:2], ()))]
        return prim.host(ctx.program, _trace_back, inputs, [(ids.dtype, ids.shape)])[0]


def gather_tree(
    step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: str | None = None
) -> Tensor:
    """The ids along the path to each last beam, as [time, batch, beam]. After an `end_token`, all are that."""
    return build("GatherTree", step_ids, parent_ids, max_sequence_lengths, end_token, name=name)
