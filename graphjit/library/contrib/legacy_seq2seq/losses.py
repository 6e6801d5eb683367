"""Losses over lists of steps, and a model for each bucket of lengths."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, name_scope
from graphjit.library.variables import get_variable_scope, variable_scope
from graphjit.ops import array, math, nn

_LEAST_WEIGHT = 1e-12


def sequence_loss_by_example(
    logits: Any, targets: Any, weights: Any, average_across_timesteps: bool = True, softmax_loss_function: Any = None,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """Each sequence's weighted cross entropy, divided by the sum of its weights if `average_across_timesteps`."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(f"There are {len(logits)} logits, {len(targets)} targets and {len(weights)} weights")

    def loss(scores: Any, labels: Any) -> Tensor:
        if softmax_loss_function is not None:
            return softmax_loss_function(labels=labels, logits=scores)
        return nn.sparse_softmax_cross_entropy_with_logits(labels=array.reshape(labels, [-1]), logits=scores)

    with name_scope(name, "sequence_loss_by_example", [*logits, *targets, *weights]):
        total = math.add_n([loss(scores, labels) * weight for scores, labels, weight in zip(logits, targets, weights)])
        return total / (math.add_n(weights) + _LEAST_WEIGHT) if average_across_timesteps else total


def sequence_loss(
    logits: Any, targets: Any, weights: Any, average_across_timesteps: bool = True, average_across_batch: bool = True,
    softmax_loss_function: Any = None, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The mean of `sequence_loss_by_example`, or else its sum."""
    with name_scope(name, "sequence_loss", [*logits, *targets, *weights]):
        losses = sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
        total = math.reduce_sum(losses)
        return total / math.cast(array.shape(targets[0])[0], total.dtype) if average_across_batch else total


def model_with_buckets(
    encoder_inputs: Any, decoder_inputs: Any, targets: Any, weights: Any, buckets: Any, seq2seq: Callable[..., Any],
    softmax_loss_function: Any = None, per_example_loss: bool = False, name: str | None = None,
) -> tuple[list[Any], list[Tensor]]:  # fmt: skip
    """The outputs and the loss of `seq2seq` for each bucket, an (input length, output length). They share variables."""
    most_in, most_out = buckets[-1]
    if len(encoder_inputs) < most_in or min(len(targets), len(weights)) < most_out:
        raise ValueError(f"The encoder's inputs, the targets or the weights are too few for the bucket {buckets[-1]}")
    loss: Any = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs, losses = [], []
    with name_scope(name, "model_with_buckets", [*encoder_inputs, *decoder_inputs, *targets, *weights]):
        for k, (inward, outward) in enumerate(buckets):
            with variable_scope(get_variable_scope(), reuse=k > 0):
                outputs.append(seq2seq(encoder_inputs[:inward], decoder_inputs[:outward])[0])
                steps = outputs[-1], targets[:outward], weights[:outward]
                losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses
