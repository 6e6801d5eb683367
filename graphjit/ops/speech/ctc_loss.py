"""The CTC loss and its gradient, by the forward-backward algorithm in log space. The blank is the last class.

An alignment moves through *states*: a sequence's labels, with a blank before, between and after them. At each frame
it stays, moves on by one state, or skips the blank between two labels.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array
from graphjit.ops.array.operands import either
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.recurrent.sweeps import is_used, sweep
from graphjit.ops.sparse.entries import column

_IMPOSSIBLE = -np.inf
_LOWEST = float(np.finfo(np.float32).min)


def static_batch(logits: Tensor, lengths: Tensor) -> TensorShape:
    return logits.shape.with_rank(3)[1:2].merge_with(lengths.shape.with_rank(1))


def frame_counts(ctx: Lowering, logits: Node, lengths: Node) -> Node:
    """The checked length of each sequence of [time, batch, classes] logits."""
    ctx.require(logits.rank == 3, "inputs is not a 3-Tensor, but has shape {}", logits.shape)
    time, batch, classes = logits.shape
    ctx.require(classes > 0, "there must be at least one class, the blank")
    cause = "len(sequence_length) != batch_size: it has shape {}, and the batch is {}"
    lengths = prim.conform(lengths, [batch], cause, lengths.shape, batch)

    def describe(values: np.ndarray, most: np.ndarray) -> str:
        row = np.argmax((values < 0) | (values > most))
        return f"0 <= sequence_length({row}) <= {most} must hold, but it is {values[row]}"

    most = prim.from_sizes(ctx.program, time, np.int32)
    prim.check((lengths < 0) | (lengths > most), describe, lengths, most)
    return lengths


def _previous(x: Node) -> Node:
    return prim.view(x, x.shape, lambda i: [symbolic.maximum(i - 1, 0)])


def _totals(x: Node, rows: Node, batch: Dim) -> Node:
    return prim.scatter(prim.zeros(x.program, [batch], np.int32), rows, prim.cast(x, np.int32), "add")


def _dense_labels(ctx: Lowering, indices: Node, values: Node, batch: Dim, blank: Dim) -> tuple[Node, Node, Node]:
    """The labels as a padded matrix, how many each row has, and how many it was given before any were dropped."""
    ctx.require(values.rank == 1, "labels_values is not a vector, but has shape {}", values.shape)
    cause = "labels_indices must have two columns and a row for each of {} values, but has shape {}"
    indices = prim.conform(indices, [values.size, 2], cause, values.size, indices.shape)
    rows, places = column(indices, 0), column(indices, 1)
    prim.check_range(rows, batch, "the labels' batch index")
    later = prim.iota(ctx.program, rows.shape, 0, np.int64) > 0
    continues = later & prim.equal(rows, _previous(rows))
    disorder = (places < 0) | (rows < _previous(rows)) | continues & (places <= _previous(places))
    prim.check(disorder, "the label SparseTensor is not valid: its indices are negative, repeated or out of order")
    prim.check(values < 0, "All labels must be nonnegative integers")
    kept = values < blank  # the blank, or anything above it, ends a sequence
    cause = "Saw a non-null label (index >= num_classes - 1) following a null label; the blank is the last class"
    prim.check(kept & continues & (_previous(values) >= blank), cause)
    if ctx.attr("preprocess_collapse_repeated"):
        kept &= ~(continues & prim.equal(values, _previous(values)))
    given, counts = _totals(prim.full(ctx.program, rows.shape, 1, np.int32), rows, batch), _totals(kept, rows, batch)
    prim.check(prim.equal(given, 0), lambda given: f"Labels length is zero in batch {np.argmin(given)}", given)
    width = prim.as_size(ctx.program, prim.as_integers(prim.reduce("max", counts))[0])
    ranks = prim.scan("add", prim.cast(kept, np.int32), 0) - 1 - prim.gather(prim.scan("add", counts, 0) - counts, rows)
    slots = prim.select(kept, rows * width + prim.cast(ranks, np.int64), -1)
    table = prim.scatter(prim.zeros(ctx.program, [batch * width], np.int32), slots, values)
    return prim.reshape(table, [batch, width]), counts, given


def _too_long(given: np.ndarray, lengths: np.ndarray) -> str:
    row = np.argmax(given > lengths)
    return (
        f"Not enough time for target transition sequence (required: {given[row]}, available: {lengths[row]}) in row"
        f" {row} of the batch; ignore_longer_outputs_than_inputs=True gives such a row a loss of zero"
    )


def _shifted(x: Node, by: int) -> Node:
    """Each state gets the score of the state `by` before it."""
    last = x.shape[1] - 1
    source = prim.iota(x.program, x.shape, 1, np.int32) - by
    moved = prim.view(x, x.shape, lambda row, i: [row, symbolic.minimum(symbolic.maximum(i - by, 0), last)])
    return prim.select((source >= 0) & (source <= last), moved, _IMPOSSIBLE)


def _log_add(a: Node, b: Node, c: Node) -> Node:
    top = prim.maximum(prim.maximum(prim.maximum(a, b), c), _LOWEST)  # finite, so that no difference is NaN
    return top + prim.log(prim.exp(a - top) + prim.exp(b - top) + prim.exp(c - top))


def _log_total(x: Node) -> Node:
    """Along the last axis, which stays."""
    top = prim.maximum(prim.reduce("max", x, [x.rank - 1], keepdims=True), _LOWEST)
    return top + prim.log(prim.reduce("add", prim.exp(x - top), [x.rank - 1], keepdims=True))


def _forward(state: list[Node], rows: list[Node], moves: list[Node]) -> tuple[list[Node], list[Node]]:
    (before,), (emitted, running), (stay, skip) = state, rows, moves
    after = _log_add(before + stay, _shifted(before, 1), _shifted(before, 2) + skip) + emitted
    after = prim.select(running, after, before)
    return [after], [after]


def _backward(state: list[Node], rows: list[Node], moves: list[Node]) -> tuple[list[Node], list[Node]]:
    (after,), (emitted, running), (stay, skip) = state, rows, moves
    entered = after + emitted
    before = _log_add(entered + stay, _shifted(entered, -1), _shifted(entered + skip, -2))
    return [prim.select(running, before, after)], [after]


def _allowed(condition: Node) -> Node:
    return prim.select(condition, prim.constant(condition.program, 0, np.float32), _IMPOSSIBLE)


@op("CTCLoss", "inputs: float32, labels_indices: int64, labels_values: int32, sequence_length: int32",
    "loss: float32, gradient: float32", preprocess_collapse_repeated=attr.Bool(False),
    ctc_merge_repeated=attr.Bool(True), ignore_longer_outputs_than_inputs=attr.Bool(False))  # fmt: skip
class CTCLoss(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        logits, indices, values, lengths = op.inputs
        indices.shape.with_rank(2)[:1].merge_with(values.shape.with_rank(1))
        batch = static_batch(logits, lengths)
        return [batch, logits.shape.merge_with([None, batch[0], None])]

    def gradient(self, op: Operation, grad: Tensor, _: Tensor | None) -> list[Tensor | None]:
        slope = build("PreventGradient", op.outputs[1], message="ctc_loss has no second derivative")
        return [array.expand_dims(grad, -1) * slope, None, None, None]

    def lower(self, ctx: Lowering, logits: Node, indices: Node, values: Node, lengths: Node) -> list[Node]:
        program, lengths = ctx.program, frame_counts(ctx, logits, lengths)
        time, batch, classes = logits.shape
        ctx.require(batch > 0, "batch_size must not be 0")
        labels, counts, given = _dense_labels(ctx, indices, values, batch, classes - 1)
        if ctx.attr("ignore_longer_outputs_than_inputs"):
            lengths = prim.select(given > lengths, 0, lengths)
        else:
            prim.check(given > lengths, _too_long, given, lengths)

        shape = [batch, 2 * labels.shape[1] + 1]
        state, last = prim.iota(program, shape, 1, np.int32), prim.expand_dims(2 * counts, 1)
        is_label, padded = prim.equal(state % 2, 1), prim.pad(labels, [(0, 0), (1, 1)])
        own, earlier = (prim.view(padded, shape, lambda row, i: [row, i // 2 + k]) for k in (1, 0))  # noqa: B023
        if ctx.attr("ctc_merge_repeated"):
            moves = [prim.zeros(program, shape, np.float32), _allowed(is_label & prim.not_equal(own, earlier))]
        else:
            moves = [_allowed(~is_label), _allowed(is_label)]

        normalizers = _log_total(logits)
        places = prim.from_index(program, [time, batch, 1], lambda t, row, _: (t * batch + row) * classes, np.int64)
        places += prim.cast(prim.select(is_label, own, classes - 1), np.int64)
        emitted = prim.gather(prim.reshape(logits, [logits.size]), places) - normalizers
        running = prim.iota(program, [time, batch, 1], 0, np.int32) < prim.expand_dims(lengths, 1)
        start, end = _allowed(prim.equal(state, 0)), _allowed((state <= last) & (state >= last - 1))

        def forward(*arguments: list[Node]) -> tuple[list[Node], list[Node]]:
            following, records = _forward(*arguments)
            return following, records if is_used(ctx, 1) else []

        (final,), prefixes = sweep(ctx, forward, [start], [emitted, running], moves)
        loss = prim.select(lengths > 0, -prim.reshape(_log_total(final + end), [batch]), 0)
        if not prefixes:
            return [loss, prim.zeros(program, logits.shape, np.float32)]
        _, (suffixes,) = sweep(ctx, _backward, [end], [emitted, running], moves, reverse=True)
        through = prefixes[0] + suffixes
        # Each frame is normalised by itself, so rounding does not build up. With no valid path every share is zero.
        shares = prim.select(running, prim.exp(through - prim.maximum(_log_total(through), _LOWEST)), 0)
        probabilities = prim.reshape(prim.select(running, prim.exp(logits - normalizers), 0), [logits.size])
        return [loss, prim.reshape(prim.scatter(probabilities, places, -shares, "add"), logits.shape)]


def ctc_loss(
    labels: Any, inputs: Any = None, sequence_length: Any = None, preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True, ignore_longer_outputs_than_inputs: bool = False, time_major: bool = True,
    logits: Any = None,
) -> Tensor:  # fmt: skip
    """For each sequence, minus the log probability of its sparse int32 labels, summed over all alignments.

    `inputs` holds logits, as [time, batch, classes] if `time_major`. The last class is the blank.
    """
    if not isinstance(labels, SparseTensor):
        raise TypeError(f"Expected labels (first argument) to be a SparseTensor, not {labels!r}")
    inputs = either("logits", logits, "inputs", inputs)
    return build(
        "CTCLoss", inputs if time_major else array.transpose(inputs, [1, 0, 2]), labels.indices, labels.values,
        sequence_length, preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated, ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    ).loss  # fmt: skip
