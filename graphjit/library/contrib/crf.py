"""`tf.contrib.crf`: linear-chain conditional random fields.

Scores are [batch, time, tags], and `transition_params[i, j]` is the score of tag j coming after tag i.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, convert_to_tensor, int32
from graphjit.library.recurrent import RNNCell, dynamic_rnn
from graphjit.library.variables import get_variable
from graphjit.ops import array, math


def _sum_within(scores: Tensor, lengths: Any, skipped: int = 0) -> Tensor:
    mask = array.sequence_mask(lengths, array.shape(scores)[1] + skipped, scores.dtype)
    return math.reduce_sum(scores * mask[:, skipped:], 1)


def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: Any) -> Tensor:
    """For each sequence, the sum of its tags' own scores."""
    tags = math.cast(tag_indices, int32)
    starts = array.reshape(math.range(array.size(tags)), array.shape(tags)) * array.shape(inputs)[2]
    return _sum_within(array.gather(array.reshape(inputs, [-1]), starts + tags), sequence_lengths)


def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    """For each sequence, the sum of the scores of its transitions."""
    tags = math.cast(tag_indices, int32)
    places = tags[:, :-1] * array.shape(transition_params)[0] + tags[:, 1:]
    return _sum_within(array.gather(array.reshape(transition_params, [-1]), places), sequence_lengths, 1)


def crf_sequence_score(inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


class _ChainCell(RNNCell):
    """The state has a score for each tag that the path so far may end in."""

    def __init__(self, transition_params: Any) -> None:
        super().__init__()
        self._transition_params = convert_to_tensor(transition_params)

    state_size = output_size = property(lambda self: self._transition_params.shape[0].value)

    def _paths(self, state: Any) -> Tensor:
        return array.expand_dims(state, 2) + self._transition_params


class CrfForwardRnnCell(_ChainCell):
    """The score is the log of the sum over all paths."""

    def call(self, inputs: Any, state: Any) -> Any:
        totals = inputs + math.reduce_logsumexp(self._paths(state), [1])
        return totals, totals


class CrfDecodeForwardRnnCell(_ChainCell):
    """The score is that of the best path, and the output is that path's tag before."""

    def call(self, inputs: Any, state: Any) -> Any:
        paths = self._paths(state)
        return math.argmax(paths, 1, output_type=int32), inputs + math.reduce_max(paths, 1)


class CrfDecodeBackwardRnnCell(RNNCell):
    """Goes from a tag, of shape [batch, 1], to the one before it."""

    def __init__(self, num_tags: Any) -> None:
        super().__init__()

    state_size = output_size = property(lambda self: 1)

    def call(self, inputs: Any, state: Any) -> Any:
        before = array.batch_gather(inputs, state)
        return before, before


def _from_second_step(cell: RNNCell, inputs: Any, lengths: Any, dtype: Any) -> tuple[Tensor, Tensor, Tensor]:
    """Runs the cell from the first step's scores. Gives its outputs, its last state, and the transitions' number."""
    inputs, transitions = convert_to_tensor(inputs), math.maximum(math.cast(lengths, int32) - 1, 0)
    rest = array.concat([inputs[:, 1:], inputs[:, :1]], 1)  # the filler at the end is never reached
    return *dynamic_rnn(cell, rest, transitions, inputs[:, 0], dtype), transitions


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    """The log of the sum of `exp(score)` over all taggings; 0 for an empty sequence."""
    _, totals, _ = _from_second_step(CrfForwardRnnCell(transition_params), inputs, sequence_lengths, None)
    norm = math.reduce_logsumexp(totals, [1])
    return array.where(math.greater(sequence_lengths, 0), norm, array.zeros_like(norm))


def crf_multitag_sequence_score(inputs: Any, tag_bitmap: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    """`crf_log_norm` over only the taggings that `tag_bitmap` allows."""
    allowed = array.where(tag_bitmap, inputs, array.zeros_like(inputs) - np.inf)
    return crf_log_norm(allowed, sequence_lengths, transition_params)


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[Tensor, Any]:
    """The log-probability of each sequence's tags; and the transitions, a new variable if none are given."""
    inputs = convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = get_variable("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[Tensor, Tensor]:
    """The best tags of each sequence, with zeros past its length, and their score."""
    cell = CrfDecodeForwardRnnCell(transition_params)
    pointers, scores, transitions = _from_second_step(cell, potentials, sequence_length, int32)
    last = array.expand_dims(math.argmax(scores, 1, output_type=int32), 1)
    pointers = array.reverse_sequence(pointers, transitions, 1)
    earlier, _ = dynamic_rnn(CrfDecodeBackwardRnnCell(cell.state_size), pointers, transitions, last)
    tags = array.concat([last, earlier[:, :-1, 0]], 1)
    return array.reverse_sequence(tags, sequence_length, 1), math.reduce_max(scores, 1)


def viterbi_decode(score: np.ndarray, transition_params: np.ndarray) -> tuple[list[Any], Any]:
    """`crf_decode` in NumPy, for one sequence of shape [time, tags]."""
    score = np.asarray(score)
    best, pointers = score[0], []
    for row in score[1:]:
        paths = best[:, None] + transition_params
        best = (row + paths.max(0)).astype(score.dtype)
        pointers.append(paths.argmax(0).astype(np.int32))
    tags = [best.argmax()]
    for before in reversed(pointers):
        tags.append(before[tags[-1]])
    return tags[::-1], best.max()
