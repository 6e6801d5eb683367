"""The arguments of tf.gradients, every optimizer in every form, the subclassing protocol, schedules and averages."""

import importlib

import numpy as np
from kit import after, arr, f32, fed, i32, names, raised, run, run_raises, session, steps


def _all_variables(tf):
    return {v.name: v for v in tf.global_variables()}


def _kind(tf, grad):
    return "none" if grad is None else "sparse" if isinstance(grad, tf.IndexedSlices) else "dense"


def _raw(tf, op_type, **arguments):
    """Builds an update op through its generated wrapper."""
    path = (
        "tensorflow.python.training.training_ops" if tf.__name__.startswith("tensorflow") else "graphjit.ops.training"
    )
    return getattr(importlib.import_module(path), op_type)(**arguments)


# tf.gradients


def gradient_scopes_and_static_shapes(tf, tmp):
    x = tf.placeholder(tf.float32, [None, 3])
    with tf.name_scope("layer"):
        y = tf.reshape(x, tf.placeholder(tf.int32), name="flat")
    grads = [tf.gradients(y, x)[0], tf.gradients(y, x)[0], tf.gradients(y, x, name="back")[0]]
    return [[g.name.split("/")[:3] for g in grads], grads[0].shape.as_list(), tf.gradients([y, y], y)[0].op.name]


def grad_ys_weigh_each_output(tf, tmp):
    x, v = fed(tf, f32([1, 2])), tf.Variable([3.0, 4.0])
    weight = fed(tf, f32([5, -1]))
    (g,) = tf.gradients(x * x, x, grad_ys=weight)
    mixed = tf.gradients([x * x, x * 3, x], (x, x), [None, v, f32([1, 0])])
    return run(tf, [g, tf.gradients(g, weight), mixed, tf.gradients(v, v), tf.gradients(x, x)])


def inner_and_outer_xs(tf, tmp):
    a = fed(tf, f32([1, 2]))
    b = a * a
    c = tf.sin(b) * a
    variants = [None, [], b, [a, b], [c]]
    grads = [tf.gradients([c, b], [a, b, c], stop_gradients=s, unconnected_gradients="zero") for s in variants]
    return run(tf, grads)


def integer_tensors_carry_no_gradient(tf, tmp):
    n, x = fed(tf, i32([1, 2])), fed(tf, f32([1, 2]))
    pairs = [(n * n, n), (tf.cast(n, tf.float32), n), (tf.cast(x, tf.int32), x), (n, n), (tf.shape(x), x)]
    return [_kind(tf, tf.gradients(y, wrt)[0]) for y, wrt in pairs]


def unused_outputs_count_as_zeros(tf, tmp):
    x = fed(tf, arr(3, 2), [None, 2])
    first, second = tf.split(x, 2, axis=1)
    alone = _kind(tf, tf.gradients(first * 2, second)[0])
    return [alone, run(tf, [tf.gradients(first * 2, [x, second]), tf.gradients(tf.unstack(x, axis=1)[1], x)])]


def options_do_not_change_values(tf, tmp):
    a, b = fed(tf, arr(2)), fed(tf, arr(2, seed=1))
    with tf.device("/cpu:0"):
        y = a * b * a + tf.sin(a) + a
    methods = tf.AggregationMethod
    options = [
        {"gate_gradients": True},
        {"colocate_gradients_with_ops": True},
        {"aggregation_method": methods.EXPERIMENTAL_TREE},
        {"aggregation_method": methods.EXPERIMENTAL_ACCUMULATE_N},
        {"unconnected_gradients": tf.UnconnectedGradients.ZERO},
    ]
    grads = [tf.gradients(y, [a, b], **option) for option in options]
    return [run(tf, grads), [g[1].device for g in grads[:2]]]


def bad_gradient_requests(tf, tmp):
    x = tf.constant([1.0, 2.0])
    with tf.Graph().as_default():
        foreign = tf.constant(1.0)
    opaque = tf.guarantee_const(x)
    return [
        raised(tf, lambda: tf.gradients(x * 2, x, grad_ys=[x, x])),
        raised(tf, lambda: tf.gradients(x * 2, x, grad_ys=tf.constant(["a", "b"]))),
        raised(tf, lambda: tf.gradients(x * 2, x, unconnected_gradients="nothing")),
        raised(tf, lambda: tf.gradients(x * x, x, aggregation_method=7)),
        raised(tf, lambda: tf.gradients(x * 2, foreign)),
        raised(tf, lambda: tf.gradients(opaque, x), "No gradient defined"),
        raised(tf, lambda: tf.gradients(opaque * 2, opaque)),
        raised(tf, lambda: tf.gradients(tf.stop_gradient(opaque) * x, x)),
        raised(tf, lambda: tf.gradients(tf.identity(x), x, grad_ys=tf.ones([3]))),
        tf.gradients(x, []),
        tf.gradients([], x),
    ]


def resource_variable_gradients_add_over_reads(tf, tmp):
    v = tf.Variable(arr(3, 2), use_resource=True)
    first = tf.gradients(tf.reduce_sum(v * v * v), v)[0]
    rows = tf.gradients(tf.gather(v, [2, 2]), v)[0]
    return [
        first.shape.as_list(),
        _kind(tf, rows),
        run(tf, [first, tf.gradients(first, v), tf.convert_to_tensor(rows)]),
    ]


def where_sparse_gradients_stay_sparse(tf, tmp):
    v = tf.Variable(arr(3, 2))
    functions = [
        tf.identity,
        tf.negative,
        lambda x: tf.add_n([x, x]),
        lambda x: x + x,
        lambda x: x * 2,
        lambda x: tf.cast(x, tf.float64),
        lambda x: tf.nn.bias_add(x, [1.0, 2.0]),
        lambda x: tf.concat([tf.zeros([1, 2]), x], 0),
        lambda x: tf.concat([x, x], 1),
        lambda x: tf.concat([tf.zeros([1, 2]), x[1:]], 0),
        lambda x: tf.reshape(x, [3, 2]),
        lambda x: tf.placeholder_with_default(x, [3, 2]),
        lambda x: tf.gather(x, [1, 1, 0]),
        tf.tanh,
    ]
    grads = [tf.gradients(tf.square(tf.gather(f(v), [2, 0, 2])), v)[0] for f in functions]
    return [[_kind(tf, g) for g in grads], run(tf, [tf.convert_to_tensor(g) for g in grads])]


def sparse_and_dense_gradients_join_their_rows(tf, tmp):
    v = tf.Variable(arr(3, 2))
    a, b = tf.gather(v, [2, 0]), tf.gather(v, np.int64([[1], [2]]))
    both = tf.gradients([tf.square(a), b * 3], v)[0]
    mixed = tf.gradients(tf.reduce_sum(tf.matmul(a, v, transpose_b=True)), v)[0]
    return run(tf, [[g.values, g.indices, g.dense_shape] for g in (both, mixed)])


def gradient_of_a_sparse_gradient(tf, tmp):
    v = tf.Variable(arr(3, 2))
    first = tf.gradients(tf.gather(v, [2, 0, 2]) ** 3, v)[0]
    return run(tf, tf.convert_to_tensor(tf.gradients(tf.square(first), v)[0]))


def hessians_of_several_tensors(tf, tmp):
    a, b, c = tf.Variable(arr(2, 2)), fed(tf, arr(2, seed=1)), tf.Variable(arr(2, seed=2), use_resource=True)
    y = tf.reduce_sum(tf.tanh(a * b)) * tf.reduce_sum(b * c)
    return [run(tf, tf.hessians(y, [a, b])), raised(tf, lambda: tf.hessians(b * b, a))]


def custom_gradient_with_several_inputs_and_outputs(tf, tmp):
    @tf.custom_gradient
    def pair(a, b):
        return {"sum": a + b, "product": a * b}, lambda product, total: (product * a + total, None)

    @tf.custom_gradient
    def cube(x):
        return tf.stop_gradient(x * x * x), lambda dy: dy * 3 * x * x

    a, b = fed(tf, f32([1, 2])), tf.Variable([3.0, 5.0])
    out, slope = pair(a, b), tf.gradients(cube(a), a)
    grads = tf.gradients(out["product"], [a, b])
    return [
        pair.__name__,
        grads[1],
        run(tf, [out, grads[0], tf.gradients(pair(a, 2.0)["sum"], a), tf.gradients(slope, a)]),
    ]


def custom_gradient_with_variables(tf, tmp):
    @tf.custom_gradient
    def scale(x):
        w = tf.get_variable("w", initializer=f32([2, 3]))
        frozen = tf.get_variable("frozen", initializer=f32([1, 2]), trainable=False)

        def grad(dy, variables=None):
            seen.extend(names(variables))
            return dy * 10, [dy * x * 100]

        return x * w * frozen, grad

    seen, x = [], fed(tf, f32([1, 2]))
    with tf.variable_scope("layer", use_resource=True):
        y = scale(x)
    return [run(tf, [y, tf.gradients(y, [x] + tf.trainable_variables())]), seen]


def custom_gradient_mistakes(tf, tmp):
    x, w = tf.constant([1.0, 2.0]), tf.Variable(2.0, use_resource=True)

    def differentiate(function, **kwargs):
        return raised(tf, lambda: tf.gradients(tf.custom_gradient(function)(x, **kwargs), x))

    return [
        differentiate(lambda x, k=1: (x * k, lambda dy: dy), k=2),
        differentiate(lambda x: (x * w, lambda dy: dy)),
        differentiate(lambda x: (x * w, lambda dy, variables: (dy, []))),
        differentiate(lambda x: (x * tf.get_variable("ref", []), lambda dy, variables: (dy, [dy]))),
        differentiate(lambda x: (x * 2, lambda dy: (dy, dy))),
        differentiate(lambda x: (x * 2, lambda dy: tf.ones([3]))),
    ]


# Optimizers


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
        return [names(tf.global_variables()), sess.run(_all_variables(tf))]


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
    return after(tf, ops, _all_variables(tf), 2)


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
    return after(tf, ops, _all_variables(tf), 2)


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
        return sess.run(_all_variables(tf))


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
    return [calls, after(tf, op, _all_variables(tf), 2)]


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
    return [steps(tf, ops, 1), after(tf, ops, _all_variables(tf), 2)]


# Schedules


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


# Moving averages and the global step


def _average_steps(tf, ema, sources, change):
    op, results = ema.apply(sources), []
    with session(tf) as sess:
        for _ in range(3):
            sess.run(change)
            sess.run(op)
            results.append(sess.run(_all_variables(tf)))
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
