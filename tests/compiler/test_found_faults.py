"""Small cases of the faults that the long run of random graphs has found."""

import numpy as np
import pytest

import graphjit as tf


@pytest.mark.parametrize(("wide", "narrow"), [(np.float32, np.float16), (np.int32, np.int16), (np.int64, np.int32)])
@pytest.mark.parametrize("columns", [17, 33, 65])
def test_a_last_vector_of_one_narrowed_lane_leaves_the_next_row_alone(session, wide, narrow, columns):
    start = np.arange(5 * columns).reshape(5, columns).astype(narrow)
    v, x = tf.Variable(start), tf.placeholder(wide, [5, 1])
    step = v.assign(tf.cast(tf.cast(v, wide) + x, narrow))
    session.run(v.initializer)
    np.testing.assert_array_equal(session.run(step, {x: np.ones((5, 1))}), start + 1)


def test_a_broadcast_that_changes_in_a_loop_and_a_later_shape_error_do_not_hang(session):
    x, z = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
    shapes = tf.TensorShape([]), tf.TensorShape([None])
    _, y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y + z), (0, x), shapes)
    with tf.control_dependencies([y]):
        wrong = tf.reshape(z, [2])
    with pytest.raises((tf.errors.InvalidArgumentError, tf.errors.UnimplementedError)):
        session.run(wrong, {x: [1], z: [1, 2, 3]})


@pytest.mark.parametrize("device", ["cpu", "cudasim"])
@pytest.mark.parametrize("shape", [[40], [3, 40]])
def test_a_value_in_registers_is_made_from_the_variable_before_its_update(monkeypatch, device, shape):
    monkeypatch.setenv("GRAPHJIT_DEVICE", device)
    v, x = tf.Variable(np.ones(shape, np.float32), use_resource=True), tf.placeholder(tf.float32, shape)
    new, old = tf.exp(x), tf.tanh(v)
    both = old * new
    fetches = [both, both + old + new, v.assign(new, read_value=False)]
    with tf.Session() as session:
        session.run(v.initializer)
        product, total, _ = session.run(fetches, {x: np.ones(shape)})
    np.testing.assert_allclose(
        [product.min(), total.max()], [np.tanh(1) * np.e, np.tanh(1) * (np.e + 1) + np.e], rtol=1e-6
    )
