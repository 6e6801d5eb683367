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
from graphjit.library.contrib.layers.feature_column import (
    bucketized_column,
    create_feature_spec_for_parsing,
    crossed_column,
    embedding_column,
    one_hot_column,
    real_valued_column,
    shared_embedding_columns,
    sparse_column_with_hash_bucket,
    sparse_column_with_integerized_feature,
    sparse_column_with_keys,
    sparse_column_with_vocabulary_file,
    weighted_sparse_column,
)
from graphjit.library.contrib.layers.feature_column_ops import (
    check_feature_columns,
    infer_real_valued_columns,
    input_from_feature_columns,
    parse_feature_columns_from_examples,
    transform_features,
    weighted_sum_from_feature_columns,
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
from graphjit.ops.strings.old_crosses import SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.layers import summaries

__all__ = [
    "GDN", "OPTIMIZER_CLS_NAMES", "OPTIMIZER_SUMMARIES", "RevBlock", "SPARSE_FEATURE_CROSS_DEFAULT_HASH_KEY",
    "apply_regularization", "avg_pool2d", "avg_pool3d", "batch_norm", "bias_add", "bow_encoder", "bucketized_column",
    "check_feature_columns", "conv1d", "conv2d", "conv2d_in_plane", "conv2d_transpose", "conv3d", "conv3d_transpose",
    "convolution", "convolution1d", "convolution2d", "convolution2d_in_plane", "convolution2d_transpose",
    "convolution3d", "convolution3d_transpose", "create_feature_spec_for_parsing", "crossed_column", "dense_to_sparse",
    "dropout", "elu", "embed_sequence", "embedding_column", "embedding_lookup_unique", "flatten", "fully_connected",
    "gdn", "group_norm", "images_to_sequence", "infer_real_valued_columns", "input_from_feature_columns",
    "instance_norm", "l1_l2_regularizer", "l1_regularizer", "l2_regularizer", "layer_norm", "legacy_fully_connected",
    "legacy_linear", "legacy_relu", "linear", "max_pool2d", "max_pool3d", "maxout", "one_hot_column",
    "one_hot_encoding", "optimize_loss", "parse_feature_columns_from_examples", "pool", "real_valued_column",
    "recompute_grad", "relu", "relu6", "repeat", "rev_block", "safe_embedding_lookup_sparse", "scale_gradient",
    "separable_conv2d", "separable_convolution2d", "sequence_to_images", "shared_embedding_columns", "softmax",
    "sparse_column_with_hash_bucket", "sparse_column_with_integerized_feature", "sparse_column_with_keys",
    "sparse_column_with_vocabulary_file", "spatial_softmax", "stack", "sum_regularizer", "summaries",
    "summarize_activation", "summarize_activations", "summarize_biases", "summarize_collection", "summarize_tensor",
    "summarize_tensors", "summarize_variables", "summarize_weights", "transform_features", "unit_norm",
    "variance_scaling_initializer", "weighted_sparse_column", "weighted_sum_from_feature_columns", "xavier_initializer",
    "xavier_initializer_conv2d",
]  # fmt: skip

publish(__name__)
