"""The summary op types. A merge does the work of the summaries that it joins, so a step leaves native code once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Prim
from graphjit.compiler.lowering import Lowering
from graphjit.formats import protos
from graphjit.graph import ALL, FLOATS, INTS, SCALAR, OpDef, Operation, TensorShape, attr, float32, op
from graphjit.graph.dtypes import uint8
from graphjit.kernels import symbolic
from graphjit.ops.summaries import values

_REALS = (*FLOATS, *INTS)


class _Part(NamedTuple):
    """One op's share of a Summary: `add(summary, *arrays)` takes `arity` of the host call's arguments."""

    op: Operation
    add: Callable[..., None]
    arity: int


class _Serializer:
    def __init__(self, parts: Sequence[_Part]) -> None:
        self.parts = parts

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        summary, start = protos.Summary(), 0
        for origin, add, arity in self.parts:
            try:
                add(summary, *arrays[start : start + arity])
            except errors.OpError as error:
                raise errors.at_op(type(error), origin, error.message) from None
            start += arity
        return [np.array(summary.SerializeToString(), object)]


def _serialize(ctx: Lowering, parts: Sequence[_Part], inputs: Sequence[Node]) -> Node:
    return prim.host(ctx.program, _Serializer(parts), inputs, [(object, ())])[0]


class _SummaryOp(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR


def _lower_tagged(ctx: Lowering, add: Callable[..., None], tag: Node, *inputs: Node) -> Node:
    ctx.require(tag.rank == 0, "the tag must be a scalar, but has shape {}", tag.shape)
    return _serialize(ctx, [_Part(ctx.op, add, 1 + len(inputs))], [tag, *inputs])


@op("ScalarSummary", inputs="tags: string, values: T", outputs="summary: string", T=attr.Type(_REALS))
class ScalarSummary(_SummaryOp):
    def lower(self, ctx: Lowering, tags: Node, numbers: Node) -> Node:
        for holds in [tags.rank == numbers.rank, *map(symbolic.equal, tags.shape, numbers.shape)]:
            ctx.require(holds, "tags and values not the same shape: {} != {}", tags.shape, numbers.shape)
        return _serialize(ctx, [_Part(ctx.op, values.add_scalars, 2)], [tags, numbers])


@op("HistogramSummary", inputs="tag: string, values: T", outputs="summary: string", T=attr.Type(_REALS, float32))
class HistogramSummary(_SummaryOp):
    def lower(self, ctx: Lowering, tag: Node, numbers: Node) -> Node:
        return _lower_tagged(ctx, values.add_histogram, tag, numbers)


@op(
    "ImageSummary", inputs="tag: string, tensor: T", outputs="summary: string", max_images=attr.Int(3, minimum=1),
    T=attr.Type((uint8, *FLOATS), float32), bad_color=attr.Tensor(np.array([255, 0, 0, 255], np.uint8)),
)  # fmt: skip
class ImageSummary(_SummaryOp):
    def lower(self, ctx: Lowering, tag: Node, batch: Node) -> Node:
        depth = prim.static_size(ctx.program, batch.shape[3]) if batch.rank == 4 else 0
        ctx.require(depth in (1, 3, 4), "Tensor must be 4-D with last dim 1, 3, or 4, not {}", batch.shape)
        colour = ctx.attr("bad_color")
        fits = colour.dtype == np.uint8 and colour.ndim == 1 and colour.size >= depth
        ctx.require(fits, "bad_color must be a uint8 vector with a value for each of {} channels", depth)
        add = functools.partial(values.add_images, limit=ctx.attr("max_images"), bad_color=colour)
        return _lower_tagged(ctx, add, tag, batch)


@op(
    "AudioSummaryV2", inputs="tag: string, tensor: float32, sample_rate: float32", outputs="summary: string",
    max_outputs=attr.Int(3, minimum=1),
)  # fmt: skip
class AudioSummaryV2(_SummaryOp):
    def lower(self, ctx: Lowering, tag: Node, batch: Node, rate: Node) -> Node:
        ctx.require(batch.rank in (2, 3), "Tensor must be 3-D or 2-D, but has shape {}", batch.shape)
        ctx.require(rate.rank == 0, "sample_rate must be a scalar, but has shape {}", rate.shape)
        return _lower_tagged(ctx, functools.partial(values.add_sounds, limit=ctx.attr("max_outputs")), tag, batch, rate)


@op(
    "TensorSummaryV2", inputs="tag: string, tensor: T, serialized_summary_metadata: string", outputs="summary: string",
    T=attr.Type(ALL),
)  # fmt: skip
class TensorSummaryV2(_SummaryOp):
    def lower(self, ctx: Lowering, tag: Node, tensor: Node, metadata: Node) -> Node:
        ctx.require(metadata.rank == 0, "the metadata must be a scalar, but has shape {}", metadata.shape)
        return _lower_tagged(ctx, values.add_tensor, tag, tensor, metadata)


@op("MergeSummary", inputs="inputs: N*string", outputs="summary: string", N=attr.Int())
class MergeSummary(_SummaryOp):
    def lower(self, ctx: Lowering, summaries: list[Node]) -> Node:
        parts: list[_Part] = []
        inputs: list[Node] = []
        absorbed: set[Node] = set()
        for summary in summaries:
            maker: Any = summary.inputs[0].call.function if summary.prim is Prim.RESULT else None
            # An inner merge stays apart: a chain of them would otherwise be copied over and over.
            if isinstance(maker, _Serializer) and len(maker.parts) == 1:
                parts += maker.parts
                inputs += summary.inputs[0].inputs
                absorbed.add(summary.inputs[0])
            else:
                parts.append(_Part(ctx.op, values.add_serialized, 1))
                inputs.append(summary)
        # This call raises whatever those would, so they need run only if something else uses their results.
        ctx.program.effects[:] = [effect for effect in ctx.program.effects if effect not in absorbed]
        return _serialize(ctx, [*parts, _Part(ctx.op, values.check_tags_differ, 0)], inputs)
