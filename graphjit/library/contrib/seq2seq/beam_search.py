"""Beam search. Between steps, tensors are [batch, beam, ...]; the cell sees them as [batch * beam, ...]."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorShape, convert_to_tensor, float32, int32, int64, name_scope, static_value
from graphjit.library.contrib.seq2seq.attention import AttentionWrapperState
from graphjit.library.contrib.seq2seq.decoding import CellDecoder
from graphjit.library.contrib.seq2seq.helpers import embedder, sized
from graphjit.library.control_flow import TensorArray, cond
from graphjit.library.recurrent.base import static_shape_of
from graphjit.ops import array, math, nn
from graphjit.util import nest

BeamSearchDecoderState = collections.namedtuple(
    "BeamSearchDecoderState", ("cell_state", "log_probs", "finished", "lengths", "accumulated_attention_probs")
)
BeamSearchDecoderOutput = collections.namedtuple("BeamSearchDecoderOutput", ("scores", "predicted_ids", "parent_ids"))
FinalBeamSearchDecoderOutput = collections.namedtuple(
    "FinalBeamSearchDecoderOutput", ("predicted_ids", "beam_search_decoder_output")
)


def _regrouped(x: Tensor, axes: int, sizes: list[Any], known: list[Any]) -> Tensor:
    """x with its first `axes` axes reshaped to `sizes`, of which `known` is what is known."""
    result = array.reshape(x, array.concat([sizes, array.shape(x)[axes:]], 0))
    result.set_shape(TensorShape(known).concatenate(x.shape[axes:]))
    return result


def tile_batch(t: Any, multiplier: Any, name: str | None = None) -> Any:
    """Each row of each tensor in a nest, `multiplier` times in a row."""

    def tile(x: Any) -> Tensor:
        x = convert_to_tensor(x, name="t")
        if not x.shape.rank:
            raise ValueError(f"tile_batch needs a known rank of at least 1, not {x!r}")
        copies = array.tile(array.expand_dims(x, 1), [1, multiplier] + [1] * (x.shape.rank - 1))
        return _regrouped(copies, 2, [array.shape(x)[0] * multiplier], [x.shape[0] * copies.shape[1]])

    with name_scope(name, "tile_batch", nest.flatten(t)):
        return nest.map_structure(tile, t)


def gather_tree_from_array(t: Any, parent_ids: Any, sequence_length: Any) -> Tensor:
    """Values of each step and beam, rearranged so that each last beam has those of its own past."""
    parents = convert_to_tensor(parent_ids)
    time, _, width = array.unstack(array.shape(parents), 3)
    own = array.zeros_like(parents) + math.range(width)
    traced = nn.gather_tree(own, parents, math.cast(math.reduce_max(sequence_length, 1), int32), width)
    within = array.transpose(array.sequence_mask(sequence_length, time), [2, 0, 1])
    starts = array.reshape(math.range(array.size(parents)), array.shape(parents)) - own
    rows = array.reshape(t, [array.size(parents), -1])
    return array.reshape(array.gather(rows, starts + array.where(within, traced, own)), array.shape(t))


def _mask_probs(probs: Tensor, eos_token: Any, finished: Any) -> Tensor:
    """A finished beam can only go on with the end token, which costs it nothing."""
    words = probs.shape[2].value or array.shape(probs)[2]
    only_end = math.cast(math.not_equal(math.range(words), eos_token), probs.dtype) * probs.dtype.min
    return array.where_v2(array.expand_dims(finished, 2), only_end, probs)


def _for_beams(function: Any, state: Any) -> Any:
    """Applies `function` to those parts of a state that have a row for each beam."""

    def apply(part: Any) -> Any:
        if isinstance(part, TensorArray):
            return part
        part = convert_to_tensor(part)
        if part.shape.rank is None:
            raise ValueError(f"A beam search needs the rank of each part of the state: {part!r}")
        return function(part) if part.shape.rank else part

    return nest.map_structure(apply, state)


def _is_zero(weight: Any) -> bool:
    return bool(static_value(convert_to_tensor(weight)) == 0)


def _attention_paid(state: Any) -> Tensor:
    """The alignments of a step, averaged over all its mechanisms."""
    layers = [state] if isinstance(state, AttentionWrapperState) or not isinstance(state, tuple) else state
    found = [nest.flatten(layer.alignments) for layer in layers if isinstance(layer, AttentionWrapperState)]
    if not found:
        raise ValueError("A coverage_penalty_weight other than 0 needs a cell with attention")
    return math.add_n([math.add_n(alignments) / len(alignments) for alignments in found]) / len(found)


class BeamSearchDecoder(CellDecoder):
    """Keeps the `beam_width` best sequences. The initial state, and any memory, must come from `tile_batch`.

    A sequence's score is its log-probability, with the penalties for length and coverage of Wu et al. (2016).
    """

    def __init__(
        self, cell: Any, embedding: Any, start_tokens: Any, end_token: Any, initial_state: Any, beam_width: int,
        output_layer: Any = None, length_penalty_weight: Any = 0.0, coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:  # fmt: skip
        super().__init__(cell, initial_state, output_layer)
        start_tokens = sized(start_tokens, 1, "start_tokens", int32)
        self._embedding_fn, self._end_token = embedder(embedding), sized(end_token, 0, "end_token", int32)
        self._batch_size, self._beam_width = array.size(start_tokens), beam_width
        self._known = static_shape_of(self._batch_size).concatenate(static_shape_of(beam_width))
        self._length_penalty_weight, self._coverage_penalty_weight = length_penalty_weight, coverage_penalty_weight
        self._reorder_tensor_arrays = reorder_tensor_arrays
        self._initial_cell_state = _for_beams(self._split, initial_state)
        self._start_tokens = array.tile(array.expand_dims(start_tokens, 1), [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)

    batch_size = property(lambda self: self._batch_size)
    output_size = property(lambda self: BeamSearchDecoderOutput(*[self._known[1:]] * 3))

    @property
    def output_dtype(self) -> Any:
        return BeamSearchDecoderOutput(nest.flatten(self._initial_state)[0].dtype, int32, int32)

    @property
    def tracks_own_finished(self) -> bool:
        return True

    def _split(self, x: Tensor) -> Tensor:
        return _regrouped(x, 1, [self._batch_size, self._beam_width], list(self._known))

    def _merge(self, x: Tensor) -> Tensor:
        return _regrouped(x, 2, [self._batch_size * self._beam_width], [self._known.num_elements()])

    def _pick(self, x: Tensor, places: Tensor, width: Any) -> Tensor:
        """For [batch, beam] places, the items of x, which has `width` rows for each member of the batch."""
        picked = array.gather(x, places + array.expand_dims(math.range(self._batch_size) * width, 1))
        picked.set_shape(self._known.concatenate(x.shape[1:]))
        return picked

    def initialize(self, name: str | None = None) -> Any:
        # All beams start alike, so all but the first are ruled out.
        firsts, width = array.zeros([self._batch_size], int32), self._beam_width
        finished = array.one_hot(firsts, width, False, True)
        log_probs = array.one_hot(firsts, width, 0.0, -np.inf, dtype=self.output_dtype.scores)
        state = self._initial_cell_state
        coverage = () if _is_zero(self._coverage_penalty_weight) else _attention_paid(state)
        lengths = array.zeros([self._batch_size, width], int64)
        return finished, self._start_inputs, BeamSearchDecoderState(state, log_probs, finished, lengths, coverage)

    def _scores(self, log_probs: Tensor, is_end: Tensor, state: Any, coverage: Any) -> Tensor:
        scores, dtype = log_probs, log_probs.dtype
        if not _is_zero(self._length_penalty_weight):
            grows = math.logical_not(math.logical_or(is_end, array.expand_dims(state.finished, 2)))
            lengths = math.cast(array.expand_dims(state.lengths, 2) + math.cast(grows, int64), float32)
            scores /= math.cast(((5 + lengths) / 6) ** self._length_penalty_weight, dtype)
        if isinstance(coverage, Tensor):
            covered = array.where(math.equal(coverage, 0), array.ones_like(coverage), math.minimum(coverage, 1))
            penalty = math.reduce_sum(math.log(covered), 2) * math.cast(state.finished, dtype)
            scores += array.expand_dims(penalty * self._coverage_penalty_weight, 2)
        return scores

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        with name_scope(name, "BeamSearchDecoderStep"):
            outputs, cell_state = self._cell(*_for_beams(self._merge, (inputs, state.cell_state)))
            logits = self._project(nest.map_structure(self._split, outputs))
            words, dtype = logits.shape[2].value or array.shape(logits)[2], logits.dtype
            is_end = math.equal(math.range(words), self._end_token)
            gains = _mask_probs(nn.log_softmax(logits), self._end_token, state.finished)
            log_probs = array.expand_dims(state.log_probs, 2) + gains
            coverage = state.accumulated_attention_probs
            if isinstance(coverage, Tensor):
                going = array.expand_dims(math.cast(math.logical_not(state.finished), dtype), 2)
                coverage += self._split(_attention_paid(cell_state)) * going
            scores = array.reshape(self._scores(log_probs, is_end, state, coverage), [self._batch_size, -1])
            scores, best = math.top_k(scores, self._beam_width)
            for result in (scores, best):
                result.set_shape(self._known)
            ids, parents = best % words, best // words

            def inherited(rows: Tensor) -> Tensor:
                return self._pick(rows, parents, self._beam_width)

            was_finished, lengths, coverage = _for_beams(
                lambda x: inherited(self._merge(x)), (state.finished, state.lengths, coverage)
            )
            finished = math.logical_or(was_finished, math.equal(ids, self._end_token))
            log_probs = self._pick(array.reshape(log_probs, [-1]), best, self._beam_width * words)
            lengths += math.cast(math.logical_not(was_finished), int64)
            state = BeamSearchDecoderState(_for_beams(inherited, cell_state), log_probs, finished, lengths, coverage)
            inputs = cond(math.reduce_all(finished), lambda: self._start_inputs, lambda: self._embedding_fn(ids))
        return BeamSearchDecoderOutput(scores, ids, parents), state, inputs, finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        parents, lengths = outputs.parent_ids, final_state.lengths
        longest = math.cast(math.reduce_max(lengths, 1), int32)
        ids = nn.gather_tree(outputs.predicted_ids, parents, longest, self._end_token)
        if self._reorder_tensor_arrays:

            def along_beams(part: Any) -> Any:
                return gather_tree_from_array(part.stack(), parents, lengths) if isinstance(part, TensorArray) else part

            cell_state = nest.map_structure(along_beams, final_state.cell_state)
            final_state = final_state._replace(cell_state=cell_state)
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state
