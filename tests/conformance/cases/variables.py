"""Both kinds of variable, their updates, scopes and initializers; ordering ops, assertions and py_func."""

import numpy as np
from kit import after, arr, f32, fed, feeds, i32, inf, names, nan, raised, run, run_raises, session, steps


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


def scope_names(tf, tmp):
    seen = []

    def note(*args, **kwargs):
        with tf.variable_scope(*args, **kwargs) as scope:
            seen.append((scope.name, scope.original_name_scope, tf.constant(0).name))
        return scope

    for _ in range(2):
        with tf.variable_scope("a") as a:
            inner = [note(None, "d"), note("d_2"), note(None, "d"), note(None, "d"), note("x/y"), note(None, "x")]
    with tf.name_scope("n"):
        for target in (a, inner[0], "b", "", tf.get_variable_scope()):
            note(target)
            note(target, auxiliary_name_scope=False)
        note(None, "a", auxiliary_name_scope=False)
    for _ in range(2):
        with tf.variable_scope(a):
            note(None, "d")
            note(None, "d")
        with tf.variable_scope(tf.get_variable_scope()):
            note(None, "e")
    with tf.variable_op_scope([], None, "old"):
        note("")
    return seen


def reuse_is_inherited(tf, tmp):
    flags = []
    with tf.variable_scope("a") as a:
        v = tf.get_variable("v", [1])
        a.reuse_variables()
        with tf.variable_scope("b", reuse=False) as b:
            flags.append(b.reuse)
    with tf.variable_scope("other", reuse=tf.AUTO_REUSE), tf.variable_scope("c") as c:
        flags.append(c.reuse is tf.AUTO_REUSE)
        with tf.variable_scope(a):
            flags += [tf.get_variable("v") is v, tf.get_variable_scope().name]
    with tf.variable_scope(tf.get_variable_scope()):
        tf.get_variable_scope().reuse_variables()
    return [flags, tf.get_variable_scope().reuse]


def scope_settings(tf, tmp):
    def penalty(w):
        return tf.reduce_sum(w * w)

    with tf.variable_scope("a", initializer=tf.ones_initializer, regularizer=penalty, dtype=tf.float64, constraint=abs):
        made = [tf.get_variable("v", [2]), tf.get_variable("w", [], tf.int32, regularizer=tf.no_regularizer)]
        with tf.variable_scope("b") as b:
            b.set_initializer(tf.constant_initializer(3))
            b.set_dtype(tf.float32)
            made += [tf.get_variable("v", 2), tf.get_variable("u", initializer=np.float32([4]))]
        made.append(tf.get_variable("x", initializer=lambda: tf.constant([5.0])))
    made += [tf.get_variable("n", [2], tf.int64), tf.get_variable("f", [], tf.bool)]
    losses = tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)
    return [names(made), names(losses), [v.constraint is abs for v in made], run(tf, [made, losses])]


def custom_getters_nest(tf, tmp):
    calls = []

    def outer(getter, name, *args, **kwargs):
        calls.append(("outer", name, sorted(kwargs), kwargs["reuse"], kwargs["trainable"], kwargs["dtype"].name))
        return getter(name, *args, **kwargs) * 10

    def inner(getter, name, **kwargs):
        calls.append(("inner", name))
        return getter(name + "_raw", **kwargs) + 1

    with tf.variable_scope("a", custom_getter=outer), tf.variable_scope("b", custom_getter=inner):
        y = tf.get_variable("v", initializer=2.0)
    return [calls, y.name, names(tf.global_variables()), run(tf, y)]


def scope_mistakes(tf, tmp):
    def enter(*args, **kwargs):
        with tf.variable_scope(*args, **kwargs):
            return tf.get_variable("v", [1], tf.int32)

    tf.get_variable("v", [1])
    actions = [
        lambda: enter(None),
        lambda: enter(3),
        lambda: enter("a b"),
        lambda: enter(None, "d", reuse=True),
        lambda: enter("a", auxiliary_name_scope=None),
        lambda: enter("", reuse=True),
        lambda: enter("a", custom_getter=3),
        lambda: tf.get_variable("w", [1], initializer=[1.0]),
        lambda: tf.get_variable("w", dtype=tf.int32, initializer=[1.0]),
        lambda: tf.get_variable("w", [None]),
        lambda: tf.get_variable("w", initializer=tf.zeros_initializer()),
    ]
    return [[raised(tf, action) for action in actions], tf.get_variable_scope().name, tf.constant(0, name="c").name]


def templates_share_variables(tf, tmp):
    def scale(x, start):
        tf.get_local_variable("count", [])
        return x * tf.get_variable("w", initializer=start)

    late, other = tf.make_template("t", scale, start=2.0), tf.make_template("t", scale, start=3.0)
    now = tf.make_template("now", scale, create_scope_now_=True, start=4.0)
    fixed = tf.make_template("t", scale, unique_name_="fixed", start=5.0)
    before = [late.variables, late.variable_scope, now.variable_scope_name]
    with tf.variable_scope("first"):
        ys = [late(1.0), other(1.0), now(1.0), fixed(1.0)]
    ys += [late(2.0), now(2.0)]
    careless = tf.make_template("careless", lambda: tf.Variable(0.0))
    careless()
    owned = [names(t.variables) for t in (late, other, now, fixed)]
    return [before, names(ys), owned, names(late.trainable_variables), raised(tf, careless), run(tf, ys)]


def seeded_initializers(tf, tmp):
    i = tf.initializers
    made = [i.random_uniform(-1, 2, seed=1), i.random_normal(1, 2, seed=2), i.truncated_normal(1, 2, seed=3)]
    made += [i.uniform_unit_scaling(2.0, seed=4), i.glorot_uniform(5), i.glorot_normal(6), i.he_normal(7)]
    made += [i.he_uniform(8), i.lecun_normal(9), i.lecun_uniform(10), i.variance_scaling(3, "fan_out", "normal", 11)]
    made += [i.variance_scaling(0.5, "fan_avg", "untruncated_normal", 12)]
    extra = [made[4]([]), made[4]([3]), made[5]([0, 2]), made[1]([2], tf.float64), made[0]([4], tf.int32)]
    return run(tf, [[make([2, 3, 2]) for make in made], extra])


def graph_seeded_variables(tf, tmp):
    tf.set_random_seed(3)
    made = [tf.get_variable("a", [2, 2]), tf.Variable(tf.truncated_normal([2], stddev=0.1))]
    made += [tf.get_variable("b", dtype=tf.float32, initializer=[1.0]), tf.Variable(made[0] * 2)]
    made += [tf.get_variable("c", [2], use_resource=True), tf.get_variable("d", [2], initializer=tf.zeros_initializer)]
    made += [tf.get_variable("e", [2, 3], initializer=tf.orthogonal_initializer())]
    made += [tf.get_variable("f", [2, 3], initializer=tf.initializers.identity())]
    return run(tf, [*made, tf.get_variable("g", [3], initializer=tf.random_normal_initializer())])


def orthogonal_and_identity(tf, tmp):
    made = [tf.orthogonal_initializer(2.0, seed=1)(shape) for shape in ([3, 3], [2, 4], [2, 2, 3], [1, 1])]
    return run(tf, [*made, tf.initializers.identity(0.5)([2, 3]), tf.initializers.identity()([2, 2], tf.float64)])


def qr_factors(tf, tmp):
    results = [tf.qr(fed(tf, arr(*shape)), full) for shape in ([2, 3, 2], [2, 3]) for full in (False, True)]
    return [[str(x.shape) for pair in results for x in pair], run(tf, [list(pair) for pair in results])]


def constant_initializers(tf, tmp):
    c = tf.constant_initializer
    made = [c()([2]), c([1, 2, 3])([2, 2]), c(np.arange(4.0))([2, 2]), c(7, tf.int64)([]), c("a")([2], tf.string)]
    made += [tf.zeros_initializer(tf.int32)([2]), tf.ones_initializer()([1, 2], tf.float64)]
    mistakes = [
        lambda: c([1, 2, 3])([2]),
        lambda: c([1, 2], verify_shape=True)([1, 2]),
        lambda: c(tf.constant(1.0)),
        lambda: tf.random_normal_initializer(dtype=tf.int32),
        lambda: tf.variance_scaling_initializer(0),
        lambda: tf.variance_scaling_initializer(mode="FAN_IN"),
        lambda: tf.variance_scaling_initializer(distribution="other"),
        lambda: tf.orthogonal_initializer()([3]),
        lambda: tf.initializers.identity()([2, 2, 2]),
    ]
    return [run(tf, made), [raised(tf, action) for action in mistakes]]


def initializer_configs(tf, tmp):
    kinds = "constant glorot_normal glorot_uniform he_normal identity ones orthogonal random_normal random_uniform"
    kinds += " truncated_normal uniform_unit_scaling variance_scaling zeros"
    made = [getattr(tf.initializers, kind)() for kind in kinds.split()]
    return [(type(x).__name__, type(x).from_config(x.get_config()).get_config()) for x in made]


def group_and_tuple(tf, tmp):
    a, b = tf.Variable(0), tf.Variable(0)
    both = tf.group([a.assign_add(1), {"b": b.assign_add(2).op}], name="both")
    slices = tf.IndexedSlices(tf.constant([1.0]), tf.constant([0]))
    value, nothing, op, rows = tf.tuple([tf.constant(5), None, tf.no_op(), slices], control_inputs=[both])
    mistakes = [lambda: tf.group(1), lambda: tf.group(None), lambda: tf.group(a, other=1), lambda: tf.tuple([None])]
    return [
        [both.name, tf.group().name, value.name, nothing, op.type, type(rows).__name__],
        [after(tf, fetch, [a, b]) for fetch in (both, value, op, rows)],
        [raised(tf, action) for action in mistakes],
    ]


def _failure(tf, op):
    """The first line of the error, without the backend's note of where it arose."""
    try:
        run(tf, op)
    except tf.errors.InvalidArgumentError as error:
        return error.message.splitlines()[0]
    return "passed"


def assert_shows_its_data(tf, tmp):
    no, x, cube = fed(tf, False), fed(tf, f32(np.arange(6).reshape(2, 3) / 3)), np.arange(8).reshape(2, 2, 2)
    mixed = ["a", 1e-7, [True, False], ["b", "\u00e9\n"], np.float64(1 / 3), f32([]), np.float16(0.1), [1e10, inf]]
    ops = [tf.Assert(no, [x, cube, [1, 2, 3, 4], 7], limit) for limit in (None, 0, 2, 4, 5, -1, 100)]
    ops += [tf.Assert(no, mixed), tf.Assert(~no, [x]), tf.Assert(False, ["constant"])]
    return [[_failure(tf, op) for op in ops], run_raises(tf, tf.Assert(fed(tf, [True], None), [1]))]


def comparisons_assert(tf, tmp):
    x, empty = fed(tf, f32([1, 2])), fed(tf, f32([]))
    binary = ["equal", "none_equal", "less", "less_equal", "greater", "greater_equal", "near"]
    others = [f32([1, 2]), f32(2), f32(3), f32(0), f32([1, 2.000001]), f32(nan)]
    ops = [[getattr(tf, "assert_" + kind)(x, y, data=["no"]) for y in others] for kind in binary]
    signs = ["positive", "negative", "non_positive", "non_negative"]
    ops += [[getattr(tf, "assert_" + kind)(y, data=["no"]) for y in (x, x - 1, -x, 1 - x, empty)] for kind in signs]
    worded = [tf.assert_equal(x, 1.0, message="m"), tf.assert_less(x, 2.0, summarize=1), tf.assert_negative(x)]
    return [[[_failure(tf, op) for op in row] for row in [*ops, worded]], raised(tf, lambda: tf.assert_equal(1, 2))]


def ranks_shapes_and_types_assert(tf, tmp):
    x, two, shapes = fed(tf, arr(2, 3), None), fed(tf, i32(2)), tf.debugging.assert_shapes
    ops = [tf.assert_rank(x, 2), tf.assert_rank(x, 1), tf.assert_rank([1], two), tf.assert_rank_at_least(x, two)]
    ops += [tf.assert_rank_at_least(x, 3), tf.assert_rank_in(x, [1, 2]), tf.assert_rank_in(x, [1, 3])]
    patterns = [("N", 3), ("N", "N"), ("*", 3), (..., 2), (None, "."), (2,)]
    actions = [
        lambda: tf.assert_rank([1], 2),
        lambda: tf.assert_rank(x, [1]),
        lambda: tf.assert_rank(x, 1.0),
        lambda: tf.assert_rank_at_least([1], 1),
        lambda: tf.assert_integer(x),
        lambda: tf.assert_type(two, tf.int64),
        lambda: tf.assert_scalar(x),
        lambda: tf.assert_same_float_dtype([x], tf.float64),
        lambda: tf.assert_proper_iterable(x),
        lambda: shapes({tf.ones([2]): ("N",), tf.ones([3]): ("N",)}),
    ]
    return [
        [_failure(tf, op) for op in ops],
        [run_raises(tf, shapes({x: pattern, two: ()})) for pattern in patterns],
        [raised(tf, action) for action in actions],
        run(tf, [f(y) for f in (tf.is_non_decreasing, tf.is_strictly_increasing) for y in ([[1, 1]], [1, 2], 3, x)]),
        [tf.is_numeric_tensor(x), tf.is_numeric_tensor(1), tf.assert_same_float_dtype().name],
    ]


def numerics_are_checked(tf, tmp):
    values = [f32([1, 2]), f32([nan]), np.float16([-inf, 1]), np.float64([inf, nan]), f32([])]
    checks = [tf.check_numerics(fed(tf, value), "bad") for value in values]
    x = fed(tf, f32([0, 4]))
    checks += [tf.verify_tensor_all_finite(1 / x, "old"), tf.debugging.assert_all_finite(x=x, message="new")]
    grads = [tf.gradients(tf.sqrt(f(x, "m")), x) for f in (tf.check_numerics, tf.verify_tensor_all_finite)]
    return [[_failure(tf, check) for check in checks], run_raises(tf, grads[0]), run(tf, grads[1])]


def whole_graph_is_checked(tf, tmp):
    x = tf.placeholder(tf.float32)
    tf.log(x * tf.Variable(1.0), name="culprit") * 2
    check = tf.add_check_numerics_ops()
    with session(tf) as sess:
        return [sess.run(check, {x: 1}), raised(tf, lambda: sess.run(check, {x: -1}), "culprit:0")]


def py_func_arguments_and_results(tf, tmp):
    def describe(*values):
        return " ".join(type(value).__name__.rstrip("_") + str(np.shape(value)) for value in values)

    x = fed(tf, arr(2, 3))
    results = [
        tf.py_func(describe, [x, 1, 1.5, True, "s", ["s"]], tf.string),
        tf.py_func(
            lambda a: (a.T, a.sum(), 1, 2.0, True), [x], [tf.float32, tf.float32, tf.int64, tf.float64, tf.bool]
        ),
        tf.py_func(lambda: [[1, 2]], [], tf.int64, stateful=False),
        tf.py_func(lambda s: [s + b"\0", ["\u00e9", "t"], np.array([b"a", b"bc"])], ["s"], [tf.string] * 3),
        tf.numpy_function(lambda a: a[:0], [x], (tf.float32,)),
        tf.py_func(lambda: None, [], [], name="nothing"),
    ]
    return [run(tf, results), [repr(result) for result in results]]


def py_func_results_may_change_shape(tf, tmp):
    shapes, calls = [(2,), (3,), (2, 2), (), (0,), (2,)], []

    def produce():
        calls.append(None)
        return np.ones(shapes[len(calls) - 1], np.float32)

    y = tf.py_func(produce, [], tf.float32)
    promised = tf.py_func(lambda a: -a, [y], tf.float32)
    promised.set_shape([None])
    return [steps(tf, [y * 2, tf.shape(y), promised], len(shapes)), len(calls)]


def py_func_sees_updates_and_has_no_gradient(tf, tmp):
    v = tf.Variable([1.0, 2.0])
    y = tf.py_func(lambda a: a * 2, [v.assign_add([1.0, 1.0])], tf.float32)
    return [steps(tf, y, 2), tf.gradients(tf.py_func(lambda a: a, [v], tf.float32), v)]


def py_func_failures(tf, tmp):
    def raising(kind):
        def culprit():
            raise kind("my words")

        return tf.py_func(culprit, [], tf.int64)

    kinds = (ValueError, TypeError, StopIteration, MemoryError, NotImplementedError, KeyError)
    returned = (1.0, np.int32(1), "a", None, [1, 2], {}, [[[1], [1, 2]]])
    return [
        [run_raises(tf, raising(kind), "my words", "culprit", kind.__name__) for kind in kinds],
        [run_raises(tf, tf.py_func(lambda value=value: value, [], tf.int64)) for value in returned],
    ]
