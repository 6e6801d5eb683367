"""Keras' forms of the CTC loss and decoders. They take probabilities, as [batch, time, classes]."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, int32
from graphjit.library.ctc import padded_to_sparse
from graphjit.library.keras.backend.state import epsilon
from graphjit.ops import array, math
from graphjit.ops.parsing.sparse import SparseTensor, sparse_tensor_to_dense
from graphjit.ops.speech.ctc_decoders import ctc_beam_search_decoder, ctc_greedy_decoder
from graphjit.ops.speech.ctc_loss import ctc_loss


def _logits(probabilities: Any) -> Tensor:
    return math.log(array.transpose(probabilities, [1, 0, 2]) + epsilon())


def ctc_label_dense_to_sparse(labels: Any, label_lengths: Any) -> SparseTensor:
    return padded_to_sparse(labels, label_lengths)


def ctc_batch_cost(y_true: Any, y_pred: Any, input_length: Any, label_length: Any) -> Tensor:
    """The loss of each sequence. It and the two lengths have shape [batch, 1]."""
    frames, counts = (math.cast(array.squeeze(x, -1), int32) for x in (input_length, label_length))
    labels = padded_to_sparse(math.cast(y_true, int32), counts)
    return array.expand_dims(ctc_loss(labels, _logits(y_pred), frames), 1)


def ctc_decode(
    y_pred: Any, input_length: Any, greedy: bool = True, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Tensor], Tensor]:
    """A matrix of labels padded with -1 for each path, and the decoder's scores."""
    arguments = _logits(y_pred), math.cast(input_length, int32)
    paths, scores = (
        ctc_greedy_decoder(*arguments) if greedy else ctc_beam_search_decoder(*arguments, beam_width, top_paths)
    )
    return [sparse_tensor_to_dense(path, default_value=-1) for path in paths], scores
