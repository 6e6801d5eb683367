"""A recurrence's weights get their gradient from one product after the loop, with the same values."""

import random
from unittest import mock

import numpy as np
import pytest

import graphjit as tf
from graphjit.compiler.pipeline import make_plan
from graphjit.runtime.execution import plan_cache
from tests.compiler import guard_zones

cells = tf.nn.rnn_cell


def plain(x):
    return tf.nn.dynamic_rnn(cells.LSTMCell(6, num_proj=4), x, dtype=x.dtype)[0]


def stacked_with_lengths(x):
    cell = cells.MultiRNNCell([cells.GRUCell(5), cells.BasicRNNCell(7)])
    return tf.nn.dynamic_rnn(cell, x, tf.range(tf.shape(x)[0]) % tf.shape(x)[1], dtype=x.dtype)[0]


def both_ways_with_one_cell(x):
    cell = cells.GRUCell(5)
    return tf.concat(tf.nn.bidirectional_dynamic_rnn(cell, cell, x, dtype=x.dtype)[0], 2)


def counted(x, body):
    """One round fewer than there are steps, so perhaps none."""
    w = tf.get_variable("w", [3, 3], x.dtype)
    return tf.while_loop(lambda k, _: k < tf.shape(x)[1], lambda k, y: (k + 1, body(y, w)), (1, x[:, 0]))[1]


def used_twice_and_transposed(x):
    return counted(x, lambda y, w: tf.sin(tf.matmul(tf.sin(tf.matmul(y, w)), w, transpose_b=True)))


def also_used_otherwise(x):
    return counted(x, lambda y, w: tf.tanh(tf.matmul(y, w) * w[0]))


def with_growing_rows(x):
    return counted(x, lambda y, w: tf.concat([tf.tanh(tf.matmul(y, w)), y[:1]], 0))


def in_a_branch(x):
    return tf.cond(tf.shape(x)[0] > 2, lambda: used_twice_and_transposed(x), lambda: x[:, 0])


def around_another_loop(x):
    return counted(x, lambda y, w: tf.tanh(tf.matmul(tf.foldl(tf.multiply, [1.0, 0.5] * tf.ones(2, x.dtype), y), w)))


def loops_of(plan):
    return [node.loop for node in plan.bodies]


def train(model, dtype, **environment):
    """Gives the gradients and the trained weights over feeds of changing sizes, and how many values loops stacked."""
    plans = []

    def noted(*arguments):
        plans.append(make_plan(*arguments))
        return plans[-1]

    with (
        tf.Graph().as_default(),
        mock.patch.dict("os.environ", environment),
        mock.patch.object(plan_cache, "make_plan", noted),
    ):
        x = tf.placeholder(dtype, [None, None, 3])
        with tf.variable_scope("", initializer=tf.random_uniform_initializer(-0.7, 0.7, seed=1)):
            optimizer = tf.train.GradientDescentOptimizer(0.01)
            pairs = optimizer.compute_gradients(tf.reduce_sum(tf.sin(model(x))))
        fetches = [gradient for gradient, _ in pairs], optimizer.apply_gradients(pairs)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            sizes = [(4, 5), (3, 1), (2, 3), (9, 40), (1, 2), (4, 5)]
            feeds = [np.random.default_rng(0).uniform(-1, 1, (*size, 3)) for size in sizes]
            results = [session.run(fetches, {x: feed})[0] for feed in feeds], session.run(tf.global_variables())
    return tf.nest.flatten(results), sum(loop.stacked for plan in plans[:1] for loop in loops_of(plan))


@pytest.mark.parametrize(
    "model, dtype, stacked",
    [
        (plain, np.float32, 4),
        (stacked_with_lengths, np.float64, 6),
        (both_ways_with_one_cell, np.float64, 8),
        (used_twice_and_transposed, np.float64, 4),
        (in_a_branch, np.float64, 4),
        (around_another_loop, np.float64, 2),
        (also_used_otherwise, np.float64, 0),
        (with_growing_rows, np.float64, 0),
    ],
)
def test_gradients_are_the_interpreters(model, dtype, stacked):
    expected, _ = train(model, dtype, GRAPHJIT_INTERPRET="1")
    with guard_zones.everywhere(random.Random(0)):
        actual, count = train(model, dtype, GRAPHJIT_INTERPRET="0")
    assert count == stacked
    for got, want in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, want, atol=(2e-5 if dtype is np.float32 else 1e-11) * np.abs(want).max())


def test_a_loop_that_keeps_nothing_else_does_not_start_to(session):
    x = tf.placeholder(tf.float32, [8, 32])

    def body(k, total):
        rows = x * tf.cast(k, x.dtype)
        return k + 1, total + tf.matmul(rows, rows, transpose_a=True)

    _, total = tf.while_loop(lambda k, _: k < 10**6, body, (0, tf.zeros([32, 32])))
    assert "rounds of" not in str(session.explain(total))
