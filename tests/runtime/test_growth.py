"""Large graphs cost no more than their size, and graphs that grow between runs compile nothing again."""

import cProfile
import inspect
import pstats
import warnings

import numpy as np
import pytest

import graphjit as tf


def chain(size):
    x, v = tf.placeholder(tf.float32, [None, 4]), tf.Variable(tf.ones([4]))
    y = x
    for _ in range(size // 2):
        y = tf.sin(y * v)
    return x, tf.reduce_sum(y)


def variables(size):
    x = tf.placeholder(tf.float32, [None, 4])
    return x, tf.add_n([tf.reduce_sum(x * tf.Variable(tf.ones([4]))) for _ in range(size)])


def layers(size):
    x = y = tf.placeholder(tf.float32, [None, 4])
    for _ in range(size):
        y += tf.layers.dense(y, 4, tf.tanh) * 0.01
    return x, tf.reduce_sum(y)


def train_and_save(model, size, folder):
    with tf.Graph().as_default(), tf.Session() as session:
        x, loss = model(size)
        step, saver = tf.train.GradientDescentOptimizer(1e-3).minimize(loss), tf.train.Saver()
        session.run(tf.global_variables_initializer())
        before, after = (session.run([loss, step], {x: np.ones((2, 4))})[0] for _ in range(2))
        saver.restore(session, saver.save(session, str(folder / "model")))
        assert after < before
        return session.graph.version


def calls(*arguments):
    train_and_save(*arguments)  # fills the kernel cache
    profile = cProfile.Profile()
    profile.runcall(train_and_save, *arguments)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(("model", "size"), [(chain, 100), (variables, 20), (layers, 10)])
def test_four_times_the_graph_makes_about_four_times_the_calls(model, size, tmp_path):
    assert calls(model, 4 * size, tmp_path) < 4.8 * calls(model, size, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "size", "ops"), [(chain, 10_000, 50_000), (variables, 6400, 100_000)])
def test_very_large_graphs(model, size, ops, tmp_path):
    assert train_and_save(model, size, tmp_path) >= ops


def test_a_loop_that_adds_ops_gets_one_warning_and_no_new_plan(session):
    x, loss = layers(2)
    session.run(tf.global_variables_initializer())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for k in range(40):
            doubled, line = tf.reduce_mean(loss * 2), inspect.currentframe().f_lineno
            first, second = session.run([loss, doubled], {x: np.full((1, 4), k)})
            assert second == 2 * first
    (warning,) = caught
    assert (warning.filename, warning.lineno) == (__file__, line) and f"{__file__}:{line}" in str(warning.message)
    assert session.stats.plans == 2


def test_new_constants_compile_no_kernel_and_their_plans_are_let_go(session):
    v = tf.Variable(np.zeros(9, np.float32))
    read = v + 0.5
    session.run(v.initializer)
    for k in range(3, 60):
        session.run(v.assign_add(tf.fill([9], float(k))))
        assert session.run(read)[0] == k * (k + 1) / 2 - 2.5
    assert session.stats.distinct_kernels == 2 and session.stats.plans == 59 and len(session._steps) < 20


def test_ops_that_only_look_alike_stay_apart(session):
    v, x = tf.Variable(0), tf.placeholder(tf.float32, [])
    session.run(v.initializer)
    draws, bumps, signs, squares, inputs = zip(*[
        (tf.random_uniform([]), v.assign_add(1), x / zero, x * x, tf.placeholder_with_default(1.0, []) * 2)
        for zero in (0.0, -0.0)
    ])  # fmt: skip
    assert len(set(session.run(draws))) == 2
    session.run(bumps)
    assert session.run((v, signs), {x: 1}) == (2, (np.inf, -np.inf))
    assert session.run(squares, {x: 3, squares[0]: 5}) == (5, 9)
    assert session.run(inputs, {inputs[0].op.inputs[0]: 4}) == (8, 2)
    assert not np.shares_memory(*session.run([tf.stack([x, x]) for _ in range(2)], {x: 3}))
