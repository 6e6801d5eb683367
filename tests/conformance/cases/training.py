"""Every optimizer in every form, and the subclassing protocol."""

import importlib

import numpy as np
from kit import after, arr, f32, fed, i32, names, raised, run, run_raises, session, steps, variables_by_name


def _raw(tf, op_type, **arguments):
    """Builds an update op through its generated wrapper."""
    path = (
        "tensorflow.python.training.training_ops" if tf.__name__.startswith("tensorflow") else "graphjit.ops.training"
    )
    return getattr(importlib.import_module(path), op_type)(**arguments)


def _optimizers(tf, dtype=np.float32):
    train, step = tf.train, tf.Variable(1, dtype=tf.int64, trainable=False, name="step")
    return [
        train.GradientDescentOptimizer(0.1),
        train.MomentumOptimizer(0.05, 0.8, use_nesterov=True),
        train.AdamOptimizer(0.05, 0.7, 0.9, 1e-2),
        train.AdagradOptimizer(0.1, 0.3),
        train.AdagradDAOptimizer(0.3, step, 0.2, 0.1, 0.1),
        train.AdadeltaOptimizer(1.0, 0.8, 1e-2),
        train.RMSPropOptimizer(0.05, 0.8, 0.5, 1e-2),
        train.RMSPropOptimizer(0.05, 0.8, 0.5, 1e-2, centered=True),
        train.FtrlOptimizer(0.3, -0.7, 0.2, 0.3, 0.1, accum_name="a", linear_name="l"),
        train.FtrlOptimizer(0.3, l1_regularization_strength=0.1, l2_shrinkage_regularization_strength=0.2),
        train.ProximalGradientDescentOptimizer(dtype(0.1), dtype(0.8), dtype(0.2)),
        train.ProximalAdagradOptimizer(dtype(0.1), 0.2, dtype(0.8), dtype(0.2)),
    ]


def _train_all(tf, sparse, resource, dtype=np.float32):
    """Four steps of every optimizer. Sparse steps repeat rows, skip rows, and once have none."""
    rows, ops = tf.placeholder(tf.int64 if resource else tf.int32, [None]), []
    for k, optimizer in enumerate(_optimizers(tf, dtype)):
        w = tf.Variable(arr(4, 2).astype(dtype), name=f"w{k}", use_resource=resource)
        ops.append(optimizer.minimize(tf.square((tf.gather(w, rows) if sparse else w) - 1.5), var_list=[w]))
    with session(tf) as sess:
        for batch in ([0, 0, 1], [2], [], [1, 2, 1]):
            sess.run(ops, {rows: batch})
        return [names(tf.global_variables()), sess.run(variables_by_name(tf))]


def dense_updates_of_ref_variables(tf, tmp):
    return _train_all(tf, sparse=False, resource=False)


def dense_updates_of_resource_variables(tf, tmp):
    return _train_all(tf, sparse=False, resource=True)


def sparse_updates_of_ref_variables(tf, tmp):
    return _train_all(tf, sparse=True, resource=False)


def sparse_updates_of_resource_variables(tf, tmp):
    return _train_all(tf, sparse=True, resource=True)


def dense_updates_in_float64(tf, tmp):
    return _train_all(tf, sparse=False, resource=False, dtype=np.float64)


def sparse_updates_in_float64(tf, tmp):
    return _train_all(tf, sparse=True, resource=True, dtype=np.float64)


def dense_updates_in_float16(tf, tmp):
    return _train_all(tf, sparse=False, resource=True, dtype=np.float16)


def scalar_vector_and_empty_variables(tf, tmp):
    ops = []
    for k, optimizer in enumerate(_optimizers(tf)):
        scalar, vector = tf.Variable(0.5, name=f"s{k}"), tf.Variable(arr(3), name=f"v{k}")
        empty = tf.Variable(tf.zeros([0, 2]), name=f"e{k}")
        sparse = tf.IndexedSlices(tf.constant([0.5, -2.0, 1.0]), tf.constant([2, 0, 2]))
        ops.append(optimizer.apply_gradients([(2.0, scalar), (sparse, vector), (tf.zeros([0, 2]), empty)]))
    return after(tf, ops, variables_by_name(tf), 2)


def default_hyperparameters_and_zero_gradients(tf, tmp):
    train, step = tf.train, tf.train.create_global_step()
    optimizers = [
        train.AdamOptimizer(),
        train.AdadeltaOptimizer(),
        train.AdagradDAOptimizer(0.1, step),
        train.RMSPropOptimizer(0.1),
        train.FtrlOptimizer(0.1, initial_accumulator_value=0.0),
        train.FtrlOptimizer(0.1, learning_rate_power=0.0),
        train.ProximalAdagradOptimizer(0.1),
        train.ProximalGradientDescentOptimizer(0.1),
        train.ProximalGradientDescentOptimizer(0.1, -1.0),
    ]
    grad = fed(tf, f32([0, 1e-4, -3, 1e4]))
    ops = [optimizer.apply_gradients([(grad, tf.Variable(arr(4)))]) for optimizer in optimizers]
    return after(tf, ops, variables_by_name(tf), 2)


def hyperparameters_as_tensors_variables_and_functions(tf, tmp):
    rate, train = tf.Variable(0.1, trainable=False), tf.train
    optimizers = [
        train.GradientDescentOptimizer(lambda: rate * 2),
        train.MomentumOptimizer(rate, fed(tf, f32(0.5))),
        train.AdamOptimizer(np.float64(0.1), beta1=tf.constant(0.5), epsilon=lambda: 0.1),
        train.RMSPropOptimizer(1, decay=fed(tf, f32(0.5))),
        train.ProximalAdagradOptimizer(rate, 0.1, fed(tf, f32(0.5)), fed(tf, f32(0))),
    ]
    ws = [tf.Variable([1.0, -2.0]) for _ in optimizers]
    return after(tf, [o.minimize(w * w) for o, w in zip(optimizers, ws)], ws, 2)


def slots_and_their_names(tf, tmp):
    with tf.variable_scope("model"):
        w = tf.get_variable("w", [2])
        b = tf.Variable([1.0], name="b", use_resource=True)
        inner = tf.train.AdamOptimizer(name="Inner")
        first = inner.minimize(w * b)
    outer = tf.train.AdamOptimizer()
    with tf.name_scope("train"):
        second = outer.minimize(w * b, global_step=tf.train.get_or_create_global_step())
    third = outer.minimize(w, name="again")
    fourth = tf.train.AdamOptimizer().minimize(w)
    return [
        [(v.name, v.dtype.name) for v in tf.global_variables()],
        names(tf.trainable_variables()),
        [(op.name, op.type) for op in (first, second, third, fourth)],
        names(tf.get_collection(tf.GraphKeys.TRAIN_OP)),
        [outer.get_name(), outer.get_slot_names(), outer.get_slot(b, "v").name, outer.get_slot(w, "none")],
        names(outer.variables()),
        [sorted(o.get_slot_names()) for o in _optimizers(tf) if o.minimize(w)],
    ]


def one_optimizer_in_two_graphs(tf, tmp):
    optimizer, results = tf.train.AdamOptimizer(0.1), []
    for start in (1.0, -2.0):
        with tf.Graph().as_default():
            w = tf.Variable(start, name="w")
            results.append([after(tf, optimizer.minimize(w * w), w, 2), names(optimizer.variables())])
    return results


def slots_of_a_variable_without_a_static_shape(tf, tmp):
    w = tf.Variable(tf.placeholder_with_default(arr(3), None), validate_shape=False, name="w")
    optimizers = [tf.train.AdamOptimizer(0.1), tf.train.AdagradOptimizer(0.1), tf.train.RMSPropOptimizer(0.1)]
    ops = [optimizer.minimize(w * w) for optimizer in optimizers]
    with session(tf) as sess:
        for op in ops:
            sess.run(op)
        return sess.run(variables_by_name(tf))


def compute_gradients_arguments(tf, tmp):
    a, b, unused = tf.Variable([1.0, 2.0], name="a"), tf.Variable(3.0, name="b", use_resource=True), tf.Variable(0.0)
    optimizer, x = tf.train.GradientDescentOptimizer(0.1), fed(tf, f32([2, 5]))
    loss = a * b * x
    results = [
        optimizer.compute_gradients(loss, gate_gradients=optimizer.GATE_NONE),
        optimizer.compute_gradients(loss, {"x": [unused, b], "y": a}, gate_gradients=optimizer.GATE_GRAPH),
        optimizer.compute_gradients(loss, x, grad_loss=tf.constant([1.0, -1.0])),
        optimizer.compute_gradients(lambda: b * b),
    ]
    layout = [[(g is None, v.name) for g, v in pairs] for pairs in results]
    return [layout, run(tf, [[g for g, _ in pairs if g is not None] for pairs in results])]


def constraints_follow_the_update(tf, tmp):
    ws = [
        tf.Variable([0.1, 1.0], constraint=lambda w: tf.maximum(w, 0.0), use_resource=resource)
        for resource in (False, True)
    ]
    optimizer, step = tf.train.MomentumOptimizer(0.2, 0.5), tf.Variable(0, use_resource=True)
    sparse = [raised(tf, lambda w=w: optimizer.minimize(tf.gather(w, [0]))) for w in ws]
    op = optimizer.minimize(ws[0] + ws[1], step)
    return [after(tf, op, [ws, step], 2), op.type, sparse]


def train_op_obeys_control_dependencies(tf, tmp):
    w, count = tf.Variable(1.0), tf.Variable(0)
    with tf.control_dependencies([count.assign_add(1)]):
        op = tf.train.AdamOptimizer(0.1).minimize(w * w)
    return after(tf, op, [w, count], 3)


def bad_optimizer_arguments(tf, tmp):
    train, x = tf.train, tf.constant([1.0, 2.0])
    sgd = train.GradientDescentOptimizer(0.1)
    results = [raised(tf, lambda: sgd.minimize(x), "No variables to optimize")]
    w, n = tf.Variable([1.0, 2.0], name="weights"), tf.Variable(1)
    r = tf.Variable([1.0, 2.0], use_resource=True)
    actions = [
        lambda: sgd.minimize(n),
        lambda: sgd.minimize(w, gate_gradients=5),
        lambda: sgd.minimize(x * w, var_list=[x]),
        lambda: sgd.apply_gradients([]),
        lambda: sgd.apply_gradients([(None, w)]),
        lambda: sgd.apply_gradients([(object(), w)]),
        lambda: sgd.apply_gradients([(tf.ones([3]), w)]),
        lambda: sgd.apply_gradients([(tf.ones([3]), r)]),
        lambda: sgd.apply_gradients([(tf.ones([2], tf.float64), w)]),
        lambda: train.GradientDescentOptimizer([0.1, 0.2]).minimize(w),
        lambda: train.GradientDescentOptimizer(0.1, name=""),
        lambda: train.AdagradOptimizer(0.1, 0.0),
        lambda: train.AdagradDAOptimizer(0.1, n, -1.0),
        lambda: train.ProximalAdagradOptimizer(0.1, 0.0),
        lambda: train.FtrlOptimizer(0.1, 0.5),
        lambda: train.FtrlOptimizer(0.1, l1_regularization_strength=-1.0),
        lambda: train.Optimizer(False, "Base").minimize(w),
    ]
    results.append(raised(tf, lambda: sgd.minimize(x), "No gradients provided for any variable", "weights"))
    with tf.variable_scope("shared", reuse=True):
        results.append(raised(tf, lambda: train.AdamOptimizer().minimize(w), "does not exist"))
    return results + [raised(tf, action) for action in actions]


def bad_updates_fail_when_run(tf, tmp):
    train, w = tf.train, tf.Variable(arr(3, 2))
    momentum, good = train.MomentumOptimizer(0.1, 0.9), tf.ones([3, 2])

    def rows(values, indices):
        return tf.IndexedSlices(fed(tf, values, None), fed(tf, i32(indices), [None]))

    updates = [
        (momentum, fed(tf, arr(2, 2), None)),
        (momentum, fed(tf, arr(2), None)),
        (momentum, rows(arr(1, 2), [3])),
        (momentum, rows(arr(1, 2), [-1])),
        (momentum, rows(arr(1, 3), [0])),
        (train.AdamOptimizer(), rows(arr(1, 2), [3])),
        (train.AdamOptimizer(), rows(arr(1, 2), [-1])),
        (train.GradientDescentOptimizer(0.1), rows(arr(1, 2), [3])),
        (train.GradientDescentOptimizer(fed(tf, f32([1, 2]), None)), good),
        (train.FtrlOptimizer(fed(tf, f32(0))), good),
        (train.ProximalAdagradOptimizer(0.1, 0.1, -1.0), good),
    ]
    results = [run_raises(tf, optimizer.apply_gradients([(grad, w)])) for optimizer, grad in updates]
    with session(tf) as sess:
        late = train.AdamOptimizer().minimize(w)
        return [results, raised(tf, lambda: sess.run(late), "uninitialized value")]


def subclass_hooks_run_in_order(tf, tmp):
    calls = []

    class Signed(tf.train.Optimizer):
        def _create_slots(self, var_list):
            calls.append(["slots", names(var_list)])
            self._create_non_slot_variable(0.0, "count", var_list[0])
            for v in var_list:
                self._zeros_slot(v, "total", self._name)
                self._get_or_make_slot(v, v.initialized_value() * 2, "start", "Start")
                ones = tf.ones_initializer()
                self._get_or_make_slot_with_initializer(v, ones, tf.TensorShape([]), tf.float32, "scale", "Scale")

        def _prepare(self):
            calls.append(["prepare", tf.get_default_graph().get_name_scope()])

        def _apply_dense(self, grad, var):
            calls.append(["dense", tf.get_default_graph().get_name_scope()])
            return tf.assign_sub(var, tf.sign(tf.assign_add(self.get_slot(var, "total"), grad)) * 0.1)

        _resource_apply_dense = _apply_dense

        def _apply_sparse(self, grad, var):
            return self._resource_apply_sparse(grad.values, var, grad.indices)

        def _resource_apply_sparse(self, grad, var, indices):
            calls.append(["sparse", var.name])
            return tf.scatter_sub(var, indices, grad * grad)

        def _finish(self, update_ops, name_scope):
            calls.append(["finish", len(update_ops), name_scope])
            count = self._get_non_slot_variable("count", tf.get_default_graph())
            return tf.group(count.assign_add(1.0), *update_ops, name=name_scope)

    ws = [tf.Variable(arr(3, seed=k), name="w", use_resource=k % 2 == 1) for k in range(4)]
    op = Signed(False, "Signed").minimize(ws[0] * ws[1] + tf.gather(ws[2], [0, 0, 1]) + tf.gather(ws[3], [2, 1, 2]))
    return [calls, after(tf, op, variables_by_name(tf), 2)]


def subclass_of_adam_gets_distinct_rows(tf, tmp):
    class Lazy(tf.train.AdamOptimizer):
        def _apply_sparse_shared(self, grad, var, indices, scatter_add):
            power, _ = self._get_beta_accumulators()
            return tf.group(scatter_add(var, indices, -self._lr_t * power * grad * grad))

    ws = [tf.Variable(arr(3), use_resource=resource) for resource in (False, True)]
    return after(tf, Lazy(0.1).minimize(tf.gather(ws[0], [1, 1]) + tf.gather(ws[1], [2, 2])), ws, 2)


def update_ops_without_an_optimizer_class(tf, tmp):
    grad, adam = fed(tf, f32([0.5, -2, 0])), {"beta1_power": 0.5, "lr": 0.1, "beta1": 0.8, "beta2": 0.7, "epsilon": 0.1}
    signs = {"lr": 0.1, "sign_decay": 0.5, "beta": 0.8}
    specs = [
        ("apply_adam", "var m v", dict(adam, beta2_power=0.6, use_nesterov=True)),
        ("apply_ada_max", "var m v", adam),
        ("apply_adagrad", "var accum", {"lr": 0.1, "update_slots": False}),
        ("apply_add_sign", "var m", dict(signs, alpha=1.5)),
        ("apply_power_sign", "var m", dict(signs, logbase=1.5)),
        ("sparse_apply_momentum", "var accum", {"lr": 0.1, "momentum": 0.5, "indices": [2, 0, 1]}),
        ("resource_apply_adam_with_amsgrad", "var m v vhat", dict(adam, beta2_power=0.6)),
        ("resource_apply_keras_momentum", "var accum", {"lr": 0.1, "momentum": 0.5, "use_nesterov": True}),
        ("resource_sparse_apply_keras_momentum", "var accum", {"lr": 0.1, "momentum": 0.5, "indices": [1, 2, 0]}),
    ]
    ops = []
    for name, slots, inputs in specs:
        resource = name.startswith("resource")
        made = {slot: tf.Variable(abs(arr(3, seed=k)), use_resource=resource) for k, slot in enumerate(slots.split())}
        targets = {slot: v.handle if resource else v for slot, v in made.items()}
        ops.append(_raw(tf, name, grad=grad, **targets, **inputs))
    return [steps(tf, ops, 1), after(tf, ops, variables_by_name(tf), 2)]
