"""What the programs share. TensorFlow 2 has no tf.contrib, so its layers are here as the ops that they add."""

from __future__ import annotations

from typing import Any, List, Tuple

import numpy as np
import tensorflow.compat.v1 as tf

Program = Tuple[List[Any], List[Any]]  # the placeholders and the fetches
CHANNELS = {"NHWC": "channels_last", "NCHW": "channels_first"}


def in_layout(images: Any, layout: str) -> Any:
    """Images are always fed with their channels last."""
    return tf.transpose(images, [0, 3, 1, 2]) if layout == "NCHW" else images


def spatial_axes(layout: str) -> list[int]:
    return [layout.index("H"), layout.index("W")]


def window(size: int, layout: str) -> list[int]:
    return [size if axis in "HW" else 1 for axis in layout]


def pad_for(x: Any, size: int, layout: str) -> Any:
    """ResNets pad by hand before a strided convolution, so that the padding does not depend on the image's size."""
    return tf.pad(x, [[size // 2] * 2 if axis in "HW" else [0, 0] for axis in layout])


def frozen_batch_norm(x: Any, layout: str, epsilon: float) -> Any:
    shape = [int(x.shape[layout.index("C")])]
    with tf.variable_scope("BatchNorm"):
        gamma, beta = (tf.get_variable(name, shape) for name in ("gamma", "beta"))
        mean, variance = (tf.get_variable(name, shape, trainable=False) for name in ("moving_mean", "moving_variance"))
        return tf.nn.fused_batch_norm(x, gamma, beta, mean, variance, epsilon, layout, is_training=False)[0]


def gelu(x: Any) -> Any:
    return x * (0.5 * (1.0 + tf.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * tf.pow(x, 3)))))


def dimensions(x: Any) -> list[Any]:
    """Each as a number where the graph knows it, and otherwise as a tensor."""
    known = x.shape.as_list()
    found = tf.shape(x) if None in known else known
    return [found[axis] if size is None else size for axis, size in enumerate(known)]
