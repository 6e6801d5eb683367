"""Which inputs of a convolution each output depends on."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np


def conv_output_shape(
    input_shape: Sequence[int], kernel_shape: Sequence[int], strides: Sequence[int], padding: str
) -> tuple[int, ...]:
    extents = kernel_shape if padding == "valid" else [1] * len(kernel_shape)
    return tuple(size and (size - extent) // stride + 1 for size, extent, stride in zip(input_shape, extents, strides))


def conv_connected_inputs(
    input_shape: Sequence[int], kernel_shape: Sequence[int], output_position: Sequence[int], strides: Sequence[int],
    padding: str,
) -> list[range]:  # fmt: skip
    """For each axis, the inputs that an output depends on. With "same" padding, the window is centred on it."""
    starts = [
        place * stride - (0 if padding == "valid" else extent // 2)
        for place, stride, extent in zip(output_position, strides, kernel_shape)
    ]
    return [
        range(max(start, 0), min(start + extent, size))
        for start, extent, size in zip(starts, kernel_shape, input_shape)
    ]


def conv_kernel_mask(input_shape: Sequence[int], kernel_shape: Any, strides: Any, padding: str) -> np.ndarray:
    """Of the shape `input_shape + output_shape`: whether a convolution connects that input to that output."""
    if padding not in ("same", "valid"):
        raise NotImplementedError(f"Padding type {padding} is not supported, only 'same' and 'valid'")
    kernel_shape, strides = ((x,) * len(input_shape) if isinstance(x, int) else x for x in (kernel_shape, strides))
    if not len(input_shape) == len(kernel_shape) == len(strides):
        raise ValueError(f"The input {input_shape}, kernel {kernel_shape} and strides {strides} differ in rank")
    output_shape = conv_output_shape(input_shape, kernel_shape, strides, padding)
    mask = np.zeros((*input_shape, *output_shape), bool)
    for position in itertools.product(*map(range, output_shape)):
        window = conv_connected_inputs(input_shape, kernel_shape, position, strides, padding)
        mask[np.ix_(*window, *([place] for place in position))] = True
    return mask
