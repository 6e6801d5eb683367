"""Complex numbers and bfloat16: arithmetic, gradients, movement, state, control flow and linear algebra."""

import os

import numpy as np

from kit import arr, f32, fed, feeds, i32, inf, nan, raised, run, session, submodule, tolerance


def _z(*shape, seed=0, dtype=np.complex64):
    return (arr(*shape, seed=seed) + 1j * arr(*shape, seed=seed + 50)).astype(dtype)


def _slopes(tf, y, xs):
    """y and its gradients, for an incoming one that differs at every position."""
    weights = _z(*y.shape.as_list(), seed=7)
    weights = tf.constant(weights if y.dtype.is_complex else weights.real, y.dtype)
    return [y, [tf.convert_to_tensor(grad) for grad in tf.gradients(y, xs, weights)]]


def parts_and_wholes(tf, tmp):
    z, x, y = fed(tf, np.append(_z(4), np.complex64(0))), fed(tf, arr(2, 3)), fed(tf, arr(3, seed=1))
    taken = [_slopes(tf, f(z), [z]) for f in (tf.real, tf.imag, tf.abs, tf.conj)]
    return run(tf, [taken, _slopes(tf, tf.angle(z[:4]), [z]), _slopes(tf, tf.complex(x, y), [x, y]), tf.sign(z)])


def constants_and_feeds(tf, tmp):
    x = tf.placeholder(tf.complex64)
    made = [tf.constant(1j), tf.constant([1, 2.5], tf.complex64), tf.zeros([2], tf.complex64), tf.ones_like(x), x * 2j]
    with tf.Session() as sess:
        return [sess.run(made, {x: value}) for value in (1 + 2j, [[1, 2j]], np.zeros((0, 2)))]


def casts(tf, tmp):
    z, x = fed(tf, 3 * _z(3)), fed(tf, arr(3))
    return run(
        tf,
        [
            [_slopes(tf, tf.cast(z, dtype), [z]) for dtype in (tf.complex128, tf.float32)],
            _slopes(tf, tf.to_complex64(x), [x]),
            [tf.cast(z, tf.int32), tf.cast(fed(tf, i32([1, -2])), tf.complex128), tf.cast([True], tf.complex64)],
            [tf.bitcast(z, tf.float32), tf.bitcast(z, tf.int64), tf.bitcast(z, tf.int16)],
            [tf.bitcast(fed(tf, arr(3, 2)), tf.complex64), tf.bitcast(tf.bitcast(z, tf.uint8), tf.complex64)],
        ],
    )


def functions_of_one_number(tf, tmp):
    z = fed(tf, 2 * _z(6, dtype=np.complex128))
    names = "negative square sqrt rsqrt reciprocal exp expm1 log log1p sigmoid sin cos tan sinh cosh tanh asinh acosh atanh"
    return run(tf, {name: _slopes(tf, getattr(tf, name)(z), [z]) for name in names.split()})


def functions_on_the_axes(tf, tmp):
    z = fed(tf, np.complex64([-4, complex(-4, -0.0), 4, 2j, -2j, 1e-20 + 1e-20j, 3e25 + 4e25j]))
    return run(tf, [tf.sqrt(z), tf.log(z), tf.abs(z), tf.angle(z), tf.tanh(z[:6] * 30), tf.abs(tf.complex(inf, nan))])


def functions_of_two_numbers(tf, tmp):
    z, w = fed(tf, _z(2, 3, dtype=np.complex128)), fed(tf, _z(3, seed=1, dtype=np.complex128))
    functions = tf.add, tf.subtract, tf.multiply, tf.divide, tf.div, tf.pow, tf.div_no_nan, tf.math.multiply_no_nan
    others = [tf.squared_difference(z, w), tf.equal(z, z[0]), tf.not_equal(z, z[0]), z**2, 1 / z, tf.add_n([z, z])]
    return run(tf, [[_slopes(tf, f(z, w), [z, w]) for f in functions[:6]], [f(z, w) for f in functions[6:]], others])


def second_derivatives(tf, tmp):
    z = fed(tf, _z(3, dtype=np.complex128))
    firsts = [_slopes(tf, f(z), [z])[1][0] for f in (tf.sqrt, tf.reciprocal, tf.exp, tf.abs, tf.angle)]
    return run(tf, [_slopes(tf, first, [z]) for first in firsts])


def reductions(tf, tmp):
    z, ids = fed(tf, _z(3, 4)), i32([0, 0, 2])
    sloped = [tf.reduce_sum(z, 0), tf.reduce_mean(z, 1), tf.reduce_prod(z, 1), tf.cumsum(z, 1, reverse=True)]
    sloped += [tf.unsorted_segment_sum(z, ids, 4), tf.norm(z, axis=1)]
    others = [tf.cumprod(z), tf.segment_mean(z, ids), tf.segment_prod(z, ids), tf.norm(z, 1), tf.count_nonzero(z)]
    return run(tf, [[_slopes(tf, y, [z]) for y in sloped], others, [tf.math.reduce_euclidean_norm(z, axes) for axes in (None, [])]])


def products(tf, tmp):
    a, b, c = fed(tf, _z(3, 3)), fed(tf, _z(3, 3, seed=1)), fed(tf, _z(2, 3, 3, seed=2))
    flags = [{}, {"transpose_a": True}, {"adjoint_a": True, "transpose_b": True}, {"adjoint_b": True}]
    results = [_slopes(tf, tf.matmul(x, b, **each), [x, b]) for x in (a, c) for each in flags]
    return run(tf, [results, tf.einsum("ij,kj->ik", a, b), tf.tensordot(a, b, 2), tf.trace(a), tf.linalg.adjoint(c)])


def movement(tf, tmp):
    z = fed(tf, _z(3, 4))
    moved = [
        tf.transpose(z, conjugate=True), tf.reshape(z, [2, 6]), z[::-1, 1:3], tf.concat([z, z * z], 1), tf.tile(z, [2, 1]),
        tf.gather(z, [2, 0, 2]), tf.pad(z, [[1, 0], [0, 2]]), tf.where(tf.real(z) > 0, z, -z), tf.stack([z, z], 2),
        tf.gather_nd(z, [[0, 1], [2, 2]]), tf.scatter_nd([[1], [1], [0]], z, [2, 4]), tf.matrix_band_part(z, 0, 1),
    ]  # fmt: skip
    others = [tf.diag(z[0]), tf.one_hot([1, 0], 2, z[0, 0], z[0, 1]), tf.where(z * [0, 1, 0, 1j]), tf.fill([2], z[1, 1])]
    return run(tf, [[_slopes(tf, y, [z]) for y in moved], others])


def variables_and_checkpoints(tf, tmp):
    z = fed(tf, _z(2, 3))
    v, grown = tf.Variable(_z(2, 3, seed=1)), tf.Variable(_z(1), validate_shape=False)
    updates = [tf.assign_add(v, z * z), tf.scatter_add(v, [1, 1], z), tf.scatter_mul(v, [0, 1], z)]
    updates.append(tf.assign(grown, tf.concat([grown, z[0] * 2], 0), validate_shape=False))
    saver = tf.train.Saver([v])
    with session(tf) as sess:
        results = [sess.run(update, feeds(tf)) for update in updates * 2]
        path = saver.save(sess, os.path.join(tmp, "model"))
    return [results, tf.train.load_variable(path, v.op.name)]


def branches_loops_and_python(tf, tmp):
    z, flag = fed(tf, _z(4, 2), [None, 2]), fed(tf, f32(1)) > 0
    chosen = tf.cond(flag, lambda: z * z, lambda: z[:1])
    power = tf.while_loop(lambda i, w: i < 3, lambda i, w: (i + 1, w * z), [0, z])[1]
    running = tf.scan(lambda total, row: total * row + 1, z)
    called = tf.py_func(lambda a, b: a * b.conj(), [z, tf.exp(z)], tf.complex64) + 1
    slopes = [tf.gradients(tf.reduce_sum(tf.abs(y)), z) for y in (chosen, power, running)]
    return run(tf, [chosen, power, running, called, slopes])


def datasets_and_graph_files(tf, tmp):
    element = tf.data.Dataset.from_tensor_slices(_z(4)).map(lambda z: z * z).batch(3).make_one_shot_iterator().get_next()
    y = tf.multiply(_z(2), tf.cast(tf.constant([1.5, 3], tf.bfloat16), tf.complex64), name="y")
    part = tf.graph_util.extract_sub_graph(tf.get_default_graph().as_graph_def(), ["y"])
    return run(tf, [element, y, tf.import_graph_def(part, return_elements=["y:0"])])


def linear_algebra(tf, tmp):
    value = _z(2, 3, 3, dtype=np.complex128)
    a, b = fed(tf, value), fed(tf, _z(2, 3, 2, seed=1, dtype=np.complex128))
    h = fed(tf, value @ value.conj().swapaxes(1, 2) + np.eye(3))
    sloped = [_slopes(tf, f(a, b, adjoint=flag), [a, b]) for f in (tf.matrix_solve, tf.matrix_triangular_solve) for flag in (False, True)]
    sloped += [_slopes(tf, tf.matrix_inverse(a), [a]), _slopes(tf, tf.cholesky(h), [h])]
    (s, u, v), (e, w), (q, r) = tf.svd(b), tf.self_adjoint_eig(h), tf.qr(b)
    rebuilt = [tf.matmul(u * tf.cast(s, u.dtype)[:, None], v, adjoint_b=True), tf.matmul(w * e[:, None], w, adjoint_b=True), q @ r]
    others = [tf.matrix_determinant(a), tf.linalg.slogdet(a), tf.linalg.logdet(h), tf.linalg.sqrtm(a), tf.linalg.logm(a)]
    return run(tf, [sloped, s, e, rebuilt, others, tf.matrix_solve_ls(b, a), tf.linalg.lu(a)])


def errors(tf, tmp):
    z = fed(tf, _z(2))
    actions = [lambda: z < z, lambda: tf.gradients(z * z, z), lambda: tf.complex(1, 2), lambda: tf.floor(z), lambda: z + arr(2)[0] * tf.ones(2)]
    return [raised(tf, action) for action in [*actions, lambda: tf.constant(1j, tf.float32)]]


@tolerance(0)
def bfloat16_rounds_to_even(tf, tmp):
    x = fed(tf, f32([1.00390625, 1.01171875, 1.007, 3.4e38, nan, -inf, -1.999, 0]))
    narrow, cast = tf.to_bfloat16(x), submodule(tf, "python.ops.gen_math_ops").cast
    given = tf.placeholder(tf.bfloat16, [None])
    with tf.Session() as sess:
        results = sess.run([narrow, tf.cast(narrow, tf.float32), cast(x, tf.bfloat16, Truncate=True)], feeds(tf))
        back = sess.run([tf.cast(given, tf.float64), tf.concat([given[::2], given], 0)], {given: results[0]})
        return results, back, sess.run(tf.gradients(tf.cast(narrow, tf.float32) * 1.007, x), feeds(tf))


@tolerance(0)
def bfloat16_arithmetic_rounds_each_result(tf, tmp):
    a, b = (tf.cast(fed(tf, arr(2, 3, seed=seed)), tf.bfloat16) for seed in (0, 1))
    v = tf.Variable(tf.constant([1, 2, 3], tf.bfloat16))
    return run(tf, [a + b, a * b - a, a / b, tf.equal(a, b), tf.maximum(a, b), tf.where(fed(tf, arr(2, 3)) > 0, a, b), tf.assign(v, a[0] * 3), tf.gather(a, 1)])
