"""An op that blocks never waits for another op of its own run that is ready."""

import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf
from graphjit.util import detached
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


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(detached, "_HEAD_START_SECONDS", 0.05)


def test_two_python_calls_may_wait_for_each_other(session, impatient):
    there, back = queue.Queue(), queue.Queue()
    asking = tf.py_func(lambda x: (there.put(x), back.get(timeout=20))[1], [tf.constant(3)], tf.int32)
    answering = tf.py_func(lambda: back.put(2 * there.get(timeout=20)) or np.int32(1), [], tf.int32)
    assert [session.run([asking, answering]) for _ in range(2)] == [[6, 1]] * 2


def test_a_python_call_in_a_loop_may_wait_for_one_outside(session, impatient):
    values = queue.Queue()

    def add_next(i, total):
        return i + 1, total + tf.reshape(tf.py_func(lambda: values.get(timeout=20), [], tf.int64), [])

    total = tf.while_loop(lambda i, total: i < 3, add_next, [0, np.int64(0)])[1]
    supply = tf.py_func(lambda: [values.put(np.int64(x)) for x in (1, 2, 4)].clear(), [], [])
    assert session.run([total, supply])[0] == 7


def test_a_dataset_may_read_what_its_own_run_enqueues(session, impatient):
    numbers, x = tf.FIFOQueue(2, tf.int32, ()), tf.placeholder(tf.int32, [])
    element = tf.data.Dataset.range(3).map(lambda _: numbers.dequeue() + 1).make_one_shot_iterator().get_next()
    fetches, options = [element, numbers.enqueue(x)], tf.RunOptions(timeout_in_ms=20_000)
    assert [session.run(fetches, {x: k}, options)[0] for k in (5, 7)] == [6, 8]


def test_quick_python_calls_keep_their_order_and_their_errors(session):
    seen = []
    calls = [tf.py_func(lambda k=k: seen.append(k), [], []) for k in range(4)]
    failing = tf.py_func(lambda: 1 // 0, [], [])
    last = tf.py_func(lambda: seen.append(threading.current_thread()), [], [])
    session.run([*calls, last])
    assert seen == [0, 1, 2, 3, threading.current_thread()]
    with pytest.raises(tf.errors.UnknownError, match="ZeroDivisionError"):
        session.run([failing, last])
