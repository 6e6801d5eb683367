"""Ordinary programs whose cost must follow their size. These count bytes, plans and calls, and time nothing."""

import cProfile
import pstats
import tracemalloc

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels.cpu import render
from tests.runtime.test_updates import after, both_kinds

ROWS, WIDTH = 20_000, 32


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def repeat(count, body):
    return tf.while_loop(lambda k: k < count, lambda k: after([after([k], lambda: body(k))], lambda: k + 1), [0])


def add_ones(table, ids):
    return tf.scatter_add(table, ids, tf.ones([tf.size(ids), WIDTH], table.dtype.base_dtype)).op


def rows_of(table, ids):
    return tf.gather(table, ids)


# Each leaves 1 in the rows that are fed, if they were 0.
ROW_UPDATES = {
    "branch": lambda t, ids: tf.cond(ids[0] >= 0, lambda: add_ones(t, ids), tf.no_op),
    "both branches": lambda t, ids: tf.cond(ids[0] < 0, lambda: add_ones(t, ids + 1), lambda: add_ones(t, ids)),
    "nested": lambda t, ids: tf.case([(ids[0] < 0, tf.no_op), (ids[1] > 0, lambda: add_ones(t, ids))], tf.no_op),
    "loop": lambda t, ids: repeat(2, lambda k: add_ones(t, ids[k : k + 1])),
    "slices": lambda t, ids: [t[ids[0]].assign(tf.ones_like(t[0])).op, t[ids[1], :].assign(tf.ones_like(t[0])).op],
    "read again": lambda t, ids: after([add_ones(t, ids)], lambda: tf.scatter_update(t, ids, rows_of(t, ids) ** 2).op),
    "read before": lambda t, ids: after(
        [before := rows_of(t, ids)], lambda: after([add_ones(t, ids)], lambda: before - rows_of(t, ids))),
    "checked": lambda t, ids: after([add_ones(t, ids)], lambda: tf.check_numerics(rows_of(t, ids), "rows")),
    "logged": lambda t, ids: after([add_ones(t, ids)], lambda: tf.py_func(
        np.sum, [rows_of(t, ids)], t.dtype.base_dtype)),
    "divided": lambda t, ids: after([add_ones(t, ids)], lambda: tf.scatter_div(
        t, ids, tf.ones_like(rows_of(t, ids))).op),
}  # fmt: skip


@both_kinds
@pytest.mark.parametrize("kind", ROW_UPDATES)
def test_updating_a_few_rows_touches_no_others(session, resource, kind):
    table = tf.Variable(tf.zeros([ROWS, WIDTH], tf.float16 if kind == "divided" else tf.float32), use_resource=resource)
    ids = tf.placeholder(tf.int32, [None])
    step = ROW_UPDATES[kind](table, ids)
    session.run(table.initializer)
    result, report = session.run(step, {ids: [7, 3]}), tf.RunMetadata()
    assert kind != "read before" or (result == -1).all()
    expected = np.zeros((ROWS, WIDTH))
    expected[[7, 3]] = 1
    np.testing.assert_array_equal(session.run(table), expected)
    session.run(step, {ids: [8, 4]}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), report)
    assert report.step_stats.dev_stats[0].node_stats
    assert max(workspace.size for workspace in session._environment.workspaces) < render.SCRATCH_BYTES + ROWS * WIDTH
    assert peak_bytes(lambda: session.run(step, {ids: [9, 5]})) < ROWS * WIDTH


def shape_changing_branches(count):
    image = x = tf.placeholder(tf.float32, [None, None, 3])
    changes = [
        lambda a: tf.transpose(a, [1, 0, 2]),
        lambda a: tf.pad(a, [[2, 2], [2, 2], [0, 0]]),
        lambda a: a[1:-1, 1:-1],
    ]
    for k in range(count):
        x = tf.cond(tf.random_uniform([]) < 0.5, lambda k=k, x=x: changes[k % 3](x), lambda x=x: x)
    return tf.reduce_sum(x), {image: np.ones((200, 200, 3))}


def exclusive_branches(count):
    k = tf.placeholder(tf.int32, [])
    return tf.case([(tf.equal(k, n), lambda n=n: k * n) for n in range(count)], lambda: k), {k: count - 1}


def unknown_lengths(count):
    pieces = [tf.placeholder(tf.float32, [None, 3]) for _ in range(count)]
    joined = tf.concat(pieces, 0) * 2
    return [joined, tf.gradients(joined**2, pieces)], {x: np.ones((k % 5 + 2, 3)) for k, x in enumerate(pieces)}


def equal_lengths(count):
    pieces = [tf.placeholder(tf.float32, [None, 3]) for _ in range(count)]
    return tf.add_n(pieces), dict.fromkeys(pieces, np.ones((4, 3)))


def calls_between_updates(count):
    v, last = tf.Variable(0), tf.no_op()
    for _ in range(count):
        last = after([last], lambda: tf.py_func(np.negative, [v.assign_add(1)], tf.int32))
    return last, {}


@pytest.mark.parametrize(
    ("build", "count"),
    [
        (shape_changing_branches, 4),
        (exclusive_branches, 4),
        (unknown_lengths, 12),
        (equal_lengths, 20),
        (calls_between_updates, 6),
    ],
)
def test_planning_ten_times_the_graph_takes_about_ten_times_the_calls(build, count):
    def calls_per_op(count):
        with tf.Graph().as_default():
            fetches, feeds = build(count)
            for profile in cProfile.Profile(), cProfile.Profile():  # the first compiles the kernels
                with tf.Session() as session:
                    session.run(tf.global_variables_initializer())
                    profile.runcall(session.run, fetches, feeds)
            return pstats.Stats(profile).total_calls / len(tf.get_default_graph().get_operations())

    assert calls_per_op(10 * count) < 2 * calls_per_op(count)


def test_many_fed_predicates_share_a_plan_but_the_main_one_has_two(session):
    x = y = tf.placeholder(tf.float32, [None])
    training, *flags = (tf.placeholder(tf.bool, []) for _ in range(6))
    for flag in [*flags, *[training] * 6]:
        y = tf.cond(flag, lambda y=y: y + 1, lambda y=y: y)
    for values in np.random.default_rng(0).random((40, 6)) < 0.5:
        assert session.run(y, {x: [0], **dict(zip([training, *flags], values))}) == 5 * values[0] + values.sum()
    assert session.stats.plans == 2


def test_plans_share_their_temporary_memory(session):
    x = tf.placeholder(tf.float32, [None, 64])
    hidden = tf.matmul(x, tf.ones([64, 512]))
    results, feeds = (
        [tf.reduce_max(tf.cumsum(hidden, 1)[:, k]) for k in range(10)],
        {x: np.ones((4000, 64), np.float32)},
    )
    session.run(results, {x: np.ones((2, 64))})
    assert peak_bytes(lambda: [session.run(result, feeds) for result in results * 2]) < 5 * 4000 * 512 * 4


def scans(count):
    x = tf.ones([50, 1024])
    body = lambda k, total: (k + 1, total + tf.reduce_mean(tf.scan(lambda h, e: tf.tanh(h + e), x * total)))  # noqa: E731
    return tf.while_loop(lambda k, _: k < count, body, [0, 1.0])


def recurrent_training(count):
    w = tf.Variable(tf.ones([1024]), use_resource=True)

    def train(_):
        states = tf.scan(lambda h, e: tf.tanh(h * w + e), tf.ones([20, 1024]))
        weights = tf.py_func(np.tanh, [states], tf.float32)
        return tf.train.GradientDescentOptimizer(0.01).minimize(tf.reduce_sum(states * weights))

    return repeat(count, train)


def dataset_reads(count):
    batches = tf.data.Dataset.from_tensor_slices(np.ones((256, 1024), np.float32)).repeat().shuffle(9).batch(32)
    iterator = batches.make_one_shot_iterator()
    return repeat(count, lambda _: tf.reduce_sum(iterator.get_next()))


@pytest.mark.parametrize("build", [scans, recurrent_training, dataset_reads])
def test_a_loop_frees_what_each_iteration_is_done_with(session, build):
    count = tf.placeholder(tf.int32, [])
    loop = build(count)
    session.run(tf.global_variables_initializer())
    for _ in range(2):
        session.run(loop, {count: 3})
    assert peak_bytes(lambda: session.run(loop, {count: 200})) < 4 << 20


@pytest.mark.parametrize("decided_by", ["step", "loss"])
def test_a_scalar_branch_does_not_stop_blocks_of_rows(session, decided_by):
    x = y = tf.placeholder(tf.float32, [None, 20])
    for _ in range(8):
        y = tf.layers.dense(y, 20, tf.tanh)
    loss, step = tf.reduce_mean(y**2), tf.train.create_global_step()
    rate = tf.cond(step < 5 if decided_by == "step" else loss > 0, lambda: 0.5, lambda: 0.1)
    branched, plain = (tf.train.GradientDescentOptimizer(r).minimize(loss, step) for r in (rate, 0.5))
    assert " blocks of " in str(session.explain(branched))
    session.run(tf.global_variables_initializer())
    start, feeds, results = session.run(tf.trainable_variables()), {x: np.ones((500, 20))}, []
    for train in branched, plain:
        for variable, value in zip(tf.trainable_variables(), start):
            variable.load(value)
        session.run(train, feeds)
        results.append(session.run(tf.trainable_variables()))
    np.testing.assert_equal(*results)
