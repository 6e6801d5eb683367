"""What TensorFlow cannot record: gradients by finite differences, racy updates, and samples from other streams."""

import numpy as np
import pytest

import graphjit as tf

D = tf.contrib.distributions


@pytest.mark.parametrize("function", [lambda a: tf.matrix_inverse(a, adjoint=True), lambda a: tf.linalg.slogdet(a)[1]])
def test_gradient_agrees_with_finite_differences(session, function):
    start, direction, weights = np.random.RandomState(0).normal(size=(3, 3, 3))
    a = tf.placeholder(tf.float64, [3, 3])
    y = tf.reduce_sum(function(a) * weights)
    above, below = (session.run(y, {a: start + step * direction}) for step in (1e-6, -1e-6))
    slope = np.sum(session.run(tf.gradients(y, a)[0], {a: start}) * direction)
    assert slope == pytest.approx((above - below) / 2e-6, rel=1e-6)


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_small_spectra_rebuild_matrices_of_any_rank_and_scale(session, scale):
    generator = np.random.RandomState(1)
    for rows, columns in (4, 4), (6, 3), (2, 5):
        a = np.float32(generator.randint(-1, 2, (200, rows, columns)) * scale)
        s, u, v = session.run(tf.svd(a))
        np.testing.assert_allclose(u * s[:, None] @ v.swapaxes(-1, -2), a, atol=1e-5 * scale)
        identities = np.broadcast_to(np.eye(s.shape[1]), (200, *s.shape[1:] * 2))
        np.testing.assert_allclose(u.swapaxes(-1, -2) @ u, identities, atol=1e-5)
        square = a[:, : s.shape[1], : s.shape[1]]
        symmetric = square + square.swapaxes(-1, -2)
        e, w = session.run(tf.self_adjoint_eig(symmetric))
        np.testing.assert_allclose(w * e[:, None] @ w.swapaxes(-1, -2), symmetric, atol=2e-5 * scale)


def test_a_vector_fed_for_a_matrix_is_an_error(session):
    a = tf.placeholder(tf.float32)
    for y in tf.svd(a), tf.cholesky(a), tf.matrix_solve(a, a), tf.matrix_solve_ls(a, a), tf.self_adjoint_eig(a):
        with pytest.raises(tf.errors.InvalidArgumentError, match="expected matrices"):
            session.run(y, {a: [1, 2]})


@pytest.mark.parametrize(
    "make",
    [
        lambda: D.Gamma([0.5, 3.0], 2.0),
        lambda: D.Beta([0.5, 3.0], 2.0),
        lambda: D.Dirichlet([0.5, 3.0, 1.0]),
        lambda: D.StudentT([9.0, 30.0], 1.0, 2.0),
        lambda: D.Poisson([0.5, 9.0]),
        lambda: D.Multinomial([3.0, 8.0], [0.0, 1.0, -1.0]),
        lambda: D.DirichletMultinomial(5.0, [[0.5, 3.0], [1.0, 1.0]]),
        lambda: D.MixtureSameFamily(D.Categorical([0.0, 1.0]), D.Normal([[-2.0, 2.0], [0.0, 5.0]], 0.5)),
    ],
)
def test_samples_have_the_mean_and_the_variance(session, make):
    distribution = make()
    draws, mean, stddev = session.run([distribution.sample(20000, seed=1), distribution.mean(), distribution.stddev()])
    assert draws.shape[1:] == mean.shape
    np.testing.assert_allclose((draws.mean(0) - mean) / stddev, 0, atol=0.03)
    np.testing.assert_allclose(draws.std(0), stddev, rtol=0.04)


@pytest.mark.parametrize(
    "steps_per_iteration, expected",
    [(1, [[1, 10], [2, 10], [2.5, 10]]), (2, [[0, 10], [0, 10], [3, 10], [3, 10], [4, 10]])],
)
def test_mini_batches_move_each_center_to_the_mean_of_its_points(session, steps_per_iteration, expected):
    x = tf.placeholder(tf.float32, [None, 1])
    means = tf.contrib.factorization.KMeans(
        x, 2, [[0.0], [10.0]], use_mini_batch=True, mini_batch_steps_per_iteration=steps_per_iteration
    )
    *_, init_op, step = means.training_graph()
    session.run(tf.global_variables_initializer())
    session.run(init_op)
    for k, centers in enumerate(expected, 1):
        session.run(step, {x: [[min(2 * k, 4)]]})
        np.testing.assert_allclose(session.run("clusters:0")[:, 0], centers, rtol=1e-6)
