"""tf.linalg.LinearOperator and its kinds."""

from kit import arr, f32, fed, raised, run, run_raises, submodule, tolerance, with_grads


def _everything(tf, operator, given):
    x = fed(tf, arr(3, 3, seed=1))
    static = [
        operator.shape.as_list(),
        operator.batch_shape.as_list(),
        operator.tensor_rank,
        operator.name,
        operator.domain_dimension.value,
        operator.is_square,
        operator.is_self_adjoint,
        operator.is_non_singular,
    ]
    return [
        static,
        run(
            tf,
            [
                operator.to_dense(),
                operator.H.to_dense(),
                operator.diag_part(),
                operator.trace(),
                operator.add_to_tensor(arr(2, 3, 3)),
                operator.matmul(x),
                operator.matmul(x, True, True),
                operator.matvec(x[0]),
                operator.solve(x, True, True),
                operator.solvevec(x[0]),
                operator.inverse().to_dense(),
                operator.determinant(),
                operator.shape_tensor(),
                operator.log_abs_determinant(),
                tf.gradients(operator.solve(x), given),
            ],
        ),
    ]


def lower_triangular(tf, tmp):
    given = fed(tf, arr(2, 3, 3)) + 3 * tf.eye(3)
    return _everything(tf, tf.linalg.LinearOperatorLowerTriangular(given), given)


def diagonal(tf, tmp):
    given = fed(tf, arr(2, 3)) + 3
    return _everything(tf, tf.linalg.LinearOperatorDiag(given), given)


def full_matrix(tf, tmp):
    given = fed(tf, arr(2, 3, 3)) + 3 * tf.eye(3)
    return _everything(tf, tf.linalg.LinearOperatorFullMatrix(given), given)


def a_causal_mask_of_any_length(tf, tmp):
    scores = tf.placeholder_with_default(arr(2, 4, 4), [None, None, None])
    return run(tf, tf.linalg.LinearOperatorLowerTriangular(tf.ones_like(scores[0])).to_dense())


def hints_are_checked(tf, tmp):
    full = tf.linalg.LinearOperatorFullMatrix
    definite = full([[4.0, 2.0], [2.0, 3.0]], is_self_adjoint=True, is_positive_definite=True)
    return [run(tf, definite.cholesky().to_dense()), definite.is_non_singular] + [
        raised(tf, mistake)
        for mistake in (
            lambda: full(arr(3)),
            lambda: full(arr(2, 2)).cholesky(),
            lambda: full(arr(2, 3)).solve(arr(2, 1)),
            lambda: full(arr(2, 2), is_non_singular=False, is_positive_definite=True),
        )
    ]


def _kinds(tf):
    """One 4 by 4 operator of each kind, most of them with a batch."""
    la = tf.linalg
    small = la.LinearOperatorFullMatrix(arr(2, 2, 2) + f32([[3, 0], [0, 3]]))
    lower = la.LinearOperatorLowerTriangular(arr(2, 2, seed=1) + 2)
    diagonal = la.LinearOperatorDiag(arr(2, 4) + 2, is_positive_definite=True)
    blocks = la.LinearOperatorBlockDiag([small, lower])
    spectrum = tf.signal.fft(tf.cast(arr(2, 4) + f32([3, 0, 0, 0]), tf.complex64))
    return {
        "identity": la.LinearOperatorIdentity(4, [2]),
        "scaled": la.LinearOperatorScaledIdentity(4, [2.0, -0.5]),
        "blocks": blocks,
        "kronecker": la.LinearOperatorKronecker([small, lower]),
        "composition": la.LinearOperatorComposition([blocks, diagonal]),
        "definite update": la.LinearOperatorLowRankUpdate(diagonal, arr(4, 2)),
        "update": la.LinearOperatorLowRankUpdate(blocks, arr(2, 4, 2), arr(2, 2) + 2, arr(4, 2, seed=2) / 4),
        "adjoint": la.LinearOperatorAdjoint(blocks),
        "inversion": la.LinearOperatorInversion(blocks),
        "householder": la.LinearOperatorHouseholder(arr(2, 4)),
        "circulant": la.LinearOperatorCirculant(spectrum, tf.float32),
        "circulant 2d": la.LinearOperatorCirculant2D(arr(2, 2) + 2, tf.float32),
        "toeplitz": la.LinearOperatorToeplitz(f32([4, 1, 0.5, 0]), f32([4, -1, 0, 0.25])),
    }


@tolerance(1e-4, 1e-5)
def every_kind(tf, tmp):
    x, static, values = arr(2, 4, 1, seed=3), {}, {}
    for name, a in _kinds(tf).items():
        static[name] = [a.shape.as_list(), a.name, a.is_self_adjoint]
        values[name] = [a.matmul(x), a.matmul(x, True), a.solve(x), a.solve(x, True), a.diag_part()]
        values[name].append(a.log_abs_determinant())
    return [static, run(tf, values)]


def a_kronecker_product_of_unknown_sizes(tf, tmp):
    factors = [fed(tf, arr(2, 3), None), fed(tf, arr(2, 1, 2, seed=1), None)]
    product = tf.linalg.LinearOperatorKronecker([tf.linalg.LinearOperatorFullMatrix(x) for x in factors])
    return with_grads(tf, product.matmul(arr(6, 2)), factors) + [run(tf, product.shape_tensor())]


def zeros(tf, tmp):
    wide = tf.linalg.LinearOperatorZeros(2, 3, [2], is_square=False, is_self_adjoint=False)
    return run(tf, [wide.matmul(arr(3, 1)), wide.matmul(arr(2, 1), True), wide.diag_part()])


@tolerance(1e-4, 1e-5)
def algebra_keeps_structure(tf, tmp):
    la = tf.linalg
    diagonal = la.LinearOperatorDiag([4.0, 9.0], is_positive_definite=True)
    lower, scaled = la.LinearOperatorLowerTriangular(arr(2, 2) + 2), la.LinearOperatorScaledIdentity(2, 3.0)
    addition = submodule(tf, "python.ops.linalg.linear_operator_addition")
    results = [
        diagonal.matmul(scaled),
        diagonal.solve(lower),
        lower.matmul(diagonal),
        lower.matmul(lower),
        lower.inverse().inverse(),
        lower.H,
        scaled.inverse(),
        la.LinearOperatorIdentity(2).matmul(lower),
        la.LinearOperatorKronecker([diagonal, lower]).adjoint(),
        diagonal.cholesky(),
        la.LinearOperatorBlockDiag([diagonal, lower]).inverse(),
        *addition.add_operators([scaled, la.LinearOperatorIdentity(2)]),
        *addition.add_operators([scaled, lower, diagonal]),
    ]
    return [[type(x).__name__ for x in results], run(tf, [x.to_dense() for x in results])]


def assertions(tf, tmp):
    la = tf.linalg
    return [
        run_raises(tf, la.LinearOperatorDiag(fed(tf, f32([1, 0]))).assert_non_singular(), "Singular operator"),
        run_raises(tf, la.LinearOperatorFullMatrix(fed(tf, arr(2, 2))).assert_self_adjoint(), "adjoint"),
        raised(tf, lambda: la.LinearOperatorIdentity(-1), "must be non-negative"),
        raised(tf, lambda: la.LinearOperatorIdentity(2).matmul(arr(3, 1))),
        raised(tf, lambda: la.LinearOperatorBlockDiag([la.LinearOperatorFullMatrix(arr(2, 3))]), "square"),
    ]
