"""What TensorFlow 1.14 cannot do on a CPU, and so cannot record, and the plans that convolutions compile to."""

import itertools

import numpy as np
import pytest

import graphjit as tf


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape)


def by_definition(x, kernel, dy, strides, dilations):
    """A SAME convolution and both of its gradients, a tap at a time."""
    space, window = x.shape[1:-1], kernel.shape[:-2]
    counts = [-(-size // stride) for size, stride in zip(space, strides)]
    excess = [
        max((n - 1) * s + (k - 1) * d + 1 - size, 0)
        for n, s, k, d, size in zip(counts, strides, window, dilations, space)
    ]
    padded = np.pad(x, [(0, 0), *[(e // 2, e - e // 2) for e in excess], (0, 0)])
    y, dx, dk = 0, np.zeros_like(padded), np.zeros_like(kernel)
    for tap in itertools.product(*map(range, window)):
        under = (
            slice(None),
            *[slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, n, s in zip(tap, dilations, counts, strides)],
        )
        y = y + padded[under] @ kernel[tap]
        dx[under] += dy @ kernel[tap].T
        dk[tap] = padded[under].reshape(-1, x.shape[-1]).T @ dy.reshape(-1, dy.shape[-1])
    return y, dx[(slice(None), *[slice(e // 2, e // 2 + size) for e, size in zip(excess, space)])], dk


@pytest.mark.parametrize(
    "channels, window, strides, dilations",
    [
        (8, (3, 2), (1, 1), (2, 3)),
        (8, (3, 3), (2, 1), (1, 2)),
        (2, (3, 2), (2, 3), (3, 2)),
        (8, (2, 1, 3), (1, 2, 2), (2, 1, 1)),
    ],
)
def test_dilated_convolutions_have_gradients_at_any_size(session, channels, window, strides, dilations):
    rank, kernel = len(window), values(*window, channels, 2)
    x, k = tf.placeholder(tf.float64, [None] * (rank + 1) + [channels]), tf.Variable(kernel)
    y = (tf.nn.conv2d if rank == 2 else tf.nn.conv3d)(x, k, strides, "SAME", dilations=dilations)
    dy = tf.placeholder(tf.float64, y.shape)
    fetches = [y, *tf.gradients(y, [x, k], dy)]
    session.run(k.initializer)
    for batch, space in ((2, (5, 6, 4)), (3, (8, 7, 3)), (0, (4, 4, 4))):
        image = values(batch, *space[:rank], channels, seed=1)
        upstream = values(batch, *[-(-size // stride) for size, stride in zip(space, strides)], 2, seed=2)
        expected = by_definition(image, kernel, upstream, strides, dilations)
        for found, wanted in zip(session.run(fetches, {x: image, dy: upstream}), expected):
            np.testing.assert_allclose(found, wanted, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, f: tf.nn.conv2d(x, values(3, 2, 3, 2), [2, 1], "SAME", data_format=f),
        lambda x, f: tf.nn.convolution(x, values(2, 2, 3, 2), "SAME", dilation_rate=[2, 3], data_format=f),
        lambda x, f: tf.nn.depthwise_conv2d(x, values(2, 3, 3, 2), 2, "VALID", data_format=f),
        lambda x, f: tf.nn.max_pool(x, [3, 2], 2, "SAME", f),
        lambda x, f: tf.nn.avg_pool(x, [3, 2], [1, 2], "SAME", f),
        lambda x, f: tf.layers.conv2d_transpose(
            x, 2, 3, (2, 1), data_format="channels_last" if f == "NHWC" else "channels_first", name="up",
            kernel_initializer=tf.random_normal_initializer(seed=1), bias_initializer="ones", reuse=tf.AUTO_REUSE,
        ),
    ],
)  # fmt: skip
def test_channels_first_gives_the_same_numbers(session, function):
    x = tf.placeholder(tf.float64, [None, 5, 4, 3])
    last = function(x, "NHWC")
    first = tf.transpose(function(tf.transpose(x, [0, 3, 1, 2]), "NCHW"), [0, 2, 3, 1])
    assert first.shape.as_list() == last.shape.as_list()
    session.run(tf.global_variables_initializer())
    results = session.run([[y, *tf.gradients(y * y, x)] for y in (first, last)], {x: values(2, 5, 4, 3)})
    for found, wanted in zip(*results):
        np.testing.assert_allclose(found, wanted, atol=1e-12, strict=True)


def test_a_strided_transpose_multiplies_no_inserted_zeros(session):
    y = np.zeros((1, 3, 3, 1))
    y[0, 1, 1] = np.inf
    x = session.run(tf.nn.conv2d_transpose(y, np.ones((3, 3, 8, 1)), [1, 7, 7, 8], 2, "VALID"))
    expected = np.zeros_like(x)
    expected[0, 2:5, 2:5] = np.inf
    np.testing.assert_array_equal(x, expected)


def test_a_training_step_needs_one_plan_for_all_batch_sizes_and_no_host_call(session):
    x = tf.placeholder(tf.float32, [None, 8, 8, 1])
    hidden = tf.layers.max_pooling2d(tf.layers.conv2d(x, 8, 3, padding="same", activation=tf.nn.relu), 2, 2)
    logits = tf.layers.dense(tf.layers.flatten(tf.layers.conv2d(hidden, 4, 3, 2, "same")), 2)
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.nn.l2_loss(logits))
    session.run(tf.global_variables_initializer())
    before = session.stats.plans
    for batch in (4, 2, 9):
        session.run(step, {x: values(batch, 8, 8, 1)})
    assert session.stats.plans == before + 1
    assert not session.explain(step, {x: values(4, 8, 8, 1)}).host_ops
