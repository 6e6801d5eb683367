"""Ops that run for their effect: ordering ops, assertions and py_func."""

import numpy as np
from kit import after, arr, f32, fed, i32, inf, nan, raised, run, run_raises, session, steps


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
