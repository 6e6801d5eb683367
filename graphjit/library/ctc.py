"""The CTC loss for labels in a padded matrix, with the blank at any index, and functions that prepare such labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, convert_to_tensor, int32, int64, name_scope
from graphjit.library.autodiff.custom import custom_gradient
from graphjit.library.control_flow.functional import map_fn, scan
from graphjit.ops import array, math, nn
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.speech.ctc_loss import ctc_loss

# An alignment may end in the wrong state at this log probability, so labels that cannot fit cost about 707, not inf.
_UNLIKELY = float(np.log(1e-307))


def _size(x: Tensor, axis: int) -> int | Tensor:
    return x.shape[axis].value or array.shape(x)[axis]


def _either(condition: Tensor, if_true: float, if_false: float, like: Tensor) -> Tensor:
    zeros = array.zeros_like(condition, like.dtype)
    return array.where(condition, zeros + if_true, zeros + if_false)


def _shifted(scores: Tensor, by: int) -> Tensor:
    """Each state gets the score of the state `by` before it."""
    padded = array.pad(scores, [[0, 0], [max(by, 0), max(-by, 0)]], constant_values=-np.inf)
    return padded[:, :-by] if by > 0 else padded[:, -by:]


def _log_add(*terms: Tensor) -> Tensor:
    return math.reduce_logsumexp(array.stack(terms), 0)


def _loss_and_gradient(
    logits: Tensor, labels: Tensor, label_length: Tensor, logit_length: Tensor, blank: Any
) -> tuple[Tensor, Tensor]:
    """The states are those of `ops.speech.ctc_loss`. Scores are [batch, states], and logits have time first."""
    blanks, batch = array.zeros_like(labels) + blank, _size(labels, 0)
    pairs = array.reshape(array.stack([blanks, labels], 2), [batch, -1])
    classes = array.concat([pairs, array.fill([batch, 1], blank)], 1)
    number = array.zeros_like(classes) + math.range(array.shape(classes)[1])
    two_back = array.pad(classes, [[0, 0], [2, 0]])[:, :-2]
    skip = _either(math.equal(number % 2, 1) & math.not_equal(classes, two_back), 0, -np.inf, logits)
    last = 2 * label_length[:, None]
    end = _either((number <= last) & (number >= last - 1), 0, _UNLIKELY, logits)
    start = _either(math.equal(number, 0), 0, -np.inf, logits)

    log_probabilities, depth = nn.log_softmax(logits), _size(logits, 2)
    places = math.range(batch)[:, None] * depth + math.maximum(math.minimum(classes, depth - 1), 0)
    emitted = array.gather(array.reshape(log_probabilities, [_size(logits, 0), batch * depth]), places, axis=1)
    running = array.transpose(array.sequence_mask(logit_length, _size(logits, 0)))

    def forward(before: Tensor, frame: Tensor) -> Tensor:
        after = _log_add(before, _shifted(before, 1), _shifted(before, 2) + skip) + frame
        after.set_shape(before.shape)
        return after

    def backward(after: Tensor, frame: tuple[Tensor, Tensor]) -> Tensor:
        entered = after + frame[0]
        before = array.where(frame[1], _log_add(entered, _shifted(entered, -1), _shifted(entered + skip, -2)), after)
        before.set_shape(after.shape)
        return before

    prefixes = scan(forward, emitted, start, back_prop=False)
    suffixes = scan(backward, (emitted, running), end, back_prop=False, reverse=True)
    shares = nn.softmax(prefixes + array.concat([suffixes[1:], end[None]], 0))
    shares *= math.cast(running, logits.dtype)[:, :, None]
    by_class = math.unsorted_segment_sum(array.transpose(shares, [1, 2, 0]), places, batch * depth)
    # As in TensorFlow 1.14, a frame past the end of its sequence gets its probabilities as its gradient, not zero.
    gradient = math.exp(log_probabilities) - array.reshape(array.transpose(by_class), array.shape(logits))
    return -suffixes[0, :, 0], gradient


def ctc_loss_dense(
    labels: Any, logits: Any, label_length: Any, logit_length: Any, logits_time_major: bool = True, unique: Any = None,
    blank_index: Any = 0, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The CTC loss for [batch, longest] labels. `unique` only saves memory on a TPU, and is not used."""
    with name_scope(name, "ctc_loss_dense", [logits, labels, label_length, logit_length]):
        logits = convert_to_tensor(logits, name="logits")
        integers = [math.cast(x, int32) for x in (labels, label_length, logit_length)]
        logits = logits if logits_time_major else array.transpose(logits, [1, 0, 2])
        blank = blank_index + _size(logits, 2) if blank_index < 0 else blank_index

        @custom_gradient
        def loss_of(logits: Tensor) -> Any:
            loss, gradient = _loss_and_gradient(logits, integers[0], integers[1], integers[2], blank)
            loss.set_shape(logits.shape[1:2])
            return loss, lambda grad: array.reshape(grad, [1, -1, 1]) * gradient

        return loss_of(logits)


def ctc_loss_v2(
    labels: Any, logits: Any, label_length: Any, logit_length: Any, logits_time_major: bool = True, unique: Any = None,
    blank_index: Any = None, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The CTC loss for dense or sparse labels. For dense ones the blank is class 0 unless `blank_index` is given."""
    if not isinstance(labels, SparseTensor):
        return ctc_loss_dense(
            labels, logits, label_length, logit_length, logits_time_major, unique, blank_index or 0, name
        )
    if blank_index is None:
        raise ValueError("With labels in a SparseTensor, blank_index must be given")
    logits = convert_to_tensor(logits, name="logits")
    if blank_index not in (-1, (logits.shape[2].value or 0) - 1):
        blank = blank_index + _size(logits, 2) if blank_index < 0 else blank_index
        logits = array.concat([logits[:, :, :blank], logits[:, :, blank + 1 :], logits[:, :, blank : blank + 1]], 2)
        values = labels.values - math.cast(labels.values >= blank, labels.dtype)
        labels = SparseTensor(labels.indices, values, labels.dense_shape)
    return ctc_loss(labels, logits, logit_length, time_major=logits_time_major)


def collapse_repeated(labels: Any, seq_length: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Merges equal neighbours in each row. Gives the rows, padded with zeros to the longest, and their lengths."""
    with name_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        labels, seq_length = convert_to_tensor(labels, name="labels"), convert_to_tensor(seq_length, name="seq_length")
        changes = array.pad(math.not_equal(labels[:, 1:], labels[:, :-1]), [[0, 0], [1, 0]], constant_values=True)
        kept = changes & array.sequence_mask(seq_length, _size(labels, 1))
        lengths = math.reduce_sum(math.cast(kept, int32), 1)
        slots = array.sequence_mask(lengths)
        rows = array.scatter_nd(
            array.where(slots), array.boolean_mask(labels, kept), array.shape(slots, out_type=int64)
        )
        return rows, math.cast(lengths, seq_length.dtype)


def ctc_unique_labels(labels: Any, name: str | None = None) -> list[Tensor]:
    """For each row, its distinct labels padded with zeros, and the place of each label among those."""

    def distinct(row: Tensor) -> list[Tensor]:
        values, places = array.unique(row)
        return [math.cast(array.pad(values, [[0, array.size(row) - array.size(values)]]), int64), places]

    with name_scope(name, "ctc_unique_labels", [labels]):
        return map_fn(distinct, convert_to_tensor(labels, name="labels"), dtype=[int64, int32])


def padded_to_sparse(labels: Any, lengths: Any) -> SparseTensor:
    """The first `lengths[i]` labels of each row, in a tensor of the same shape."""
    labels = convert_to_tensor(labels)
    indices = array.where(array.sequence_mask(array.reshape(lengths, [-1]), array.shape(labels)[1]))
    return SparseTensor(indices, array.gather_nd(labels, indices), array.shape(labels, out_type=int64))


def dense_labels_to_sparse(dense: Any, length: Any) -> SparseTensor:
    """The int32 labels that `ctc_loss` takes, in a tensor as wide as the longest row."""
    labels = padded_to_sparse(dense, length)
    shape = [labels.dense_shape[0], math.cast(math.reduce_max(length), int64)]
    return SparseTensor(labels.indices, math.cast(labels.values, int32), shape)
