"""Linear algebra, special functions and stateless random ops: values, signs, shapes, gradients and errors."""

import numpy as np

from kit import arr, f32, fed, i32, inf, nan, raised, run, run_raises, submodule, tolerance


def _f64(*shape, seed=0):
    return arr(*shape, seed=seed).astype(np.float64)


def _definite(*shape):
    a = _f64(*shape)
    return a @ np.swapaxes(a, -1, -2) + np.eye(shape[-1])


def _slopes(tf, ys, xs):
    """The results and their gradients, for incoming ones that differ at every position."""
    weights = [_f64(*y.shape.as_list(), seed=7 + k) for k, y in enumerate(ys)]
    return [ys, tf.gradients(ys, xs, [tf.constant(w, y.dtype) for w, y in zip(weights, ys)])]


def cholesky_and_what_uses_it(tf, tmp):
    a, b = fed(tf, _definite(2, 3, 3) + np.triu(np.ones((3, 3)), 1)), fed(tf, _f64(2, 3, 2))
    factor = tf.cholesky(a)
    results = [_slopes(tf, [y], [a]) for y in (factor, tf.cholesky_solve(factor, b), tf.linalg.logdet(a))]
    return run(tf, [results, tf.gradients(tf.square(results[0][1][0]), a)])


def inverses_and_determinants(tf, tmp):
    a = fed(tf, _f64(2, 3, 3))
    return run(
        tf,
        [
            _slopes(tf, [tf.matrix_inverse(a)], [a]),
            _slopes(tf, [tf.matrix_determinant(a)], [a]),
            tf.matrix_inverse(a, adjoint=True),
            tf.linalg.slogdet(a),
            tf.linalg.det([[1.0, 2.0], [2.0, 4.0]]),
            tf.linalg.slogdet([[1.0, 2.0], [2.0, 4.0]]),
            tf.linalg.inv(arr(3, 3)),
        ],
    )


def square_systems(tf, tmp):
    a, b = fed(tf, _f64(2, 3, 3)), fed(tf, _f64(2, 3, 2, seed=1))
    ys = [tf.matrix_solve(a, b, adjoint) for adjoint in (False, True)]
    ys += [tf.matrix_triangular_solve(a, b, lower, adjoint) for lower in (False, True) for adjoint in (False, True)]
    large, column = fed(tf, _f64(101, 101) + 9 * np.eye(101)), _f64(101, 1)
    return run(
        tf,
        [
            [_slopes(tf, [y], [a, b]) for y in ys],
            [tf.matrix_triangular_solve(large, column, lower)[::20] for lower in (False, True)],
        ],
    )


@tolerance(1e-8, 1e-10)
def least_squares(tf, tmp):
    results = []
    for rows, columns in (4, 2), (2, 4):
        a, b = fed(tf, _f64(2, rows, columns)), fed(tf, _f64(2, rows, 2, seed=1))
        results += [_slopes(tf, [tf.matrix_solve_ls(a, b, ridge)], [a, b]) for ridge in (0.0, 0.5)]
        results.append(tf.matrix_solve_ls(a, b, 0.5, fast=False))
    return run(tf, [results, tf.matrix_solve_ls(np.ones((3, 2)), _f64(3, 1), fast=False)])


def qr_and_lu(tf, tmp):
    tall, square = fed(tf, _f64(2, 4, 3)), fed(tf, _f64(2, 4, 4, seed=2))
    return run(
        tf,
        [
            _slopes(tf, list(tf.qr(tall)), [tall]),
            tf.qr(tall, full_matrices=True),
            tf.qr(_f64(2, 4)),
            tf.linalg.lu(square),
            tf.linalg.lu(arr(3, 3), tf.int64),
        ],
    )


@tolerance(1e-4, 1e-5)
def eigenvectors_have_the_same_signs(tf, tmp):
    matrices = [_f64(3, n, n, seed=n) for n in (1, 2, 3, 4, 6)] + [
        arr(3, 3),
        np.eye(3),
        np.zeros((2, 2)),
        np.diag([3.0, 1.0, 2.0]),
    ]
    matrices += [np.array([[1.0, 2.0, 3.0], [-3.0, -7.0, -1.0], [0.0, 5.0, -2.0]]), np.array([[2.0, 1.0], [1.0, 2.0]])]
    return run(tf, [tf.self_adjoint_eig(a) for a in matrices])


@tolerance(1e-4, 1e-5)
def singular_vectors_have_the_same_signs(tf, tmp):
    matrices = [_f64(2, m, n, seed=m) for m, n in ((1, 1), (2, 2), (3, 3), (6, 6), (7, 3), (2, 4), (3, 1))]
    matrices += [
        arr(3, 3),
        np.eye(3),
        np.zeros((2, 3)),
        np.array([[2.0, 1.0], [1.0, 2.0]]),
        f32([[1, 2, 3], [4, 5, 6]]),
    ]
    return run(tf, [[tf.svd(a) for a in matrices], [tf.svd(_f64(*shape), True) for shape in ((4, 2), (2, 3))]])


@tolerance(1e-8, 1e-10)
def spectral_gradients(tf, tmp):
    a = fed(tf, _f64(2, 3, 3))
    results = [
        _slopes(tf, ys, [a]) for ys in (list(tf.self_adjoint_eig(a)), [tf.self_adjoint_eigvals(a)], list(tf.svd(a)))
    ]
    for shape in (3, 2), (2, 3):
        x = fed(tf, _f64(*shape))
        results += [_slopes(tf, list(tf.svd(x, full)), [x]) for full in (False, True)]
        results += [_slopes(tf, [y], [x]) for y in (tf.svd(x, compute_uv=False), tf.norm(x, 2, (0, 1)))]
    return run(tf, results)


@tolerance(1e-8, 1e-10)
def large_spectra(tf, tmp):
    a = fed(tf, _f64(8, 8))
    (e, w), (s, u, v) = tf.self_adjoint_eig(a), tf.svd(_f64(7, 9))
    return run(tf, [e, tf.abs(w), s, tf.matmul(u, v, transpose_b=True)])


@tolerance(1e-8, 1e-10)
def square_roots(tf, tmp):
    a = fed(tf, _f64(2, 3, 3) + 3 * np.eye(3))
    return run(tf, _slopes(tf, [tf.linalg.sqrtm(a)], [a]))


@tolerance(1e-4, 1e-6)
def exponentials(tf, tmp):
    a = fed(tf, _f64(3, 3, 3) * np.array([0.01, 1.0, 9.0])[:, None, None])
    return run(tf, [_slopes(tf, [tf.linalg.expm(a)], [a]), tf.linalg.expm(fed(tf, 3 * arr(2, 2), [None, None]))])


def static_shapes_and_names(tf, tmp):
    results = []
    for shape in [None, 3, None], [2, 3, 3], None:
        a = tf.placeholder(tf.float32, shape)
        ys = [
            tf.cholesky(a),
            tf.matrix_inverse(a),
            tf.matrix_determinant(a),
            tf.matrix_solve(a, a),
            tf.linalg.sqrtm(a),
            tf.matrix_triangular_solve(a, a),
            tf.self_adjoint_eigvals(a),
            tf.svd(a, compute_uv=False),
            *tf.svd(a, True),
            *tf.qr(a),
            *tf.self_adjoint_eig(a),
            *tf.linalg.lu(a),
            *tf.linalg.slogdet(a),
        ]
        results.append(["%s %s" % (y.name, y.shape) for y in ys])
    return results


def empty_batches(tf, tmp):
    a = fed(tf, np.zeros((0, 2, 2), np.float32), [None, 2, 2])
    return run(
        tf,
        [
            tf.cholesky(a),
            tf.matrix_inverse(a),
            tf.matrix_determinant(a),
            tf.matrix_solve(a, a),
            tf.svd(a),
            tf.matrix_triangular_solve(a, a),
            tf.self_adjoint_eig(a),
            tf.qr(a),
            tf.linalg.lu(a),
        ],
    )


def bad_matrices(tf, tmp):
    singular, wide, other = fed(tf, f32([[1, 0], [2, 0]])), fed(tf, arr(2, 3), None), fed(tf, arr(3, 3), None)
    built = [
        lambda: tf.cholesky(arr(2, 3)),
        lambda: tf.matrix_inverse(arr(3)),
        lambda: tf.matrix_inverse(i32([[1]])),
        lambda: tf.matrix_solve(arr(2, 2), arr(3, 1)),
        lambda: tf.matrix_solve(arr(2, 2, 2), arr(2, 1)),
        lambda: tf.svd(arr(3)),
    ]
    return [
        [raised(tf, action) for action in built],
        run_raises(tf, tf.cholesky(singular), "Cholesky decomposition was not successful"),
        [
            run_raises(tf, y, "not invertible")
            for y in (
                tf.matrix_inverse(singular),
                tf.matrix_solve(singular, singular),
                tf.matrix_triangular_solve(singular, singular),
                tf.linalg.lu(singular),
            )
        ],
        [
            run_raises(tf, y)
            for y in (
                tf.matrix_determinant(wide),
                tf.matrix_solve(other, wide),
                tf.matrix_solve_ls(singular, singular),
                tf.self_adjoint_eig(singular * nan),
            )
        ],
        run(tf, tf.cholesky(singular * nan)),
    ]


@tolerance(1e-8, 1e-13)
def incomplete_gamma_and_beta(tf, tmp):
    a, x = fed(tf, np.array([[0.01], [0.7], [3.0], [80.0]])), fed(tf, np.array([0.001, 0.5, 4.0, 75.0]))
    p = fed(tf, np.array([0.01, 0.3, 0.6, 0.99]))
    edges = [f([1.0, 0.0, -1.0, 1.0, 0.0], [0.0, 1.0, 1.0, -1.0, 0.0]) for f in (tf.igamma, tf.igammac)]
    return run(
        tf,
        [
            _slopes(tf, [tf.igamma(a, x)], [a, x]),
            _slopes(tf, [tf.igammac(a, x)], [a, x]),
            edges,
            _slopes(tf, [tf.betainc(x, x[::-1], p)], [p]),
            tf.betainc([1.0, 1.0, 0.0, 1.0], 2.0, [0.0, 1.0, 0.5, 2.0]),
        ],
    )


def bessel_functions(tf, tmp):
    values = [-30.0, -3.0, 0.0, 1e-3, 1.0, 9.9, 10.1, 19.9, 20.1, 1e4]
    xs = [fed(tf, f32(values)), fed(tf, np.array(values))]
    return run(
        tf,
        [
            [_slopes(tf, [f(x)], [x]) for f in (tf.math.bessel_i0e, tf.math.bessel_i1e) for x in xs],
            tf.math.bessel_i0(xs[1][:5]),
            tf.math.bessel_i1(xs[1][:5]),
            tf.math.bessel_i0e([inf, nan]),
        ],
    )


@tolerance(1e-8)
def neighbours_clips_and_flat_indices(tf, tmp):
    raw = submodule(tf, "python.ops.gen_math_ops")
    x, y = fed(tf, f32([1, 1, -1, -1, 2, inf, nan, 1])), fed(tf, f32([2, 0, 0, -2, 2, 0, 1, nan]))
    t, low, high = fed(tf, f32([-2, 0, 1, 3])), fed(tf, f32(0)), fed(tf, f32(1))
    nodes = [tf.NodeDef(name=name, op="Placeholder", attr={"dtype": tf.AttrValue(type=1)}) for name in "abc"]
    nodes.append(tf.NodeDef(name="clip", op="ClipByValue", input=list("abc"), attr={"T": tf.AttrValue(type=1)}))
    clipped = tf.import_graph_def(tf.GraphDef(node=nodes), dict(zip("abc", [t, low, high])), ["clip:0"])
    return run(
        tf,
        [
            tf.math.nextafter(x, y),
            raw.approximate_equal(t, t + [0, 1e-6, 1e-3, 1]),
            clipped,
            tf.angle(t),
            tf.unravel_index(fed(tf, i32([22, 41, 0])), fed(tf, i32([7, 2, 3]))),
            tf.unravel_index(5, [2, 3]),
        ],
    )


def stateless_streams(tf, tmp):
    seed, r = fed(tf, i32([3, -4])), tf.random
    return run(
        tf,
        [
            r.stateless_uniform([2, 3], seed, -1, 2),
            r.stateless_uniform([3], [1, 2], dtype=tf.float64),
            r.stateless_uniform([5], seed, 2, 90, tf.int32),
            r.stateless_normal([5], seed, 1.0, 2.0),
            r.stateless_truncated_normal([9], seed),
            r.stateless_categorical(arr(2, 5), 6, seed),
            r.stateless_multinomial(arr(1, 5), 3, [2**40, 1], tf.int32),
            tf.contrib.stateless.stateless_random_uniform([], seed),
        ],
    )
