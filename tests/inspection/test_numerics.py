"""GRAPHJIT_CHECK_NUMERICS names the first op that turns finite inputs into NaN or infinity."""

import inspect

import numpy as np
import pytest

import graphjit as tf


@pytest.fixture(autouse=True, params="01", ids=["compiled", "interpreted"])
def checked(request, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_CHECK_NUMERICS", "1")
    monkeypatch.setenv("GRAPHJIT_INTERPRET", request.param)


def failure(session, fetches, feeds):
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        session.run(fetches, feeds)
    return caught.value


def test_the_op_its_line_and_its_operands_are_named(session):
    x = tf.placeholder(tf.float32, [None])
    logarithm, line = tf.log(x - 1, name="culprit"), inspect.currentframe().f_lineno
    y = tf.reduce_sum(tf.sqrt(tf.exp(logarithm) + 1)) + tf.reduce_sum(tf.sqrt(x))
    assert session.run(y, {x: [4]}) == pytest.approx(4)
    error = failure(session, y, {x: [4, -2, 1]})
    assert error.op is logarithm.op and f"{__file__}:{line}" in error.message
    assert "NaN and Inf in 2 of 3 values, first at [1], from -3.0" in error.message


def test_a_gradient_is_blamed_on_its_forward_line_and_changes_no_weight(session):
    w = tf.Variable([0.0, 4.0])
    root, line = tf.sqrt(w), inspect.currentframe().f_lineno
    step = tf.train.AdamOptimizer().minimize(tf.reduce_sum(root))
    session.run(tf.global_variables_initializer())
    error = failure(session, step, {})
    assert error.op.name.startswith("gradients/Sqrt_grad") and f"{__file__}:{line}" in error.message
    assert session.run(w).tolist() == [0, 4]


@pytest.mark.parametrize("resource", [False, True])
def test_an_update_that_overflows_is_named(session, resource):
    w, gradient = tf.Variable([1.0], use_resource=resource), tf.placeholder(tf.float32, [1])
    step = tf.train.GradientDescentOptimizer(1e30).apply_gradients([(gradient, w)])
    session.run(w.initializer)
    assert "ApplyGradientDescent" in failure(session, step, {gradient: [1e30]}).op.type


def test_ops_in_loops_and_taken_branches_count(session):
    x = tf.placeholder(tf.float32, [])
    y = tf.cond(x > 0, lambda: tf.while_loop(lambda y: y > 0, tf.exp, [x]), lambda: tf.sqrt(-x))
    assert session.run(y, {x: -4}) == 2
    assert failure(session, y, {x: 1}).op.type == "Exp"


@pytest.mark.parametrize(
    ("make", "culprit"),
    [
        (lambda x: tf.cast(x, tf.float16), "Cast"),
        (lambda x: tf.cast(tf.cast(x, tf.int32), tf.float16), "Cast"),
        (lambda x: tf.matmul(x * 1e30, x * 1e30), "MatMul"),
        (lambda x: x + tf.log(0.0), "Log"),
        (lambda x: tf.py_func(lambda x: x * np.inf, [x], tf.float32), "PyFunc"),
    ],
)
def test_kinds_of_culprit(session, make, culprit):
    x = tf.placeholder(tf.float32, [1, 1])
    assert failure(session, make(x), {x: [[1e6]]}).op.type == culprit


def test_what_was_not_finite_already_passes(session):
    x = tf.placeholder(tf.float32, [None, 2])
    masked = tf.map_fn(lambda row: row + [0, -np.inf], x)
    np.testing.assert_equal(session.run(tf.nn.softmax(masked), {x: [[1, 2], [np.nan, 1]]}), [[1, 0], [np.nan] * 2])
