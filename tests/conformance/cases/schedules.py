"""What follows the global step: learning-rate schedules and moving averages."""

import numpy as np
from kit import names, raised, run, session, variables_by_name


def _rates(tf, make, dtype=np.int64):
    step = tf.placeholder(dtype, [])
    rates = make(step)
    with tf.Session() as sess:
        return np.array([sess.run(rates, {step: s}) for s in (0, 1, 3, 4, 5, 8, 11, 12, 13, 28, 60, 100)])


def decaying_schedules(tf, tmp):
    decays = [tf.train.exponential_decay, tf.train.natural_exp_decay, tf.train.inverse_time_decay]
    return _rates(
        tf, lambda s: [decay(0.5, s, 4, 0.3, staircase=stairs) for decay in decays for stairs in (False, True)]
    )


def polynomial_schedules(tf, tmp):
    decay = tf.train.polynomial_decay
    return _rates(tf, lambda s: [decay(1.0, s, 4), decay(1.0, s, 4, 0.1, 0.5, cycle=True), decay(1.0, s, 12.5, 2, 3)])


def cosine_schedules(tf, tmp):
    train = tf.train
    return _rates(
        tf,
        lambda s: [
            train.cosine_decay(0.5, s, 12),
            train.cosine_decay_restarts(0.5, s, 4),
            train.cosine_decay_restarts(0.5, s, 4, t_mul=1.0, m_mul=0.9, alpha=0.1),
            train.cosine_decay_restarts(0.5, s, 7, t_mul=1.5, m_mul=0.5),
            train.linear_cosine_decay(0.5, s, 12),
            train.linear_cosine_decay(0.5, s, 30, 2, 0.1, 0.2),
            train.noisy_linear_cosine_decay(0.5, s, 30, 0.0, 0.5, 2, 0.1, 0.2),
        ],
    )


def schedules_in_float64(tf, tmp):
    rate, train = tf.constant(0.1, tf.float64), tf.train
    return _rates(
        tf,
        lambda s: [
            train.exponential_decay(rate, s, 7, 0.9),
            train.natural_exp_decay(rate, s, 7, np.float64(0.9)),
            train.polynomial_decay(rate, s, 70, 0.01, 1.3),
            train.inverse_time_decay(rate, s, 7, 0.9),
        ],
    )


def piecewise_schedules(tf, tmp):
    piecewise, step = tf.train.piecewise_constant, tf.Variable(3)
    return [
        _rates(tf, lambda s: [piecewise(s, [3, 12], [1.0, 0.5, 0.1]), piecewise(s, [4], [tf.constant(2.0), 3.0])]),
        _rates(tf, lambda s: tf.train.piecewise_constant_decay(s, [3.5], [[1, 2], [3, 4]]), np.float32),
        run(tf, piecewise(step, [2, 3], [1.0, 2.0, 3.0])),
        raised(tf, lambda: piecewise(step, [1, 2], [1.0, 2.0])),
        raised(tf, lambda: piecewise(step, [1.5], [1.0, 2.0])),
        raised(tf, lambda: piecewise(step, [1], [1.0, 2])),
    ]


def schedule_names_and_plain_steps(tf, tmp):
    train = tf.train
    rates = [
        train.exponential_decay(0.1, 3, 2, 0.5),
        train.exponential_decay(0.1, tf.Variable(3), 2, 0.5, name="rate"),
        train.natural_exp_decay(0.1, 3.0, 2, 0.5),
        train.inverse_time_decay(0.1, 3, 2, 0.5),
        train.polynomial_decay(0.1, 3, 5),
        train.cosine_decay_restarts(0.1, 3, 5),
        train.linear_cosine_decay(0.1, 3, 5),
    ]
    return [names(rates), run(tf, rates), raised(tf, lambda: train.cosine_decay(0.1, None, 5))]


def _average_steps(tf, ema, sources, change):
    op, results = ema.apply(sources), []
    with session(tf) as sess:
        for _ in range(3):
            sess.run(change)
            sess.run(op)
            results.append(sess.run(variables_by_name(tf)))
    return [op.name, names(tf.global_variables()), names(tf.moving_average_variables()), results]


def averages_of_variables_and_tensors(tf, tmp):
    a, b = tf.Variable([1.0, 2.0], name="a"), tf.Variable(np.float64(3), name="b", use_resource=True)
    count = tf.Variable(0, trainable=False, name="count")
    ema = tf.train.ExponentialMovingAverage(0.3, num_updates=count, name="ema")
    change = [a.assign_add([1, -1]), b.assign_add(2), count.assign_add(1)]
    return _average_steps(tf, ema, [a, b, tf.square(a, name="square")], change)


def debiased_averages(tf, tmp):
    a = tf.Variable([1.0, 2.0], name="a")
    with tf.variable_scope("outer"):
        ema = tf.train.ExponentialMovingAverage(0.9, zero_debias=True)
        return _average_steps(tf, ema, [a, tf.square(a, name="square")], a.assign_add([1, -1]))


def average_lookups_and_restore_map(tf, tmp):
    a, b = tf.Variable(1.0, name="a"), tf.Variable(2.0, name="b", trainable=False)
    n = tf.Variable(0, name="n", trainable=False)
    ema = tf.train.ExponentialMovingAverage(tf.constant(0.5))

    def restore_map(*args):
        return {name: v.name for name, v in ema.variables_to_restore(*args).items()}

    before = [ema.name, ema.average(a), ema.average_name(a), restore_map(), restore_map([b])]
    ops = [ema.apply(), ema.apply([a, b])]
    return [before, names(ops), ema.average(b).name, restore_map(), raised(tf, lambda: ema.apply([n]))]


def average_starts_from_the_random_initial_value(tf, tmp):
    w, ema = tf.Variable(tf.random_normal([3])), tf.train.ExponentialMovingAverage(0.5)
    ema.apply([w])
    return run(tf, tf.equal(w, ema.average(w)))


def global_step_is_found_or_made_once(tf, tmp):
    train, other = tf.train, tf.Graph()
    missing = train.get_global_step()
    with tf.name_scope("ignored"):
        step = train.get_or_create_global_step()
    results = [missing, step.name, step.dtype.name, step is train.get_or_create_global_step(), tf.trainable_variables()]
    results += [raised(tf, train.create_global_step), train.create_global_step(other).graph is other]
    results += [raised(tf, lambda x=x: train.assert_global_step(x)) for x in (step, 1, tf.ones([]), tf.constant([1]))]
    with tf.Graph().as_default():
        tf.Variable(7, name="global_step")
        with session(tf) as sess:
            results += [train.get_global_step().name, train.global_step(sess, train.get_global_step())]
    with tf.Graph().as_default():
        tf.Variable(7.0, name="global_step")
        return results + [raised(tf, train.get_global_step)]
