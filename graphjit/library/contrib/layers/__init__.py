"""`tf.contrib.layers`: layers as functions that `arg_scope` can give defaults to, initializers and regularizers."""

from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.batch_normalization import batch_norm
from graphjit.library.contrib.layers.convolutional import (
    avg_pool2d,
    avg_pool3d,
    convolution,
    convolution1d,
    convolution2d,
    convolution2d_transpose,
    convolution3d,
    convolution3d_transpose,
    max_pool2d,
    max_pool3d,
    pool,
    separable_convolution2d,
)
from graphjit.library.contrib.layers.core import (
    bias_add,
    dropout,
    elu,
    flatten,
    fully_connected,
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
from graphjit.library.contrib.layers.encoders import embed_sequence, embedding_lookup_unique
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

conv1d, conv2d, conv3d = convolution1d, convolution2d, convolution3d
conv2d_transpose, conv3d_transpose = convolution2d_transpose, convolution3d_transpose
separable_conv2d = separable_convolution2d
