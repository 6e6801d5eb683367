"""The affine map that cells written with `get_variable` are made of. Its variables are in the current scope."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor
from graphjit.library.variables import get_variable
from graphjit.library.variables.initializers import Constant
from graphjit.ops import array, math, nn
from graphjit.util import nest


def _matrices(args: Any) -> list[Any]:
    if args is None or not nest.flatten(args):
        raise ValueError("A linear map needs at least one input")
    return nest.flatten(args)


class Linear:
    """Makes `kernel`, and perhaps `bias`, for inputs like `args`: one matrix, or a list that is joined side by side."""

    def __init__(
        self, args: Any, output_size: Any, build_bias: bool, bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:  # fmt: skip
        matrices = _matrices(args)
        if any(x.shape.rank != 2 or x.shape[1].value is None for x in matrices):
            shapes = ", ".join(str(x.shape) for x in matrices)
            raise ValueError(f"A linear map takes matrices with a known number of columns, but got shapes {shapes}")
        width, dtype = sum(x.shape[1].value for x in matrices), matrices[0].dtype
        self._weights = get_variable("kernel", [width, output_size], dtype, kernel_initializer)
        self._biases = None
        if build_bias:
            initializer = Constant(0.0) if bias_initializer is None else bias_initializer
            self._biases = get_variable("bias", [output_size], dtype, initializer)

    def __call__(self, args: Any) -> Tensor:
        matrices = _matrices(args)
        product = math.matmul(matrices[0] if len(matrices) == 1 else array.concat(matrices, 1), self._weights)
        return product if self._biases is None else nn.bias_add(product, self._biases)


def linear(
    args: Any, output_size: Any, bias: bool, bias_initializer: Any = None, kernel_initializer: Any = None
) -> Tensor:
    return Linear(args, output_size, bias, bias_initializer, kernel_initializer)(args)
