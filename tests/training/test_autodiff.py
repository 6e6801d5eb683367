"""What recorded results cannot show of tf.gradients: depth, cost, and the lines that errors name."""

import inspect

import numpy as np
import pytest

import graphjit as tf
from graphjit.library.autodiff import paths


def test_a_chain_deeper_than_the_stack_is_differentiated():
    y = x = tf.placeholder(tf.float32, [2])
    for _ in range(5000):
        y = -y
    assert tf.gradients(y, x)[0].shape.as_list() == [2]


@pytest.mark.parametrize("clutter", ["history of y", "other uses of x"])
def test_the_search_skips_what_is_not_between_x_and_y(monkeypatch, clutter):
    x, other = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    tail = other if clutter == "history of y" else x
    for _ in range(500):
        tail = -tail
    y = x * (tail if clutter == "history of y" else other)
    looked_at, carries_gradient = [], paths.carries_gradient
    monkeypatch.setattr(paths, "carries_gradient", lambda tensor: looked_at.append(tensor) or carries_gradient(tensor))
    assert tf.gradients(y, x)[0] is not None
    assert len(looked_at) < 30


def test_gradients_follow_an_input_rewired_to_a_newer_op(session):
    y = tf.square(tf.constant(0.0))
    x = tf.placeholder(tf.float32, [])
    y.op._update_input(0, x * 3)
    assert session.run(tf.gradients(y, x), {x: 2}) == [36]


def test_a_cycle_is_an_error():
    x = tf.placeholder(tf.float32)
    total = x + x
    y = -total
    total.op._update_input(1, y)
    with pytest.raises(ValueError, match="cycle"):
        tf.gradients(y, x)


def test_gradient_ops_name_the_line_of_their_forward_op():
    x = tf.placeholder(tf.float32, [2])
    y, line = tf.sin(x), inspect.currentframe().f_lineno
    assert tf.gradients(y, x)[0].op.site == (__file__, line)


def test_a_custom_gradient_keeps_its_own_line():
    @tf.custom_gradient
    def double(x):
        return x * 2, gradient

    def gradient(dy):
        return dy * 2

    x = tf.placeholder(tf.float32, [2])
    assert tf.gradients(double(x), x)[0].op.site == (__file__, gradient.__code__.co_firstlineno + 1)


def test_an_unconnected_resource_variable_gets_zeros_of_its_own_shape(session):
    v = tf.Variable(np.ones((2, 3)), use_resource=True)
    session.run(v.initializer)
    (zeros,) = session.run(tf.gradients(tf.constant(1.0), v, unconnected_gradients="zero"))
    np.testing.assert_array_equal(zeros, np.zeros((2, 3)), strict=True)


def test_the_hessian_of_a_linear_function_is_zero(session):
    x = tf.constant([1.0, 2.0])
    np.testing.assert_array_equal(session.run(tf.hessians(x * 3, x)), np.zeros((1, 2, 2)))
