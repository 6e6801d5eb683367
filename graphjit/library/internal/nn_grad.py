"""TensorFlow's gradient functions by their private names, which programs call from gradients of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Operation, Tensor, build, float32
from graphjit.graph.registry import lookup
from graphjit.ops import array, math, nn


def _of(op_type: str) -> Callable[..., Any]:
    def gradient(op: Operation, *grads: Any) -> Any:
        found = lookup(op_type).gradient(op, *grads)
        return found[0] if len(found) == 1 else found

    return gradient


_ReluGrad, _Relu6Grad, _LeakyReluGrad, _EluGrad, _SeluGrad = map(_of, ("Relu", "Relu6", "LeakyRelu", "Elu", "Selu"))
_SoftplusGrad, _SoftsignGrad, _SoftmaxGrad, _LogSoftmaxGrad = map(
    _of, ("Softplus", "Softsign", "Softmax", "LogSoftmax")
)
_BiasAddGrad, _Conv2DGrad, _Conv3DGrad = map(_of, ("BiasAdd", "Conv2D", "Conv3D"))
_DepthwiseConv2dNativeGrad, _Conv2DBackpropInputGrad = map(_of, ("DepthwiseConv2dNative", "Conv2DBackpropInput"))
_MaxPoolGrad, _AvgPoolGrad, _MaxPool3DGrad, _AvgPool3DGrad = map(_of, ("MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"))
_MaxPoolGradWithArgmax, _LRNGrad, _FusedBatchNormGrad = map(_of, ("MaxPoolWithArgmax", "LRN", "FusedBatchNorm"))


def _BroadcastMul(vec: Any, mat: Any) -> Tensor:
    return array.expand_dims(vec, -1) * mat


def _BatchNormGrad(
    grad_y: Tensor, x: Tensor, scale: Any, pop_mean: Any, pop_var: Any, epsilon: float, data_format: str | bytes,
    is_training: bool = True,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    """The gradients of a fused batch normalisation's input, scale and offset."""
    if is_training:
        pop_mean, pop_var = nn.moments(
            math.cast(x, float32), [0, 1, 2] if data_format in ("NHWC", b"NHWC") else [0, 2, 3]
        )
    settings: dict[str, Any] = {"epsilon": epsilon, "data_format": data_format, "is_training": is_training}
    return build("FusedBatchNormGradV2", grad_y, x, scale, pop_mean, pop_var, **settings)[:3]
