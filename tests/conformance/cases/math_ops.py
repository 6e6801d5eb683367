"""Every math op: values, dtypes, node names, static shapes, gradients of first and second order, and errors."""

import numpy as np

from kit import arr, f32, fed, i32, inf, nan, raised, run, run_raises, tolerance


def _f64(*shape, seed=0):
    return arr(*shape, seed=seed).astype(np.float64)


def _loose(tf, value):
    """A fed tensor of which only the rank is known."""
    return fed(tf, value, [None] * np.ndim(value))


def _slopes(tf, y, xs):
    """The gradients for an incoming one that differs at every position."""
    weights = tf.cos(tf.cast(tf.reshape(tf.range(tf.size(y)), tf.shape(y)), y.dtype))
    return [None if g is None else tf.convert_to_tensor(g) for g in tf.gradients(y * weights, xs)]


def _present(tensors):
    return [x for x in tensors if x is not None]


def _first_order(tf, y, *xs):
    return [y, _present(_slopes(tf, y, list(xs)))]


def _second_order(tf, y, *xs):
    first = _present(_slopes(tf, tf.square(y), list(xs)))
    return [y, first, _present(_slopes(tf, tf.add_n([tf.reduce_sum(g * g) for g in first]), list(xs)))]


def _shapes(tensors):
    return [str(x.shape) for x in tensors]


def _nodes(tf):
    return [op.name + " " + op.type for op in tf.get_default_graph().get_operations() if op.type != "Placeholder"]


def _errors(tf, *actions):
    return [raised(tf, action) for action in actions]


def _run_errors(tf, *fetches):
    return [run_raises(tf, fetch) for fetch in fetches]


def _holder(tf, *shape):
    return tf.placeholder(tf.float32, shape)


SMOOTH = (
    "negative square sqrt rsqrt reciprocal exp expm1 log log1p sigmoid log_sigmoid sin cos tan asin acos atan "
    "sinh cosh tanh asinh atanh erf erfc lgamma digamma"
)


def operators_name_their_nodes(tf, tmp):
    x, n, flag = _holder(tf, 2, 2), tf.placeholder(tf.int32, [2]), tf.placeholder(tf.bool, [2])
    eye = np.eye(2)
    made = [x + 1, 1 + x, x - 1, 1 - x, x * x, eye * x, x / 2, 2 / x, n / 2, 2 / n, x // 2, 2 // x, x % 2, 2 % x]
    made += [x**2, 2**x, x @ x, x @ eye, eye @ x, -x, abs(x), x < 1, x <= 1, 1 < x, x >= x]  # noqa: SIM300
    made += [flag & flag, True & flag, flag | False, flag ^ flag, True ^ flag, ~flag, x.__div__(2), n.__div__(2)]
    return [[y.dtype.name for y in made], _nodes(tf)]


def wrappers_name_their_nodes(tf, tmp):
    x, n = _holder(tf, 3, 3), tf.placeholder(tf.int32, [3])
    for name in (SMOOTH + " abs sign floor ceil rint round is_nan is_inf is_finite lbeta cumsum cumprod").split():
        getattr(tf.math, name)(x)
    for name in [
        "add",
        "subtract",
        "multiply",
        "divide",
        "truediv",
        "floordiv",
        "mod",
        "pow",
        "maximum",
        "atan2",
        "squared_difference",
    ]:
        getattr(tf.math, name)(x, 2.0)
        getattr(tf.math, name)(x, x, name="given")
    for f in (tf.div, tf.realdiv, tf.floor_div, tf.div_no_nan, tf.math.multiply_no_nan, tf.math.xlogy, tf.equal):
        f(x, 2.0)
    for f in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_logsumexp, tf.math.reduce_std, tf.count_nonzero):
        f(x), f(x, 1)
    tf.to_float(n), tf.to_int64(n), tf.cast(1, tf.float32), tf.cast(x, tf.float32), tf.saturate_cast(n, tf.uint8)
    tf.range(3), tf.range(1, 2.5), tf.linspace(0.0, 1.0, 3), tf.add_n([x, x]), tf.add_n([x], name="one")
    tf.matmul(x, x), tf.argmax(x), tf.math.top_k(x), tf.math.in_top_k(x, n, 1), tf.scalar_mul(2, x), tf.trace(x)
    tf.norm(x), tf.norm(x, 1, 1), tf.math.l2_normalize(x, 0), tf.clip_by_value(x, 0, 1), tf.clip_by_norm(x, 1)
    tf.clip_by_global_norm([x, None, x], 1), tf.segment_sum(x, n), tf.unsorted_segment_max(x, n, 2)
    tf.histogram_fixed_width(x, [0.0, 1.0]), tf.reduce_sum(tf.placeholder(tf.float32))
    return _nodes(tf)


def operators_on_variables(tf, tmp):
    v, x = tf.Variable(arr(2, 2)), fed(tf, arr(2, 2, seed=1))
    return run(tf, [v + 1, 1 - v, x * v, v / x, np.eye(2) * v, v @ v, v**2, -v, abs(v), v > 0, tf.reduce_sum(v)])


def mismatched_dtypes(tf, tmp):
    x, n, wide = _holder(tf, 2), tf.placeholder(tf.int32, [2]), tf.placeholder(tf.float64, [2])
    return _errors(
        tf,
        lambda: x + n,
        lambda: n * 0.5,
        lambda: 0.5 * n,
        lambda: x / wide,
        lambda: n / 0.5,
        lambda: x + "a",
        lambda: x + None,
        lambda: x & x,
        lambda: ~n,
        lambda: tf.sqrt(n),
        lambda: tf.truediv(x, 2),
        lambda: tf.matmul(_holder(tf, 2, 2), np.eye(2)),
        lambda: tf.add_n([x, wide]),
        lambda: tf.reduce_sum(x > 0),
        lambda: tf.reduce_all(x),
        lambda: tf.accumulate_n([x, x], tensor_dtype=tf.int32),
    )


def unary_to_second_order(tf, tmp):
    x = fed(tf, np.array([0.05, 0.3, 0.9]))
    functions = [getattr(tf.math, name) for name in SMOOTH.split()] + [lambda x: tf.acosh(x + 1), lambda x: abs(-x)]
    return run(tf, [_second_order(tf, f(x), x) for f in functions])


def unary_at_edge_values(tf, tmp):
    x = fed(tf, f32([0, 1, -1, 2.5, -3.5, nan]))
    names = (SMOOTH + " acosh abs sign").split()
    rounded = [f(x[:-1]) for f in (tf.floor, tf.ceil, tf.rint, tf.round)]  # TF's floor makes a number of NaN
    return run(tf, [rounded, {name: getattr(tf.math, name)(x) for name in names}])


def unary_gradients_at_singular_points(tf, tmp):
    x, incoming = fed(tf, f32([0, 0, 1, 1, -1, -1])), fed(tf, f32([0, 1] * 3))
    names = ["sqrt", "rsqrt", "reciprocal", "log", "log1p", "abs", "sign", "asin", "acos", "atanh", "acosh"]
    return run(tf, {name: tf.gradients(getattr(tf.math, name)(x), x, incoming)[0] for name in names})


def float16_math(tf, tmp):
    x = fed(tf, np.float16([[0.25, 1.5], [3, 0.75]]))
    results = [tf.exp(x), tf.rsqrt(x), x * x + 1, x**1.5, x // 0.5, tf.reduce_mean(x), tf.matmul(x, x), tf.argmax(x)]
    return run(tf, [results, tf.cumsum(x), tf.math.top_k(x).values, _first_order(tf, tf.tanh(x) / x, x)])


def integer_math(tf, tmp):
    x, y = fed(tf, i32([-7, 0, 3, 12])), fed(tf, i32([2, 0, 19, 1]))
    big = fed(tf, np.int64([-3, 2, 1]))
    unary = [abs(x), -x, tf.sign(x), tf.square(x), tf.round(x), x**0, x**5, big ** fed(tf, np.int64([39, 62, 2**62]))]
    return run(tf, [unary, x**y, tf.maximum(x, y), tf.squared_difference(x, y), tf.scalar_mul(3, x)])


def ops_without_a_gradient(tf, tmp):
    x = _holder(tf, 2)
    flat = [tf.floor(x), tf.ceil(x), tf.round(x), tf.rint(x), x // 2, tf.to_float(tf.to_int32(x)), tf.to_float(x > 0)]
    flat += [tf.range(x[0]), tf.linspace(x[0], x[1], 3), tf.math.reduce_euclidean_norm(x), tf.math.zero_fraction(x)]
    return [[tf.gradients(y, x)[0] is None for y in flat], raised(tf, lambda: tf.gradients(tf.truncatemod(x, 2), x))]


def binary_to_second_order(tf, tmp):
    x, y = fed(tf, _f64(2, 1) + 1.5), fed(tf, _f64(3, seed=1) + 1.2)
    names = "add subtract multiply divide pow maximum minimum squared_difference xlogy xdivy divide_no_nan"
    results = {name: _second_order(tf, getattr(tf.math, name)(x, y), x, y) for name in names.split()}
    return run(tf, [results, _second_order(tf, tf.atan2(x + y, x - y), x, y), _first_order(tf, x * -5 % y, x, y)])


def binary_gradients_at_singular_points(tf, tmp):
    x, y = fed(tf, f32([0, 0, 2, -2, 1, -3, 0])), fed(tf, f32([0, 2, 0, 2, 1, 0.5, -1]))
    names = "divide pow maximum minimum atan2 xlogy xdivy divide_no_nan multiply_no_nan"
    return run(tf, {name: _first_order(tf, getattr(tf.math, name)(x, y), x, y) for name in names.split()})


def guarded_ops_hide_nan(tf, tmp):
    x, zero = fed(tf, f32([nan, inf, 0, -1])), fed(tf, f32(0))
    hidden = [tf.div_no_nan(x, zero), tf.math.multiply_no_nan(x, zero), tf.math.xlogy(zero, x), tf.math.xdivy(zero, x)]
    return run(tf, [hidden, tf.gradients(tf.maximum(fed(tf, f32([1, 0, 0, 0])), x), x, x)])


def broadcast_gradients_for_every_kind_of_static_shape(tf, tmp):
    results = []
    for (a, known_a), (b, known_b) in [
        (((2, 3), [None, 3]), ((3,), [3])),
        (((2, 3), [None, 3]), ((1, 3), [None, 3])),
        (((1, 3), [None, 3]), ((2, 1), [2, 1])),
        (((2, 2, 3), [None, 2, 3]), ((2, 1), [2, 1])),
        (((2, 3), None), ((), [])),
        (((3,), None), ((2, 1), None)),
        (((0, 3), [None, 3]), ((1, 3), [1, 3])),
        (((1,), [1]), ((1, 1), [1, 1])),
    ]:
        x, y = fed(tf, arr(*a), known_a), fed(tf, arr(*b, seed=1), known_b)
        results.append(_first_order(tf, x * y, x, y))
    return run(tf, results)


@tolerance(2e-6)
def constant_exponents(tf, tmp):
    x = fed(tf, f32([0, -0.0, 1e-3, 0.7, 3, 1e3, -2, inf, -inf, nan]))
    roots = [x[2:7] ** 0.5, x[2:7] ** -0.5, x[8] ** 0.5]
    return run(tf, [roots, [x**e for e in (-8, -3, -2, -1.5, 1.5, 2.5, 5, 8, 0.25, 9)], x[3] ** f32([2, 3])])


def float_division_and_remainders(tf, tmp):
    x, y = fed(tf, f32([1, -7.5, 7.5, -7.5, 6, 1, 0])), fed(tf, f32([0.1, 2, -2, -2, 3, 0, 0]))
    return run(tf, [x // y, x % y, tf.truncatemod(x, y), tf.div(x, y), tf.realdiv(x, y), tf.floor_div(x, y)])


def true_division_of_integers(tf, tmp):
    return run(tf, [fed(tf, np.array([7, 100], t)) / 3 for t in (np.uint8, np.int16, np.int32, np.int64)])


def integer_errors(tf, tmp):
    x, y = fed(tf, i32([4, 5])), fed(tf, i32([1, 0]))
    size = tf.size(_loose(tf, arr(0)))
    errors = _run_errors(tf, x // y, x % y, x**-y, x // 0, 3 // size)
    return [errors, run(tf, [_loose(tf, i32([])) // size, x / y])]


def bitwise_ops(tf, tmp):
    results = []
    for dtype in (np.int8, np.uint16, np.int64):
        x, y = fed(tf, np.array([-100, 5, 77]).astype(dtype)), fed(tf, np.array([1, 3, 100], dtype))
        names = ["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"]
        results.append([getattr(tf.bitwise, name)(x, y) for name in names] + [tf.bitwise.invert(x)])
    return run(tf, results)


def logic_and_strings(tf, tmp):
    a, b, words = fed(tf, [[True], [False]]), fed(tf, [True, False]), tf.constant(["a", "", "b"])
    logic = [a & b, a | b, a ^ b, ~a, tf.equal(a, b), tf.reduce_all(a | b, 0), tf.reduce_any(a & b, 1, True)]
    return run(tf, [logic, words + "!", tf.not_equal(words, "a"), tf.count_nonzero(words), tf.count_nonzero(a)])


def casts(tf, tmp):
    x = fed(tf, f32([-300.5, -1.5, 0, 200.9, 1e6]))
    saturated = [tf.saturate_cast(x, t) for t in (tf.uint8, tf.int8, tf.int32, tf.float16, tf.float64)]
    rows = tf.cast(tf.IndexedSlices(fed(tf, arr(2, 2)), tf.constant([2, 2]), tf.constant([3, 2])), tf.float64)
    others = [tf.to_double(x), tf.to_int64(x), tf.dtypes.cast([True, False], "float32"), tf.real(x), tf.conj(x)]
    others += [tf.imag(x), tf.saturate_cast(fed(tf, np.int64([-(2**40), 2**40])), tf.int32)]
    errors = _run_errors(tf, tf.cast(tf.constant("1"), tf.float32))
    return [
        errors,
        run(tf, [saturated, others, rows.values, tf.convert_to_tensor(rows), tf.gradients(tf.to_double(x), x)]),
    ]


def sums_of_lists(tf, tmp):
    x, y = fed(tf, arr(2, 3), [None, 3]), fed(tf, arr(2, 3, seed=1), [2, None])
    rows = tf.IndexedSlices(y, tf.constant([1, 1]), tf.constant([2, 3]))
    sums = [tf.add_n([x, y, x]), tf.accumulate_n([x, y]), tf.add_n([x, rows]), tf.math.polyval([2.0, y, 1.0], x)]
    errors = _errors(tf, lambda: tf.add_n([]), lambda: tf.add_n(x), lambda: tf.add_n([x, _holder(tf, 3)]))
    errors += _errors(tf, lambda: tf.scalar_mul([1, 2], x)) + _run_errors(tf, tf.add_n([x, _loose(tf, arr(1, 3))]))
    fetches = [[_first_order(tf, z, x, y) for z in sums], tf.scalar_mul(2, rows).values, tf.math.polyval([], x)]
    return [_shapes(sums), errors, run(tf, fetches)]


def gamma_family(tf, tmp):
    x = fed(tf, np.array([-7.3, -1, -0.5, 0, 1e-3, 0.7, 4, 300]))
    orders = [tf.polygamma(np.float64(n), x) for n in (0, 1, 2, 5, 1.5)]
    s, q = fed(tf, np.array([1, 0.5, 2, 2.5, 3, 1.1, 30])), fed(tf, np.array([1, 1, -1, -0.5, -0.5, 0.2, 40]))
    shares = fed(tf, _f64(2, 3) + 1.5)
    return run(
        tf,
        [
            orders,
            tf.zeta(s, q),
            _first_order(tf, tf.zeta(s[4:], q[4:]), q),
            _second_order(tf, tf.lbeta(shares), shares),
        ],
    )


def ranges(tf, tmp):
    n, step = fed(tf, i32(7)), fed(tf, i32(-2))
    made = [tf.range(5), tf.range(2, 11, 3), tf.range(5, 0, -2), tf.range(3, 3), tf.range(n), tf.range(n, -1, step)]
    made += [tf.range(0.5, 3), tf.range(3, dtype=tf.float64), tf.range(np.int64(3)), tf.range(fed(tf, f32(1)), 0, -0.3)]
    made += [tf.range(1, n, -step), tf.linspace(-1.0, 1.0, 4), tf.linspace(2.0, 3.0, 1), tf.lin_space(0.0, 0.7, n)]
    errors = _errors(tf, lambda: tf.range(3, 1), lambda: tf.range(1, 3, 0), lambda: tf.range([3]))
    errors += _errors(tf, lambda: tf.linspace(0, 1, 3), lambda: tf.linspace(0.0, 1.0, 0))
    errors += _run_errors(
        tf, tf.range(step), tf.range(0, 3, n - 7), tf.range(tf.to_float(step)), tf.linspace(0.0, 1.0, step)
    )
    return [_shapes(made), errors, run(tf, [made, tf.range(0, 100, 0.01)[-1]])]


def shape_rules_see_through_arithmetic(tf, tmp):
    x, size = _holder(tf, 4, 6), tf.constant(3)
    sizes = [
        [size * 2 + 2, 3],
        [tf.reduce_prod(tf.shape(x))],
        tf.range(2, 5),
        tf.to_int32([24.0]),
        tf.shape(x) // [2, 1] * [1, 2],
    ]
    known = [tf.get_static_value(y) for y in (size + 1, tf.range(40), tf.to_float(size), tf.equal(size, 3), size < 1)]
    return [_shapes(tf.reshape(x, s) for s in sizes), [None if v is None else np.array(v).tolist() for v in known]]


def _reduction_gradients(tf, reduce):
    value, results = f32([[[1, 2], [0, 2], [3, -1]], [[0.5, 0], [0, 2], [3, 3]]]), []
    for known, axis, keep in [
        ([2, 3, 2], None, False),
        ([None, 3, 2], 0, False),
        ([None, 3, 2], [-1, 0], False),
        ([None, None, 2], 1, True),
        ([2, 3, 2], [], False),
        (None, -2, False),
        (None, None, False),
        ([None, 3, 2], fed(tf, i32([2, 0])), False),
    ]:
        x = fed(tf, value, known)
        y = reduce(x, axis, keep)
        results.append([str(y.shape), run(tf, _first_order(tf, y, x))])
    x, empty = fed(tf, _f64(2, 3), [None, 3]), fed(tf, arr(0, 3), [None, 3])
    return [results, run(tf, [_second_order(tf, reduce(x, 1), x), _slopes(tf, reduce(empty, 1), [empty])])]


def sum_gradients(tf, tmp):
    return _reduction_gradients(tf, tf.reduce_sum)


def mean_gradients(tf, tmp):
    return _reduction_gradients(tf, tf.reduce_mean)


def prod_gradients(tf, tmp):
    return _reduction_gradients(tf, tf.reduce_prod)


def max_gradients(tf, tmp):
    return _reduction_gradients(tf, tf.reduce_max)


def other_reductions(tf, tmp):
    x, wild = fed(tf, _f64(3, 4), [None, 4]), fed(tf, f32([[-inf, -inf], [inf, 1], [1000, 1000], [0, 0]]))
    smooth = [
        tf.reduce_min(x, 0),
        tf.reduce_logsumexp(x, 1),
        tf.math.reduce_std(x, 0, True),
        tf.math.reduce_variance(x),
    ]
    counts = [tf.count_nonzero(wild, 1, dtype=tf.int32), tf.math.zero_fraction(wild), tf.math.zero_fraction(arr(0))]
    counts += [tf.reduce_mean(fed(tf, np.uint8([200, 200, 200]))), tf.reduce_sum(x, [1, -1]), tf.reduce_sum([x, x], 0)]
    fetches = [[_second_order(tf, y, x) for y in smooth], tf.reduce_logsumexp(wild, 1), counts]
    return run(tf, [fetches, tf.math.reduce_euclidean_norm(x, 1), tf.reduce_mean(3.0), tf.reduce_mean(i32([]))])


def bad_axes(tf, tmp):
    x, any_rank = fed(tf, arr(2, 3)), fed(tf, arr(2, 3), None)
    return _errors(
        tf,
        lambda: tf.reduce_sum(x, 2),
        lambda: tf.reduce_mean(x, [-3]),
        lambda: tf.reduce_sum(x, [[0]]),
        lambda: tf.reduce_sum(x, 0.5),
        lambda: tf.reduce_sum(x, 0, reduction_indices=0),
        lambda: tf.reduce_sum(x, keepdims=True, keep_dims=True),
        lambda: tf.argmax(x, 2),
        lambda: tf.argmax(x, [1]),
        lambda: tf.argmax(x, 0, dimension=0),
    ) + _run_errors(
        tf,
        tf.reduce_sum(any_rank, 2),
        tf.reduce_max(x, fed(tf, i32(-3))),
        tf.cumsum(x, 2),
        tf.argmin(any_rank, 2),
        tf.argmax(fed(tf, arr(3)), 1),
        tf.argmax(_loose(tf, arr(2, 0)), 1),
    )


def running_totals(tf, tmp):
    x, results = _loose(tf, _f64(2, 3)), []
    for scan in (tf.cumsum, tf.cumprod):
        for axis, exclusive, reverse in ((0, False, False), (1, True, False), (-1, False, True), (1, True, True)):
            results.append(_first_order(tf, scan(x, axis, exclusive, reverse), x))
    zero = fed(tf, f32([2, 0, 3]))
    edges = [tf.cumprod(_loose(tf, arr(0, 2)), exclusive=True), tf.cumsum(fed(tf, i32([1, 2, 3])), reverse=True)]
    return run(tf, [results, edges, _first_order(tf, tf.cumprod(zero), zero), _second_order(tf, tf.cumprod(x, 1), x)])


def argmax_passes_over_nan(tf, tmp):
    x = fed(tf, f32([[nan, 1, 2], [1, nan, 0], [nan, nan, nan], [nan, -inf, -inf]]), [None, 3])
    found = [tf.argmax(x, 1), tf.argmin(x, dimension=-1), tf.arg_max(x, 0, tf.int32), tf.argmax(x, fed(tf, i32(1)))]
    found += [
        tf.arg_min(fed(tf, i32([3, 1, 1])), 0),
        tf.argmax(_loose(tf, arr(0, 2)), 1),
        tf.argmax(fed(tf, arr(4), None)),
    ]
    return [_shapes(found), run(tf, found)]


def top_k(tf, tmp):
    x, k = fed(tf, _f64(2, 2, 4), [None, 2, 4]), fed(tf, i32(3))
    tops = [tf.math.top_k(x), tf.math.top_k(x, k), tf.math.top_k(x, 0), tf.math.top_k(fed(tf, i32([2, 5, 5]), None), 2)]
    errors = _errors(tf, lambda: tf.math.top_k(x, 5), lambda: tf.math.top_k(x, -1), lambda: tf.math.top_k(1.0))
    errors += _run_errors(tf, tf.math.top_k(x, k + 2).values, tf.math.top_k(x, -k).values)
    values = run(tf, [[list(top) for top in tops], _first_order(tf, tops[1].values, x)])
    return [_shapes(top.indices for top in tops), errors, values]


def in_top_k(tf, tmp):
    scores = _loose(tf, f32([[1, nan, 0], [1, 1, 1], [inf, 1, 0], [3, 2, -inf], [0, 1, 2], [0, 1, 2], [0, 1, 2]]))
    targets = _loose(tf, np.int64([0, 2, 0, 0, 1, 3, -1]))
    errors = _run_errors(tf, tf.math.in_top_k(scores, targets[1:], 1))
    return [errors, run(tf, [tf.math.in_top_k(scores, targets, k) for k in (0, 1, 2, 9)])]


def sorting(tf, tmp):
    x, ties = fed(tf, arr(2, 3, 2), [None, 3, 2]), fed(tf, i32([2, -1, 2, 0, -1]), [None])
    made = [tf.sort(x), tf.sort(x, 1, "DESCENDING"), tf.argsort(x, 0), tf.argsort(x, -2), tf.sort(ties)]
    made += [tf.argsort(ties), tf.argsort(ties, direction="DESCENDING", stable=True)]
    errors = _errors(tf, lambda: tf.sort(x, direction="UP"), lambda: tf.sort(x, ties[0]))
    return [errors, run(tf, [made, tf.sort(fed(tf, arr(3, 2, 2), None), 0), _slopes(tf, made[1], [x])])]


def sorted_segments(tf, tmp):
    x, ids = fed(tf, f32([[1, -2], [1, 3], [0, -5], [4, 2]]), [None, 2]), _loose(tf, i32([1, 1, 3, 3]))
    made = [f(x, ids) for f in (tf.segment_sum, tf.segment_mean, tf.segment_max, tf.segment_min)]
    others = [tf.segment_prod(x, ids), tf.segment_mean(tf.to_int32(x), ids), tf.segment_max(x[:0], ids[:0])]
    errors = _run_errors(tf, tf.segment_sum(x, ids[::-1]), tf.segment_sum(x, ids - 2), tf.segment_sum(x, ids[1:]))
    return [_shapes(made), errors, run(tf, [[_first_order(tf, y, x) for y in made], others])]


def unsorted_segments(tf, tmp):
    x = fed(tf, f32([[1, 0], [1, 3], [0, -5], [4, 2], [0, 0], [2, 7]]), [None, 2])
    ids, grid = fed(tf, i32([2, 2, 0, -1, 0, 2])), fed(tf, np.int64([[1, 0], [1, -1], [0, 0]]))
    made = [
        getattr(tf, "unsorted_segment_" + kind)(x, ids, 3) for kind in ["sum", "mean", "sqrt_n", "max", "min", "prod"]
    ]
    made += [tf.unsorted_segment_sum(x[:3], grid, fed(tf, i32(2))), tf.unsorted_segment_sum(x, 1, 2)]
    errors = _run_errors(tf, tf.unsorted_segment_sum(x, ids, 2), tf.unsorted_segment_sum(x[1:], ids, 3))
    errors += _errors(tf, lambda: tf.unsorted_segment_sum(x, ids, -1), lambda: tf.unsorted_segment_sum(arr(2), ids, 3))
    fetches = [[_first_order(tf, y, x) for y in made[:-1]], made[-1], tf.unsorted_segment_max(tf.to_int32(x), ids, 3)]
    return [_shapes(made), errors, run(tf, fetches)]


def sparse_segments(tf, tmp):
    x, rows, ids = fed(tf, arr(4, 2)), _loose(tf, i32([3, 0, 3, 1])), _loose(tf, i32([0, 2, 2, 2]))
    functions = (tf.sparse_segment_sum, tf.sparse_segment_mean, tf.sparse_segment_sqrt_n)
    made = [f(x, rows, ids, num_segments=count) for f in functions for count in (None, 4)]
    errors = _run_errors(tf, functions[0](x, rows + 1, ids), functions[1](x, rows, ids, num_segments=2))
    return [_shapes(made), errors, run(tf, [_first_order(tf, y, x) for y in made])]


def counting(tf, tmp):
    n, weights = _loose(tf, i32([1, 5, 1, 0])), fed(tf, f32([1, 2, 3, 4]))
    bins = [tf.bincount(n), tf.bincount(n, weights), tf.bincount(n, minlength=8), tf.bincount(n[:0])]
    bins += [tf.bincount(n, maxlength=3, dtype=tf.float32)]
    values = fed(tf, f32([[-inf, 0, 0.5, 1], [9, 0.3, 0.6, 0.99]]))
    bins += [tf.histogram_fixed_width(values, [0.0, 1.0], 10), tf.histogram_fixed_width(n, [0, 6], 4, tf.int64)]
    bins += [tf.histogram_fixed_width_bins(values, [0.0, 1.0], 4)]
    errors = _run_errors(tf, tf.bincount(n - 1), tf.histogram_fixed_width(values, weights[::-2]))
    return [_shapes(bins), errors, run(tf, bins)]


def confusion_matrices(tf, tmp):
    labels, guesses = _loose(tf, i32([1, 2, 1, 0])), _loose(tf, np.int64([1, 0, 1, 3]))
    made = [tf.confusion_matrix(labels, guesses), tf.confusion_matrix(labels[:, None], guesses, 5)]
    made += [tf.confusion_matrix(labels, guesses, dtype=tf.float32, weights=[1, 2, 3, 4])]
    errors = _run_errors(tf, tf.confusion_matrix(labels, guesses, 3), tf.confusion_matrix(labels - 1, guesses))
    return [_shapes(made), errors, run(tf, made)]


def matmul_with_every_transposition(tf, tmp):
    results = []
    for flip_a, flip_b in ((False, False), (False, True), (True, False), (True, True)):
        a_shape, b_shape = (2, 3)[:: -1 if flip_a else 1], (3, 4)[:: -1 if flip_b else 1]
        a, b = fed(tf, _f64(*a_shape)), fed(tf, _f64(*b_shape, seed=1))
        results.append(_second_order(tf, tf.matmul(a, b, flip_a, flip_b), a, b))
        a, b = fed(tf, arr(2, 1, *a_shape)), fed(tf, arr(2, *b_shape, seed=1))
        results.append(_first_order(tf, tf.matmul(a, b, adjoint_a=flip_a, adjoint_b=flip_b), a, b))
    return run(tf, results)


def matmul_with_unknown_and_empty_shapes(tf, tmp):
    pairs = [
        (fed(tf, arr(2, 2, 3), [None, 2, 3]), fed(tf, arr(3, 2))),
        (fed(tf, arr(1, 2, 3), [None, 2, 3]), fed(tf, arr(2, 3, 2), [None, 3, 2])),
        (fed(tf, arr(2, 3), None), fed(tf, arr(2, 3, 2), None)),
        (_loose(tf, arr(2, 0)), _loose(tf, arr(0, 3))),
    ]
    products = [tf.matmul(a, b) for a, b in pairs]
    a, b = pairs[0]
    others = [
        tf.linalg.matvec(a, b[:, 0]),
        tf.matmul(b, b, True, a_is_sparse=True),
        tf.sparse_matmul(b, b, False, True),
    ]
    fetches = [_first_order(tf, y, *pair) for y, pair in zip(products, pairs)]
    return [[y.op.type for y in products], _shapes(products), run(tf, [fetches, others])]


def matmul_errors(tf, tmp):
    a, cube = fed(tf, arr(2, 3)), fed(tf, arr(2, 3, 3))
    return _errors(
        tf,
        lambda: tf.matmul(a, a),
        lambda: tf.matmul(a, arr(3)),
        lambda: tf.matmul(cube, arr(3, 3, 3)),
        lambda: tf.matmul(a, a, transpose_a=True, adjoint_a=True),
        lambda: tf.cross(a, arr(2, 2)),
    ) + _run_errors(
        tf,
        tf.matmul(a, _loose(tf, arr(2, 3))),
        tf.matmul(a, fed(tf, arr(3), None)),
        tf.matmul(cube, _loose(tf, arr(3, 3, 3))),
        tf.cross(_loose(tf, arr(2)), _loose(tf, arr(2))),
    )


def cross_and_trace(tf, tmp):
    a, b = fed(tf, arr(2, 3), [None, 3]), fed(tf, arr(2, 3, seed=1))
    return run(tf, [_first_order(tf, tf.cross(a, b), a, b), _first_order(tf, tf.trace(a), a), tf.trace(arr(2, 3, 3))])


def tensordot(tf, tmp):
    a, b = fed(tf, arr(2, 3, 4), [None, 3, 4]), fed(tf, arr(4, 3, seed=1))
    made = [tf.tensordot(a, b, axes) for axes in (1, [[1, 2], [1, 0]], (-2, 1), [[-1], [0]])]
    made += [tf.tensordot(b, b, 2), tf.tensordot(b[0], b[1], 0)]
    loose = [tf.tensordot(fed(tf, arr(2, 3, 4), None), b, 1), tf.tensordot(a, b, fed(tf, i32([[2, 1], [0, 1]])))]
    errors = _errors(tf, lambda: tf.tensordot(b, b, 1), lambda: tf.tensordot(a, b, -1))
    errors += _errors(tf, lambda: tf.tensordot(a, b, [[1, 2], [0]]), lambda: tf.tensordot(a, b, [1, 2, 3]))
    fetches = [[_first_order(tf, y, a, b) for y in made], loose]
    return [_shapes(made), [y.name for y in made], errors, run(tf, fetches)]


def einsum(tf, tmp):
    sizes, results = {"b": 2, "i": 3, "j": 4, "k": 2, "B": 1, ".": 2}, []
    for equation in [
        "ij,jk->ik",
        "ij,jk",
        "ji",
        "i,i->",
        "i,j->ij",
        "bij,jk->bik",
        "bij,bjk->bki",
        "bij,bij->b",
        "ij->j",
        "ij,ij,ij->i",
        "bi,ijk,bj->bk",
        "...j,jk->...k",
        "...ij,...jk",
        "i...->...",
        "Bi, ij -> jB",
        "ij,k->i",
        "bi,bi->ib",
        ",i->i",
    ]:
        terms = equation.split("->")[0].replace("...", ".").replace(" ", "").split(",")
        xs = [
            fed(tf, arr(*[sizes[c] for c in term], seed=k), [None if c == "b" else sizes[c] for c in term])
            for k, term in enumerate(terms)
        ]
        y = tf.einsum(equation, *xs)
        results.append([equation, str(y.shape), _first_order(tf, y, *xs)])
    return [[r[:2] for r in results], run(tf, [[r[2] for r in results], tf.einsum("ii", tf.constant(arr(3, 3)))])]


def einsum_errors(tf, tmp):
    x = _holder(tf, 2, 3)
    bad = [("ij,jk->ik", x), ("ij,jk->ik", x, x), ("ijk->i", x), ("ij->k", x), ("i1->i", x), ("ii->i", x)]
    return [raised(tf, lambda arguments=arguments: tf.einsum(*arguments)) for arguments in bad]


def norms(tf, tmp):
    x = fed(tf, _f64(2, 3, 4), [None, 3, 4])
    made = [tf.norm(x), tf.norm(x, axis=1, keepdims=True)] + [tf.norm(x, order, -1) for order in (1, 2, 3, 0.5, inf)]
    made += [tf.linalg.norm(x, order, (2, 1)) for order in ("fro", 1, inf)]
    made += [tf.math.l2_normalize(x, [1, 2]), tf.math.l2_normalize(x * 1e-8, dim=0), tf.nn.l2_loss(x)]
    errors = _errors(tf, lambda: tf.norm(x, 0), lambda: tf.norm(x, "fro"), lambda: tf.norm(x, 3, (0, 1)))
    errors += _errors(tf, lambda: tf.norm(x, axis=(1, 1)), lambda: tf.norm(x, axis=(0, 1, 2)))
    return [_shapes(made), errors, run(tf, [_first_order(tf, y, x) for y in made])]


def largest_singular_values(tf, tmp):
    x, close = fed(tf, _f64(2, 3, 2)), fed(tf, f32([[[1e3, 0], [0, 999.9]], [[1, 0], [0, 1]], [[0, 0], [0, 0]]]))
    return run(
        tf, [_first_order(tf, tf.norm(x, 2, (-2, -1)), x), tf.norm(x, 2, (1, 0), True), tf.norm(close, 2, (1, 2))]
    )


def clipping(tf, tmp):
    x, low = fed(tf, f32([[0, 0, 0], [3, -4, 1], [0.1, 0.5, 1]]), [None, 3]), fed(tf, f32([0, -1, 0.5]))
    made = [tf.clip_by_value(x, low, 1), tf.clip_by_value(x, 2, 1), tf.clip_by_norm(x, 2), tf.clip_by_norm(x, 2.0, [1])]
    made += [tf.clip_by_norm(x, 100), tf.clip_by_average_norm(x, 0.1), tf.clip_by_average_norm(x, 5.0)]
    errors = _errors(tf, lambda: tf.clip_by_value(low, arr(2, 3), 1), lambda: tf.clip_by_norm(low, arr(2, 3)))
    return [errors, run(tf, [[_first_order(tf, y, x, low) for y in made], tf.clip_by_value(i32([1, 9]), 2, 5)])]


def clipping_by_global_norm(tf, tmp):
    x, rows = fed(tf, arr(2, 3)), tf.IndexedSlices(fed(tf, arr(2, 2)), tf.constant([1, 1]), tf.constant([3, 2]))
    (dense, nothing, sparse), norm = tf.clip_by_global_norm((x, None, rows), 0.5)
    others = [tf.clip_by_global_norm([x], 100.0), tf.clip_by_global_norm([x], 1, norm), tf.global_norm([x, arr(2)])]
    others += [tf.clip_by_global_norm([x * inf, x], 1.0), tf.clip_by_global_norm([x * 0], 1.0)]
    clipped_rows = tf.clip_by_norm(rows, 0.1)
    kinds = [nothing is None, isinstance(sparse, tf.IndexedSlices), isinstance(clipped_rows, tf.IndexedSlices)]
    fetches = [_first_order(tf, dense, x), sparse.values, norm, others, tf.convert_to_tensor(clipped_rows)]
    return [kinds, raised(tf, lambda: tf.global_norm(x)), run(tf, fetches)]


def tensors_of_unknown_rank_take_any_feed(tf, tmp):
    x = tf.placeholder(tf.float32)
    y = tf.reduce_mean(tf.reduce_prod(x, -1) + tf.reduce_max(x) + tf.norm(x))
    with tf.Session() as sess:
        return [sess.run([y, tf.gradients(y, x)], {x: arr(*shape)}) for shape in ((3,), (2, 1, 2))]
