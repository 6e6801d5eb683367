"""An op that blocks never waits for another op of its own run that is ready."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphjit as tf
from tests.runtime.test_updates import after


@pytest.fixture
def session():
    with tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=20_000)) as session:
        yield session


def test_a_dequeue_lets_a_later_enqueue_go_ahead(session):
    queue, x, scale = tf.FIFOQueue(5, tf.float32, [[]]), tf.placeholder(tf.float32, []), tf.Variable(2.0)
    step = [tf.reduce_sum(queue.dequeue_many(2)) * scale, queue.enqueue(x), queue.enqueue(x * scale)]
    session.run(scale.initializer)
    assert [session.run(step, {x: value})[0] for value in (1, 2, 3)] == [6, 12, 18]


def test_an_enqueue_on_a_full_queue_lets_a_dequeue_go_ahead(session):
    queue = tf.FIFOQueue(1, tf.int32, [[]])
    filled = queue.enqueue_many([[1, 2, 3]])
    assert session.run([after([filled], queue.size), queue.dequeue_many(2)])[1].tolist() == [1, 2]
    assert session.run(queue.dequeue()) == 3


def test_a_chain_of_queues_that_was_built_backwards(session):
    queues = [tf.FIFOQueue(1, tf.int32, [[]]) for _ in range(4)]
    last = queues[0].dequeue()
    moves = [earlier.enqueue(later.dequeue() + 1) for earlier, later in zip(queues, queues[1:])]
    assert session.run([last, moves, queues[-1].enqueue(10)])[0] == 13


def test_a_close_ends_a_dequeue_of_the_same_run(session):
    queue = tf.FIFOQueue(1, tf.int32)
    with pytest.raises(tf.errors.OutOfRangeError):
        session.run([queue.dequeue(), queue.close()])


def test_a_reader_lets_its_file_name_be_enqueued(session, tmp_path):
    (tmp_path / "lines").write_text("one\ntwo\n")
    names = tf.FIFOQueue(1, tf.string)
    line = tf.TextLineReader().read(names)[1]
    assert [session.run([line, names.enqueue(str(tmp_path / "lines"))])[0], session.run(line)] == [b"one", b"two"]


def test_a_consuming_loop_and_a_producing_loop_take_turns(session):
    queue = tf.FIFOQueue(2, tf.int32, [[]])
    total = tf.while_loop(lambda i, _: i < 20, lambda i, total: (i + 1, total + queue.dequeue()), [0, 0])[1]
    produce = tf.while_loop(lambda i: i < 20, lambda i: after([queue.enqueue(i)], lambda: i + 1), [0])
    assert session.run([total, produce]) == [190, 20]


def test_an_update_goes_ahead_of_a_dequeue_that_waits_for_its_reader(session):
    queue, wanted = tf.FIFOQueue(1, tf.int32), tf.Variable(False)
    put, step = queue.enqueue(7), [queue.dequeue(), wanted.assign(True)]
    session.run(wanted.initializer)

    def serve():
        while not session.run(wanted):
            time.sleep(0.01)
        session.run(put)

    with ThreadPoolExecutor(1) as other:
        other.submit(serve)
        assert session.run(step) == [7, True]


def test_a_slow_producer_does_not_put_a_write_before_a_read(session):
    queue, step = tf.FIFOQueue(1, tf.int32), tf.Variable(5)
    put, fetches = queue.enqueue(1), [queue.dequeue() * (step + 0), step.assign_add(1)]
    session.run(step.initializer)
    threading.Timer(0.4, session.run, [put]).start()
    assert session.run(fetches) == [5, 6]


def test_a_run_that_fails_takes_back_its_waiting_requests(session):
    queue = tf.FIFOQueue(1, tf.int32)
    take = queue.dequeue()
    with pytest.raises(tf.errors.UnknownError):
        session.run([take, tf.py_func(lambda: 1 // 0, [], [])])
    session.run(queue.enqueue(3))
    assert session.run(take) == 3
