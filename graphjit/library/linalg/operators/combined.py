"""The operators that join a list of others: by products, along a diagonal, and by Kronecker products."""

from __future__ import annotations

import functools
import itertools
import operator as python
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from graphjit import errors
from graphjit.graph import Operation, Tensor, TensorShape
from graphjit.library.linalg.operators import util
from graphjit.library.linalg.operators.base import Hint, LinearOperator, adjoint_if, implied
from graphjit.ops import array, control, math
from graphjit.ops.control import assertions

_sum = functools.partial(functools.reduce, python.add)
_product = functools.partial(functools.reduce, python.mul)


class _Joined(LinearOperator):
    _JOINT: str  # what stands between the parts' names in the default name
    _INHERITED = 3  # how many of the first hints hold for the whole if they hold for every part

    def __init__(
        self, operators: Iterable[LinearOperator], is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = None, name: str | None = None,
    ) -> None:  # fmt: skip
        assertions.assert_proper_iterable(operators)
        self._operators = parts = list(operators)
        if not parts:
            raise ValueError(f"{type(self).__name__} needs a non-empty list, of >=1 operators")
        if any(part.dtype != parts[0].dtype for part in parts):
            raise TypeError(f"The operators must have the same dtype, unlike {[(x.name, x.dtype) for x in parts]}")
        hints = [is_non_singular, is_self_adjoint, is_positive_definite]
        for position, word in enumerate(["non-singular", "self-adjoint", "positive-definite"][: self._INHERITED]):
            if all(getattr(part, f"is_{word.replace('-', '_')}") for part in parts):
                hints[position] = implied(hints[position], True, f"With {word} parts, the whole is always {word}")
        parents = [parent for part in parts for parent in part.graph_parents]
        name = name or self._JOINT.join(part.name for part in parts)
        super().__init__(parts[0].dtype, parents, hints[0], hints[1], hints[2], is_square, name)

    operators = property(lambda self: self._operators)

    def _sizes(self, rows: Sequence[Any], columns: Sequence[Any]) -> list[Any]:
        """The whole's rows and columns, from those of the parts. All are Dimensions, or all are tensors."""
        raise NotImplementedError

    def _apply(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        """`matmul` or `solve`, through the same method of the parts."""
        raise NotImplementedError

    def _each(self, method: str) -> list[Any]:
        return [getattr(part, method)() for part in self.operators]

    def _shape(self) -> TensorShape:
        sizes = self._sizes([x.range_dimension for x in self.operators], [x.domain_dimension for x in self.operators])
        return util.common_shape(part.batch_shape for part in self.operators).concatenate(sizes)

    def _shape_tensor(self) -> Tensor:
        sizes = self._sizes(self._each("range_dimension_tensor"), self._each("domain_dimension_tensor"))
        return array.concat([util.common_shape_tensor(self._each("batch_shape_tensor")), sizes], 0)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._apply("matmul", adjoint_if(adjoint_arg, x), adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._apply("solve", adjoint_if(adjoint_arg, rhs), adjoint)

    def _determinant(self) -> Tensor:
        return _product(self._each("determinant"))

    def _log_abs_determinant(self) -> Tensor:
        return _sum(self._each("log_abs_determinant"))


class LinearOperatorComposition(_Joined):
    """The matrix product of the operators, in their order."""

    _JOINT, _INHERITED = "_o_", 1

    def _sizes(self, rows: Sequence[Any], columns: Sequence[Any]) -> list[Any]:
        for left, right in itertools.pairwise(self.operators):
            left.domain_dimension.assert_is_compatible_with(right.range_dimension)
        return [rows[0], columns[-1]]

    def _apply(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        for part in self.operators if adjoint == (method == "matmul") else reversed(self.operators):
            x = getattr(part, method)(x, adjoint=adjoint)
        return x


class LinearOperatorBlockDiag(_Joined):
    _JOINT = "_ds_"

    def __init__(
        self, operators: Iterable[LinearOperator], is_non_singular: Hint = None, is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None, is_square: Hint = True, name: str | None = None,
    ) -> None:  # fmt: skip
        super().__init__(operators, is_non_singular, is_self_adjoint, is_positive_definite, True, name)
        if not (is_square and all(part.is_square for part in self.operators)):
            raise ValueError("The blocks of a block diagonal operator must be square matrices")

    def _sizes(self, rows: Sequence[Any], columns: Sequence[Any]) -> list[Any]:
        return [_sum(rows), _sum(columns)]

    def _apply(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        known = [part.domain_dimension.value for part in self.operators]
        blocks = array.split(x, self._each("domain_dimension_tensor") if None in known else known, -2)
        results = [getattr(part, method)(block, adjoint=adjoint) for part, block in zip(self.operators, blocks)]
        return array.concat(util.broadcast_matrix_batch_dims(results), -2)

    def _diag_part(self) -> Tensor:
        columns = [array.expand_dims(diagonal, -1) for diagonal in self._each("diag_part")]
        return array.squeeze(array.concat(util.broadcast_matrix_batch_dims(columns), -2), -1)

    def _assert_non_singular(self) -> Operation:
        return control.group(self._each("assert_non_singular"))

    def _assert_self_adjoint(self) -> Operation:
        return control.group(self._each("assert_self_adjoint"))

    def _assert_positive_definite(self) -> Operation:
        return control.group(self._each("assert_positive_definite"))


class LinearOperatorKronecker(_Joined):
    _JOINT = "_x_"

    def _sizes(self, rows: Sequence[Any], columns: Sequence[Any]) -> list[Any]:
        return [_product(rows), _product(columns)]

    def _apply(self, method: str, x: Tensor, adjoint: bool) -> Tensor:
        # The rows of `x` are one axis for each factor. Each factor acts on the first axis, which then goes to the back.
        result = x
        for part in self.operators:
            size = part.range_dimension_tensor() if adjoint else part.domain_dimension_tensor()
            result = array.matrix_transpose(getattr(part, method)(util.reshape_last(result, 2, [size, -1]), adjoint))
        result = array.matrix_transpose(util.reshape_last(result, 2, [array.shape(x)[-1], -1]))
        sizes = [self.domain_dimension if adjoint else self.range_dimension, x.shape[-1]]
        result.set_shape(util.common_shape([self.batch_shape, x.shape[:-2]]).concatenate(sizes))
        return result

    def _has_square_factors(self) -> bool:
        return all(part.is_square for part in self.operators)

    def _repeated(self, method: str, repeat: Callable[[Tensor, Tensor], Tensor]) -> list[Tensor]:
        """Each factor's eigenvalues occur once for each row of the other factors' product."""
        counts = [self.domain_dimension_tensor() // size for size in self._each("domain_dimension_tensor")]
        return [repeat(value, math.cast(count, value.dtype)) for value, count in zip(self._each(method), counts)]

    def _determinant(self) -> Tensor:
        return _product(self._repeated("determinant", math.pow))

    def _log_abs_determinant(self) -> Tensor:
        return _sum(self._repeated("log_abs_determinant", math.multiply))

    def _diag_part(self) -> Tensor:
        if not self._has_square_factors():
            return super()._diag_part()

        def outer(a: Tensor, b: Tensor) -> Tensor:
            return util.reshape_last(a[..., :, None] * b[..., None, :], 2, [-1])

        diagonal = functools.reduce(outer, self._each("diag_part"))
        diagonal.set_shape(self.shape[:-1])
        return diagonal

    def _assert_of_factors(self, method: str) -> Operation:
        if not self._has_square_factors():
            raise errors.InvalidArgumentError(None, None, f"All Kronecker factors must be square for {method} to hold")
        return control.group(self._each(method))

    def _assert_non_singular(self) -> Operation:
        return self._assert_of_factors("assert_non_singular")

    def _assert_self_adjoint(self) -> Operation:
        return self._assert_of_factors("assert_self_adjoint")
