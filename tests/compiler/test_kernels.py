"""Kernels at sizes that take several blocks and tasks, at each vector width, against NumPy."""

import itertools

import numpy as np
import pytest

import graphjit as tf
from tests.compiler.guard_zones import fenced


@pytest.fixture(params=[128, 256, 512])
def run(request, monkeypatch):
    """Runs a function of fed arrays on one thread and on five, which must agree bit for bit."""
    monkeypatch.setenv("GRAPHJIT_VECTOR_BITS", str(request.param))

    def run(function, *values, static=False):
        inputs = [tf.placeholder(x.dtype, x.shape if static else [None] * x.ndim) for x in values]
        fetches, results = function(*inputs), []
        for threads in ("1", "5"):
            monkeypatch.setenv("GRAPHJIT_THREADS", threads)
            with tf.Session() as session:
                results.append(session.run(fetches, dict(zip(inputs, map(fenced, values)))))
        np.testing.assert_equal(*results)
        return results[0]

    return run


def whole(*shape, dtype=np.float32, seed=0):
    """Small integers, whose sums and products are exact."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


@pytest.mark.parametrize(
    ("m", "k", "n", "dtype", "static"),
    [(301, 530, 277, "f4", False), (7, 19, 601, "f4", True), (150, 300, 21, "f8", True), (4, 0, 5, "f4", False)],
)
def test_matmul_with_every_transpose_and_an_epilogue(run, m, k, n, dtype, static):
    a, b, bias = whole(m, k, dtype=dtype), whole(k, n, dtype=dtype, seed=1), whole(n, dtype=dtype)
    for flip_a, flip_b in itertools.product([False, True], repeat=2):
        operands = (a.T if flip_a else a).copy(), (b.T if flip_b else b).copy(), bias

        def layer(x, y, z, flip_a=flip_a, flip_b=flip_b):
            return tf.nn.relu(tf.matmul(x, y, flip_a, flip_b) + z)

        np.testing.assert_array_equal(run(layer, *operands, static=static), np.maximum(a @ b + bias, 0))


def test_batched_matmul_of_strided_views(run):
    a, b = whole(3, 41, 5, 30), whole(5, 60, 34, seed=1)
    got = run(lambda x, y: tf.matmul(tf.transpose(x, [0, 2, 1, 3]), y[:, ::-2, ::2]), a, b, static=True)
    np.testing.assert_array_equal(got, a.transpose(0, 2, 1, 3) @ b[:, ::-2, ::2])


@pytest.mark.parametrize("static", [False, True])
def test_reductions_along_every_set_of_axes(run, static):
    x = whole(37, 70, 101)
    choices = [(0,), (1,), (2,), (0, 2), (0, 1), (0, 1, 2)]
    got = run(lambda x: [(tf.reduce_sum(x, axes), tf.reduce_max(x, axes)) for axes in choices], x, static=static)
    np.testing.assert_equal(got, [(x.sum(axes), x.max(axes)) for axes in choices])


def test_long_sums_are_accurate_and_keep_nan(run):
    x = np.full((3, 1_000_003), 0.1, np.float32)
    x[2, 77] = np.nan
    sums, columns, maxima = run(lambda x: [tf.reduce_sum(x, 1), tf.reduce_sum(x, 0), tf.reduce_max(x, 1)], x)
    np.testing.assert_allclose(sums, [100_000.3, 100_000.3, np.nan], rtol=1e-6)
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(columns)), [77])
    np.testing.assert_array_equal(maxima, x[:, 77])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "i8", "f2", "f8"])
def test_every_dtype_through_tails_and_masks(run, dtype):
    x = np.abs(whole(45, 67)).astype(dtype)
    got = run(lambda x: tf.where(x > 1, x * x, tf.pad(x, [[0, 0], [1, 0]])[:, :-1]), x)
    np.testing.assert_array_equal(got, np.where(x > 1, x * x, np.pad(x, [[0, 0], [1, 0]])[:, :-1]), strict=True)


def test_top_k_is_a_stable_sort(run):
    x = whole(40, 500)
    got = run(lambda x: [tf.nn.top_k(x, k)[1] for k in (1, 7, 500)], x)
    np.testing.assert_equal(got, [np.argsort(-x, kind="stable")[:, :k] for k in (1, 7, 500)])


def test_the_lowest_integer_divided_by_minus_one_wraps(session):
    a, b = tf.placeholder(tf.int32), tf.placeholder(tf.int32)
    assert session.run([a // b, a % b], {a: -(2**31), b: -1}) == [-(2**31), 0]


@pytest.mark.parametrize("dtype", [tf.float16, tf.float32, tf.float64])
@pytest.mark.parametrize("draw", [tf.random_uniform, tf.random_normal, tf.truncated_normal])
def test_compiled_random_streams_equal_the_interpreters(draw, dtype, monkeypatch):
    rows = tf.placeholder(tf.int32, [])
    x, results = draw([rows, 333], dtype=dtype, seed=5), []
    for interpret in "01":
        monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
        with tf.Session() as session:
            results.append(np.concatenate([session.run(x, {rows: count}) for count in (31, 0, 2)]))
    np.testing.assert_allclose(*results, atol=8 * np.finfo(dtype.as_numpy_dtype).eps, rtol=0)


@pytest.mark.parametrize("channels", [3, 18, 27])
def test_windows_that_end_inside_a_wide_vector(run, channels):
    images, kernel = whole(2, 6, 5, channels), whole(3, 3, channels, 7, seed=1)
    got = run(lambda x, w: tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME"), images, kernel, static=True)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(images, [[0, 0], [1, 1], [1, 1], [0, 0]]), (3, 3), (1, 2))
    np.testing.assert_array_equal(got, np.einsum("nyxcij,ijcf->nyxf", windows, kernel))
