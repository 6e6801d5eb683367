"""What the gradients of loops keep, and the mistakes that TensorFlow reports late or not at all."""

import numpy as np
import pytest

import graphjit as tf


def repeat(n, step, start, **options):
    return tf.while_loop(lambda i, h: i < n, lambda i, h: (i + 1, step(h)), (0, start), **options)[1]


def stacked_shapes():
    pushes = [op for op in tf.get_default_graph().get_operations() if op.type == "StackPushV2"]
    return [op.inputs[1].shape.as_list() for op in pushes]


@pytest.mark.parametrize("use_resource", [False, True])
def test_only_what_changes_between_iterations_is_stacked(use_resource):
    w = tf.Variable(np.ones((3, 3), np.float32), use_resource=use_resource)
    tf.gradients(repeat(5, lambda h: tf.tanh(tf.matmul(h, tf.transpose(w) * 2)), tf.ones([7, 3]) * w[0]), w)
    assert stacked_shapes() == [[7, 3], [7, 3]]


def test_a_shape_is_stacked_in_place_of_its_tensor():
    x = tf.placeholder(tf.float32, [None, None, 3])
    tf.gradients(repeat(5, lambda h: h + x, x), x)
    assert stacked_shapes() == [[3]]


def test_a_long_body_needs_no_deep_recursion():
    x = tf.placeholder(tf.float32, [])

    def step(h):
        invariant = x
        for _ in range(1500):
            invariant = tf.sin(tf.identity(invariant))
        return h * invariant

    assert tf.gradients(repeat(2, step, x), x)[0].shape == []


def test_back_prop_false_survives_an_import():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [], "x")
        tf.identity(repeat(2, tf.sin, x, back_prop=False), "y")
    x, y = tf.import_graph_def(graph.as_graph_def(), return_elements=["x:0", "y:0"])
    assert tf.gradients(y, x) == [None]


def test_a_loop_variable_cannot_change_its_type():
    with pytest.raises(ValueError, match="enters the loop as float32, but the body returns int32"):
        repeat(2, lambda h: tf.cast(h, tf.int32), 1.0)


def test_a_loop_cannot_be_differentiated_from_inside_another():
    x = tf.constant(1.0)
    y = repeat(2, tf.sin, x)
    with pytest.raises(ValueError, match="from inside another loop"):
        repeat(2, lambda h: tf.gradients(y, x, h)[0], x)


def test_hessian_of_a_branch(session):
    x = tf.placeholder(tf.float32, [None])
    (hessian,) = tf.hessians(tf.cond(x[0] > 0, lambda: tf.reduce_prod(x), lambda: tf.reduce_sum(x * x * x)), x)
    np.testing.assert_allclose(session.run(hessian, {x: [2, 3]}), [[0, 1], [1, 0]], atol=1e-6)
    np.testing.assert_allclose(session.run(hessian, {x: [-2, 3]}), [[-12, 0], [0, 18]])
