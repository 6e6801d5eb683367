"""What a Session promises beyond TensorFlow's recorded behaviour."""

import contextlib
import inspect
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphjit as tf


def test_spellings_of_one_step_share_a_plan(session):
    x, y = tf.placeholder(tf.float32, name="x"), tf.placeholder(tf.float32)
    a, b = tf.add(x, y, name="a"), x * y
    assert session.run([a, b], {x: 2, y: 3}) == [5, 6]
    assert session.run((b, "a:0"), {y: 3, "x:0": 2}) == (6, 5)
    assert session.run({"k": [b, a]}, {(x, y): (2, 3)}) == {"k": [6, 5]}
    assert session.make_callable([a, b], [y, x])(3, 2) == [5, 6]
    assert (session.stats.runs, session.stats.plans, session.stats.distinct_kernels) == (4, 1, 1)


def test_results_alias_nothing(session):
    x = tf.placeholder(tf.float32, [4])
    y, value = x + 1, np.zeros(4, np.float32)
    results = session.run([y, y, tf.reshape(y, [2, 2]), tf.identity(x), x], {x: value})
    arrays = [value, *results]
    assert not any(np.shares_memory(a, b) for k, a in enumerate(arrays) for b in arrays[:k])


def test_explain_changes_no_state_and_calls_no_user_code(session):
    v, calls = tf.Variable([1.0, 2.0]), []
    noted = tf.py_func(lambda x: calls.append(x) or x, [v * tf.random_uniform([2], seed=1)], tf.float32, name="note")
    report = session.explain(tf.assign_add(v, noted, name="bump"))
    assert report.host_ops == ["note"]
    assert "bump" in report.kernels[-1].ops
    assert report.kernels[-1].source in str(report)
    assert "define" in report.kernels[-1].llvm
    assert "&lt;" in report.to_html()
    assert (calls, session.stats.runs, session.stats.plans) == ([], 0, 0)
    assert not session.run(tf.is_variable_initialized(v))


def test_an_error_names_the_op_the_cause_and_the_line_and_changes_nothing(session):
    v, index = tf.Variable([1.0, 2.0, 3.0]), tf.placeholder(tf.int32, [None])
    picked, line = tf.gather(v * 2, index, name="pick"), inspect.currentframe().f_lineno
    step = [picked, v.assign_add([1.0] * 3)]
    session.run(v.initializer)
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        session.run(step, {index: [0, 7]})
    assert all(part in caught.value.message for part in ("pick", "[1] = 7 is not in [0, 3)", f"{__file__}:{line}"))
    np.testing.assert_equal(session.run(step, {index: [2]}), [[6], [2, 3, 4]])


def test_a_host_call_happens_once_even_if_its_result_needs_another_plan(session):
    shapes, calls = iter([(2, 3), (3,), (), (1, 3), (2, 3)]), []

    def produce():
        calls.append(next(shapes))
        return np.ones(calls[-1], np.float32)

    total = tf.Variable(0.0)
    y = total.assign_add(tf.reduce_sum(tf.py_func(produce, [], tf.float32) + np.ones((2, 3), np.float32)))
    session.run(total.initializer)
    assert [session.run(y) for _ in range(5)] == [12, 24, 36, 48, 60]
    assert len(calls) == 5


def test_sizes_from_data_decide_broadcasting_at_run_time(session):
    x = tf.placeholder(tf.float32, [None])
    y = tf.boolean_mask(x, x > 0) + tf.boolean_mask(x, x < 0)
    for value, want in [([1, -2, 3, -4], [-1, -1]), ([5, -1, -2], [4, 3]), ([5, 6, -1], [4, 5]), ([0], [])]:
        np.testing.assert_array_equal(session.run(y, {x: value}), want)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2\] and \[3\]"):
        session.run(y, {x: [1, 1, -1, -1, -1]})


def test_a_host_call_may_run_the_same_session(session):
    v = tf.Variable(1.0)
    bump = v.assign_add(1.0)
    y = v.assign_add(tf.py_func(lambda: session.run(bump) * np.float32(0), [], tf.float32))
    session.run(v.initializer)
    assert session.run(y) == 2


def test_updates_from_many_threads_are_atomic(session):
    v = tf.Variable(tf.zeros([300_000]))
    bump, spread = v.assign_add(tf.ones([300_000])).op, tf.reduce_max(v) - tf.reduce_min(v)
    session.run(v.initializer)
    spreads = []

    def work():
        for _ in range(100):
            session.run(bump)
            spreads.append(session.run(spread))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (session.run(v) == 400).all()
    assert spreads == [0] * 400


@pytest.mark.parametrize("size", [2**45, 2**62])
def test_a_tensor_too_large_is_refused(session, size):
    count = tf.placeholder(tf.int64, [])
    x = tf.exp(tf.fill(tf.stack([count, 4]), 0.0) + tf.placeholder_with_default(0.0, []))
    with pytest.raises(tf.errors.ResourceExhaustedError):
        session.run(x, {count: size})
    assert session.run(x, {count: 2}).shape == (2, 4)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_gets_its_own_threads(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_THREADS", "3")
    x = tf.placeholder(tf.float32, [None])
    y, feeds = tf.exp(x), {x: np.zeros(10**6, np.float32)}
    with tf.Session() as session:
        session.run(y, feeds)
        child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(int(session.run(y, feeds)[-1]) + 6))
        child.start()
        child.join(60)
    assert child.exitcode == 7


def test_the_floating_point_mode_is_restored(session):
    x = tf.placeholder(tf.float32, [])
    session.run(x * 2, {x: 1})
    assert np.float32(1e-40) * np.float32(2) > 0


@pytest.mark.parametrize("text", ["0", "many", "-2"])
def test_a_bad_thread_count_is_refused(monkeypatch, text):
    monkeypatch.setenv("GRAPHJIT_THREADS", text)
    with pytest.raises(ValueError, match="GRAPHJIT_THREADS"):
        tf.Session()


@pytest.mark.parametrize("failure", ["value", "shape", "host"])
def test_an_update_that_a_failing_op_waited_for_stays(session, failure):
    before, after = tf.Variable(0), tf.Variable(0)
    x = tf.placeholder(tf.float32, [None])
    with tf.control_dependencies([before.assign_add(1)]):
        risky = {
            "value": lambda: tf.check_numerics(x, "x"),
            "shape": lambda: tf.reshape(x, [1]),
            "host": lambda: tf.py_func(lambda x: x.reshape(1), [x], tf.float32),
        }[failure]()
    with tf.control_dependencies([risky]):
        step = after.assign_add(1)
    session.run(tf.global_variables_initializer())
    for good in (False, True, False):
        with contextlib.nullcontext() if good else pytest.raises(tf.errors.InvalidArgumentError):
            session.run(step, {x: [1] if good else [1, np.nan]})
    assert session.run([before, after]) == [3, 1]


@pytest.mark.parametrize("interpret", "01")
def test_a_loop_that_never_runs_gives_the_old_value_of_a_variable(monkeypatch, interpret):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    a, b, limit = tf.Variable([1.0]), tf.Variable([2.0]), tf.placeholder(tf.float32, [])
    same = tf.while_loop(lambda x: x[0] < limit, lambda x: x + 1, [a])
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run([a.assign([5.0]), b.assign(same)], {limit: 0})
        assert session.run([a, b]) == [5, 1]


def test_threads_in_a_host_call_do_not_start_from_the_same_state(session):
    count, seen = tf.Variable(0), []
    step = tf.py_func(
        lambda *values: seen.append(values) or time.sleep(0.002),
        [count.assign_add(1), tf.random_uniform([], seed=1)],
        [],
    )
    session.run(count.initializer)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(session.run, [step] * 40))
    assert session.run(count) == 40
    assert [len(set(map(float, column))) for column in zip(*seen)] == [40, 40]


def test_an_assertion_speaks_before_the_shape_error_that_it_guards(session):
    x = tf.placeholder(tf.float32, [None])
    with tf.control_dependencies([tf.Assert(tf.reduce_min(x) > 0, ["the weights must be positive"])]):
        pairs = tf.reshape(tf.identity(x), [2, 2])
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be positive"):
        session.run(pairs, {x: [1, -1, 1]})
