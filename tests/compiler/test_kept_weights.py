"""Packed weights last from run to run, and never outlast the variables' values that they were made from."""

import threading

import numpy as np
import pytest

import graphjit as tf
from graphjit.runtime import tracing

RANDOM = np.random.default_rng(0)
X, W = RANDOM.integers(-3, 4, (16, 256)).astype(np.float32), RANDOM.integers(-3, 4, (256, 260)).astype(np.float32)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_DEVICE", "cpu")
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)


def launches(session, fetches, feeds):
    with tracing.recording() as spans:
        session.run(fetches, feeds)
    return len(spans)


def model(use_resource=False):
    x, w = tf.placeholder(tf.float32, X.shape), tf.Variable(W, use_resource=use_resource)
    session = tf.Session()
    session.run(w.initializer)
    return session, {x: X}, w, x @ w


def test_weights_are_packed_once_for_each_value():
    session, feeds, w, y = model()
    other = tf.Variable(0.0)
    session.run(other.initializer)
    assert [launches(session, y, feeds) for _ in range(3)] == [2, 1, 1]
    session.run(tf.assign_add(other, 1.0))
    assert launches(session, y, feeds) == 1
    session.run(tf.assign_add(w, W))
    assert [launches(session, y, feeds) for _ in range(2)] == [2, 1]


def by_restoring(session, w, folder):
    saver = tf.train.Saver()
    path = saver.save(session, str(folder / "model"))
    w.load(W * 3, session)
    yield
    saver.restore(session, path)


def in_a_loop(session, w, folder):
    def body(count):
        with tf.control_dependencies([tf.assign_add(w, W)]):
            return count + 1

    yield session.run(tf.while_loop(lambda count: count < 3, body, [0]))


def by_rows(session, w, folder):
    yield session.run(tf.scatter_add(w, [5], W[:1]))


def before_a_failure(session, w, folder):
    with tf.control_dependencies([tf.assign_add(w, W)]), pytest.raises(tf.errors.InvalidArgumentError):
        session.run(tf.Assert(tf.reduce_sum(w.read_value()) > 1e9, ["on purpose"]))
    yield


def to_another_shape(session, w, folder):
    if not hasattr(w, "handle"):
        session.run(tf.assign(w, W[:, :100], validate_shape=False))
    yield


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("change", [by_restoring, in_a_loop, by_rows, before_a_failure, to_another_shape])
def test_every_way_of_changing_a_variable_shows_in_the_next_run(tmp_path, change, use_resource):
    session, feeds, w, y = model(use_resource)
    for _ in range(2):
        np.testing.assert_array_equal(session.run(y, feeds), X @ W)
    for _ in change(session, w, tmp_path):
        np.testing.assert_array_equal(session.run(y, feeds), X @ session.run(w))
    np.testing.assert_array_equal(session.run(y, feeds), X @ session.run(w))


def test_a_run_that_fails_leaves_the_weights_to_be_packed():
    session, feeds, w, y = model()
    passes = tf.placeholder(tf.int32, [])
    guarded = tf.gather(tf.tile(y[None], [2, 1, 1]), passes)
    session.run(guarded, feeds | {passes: 0})
    w.load(-W, session)
    with pytest.raises(tf.errors.InvalidArgumentError):
        session.run(guarded, feeds | {passes: 2})
    np.testing.assert_array_equal(session.run(guarded, feeds | {passes: 0}), X @ -W)


def test_plans_share_one_copy_and_sessions_do_not():
    session, feeds, w, y = model()
    second = tf.Session()
    second.run(w.initializer, {w.initial_value: -W})
    for fetch, wanted in ((y, X @ W), (y + 1, X @ W + 1)):
        np.testing.assert_array_equal(session.run(fetch, feeds), wanted)
    np.testing.assert_array_equal(second.run(y, feeds), X @ -W)
    assert len(session._environment.state.kept) == 1


def test_readers_see_whole_versions_while_another_thread_writes():
    session, feeds, w, y = model()
    step, seen = tf.assign_add(w, W).op, []
    readers = [threading.Thread(target=lambda: seen.extend(session.run(y, feeds) for _ in range(100))) for _ in "ab"]
    for reader in readers:
        reader.start()
    for _ in range(50):
        session.run(step)
    for reader in readers:
        reader.join()
    assert len(seen) == 200 and all(np.array_equal(x, X @ W * (x[0, 0] / (X @ W)[0, 0])) for x in seen)
    np.testing.assert_array_equal(session.run(y, feeds), X @ W * 51)
