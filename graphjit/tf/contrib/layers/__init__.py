"""`tf.contrib.layers`: layers as functions that `arg_scope` can give defaults to, initializers and regularizers."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.layers.batch_normalization import batch_norm
from graphjit.library.contrib.layers.convolutional import (
    avg_pool2d,
    avg_pool3d,
    convolution,
    convolution1d,
    convolution2d,
    convolution2d_in_plane,
    convolution2d_transpose,
    convolution3d,
    convolution3d_transpose,
    max_pool2d,
    max_pool3d,
    pool,
    separable_convolution2d,
)
from graphjit.library.contrib.layers.convolutional import convolution1d as conv1d
from graphjit.library.contrib.layers.convolutional import convolution2d as conv2d
from graphjit.library.contrib.layers.convolutional import convolution2d_in_plane as conv2d_in_plane
from graphjit.library.contrib.layers.convolutional import convolution2d_transpose as conv2d_transpose
from graphjit.library.contrib.layers.convolutional import convolution3d as conv3d
from graphjit.library.contrib.layers.convolutional import convolution3d_transpose as conv3d_transpose
from graphjit.library.contrib.layers.convolutional import separable_convolution2d as separable_conv2d
from graphjit.library.contrib.layers.core import (
    bias_add,
    dense_to_sparse,
    dropout,
    elu,
    flatten,
    fully_connected,
    legacy_fully_connected,
    legacy_linear,
    legacy_relu,
    linear,
    maxout,
    one_hot_encoding,
    relu,
    relu6,
    repeat,
    softmax,
    spatial_softmax,
    stack,
)
from graphjit.library.contrib.layers.divisive import GDN, gdn
from graphjit.library.contrib.layers.encoders import (
    bow_encoder,
    embed_sequence,
    embedding_lookup_unique,
    safe_embedding_lookup_sparse,
)
from graphjit.library.contrib.layers.initializers import (
    variance_scaling_initializer,
    xavier_initializer,
    xavier_initializer_conv2d,
)
from graphjit.library.contrib.layers.normalization import group_norm, instance_norm, layer_norm, unit_norm
from graphjit.library.contrib.layers.optimizers import OPTIMIZER_CLS_NAMES, OPTIMIZER_SUMMARIES, optimize_loss
from graphjit.library.contrib.layers.regularizers import (
    apply_regularization,
    l1_l2_regularizer,
    l1_regularizer,
    l2_regularizer,
    sum_regularizer,
)
from graphjit.library.contrib.layers.reshaping import images_to_sequence, scale_gradient, sequence_to_images
from graphjit.library.contrib.layers.reversible import RevBlock, recompute_grad, rev_block
from graphjit.library.contrib.layers.summaries import (
    summarize_activation,
    summarize_activations,
    summarize_biases,
    summarize_collection,
    summarize_tensor,
    summarize_tensors,
    summarize_variables,
    summarize_weights,
)
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.layers import summaries

__all__ = [
    "GDN", "OPTIMIZER_CLS_NAMES", "OPTIMIZER_SUMMARIES", "RevBlock", "apply_regularization", "avg_pool2d", "avg_pool3d",
    "batch_norm", "bias_add", "bow_encoder", "conv1d", "conv2d", "conv2d_in_plane", "conv2d_transpose", "conv3d",
    "conv3d_transpose", "convolution", "convolution1d", "convolution2d", "convolution2d_in_plane",
    "convolution2d_transpose", "convolution3d", "convolution3d_transpose", "dense_to_sparse", "dropout", "elu",
    "embed_sequence", "embedding_lookup_unique", "flatten", "fully_connected", "gdn", "group_norm",
    "images_to_sequence", "instance_norm", "l1_l2_regularizer", "l1_regularizer", "l2_regularizer", "layer_norm",
    "legacy_fully_connected", "legacy_linear", "legacy_relu", "linear", "max_pool2d", "max_pool3d", "maxout",
    "one_hot_encoding", "optimize_loss", "pool", "recompute_grad", "relu", "relu6", "repeat", "rev_block",
    "safe_embedding_lookup_sparse", "scale_gradient", "separable_conv2d", "separable_convolution2d",
    "sequence_to_images", "softmax", "spatial_softmax", "stack", "sum_regularizer", "summaries", "summarize_activation",
    "summarize_activations", "summarize_biases", "summarize_collection", "summarize_tensor", "summarize_tensors",
    "summarize_variables", "summarize_weights", "unit_norm", "variance_scaling_initializer", "xavier_initializer",
    "xavier_initializer_conv2d",
]  # fmt: skip

publish(__name__)
