"""`tf.contrib.nn`."""

from graphjit.library.contrib.nn import (
    alpha_dropout,
    deprecated_flipped_sigmoid_cross_entropy_with_logits,
    deprecated_flipped_softmax_cross_entropy_with_logits,
    deprecated_flipped_sparse_softmax_cross_entropy_with_logits,
    sampled_sparse_softmax_loss,
    scaled_softplus,
)
from graphjit.ops.convolution import conv1d_transpose
from graphjit.ops.nn.selection import nth_element
from graphjit.tf._namespace import publish

__all__ = [
    "alpha_dropout", "conv1d_transpose", "deprecated_flipped_sigmoid_cross_entropy_with_logits",
    "deprecated_flipped_softmax_cross_entropy_with_logits",
    "deprecated_flipped_sparse_softmax_cross_entropy_with_logits", "nth_element", "sampled_sparse_softmax_loss",
    "scaled_softplus",
]  # fmt: skip

publish(__name__)
