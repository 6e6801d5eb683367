"""Loops that run one iteration at a time: they update variables, call out, await a flag or change their shapes."""

import threading

import numpy as np
import pytest

import graphjit as tf
from graphjit.compiler.lowering.state_analysis import StateAnalysis
from tests.runtime.test_updates import PATIENT, after, both_kinds


@both_kinds
@pytest.mark.parametrize("ending", ["data", "assert", "index", "shape", "timeout"])
def test_a_loop_that_ends_in_an_error_keeps_its_finished_iterations(session, resource, ending):
    a, b = tf.Variable(0, use_resource=resource), tf.Variable(0, use_resource=resource)
    numbers = tf.data.Dataset.range(5).make_one_shot_iterator()
    risk = {
        "data": lambda i: numbers.get_next(),
        "assert": lambda i: tf.assert_less(i, 5),
        "index": lambda i: tf.gather(tf.zeros([5]), i),
        "shape": lambda i: tf.reshape(tf.zeros([i // 5 + 1]), []),
        "timeout": tf.identity,
    }[ending]

    def body(i):
        with tf.control_dependencies([after([i], lambda: risk(i))]):
            return after([a.assign_add(1), b.assign_add(1)], lambda: i + 1)

    loop = tf.while_loop(lambda i: i >= 0, body, [0])
    session.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.OpError):
        session.run(loop, options=tf.RunOptions(timeout_in_ms=200) if ending == "timeout" else PATIENT)
    first, second = session.run([a, b])
    assert first == second and (first > 5 if ending == "timeout" else first == 5)


@both_kinds
@pytest.mark.parametrize("start", [False, 0.0, np.zeros(100, np.float32)], ids=["bool", "float", "weights"])
def test_a_loop_sees_a_variable_that_another_thread_sets(session, resource, start):
    flag = tf.Variable(start, use_resource=resource)
    stop = flag.assign(np.ones_like(start, flag.dtype.as_numpy_dtype))

    def goes_on(i):
        return after([i], lambda: tf.reduce_max(tf.cast(flag.read_value(), tf.float32)) < 1)

    loop = tf.while_loop(goes_on, lambda i: i + 1, [tf.constant(0, tf.int64)])
    session.run(stop), session.run(loop), session.run(flag.initializer)
    threading.Timer(0.2, session.run, [stop]).start()
    session.run(loop, options=PATIENT)
    assert np.all(session.run(flag))


def test_a_loop_sees_a_flag_that_its_own_run_sets(session):
    flag = tf.Variable(False, use_resource=True)
    loop = tf.while_loop(lambda i: after([i], lambda: ~flag.read_value()), lambda i: i + 1, [0])
    session.run(flag.initializer)
    assert session.run([loop, flag.assign(True)], options=PATIENT)[0] > 0


def test_values_may_change_rank_and_broadcast_between_iterations(session):
    x, free = tf.placeholder(tf.float32, [None, 2]), [tf.TensorShape([]), tf.TensorShape(None)]

    def repeat(step, start):
        return tf.while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, step(i, h)), [0, start], free)[1]

    fetches = [
        repeat(lambda i, h: h[None] * 2, x),
        repeat(lambda i, h: h + x, tf.zeros([1, 2])),
        repeat(lambda i, h: tf.concat([h, h + tf.reduce_sum(x)], 0), tf.ones([1])),
        repeat(lambda i, h: tf.reduce_sum(h, i % 2, keepdims=True) + x, x),
    ]
    for rows in 2, 1, 3:
        value = np.arange(2.0 * rows).reshape(rows, 2)
        grown, summed = np.ones(1), value
        for i in range(3):
            grown, summed = np.concatenate([grown, grown + value.sum()]), summed.sum(i % 2, keepdims=True) + value
        for got, expected in zip(
            session.run(fetches, {x: value}), [8 * value[None, None, None], 3 * value, grown, summed]
        ):
            np.testing.assert_array_equal(got, np.float32(expected), strict=True)


def test_a_rank_that_depends_on_the_data_has_a_gradient_and_settles_on_its_plans(session):
    x = tf.placeholder(tf.float32, [None, 3])
    y = tf.map_fn(lambda row: tf.reduce_sum(tf.gather(row, tf.squeeze(tf.where(row > 2))) ** 2), x)
    fetches, numbers = [y, tf.gradients(y, x)[0]], np.random.default_rng(0)
    for count in range(12):
        plans, value = session.stats.plans, numbers.integers(0, 6, (8, 3))
        np.testing.assert_equal(
            session.run(fetches, {x: value}), [(value**2 * (value > 2)).sum(1), 2 * value * (value > 2)]
        )
        assert count < 6 or session.stats.plans == plans


def test_a_dataset_s_function_may_hold_such_a_loop(session):
    def total(rows):
        return tf.map_fn(lambda row: tf.reduce_sum(tf.gather(row, tf.squeeze(tf.where(row > 2)))), rows)

    element = tf.data.Dataset.from_tensors([[1, 5, 3], [2, 2, 4]]).map(total).make_one_shot_iterator().get_next()
    assert session.run(element).tolist() == [8, 4]


def test_a_tensor_array_holds_elements_of_several_ranks(session):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, 1.0).write(1, [[2.0]])
    assert [x.tolist() for x in session.run([array.read(0), array.read(1)])] == [1, [[2]]]


def test_stacks_stay_native_across_a_call_between_a_recurrence_and_its_gradient(session):
    x = tf.placeholder(tf.float32, [None, None, 3])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), x, dtype=tf.float32)
    weights = [tf.stop_gradient(tf.tanh(outputs)), tf.py_func(np.tanh, [outputs], tf.float32)]
    whole, divided = (tf.gradients(tf.reduce_sum(outputs * w), tf.trainable_variables()) for w in weights)
    session.run(tf.global_variables_initializer())
    for shape in (2, 5, 3), (7, 400, 3):
        feeds = {x: np.random.default_rng(0).normal(size=shape)}
        for got, expected in zip(session.run(divided, feeds), session.run(whole, feeds)):
            np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-3)
    report = tf.RunMetadata()
    session.run(divided, feeds, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), report)
    labels = [node.timeline_label for node in report.step_stats.dev_stats[0].node_stats]
    assert sum("PyFunc" in label for label in labels) == 1


@pytest.mark.parametrize("interpret", "01")
def test_nested_loops_with_strings_and_gradients_give_the_same_results_step_by_step(monkeypatch, interpret):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", interpret)
    x = tf.placeholder(tf.float32, [None, None, 2])

    def inner(rows):
        sums = tf.scan(lambda h, row: tf.cond(h[0] > 0, lambda: tf.tanh(h + row), lambda: h * row + 1), rows)
        return tf.reduce_sum(sums, 0), tf.as_string(tf.shape(sums)[0])

    y, names = tf.map_fn(inner, x, (tf.float32, tf.string))
    fetches, feeds = [y, tf.gradients(y, x)[0]], {x: np.random.default_rng(0).normal(size=(3, 4, 2))}
    expected = tf.Session().run(fetches, feeds)
    monkeypatch.setattr(StateAnalysis, "runs_stepwise", lambda analysis, frame: True)
    *results, texts = tf.Session().run([*fetches, names], feeds)
    assert texts.tolist() == [b"4"] * 3
    for got, want in zip(results, expected):
        np.testing.assert_allclose(got, want, rtol=1e-5)


@pytest.mark.parametrize("rounds", [0, 1, 2, 50])
def test_a_loop_that_updates_a_variable_gives_its_last_values(session, rounds):
    total = tf.Variable(0, use_resource=True)

    def body(i, h):
        row = tf.reduce_sum(tf.ones([2, 3], tf.int32), i % 2)  # each parity has a plan of its own
        with tf.control_dependencies([total.assign_add(i)]):
            return i + 1, h + tf.size(row)

    alternating = tf.while_loop(lambda i, h: i < rounds, body, [0, 0])
    steady = tf.while_loop(lambda i, h: i < rounds, lambda i, h: (i + 1, h + 0 * total.assign_add(i) + 2), [0, 0])
    session.run(total.initializer)
    for _ in range(2):
        assert list(session.run(alternating)) == [rounds, 3 * rounds - rounds // 2]
        assert list(session.run(steady)) == [rounds, 2 * rounds]
    assert session.run(total) == 2 * rounds * (rounds - 1)


def test_a_tensor_array_holds_elements_of_different_ranks(session):
    x = tf.placeholder(tf.float32, [2])
    values = tf.TensorArray(tf.float32, 3, infer_shape=False).write(0, x[None]).write(1, x[0]).write(2, x)
    results = session.run([values.read(k) for k in range(3)], {x: [1, 2]})
    assert [result.tolist() for result in results] == [[[1, 2]], 1, [1, 2]]


def test_a_loops_next_value_cannot_go_to_another_loop(session):
    x = tf.placeholder(tf.float32, [], name="x")
    for name in "first", "second":
        tf.while_loop(lambda h: h < 9, lambda h: h * 2, [x], name=name)
    graph = tf.get_default_graph().as_graph_def()
    merges = [node for node in graph.node if node.op == "Merge"]
    merges[0].input[1], merges[1].input[1] = merges[1].input[1], merges[0].input[1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="a Merge of its own loop"):
        session.run(tf.import_graph_def(graph, {"x": x}, ["second/Exit:0"]), {x: 1})
