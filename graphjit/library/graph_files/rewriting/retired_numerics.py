"""Retired ops of linear algebra."""

from __future__ import annotations

from graphjit.graph import Tensor, build, int64
from graphjit.library.graph_files.rewrites import rewrite
from graphjit.library.linalg.exponential import expm
from graphjit.ops import array, math

rewrite("MatrixExponential")(lambda x: expm(x))


@rewrite("SelfAdjointEig BatchSelfAdjointEig")
def self_adjoint_eig(x: Tensor) -> Tensor:
    """The eigenvalues are the first row, and the rest has the eigenvectors as its columns."""
    values, vectors = build("SelfAdjointEigV2", x)
    return array.concat([values[..., None, :], vectors], -2)


@rewrite("CholeskyGrad BatchCholeskyGrad")
def cholesky_grad(lower: Tensor, grad: Tensor) -> Tensor:
    middle = array.matrix_band_part(math.matmul(lower, array.matrix_band_part(grad, -1, 0), transpose_a=True), -1, 0)
    middle = array.matrix_set_diag(middle, array.matrix_diag_part(middle) / 2)
    half = build("MatrixTriangularSolve", lower, middle, adjoint=True)
    whole = build("MatrixTriangularSolve", lower, array.matrix_transpose(half), adjoint=True)
    return (whole + array.matrix_transpose(whole)) / 2


@rewrite("NearestNeighbors")
def nearest_neighbors(points: Tensor, centers: Tensor, k: Tensor) -> dict[str, Tensor]:
    distances = math.reduce_sum(math.squared_difference(points[:, None], centers), -1)
    values, indices = build("TopKV2", -distances, math.minimum(math.cast(k, "int32"), array.shape(centers)[0]))
    return {"nearest_center_indices": math.cast(indices, int64), "nearest_center_distances": -values}
