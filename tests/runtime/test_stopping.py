"""Ctrl-C and timeouts stop a run, which then has changed nothing, and leave the Session usable."""

import contextlib
import itertools
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels import instructions
from graphjit.runtime.cpu import plans as native
from graphjit.runtime.machine import assembler


@pytest.fixture(params=["ctrl-c", "timeout"])
def stop(request, session):
    """Starts a run that would take minutes, and stops it."""

    def by_timeout(fetches, feeds):
        with pytest.raises(tf.errors.DeadlineExceededError):
            session.run(fetches, feeds, tf.RunOptions(timeout_in_ms=100))

    def by_signal(fetches, feeds):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            session.run(fetches, feeds)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores SIGINT
    yield by_timeout if request.param == "timeout" else by_signal
    signal.signal(signal.SIGINT, before)


def test_an_endless_loop(session, stop):
    limit, v = tf.placeholder(tf.float32, []), tf.Variable(0.0)
    step = v.assign_add(tf.while_loop(lambda x: x < limit, lambda x: x + 1, [0.0]))
    session.run(v.initializer)
    assert session.run(step, {limit: 3}) == 3
    stop(step, {limit: np.inf})
    assert session.run(step, {limit: 3}) == 6


def test_one_long_kernel(session, stop):
    x = tf.placeholder(tf.float32, [None])
    y = tf.reduce_sum(tf.sin(tf.exp(x[:, None] - x)), 1)
    session.run(y, {x: np.zeros(3)})
    stop(y, {x: np.zeros(400_000)})
    np.testing.assert_allclose(session.run(y, {x: np.zeros(500)}), 500 * np.sin(1), rtol=1e-5)


def test_a_long_step_that_has_begun_to_write_is_undone(session, stop):
    x, v, w = tf.placeholder(tf.float32, [None]), tf.Variable([1.0, 1.0]), tf.Variable(1.0)
    y = tf.reduce_sum(tf.sin(tf.exp(x[:, None] - x) * tf.reduce_sum(v.assign_add([1.0, 1.0]))), 1)
    step = w.assign_add(tf.reduce_max(y) * 0 + 1)
    session.run(tf.global_variables_initializer())
    session.run(step, {x: np.zeros(3)})
    stop(step, {x: np.zeros(400_000)})
    np.testing.assert_equal(session.run([v, w]), [[2, 2], 2])


def test_a_wait_for_a_queue(session, stop):
    queue = tf.FIFOQueue(2, tf.int32, [[]])
    put, take = queue.enqueue(7), queue.dequeue()
    stop(take, {})
    session.run(put)
    assert session.run(take) == 7


def test_a_timeout_while_prefetching_loses_no_element():
    go = threading.Event()

    def late():
        go.wait()
        yield 7

    element = tf.data.Dataset.from_generator(late, tf.int32, []).prefetch(1).make_one_shot_iterator().get_next()
    with tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=50)) as session:
        with pytest.raises(tf.errors.DeadlineExceededError):
            session.run(element)
        go.set()
        assert session.run(element, options=tf.RunOptions(timeout_in_ms=60_000)) == 7


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("layers", [1, 16], ids=["product", "blocks of rows"])
def test_a_kernel_that_runs_in_waves_gives_the_same_values(monkeypatch, fresh_plans, threads, layers):
    x = y = tf.placeholder(tf.float32, [None, 20])
    for _ in range(layers):
        y = tf.tanh(tf.matmul(y, np.random.default_rng(0).random((20, 20), np.float32) - 0.5))
    feeds, config = (
        {x: np.random.default_rng(1).random((3001, 20))},
        tf.ConfigProto(intra_op_parallelism_threads=threads),
    )
    expected, emit, frames = tf.Session(config=config).run(y, feeds), assembler.Assembler.emit, []

    def overstate_work(self, *words, **options):
        emit(self, *words[:2], *[self.number(1 << 37) if words[0] is instructions.Op.LAUNCH else x for x in words[2:3]],
             *words[3:], **options)  # fmt: skip

    monkeypatch.setattr(assembler.Assembler, "emit", overstate_work)
    make = native.CpuFrame
    monkeypatch.setattr(native, "CpuFrame", lambda *parts: frames.append(make(*parts)) or frames[-1])
    np.testing.assert_array_equal(tf.Session(config=config).run(y, feeds), expected)
    assert frames[0].registers[instructions.WAVES] > 8


@pytest.mark.parametrize("interpret", "01")
def test_ctrl_c_at_any_call_or_return_leaves_no_lock_held(monkeypatch, interpret):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    a, b = tf.Variable(0.0), tf.Variable(0.0)
    steps = [[a.assign_add(tf.py_func(np.float32, [1.0], tf.float32)), b.assign_add(1.0)], a * 2 - b]
    with tf.Session() as session, ThreadPoolExecutor(1) as other_thread:
        session.run(tf.global_variables_initializer())
        for step in steps * 2:
            for chosen in itertools.count():
                events = itertools.count()

                def interrupt(frame, event, _, events=events, chosen=chosen):
                    if (
                        event in ("call", "c_return")
                        and "graphjit" in frame.f_code.co_filename
                        and next(events) == chosen
                    ):
                        raise KeyboardInterrupt

                with contextlib.suppress(KeyboardInterrupt):
                    session.run(step)
                    sys.setprofile(interrupt)
                    session.run(step)
                sys.setprofile(None)
                first, second = other_thread.submit(session.run, steps[0]).result(timeout=20)
                assert first == second
                if next(events) <= chosen:
                    break
        assert chosen > 5


def test_compiling_does_not_count_against_a_timeout(session, monkeypatch):
    start, x = native.CpuPlan.__init__, tf.placeholder(tf.float32, [])
    monkeypatch.setattr(native.CpuPlan, "__init__", lambda *parts: time.sleep(0.6) or start(*parts))
    assert session.run(tf.py_func(np.negative, [x * 2], tf.float32), {x: 1}, tf.RunOptions(timeout_in_ms=500)) == -2
