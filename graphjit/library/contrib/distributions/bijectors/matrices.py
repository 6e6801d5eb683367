"""The bijectors that make or map triangular matrices."""

from __future__ import annotations

from math import isqrt, log
from typing import Any

from graphjit.graph import Tensor, float64, int32
from graphjit.library.contrib.distributions.bijectors.base import Bijector, Chain
from graphjit.library.contrib.distributions.bijectors.elementwise import AffineScalar, Softplus
from graphjit.library.contrib.distributions.functions import (
    fill_triangular,
    fill_triangular_inverse,
    matrix_diag_transform,
)
from graphjit.ops import array, control, linalg, math


class FillTriangular(Bijector):
    """`fill_triangular`"""

    def __init__(self, upper: bool = False, validate_args: bool = False, name: str = "fill_triangular") -> None:
        super().__init__(None, False, validate_args, None, 1, 2, name)
        self._upper = upper

    def _forward(self, x: Tensor) -> Tensor:
        return fill_triangular(x, self._upper)

    def _inverse(self, y: Tensor) -> Tensor:
        return fill_triangular_inverse(y, self._upper)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return array.zeros_like(x[..., 0])

    def _forward_event_shape(self, shape: Any) -> Any:
        count = shape[-1].value
        order = None if count is None else isqrt(2 * count)
        if order is not None and order * (order + 1) != 2 * count:
            raise ValueError(f"The vector length {count} is not a triangular number")
        return shape[:-1].concatenate([order, order])

    def _inverse_event_shape(self, shape: Any) -> Any:
        order = shape[-2].merge_with(shape[-1])
        return shape[:-2].concatenate([order * (order + 1) // 2])

    def _forward_event_shape_tensor(self, shape: Any) -> Any:
        order = math.cast(math.sqrt(math.cast(2 * shape[-1:], float64)), int32)
        return array.concat([shape[:-1], order, order], 0)

    def _inverse_event_shape_tensor(self, shape: Any) -> Any:
        return array.concat([shape[:-2], shape[-1:] * (shape[-1:] + 1) // 2], 0)


class TransformDiagonal(Bijector):
    """Applies a bijector to the diagonal."""

    def __init__(self, diag_bijector: Bijector, validate_args: bool = False, name: str = "transform_diagonal") -> None:
        super().__init__(None, False, validate_args, None, 2, name=name)
        self._diag_bijector = diag_bijector

    def _forward(self, x: Tensor) -> Tensor:
        return matrix_diag_transform(x, self._diag_bijector.forward)

    def _inverse(self, y: Tensor) -> Tensor:
        return matrix_diag_transform(y, self._diag_bijector.inverse)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._diag_bijector.forward_log_det_jacobian(array.matrix_diag_part(x), event_ndims=1)


class ScaleTriL(Chain):
    """Maps any vector to a lower triangular matrix with a positive diagonal."""

    def __init__(
        self, diag_bijector: Bijector | None = None, diag_shift: Any = 1e-5, validate_args: bool = False,
        name: str = "scale_tril",
    ) -> None:  # fmt: skip
        positive = diag_bijector or Softplus(validate_args=validate_args)
        if diag_shift is not None:
            positive = Chain([AffineScalar(diag_shift), positive])
        super().__init__([TransformDiagonal(positive), FillTriangular()], validate_args, name)


class CholeskyOuterProduct(Bijector):
    """L Lᵀ, for the lower triangle L of a matrix with a positive diagonal."""

    def __init__(self, validate_args: bool = False, name: str = "cholesky_outer_product") -> None:
        super().__init__(None, False, validate_args, None, 2, name=name)

    def _forward(self, x: Tensor) -> Tensor:
        lower = array.matrix_band_part(x, -1, 0)
        return math.matmul(lower, lower, adjoint_b=True)

    def _inverse(self, y: Tensor) -> Tensor:
        return linalg.cholesky(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        diagonal = array.matrix_diag_part(x)
        diagonal = self._checked(diagonal, lambda: [control.assert_positive(diagonal, message="diagonal of x")])
        # The determinant is 2ⁿ times the product of L[i, i] ** (n - i).
        powers = math.cast(math.range(array.shape(diagonal)[-1], 0, -1), diagonal.dtype)
        return math.reduce_sum(log(2) + powers * math.log(diagonal), -1)
