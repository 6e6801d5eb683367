"""What TensorFlow cannot record of queues and sparse tensors: how programs end, what is compiled, and wrong feeds."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import graphjit as tf


def test_closing_a_session_ends_the_runs_that_wait_for_its_queues():
    queue, session, errors = tf.FIFOQueue(1, tf.int32, ()), tf.Session(), []
    put, take = queue.enqueue(1), queue.dequeue_many(2)

    def wait():
        with pytest.raises(tf.errors.CancelledError) as caught:
            session.run(take)
        errors.append(caught.value)

    thread = threading.Thread(target=wait, daemon=True)
    session.run(put)
    thread.start()
    size = queue.size()
    while session.run(size):
        pass
    session.close()
    thread.join(10)
    assert len(errors) == 1


def test_a_program_that_never_stops_its_runners_exits_quietly():
    program = """
import graphjit as tf
batch = tf.train.batch(tf.train.slice_input_producer([[1, 2, 3]], shuffle=False), 4)
session = tf.Session()
for runner in tf.get_collection(tf.GraphKeys.QUEUE_RUNNERS):
    runner.create_threads(session, start=True)
print(session.run(batch))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (0, "[1 2 3 1]\n", "")


def test_a_sparse_training_step_is_one_native_plan_for_any_number_of_entries(session):
    a, w = tf.sparse_placeholder(tf.float32), tf.Variable(np.ones((4, 2), np.float32))
    dropped = tf.sparse_softmax(tf.sparse_retain(a, a.values > 0) * 2.0)
    step = tf.train.GradientDescentOptimizer(0.5).minimize(tf.sparse_tensor_dense_matmul(dropped, w))
    session.run(w.initializer)
    before = session.stats.plans
    for count in (3, 0, 1, 4):
        feed = {a: (np.repeat(np.arange(count), 2).reshape(-1, 2), np.ones(count), (4, 4))}
        session.run(step, feed)
    assert session.stats.plans == before + 1
    assert not session.explain(step, feed).host_ops
    np.testing.assert_array_equal(session.run(w)[:, 0], [-0.5, 0, 0, 0.5])


def test_a_sparse_product_has_second_derivatives(session):
    values, b = tf.constant([2.0, -3.0]), tf.constant([[1.0], [5.0]])
    product = tf.sparse_tensor_dense_matmul(tf.SparseTensor([[0, 1], [1, 0]], values, [2, 2]), b)
    (for_b,) = tf.gradients(product * product, b)  # 2 * b * reversed(values) ** 2
    np.testing.assert_array_equal(session.run(tf.gradients(for_b, values)[0]), [40, -12])


@pytest.mark.parametrize(
    "feed",
    [
        ([[0, 1]], [1, 2], [2, 2]),
        ([[0, 1, 0]], [1], [2, 2]),
        ([[-1, 1]], [1], [2, 2]),
    ],
)
def test_a_sparse_tensor_whose_parts_do_not_fit_is_an_error(session, feed):
    x = tf.sparse_placeholder(tf.float32)
    results = [
        tf.sparse_tensor_dense_matmul(x, tf.ones([2, 2])),
        tf.sparse_softmax(x),
        tf.sparse_reorder(x),
        tf.sparse_fill_empty_rows(x, 0),
        tf.edit_distance(x, x),
    ]
    for result in results:
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(result, {x: feed})
