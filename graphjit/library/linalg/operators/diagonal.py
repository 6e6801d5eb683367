"""The diagonal operators. Those with one value along the diagonal take their sizes as arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from graphjit import errors
from graphjit.graph import Operation, Tensor, TensorShape, as_dtype, constant_value, float32, name_scope
from graphjit.library.linalg.operators import util
from graphjit.library.linalg.operators.base import Hint, LinearOperator, adjoint_if, entries, implied
from graphjit.ops import array, control, math
from graphjit.ops.control import assertions


def square_of(shape: Any) -> Any:
    """The shape of the square matrices that have vectors of this shape as their diagonals."""
    return shape.concatenate(shape[-1:]) if isinstance(shape, TensorShape) else array.concat([shape, shape[-1:]], 0)


def always_fails(message: str) -> Callable[[Any], NoReturn]:
    """An `_assert_…` method for a property that no operator of the class has."""

    def fail(self: Any) -> NoReturn:
        raise errors.InvalidArgumentError(None, None, message)

    return fail


class _Diagonal(LinearOperator):
    """`_diag` broadcasts to the diagonal."""

    _diag: Tensor

    def _self_adjoint(self, hint: Hint) -> Hint:
        is_real = not self._diag.dtype.is_complex
        return implied(hint, True, "A real diagonal operator is always self adjoint") if is_real else hint

    def _column(self, adjoint: bool) -> Tensor:
        return array.expand_dims(math.conj(self._diag) if adjoint else self._diag, -1)

    def _checked(self, x: Tensor) -> Tensor:
        return x

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._column(adjoint) * self._checked(adjoint_if(adjoint_arg, x))

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._checked(adjoint_if(adjoint_arg, rhs)) / self._column(adjoint)

    def _to_dense(self) -> Tensor:
        return array.matrix_diag(self.diag_part())

    def _determinant(self) -> Tensor:
        return math.reduce_prod(self.diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return math.cast(math.reduce_sum(math.log(math.abs(self.diag_part())), -1), self.dtype)

    def _assert_non_singular(self) -> Operation:
        message = f"Singular operator: {self.name} was singular, since its diagonal has a zero"
        return util.assert_no_entries_with_modulus_zero(self._diag, message)

    def _assert_positive_definite(self) -> Operation:
        message = f"The diagonal has a non-positive real part, so {self.name} was not positive definite"
        return assertions.assert_positive(math.real(self._diag), message=message)

    def _assert_self_adjoint(self) -> Operation:
        message = f"The diagonal has an imaginary part, so {self.name} was not self-adjoint"
        return util.assert_zero_imag_part(self._diag, message)


class LinearOperatorDiag(_Diagonal):
    def __init__(
        self, diag: Any, is_non_singular: Hint = None, is_self_adjoint: Hint = None, is_positive_definite: Hint = None,
        is_square: Hint = None, name: str | None = "LinearOperatorDiag",
    ) -> None:  # fmt: skip
        with name_scope(name, type(self).__name__, [diag]):
            self._diag = entries(diag, "diag", 1)
        is_square = implied(is_square, True, "A diagonal operator is always square")
        hints = is_non_singular, self._self_adjoint(is_self_adjoint), is_positive_definite, is_square
        super().__init__(self._diag.dtype.base_dtype, [self._diag], *hints, name)

    diag = property(lambda self: self._diag)

    def _shape(self) -> TensorShape:
        return square_of(self._diag.shape)

    def _shape_tensor(self) -> Tensor:
        return square_of(array.shape(self._diag))

    def _diag_part(self) -> Tensor:
        return self._diag


def _sizes(value: Any, name: str, rank: int, check_when_run: bool) -> Tensor:
    """An argument that gives one size, or a vector of them."""
    sizes = util.shape_tensor(value, name)
    if not sizes.dtype.is_integer:
        raise TypeError(f"Argument {name} must be integer, not {sizes.dtype.name}")
    of_rank, not_negative = f"Argument {name} must be a {rank}-D Tensor", f"Argument {name} must be non-negative"
    if sizes.shape.rank not in (None, rank):
        raise ValueError(f"{of_rank}, unlike {sizes}")
    if (known := constant_value(sizes)) is not None:
        if np.any(known < 0):
            raise ValueError(f"{not_negative}, unlike {known}")
    elif check_when_run:
        ranked = assertions.assert_rank(sizes, rank, message=of_rank)
        return control.with_dependencies([ranked, assertions.assert_non_negative(sizes, message=not_negative)], sizes)
    return sizes


class _Uniform(_Diagonal):
    """One value for each matrix of the batch, all along its diagonal."""

    def _set_up(self, value: Tensor, num_rows: Any, num_columns: Any, assert_proper_shapes: bool) -> None:
        self._diag, self._assert_proper_shapes = array.expand_dims(value, -1), assert_proper_shapes
        self._num_rows = self._num_columns = _sizes(num_rows, "num_rows", 0, assert_proper_shapes)
        if num_columns is not None:
            self._num_columns = _sizes(num_columns, "num_columns", 0, assert_proper_shapes)

    def _fill(self, fill: Callable[..., Tensor], batch_shape: Any, dtype: Any, check_when_run: bool) -> Tensor:
        sizes = _sizes([] if batch_shape is None else batch_shape, "batch_shape", 1, check_when_run)
        return fill(sizes, as_dtype(dtype or float32))

    def _shape(self) -> TensorShape:
        return self._diag.shape[:-1].concatenate([constant_value(self._num_rows), constant_value(self._num_columns)])

    def _shape_tensor(self) -> Tensor:
        sizes = math.cast(array.stack([self._num_rows, self._num_columns]), "int32")
        return array.concat([array.shape(self._diag)[:-1], sizes], 0)

    def _checked(self, x: Tensor) -> Tensor:
        if not self._assert_proper_shapes:
            return x
        return control.with_dependencies([util.assert_compatible_matrix_dimensions(self, x)], x)

    def _diag_part(self) -> Tensor:
        return self._diag * array.ones([math.minimum(self._num_rows, self._num_columns)], self.dtype)

    def add_to_tensor(self, mat: Any, name: str = "add_to_tensor") -> Tensor:
        return super().add_to_tensor(mat, name)


class LinearOperatorIdentity(_Uniform):
    def __init__(
        self, num_rows: Any, batch_shape: Any = None, dtype: Any = None, is_non_singular: Hint = True,
        is_self_adjoint: Hint = True, is_positive_definite: Hint = True, is_square: Hint = True,
        assert_proper_shapes: bool = False, name: str | None = "LinearOperatorIdentity",
    ) -> None:  # fmt: skip
        implied(bool(is_non_singular), True, "An identity operator is always non-singular")
        implied(bool(is_self_adjoint), True, "An identity operator is always self adjoint")
        implied(bool(is_positive_definite), True, "An identity operator is always positive-definite")
        implied(bool(is_square), True, "An identity operator is always square")
        with name_scope(name, type(self).__name__):
            ones = self._fill(array.ones, batch_shape, dtype, assert_proper_shapes)
            self._set_up(ones, num_rows, None, assert_proper_shapes)
        super().__init__(ones.dtype, None, True, True, True, True, name)


class LinearOperatorScaledIdentity(_Uniform):
    def __init__(
        self, num_rows: Any, multiplier: Any, is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = True, assert_proper_shapes: bool = False,
        name: str | None = "LinearOperatorScaledIdentity",
    ) -> None:  # fmt: skip
        implied(bool(is_square), True, "A scaled identity operator is always square")
        with name_scope(name, type(self).__name__, [multiplier, num_rows]):
            self._multiplier = entries(multiplier, "multiplier", 0)
            self._set_up(self._multiplier, num_rows, None, assert_proper_shapes)
        hints = is_non_singular, self._self_adjoint(is_self_adjoint), is_positive_definite, True
        super().__init__(self._multiplier.dtype.base_dtype, None, *hints, name)

    multiplier = property(lambda self: self._multiplier)

    def _log_abs_determinant(self) -> Tensor:
        return math.cast(self._num_rows, self.dtype.real_dtype) * math.log(math.abs(self._multiplier))


class LinearOperatorZeros(_Uniform):
    def __init__(
        self, num_rows: Any, num_columns: Any = None, batch_shape: Any = None, dtype: Any = None,
        is_non_singular: Hint = False, is_self_adjoint: Hint = True, is_positive_definite: Hint = False,
        is_square: Hint = True, assert_proper_shapes: bool = False, name: str | None = "LinearOperatorZeros",
    ) -> None:  # fmt: skip
        if is_square:
            implied(bool(is_self_adjoint), True, "A square zero operator is always self adjoint")
        implied(is_non_singular, False, "A zero operator is always singular")
        implied(is_positive_definite, False, "A zero operator is never positive-definite")
        with name_scope(name, type(self).__name__):
            zeros = self._fill(array.zeros, batch_shape, dtype, assert_proper_shapes)
            self._set_up(zeros, num_rows, num_columns, assert_proper_shapes)
        super().__init__(zeros.dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)
        if is_square and not self.domain_dimension.is_compatible_with(self.range_dimension):
            raise ValueError(f"The hint is_square is True, but num_rows and num_columns make the shape {self.shape}")

    def _to_dense(self) -> Tensor:
        return array.zeros(self.shape_tensor(), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = adjoint_if(adjoint_arg, x)
        row = math.reduce_sum(array.zeros_like(x if adjoint else self._checked(x)), -2, keepdims=True)
        column = array.zeros([self._num_columns if adjoint else self._num_rows, 1], self.dtype)
        return row + column + self._column(False)

    _assert_non_singular = always_fails("A zero operator is always non-invertible")
    _assert_positive_definite = always_fails("A zero operator is always non-positive definite")
