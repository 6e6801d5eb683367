"""The rewrites of matrix products give NumPy's values, and the structure that makes them quick."""

import tracemalloc

import numpy as np
import pytest

import graphjit as tf
from tests.compiler import random_networks
from tests.compiler.guard_zones import fenced


def values(*shape):
    return np.random.default_rng(sum(shape)).uniform(-1, 1, shape).astype(np.float32)


@pytest.mark.parametrize("seed", range(20))
def test_random_networks(seed):
    random_networks.check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("bits", [128, 256, 512])
def test_more_random_networks_at_each_vector_width(bits, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_VECTOR_BITS", str(bits))
    for seed in range(bits, bits + 40):
        random_networks.check(seed)


@pytest.mark.parametrize("flips", [(False, False), (False, True), (True, False)])
@pytest.mark.parametrize(
    ("m", "k", "n"), [(1, 700, 600), (600, 700, 1), (3, 1100, 1030), (900, 1100, 4), (7, 9000, 10), (21, 1003, 9)]
)
def test_skinny_products(session, m, k, n, flips):
    a, b = values(m, k), values(k, n)
    fed = [fenced(np.ascontiguousarray(x.T) if flip else x) for x, flip in zip((a, b), flips)]
    x, y = (tf.placeholder(tf.float32, value.shape) for value in fed)
    result = session.run(tf.matmul(x, y, *flips) + 1, dict(zip((x, y), fed)))
    np.testing.assert_allclose(result, a.astype(float) @ b + 1, atol=2e-4)


def test_a_product_with_one_column_broadcasts_in_its_epilogue(session):
    x, a, w = tf.placeholder(tf.float32, [None, 256]), values(40, 256), values(256, 1)
    score = tf.sigmoid(tf.matmul(x, w))
    want = 1 / (1 + np.exp(-a @ w))
    np.testing.assert_allclose(session.run((score - 1) * x, {x: a}), (want - 1) * a, atol=1e-5)


def products(session, fetches):
    return [kernel.source for kernel in session.explain(fetches).kernels if " @ " in kernel.source]


def test_an_unrolled_recurrence_packs_its_weights_once_and_has_one_product_for_their_gradient(session):
    w, state = tf.Variable(values(48, 48)), tf.placeholder(tf.float32, [8, 48])
    for _ in range(10):
        state = tf.tanh(tf.matmul(state, w, transpose_b=True))
    found = products(session, tf.gradients(state, w))
    assert len(found) == 10 + 9 + 1
    assert sum("in panels" in source for source in found) >= 10


def test_only_the_columns_that_are_used_are_made(session):
    x = tf.placeholder(tf.float32, [None, 64])
    (source,) = products(session, tf.matmul(x, tf.Variable(values(64, 96)))[:, 32:] * 2)
    assert "64 columns" in source


def test_many_small_products_run_in_blocks_of_rows(session):
    y = tf.placeholder(tf.float32, [None, 20])
    for _ in range(16):
        y = tf.tanh(tf.matmul(y, tf.Variable(values(20, 20))))
    assert "blocks of feed0.0 rows" in str(session.explain(y))


def test_a_steady_step_allocates_only_its_results(session):
    x = tf.placeholder(tf.float32, [None, 12, 12, 3])
    features = tf.layers.flatten(tf.layers.max_pooling2d(tf.layers.conv2d(x, 16, 3, activation=tf.nn.relu), 2, 2))
    y = tf.layers.dense(features, 50)
    step, feeds = [y, tf.train.AdamOptimizer().minimize(tf.nn.l2_loss(y))], {x: values(256, 12, 12, 3)}
    session.run(tf.global_variables_initializer())
    result_bytes = session.run(step, feeds)[0].nbytes
    tracemalloc.start()
    try:
        session.run(step, feeds)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result_bytes <= peak < result_bytes + 2000


@pytest.mark.parametrize(("depth", "columns", "is_trained"), [(700, 777, False), (523, 300, True)])
def test_few_rows_share_out_the_depth_in_the_same_plan(session, depth, columns, is_trained):
    random = np.random.default_rng(0)
    weights = random.integers(-3, 4, (depth, columns)).astype(np.float32)
    x, w = tf.placeholder(tf.float32, [None, depth]), tf.Variable(weights)
    y = tf.nn.relu(x @ w + 1)
    fetches = [y, tf.assign(w, -w).op] if is_trained else [y]
    session.run(w.initializer)
    for rows in (1, 2, 3, 0, 65, 66, 1):
        batch = random.integers(-3, 4, (rows, depth)).astype(np.float32)
        np.testing.assert_array_equal(session.run(fetches, {x: batch})[0], np.maximum(batch @ weights + 1, 0))
        weights = -weights if is_trained else weights
    assert session.stats.plans == 2  # with the initializer's
    assert any("split depth" in kernel.source for kernel in session.explain(fetches).kernels)
