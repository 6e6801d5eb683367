"""Losses over many classes that look only at the true ones and a sample. Gradients name only those rows."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, int64, name_scope
from graphjit.ops import array, math
from graphjit.ops.nn.candidates import log_uniform_candidate_sampler
from graphjit.ops.nn.cross_entropy import softmax_cross_entropy_with_logits_v2
from graphjit.ops.nn.embedding import embedding_lookup
from graphjit.ops.nn.losses import sigmoid_cross_entropy_with_logits


def _accidental_hits(labels: Tensor, sampled: Tensor, num_sampled: int) -> Tensor:
    """[batch, num_sampled]: whether the candidate is a true class of the row. Of equal candidates, only the last is."""
    places = math.range(1, num_sampled + 1)
    same = math.equal(array.expand_dims(labels, 2), sampled)
    last = math.reduce_max(math.cast(same, places.dtype) * places, 2, keepdims=True)
    return math.reduce_any(math.equal(last, places), 1)


def _compute_sampled_logits(
    weights: Any, biases: Any, labels: Any, inputs: Any, num_sampled: int, num_classes: int, num_true: int = 1,
    sampled_values: Any = None, subtract_log_q: bool = True, remove_accidental_hits: bool = False,
    partition_strategy: str = "mod", name: str | None = None, seed: int | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The logits of the true classes and then the candidates, less the logs of their expected counts; and targets."""
    with name_scope(name, "compute_sampled_logits", [biases, inputs, labels]):
        labels = math.cast(labels, int64)
        flat_labels = array.reshape(labels, [-1])
        if sampled_values is None:
            sampled_values = log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes, seed)
        sampled, true_counts, sampled_counts = map(array.stop_gradient, sampled_values)
        sampled = math.cast(sampled, int64)
        ids, sizes = array.concat([flat_labels, sampled], 0), [array.size(flat_labels), num_sampled]
        true_rows, sampled_rows = array.split(embedding_lookup(weights, ids, partition_strategy), sizes)
        true_biases, sampled_biases = array.split(embedding_lookup(biases, ids, partition_strategy), sizes)

        inputs = convert_to_tensor(inputs, true_rows.dtype)
        dtype = inputs.dtype.base_dtype
        true_rows = array.reshape(true_rows, [-1, num_true, true_rows.shape[1].value or array.shape(true_rows)[1]])
        true_logits = math.reduce_sum(array.expand_dims(inputs, 1) * true_rows, 2)
        true_logits += array.reshape(true_biases, [-1, num_true])
        sampled_logits = math.matmul(inputs, sampled_rows, transpose_b=True) + sampled_biases
        if remove_accidental_hits:
            hits = _accidental_hits(array.reshape(labels, [-1, num_true]), sampled, num_sampled)
            sampled_logits += math.cast(hits, dtype) * max(float32.min, dtype.min)
        if subtract_log_q:
            true_logits -= math.cast(math.log(true_counts), dtype)
            sampled_logits -= math.cast(math.log(sampled_counts), dtype)
        targets = [array.ones_like(true_logits) / num_true, array.zeros_like(sampled_logits)]
        return array.concat([true_logits, sampled_logits], 1), array.concat(targets, 1)


def nce_loss(
    weights: Any, biases: Any, labels: Any, inputs: Any, num_sampled: int, num_classes: int, num_true: int = 1,
    sampled_values: Any = None, remove_accidental_hits: bool = False, partition_strategy: str = "mod",
    name: str | None = "nce_loss",
) -> Tensor:  # fmt: skip
    """For each row of `inputs`, the logistic loss of telling its true classes from the candidates.

    `weights` has a row for each class. Without `sampled_values`, the candidates are distinct and log-uniform.
    """
    logits, targets = _compute_sampled_logits(**locals())
    return math.reduce_sum(sigmoid_cross_entropy_with_logits(labels=targets, logits=logits, name="sampled_losses"), 1)


def sampled_softmax_loss(
    weights: Any, biases: Any, labels: Any, inputs: Any, num_sampled: int, num_classes: int, num_true: int = 1,
    sampled_values: Any = None, remove_accidental_hits: bool = True, partition_strategy: str = "mod",
    name: str | None = "sampled_softmax_loss", seed: int | None = None,
) -> Tensor:  # fmt: skip
    """As `nce_loss`, but the cross entropy of a softmax over the true classes and the candidates."""
    logits, targets = _compute_sampled_logits(**locals())
    return softmax_cross_entropy_with_logits_v2(array.stop_gradient(targets, name="labels_stop_gradient"), logits)
