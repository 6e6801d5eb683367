"""`tf.nn`: the parts that neural networks are made of."""

from typing import TYPE_CHECKING

from graphjit.library.ctc import collapse_repeated, ctc_loss_v2, ctc_unique_labels
from graphjit.library.recurrent import (
    bidirectional_dynamic_rnn,
    dynamic_rnn,
    raw_rnn,
    static_bidirectional_rnn,
    static_rnn,
    static_state_saving_rnn,
)
from graphjit.ops.array import depth_to_space, space_to_batch, space_to_depth
from graphjit.ops.convolution import (
    atrous_conv2d,
    atrous_conv2d_transpose,
    avg_pool,
    avg_pool1d,
    avg_pool3d,
    avg_pool_v2,
    conv1d,
    conv1d_transpose,
    conv2d,
    conv2d_backprop_filter,
    conv2d_backprop_input,
    conv2d_transpose,
    conv3d,
    conv3d_backprop_filter,
    conv3d_transpose,
    conv_transpose,
    convolution,
    depthwise_conv2d,
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input,
    depthwise_conv2d_native,
    max_pool,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_pool_v2,
    max_pool_with_argmax,
    pool,
    separable_conv2d,
    with_space_to_batch,
)
from graphjit.ops.convolution import avg_pool as avg_pool2d
from graphjit.ops.convolution import conv3d_backprop_filter as conv3d_backprop_filter_v2
from graphjit.ops.convolution import depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter
from graphjit.ops.convolution import depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input
from graphjit.ops.convolution.fractional import fractional_avg_pool, fractional_max_pool
from graphjit.ops.convolution.morphology import dilation2d, erosion2d
from graphjit.ops.math import in_top_k, l2_loss, l2_normalize, sigmoid, tanh, top_k, zero_fraction
from graphjit.ops.nn import (
    all_candidate_sampler,
    batch_norm_with_global_normalization,
    batch_normalization,
    bias_add,
    compute_accidental_hits,
    crelu,
    dropout,
    elu,
    embedding_lookup,
    fixed_unigram_candidate_sampler,
    leaky_relu,
    learned_unigram_candidate_sampler,
    log_poisson_loss,
    log_softmax,
    log_uniform_candidate_sampler,
    moments,
    nce_loss,
    normalize_moments,
    relu,
    relu6,
    relu_layer,
    sampled_softmax_loss,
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
    uniform_candidate_sampler,
    weighted_cross_entropy_with_logits,
    weighted_moments,
    xw_plus_b,
)
from graphjit.ops.normalization import fused_batch_norm, local_response_normalization
from graphjit.ops.normalization import local_response_normalization as lrn
from graphjit.ops.quantized.arithmetic import quantized_conv2d
from graphjit.ops.quantized.layers import quantized_avg_pool, quantized_max_pool
from graphjit.ops.sparse import embedding_lookup_sparse, safe_embedding_lookup_sparse
from graphjit.ops.speech.ctc_decoders import ctc_beam_search_decoder, ctc_beam_search_decoder_v2, ctc_greedy_decoder
from graphjit.ops.speech.ctc_loss import ctc_loss
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.nn import rnn_cell

__all__ = [
    "all_candidate_sampler", "atrous_conv2d", "atrous_conv2d_transpose", "avg_pool", "avg_pool1d", "avg_pool2d",
    "avg_pool3d", "avg_pool_v2", "batch_norm_with_global_normalization", "batch_normalization", "bias_add",
    "bidirectional_dynamic_rnn", "collapse_repeated", "compute_accidental_hits", "conv1d", "conv1d_transpose", "conv2d",
    "conv2d_backprop_filter", "conv2d_backprop_input", "conv2d_transpose", "conv3d", "conv3d_backprop_filter",
    "conv3d_backprop_filter_v2", "conv3d_transpose", "conv_transpose", "convolution", "crelu",
    "ctc_beam_search_decoder", "ctc_beam_search_decoder_v2", "ctc_greedy_decoder", "ctc_loss", "ctc_loss_v2",
    "ctc_unique_labels", "depth_to_space", "depthwise_conv2d", "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input", "depthwise_conv2d_native", "depthwise_conv2d_native_backprop_filter",
    "depthwise_conv2d_native_backprop_input", "dilation2d", "dropout", "dynamic_rnn", "elu", "embedding_lookup",
    "embedding_lookup_sparse", "erosion2d", "fixed_unigram_candidate_sampler", "fractional_avg_pool",
    "fractional_max_pool", "fused_batch_norm", "in_top_k", "l2_loss", "l2_normalize", "leaky_relu",
    "learned_unigram_candidate_sampler", "local_response_normalization", "log_poisson_loss", "log_softmax",
    "log_uniform_candidate_sampler", "lrn", "max_pool", "max_pool1d", "max_pool2d", "max_pool3d", "max_pool_v2",
    "max_pool_with_argmax", "moments", "nce_loss", "normalize_moments", "pool", "quantized_avg_pool",
    "quantized_conv2d", "quantized_max_pool", "raw_rnn", "relu", "relu6", "relu_layer", "rnn_cell",
    "safe_embedding_lookup_sparse", "sampled_softmax_loss", "selu", "separable_conv2d", "sigmoid",
    "sigmoid_cross_entropy_with_logits", "softmax", "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2", "softplus", "softsign", "space_to_batch", "space_to_depth",
    "sparse_softmax_cross_entropy_with_logits", "static_bidirectional_rnn", "static_rnn", "static_state_saving_rnn",
    "sufficient_statistics", "swish", "tanh", "top_k", "uniform_candidate_sampler",
    "weighted_cross_entropy_with_logits", "weighted_moments", "with_space_to_batch", "xw_plus_b", "zero_fraction",
]  # fmt: skip

publish(__name__)
