"""`tf.layers`: each layer as a class, and as a function that makes one and calls it."""

from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.layers.base import Layer
from graphjit.library.layers.convolutional import (
    Conv1D,
    Conv2D,
    Conv2DTranspose,
    Conv3D,
    Conv3DTranspose,
    SeparableConv1D,
    SeparableConv2D,
    conv1d,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    separable_conv1d,
    separable_conv2d,
)
from graphjit.library.layers.core import Dense, Dropout, Flatten, dense, dropout, flatten
from graphjit.library.layers.normalization import BatchNormalization, batch_normalization
from graphjit.library.layers.pooling import (
    AveragePooling1D,
    AveragePooling2D,
    AveragePooling3D,
    MaxPooling1D,
    MaxPooling2D,
    MaxPooling3D,
    average_pooling1d,
    average_pooling2d,
    average_pooling3d,
    max_pooling1d,
    max_pooling2d,
    max_pooling3d,
)
