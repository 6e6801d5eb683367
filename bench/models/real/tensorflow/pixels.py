"""Convolutional networks without batch norm: the Atari Q-network and a U-Net."""

from __future__ import annotations

from typing import Any

import tensorflow.compat.v1 as tf

from ..workloads import ACTIONS, DISCOUNT, RMSPROP_DECAY, RMSPROP_EPSILON, atari_layers
from .layers import CHANNELS, Program, in_layout


def _q_values(scope: str, frames: Any, width: int, layout: str) -> Any:
    with tf.variable_scope(scope):
        x = in_layout(tf.cast(frames, tf.float32) / 255.0, layout)
        for number, sizes in enumerate(atari_layers(width)):
            x = tf.layers.conv2d(x, *sizes, data_format=CHANNELS[layout], activation=tf.nn.relu, name=f"conv{number}")
        x = tf.layers.dense(tf.layers.flatten(x), 16 * width, tf.nn.relu, name="hidden")
        return tf.layers.dense(x, ACTIONS, name="values")


def dqn(side: int, width: int, layout: str) -> Program:
    frames = tf.placeholder(tf.uint8, [None, side, side, 4])
    return [frames], [_q_values("online", frames, width, layout)]


def dqn_training(side: int, width: int, layout: str, rate: float) -> Program:
    before, after = (tf.placeholder(tf.uint8, [None, side, side, 4]) for _ in range(2))
    actions, rewards, ended = (tf.placeholder(dtype, [None]) for dtype in (tf.int32, tf.float32, tf.float32))
    chosen = tf.reduce_sum(_q_values("online", before, width, layout) * tf.one_hot(actions, ACTIONS), 1)
    target = rewards + DISCOUNT * (1.0 - ended) * tf.reduce_max(_q_values("target", after, width, layout), 1)
    loss = tf.losses.huber_loss(tf.stop_gradient(target), chosen)
    optimizer = tf.train.RMSPropOptimizer(rate, RMSPROP_DECAY, epsilon=RMSPROP_EPSILON)
    train = optimizer.minimize(loss, var_list=tf.trainable_variables("online"))
    return [before, after, actions, rewards, ended], [loss, train]


def unet(side: int, width: int, levels: int, layout: str, rate: float) -> Program:
    order = CHANNELS[layout]

    def convolve_twice(x: Any, channels: int) -> Any:
        for _ in range(2):
            x = tf.layers.conv2d(x, channels, 3, padding="same", data_format=order, activation=tf.nn.relu)
        return x

    images, masks = (tf.placeholder(tf.float32, [None, side, side, channels]) for channels in (3, 1))
    x, skipped = in_layout(images, layout), []
    for level in range(levels - 1):
        skipped.append(convolve_twice(x, width << level))
        x = tf.layers.max_pooling2d(skipped[-1], 2, 2, data_format=order)
    x = convolve_twice(x, width << levels - 1)
    for level in reversed(range(levels - 1)):
        x = tf.layers.conv2d_transpose(x, width << level, 2, 2, data_format=order)
        x = convolve_twice(tf.concat([skipped[level], x], layout.index("C")), width << level)
    logits = tf.layers.conv2d(x, 1, 1, data_format=order)
    loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=in_layout(masks, layout), logits=logits))
    return [images, masks], [loss, tf.train.AdamOptimizer(rate).minimize(loss)]
