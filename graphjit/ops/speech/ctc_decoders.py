"""From [time, batch, classes] logits to sparse label sequences. The blank is the last class."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.kernels import symbolic
from graphjit.kernels.cpu import routines
from graphjit.ops.array.selecting import true_positions
from graphjit.ops.host_checks import demand
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.sparse.entries import sparse_shapes
from graphjit.ops.speech.ctc_loss import frame_counts, static_batch

_INPUTS = "inputs: float32, sequence_length: int32"
_OUTPUTS = "decoded_indices: {0}int64, decoded_values: {0}int64, decoded_shape: {0}int64, log_probability: float32"


class _Decoder(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        paths = op.attrs.get("top_paths", 1)
        parts = [shape for shape in sparse_shapes(2) for _ in range(paths)]
        return [*parts, static_batch(*op.inputs).concatenate([paths])]


@op("CTCGreedyDecoder", _INPUTS, _OUTPUTS.format(""), merge_repeated=attr.Bool(False))
class CTCGreedyDecoder(_Decoder):
    def lower(self, ctx: Lowering, logits: Node, lengths: Node) -> list[Node]:
        program, lengths = ctx.program, frame_counts(ctx, logits, lengths)
        time, batch, classes = logits.shape
        frames = prim.permute(logits, [1, 0, 2])
        peaks = prim.reduce("max", frames, [2])
        numbers = prim.iota(program, frames.shape, 2, np.int64)
        best = prim.reduce("min", prim.select(frames < prim.expand_dims(peaks, 2), classes, numbers), [2])
        moment = prim.iota(program, [batch, time], 1, np.int32)
        running = moment < prim.expand_dims(lengths, 1)
        kept = running & (best < classes - 1)
        if ctx.attr("merge_repeated"):
            before = prim.view(best, best.shape, lambda row, t: [row, symbolic.maximum(t - 1, 0)])
            kept &= prim.equal(moment, 0) | prim.not_equal(best, before)
        flags, found = prim.cast(kept, np.int64), true_positions(prim.reshape(kept, [kept.size]))
        rows, places, values = (
            prim.gather(prim.reshape(x, [x.size]), found)
            for x in (prim.iota(program, kept.shape, 0, np.int64), prim.scan("add", flags, 1) - 1, best)
        )
        longest = prim.maximum(prim.reduce("max", prim.reduce("add", flags, [1])), 0)
        shape = prim.stack([prim.from_sizes(program, batch, np.int64), longest], 0)
        score = prim.reduce("add", prim.select(running, -peaks, 0), [1], keepdims=True)
        return [prim.stack([rows, places], 1), values, shape, score]


def _sparse(labels: np.ndarray, merges: bool) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """From a matrix in which -1 is no label."""
    kept = labels >= 0
    if merges:
        kept[:, 1:] &= labels[:, 1:] != labels[:, :-1]
    indices, longest = routines.splitting.indices_of(kept.sum(1))
    return indices, labels[kept], [len(labels), longest]


def _search(attrs: Mapping[str, Any], frames: np.ndarray, lengths: np.ndarray) -> list[Any]:
    count = attrs["top_paths"]
    paths, scores = (
        np.full((len(lengths), count, len(frames)), -1, np.int64),
        np.empty((len(lengths), count), np.float32),
    )
    for row, length in enumerate(lengths.tolist()):
        own = np.ascontiguousarray(frames[: max(length, 0), row])
        found = routines.prefix_search.best_paths(own, attrs["beam_width"], paths[row])
        demand(len(found) >= count, f"Less leaves in the beam search than requested, for row {row}")
        scores[row] = found[:count]
    tensors = [_sparse(paths[:, k], attrs["merge_repeated"]) for k in range(count)]
    return [*itertools.chain.from_iterable(zip(*tensors)), scores]


@op("CTCBeamSearchDecoder", _INPUTS, _OUTPUTS.format("top_paths*"), beam_width=attr.Int(minimum=1),
    top_paths=attr.Int(minimum=1), merge_repeated=attr.Bool(True))  # fmt: skip
class CTCBeamSearchDecoder(_Decoder):
    def lower(self, ctx: Lowering, logits: Node, lengths: Node) -> list[Node]:
        lengths, count = frame_counts(ctx, logits, lengths), ctx.attr("top_paths")
        ctx.require(count <= ctx.attr("beam_width"), "it requested more paths than the beam width")
        centred = logits - prim.reduce("max", logits, [2], keepdims=True)
        frames = centred - prim.log(prim.reduce("add", prim.exp(centred), [2], keepdims=True))
        parts = [(np.int64, shape) for shape in ([None, 2], [None], [2]) for _ in range(count)]
        results = [*parts, (np.float32, [lengths.size, count])]
        return prim.host(ctx.program, functools.partial(_search, ctx.op.attrs), [frames, lengths], results)


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The best class of each frame, without blanks, and minus the sum of those logits as [batch, 1]."""
    *parts, score = build("CTCGreedyDecoder", inputs, sequence_length, merge_repeated=merge_repeated)
    return [SparseTensor(*parts)], score


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest label sequences, and their log probabilities as [batch, top_paths].

    `merge_repeated` merges equal neighbours in the result, even those that had a blank between them.
    """
    *parts, scores = build(
        "CTCBeamSearchDecoder", inputs, sequence_length, beam_width=beam_width, top_paths=top_paths,
        merge_repeated=merge_repeated,
    )  # fmt: skip
    return [SparseTensor(*path) for path in zip(*parts)], scores


def ctc_beam_search_decoder_v2(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, merge_repeated=False)
