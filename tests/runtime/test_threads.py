"""Threads, forks, and the end of a Session or a process while others run."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf
from tests.runtime import children

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")


def test_threads_build_compile_and_run_sessions_of_their_own():
    def work(size):
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [None, size])
            y = tf.reduce_max(tf.matmul(x, x, transpose_a=True))
            return {session.run(y, {x: np.ones((300, size))}) for _ in range(30)}

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(200, 212))) == [{300}] * 12


def test_runs_under_way_outlast_close():
    v, results = tf.Variable(tf.ones([500, 500])), []
    step, session = tf.reduce_max(tf.matmul(v, v)), tf.Session()
    session.run(v.initializer)

    def work():
        with pytest.raises((RuntimeError, tf.errors.CancelledError), match="closed"):
            while True:
                results.append(session.run(step))

    with ThreadPoolExecutor(3) as threads:
        running = [threads.submit(work) for _ in range(3)]
        while len(results) < 20:
            time.sleep(0.001)
        session.close()
        assert [future.result(timeout=30) for future in running] == [None] * 3
    assert set(results) == {500}


@pytest.mark.parametrize("kind", ["loop", "queue"])
def test_close_cancels_a_run_that_would_never_end(kind):
    limit, started = tf.placeholder(tf.float32, []), threading.Event()
    with tf.control_dependencies([tf.py_func(started.set, [], [])]):
        loop = tf.while_loop(lambda x: x < limit, lambda x: x + 1, [tf.identity(0.0)])
        step = loop if kind == "loop" else tf.FIFOQueue(1, tf.int32).dequeue()
    session, caught = tf.Session(), []

    def work():
        with pytest.raises(tf.errors.CancelledError) as error:
            session.run(step, {limit: np.inf})
        caught.append(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    started.wait()
    session.close()
    thread.join(30)
    assert caught


def test_a_process_exits_while_its_threads_are_in_kernels_and_compiling():
    assert "bye" in children.run("""
        session, x = tf.Session(), tf.placeholder(tf.float32, [None, None])
        y, ones = tf.matmul(x, x), np.ones((600, 600), np.float32)
        def multiply():
            while True: session.run(y, {x: ones})
        def compile():
            for size in range(3, 10**6):
                with tf.Graph().as_default(): tf.Session().run(tf.exp(tf.random_uniform([size])))
        session.run(y, {x: ones})
        for work in multiply, multiply, compile:
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.7)
        print("bye")
    """, GRAPHJIT_THREADS="3")  # fmt: skip


def test_idle_threads_sleep():
    used = children.run("""
        x = tf.placeholder(tf.float32, [None])
        tf.Session().run(tf.exp(x), {x: np.zeros(10**7, np.float32)})
        time.sleep(0.5)
        start = time.process_time()
        time.sleep(0.5)
        print(time.process_time() - start)
    """, GRAPHJIT_THREADS="4")  # fmt: skip
    assert float(used) < 0.05


@posix
def test_a_fork_while_other_threads_run_and_compile_gives_a_child_that_can_do_both(tmp_path):
    codes = children.run("""
        import signal, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        v = tf.Variable(tf.zeros([400_000]))
        step, spread, session = v.assign_add(tf.ones([400_000])).op, tf.reduce_max(v) - tf.reduce_min(v), tf.Session()
        session.run(v.initializer), session.run(step)
        def fresh(size):
            with tf.Graph().as_default(): return tf.Session().run(tf.reduce_min(tf.exp(tf.random_uniform([size]))))
        def train():
            while True: session.run(step)
        def compile():
            for size in range(100, 10**6): fresh(size)
        for work in train, compile:
            threading.Thread(target=work, daemon=True).start()
        for size in range(3, 9):
            time.sleep(0.1)
            if not (child := os.fork()):
                signal.alarm(20)
                session.run(step)
                os._exit(0 if session.run(spread) == 0 and fresh(size) >= 1 else 1)
            print(os.waitpid(child, 0)[1], end="")
    """, GRAPHJIT_THREADS="3", GRAPHJIT_CACHE_DIR=str(tmp_path))  # fmt: skip
    assert codes == "000000"
