"""Variables that a step appends to, as a detector's streaming metrics do for each class."""

import numpy as np

import graphjit as tf


def test_variables_that_start_to_grow_in_different_runs_share_one_new_plan(session):
    labels = tf.placeholder(tf.int32, [None])
    found = [tf.Variable(np.zeros(0, np.int32)) for _ in range(5)]
    grown = [tf.concat([x, tf.boolean_mask(labels, tf.equal(labels, k))], 0) for k, x in enumerate(found)]
    update = tf.group([tf.assign(x, value, validate_shape=False) for x, value in zip(found, grown)])
    session.run(tf.global_variables_initializer())
    session.run(update, {labels: [0, 9]})
    plans = session.stats.plans
    for k in range(1, 5):
        session.run(update, {labels: [k] * k + [0]})
    assert session.stats.plans == plans
    assert [x.tolist() for x in session.run(found)] == [[0] * 5, [1], [2] * 2, [3] * 3, [4] * 4]
