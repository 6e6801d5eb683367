"""Both kinds of variable, and their updates."""

import numpy as np
from kit import after, arr, f32, fed, feeds, i32, names, raised, run, run_raises, session, steps


def _both(tf, case):
    """`case(make)` with ref variables and then with resource variables, each in a graph of its own."""
    results = []
    for resource in (False, True):
        with tf.Graph().as_default():
            results.append(case(lambda *args, kind=resource, **more: tf.Variable(*args, use_resource=kind, **more)))
    return results


def _ops(tf):
    return sorted((op.name, op.type) for op in tf.get_default_graph().get_operations())


def _each(tf, variable, updates):
    """The result of each update, starting from the initial value."""
    with session(tf) as sess:
        return [(sess.run(variable.initializer), sess.run(update, feeds(tf)))[1] for update in updates]


def ops_that_variables_and_their_methods_add(tf, tmp):
    def case(make):
        v = make([1.0, 2.0], name="v")
        make(lambda: tf.zeros([2]), caching_device="/cpu:0")
        made = [v.initialized_value(), v.read_value(), v.value(), v.assign([1.0, 2.0]), v.assign([1, 2], name="n")]
        made += [v.assign_add([1, 2], read_value=False), tf.assign_sub(v, [1, 2], name="q"), v[0], v[1].assign(1.0)]
        made += [tf.scatter_add(v, [0], [1.0]), v.scatter_nd_sub([[0]], [1.0]), tf.is_variable_initialized(v)]
        made += [tf.identity(v), tf.group(v), *tf.tuple([v, v.value()]), make(v.initialized_value(), name="w")]
        return [[repr(x) for x in made], _ops(tf)]

    return _both(tf, case)


def ops_that_guard_a_dependent_initial_value(tf, tmp):
    v = tf.Variable([1.0, 2.0], name="v")
    w = tf.Variable(v * 2, name="w")
    return [_ops(tf), w.initial_value.name, names(w.initializer.inputs)]


def properties(tf, tmp):
    def case(make):
        v = make([[1, 2]], dtype=tf.float64, name="v", trainable=False, constraint=abs, collections=["a", "b"])
        v.note = "mine"
        synced = make(0, synchronization=tf.VariableSynchronization.ON_READ, aggregation=tf.VariableAggregation.SUM)
        return [
            [v.name, v.op.name, v.dtype.name, v.shape.as_list(), v.get_shape().ndims, v.device, v.trainable, v.note],
            [v.constraint is abs, v.initial_value.name, isinstance(v, tf.Variable), tf.is_tensor(v), {v: 1}[v]],
            [synced.trainable, synced.aggregation.name, synced.synchronization.name],
            [names(tf.get_collection(key)) for key in ("a", "b", "variables", "trainable_variables")],
        ]

    return _both(tf, case)


def bad_arguments(tf, tmp):
    def case(make):
        v = make([1.0, 2.0])
        actions = [
            make,
            lambda: make(1, collections="a"),
            lambda: make(1, constraint=3),
            lambda: make(1.5, dtype=tf.int32),
            lambda: make(tf.constant(1), dtype=tf.float32),
            lambda: make(tf.placeholder(tf.float32, [None])),
            lambda: make([1, 2], shape=[3]),
            lambda: make(1, name="a b"),
            lambda: make(1, trainable=True, synchronization=tf.VariableSynchronization.ON_READ),
            lambda: v.assign([1.0]),
            lambda: v.assign(tf.constant([1, 2])),
            lambda: v.assign_add(1.0),
            lambda: v.scatter_add([1.0]),
            lambda: v.load([1, 2]),
            lambda: v.set_shape([3]),
            lambda: list(v),
            lambda: bool(v),
            lambda: tf.convert_to_tensor(v, tf.int32),
            lambda: tf.scatter_add(v.value(), [0], [1.0]),
            lambda: v.value()[0].assign(1.0),
        ]
        return [raised(tf, action) for action in actions]

    return _both(tf, case)


def every_dtype_can_be_stored(tf, tmp):
    def case(make):
        values = [np.array([1, 0], kind) for kind in ("f2", "f8", "i1", "u1", "i2", "i8", "?")]
        values += [np.array([b"a", b"bc"], object), np.zeros((0, 3), "f4")]
        variables = [make(value) for value in values]
        return after(tf, [v.assign(value[::-1]) for v, value in zip(variables, values)], variables)

    return _both(tf, case)


def operators(tf, tmp):
    def case(make):
        v, flag = make([[1.0, -2.0], [3.0, 4.0]]), make([True, False])
        results = [v + 1, 1 - v, v * v, 2 / v, v // 2, v % 3, v**2, -v, abs(v), v @ v, f32([1, 2]) * v, v < 2, v >= 3]
        return run(tf, [*results, ~flag, flag & True, flag ^ flag, v[1, ::-1], v[..., None]])

    return _both(tf, case)


def eval_and_load(tf, tmp):
    def case(make):
        v = make([1, 2])
        with tf.Session() as sess:
            v.load([3, 4])
            first = v.eval()
            v.load([5, 6], sess)
            return [first, v.eval(sess), raised(tf, lambda: v.load([1, 2, 3]))]

    return _both(tf, case)


def uninitialised_uses(tf, tmp):
    def case(make):
        v, w = make([1.0], name="first"), make(2, name="second", collections=[tf.GraphKeys.LOCAL_VARIABLES])
        uses = [v, v + 1, v.assign_sub([1.0]), tf.scatter_add(v, [0], [1.0]), tf.gather(v, [0]), v[0].assign(1.0)]
        ranks = tf.assert_variables_initialized()
        state = [tf.report_uninitialized_variables(), tf.is_variable_initialized(v), v.initialized_value()]
        with tf.Session() as sess:
            out = [raised(tf, lambda use=use: sess.run(use)) for use in uses] + [sess.run(state)]
            sess.run(v.assign([5.0]))
            out.append(sess.run(state))
            sess.run(tf.initialize_local_variables())
            return [*out, sess.run([state, w, ranks, tf.report_uninitialized_variables([])])]

    return _both(tf, case)


def initialising_again_follows_the_source(tf, tmp):
    a = tf.Variable([1.0])
    b, c = tf.Variable(a * 2), tf.Variable(a.initialized_value() + 5)
    with session(tf) as sess:
        sess.run(a.assign([7.0]))
        sess.run([b.initializer, c.initializer])
        return sess.run([a, b, c])


def dependent_variable_shares_one_random_draw(tf, tmp):
    def case(make):
        a = make(tf.random_uniform([3], seed=1))
        return run(tf, [a, make(a.initialized_value())])

    return _both(tf, case)


def variable_ignores_open_control_dependencies(tf, tmp):
    def case(make):
        with tf.control_dependencies([tf.Assert(False, ["never"])]):
            v = make(3.0)
        return run(tf, v)

    return _both(tf, case)


def shape_may_change_without_validation(tf, tmp):
    x = tf.placeholder(tf.float32)
    loose, fixed = tf.Variable(x, validate_shape=False), tf.Variable([1.0, 2.0])
    free = tf.Variable([1.0], shape=tf.TensorShape(None), use_resource=True)
    grow = tf.assign(loose, tf.concat([loose, loose], 0), validate_shape=False)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer(), {x: [1]})
        out = [str(loose.shape), str(free.shape), sess.run(fixed), sess.run(grow), sess.run(grow)]
        out += [sess.run(tf.assign(fixed, x, validate_shape=False), {x: [[5, 6, 7]]}), sess.run(fixed)]
        out += [raised(tf, lambda: sess.run(loose.assign(x), {x: [1]})), sess.run(free.assign(x), {x: [[1], [2]]})]
        loose.set_shape([None])
        return [*out, str((loose * 2).shape), sess.run(free * 2)]


def scatter_updates(tf, tmp):
    v, rows, updates = tf.Variable(arr(4, 2)), fed(tf, i32([3, 0, 3]), [None]), fed(tf, arr(3, 2, seed=1), [None, 2])
    functions = [getattr(tf, "scatter_" + kind) for kind in ("update", "add", "sub", "mul", "div", "min", "max")]
    return _each(tf, v, [f(v, rows, x) for f in functions for x in (updates, 0.5)])


def scatter_index_shapes_and_dtypes(tf, tmp):
    def case(make):
        v = make(np.arange(8).reshape(4, 2))
        slices = tf.IndexedSlices(tf.constant([[10, 20]], tf.int64), tf.constant([2]))
        updates = [
            tf.scatter_add(v, 1, [5, 6]),
            tf.scatter_sub(v, np.array([[0], [2]]), np.ones((2, 1, 2), "i8")),
            tf.scatter_update(v, fed(tf, i32([]), [None]), np.ones((0, 2), "i8")),
            v.scatter_update(slices),
            v.scatter_add(slices),
            v.scatter_sub(slices),
        ]
        return _each(tf, v, updates)

    return _both(tf, case)


def scatter_of_integers_strings_and_flags(tf, tmp):
    n, s, b = tf.Variable([-17, 100]), tf.Variable(["a", "b"]), tf.Variable([False, False])
    updates = [tf.scatter_div(n, [0, 1, 0], [2, -7, 3]), tf.scatter_update(s, [1], ["c"])]
    return run(tf, [*updates, tf.scatter_update(b, [0], [True])])


def scatter_nd_updates(tf, tmp):
    def case(make):
        v = make(arr(2, 3, 2))
        updates = [
            tf.scatter_nd_update(v, fed(tf, i32([[1, 2], [0, 0]])), arr(2, 2, seed=1)),
            tf.scatter_nd_add(v, [[[1, 2, 0]], [[1, 2, 0]]], [[1.0], [2.0]]),
            tf.scatter_nd_sub(v, np.array([[1]]), arr(1, 3, 2, seed=2)),
            v.scatter_nd_add(np.zeros((0, 3), "i4"), f32([])),
            tf.batch_scatter_update(v, [[2], [0]], arr(2, 1, 2, seed=3)),
        ]
        return _each(tf, v, updates)

    return _both(tf, case)


def scatter_nd_with_a_vector_of_indices(tf, tmp):
    v = tf.Variable(arr(3, 2))
    updates = [
        lambda: tf.scatter_nd_update(v, fed(tf, i32([2, 1]), None), arr(2, 2)),
        lambda: tf.scatter_nd_update(v, [2], [5.0, 6.0]),
        lambda: tf.scatter_nd_update(v, [2, 1], arr(2, 2)),
    ]
    return [raised(tf, lambda update=update: run(tf, update())) for update in updates]


def scatter_mistakes(tf, tmp):
    def case(make):
        v = make(arr(3, 2))
        late = [tf.scatter_add(v, fed(tf, i32([i])), arr(1, 2)) for i in (3, -1)]
        late += [tf.scatter_update(v, [0, 1], fed(tf, arr(1, 3), None)), tf.scatter_nd_add(v, [[0, 2]], [1.0])]
        late += [tf.scatter_nd_add(v, fed(tf, i32([[0, 0, 0]]), None), [1.0])]
        early = [lambda: tf.scatter_add(v, [0], arr(1, 3)), lambda: tf.scatter_add(v, [0.5], arr(1, 2))]
        early += [lambda: tf.scatter_nd_add(v, [[0, 0]], arr(2))]
        return [run_raises(tf, update) for update in late] + [raised(tf, action) for action in early]

    return _both(tf, case)


def sliced_assignment(tf, tmp):
    def case(make):
        v, row = make(np.arange(12.0).reshape(3, 4)), fed(tf, i32(-2))
        keys = [1, (slice(None), 2), (slice(None, None, -2), slice(1, 3)), (Ellipsis, None, 0), slice(2, 1), (0, 0)]
        updates = [v[key].assign(arr(*np.zeros((3, 4))[key].shape).astype("f8")) for key in keys]
        updates += [v[row].assign(v[0])]
        return [_each(tf, v, updates), run_raises(tf, v[0].assign(1.0))]

    return _both(tf, case)


def assign_takes_a_slice(tf, tmp):
    v = tf.Variable([1, 2, 3])
    return run(tf, tf.assign(v[1:], [8, 9]))


def count_up_to_stops_at_the_limit(tf, tmp):
    def case(make):
        v = make(1)
        count = v.count_up_to(3)
        with session(tf) as sess:
            return [sess.run(count), sess.run(count), raised(tf, lambda: sess.run(count)), sess.run(v)]

    return _both(tf, case)


def gradients_reach_variables(tf, tmp):
    def case(make):
        v = make(arr(3, 2))
        ys = [v * v, v.read_value() * v[0], tf.gather(v, [[2, 0], [2, 2]]) ** 2, tf.identity(v) * 3]
        grads = [tf.gradients(y, v)[0] for y in ys]
        second = tf.gradients(tf.gradients(v**3, v), v)
        return [[type(g).__name__ for g in grads], run(tf, [second, *map(tf.convert_to_tensor, grads)])]

    return _both(tf, case)


def gradient_of_initialized_value_and_of_updates(tf, tmp):
    v, x = tf.Variable([1.0, 2.0]), tf.constant([3.0, 4.0])
    return [run(tf, tf.gradients(v.initialized_value() ** 2, v)), tf.gradients(v.assign(x) * 2, x)]


def sparse_reads(tf, tmp):
    v = tf.Variable(arr(4, 2), use_resource=True)
    reads = [v.sparse_read(fed(tf, i32([[3], [0]]), [None, 1])), v.sparse_read(2), v.gather_nd([[1], [1]])]
    grads = [tf.convert_to_tensor(tf.gradients(read**2, v)[0]) for read in reads[:2]]
    return [[str(read.shape) for read in reads], run(tf, [reads, grads]), run_raises(tf, v.sparse_read([4]))]


def resource_reads_follow_control_dependencies(tf, tmp):
    v = tf.Variable(1.0, use_resource=True)
    before = v * 1
    with tf.control_dependencies([before]):
        update = v.assign_add(1.0)
    with tf.control_dependencies([update]):
        later = v * 10
    return steps(tf, [before, update, later, update + 0.5], 2)


def choosing_resource_variables(tf, tmp):
    made = [tf.Variable(0)]
    with tf.variable_scope("s", use_resource=True):
        made += [tf.Variable(0), tf.get_variable("a", []), tf.get_variable("b", [], use_resource=False)]
    tf.enable_resource_variables()
    try:
        made += [tf.Variable(0), tf.get_variable("c", [])]
        return [tf.resource_variables_enabled(), [v.op.type for v in made]]
    finally:
        tf.disable_resource_variables()


def creators_nest(tf, tmp):
    calls = []

    def creator(label):
        def create(next_creator, **arguments):
            calls.append((label, arguments["name"], arguments["trainable"]))
            return next_creator(**dict(arguments, name=arguments["name"] + label))

        return create

    with tf.variable_creator_scope(creator("_outer")), tf.variable_creator_scope(creator("_inner")):
        made = [tf.Variable(1, name="v", trainable=False), tf.get_variable("w", [])]
    return [calls, names([*made, tf.Variable(1)])]


def helper_ops_and_collections(tf, tmp):
    empty = [tf.global_variables_initializer(), tf.tables_initializer(), tf.initializers.local_variables()]
    nothing = tf.assert_variables_initialized()
    with tf.variable_scope("s") as scope:
        tf.get_variable("m", [], collections=[tf.GraphKeys.MODEL_VARIABLES, tf.GraphKeys.GLOBAL_VARIABLES])
        tf.get_local_variable("l", [], trainable=True, collections=[tf.GraphKeys.MOVING_AVERAGE_VARIABLES])
    tf.get_variable("s2", [])
    lists = [tf.all_variables(), tf.model_variables(), tf.moving_average_variables("s"), tf.trainable_variables("s")]
    lists += [scope.global_variables(), scope.local_variables(), scope.trainable_variables()]
    return [names(empty), run(tf, empty), nothing, [names(found) for found in lists]]


def a_mask_as_an_index_and_an_empty_slice(tf, tmp):
    v = tf.Variable(arr(2, 3))
    return run(tf, [v[np.array([False, True])], v[v > 0], v[0:0, 0:0].assign(np.zeros((1, 0), np.float32))])
