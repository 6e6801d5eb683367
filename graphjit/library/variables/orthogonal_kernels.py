"""Initializers for convolutions that keep the norm of their input, from Xiao et al. (2018).

A kernel's shape is its window, its input channels, and at least as many output channels.
"""

from __future__ import annotations

from typing import Any

from graphjit.graph import DType, Tensor, float32
from graphjit.library.variables.initializers import _BuiltIn, _float_dtype, random_rotation
from graphjit.ops import array, math, random


class ConvolutionOrthogonal(_BuiltIn):
    _window_ranks: tuple[int, ...] = (1, 2, 3)

    def __init__(self, gain: Any = 1.0, seed: int | None = None, dtype: Any = float32) -> None:
        self.gain, self.seed, self.dtype = gain, seed, _float_dtype(dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        sizes = [int(size) for size in shape]
        if len(sizes) - 2 not in self._window_ranks or sizes[-2] > sizes[-1]:
            rule = f"a window of {' or '.join(map(str, self._window_ranks))} axes, and no more inputs than outputs"
            raise ValueError(f"{type(self).__name__} needs a kernel with {rule}, but the shape is {sizes}")
        return self._kernel(sizes[:-2], sizes[-2], sizes[-1], dtype) * math.cast(self.gain, dtype)

    def _next_seed(self) -> int | None:
        seed = self.seed
        self.seed = seed and seed + 1
        return seed

    def _projection(self, size: int, dtype: DType) -> Tensor:
        """Onto a random subspace of about half the dimensions."""
        basis = random_rotation(size, size, dtype, self._next_seed())
        basis *= math.cast(random.random_normal([size], seed=self._next_seed()) > 0, dtype)
        return math.matmul(basis, basis, transpose_b=True)

    def _kernel(self, window: list[int], inputs: int, outputs: int, dtype: DType) -> Tensor:
        """Each factor `P + (1 - P) z`, for a projection P and a shift z along an axis, keeps the norm."""
        if len(set(window)) > 1:
            raise ValueError(f"The sizes of the window must be equal, but are {window}")
        kernel = random_rotation(outputs, outputs, dtype, self._next_seed())[:inputs]
        kernel = array.reshape(kernel, [*[1] * len(window), inputs, outputs])
        for axis in list(range(len(window))) * (window[0] - 1):
            kept = math.tensordot(kernel, self._projection(outputs, dtype), 1)
            kept = kernel - kept if len(window) == 3 else kept  # as TensorFlow does, for the same seeded values
            late, early = ([pair if k == axis else [0, 0] for k in range(len(window) + 2)] for pair in ([1, 0], [0, 1]))
            kernel = array.pad(kept, early) + array.pad(kernel - kept, late)
        return kernel


class ConvolutionOrthogonal1D(ConvolutionOrthogonal):
    _window_ranks = (1,)


class ConvolutionOrthogonal2D(ConvolutionOrthogonal):
    _window_ranks = (2,)


class ConvolutionOrthogonal3D(ConvolutionOrthogonal):
    _window_ranks = (3,)


class ConvolutionDeltaOrthogonal(ConvolutionOrthogonal):
    """An orthogonal matrix at the centre of the window, and zeros around it."""

    def _kernel(self, window: list[int], inputs: int, outputs: int, dtype: DType) -> Tensor:
        centre = random_rotation(outputs, outputs, dtype, self.seed)[:inputs]
        margins = [[(size - 1) // 2, size // 2] for size in window]
        return array.pad(array.reshape(centre, [*[1] * len(window), inputs, outputs]), [*margins, [0, 0], [0, 0]])


convolutional_delta_orthogonal = ConvolutionDeltaOrthogonal
convolutional_orthogonal_1d = ConvolutionOrthogonal1D
convolutional_orthogonal_2d = ConvolutionOrthogonal2D
convolutional_orthogonal_3d = ConvolutionOrthogonal3D
