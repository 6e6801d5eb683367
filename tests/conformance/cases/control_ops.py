"""Branches, loops and TensorArrays: arguments, names, static shapes, errors and gradients."""

import collections

import numpy as np
from kit import arr, f32, fed, feeds, i32, raised, run, run_raises, session, steps, submodule, with_grads

Pair = collections.namedtuple("Pair", "a b")


def _each(tf, x, values, fetches):
    with session(tf) as sess:
        return [sess.run(fetches, {**feeds(tf), x: value}) for value in values]


def _ops(tf):
    return sorted((op.name, op.type) for op in tf.get_default_graph().get_operations())


def _repeat(tf, n, step, start, shape=None):
    invariants = shape and [tf.TensorShape([]), tf.TensorShape(shape)]
    return tf.while_loop(
        lambda i, h: i < n, lambda i, h: (i + 1, step(i, h)), (0, start), invariants and tuple(invariants)
    )[1]


def _dense(tf, grads):
    return [tf.convert_to_tensor(g) for g in grads]


# Branches


def cond_names(tf, tmp):
    p, x, v = tf.placeholder(tf.bool, []), tf.placeholder(tf.float32, [None, 2]), tf.Variable(1.0)
    y = tf.cond(p, lambda: (x + 1, tf.assign(v, 2.0) * 1), lambda: (tf.cond(p, lambda: x, lambda: tf.ones([3, 2])), v))
    return [_ops(tf), [str(t) for t in y]]


def cond_structures(tf, tmp):
    p, x = tf.placeholder(tf.bool), fed(tf, f32([1, 2]))
    return _each(
        tf,
        p,
        [True, False],
        [
            tf.cond(p, lambda: {"k": Pair(x, 1), "j": [x * 2]}, lambda: {"k": Pair(-x, 2), "j": [x[:1]]}),
            tf.cond(p, lambda: [x], lambda: [-x]),
            tf.cond(p, lambda: (x,), lambda: (-x,), strict=True),
            tf.cond(p, fn1=lambda: "yes", fn2=lambda: "no"),
            tf.cond(p, tf.no_op, tf.no_op),
            tf.cond(p, lambda: x, lambda: tf.constant(5.0)),
            tf.cond(tf.constant(True), lambda: 1, lambda: 2),
            tf.cond(
                p,
                lambda: tf.IndexedSlices(x, tf.constant([0, 3])),
                lambda: tf.IndexedSlices(x[:1], tf.constant([1], tf.int64)),
            ).indices,
        ],
    )


def cond_mistakes(tf, tmp):
    p, one = tf.placeholder(tf.bool, []), lambda: tf.constant(1)
    inner = []
    tf.cond(p, lambda: inner.append(one()) or inner[0], one)
    return [
        raised(tf, f)
        for f in (
            lambda: tf.cond(True, one, one),
            lambda: tf.cond(p, one),
            lambda: tf.cond(p, 1, 2),
            lambda: tf.cond(p, one, one, fn1=one),
            lambda: tf.cond(p, one, lambda: None),
            lambda: tf.cond(p, one, lambda: 1.0),
            lambda: tf.cond(p, one, lambda: [1, 2]),
            lambda: tf.cond(p, lambda: [1, 2], lambda: (1, 2)),
            lambda: tf.cond(p, lambda: [], lambda: []),
            lambda: tf.cond(one(), one, one),
            lambda: tf.cond(tf.constant([True, False]), one, one),
            lambda: tf.cond(p, lambda: tf.Variable(one()), one),
            lambda: tf.Session().run(inner[0], {p: True}),
        )
    ]


def cond_trains_in_one_branch(tf, tmp):
    p, w = tf.placeholder(tf.bool, []), tf.Variable([1.0, 2.0])
    loss = tf.reduce_sum(tf.cond(fed(tf, True), lambda: w * w, lambda: w)) + tf.reduce_sum(
        _repeat(tf, 2, lambda i, h: h * w, tf.ones([2]))
    )
    step = tf.cond(p, lambda: tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss), tf.no_op)
    with session(tf) as sess:
        return [[sess.run(step, {**feeds(tf), p: value}), sess.run(w)] for value in (True, False, True)]


def cond_gradients_to_third_order(tf, tmp):
    x, w = tf.placeholder(tf.float32, []), tf.Variable(0.5, use_resource=True)
    y = tf.cond(x > 0, lambda: tf.cond(x > 2, lambda: tf.sqrt(x) * w, lambda: x * x * x * w * w), lambda: tf.exp(x * w))
    first = tf.gradients(y, [x, w])
    second = tf.gradients(first[0], [x, w])
    return _each(tf, x, [4, 1, -1], [first, second, tf.gradients(second[0], x)])


def cond_gradient_is_zero_in_the_other_branch(tf, tmp):
    p, x, z = tf.placeholder(tf.bool, []), fed(tf, arr(2, 3), [None, 3]), fed(tf, arr(4), None)
    a, b = tf.cond(p, lambda: (x * x, z), lambda: (z * 3, z))
    return [tf.gradients(b, x), _each(tf, p, [True, False], tf.gradients(a, [x, z]))]


def cond_sparse_gradient(tf, tmp):
    p, table = tf.placeholder(tf.bool, []), tf.Variable(arr(3, 2))
    return _each(
        tf,
        p,
        [True, False],
        tf.gradients(tf.cond(p, lambda: tf.gather(table, [2, 2]), lambda: tf.zeros([2, 2])), table),
    )


def gradients_inside_a_branch(tf, tmp):
    p, x = tf.placeholder(tf.bool, []), fed(tf, f32([1, 2]))
    y = tf.sin(x)
    return _each(tf, p, [True, False], tf.cond(p, lambda: tf.gradients(y * y, x)[0], lambda: x))


def case_takes_the_first_true_predicate(tf, tmp):
    x = tf.placeholder(tf.float32, [])
    pairs = [(tf.greater(x, 2, name="b"), lambda: x * x), (tf.greater(x, 0, name="a"), lambda: x * 3)]
    y = tf.case(pairs, lambda: -x)
    return [
        y.name,
        _each(
            tf,
            x,
            [3, 1, -1],
            [
                y,
                tf.gradients(y, x),
                tf.case(dict(pairs), lambda: -x),
                tf.case(collections.OrderedDict(pairs), lambda: -x),
            ],
        ),
    ]


def case_checks_its_predicates(tf, tmp):
    yes, no, one = fed(tf, True), fed(tf, False), lambda: tf.constant(1)
    return [
        run(tf, tf.case([(no, one), (yes, lambda: 2)], exclusive=True)),
        run_raises(tf, tf.case([(no, one), (no, one)]), "None of conditions"),
        run_raises(tf, tf.case([(yes, one), (yes, one)], one, exclusive=True), "more than 1"),
        [raised(tf, lambda: tf.case(pairs, one)) for pairs in ([(one(), one)], [(yes, 1)], [yes], one)],
    ]


def switch_case_falls_back(tf, tmp):
    k, x = tf.placeholder(tf.int32, []), fed(tf, f32(3))
    functions = [lambda: x * 2, lambda: x * x, lambda: -x]
    y = tf.switch_case(k, functions)
    return [
        _each(
            tf,
            k,
            [0, 1, 2, 3, -1],
            [y, tf.gradients(y, x), tf.switch_case(k, {1: functions[0], 0: functions[1]}, lambda: x + 7)],
        ),
        [
            raised(tf, f)
            for f in (
                lambda: tf.switch_case(k, {1: functions[0]}),
                lambda: tf.switch_case(0, functions),
                lambda: tf.switch_case(k, []),
            )
        ],
    ]


def smart_cond_builds_only_what_is_needed(tf, tmp):
    smart = submodule(tf, "python.framework.smart_cond")
    preds = [True, 0, tf.constant(False), tf.constant(2) > 1, fed(tf, True), tf.placeholder_with_default(True, [])]
    return [
        [smart.smart_cond(p, lambda: tf.constant(1), lambda: tf.constant(2) + 1).op.type for p in preds],
        [str(smart.smart_constant_value(p)) for p in preds],
        raised(tf, lambda: smart.smart_constant_value(5)),
        run(tf, smart.smart_case([(False, lambda: 1), (preds[4], lambda: 2)], lambda: 3)),
    ]


# Loops


def loop_names(tf, tmp):
    x, v = tf.placeholder(tf.float32, [None, 2]), tf.Variable(1.0)
    y = tf.while_loop(
        lambda i, h: i < 3,
        lambda i, h: [i + 1, h * x + tf.assign_add(v, 1.0)],
        [0, x],
        maximum_iterations=2,
        name="loop",
    )
    results = [
        tf.map_fn(lambda r: r * r, x),
        tf.scan(tf.add, x),
        tf.scan(tf.add, tf.ones([3, 2]), tf.ones([2]), reverse=True),
        tf.foldl(tf.add, x),
        tf.foldr(tf.add, x),
    ]
    return [
        [pair for pair in _ops(tf) if pair[0].startswith(("loop", "map/while"))],
        [str(t) for t in y + results],
        tf.get_default_graph().version,
    ]


def loop_structures(tf, tmp):
    def loop(body, loop_vars, **options):
        return tf.while_loop(lambda i, *rest: i < 3, body, loop_vars, **options)

    nested = lambda i, s: (i + 1, {"p": Pair(s["p"].b, s["p"].a + 1.0), "s": s["s"] + "x"})
    return run(
        tf,
        [
            loop(nested, [0, {"p": Pair(1.0, 2.0), "s": "a"}]),
            loop(lambda i, j: [i + 1, j], (0, 1)),
            loop(lambda i, j: Pair(i + 1, 7), Pair(0, 1)),
            loop(lambda i: i + 1, [0]),
            loop(lambda i: (i + 1,), (0,)),
            loop(lambda i: i + 1, (0,), return_same_structure=True),
            loop(lambda i: (i + 1,), [0], return_same_structure=True),
            loop(lambda i: i + 1, [0], maximum_iterations=2),
            loop(lambda i: i + 1, [0], maximum_iterations=0, return_same_structure=True),
            loop(lambda i, j: (i + 1, j * 2), (0, 1), maximum_iterations=fed(tf, np.int64(9))),
        ],
    )


def loop_carries_indexed_slices(tf, tmp):
    grow = lambda i, s: (
        i + 1,
        tf.IndexedSlices(tf.concat([s.values, s.values[:1] * 2], 0), tf.concat([s.indices, [i]], 0), s.dense_shape),
    )
    start = tf.IndexedSlices(tf.constant([[1.0, 2.0]]), tf.constant([3]), tf.constant([4, 2]))
    _, s = tf.while_loop(lambda i, s: i < 2, grow, (0, start), (tf.TensorShape([]), tf.TensorShape([None, 2])))
    return [str(s.values.shape), str(s.indices.shape), run(tf, s)]


def loop_mistakes(tf, tmp):
    inner, x, S = [], tf.ones([2]), tf.TensorShape
    tf.while_loop(lambda i: i < 3, lambda i: inner.append(i * 2) or i + 1, [0])
    loop = lambda body, loop_vars, *args, **options: (
        lambda: tf.while_loop(lambda *_: tf.constant(False), body, loop_vars, *args, **options)
    )
    return [
        raised(tf, f)
        for f in (
            loop(1, [0]),
            loop(lambda: 1, []),
            loop(lambda h: h, [x], parallel_iterations=0),
            loop(lambda h: h, [x], maximum_iterations=[1]),
            loop(lambda h: tf.concat([h, h], 0), [x]),
            loop(lambda h: tf.placeholder(tf.float32, [None]), [x]),
            loop(lambda h: h, [x], [S([3])]),
            loop(lambda h: h[None], [x], [S([None])]),
            loop(lambda a, b: a, [x, x]),
            loop(lambda a, b: (a, [b]), [x, x]),
            loop(lambda h: h + tf.Variable(x * 2), [x]),
            loop(lambda i: i + inner[0], [0]),
            lambda: inner[0] + 1,
            lambda: tf.cond(tf.constant(True), lambda: inner[0] + 1, lambda: 0),
            lambda: tf.Session().run(inner[0]),
            lambda: tf.Session().run(x, {inner[0]: 1}),
        )
    ]


def loop_waits_for_outer_dependencies(tf, tmp):
    v, w = tf.Variable(0, use_resource=True), tf.Variable(0, use_resource=True)
    with tf.control_dependencies([v.assign_add(5, read_value=False)]):
        first = _repeat(tf, 3, lambda i, h: h + v, 0)
    bump = w.assign_add(2) * 1

    def step(i, h):
        with tf.control_dependencies([bump]):
            return h + w

    return steps(tf, [first, _repeat(tf, 3, step, 0)], 2)


def loop_makes_and_updates_variables(tf, tmp):
    def step(i, h):
        w = tf.get_variable("w", [], initializer=tf.ones_initializer(), use_resource=True)
        b = tf.Variable(lambda: tf.constant(2.0), name="b")
        with tf.control_dependencies([h]):
            return h + w.assign_add(b)

    y = _repeat(tf, 3, step, 0.0)
    return [[v.name for v in tf.global_variables()], steps(tf, y, 2)]


def variable_starts_from_a_loop_and_a_branch(tf, tmp):
    a = tf.Variable(2.0)
    start = a.initialized_value()
    return run(
        tf,
        [
            tf.Variable(_repeat(tf, 3, lambda i, h: h * start, 1.0) + 1),
            tf.Variable(tf.cond(tf.constant(True), lambda: a * 3, lambda: 0.0) + 1),
        ],
    )


def loop_gradient_for_any_trip_count(tf, tmp):
    n, x = tf.placeholder(tf.int32, []), fed(tf, arr(2, 3), [None, 3])
    w, b = tf.Variable(arr(3, 3, seed=1), use_resource=True), tf.Variable(arr(3, seed=2))
    y = _repeat(
        tf, n, lambda i, h: tf.tanh(tf.matmul(h, tf.transpose(w) * 2) + tf.exp(b)) * h * tf.cast(i + 1, tf.float32), x
    )
    return _each(tf, n, [0, 1, 3], [tf.gradients(y, [x, w, b]), tf.gradients(y * y, w)])


def loop_gradient_of_coupled_variables(tf, tmp):
    a, b, c, d, k = [fed(tf, f32(value)) for value in (0.5, 0.7, 0.9, 1.1, 1.3)]
    out = tf.while_loop(lambda a, b, c, d: a < 4, lambda a, b, c, d: (a + b * c, b, k, d * a), (a, b, c, d))
    return run(tf, [tf.gradients(out[0], [a, b, c, k]), tf.gradients([out[3], out[2]], [a, b, c, d, k])])


def loop_gradient_can_be_stopped(tf, tmp):
    x, w = fed(tf, f32(2)), fed(tf, f32(3))
    frozen = tf.while_loop(lambda h: h < 9, lambda h: h * w, [x], back_prop=False)
    y = _repeat(tf, 2, lambda i, h: h * h * tf.stop_gradient(w), x)
    return [
        tf.gradients(frozen, [x, w]),
        tf.gradients(y, [x, w])[1],
        run(tf, [tf.gradients(frozen * x + y, x), tf.gradients(y * x, [y, x], stop_gradients=y)]),
    ]


def loop_gradient_with_changing_shapes(tf, tmp):
    x, w = fed(tf, arr(1, 2)), fed(tf, arr(2, seed=1))
    return with_grads(tf, _repeat(tf, 3, lambda i, h: tf.concat([h * w, tf.sin(h[-1:])], 0), x, [None, 2]), [x, w])


def loop_gradient_of_a_variable_that_it_changes(tf, tmp):
    x, v = fed(tf, f32(2)), tf.Variable(1.0, use_resource=True)

    def step(i, h):
        with tf.control_dependencies([h]):
            return h * v.assign_add(1.0)

    return run(tf, tf.gradients(_repeat(tf, 3, step, x), x))


def loop_gradient_reuses_random_values(tf, tmp):
    x = fed(tf, f32([1, 2]))
    y = _repeat(tf, 3, lambda i, h: h * tf.random_uniform([2], 1, 2, seed=1), x)
    return run(tf, tf.gradients(y, x)[0] * x / y)


def nested_loop_gradient(tf, tmp):
    x, w = fed(tf, arr(2)), tf.Variable(arr(2, seed=1))
    y = _repeat(tf, 3, lambda i, h: _repeat(tf, i, lambda j, g: tf.sin(g * tf.exp(h)) + w, h * w) + x, x)
    return with_grads(tf, y, [x, w])


def branch_in_loop_gradient(tf, tmp):
    x, w = fed(tf, arr(2), [None]), tf.Variable(arr(2, seed=1))

    def step(i, h):
        return tf.cond(
            tf.equal(i % 2, 0),
            lambda: tf.cond(i > 1, lambda: tf.sin(h * w), lambda: h),
            lambda: _repeat(tf, i, lambda j, g: tf.tanh(g + x) * h, h),
        )

    return with_grads(tf, _repeat(tf, 5, step, x), [x, w])


def loop_in_branch_gradient(tf, tmp):
    p, x, w = tf.placeholder(tf.bool, []), fed(tf, arr(2)), tf.Variable(arr(2, seed=1))
    y = tf.cond(p, lambda: _repeat(tf, 3, lambda i, h: tf.cos(h * w), x), lambda: x * x)
    return _each(tf, p, [True, False], tf.gradients(y, [x, w]))


def loop_lists_the_rows_of_embeddings(tf, tmp):
    n, ids, table = tf.placeholder(tf.int32, []), fed(tf, i32([[4, 1], [2, 2], [1, 3]])), tf.Variable(arr(5, 2))
    other = tf.Variable(arr(5, 2, seed=1), use_resource=True)
    y = _repeat(
        tf,
        n,
        lambda i, h: tf.tanh(h + tf.gather(table, ids[i]) * tf.reduce_sum(tf.gather(other, ids[: i + 1, 0]), 0)),
        tf.zeros([2, 2]),
    )
    return _each(tf, n, [3, 0], [(g.values, g.indices) for g in tf.gradients(y, [table, other])])


def embeddings_in_nested_loops_and_branches(tf, tmp):
    table = tf.Variable(arr(4, 2))
    inner = lambda i, h: _repeat(
        tf, i, lambda j, g: g * tf.cond(j > 0, lambda: tf.gather(table, j), lambda: g), h + tf.gather(table, i)
    )
    return run(tf, _dense(tf, tf.gradients(_repeat(tf, 4, inner, tf.ones([2])), table)))


def gradients_inside_a_loop(tf, tmp):
    x, w = fed(tf, f32([1, 2])), tf.Variable([0.5, 0.25])

    def descend(i, h):
        energy = _repeat(tf, 2, lambda j, g: tf.sin(g * w), tf.cond(i > 0, lambda: h * h, lambda: h))
        return h - 0.1 * tf.add_n(tf.gradients(energy, [h, w]))

    leapfrog = _repeat(tf, 3, lambda i, h: h - 0.1 * tf.gradients(tf.sin(h * w), h)[0], x)
    return [run(tf, _repeat(tf, 3, descend, x)), with_grads(tf, leapfrog, [x, w])]


def custom_gradient_in_a_loop(tf, tmp):
    @tf.custom_gradient
    def double(h):
        return h * 2, lambda g: g * tf.cos(h)

    x = fed(tf, f32([1, 2]))
    return with_grads(tf, _repeat(tf, 3, lambda i, h: double(h), x), [x])


def loops_have_no_second_gradient(tf, tmp):
    x = fed(tf, f32(2))
    y = _repeat(tf, 2, lambda i, h: h * x, x)
    return raised(tf, lambda: tf.gradients(tf.gradients(y * y, x), x))


def hessian_of_unknown_size(tf, tmp):
    x = fed(tf, arr(2, 2), [None, 2])
    h = tf.hessians(tf.reduce_sum(tf.sin(x)) * tf.reduce_sum(x * x), x)[0]
    return run(tf, h)


# TensorArrays and the functions built on them


def array_methods(tf, tmp):
    x = fed(tf, arr(3, 2))
    new = lambda size=3, **options: tf.TensorArray(tf.float32, size, clear_after_read=False, **options)
    rows, ragged = new().unstack(x), new(2, infer_shape=False).split(x, [1, 2])
    out = [
        rows.read(1),
        rows.stack(),
        rows.gather([2, 0]),
        rows.concat(),
        rows.size(),
        rows.identity().read(0),
        new().scatter([2, 0, 1], x).stack(),
        ragged.read(1),
        ragged.concat(),
        new().split(x, [1, 1, 1]).stack(),
        new(0, element_shape=[2]).stack(),
        new(element_shape=[2]).write(1, x[0]).stack(),
        new(0, dynamic_size=True).write(4, x).size(),
        tf.TensorArray(tf.float32, handle=rows.handle, flow=rows.flow).read(2),
        tf.TensorArray(tf.string, 2).write(0, "a").write(1, "bc").stack(),
        rows.grad("g").write(0, x[1]).write(0, x[2]).read(0),
    ]
    return [[str(t) for t in out], run(tf, out), run(tf, new().close()), rows.dtype.name, rows.dynamic_size]


def array_mistakes(tf, tmp):
    new = lambda: tf.TensorArray(tf.float32, 2)
    return [
        [
            raised(tf, f)
            for f in (
                lambda: tf.TensorArray(tf.float32),
                lambda: new().write(0, [1.0]).write(1, [1.0, 2.0]),
                lambda: new().read([0, 1]),
                lambda: tf.TensorArray(tf.float32, handle=new().handle),
                lambda: tf.TensorArray(tf.float32, 2, handle=new().handle),
            )
        ],
        [
            run_raises(tf, t)
            for t in (
                new().write(2, 1.0).flow,
                new().write(0, 1.0).write(0, 2.0).flow,
                new().write(0, 1.0).read(2),
                new().read(0),
            )
        ],
    ]


def array_gradients(tf, tmp):
    x = fed(tf, arr(3, 2), [None, 2])
    new = lambda size=3, **options: tf.TensorArray(tf.float32, size, clear_after_read=False, **options)
    rows = new().unstack(x)
    ys = [
        rows.read(1) * rows.read(1) + rows.read(0),
        rows.gather([2, 0]),
        new().scatter([2, 0, 1], x).concat(),
        new(2, infer_shape=False).split(x, [1, 2]).read(1),
        new(2).write(0, x).write(1, x * x).concat(),
    ]
    return [with_grads(tf, y, [x]) for y in ys]


def array_written_in_a_branch(tf, tmp):
    x = fed(tf, f32([1, -2, 3]))
    body = lambda i, kept: (i + 1, tf.cond(x[i] > 0, lambda: kept.write(kept.size(), x[i] * x), lambda: kept))
    return with_grads(
        tf,
        tf.while_loop(lambda i, _: i < 3, body, (0, tf.TensorArray(tf.float32, 0, dynamic_size=True)))[1].stack(),
        [x],
    )


def map_fn_structures(tf, tmp):
    x, k = fed(tf, arr(3, 2), [None, 2]), i32([1, 2, 3])
    out = [
        tf.map_fn(
            lambda e: {"sum": tf.reduce_sum(e[0]), "k": (e[1] * 2, e[1] > 1)},
            [x, k],
            {"sum": tf.float32, "k": (tf.int32, tf.bool)},
        ),
        tf.map_fn(lambda e: e + "!", tf.constant(["a", "b"])),
        tf.map_fn(lambda e: e * 2, x[:0]),
        tf.map_fn(lambda e: e, x, infer_shape=False),
    ]
    return [
        str(out),
        run(tf, out),
        [
            raised(tf, f)
            for f in (lambda: tf.map_fn(1, x), lambda: tf.map_fn(abs, 1.0), lambda: tf.map_fn(lambda e: (e, e), x))
        ],
    ]


def nested_map_fn_gradient(tf, tmp):
    x, w = fed(tf, arr(2, 3, 2), [None, None, 2]), tf.Variable(arr(2, seed=1))
    return with_grads(tf, tf.map_fn(lambda m: tf.scan(lambda total, row: tf.tanh(total * w + row), m) * m, x), [x, w])


def scan_and_fold_arguments(tf, tmp):
    x, start = fed(tf, arr(4, 2), [None, 2]), fed(tf, arr(2, seed=1))
    mix = lambda total, row: total * 0.5 + row * total
    both = tf.scan(lambda t, e: Pair(t.a + e[0], t.b * e[1]), (x, x + 1), Pair(start, tf.ones([2])))
    ys = [
        tf.scan(mix, x, reverse=True),
        tf.scan(mix, x, start, reverse=True),
        both.a * both.b,
        tf.foldl(mix, x),
        tf.foldl(mix, x, start),
        tf.foldr(mix, x),
        tf.foldr(mix, x, start),
    ]
    return [with_grads(tf, y + start, [x, start]) for y in ys]


# Files


def _recurrence(tf):
    x, w = tf.placeholder(tf.float32, [None, 2], "x"), tf.Variable(arr(2, seed=1), name="w")
    step = lambda h, row: tf.cond(
        row[0] > 0, lambda: _repeat(tf, 2, lambda i, g: tf.sin(g * w + row), h), lambda: h * row
    )
    return x, w, tf.identity(tf.scan(step, x, tf.ones([2])), "y")


def graph_def_round_trip(tf, tmp):
    with tf.Graph().as_default() as graph, tf.Session() as sess:
        x, w, y = _recurrence(tf)
        tf.identity(tf.gradients(y, x)[0], "dx")
        sess.run(w.initializer)
        frozen = tf.graph_util.convert_variables_to_constants(sess, graph.as_graph_def(), ["y", "dx"])
    x = fed(tf, arr(4, 2))
    y, dx = tf.import_graph_def(frozen, {"x:0": x}, ["y:0", "dx:0"])
    return run(tf, [y, dx])


def meta_graph_round_trip_can_be_trained(tf, tmp):
    with tf.Graph().as_default():
        _recurrence(tf)
        tf.train.export_meta_graph("loop.meta")
    tf.train.import_meta_graph("loop.meta")
    x, y = [tf.get_default_graph().get_tensor_by_name(name) for name in ("x:0", "y:0")]
    return _each(tf, x, [arr(4, 2)], tf.gradients(y * y, [x] + tf.trainable_variables()))


def import_inside_a_loop(tf, tmp):
    with tf.Graph().as_default() as graph:
        tf.identity(tf.placeholder(tf.float32, [], "x") * 2 + 1, "y")
    x = fed(tf, f32(1))
    return with_grads(
        tf, _repeat(tf, 3, lambda i, h: tf.import_graph_def(graph.as_graph_def(), {"x:0": h}, ["y:0"])[0], x), [x]
    )
