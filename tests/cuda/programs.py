"""One small program for each primitive and kind of fusion. Each gives its fetches, and is run for two steps."""

import numpy as np

import graphjit as tf
from tests.cuda import devices

PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


class Inputs:
    """Makes fed tensors of small multiples of a half, whose sums and products are exact in any order."""

    def __init__(self):
        self.feeds, self.random = {}, np.random.default_rng(0)

    def values(self, *shape, dtype=np.float32):
        return (self.random.integers(-4, 5, shape) / 2).astype(dtype)

    def __call__(self, *shape, dtype=np.float32, static=False):
        return self.feed(self.values(*shape, dtype=dtype), static)

    def feed(self, value, static=False):
        value = np.asarray(value)
        x = tf.placeholder(value.dtype, value.shape if static or not value.ndim else [None, *value.shape[1:]])
        self.feeds[x] = value
        return x


@program
def elementwise(fed):
    x = fed(9, 37)
    return tf.tanh(x * 0.1 + fed(37)) * tf.sigmoid(x) / (1 + tf.exp(-x))


@program
def movement(fed):
    x = fed(5, 6, 7)
    return tf.pad(tf.concat([tf.transpose(x, [0, 2, 1])[:, ::-2], fed(5, 2, 6)], 1), [[1, 0], [0, 2], [1, 1]])


@program
def indices_and_sizes(fed):
    x = fed(11, 3)
    return tf.range(tf.shape(x)[0])[:, None] * tf.shape(x)


@program
def row_reduction(fed):
    x = fed(5, 300)
    return tf.reduce_sum(x, 1), tf.reduce_max(x, 1), tf.reduce_any(x > 1.5, 1), tf.argmin(x, 1)


@program
def column_reduction(fed):
    return tf.reduce_sum(fed(290, 35), 0)


@program
def full_reduction_in_parts(fed):
    x = fed(8300)
    return tf.reduce_mean(x), tf.reduce_min(x)


@program
def softmax(fed):
    return tf.nn.softmax(fed(19, 10) * 3)


@program
def layer_norm(fed):
    x = tf.nn.relu(fed(3, 130)) * fed(130)
    mean, variance = tf.nn.moments(x, [1], keep_dims=True)
    return (x - mean) * tf.rsqrt(variance + 1e-3)


@program
def rows_too_long_for_shared_memory(fed):
    return tf.nn.softmax(tf.tanh(fed(1, 6200, dtype=np.float64)))


@program
def matmul_with_an_epilogue(fed):
    return tf.nn.relu(tf.matmul(fed(35, 18), fed(18, 67, static=True)) + fed(67, static=True))


@program
def batched_transposed_matmul(fed):
    return tf.matmul(fed(2, 9, 13, dtype=np.float64), fed(2, 6, 9, dtype=np.float64), True, True)


@program
def matmul_with_whole_rows(fed):
    return tf.nn.log_softmax(tf.matmul(fed(21, 5), fed(5, 70, static=True)))


@program
def deep_matmul_that_updates_a_variable(fed):
    w = tf.Variable(fed.values(3, 5))
    return w.assign_sub(0.5 * tf.matmul(fed(530, 3), fed(530, 5), transpose_a=True))


@program
def convolution(fed):
    images, filters = fed(2, 5, 4, 2), fed(3, 3, 2, 3, static=True)
    y = tf.nn.relu(tf.nn.conv2d(images, filters, [1, 1, 1, 1], "SAME") + 1)
    return y, tf.gradients(y, filters)


@program
def gather(fed):
    return tf.gather(fed(7, 5), fed.feed([6, 0, 3, 3])) + 1


@program
def scatter(fed):
    table = tf.Variable(fed.values(6, 5))
    return tf.scatter_add(table, fed.feed(fed.random.integers(0, 6, 40)), fed(40, 5))


@program
def scan(fed):
    return tf.cumsum(fed(3, 300), 1), tf.cumsum(fed(7, 40), 0, exclusive=True, reverse=True)


@program
def top_k(fed):
    return tuple(tf.nn.top_k(fed(4, 30), 7))


@program
def philox(fed):
    return tf.random_uniform([5, 7], seed=1), tf.random_normal([9], seed=2)


@program
def check(fed):
    x = fed(33)
    with tf.control_dependencies([tf.assert_less(x, 5.0)]):
        return x + 1


@program
def size_from_data(fed):
    x = fed(50)
    return tf.boolean_mask(x, x > 0) * 2


@program
def half_precision(fed):
    x = fed(3, 9, dtype=np.float16)
    return tf.reduce_sum(x * x + 0.1, 1)


@program
def depthwise_and_transposed_convolutions(fed):
    images, strides = fed(1, 4, 3, 2, static=True), [1, 2, 2, 1]
    y = tf.nn.depthwise_conv2d(images, fed(2, 2, 2, 2, static=True), [1, 1, 1, 1], "SAME")
    return tf.nn.conv2d_transpose(y, fed(2, 2, 1, 4, static=True), [1, 8, 6, 1], strides)


@program
def attention(fed):
    return tf.matmul(tf.nn.softmax(tf.matmul(fed(2, 5, 3), fed(2, 6, 3), transpose_b=True)), fed(2, 6, 4))


@program
def complex_numbers_and_bfloat16(fed):
    z, narrow = tf.complex(fed(7), fed(7)), tf.cast(fed(7) * 1.1, tf.bfloat16)
    return z * tf.conj(z[::-1]), tf.cast(narrow * narrow, tf.float32)


@program
def routines_that_run_on_the_host(fed):
    values, places = tf.unique(fed(12, static=True))
    return values, tf.strings.to_hash_bucket_fast(tf.as_string(places), 7) + 1


def run(name):
    with tf.Graph().as_default():
        fed = Inputs()
        fetches = PROGRAMS[name](fed)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            return [session.run(fetches, fed.feeds) for _ in range(2)]


def both(device, build):
    """The results on the device, and on the CPU."""
    fed, results = Inputs(), []
    fetches = build(fed)
    for place in (devices.using(device), devices.on_cpu()):
        with place, tf.Session() as session:
            session.run(tf.global_variables_initializer())
            results.append(session.run(fetches, fed.feeds))
    return results


def assert_close(actual, expected):
    for got, want in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        assert (type(got), got.dtype, got.shape) == (type(want), want.dtype, want.shape)
        tolerance = {"float32": 2e-5, "float64": 1e-12}.get(got.dtype.name, 0)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance / 10)
