"""Runs in instalments, callables from options, and feeds and fetches of compound values."""

import numpy as np

from kit import raised, session, submodule


def each_op_runs_once(tf, tmp):
    a, b, calls = tf.placeholder(tf.float32), tf.placeholder(tf.float32), []
    count = tf.Variable(0.0)
    first = tf.py_func(lambda x: calls.append(x) or x * np.float32(2), [a], tf.float32) + count.assign_add(1)
    noise = tf.random_uniform([], seed=1)
    second = tf.while_loop(lambda x: x < 100, lambda x: x * b, [first + noise])
    third = tf.cond(b > 2, lambda: second - noise, lambda: first)
    with session(tf) as sess:
        results = []
        for value in 2, 3:
            handle = sess.partial_run_setup([first, noise, second, third], [a, b])
            results.append(sess.partial_run(handle, {"first": first, "noise": noise}, {a: 1}))
            results += [sess.partial_run(handle, third, {b: value}), sess.partial_run(handle, [second])]
        return [results, len(calls), sess.run(count)]


def a_training_step_waits_for_its_reward(tf, tmp):
    x, reward, w = tf.placeholder(tf.float32, [2]), tf.placeholder(tf.float32, []), tf.Variable([1.0, 2.0])
    action = tf.reduce_sum(tf.tanh(w * x))
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.1).minimize(action * reward)]):
        done = tf.constant(0) + tf.cast(reward, tf.int32)
    with session(tf) as sess:
        handles = [sess.partial_run_setup([action, done], [x, reward]) for _ in range(2)]
        taken = [sess.partial_run(handles[0], action, {x: [1, 0.5]})]
        taken += [sess.partial_run(handles[0], done, {reward: 3}), sess.partial_run(handles[1], action, {x: [1, 0.5]})]
        return [taken, sess.run(w)]


def misuse(tf, tmp):
    a, b, other = tf.placeholder(tf.float32), tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    first, unlisted = a * 2, a * 3
    second = first + b
    with tf.Session() as sess:
        handle = sess.partial_run_setup([first, second], [a, b])
        results = [
            raised(tf, lambda: sess.partial_run(handle, second, {a: 1}), "fed so far"),
            raised(tf, lambda: sess.partial_run(handle, first, {other: 1}), "not specified"),
            raised(tf, lambda: sess.partial_run(handle, unlisted, {a: 1}), "not specified"),
            sess.partial_run(handle, first, {a: 1}),
            raised(tf, lambda: sess.partial_run(handle, second, {a: 1, b: 1}), "already been fed"),
            raised(tf, lambda: sess.partial_run(handle, first), "already been fetched"),
            sess.partial_run(handle, second, {b: 1}),
        ]
        return results + [raised(tf, lambda: sess.partial_run(handle, second))]


def callable_from_options(tf, tmp):
    a, b, count = tf.placeholder(tf.float32), tf.placeholder(tf.float32), tf.Variable(0)
    options = submodule(tf, "core.protobuf.config_pb2").CallableOptions(feed=[a.name], fetch=[(a + b).name])
    options.target.append(count.assign_add(1).op.name)
    options.tensor_connection.add(from_tensor=tf.constant([1.0, 2.0]).name, to_tensor=b.name)
    with session(tf) as sess:
        return [sess._make_callable_from_options(options)(np.float32([3, 4])), sess.run(count)]


def a_registered_type_is_fed_and_fetched(tf, tmp):
    class Doubled:
        def __init__(self, half):
            self.half = half

    submodule(tf, "python.client.session").register_session_run_conversion_functions(
        Doubled, lambda x: ([x.half], lambda values: values[0] * np.float32(2)), lambda x, value: [(x.half, value / 2)]
    )
    x = Doubled(tf.placeholder(tf.float32))
    with tf.Session() as sess:
        return sess.run([Doubled(x.half + 1), x.half * 3], {x: np.float32([4, 6])})


def lists_that_mix_numbers_and_arrays(tf, tmp):
    x = tf.placeholder(tf.float32)
    with tf.Session() as sess:
        values = [np.array([1.0]), 2, np.array([3])], [[1, np.array([2.0])], [np.array([3.0]), 4]]
        return [sess.run(x * 2, {x: value}) for value in values] + [raised(tf, lambda: sess.run(x, {x: [[1, 2], 3]}))]
