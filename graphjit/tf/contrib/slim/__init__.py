"""`tf.contrib.slim`: contrib's layers, argument scopes and variable helpers in one namespace, with a training loop."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.framework.arguments import (
    add_arg_scope,
    arg_scope,
    arg_scope_func_key,
    arg_scoped_arguments,
    current_arg_scope,
    has_arg_scope,
)
from graphjit.library.contrib.framework.restoring import (
    assign_from_checkpoint,
    assign_from_checkpoint_fn,
    assign_from_values,
    assign_from_values_fn,
)
from graphjit.library.contrib.framework.variables import (
    add_model_variable,
    assert_or_get_global_step,
    filter_variables,
    get_local_variables,
    get_model_variables,
    get_trainable_variables,
    get_unique_variable,
    get_variable_full_name,
    get_variables,
    get_variables_by_name,
    get_variables_by_suffix,
    get_variables_to_restore,
    global_variable,
    local_variable,
    model_variable,
    variable,
)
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
from graphjit.library.contrib.layers.optimizers import (
    OPTIMIZER_CLS_NAMES,
    OPTIMIZER_SUMMARIES,
    adaptive_clipping_fn,
    optimize_loss,
)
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
from graphjit.library.train.steps import (
    assert_global_step,
    create_global_step,
    get_global_step,
    get_or_create_global_step,
)
from graphjit.tf._namespace import publish
from graphjit.tf.contrib import layers, losses, metrics

if TYPE_CHECKING:
    from graphjit.tf.contrib.slim import (
        data_decoder,
        data_provider,
        dataset,
        dataset_data_provider,
        evaluation,
        learning,
        model_analyzer,
        nets,
        parallel_reader,
        prefetch_queue,
        queues,
        summaries,
        tfexample_decoder,
    )

__all__ = [
    "GDN", "OPTIMIZER_CLS_NAMES", "OPTIMIZER_SUMMARIES", "RevBlock", "adaptive_clipping_fn", "add_arg_scope",
    "add_model_variable", "apply_regularization", "arg_scope", "arg_scope_func_key", "arg_scoped_arguments",
    "assert_global_step", "assert_or_get_global_step", "assign_from_checkpoint", "assign_from_checkpoint_fn",
    "assign_from_values", "assign_from_values_fn", "avg_pool2d", "avg_pool3d", "batch_norm", "bias_add", "bow_encoder",
    "conv1d", "conv2d", "conv2d_in_plane", "conv2d_transpose", "conv3d", "conv3d_transpose", "convolution",
    "convolution1d", "convolution2d", "convolution2d_in_plane", "convolution2d_transpose", "convolution3d",
    "convolution3d_transpose", "create_global_step", "current_arg_scope", "data_decoder", "data_provider", "dataset",
    "dataset_data_provider", "dense_to_sparse", "dropout", "elu", "embed_sequence", "embedding_lookup_unique",
    "evaluation", "filter_variables", "flatten", "fully_connected", "gdn", "get_global_step", "get_local_variables",
    "get_model_variables", "get_or_create_global_step", "get_trainable_variables", "get_unique_variable",
    "get_variable_full_name", "get_variables", "get_variables_by_name", "get_variables_by_suffix",
    "get_variables_to_restore", "global_variable", "group_norm", "has_arg_scope", "images_to_sequence", "instance_norm",
    "l1_l2_regularizer", "l1_regularizer", "l2_regularizer", "layer_norm", "layers", "learning",
    "legacy_fully_connected", "legacy_linear", "legacy_relu", "linear", "local_variable", "losses", "max_pool2d",
    "max_pool3d", "maxout", "metrics", "model_analyzer", "model_variable", "nets", "one_hot_encoding", "optimize_loss",
    "parallel_reader", "pool", "prefetch_queue", "queues", "recompute_grad", "relu", "relu6", "repeat", "rev_block",
    "safe_embedding_lookup_sparse", "scale_gradient", "separable_conv2d", "separable_convolution2d",
    "sequence_to_images", "softmax", "spatial_softmax", "stack", "sum_regularizer", "summaries", "summarize_activation",
    "summarize_activations", "summarize_biases", "summarize_collection", "summarize_tensor", "summarize_tensors",
    "summarize_variables", "summarize_weights", "tfexample_decoder", "unit_norm", "variable",
    "variance_scaling_initializer", "xavier_initializer", "xavier_initializer_conv2d",
]  # fmt: skip

publish(__name__)
