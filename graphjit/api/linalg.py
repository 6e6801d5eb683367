"""Top-level names: linear algebra and the rarer functions of numbers."""

from graphjit.ops.linalg import (
    cholesky,
    cholesky_solve,
    matrix_determinant,
    matrix_inverse,
    matrix_solve,
    matrix_solve_ls,
    matrix_square_root,
    matrix_triangular_solve,
    qr,
    self_adjoint_eig,
    self_adjoint_eigvals,
    svd,
)
from graphjit.ops.math import angle, betainc, igamma, igammac, unravel_index
