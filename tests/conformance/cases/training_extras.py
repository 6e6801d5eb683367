"""Accumulators and replicas, loss scaling, contrib's further optimizers and helpers, and scratch variables."""

import glob
import threading

import numpy as np

from kit import arr, f32, fed, names, raised, run, run_raises, session, submodule, tolerance, with_grads


def dense_accumulator(tf, tmp):
    mean, total = (tf.ConditionalAccumulator(tf.float32, [None], reduction_type=kind) for kind in ("MEAN", "SUM"))
    x, step = tf.placeholder(tf.float32), tf.placeholder(tf.int64, [])
    apply = [mean.apply_grad(x, step), total.apply_grad(x, step)]
    with tf.Session() as sess:
        sess.run(mean.set_global_step(1))
        for value in range(3):
            sess.run(apply, {x: [value, 1], step: value})
        found = [sess.run(mean.num_accumulated()), raised(tf, lambda: sess.run(apply[0], {x: [1], step: 5}))]
        found += sess.run([mean.take_grad(1), total.take_grad(3)])
        later = threading.Timer(0.05, lambda: sess.run(apply[0], {x: [7], step: 2}))
        later.start()
        found.append(sess.run(mean.take_grad(1)))
        later.join()
        return [found, raised(tf, lambda: sess.run(mean.take_grad(0)))]


def sparse_accumulator(tf, tmp):
    rows = tf.SparseConditionalAccumulator(tf.float32, [5, 2])
    with tf.Session() as sess:
        sess.run(rows.apply_grad([0, 3], arr(2, 2), [5, 2]))
        sess.run(rows.apply_grad([3, 4], arr(2, 2, seed=1)))
        failure = raised(tf, lambda: sess.run(rows.apply_grad([7], arr(1, 2))))
        return [list(sess.run(rows.take_grad(2))), failure]


def one_replica_in_step(tf, tmp):
    w, table, step = tf.Variable([1.0, 2.0]), tf.Variable(arr(3, 2)), tf.train.get_or_create_global_step()
    optimizer = tf.train.SyncReplicasOptimizer(tf.train.MomentumOptimizer(0.1, 0.5), 1, 1)
    train = optimizer.minimize(tf.reduce_sum(w * w * tf.gather(table, [1])), step)
    hooks = [optimizer.make_session_run_hook(True, num_tokens=0)]
    with tf.train.MonitoredSession(hooks=hooks, stop_grace_period_secs=0.01) as sess:
        return [[sess.run(train) for _ in range(3)], sess.run([w, table, step]), names(optimizer.variables())]


def _scaled_steps(tf, optimizer, scale):
    w, factor, step = tf.Variable([1.0, 2.0]), tf.placeholder(tf.float32, []), tf.train.get_or_create_global_step()
    train, found = optimizer.minimize(tf.reduce_sum(w * w) * factor, step), []
    with session(tf) as sess:
        for value in 1, np.inf, 1, 1, 1, np.nan, 1, np.inf, np.inf, 1:
            sess.run(train, {factor: value})
            found.append(sess.run([w, step, scale]))
    return [found, names(tf.global_variables())]


def dynamic_loss_scale(tf, tmp):
    scale = tf.train.experimental.DynamicLossScale(4, increment_period=2)
    optimizer = tf.train.experimental.MixedPrecisionLossScaleOptimizer(tf.train.MomentumOptimizer(0.1, 0.5), scale)
    return [_scaled_steps(tf, optimizer, scale()), scale.get_config()]


def loss_scale_manager(tf, tmp):
    manager = tf.contrib.mixed_precision.ExponentialUpdateLossScaleManager(4, 3, 2, decr_ratio=0.5)
    optimizer = tf.contrib.mixed_precision.LossScaleOptimizer(tf.train.GradientDescentOptimizer(0.1), manager)
    return _scaled_steps(tf, optimizer, manager.get_loss_scale())


def further_optimizers(tf, tmp):
    opt, trains = tf.contrib.opt, []
    makers = [
        lambda *_: opt.LARSOptimizer(0.5, eeta=0.1, weight_decay=0.1),
        lambda *_: opt.AddSignOptimizer(sign_decay_fn=lambda step: 0.5),
        lambda *_: opt.PowerSignOptimizer(base=3.0),
        lambda *ws: opt.VariableClippingOptimizer(tf.train.GradientDescentOptimizer(1.0), {w: [1] for w in ws}, 0.5),
        lambda *_: opt.MultitaskOptimizerWrapper(tf.train.MomentumOptimizer(0.1, 0.9)),
    ]
    on = tf.placeholder(tf.float32, [])
    for make in makers:
        w, table = tf.Variable(arr(2, 2)), tf.Variable(arr(3, 2, seed=1))
        trains.append(make(w, table).minimize(on * tf.reduce_sum(tf.sin(3 * w + tf.gather(table, [2, 0])))))
    with session(tf) as sess:
        for value in 1, 1, 0:
            sess.run(trains, {on: value})
        return sess.run({v.name: v for v in tf.global_variables()})


def profiler_hook(tf, tmp):
    train = tf.train.get_or_create_global_step().assign_add(1)
    with tf.train.SingularMonitoredSession([tf.train.ProfilerHook(save_steps=2, output_dir="traces")]) as sess:
        for _ in range(6):
            sess.run(train)
    tf.summary.FileWriterCache.clear()
    return len(glob.glob("traces/timeline-*.json"))


@tolerance(1e-4, 1e-5)
def orthogonal_kernels(tf, tmp):
    make = tf.contrib.framework
    kernels = [
        make.convolutional_delta_orthogonal(2.0, seed=1)([4, 3, 2, 3]),
        make.convolutional_orthogonal_1d(seed=1)([3, 2, 4]),
        make.convolutional_orthogonal_2d(seed=2)([3, 3, 1, 4]),
        make.convolutional_orthogonal_3d(0.5, seed=3)([2, 2, 2, 1, 4]),
    ]
    return [run(tf, kernels), raised(tf, lambda: make.convolutional_orthogonal_2d()([3, 3, 4, 2]))]


def helpers_of_contrib(tf, tmp):
    helpers, x = tf.contrib.framework, fed(tf, arr(2, 3), shape=None)
    nested = helpers.py_func(lambda a, b: {"s": a + b}, [x], {"b": x}, {"s": tf.float32}, {"s": [2, 3]})
    chooser = helpers.VariableDeviceChooser(2)
    values = [helpers.reduce_sum_n([x, x[0]]), helpers.with_shape([2, 3], x), helpers.with_same_shape(x, x), nested]
    failures = [run_raises(tf, helpers.with_shape([3, 2], x)), run_raises(tf, helpers.with_same_shape(x[0], x))]
    return [run(tf, values), failures, [chooser(None) for _ in range(3)], len(helpers.get_placeholders(x.graph))]


def temporary_variable(tf, tmp):
    made = submodule(tf, "python.ops.gen_state_ops")
    x = fed(tf, f32([1, 2]))
    total = tf.assign_add(tf.assign(made.temporary_variable([2], tf.float32, var_name="t"), x), x * x)
    result = made.destroy_temporary_variable(total, var_name="t")
    with tf.Session() as sess:
        values = [sess.run(result, {x: [1, n]}) for n in (2, 3)]
    return [values, run_raises(tf, made.destroy_temporary_variable(total, var_name="other"))]


def gather_from_a_variable_in_batches(tf, tmp):
    table, gather = tf.Variable(arr(2, 3, 4, 2), use_resource=True), submodule(tf, "python.ops.resource_variable_ops")
    indices = fed(tf, np.int32([[[3], [0], [1]], [[2], [2], [0]]]))
    return run(tf, gather.resource_gather(table.handle, indices, tf.float32, batch_dims=2))


def updates_of_plain_tensors(tf, tmp):
    inplace, x = submodule(tf, "python.ops.inplace_ops"), fed(tf, arr(3, 2))
    values = [
        inplace.inplace_update(x, [2, 0], arr(2, 2, seed=1)),
        inplace.inplace_add(x, -1, [1.0, 2.0]),
        inplace.inplace_sub(x, None, x * x),
        inplace.empty(tf.shape(x), tf.int32, init=True),
    ]
    updates = fed(tf, arr(2, 2, seed=2))
    added = submodule(tf, "python.ops.gen_array_ops").scatter_nd_non_aliasing_add(x, [[1], [1]], updates)
    return [run(tf, values), with_grads(tf, added, [x, updates])]
