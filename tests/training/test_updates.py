"""Optimizers and schedules, where TensorFlow has no result to record."""

import numpy as np
import pytest

import graphjit as tf
from graphjit.ops import training
from graphjit.tf.python.training import moving_averages


def test_a_sparse_update_op_refuses_hundreds_of_repeats_and_changes_nothing(session):
    w, accumulator = tf.Variable([1.0, 2.0, 3.0]), tf.Variable([3.0, 3.0, 3.0])
    rows = tf.placeholder(tf.int32, [None])
    update = training.sparse_apply_adagrad(w, accumulator, 1.0, tf.ones_like(rows, tf.float32), rows)
    session.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.UnimplementedError, match="repeated"):
        session.run(update, {rows: [2, 0] * 257})
    np.testing.assert_allclose(session.run(update, {rows: [0, 2]}), [0.5, 2, 2.5])


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("name", ["ProximalGradientDescent", "ProximalAdagrad", "Ftrl", "Adam", "Momentum"])
def test_sparse_updates_of_any_float_type_agree_with_float32(session, name, dtype):
    options = {"Adam": {"beta2": 0.9, "epsilon": 0.01}, "Momentum": {"momentum": 0.5}}.get(name, {})
    ws = [tf.Variable(np.array([0.5, -1, 2], kind)) for kind in (np.float32, dtype)]
    optimizer = getattr(tf.train, f"{name}Optimizer")(0.25, **options)
    update = optimizer.apply_gradients((tf.gradients(tf.square(tf.gather(w, [2, 0, 2])), w)[0], w) for w in ws)
    session.run(tf.global_variables_initializer())
    session.run(update)
    expected, actual = session.run(ws)
    assert actual.dtype == dtype and expected[0] != 0.5
    np.testing.assert_allclose(actual, expected, rtol=5e-3 if dtype is np.float16 else 1e-5)


def test_noisy_linear_cosine_decay_has_the_stated_spread(session):
    tf.set_random_seed(1)
    rate = tf.train.noisy_linear_cosine_decay(2.0, 3, 6, initial_variance=0.25, variance_decay=1.0, beta=0.0)
    draws = np.array([session.run(rate) for _ in range(500)])
    # Half way, the line and the wave are both 1/2, and the variance is 1/16.
    assert abs(draws.mean() - 0.5) < 0.04
    assert abs(draws.std() - 0.25) < 0.03


def test_weighted_moving_average_weighs_each_value(session):
    value, weight = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
    average = moving_averages.weighted_moving_average(value, 0.5, weight)
    session.run(tf.global_variables_initializer())
    assert [session.run(average, {value: v, weight: w}) for v, w in [(2, 2), (6, 3)]] == [2, 5]
