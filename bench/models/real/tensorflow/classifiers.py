"""Image classifiers: ResNet-50 and MobileNet in slim's manner, and ResNet-20 from tf.layers."""

from __future__ import annotations

import functools
from typing import Any

import tensorflow.compat.v1 as tf

from ..workloads import BATCH_NORM_EPSILON, BATCH_NORM_MOMENTUM, MOMENTUM, RESNET20_DECAY
from .layers import CHANNELS, Program, frozen_batch_norm, in_layout, pad_for, spatial_axes, window

_MOBILENET_EPSILON = 1e-3
# Each block's channels as a multiple of the first layer's, and its stride.
_MOBILENET_BLOCKS = [(2, 1), (4, 2), (4, 1), (8, 2), (8, 1), (16, 2), *[(16, 1)] * 5, (32, 2), (32, 1)]


def _convolve(x: Any, channels: int, size: int, stride: int, layout: str, padding: str = "SAME") -> Any:
    filters = tf.get_variable("weights", [size, size, int(x.shape[layout.index("C")]), channels])
    return tf.nn.conv2d(x, filters, window(stride, layout), padding, data_format=layout)


def _logits(pooled: Any, classes: int, layout: str) -> Any:
    with tf.variable_scope("logits"):
        x = tf.nn.bias_add(_convolve(pooled, classes, 1, 1, layout), tf.get_variable("biases", [classes]), layout)
    return tf.squeeze(x, spatial_axes(layout))


def resnet50(side: int, width: int, layout: str) -> Program:
    def layer(name: str, x: Any, channels: int, size: int, stride: int = 1) -> Any:
        with tf.variable_scope(name):
            x, padding = (pad_for(x, size, layout), "VALID") if stride > 1 else (x, "SAME")
            return frozen_batch_norm(_convolve(x, channels, size, stride, layout, padding), layout, BATCH_NORM_EPSILON)

    def bottleneck(x: Any, channels: int, stride: int) -> Any:
        shortcut = x
        if int(x.shape[layout.index("C")]) != 4 * channels:
            shortcut = layer("shortcut", x, 4 * channels, 1)
        elif stride > 1:
            shortcut = tf.nn.max_pool(x, window(1, layout), window(stride, layout), "VALID", layout)
        x = tf.nn.relu(layer("conv1", x, channels, 1))
        x = tf.nn.relu(layer("conv2", x, channels, 3, stride))
        return tf.nn.relu(shortcut + layer("conv3", x, 4 * channels, 1))

    images = tf.placeholder(tf.float32, [None, side, side, 3])
    x = tf.nn.relu(layer("conv1", in_layout(images, layout), width, 7, 2))
    x = tf.nn.max_pool(x, window(3, layout), window(2, layout), "SAME", layout)
    for block, units in enumerate([3, 4, 6, 3]):
        for unit in range(1, units + 1):
            with tf.variable_scope(f"block{block + 1}/unit_{unit}"):  # slim strides in a block's last unit
                x = bottleneck(x, width << block, 2 if unit == units and block < 3 else 1)
    return [images], [_logits(tf.reduce_mean(x, spatial_axes(layout), keepdims=True), 1000, layout)]


def mobilenet(side: int, width: int, layout: str) -> Program:
    def activate(x: Any) -> Any:
        return tf.nn.relu6(frozen_batch_norm(x, layout, _MOBILENET_EPSILON))

    images = tf.placeholder(tf.float32, [None, side, side, 3])
    with tf.variable_scope("Conv2d_0"):
        x = activate(_convolve(in_layout(images, layout), width, 3, 2, layout))
    for number, (multiple, stride) in enumerate(_MOBILENET_BLOCKS, 1):
        with tf.variable_scope(f"Conv2d_{number}_depthwise"):
            filters = tf.get_variable("depthwise_weights", [3, 3, int(x.shape[layout.index("C")]), 1])
            x = activate(tf.nn.depthwise_conv2d(x, filters, window(stride, layout), "SAME", data_format=layout))
        with tf.variable_scope(f"Conv2d_{number}_pointwise"):
            x = activate(_convolve(x, multiple * width, 1, 1, layout))
    pooled = tf.nn.avg_pool(x, window(int(x.shape[2]), layout), window(2, layout), "VALID", layout)
    return [images], [_logits(pooled, 1001, layout)]


def resnet20(side: int, width: int, blocks: int, layout: str, rate: float) -> Program:
    convolve = functools.partial(tf.layers.conv2d, use_bias=False, data_format=CHANNELS[layout])

    def layer(name: str, x: Any, channels: int, size: int, stride: int = 1) -> Any:
        x, padding = (pad_for(x, size, layout), "valid") if stride > 1 and size > 1 else (x, "same")
        x = convolve(x, channels, size, stride, padding, name=name)
        return tf.layers.batch_normalization(
            x, layout.index("C"), BATCH_NORM_MOMENTUM, BATCH_NORM_EPSILON, training=True, name=f"{name}_norm"
        )

    images, labels = tf.placeholder(tf.float32, [None, side, side, 3]), tf.placeholder(tf.int32, [None])
    x = tf.nn.relu(layer("first", in_layout(images, layout), width, 3))
    for stage in range(3):
        for block in range(blocks):
            with tf.variable_scope(f"stage{stage}/block{block}"):
                channels, stride = width << stage, 2 if stage and not block else 1
                shortcut = layer("shortcut", x, channels, 1, stride) if stride > 1 else x
                x = tf.nn.relu(layer("conv1", x, channels, 3, stride))
                x = tf.nn.relu(layer("conv2", x, channels, 3) + shortcut)
    logits = tf.layers.dense(tf.reduce_mean(x, spatial_axes(layout)), 10, name="logits")
    decay = tf.add_n([tf.nn.l2_loss(x) for x in tf.trainable_variables() if x.op.name.endswith("kernel")])
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits) + RESNET20_DECAY * decay
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train = tf.train.MomentumOptimizer(rate, MOMENTUM).minimize(loss, tf.train.get_or_create_global_step())
    return [images, labels], [loss, train]
