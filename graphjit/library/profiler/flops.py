"""Counts an op's floating-point operations from its static shapes, by TensorFlow's conventions.

Published figures were counted so, which is why ops that TensorFlow leaves out, such as BatchMatMul, count nothing.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from graphjit.graph import Operation, Tensor


def _sizes(tensor: Tensor) -> list[int]:
    tensor.shape.assert_is_fully_defined()
    return tensor.shape.as_list()


def _count(tensor: Tensor) -> int:
    return math.prod(_sizes(tensor))


def _window(op: Operation) -> int:
    return math.prod(op.attrs["ksize"])


def _convolution_gradient(op: Operation, images: Tensor, kernel: Tensor) -> int:
    return 2 * _count(images) * _count(kernel) // (_sizes(images)[-1] * math.prod(op.attrs["strides"]))


def _filtering(axes: int) -> Callable[[Operation], int]:
    """A product and a sum for each result, and each place along the first axes of the filter."""
    return lambda op: 2 * _count(op.outputs[0]) * math.prod(_sizes(op.inputs[1])[:axes])


_PER_RESULT = {"Rsqrt": 2, "SquaredDifference": 2, "RsqrtGrad": 4, "Softmax": 5} | dict.fromkeys(
    [
        "Add", "AssignAdd", "AssignSub", "BiasAdd", "Equal", "Greater", "GreaterEqual", "Less", "LessEqual", "Log",
        "Maximum", "Minimum", "Mul", "Neg", "NotEqual", "Pow", "RealDiv", "Reciprocal", "Square", "Sub",
    ],
    1,
)  # fmt: skip
_RULES: dict[str, Callable[[Operation], int]] = {
    "AddN": lambda op: _count(op.inputs[0]) * (len(op.inputs) - 1),
    "L2Loss": lambda op: 3 * _count(op.inputs[0]) - 1,
    "Mean": lambda op: _count(op.inputs[0]),
    "MatMul": lambda op: 2 * _count(op.outputs[0]) * _sizes(op.inputs[0])[0 if op.attrs["transpose_a"] else 1],
    "Conv2D": _filtering(3),
    "Conv3D": _filtering(4),
    "DepthwiseConv2dNative": _filtering(2),
    "Dilation2D": _filtering(2),
    "Conv2DBackpropInput": lambda op: _convolution_gradient(op, op.outputs[0], op.inputs[1]),
    "Conv2DBackpropFilter": lambda op: _convolution_gradient(op, op.inputs[0], op.outputs[0]),
    "AvgPoolGrad": lambda op: 2 * _window(op) * _count(op.inputs[1]),
    "MaxPoolGrad": lambda op: (_window(op) + 1) * _count(op.inputs[1]),
}
_RULES |= dict.fromkeys(["AvgPool", "MaxPool"], lambda op: _window(op) * _count(op.outputs[0]))
_RULES |= dict.fromkeys(
    ["ArgMax", "ArgMin", "BiasAddGrad", "Sum"], lambda op: _count(op.inputs[0]) - _count(op.outputs[0])
)
_ONLY_NHWC = {"AvgPool", "MaxPool", "AvgPoolGrad", "MaxPoolGrad", "Conv2DBackpropInput", "Conv2DBackpropFilter"}


def float_operations(op: Operation) -> int | None:
    """None if the op has arithmetic that cannot be counted, as when a shape is not fully known."""
    if op.type in _ONLY_NHWC and op.get_attr("data_format") != b"NHWC":
        return None
    try:
        if op.type in _PER_RESULT:
            return _PER_RESULT[op.type] * _count(op.outputs[0])
        return _RULES[op.type](op) if op.type in _RULES else 0
    except ValueError:
        return None
