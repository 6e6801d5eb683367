"""What fuses, and what compiles again. Speed is guarded by counting kernels, compiles and allocations."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import graphjit as tf


def sample(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def assert_close(got, want):
    np.testing.assert_allclose(got, want, rtol=2e-5, atol=2e-6)


def launches(session, fetches):
    return len(session.explain(fetches).kernels)


def test_a_chain_of_thirty_ops_is_one_kernel(session):
    x = tf.placeholder(tf.float32, [None, 7])
    y, value = x, sample(5, 7)
    want = value
    for k in range(10):
        y, want = tf.tanh(y * sample(7, seed=k)) + y, np.tanh(want * sample(7, seed=k)) + want
    assert_close(session.run(y, {x: value}), want)
    (kernel,) = session.explain(y).kernels
    assert len(kernel.ops) == 30
    assert session.stats.distinct_kernels == 1


@pytest.mark.parametrize("shape", [(None, 37), (None, None), (6, 5, 1024), (None, 3, 2)])
def test_layer_norm_and_softmax_are_one_kernel(session, shape):
    x = tf.placeholder(tf.float32, shape)
    value = sample(*[size or 9 for size in shape])
    scale = sample(value.shape[-1], seed=1)
    mean, variance = tf.nn.moments(x, [len(shape) - 1], keep_dims=True)
    y = tf.nn.softmax(tf.nn.batch_normalization(x, mean, variance, 0.5, scale, 1e-3))
    want = np.exp((value - value.mean(-1, keepdims=True)) / np.sqrt(value.var(-1, keepdims=True) + 1e-3) * scale)
    assert_close(session.run(y, {x: value}), want / want.sum(-1, keepdims=True))
    assert launches(session, y) == 1


def test_movement_costs_no_kernel_of_its_own(session):
    x = tf.placeholder(tf.float32, [None, 4, 6])
    moved = tf.pad(tf.concat([tf.transpose(tf.exp(x), [0, 2, 1])[:, ::-2], x[:, 1:, :4]], 1), [[0, 0], [1, 0], [0, 0]])
    y = tf.reduce_sum(tf.reshape(moved, [-1, 28]), 1)
    value = sample(3, 4, 6)
    want = np.exp(value)[:, :, 1::2].sum((1, 2)) + value[:, 1:, :4].sum((1, 2))
    assert_close(session.run(y, {x: value}), want)
    assert launches(session, y) == 1


def test_a_dense_layer_is_one_kernel_and_adam_joins_the_weight_gradient(session):
    x = tf.placeholder(tf.float32, [None, 40])
    w, b = tf.Variable(sample(40, 300)), tf.Variable(sample(300))
    y = tf.nn.relu(tf.matmul(x, w) + b)
    train = tf.train.AdamOptimizer().minimize(y)
    assert launches(session, y) == 1
    fused = {"gradients/MatMul_grad/MatMul_1", "Adam/update_Variable/ApplyAdam"}
    assert any(fused <= set(kernel.ops) for kernel in session.explain(train).kernels)
    assert launches(session, train) <= 4


def test_a_new_batch_size_compiles_nothing(session):
    x, labels = tf.placeholder(tf.float32, [None, 20]), tf.placeholder(tf.int32, [None])
    w = tf.Variable(sample(20, 3))
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=tf.matmul(x, w)))
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    session.run(tf.global_variables_initializer())
    seen = set()
    for rows in (1, 5, 0, 37, 1, 3000):
        session.run([loss, train], {x: sample(rows, 20), labels: np.zeros(rows)})
        seen.add((session.stats.plans, session.stats.distinct_kernels, session.stats.compiled_kernels))
    assert len(seen) == 1


def test_repeated_layers_share_their_kernels(session):
    y = x = tf.placeholder(tf.float32, [None, 24])
    for k in range(12):
        y = tf.tanh(tf.matmul(y, sample(24, 24, seed=k)))
    session.run(y, {x: sample(4, 24)})
    assert (launches(session, y), session.stats.distinct_kernels) == (12, 1)


def test_unrolled_steps_share_their_kernels(session):
    x, w, counts = tf.placeholder(tf.float32, [None, 30, 5]), sample(21, 16), []
    h = tf.zeros([tf.shape(x)[0], 16])
    for number, step in enumerate(tf.unstack(x, axis=1), 1):
        h = tf.tanh(tf.matmul(tf.concat([step, h], 1), w))
        if number in (6, 30):
            session.run(h, {x: sample(3, 30, 5)})
            counts.append(session.stats.distinct_kernels)
    assert counts[0] == counts[1]


def test_initialising_and_reading_variables_needs_no_compiler(session):
    v = tf.Variable(tf.truncated_normal([30, 30]) * 2)
    session.run(tf.global_variables_initializer())
    v.load(session.run(v) + 1)
    assert session.stats.distinct_kernels == 0


@pytest.mark.parametrize(
    ("make", "want"),
    [
        (lambda: tf.linspace(-1.0, 1.0, 500), np.linspace(-1, 1, 500)),
        (lambda: tf.range(0.0, 50.0, 0.5), np.arange(0, 50, 0.5)),
        (lambda: tf.to_float(tf.expand_dims(tf.range(3, 200, 2), 1)), np.arange(3, 200, 2)[:, None]),
    ],
)
def test_a_small_table_of_positions_is_folded(session, make, want):
    assert_close(session.run(tf.sin(make())), np.sin(want))
    assert session.stats.distinct_kernels == 0


def test_positions_that_are_many_or_follow_a_size_stay_in_a_kernel(session):
    x = tf.placeholder(tf.float32, [None])
    many, shifted = tf.range(10_000) * 2, tf.to_float(tf.range(100) + tf.size(x))
    assert launches(session, many) == 1
    np.testing.assert_array_equal(session.run(many), np.arange(10_000) * 2)
    for size in (3, 8):
        np.testing.assert_array_equal(session.run(shifted, {x: sample(size)}), np.arange(100) + size)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1), (2, 1, 0)])
@pytest.mark.parametrize("shape", [(2, 3, 4), (1, 5, 1), (30, 20, 10)])
def test_a_kernel_reads_a_transposed_constant(session, shape, order):
    x, value = tf.placeholder(tf.float32, []), sample(*shape)
    np.testing.assert_array_equal(session.run(tf.transpose(value, order) * x, {x: 2}), value.transpose(order) * 2)


def test_a_steady_step_allocates_only_its_results(session):
    x, w = tf.placeholder(tf.float32, [None, 200]), tf.Variable(sample(200, 200))
    loss = tf.reduce_mean(tf.square(tf.matmul(tf.tanh(tf.matmul(x, w)), w)))
    fetches, feeds = [loss, tf.train.AdamOptimizer().minimize(loss)], {x: sample(300, 200)}
    session.run(tf.global_variables_initializer())
    session.run(fetches, feeds)
    tracemalloc.start()
    session.run(fetches, feeds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000


def test_a_sparse_update_touches_only_its_rows(session):
    table, rows = tf.Variable(tf.zeros([100_003, 8])), tf.placeholder(tf.int32, [None])
    train = tf.train.AdagradOptimizer(0.1).minimize(tf.nn.embedding_lookup(table, rows) * 2)
    report = session.explain(train)
    assert not report.host_ops
    assert not any(f"< {size}" in kernel.source for kernel in report.kernels for size in (100_003, 800_024))
    assert "3200096 bytes" not in str(report)


SECOND_PROCESS = """
import sys
import numpy as np
import graphjit as tf
x = tf.placeholder(tf.float32, [None, 30])
y = tf.nn.dropout(tf.tanh(tf.matmul(x, tf.Variable(tf.random_normal([30, 30])))), rate=0.5)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(y, {x: np.ones((int(sys.argv[1]), 30))})
    print(session.stats.compiled_kernels > 0, "numba" in sys.modules)
"""


def test_a_second_process_compiles_nothing_unless_the_cache_is_damaged(tmp_path):
    def run(rows):
        environment = {**os.environ, "GRAPHJIT_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", SECOND_PROCESS, rows], env=environment, text=True).split()

    assert run("4") == ["True", "True"]
    assert run("19") == ["False", "False"]
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert run("4") == ["True", "True"]


@pytest.mark.parametrize("columns", [20, 300])
def test_a_product_that_is_broadcast_fills_the_whole_result(session, columns):
    x, a, w, c = tf.placeholder(tf.float32, [None, 9]), sample(7, 9), sample(9, columns), sample(3)
    assert_close(session.run(tf.matmul(x, w)[:, :, None] * c, {x: a}), (a @ w)[:, :, None] * c)
