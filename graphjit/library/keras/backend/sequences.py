"""Keras' spellings of CTC and of the functions that run over a first axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, int32, int64
from graphjit.library import control_flow
from graphjit.library.keras.backend.state import epsilon
from graphjit.ops import array, math
from graphjit.ops.parsing import SparseTensor, sparse_tensor_to_dense
from graphjit.ops.speech.ctc_decoders import ctc_beam_search_decoder, ctc_greedy_decoder
from graphjit.ops.speech.ctc_loss import ctc_loss

__all__ = ["ctc_batch_cost", "ctc_decode", "ctc_label_dense_to_sparse", "foldl", "foldr", "map_fn"]


def map_fn(fn: Callable[..., Any], elems: Any, name: str | None = None, dtype: Any = None) -> Any:
    return control_flow.map_fn(fn, elems, dtype, name=name)


def foldl(fn: Callable[..., Any], elems: Any, initializer: Any = None, name: str | None = None) -> Any:
    return control_flow.foldl(fn, elems, initializer, name=name)


def foldr(fn: Callable[..., Any], elems: Any, initializer: Any = None, name: str | None = None) -> Any:
    return control_flow.foldr(fn, elems, initializer, name=name)


def ctc_label_dense_to_sparse(labels: Any, label_lengths: Any) -> SparseTensor:
    indices = array.where(array.sequence_mask(array.reshape(label_lengths, [-1]), array.shape(labels)[1]))
    return SparseTensor(indices, array.gather_nd(labels, indices), array.shape(labels, out_type=int64))


def _logits(y_pred: Any) -> Tensor:
    return math.log(array.transpose(y_pred, [1, 0, 2]) + epsilon())


def ctc_batch_cost(y_true: Any, y_pred: Any, input_length: Any, label_length: Any) -> Tensor:
    """The loss of each example, from probabilities. The lengths and the result are columns."""
    frames, counts = (math.cast(array.squeeze(x, -1), int32) for x in (input_length, label_length))
    labels = ctc_label_dense_to_sparse(math.cast(y_true, int32), counts)
    return array.expand_dims(ctc_loss(labels, _logits(y_pred), frames), 1)


def ctc_decode(
    y_pred: Any, input_length: Any, greedy: bool = True, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[Tensor], Tensor]:
    """The best paths, padded with -1, and their scores."""
    inputs = _logits(y_pred), math.cast(input_length, int32)
    paths, scores = ctc_greedy_decoder(*inputs) if greedy else ctc_beam_search_decoder(*inputs, beam_width, top_paths)
    return [sparse_tensor_to_dense(path, -1) for path in paths], scores
