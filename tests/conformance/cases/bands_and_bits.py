"""Tridiagonal matrices, and counts of bits."""

import numpy as np

from kit import arr, fed, run, run_raises, submodule, with_grads


def _f64(*shape, seed=0):
    return arr(*shape, seed=seed).astype(np.float64)


def tridiagonal_products(tf, tmp):
    diagonals, rhs, matrix = fed(tf, _f64(2, 3, 4)), fed(tf, _f64(2, 4, 2, seed=1)), fed(tf, _f64(2, 4, 4))
    product = tf.linalg.tridiagonal_matmul
    others = [product(matrix, rhs, "matrix"), product(tf.unstack(diagonals, axis=1), rhs, "sequence")]
    return [with_grads(tf, product(diagonals, rhs), [diagonals, rhs]), run(tf, others)]


def tridiagonal_systems(tf, tmp):
    diagonals, rhs, matrix = fed(tf, _f64(2, 3, 4)), fed(tf, _f64(2, 4, 4, seed=1)), fed(tf, _f64(2, 4, 4))
    solve, short = tf.linalg.tridiagonal_solve, (diagonals[:, 0, :-1], diagonals[:, 1], diagonals[:, 2, 1:])
    others = [solve(matrix, rhs, "matrix"), solve(short, rhs[..., 0], "sequence"), solve(diagonals, rhs, transpose_rhs=True)]
    others += [solve(diagonals, rhs, partial_pivoting=False), solve(diagonals[..., :1], rhs[:, :1])]
    singular = run_raises(tf, solve(fed(tf, np.zeros((3, 2))), fed(tf, np.ones((2, 1)))), "not invertible")
    return [with_grads(tf, solve(diagonals, rhs), [diagonals, rhs]), run(tf, others), singular]


def bits_are_counted_and_packed(tf, tmp):
    count = submodule(tf, "python.ops.bitwise_ops").population_count
    pack = submodule(tf, "python.ops.math_ops").compare_and_bitpack
    counts = [count(fed(tf, np.array([0, -1, 100, -77]).astype(dtype))) for dtype in ("i1", "u2", "i4", "i8")]
    return run(tf, [counts, pack(fed(tf, arr(2, 16)), 0.1)])
