"""tf.contrib.opt and k-means: the variables that they make, and where those end up."""

import os

import numpy as np

from kit import arr, f32, names, raised, session, tolerance


def _fit(tf, dtype):
    x = tf.placeholder(dtype, [None, 2])
    w, b, unused = (
        tf.Variable(np.zeros((2, 1)), dtype=dtype),
        tf.Variable(0.5, dtype=dtype),
        tf.Variable([1.0, 2.0], dtype=dtype),
    )
    loss = tf.reduce_mean(tf.square(tf.tanh(tf.matmul(x, w) + b) - 0.5 * arr(6, 1, seed=1)))
    return loss, [w, b, unused], {x: arr(6, 2)}


@tolerance(1e-3, 1e-5)
def scipy_takes_the_same_steps(tf, tmp):
    loss, weights, feed = _fit(tf, tf.float32)
    options = {
        "maxiter": 4,
        "maxfun": 50000,
        "maxcor": 50,
        "maxls": 50,
        "ftol": 1.0 * np.finfo(float).eps,
        "disp": False,
    }
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, method="L-BFGS-B", options=options)
    seen, points = [], []
    with session(tf) as sess:
        result = optimizer.minimize(
            sess,
            feed_dict=feed,
            fetches=[loss, weights[1]],
            step_callback=points.append,
            loss_callback=lambda *values: seen.append(values + (sess.run(weights[1]),)),
        )
        return [result, seen, len(points), points[-1], sess.run(weights)]


@tolerance(1e-3, 1e-4)
def scipy_bounds_constraints_and_methods(tf, tmp):
    v, r = tf.Variable([7.0, 7.0], dtype=tf.float64), tf.Variable([3.0, 3.0], dtype=tf.float64, use_resource=True)
    loss, scipy = tf.reduce_sum(tf.square(v) + tf.square(r - 1)), tf.contrib.opt.ScipyOptimizerInterface
    optimizers = [
        scipy(loss, var_to_bounds={v: ([1, -5], np.inf), r: (2, 4)}),
        scipy(loss, [r], method="BFGS", tol=1e-8),
        scipy(loss, equalities=[v[1] - 1], inequalities=[v[0] - 2], method="SLSQP"),
        scipy(loss, method="CG"),
    ]
    results = []
    for optimizer in optimizers:
        with session(tf) as sess:
            optimizer.minimize()
            results.append(sess.run([v, r]))
    with session(tf):
        return [results, [raised(tf, scipy(loss, **{key: None}).minimize) for key in ("bounds", "jac")]]


def external_optimizer_of_ones_own(tf, tmp):
    class Descent(tf.contrib.opt.ExternalOptimizerInterface):
        def _minimize(self, initial_val, loss_grad_func, step_callback, optimizer_kwargs, **unused):
            return initial_val - optimizer_kwargs["rate"] * loss_grad_func(initial_val)[1]

    loss, weights, feed = _fit(tf, tf.float64)
    with session(tf) as sess:
        Descent(loss, rate=0.5).minimize(sess, {key: value.tolist() for key, value in feed.items()})
        return sess.run(weights)


def _trained(tf, step_for, cost=lambda x: x * x):
    results = []
    for resource in False, True:
        with tf.Graph().as_default():
            dense, table = (
                tf.Variable(arr(4, 2, seed=k), name=name, use_resource=resource) for k, name in enumerate("dt")
            )
            rows = tf.placeholder(tf.int32, [None])
            step = step_for(tf.reduce_sum(cost(dense)) + tf.reduce_sum(cost(tf.gather(table, rows))), dense)
            with session(tf) as sess:
                for batch in [0, 1, 1], [2], [1, 0]:
                    sess.run(step, {rows: batch})
                results.append([names(tf.global_variables()), sess.run(tf.global_variables())])
    return results


def adam_variants(tf, tmp):
    opt = tf.contrib.opt
    return [
        _trained(tf, lambda loss, _: cls(0.1).minimize(loss))
        for cls in (opt.NadamOptimizer, opt.LazyAdamOptimizer, opt.AdaMaxOptimizer)
    ]


def decoupled_weight_decay(tf, tmp):
    opt = tf.contrib.opt

    def only_dense(loss, dense):
        optimizer = opt.MomentumWOptimizer(0.1, 0.1, 0.9)
        return optimizer.apply_gradients(optimizer.compute_gradients(loss), decay_var_list=[dense])

    extended = opt.extend_with_decoupled_weight_decay(tf.train.AdagradOptimizer)
    # The cost is linear, because in TensorFlow the decay races with a gradient that reads the variable.
    return [
        _trained(tf, step_for, lambda x: x * [0.5, -2.0])
        for step_for in (
            lambda loss, dense: opt.AdamWOptimizer(0.1, 0.1).minimize(loss, decay_var_list=[dense]),
            only_dense,
            lambda loss, _: extended(0.1, learning_rate=0.2).minimize(loss),
        )
    ]


def moving_averages_and_their_saver(tf, tmp):
    w = tf.Variable([1.0, 2.0], name="w")
    optimizer = tf.contrib.opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(0.1), 0.5)
    too_early = raised(tf, optimizer.swapping_saver)
    step = optimizer.minimize(tf.reduce_sum(w * w))
    with session(tf) as sess:
        sess.run(step)
        sess.run(step)
        before = sess.run(tf.global_variables())
        tf.train.Saver().restore(sess, optimizer.swapping_saver().save(sess, os.path.join(tmp, "swapped")))
        return [
            too_early,
            step.name,
            names(tf.global_variables()),
            before,
            sess.run(tf.global_variables()),
            raised(tf, lambda: optimizer.swapping_saver([w])),
        ]


def _clustered(tf, batches, steps=3, **options):
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None, 3])
        *scores, initialized, init_op, step = tf.contrib.factorization.KMeans(x, 3, **options).training_graph()
        with session(tf) as sess:
            results = [
                names(tf.global_variables()),
                sess.run(initialized),
                [sess.run(init_op, {x: batch}) for batch in batches],
            ]
            for k in range(steps):
                sess.run(step, {x: arr(12, 3, seed=k)})
            return [results, sess.run(scores, {x: arr(4, 3)}), sess.run(tf.global_variables())]


def k_means_steps(tf, tmp):
    # A mini-batch step has a race in TensorFlow, so tests/ops/test_linalg.py checks those.
    return [
        _clustered(tf, [arr(12, 3)] * 2, 0 if mini else 3, distance_metric=metric, use_mini_batch=mini)
        for metric in ("squared_euclidean", "cosine")
        for mini in (False, True)
    ]


def k_means_starts(tf, tmp):
    return [
        _clustered(tf, [arr(2, 3), arr(9, 3, seed=1)], 1),
        _clustered(tf, [arr(9, 3)], 1, initial_clusters=arr(3, 3, seed=5)),
        _clustered(tf, [arr(9, 3)], 1, initial_clusters=lambda inputs, wanted: inputs[0][-wanted:]),
        _clustered(tf, [arr(9, 3)], 0, use_mini_batch=True, mini_batch_steps_per_iteration=2, random_seed=3),
        raised(tf, lambda: tf.contrib.factorization.KMeans(arr(9, 3), 3, distance_metric="other")),
    ]


def k_means_plus_plus_finds_far_groups(tf, tmp):
    points = f32(np.repeat(100 * np.eye(3), 20, 0) + arr(60, 3))
    *_, init_op, step = tf.contrib.factorization.KMeans(tf.constant(points), 3, "kmeans_plus_plus").training_graph()
    with session(tf) as sess:
        sess.run(init_op)
        centers = sess.run(step)
        return centers[centers.argmax(1).argsort()]
