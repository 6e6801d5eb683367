"""Ops that wait at a staging area or a barrier, and elements that may overtake each other."""

import threading

import pytest

import graphjit as tf
from graphjit.ops.queues import Barrier, MapStagingArea, StagingArea


def test_a_get_waits_for_the_put_of_its_own_run(session):
    area = StagingArea([tf.int32], capacity=1)
    assert session.run([area.get(), area.put([7])])[0] == [7]


def test_a_get_for_one_key_does_not_hold_up_another(session):
    area = MapStagingArea([tf.int32])
    late, early = area.get(1)[1], area.get(2)[1]
    with tf.control_dependencies(early):
        second = area.put(1, [early[0] + 1], [0])
    assert session.run([late, second, area.put(2, [5], [0])])[0] == [6]


@pytest.mark.parametrize("make", [lambda: StagingArea([tf.int32]).get(), lambda: Barrier([tf.int32]).take_many(1)])
def test_a_wait_ends_with_the_timeout_of_its_run(session, make):
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(make(), options=tf.RunOptions(timeout_in_ms=20))


def test_closing_the_session_ends_a_wait():
    area, session, raised = StagingArea([tf.int32]), tf.Session(), []
    started = threading.Event()
    fetches = area.get(), tf.py_func(started.set, [], [])

    def wait():
        with pytest.raises(tf.errors.CancelledError):
            session.run(fetches)
        raised.append(True)

    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    started.wait(10)
    session.close()
    thread.join(10)
    assert raised


def test_without_determinism_an_element_need_not_wait_for_a_slow_one(session):
    released, options = threading.Event(), tf.data.Options()
    options.experimental_deterministic = False

    def slow_at_first(x):
        return x if x or released.wait(10) else -x - 1

    dataset = tf.data.Dataset.range(2).map(lambda x: tf.py_func(slow_at_first, [x], tf.int64), 2)
    element = dataset.with_options(options).make_one_shot_iterator().get_next()
    assert session.run(element) == 1
    released.set()
    assert session.run(element) == 0


def test_an_endless_reduce_ends_with_the_timeout_of_its_run(session):
    total = tf.data.Dataset.from_tensors(1).repeat().reduce(0, tf.add)
    with pytest.raises(tf.errors.DeadlineExceededError):
        session.run(total, options=tf.RunOptions(timeout_in_ms=50))
