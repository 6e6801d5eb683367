"""The plain kinds of tf.linalg.LinearOperator."""

from kit import arr, fed, raised, run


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
