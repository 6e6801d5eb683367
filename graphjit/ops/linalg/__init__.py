"""Linear algebra on batches of matrices. The ops are host calls on NumPy's LAPACK; their gradients are graph ops."""

from graphjit.ops.linalg.decompositions import cholesky, logdet, lu, matrix_square_root, qr
from graphjit.ops.linalg.solving import (
    cholesky_solve,
    matrix_determinant,
    matrix_inverse,
    matrix_solve,
    matrix_solve_ls,
    matrix_triangular_solve,
    slogdet,
)
from graphjit.ops.linalg.spectra import self_adjoint_eig, self_adjoint_eigvals, svd
