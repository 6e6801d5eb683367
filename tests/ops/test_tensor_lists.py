"""What TensorLists can do here and cannot in TensorFlow 1.14, so that no recorded result covers it."""

import numpy as np

import graphjit as tf
from graphjit.library.control_flow import list_ops


def test_a_loop_over_lists_has_the_gradients_of_a_scan(session):
    x, w = tf.placeholder(tf.float32, [None, None, 3]), tf.constant(np.eye(3, dtype=np.float32) + 0.1)
    inputs, count = list_ops.tensor_list_from_tensor(x, [None, 3]), tf.shape(x)[0]

    def body(i, h, outputs):
        h = tf.tanh(h @ w + list_ops.tensor_list_get_item(inputs, i, tf.float32))
        return i + 1, h, list_ops.tensor_list_set_item(outputs, i, h)

    start = [0, x[0], list_ops.tensor_list_reserve([None, 3], count, tf.float32)]
    listed = list_ops.tensor_list_stack(tf.while_loop(lambda i, *_: i < count, body, start)[2], tf.float32)
    scanned = tf.scan(lambda h, row: tf.tanh(h @ w + row), x, x[0])
    fetches = [[y, *tf.gradients(y * y, [x, w])] for y in (listed, scanned)]
    for shape in (4, 2, 3), (1, 5, 3):
        actual, expected = session.run(fetches, {x: np.random.RandomState(0).randn(*shape)})
        for ours, theirs in zip(actual, expected):
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)
