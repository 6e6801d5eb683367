"""The operators that are convolutions, and so multiply through the Fourier transform."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, TensorShape, as_dtype, name_scope
from graphjit.graph.dtypes import complex64, complex128, float64
from graphjit.library.linalg.operators import util
from graphjit.library.linalg.operators.base import Hint, LinearOperator, adjoint_if, entries, implied
from graphjit.library.linalg.operators.diagonal import square_of
from graphjit.ops import array, math
from graphjit.ops.control import assertions
from graphjit.ops.signal import transforms


def _as_complex(x: Tensor) -> Tensor:
    return math.cast(x, complex128 if x.dtype.real_dtype == float64 else complex64)


class _Circulant(LinearOperator):
    """The last `block_depth` axes of `spectrum` hold the eigenvalues, which are the convolution kernel's transform."""

    block_depth: int

    def __init__(
        self, spectrum: Any, input_output_dtype: Any = complex64, is_non_singular: Hint = None,
        is_self_adjoint: Hint = None, is_positive_definite: Hint = None, is_square: Hint = True,
        name: str | None = None,
    ) -> None:  # fmt: skip
        with name_scope(name, type(self).__name__, [spectrum]):
            self.spectrum = entries(spectrum, "spectrum", self.block_depth)
        if not self.spectrum.dtype.is_complex:
            is_self_adjoint = implied(is_self_adjoint, True, "A real spectrum always makes a self-adjoint operator")
        is_square = implied(is_square, True, "A circulant operator is always square")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(as_dtype(input_output_dtype), [self.spectrum], *hints, name)

    @property
    def block_shape(self) -> TensorShape:
        return self.spectrum.shape[-self.block_depth :]

    def block_shape_tensor(self) -> Tensor:
        return array.shape(self.spectrum)[-self.block_depth :]

    def _shape(self) -> TensorShape:
        return self.spectrum.shape[: -self.block_depth].concatenate([self.block_shape.num_elements()] * 2)

    def _shape_tensor(self) -> Tensor:
        size = math.reduce_prod(self.block_shape_tensor())
        return array.concat([array.shape(self.spectrum)[: -self.block_depth], [size, size]], 0)

    def _fft(self, x: Tensor) -> Tensor:
        return (transforms.fft, transforms.fft2d, transforms.fft3d)[self.block_depth - 1](_as_complex(x))

    def _ifft(self, x: Tensor) -> Tensor:
        return (transforms.ifft, transforms.ifft2d, transforms.ifft3d)[self.block_depth - 1](_as_complex(x))

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        with self._name_scope(name):
            return math.cast(self._ifft(self.spectrum), self.dtype)

    def _filtered(self, combine: Callable[[Tensor, Tensor], Tensor], x: Tensor, adjoint: bool) -> Tensor:
        """Combines the transform of each column with the spectrum."""
        spectrum = array.expand_dims(_as_complex(self.spectrum), -self.block_depth - 1)
        blocks = util.reshape_last(array.matrix_transpose(math.cast(x, spectrum.dtype)), 1, self.block_shape_tensor())
        blocks = self._ifft(combine(self._fft(blocks), math.conj(spectrum) if adjoint else spectrum))
        result = array.matrix_transpose(util.reshape_last(blocks, self.block_depth, [self.range_dimension_tensor()]))
        result.set_shape(util.common_shape([self.batch_shape, x.shape[:-2]]).concatenate(x.shape[-2:]))
        return math.cast(result, self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(math.multiply, adjoint_if(adjoint_arg, x), adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._filtered(math.truediv, adjoint_if(adjoint_arg, rhs), adjoint)

    def _over_block(self, reduce: Callable[..., Tensor], values: Tensor) -> Tensor:
        return math.cast(reduce(values, list(range(-self.block_depth, 0))), self.dtype)

    def _determinant(self) -> Tensor:
        return self._over_block(math.reduce_prod, self.spectrum)

    def _log_abs_determinant(self) -> Tensor:
        return self._over_block(math.reduce_sum, math.log(math.abs(self.spectrum)))

    def _trace(self) -> Tensor:
        return self._over_block(math.reduce_sum, math.real(self.spectrum) if self.is_self_adjoint else self.spectrum)

    def _diag_part(self) -> Tensor:
        size = self.range_dimension_tensor()
        return array.expand_dims(self.trace() / math.cast(size, self.dtype), -1) * array.ones([size], self.dtype)

    def assert_hermitian_spectrum(self, name: str = "assert_hermitian_spectrum") -> Operation:
        """Fails unless the convolution kernel is real."""
        with self._name_scope(name):
            imaginary = math.abs(math.imag(self._ifft(self.spectrum)))
            epsilon = np.finfo(imaginary.dtype.as_numpy_dtype).eps
            noise = math.cast(self.range_dimension_tensor(), imaginary.dtype) * epsilon
            return assertions.assert_less(imaginary, noise, message=f"The spectrum of {self.name} was not Hermitian")

    def _assert_non_singular(self) -> Operation:
        return util.assert_no_entries_with_modulus_zero(self.spectrum, "Singular operator: its spectrum has a zero")

    def _assert_positive_definite(self) -> Operation:
        message = "Not positive definite: the spectrum has a non-positive real part"
        return assertions.assert_positive(math.real(self.spectrum), message=message)

    def _assert_self_adjoint(self) -> Operation:
        return util.assert_zero_imag_part(self.spectrum, "Not self-adjoint: the spectrum has an imaginary part")


class LinearOperatorCirculant(_Circulant):
    block_depth = 1


class LinearOperatorCirculant2D(_Circulant):
    block_depth = 2


class LinearOperatorCirculant3D(_Circulant):
    block_depth = 3


class LinearOperatorToeplitz(LinearOperator):
    """Each diagonal has one value. They come from the first column, and from the rest of the first row."""

    def __init__(
        self, col: Any, row: Any, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = "LinearOperatorToeplitz",
    ) -> None:  # fmt: skip
        with name_scope(name, type(self).__name__, [col, row]):
            self.col, self.row = entries(col, "col", 1), entries(row, "row", 1)
            if not self.col.shape[-1].is_compatible_with(self.row.shape[-1]):
                raise ValueError(f"col and row must make a square matrix, unlike {self.col} and {self.row}")
            # The matrix is the top left quarter of the circulant matrix with this first column.
            first, top = self.col + array.zeros_like(self.row), self.row + array.zeros_like(self.col)
            self._cycle = array.concat([first, array.zeros_like(first[..., :1]), array.reverse(top[..., 1:], [-1])], -1)
        is_square = implied(is_square, True, "A Toeplitz operator is always square")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(self._cycle.dtype, [self.row, self.col], *hints, name)

    def _shape(self) -> TensorShape:
        return square_of(util.common_shape([self.col.shape, self.row.shape]))

    def _shape_tensor(self) -> Tensor:
        return square_of(util.common_shape_tensor(array.shape_n([self.col, self.row])))

    def _to_dense(self) -> Tensor:
        size = self.range_dimension_tensor()
        positions = math.range(size)
        return array.gather(self._cycle, (positions[:, None] - positions) % (2 * size), axis=-1)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = adjoint_if(adjoint_arg, x)
        whole = LinearOperatorCirculant(transforms.fft(_as_complex(self._cycle)), self.dtype)
        padded = array.concat([x, array.zeros_like(x)], -2)
        return whole.matmul(padded, adjoint)[..., : self.range_dimension_tensor(), :]

    def _diag_part(self) -> Tensor:
        return self._cycle[..., :1] * array.ones([self.range_dimension_tensor()], self.dtype)

    def _assert_self_adjoint(self) -> Operation:
        message = f"row and col are not each other's conjugates, so {self.name} is not self-adjoint"
        return assertions.assert_equal(math.conj(self.row), self.col, message=message)
