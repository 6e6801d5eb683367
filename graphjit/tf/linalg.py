"""`tf.linalg`."""

from graphjit.library.linalg.exponential import expm
from graphjit.library.linalg.operators import (
    LinearOperator,
    LinearOperatorAdjoint,
    LinearOperatorBlockDiag,
    LinearOperatorCirculant,
    LinearOperatorCirculant2D,
    LinearOperatorCirculant3D,
    LinearOperatorComposition,
    LinearOperatorDiag,
    LinearOperatorFullMatrix,
    LinearOperatorHouseholder,
    LinearOperatorIdentity,
    LinearOperatorInversion,
    LinearOperatorKronecker,
    LinearOperatorLowerTriangular,
    LinearOperatorLowRankUpdate,
    LinearOperatorScaledIdentity,
    LinearOperatorToeplitz,
    LinearOperatorZeros,
)
from graphjit.ops.array import diag as tensor_diag
from graphjit.ops.array import diag_part as tensor_diag_part
from graphjit.ops.array import eye, matrix_transpose
from graphjit.ops.array import matrix_band_part as band_part
from graphjit.ops.array import matrix_diag as diag
from graphjit.ops.array import matrix_diag_part as diag_part
from graphjit.ops.array import matrix_set_diag as set_diag
from graphjit.ops.array import matrix_transpose as transpose
from graphjit.ops.linalg import cholesky, cholesky_solve, logdet, lu, qr, slogdet, svd
from graphjit.ops.linalg import matrix_determinant as det
from graphjit.ops.linalg import matrix_inverse as inv
from graphjit.ops.linalg import matrix_solve as solve
from graphjit.ops.linalg import matrix_solve_ls as lstsq
from graphjit.ops.linalg import matrix_square_root as sqrtm
from graphjit.ops.linalg import matrix_triangular_solve as triangular_solve
from graphjit.ops.linalg import self_adjoint_eig as eigh
from graphjit.ops.linalg import self_adjoint_eigvals as eigvalsh
from graphjit.ops.linalg.decompositions import matrix_logarithm as logm
from graphjit.ops.linalg.tridiagonal import tridiagonal_matmul, tridiagonal_solve
from graphjit.ops.math import adjoint, cross, einsum, global_norm, l2_normalize, matmul, matvec, norm, tensordot, trace
from graphjit.tf._namespace import publish

__all__ = [
    "LinearOperator", "LinearOperatorAdjoint", "LinearOperatorBlockDiag", "LinearOperatorCirculant",
    "LinearOperatorCirculant2D", "LinearOperatorCirculant3D", "LinearOperatorComposition", "LinearOperatorDiag",
    "LinearOperatorFullMatrix", "LinearOperatorHouseholder", "LinearOperatorIdentity", "LinearOperatorInversion",
    "LinearOperatorKronecker", "LinearOperatorLowRankUpdate", "LinearOperatorLowerTriangular",
    "LinearOperatorScaledIdentity", "LinearOperatorToeplitz", "LinearOperatorZeros", "adjoint", "band_part", "cholesky",
    "cholesky_solve", "cross", "det", "diag", "diag_part", "eigh", "eigvalsh", "einsum", "expm", "eye", "global_norm",
    "inv", "l2_normalize", "logdet", "logm", "lstsq", "lu", "matmul", "matrix_transpose", "matvec", "norm", "qr",
    "set_diag", "slogdet", "solve", "sqrtm", "svd", "tensor_diag", "tensor_diag_part", "tensordot", "trace",
    "transpose", "triangular_solve", "tridiagonal_matmul", "tridiagonal_solve",
]  # fmt: skip

publish(__name__)
