"""Iterators that several threads share, and the threads that read ahead."""

import gc
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf

Dataset = tf.data.Dataset


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


def reading_threads():
    return [thread for thread in threading.enumerate() if thread.name == "graphjit data"]


@pytest.mark.parametrize("calls_python", [False, True])
def test_threads_get_distinct_elements(session, calls_python):
    batch = Dataset.range(900).shuffle(100).batch(3).make_one_shot_iterator().get_next()
    result = tf.py_func(lambda x: time.sleep(0) or x, [batch], tf.int64) if calls_python else batch + 0
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda _: session.run(result), range(300)))
    assert sorted(np.concatenate(batches)) == list(range(900))


def test_prefetch_reads_while_the_step_runs_and_no_further_than_asked(session):
    made = []
    source = Dataset.from_generator(lambda: (made.append(k) or k for k in itertools.count()), tf.int64, [])
    element = source.prefetch(3).make_one_shot_iterator().get_next()
    assert session.run(tf.py_func(lambda _: eventually(lambda: len(made) == 4), [element], tf.bool))
    time.sleep(0.05)
    assert made == [0, 1, 2, 3]
    assert session.run(element) == 1


def test_parallel_calls_overlap_and_keep_their_order(session):
    meeting = threading.Barrier(3, timeout=20)

    def meet(x):
        meeting.wait()
        return x

    dataset = Dataset.range(6).map(lambda x: tf.py_func(meet, [x], tf.int64), num_parallel_calls=3).batch(6)
    assert session.run(dataset.make_one_shot_iterator().get_next()).tolist() == list(range(6))


@pytest.mark.parametrize("ending", ["initialise", "close", "collect"])
def test_reading_ahead_ends_and_lets_go_of_the_generator(ending):
    closed = threading.Event()

    def numbers():
        try:
            yield from itertools.count()
        finally:
            closed.set()

    iterator = (
        Dataset.from_generator(numbers, tf.int64, []).prefetch(2).batch(2).prefetch(2).make_initializable_iterator()
    )
    session = tf.Session()
    session.run(iterator.initializer)
    session.run(iterator.get_next())
    assert reading_threads()
    if ending == "initialise":
        session.run(iterator.initializer)
    elif ending == "close":
        session.close()
    else:
        del session
        gc.collect()
    assert eventually(lambda: closed.is_set() and not reading_threads())


def test_closing_the_session_wakes_a_run_that_waits():
    waiting, release = threading.Event(), threading.Event()

    def slow():
        waiting.set()
        release.wait(20)
        yield 1

    session = tf.Session()
    element = Dataset.from_generator(slow, tf.int32, []).prefetch(1).make_one_shot_iterator().get_next()
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(session.run, element)
        assert waiting.wait(20)
        session.close()
        assert isinstance(result.exception(20), tf.errors.CancelledError)
    release.set()


def test_an_interrupted_iterator_does_not_pass_for_a_finished_one(session):
    def interrupted():
        yield 1
        raise KeyboardInterrupt

    iterator = Dataset.from_generator(interrupted, tf.int32, []).make_initializable_iterator()
    element = iterator.get_next()
    session.run(iterator.initializer)
    assert session.run(element) == 1
    with pytest.raises(KeyboardInterrupt):
        session.run(element)
    with pytest.raises(tf.errors.FailedPreconditionError, match="interrupted"):
        session.run(element)
    session.run(iterator.initializer)
    assert session.run(element) == 1
