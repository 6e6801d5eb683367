"""`tf.nn`: the parts that neural networks are made of."""

from graphjit.ops.array import depth_to_space, space_to_batch, space_to_depth
from graphjit.ops.math import in_top_k, l2_loss, l2_normalize, sigmoid, tanh, top_k, zero_fraction
from graphjit.ops.nn import (
    batch_norm_with_global_normalization,
    batch_normalization,
    bias_add,
    crelu,
    dropout,
    elu,
    embedding_lookup,
    leaky_relu,
    log_poisson_loss,
    log_softmax,
    moments,
    normalize_moments,
    relu,
    relu6,
    relu_layer,
    selu,
    sigmoid_cross_entropy_with_logits,
    softmax,
    softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
    softplus,
    softsign,
    sparse_softmax_cross_entropy_with_logits,
    sufficient_statistics,
    swish,
    weighted_cross_entropy_with_logits,
    weighted_moments,
    xw_plus_b,
)
