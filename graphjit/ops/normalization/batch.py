"""Batch normalisation of images as one op. Statistics are float32, and one for each channel.

Training reads the images three times (mean, variance, result), and its gradient twice (both sums, result).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    FLOATS,
    UNKNOWN,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    constant,
    convert_to_tensor,
    float16,
    float32,
    op,
    register,
)
from graphjit.kernels import symbolic
from graphjit.ops import array, math, nn
from graphjit.ops.array.operands import require_rank
from graphjit.ops.convolution.geometry import format_attr, widened

_LEAST_EPSILON = 1.001e-5  # TensorFlow raises a smaller one to this, on every device


def _channel_axis(op: Operation) -> int:
    return 1 if op.attrs.get("data_format") == "NCHW" else 3


def _other_axes(op: Operation) -> list[int]:
    return [axis for axis in range(4) if axis != _channel_axis(op)]


def _shapes(op: Operation, image: Tensor, *vectors: Tensor) -> tuple[TensorShape, TensorShape]:
    """Of the images, and of a statistic."""
    sizes, axis = image.shape.with_rank(4).as_list(), _channel_axis(op)
    channels = TensorShape([sizes[axis]])
    for vector in vectors:
        channels = channels.merge_with(vector.shape)
    sizes[axis] = channels[0].value
    return TensorShape(sizes), channels


def _settings(op: Operation) -> dict[str, Any]:
    return {name: op.attrs[name] for name in ("epsilon", "data_format", "is_training")}


class _Channels:
    """Moves between a batch of images and a number for each channel."""

    def __init__(self, ctx: Lowering, x: Node) -> None:
        require_rank(ctx, x, 4, "the input")
        self.size, self.axes = x.shape[_channel_axis(ctx.op)], _other_axes(ctx.op)
        self.count = symbolic.product(x.shape[axis] for axis in self.axes)

    def vector(self, x: Node, what: str) -> Node:
        cause = "{} must have one element for each of {} channels, but has shape {}"
        return prim.conform(x, [self.size], cause, what, self.size, x.shape)

    def spread(self, vector: Node) -> Node:
        return prim.expand_dims(vector, self.axes)

    def total(self, x: Node) -> Node:
        return prim.reduce("add", x, self.axes)


class FusedBatchNorm(OpDef):
    """Gives the result, the mean, the unbiased variance, and for the gradient the mean and the biased variance."""

    def shape(self, op: Operation) -> list[TensorShape]:
        image, channels = _shapes(op, *op.inputs[: 3 if op.attrs["is_training"] else 5])
        return [image, *[channels] * 4, UNKNOWN][: len(self.output_args)]

    def gradient(self, op: Operation, grad: Tensor, *_: Any) -> list[Tensor | None]:
        """Nothing flows back from the statistics, nor to those that were given."""
        x, scale = op.inputs[:2]
        statistics = op.outputs[3:5] if op.attrs["is_training"] else op.inputs[3:]
        op_type = self.name.replace("Norm", "NormGrad")
        return [*build(op_type, grad, x, scale, *statistics, *op.outputs[5:], **_settings(op))[:3], None, None]

    def lower(self, ctx: Lowering, x: Node, scale: Node, offset: Node, mean: Node, variance: Node) -> list[Node]:
        channels, x = _Channels(ctx, x), widened(x)
        scale, offset = channels.vector(scale, "scale"), channels.vector(offset, "offset")
        if ctx.attr("is_training"):
            for given in (mean, variance):
                ctx.require(symbolic.equal(given.size, 0), "in training, the mean and the variance must be empty")
            mean = channels.total(x) / channels.count
            deviations = x - channels.spread(mean)
            squares = channels.total(deviations * deviations)
            variance = squares / channels.count
            unbiased = variance * channels.count / symbolic.maximum(channels.count - 1, 1)
        else:
            mean = channels.vector(mean, "mean")
            variance = unbiased = channels.vector(variance, "variance")
        factor = scale / prim.sqrt(variance + ctx.attr("epsilon"))
        y = (x - channels.spread(mean)) * channels.spread(factor) + channels.spread(offset)
        spare = ctx.constant(0, np.float32)
        return [prim.cast(y, ctx.dtype()), mean, unbiased, mean, variance, spare][: len(self.output_args)]


class FusedBatchNormGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[1].shape.with_rank(4)
        image, channels = _shapes(op, op.inputs[0], *op.inputs[2:5])
        return [image, channels, channels, *[TensorShape([0]) if op.attrs["is_training"] else channels] * 2]

    def gradient(self, op: Operation, of_x: Tensor, of_scale: Tensor, of_offset: Tensor, *_: Any) -> list[Any]:
        """In training the statistics count as functions of x, so the saved ones get no gradient of their own."""
        axes, training = _other_axes(op), op.attrs["is_training"]
        grad, x, of_x = (math.cast(image, float32) for image in (*op.inputs[:2], of_x))
        sizes = [1 if axis in axes else -1 for axis in range(4)]
        scale, mean, variance, of_scale, of_offset = (
            array.reshape(vector, sizes) for vector in (*op.inputs[2:5], of_scale, of_offset)
        )
        if training:
            mean, variance = nn.moments(x, axes, keepdims=True)
        inverse = math.rsqrt(variance + op.attrs["epsilon"])
        unit, factor = (x - mean) * inverse, scale * inverse

        def average(image: Tensor) -> Tensor:
            return math.reduce_mean(image, axes, keepdims=True)

        def projected(image: Tensor) -> Tensor:
            """Times the Jacobian of `unit`, which is symmetric, but for its factor of `inverse`."""
            return image - average(image) - unit * average(image * unit) if training else image

        to_grad = factor * projected(of_x) + of_scale * unit + of_offset
        to_factor, to_unit = of_x * projected(grad), of_scale * grad
        if training:
            to_unit -= factor * (of_x * average(grad * unit) + grad * average(of_x * unit))
        to_x = inverse * projected(to_unit)
        if training:
            to_x -= unit * (factor * inverse * average(to_factor))
        images = [math.cast(image, op.attrs["T"]) for image in (to_grad, to_x)]
        return [*images, math.reduce_sum(to_factor * inverse, axes), *[None] * (len(op.inputs) - 3)]

    def lower(self, ctx: Lowering, grad: Node, x: Node, scale: Node, mean: Node, variance: Node, *_: Node) -> Any:
        channels, grad = _Channels(ctx, x), widened(prim.conform(grad, x.shape))
        inverse = 1 / prim.sqrt(channels.vector(variance, "variance") + ctx.attr("epsilon"))
        deviations = widened(x) - channels.spread(channels.vector(mean, "mean"))
        to_offset, to_scale = channels.total(grad), channels.total(grad * deviations) * inverse
        if ctx.attr("is_training"):
            slope = to_scale * inverse / channels.count
            grad = grad - channels.spread(to_offset / channels.count) - deviations * channels.spread(slope)
        to_x = prim.cast(grad * channels.spread(channels.vector(scale, "scale") * inverse), ctx.dtype())
        spare = prim.zeros(ctx.program, [0 if ctx.attr("is_training") else channels.size], np.float32)
        return [to_x, to_scale, to_offset, spare, spare]


def _register(version: str, reserved: int) -> None:
    """Version 1 has one type for everything. The later ones take float16 images too."""
    kind = "U" if version else "T"
    attrs: dict[str, attr.Attr] = {"T": attr.Type([float16, float32]), kind: attr.Type([float32])}
    attrs |= {"epsilon": attr.Float(1e-4), "data_format": format_attr(2), "is_training": attr.Bool(True)}
    spaces = [f"reserve_space_{number}: {kind}" for number in range(1, reserved + 3)]
    saved, spare = ", ".join(spaces[:reserved]), ", ".join(spaces[reserved:])
    inputs = f"x: T, scale: {kind}, offset: {kind}, mean: {kind}, variance: {kind}"
    outputs = f"y: T, batch_mean: {kind}, batch_variance: {kind}, {saved}"
    register(FusedBatchNorm(), f"FusedBatchNorm{version}", inputs, outputs, **attrs)
    inputs = f"y_backprop: T, x: T, scale: {'float32' if version else 'T'}, {saved}"
    outputs = f"x_backprop: T, scale_backprop: {kind}, offset_backprop: {kind}, {spare}"
    register(FusedBatchNormGrad(), f"FusedBatchNormGrad{version}", inputs, outputs, **attrs)


_register("", 2)
_register("V2", 2)
_register("V3", 3)


@op(
    "BatchNormWithGlobalNormalization", inputs="t: T, m: T, v: T, beta: T, gamma: T", outputs="result: T",
    T=attr.Type(FLOATS), variance_epsilon=attr.Float(), scale_after_normalization=attr.Bool(),
)  # fmt: skip
class BatchNormWithGlobalNormalization(OpDef):
    """No function makes it, but the frozen graphs of 2015 hold it."""

    def shape(self, op: Operation) -> TensorShape:
        return _shapes(op, *op.inputs)[0]

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        x, mean, variance, _, gamma = op.inputs
        settings = {name: op.attrs[name] for name in ("variance_epsilon", "scale_after_normalization")}
        return list(build(f"{self.name}Grad", x, mean, variance, gamma, grad, **settings))

    def lower(self, ctx: Lowering, x: Node, *vectors: Node) -> Node:
        mean, variance, beta, gamma = map(_Channels(ctx, x).vector, vectors, ("m", "v", "beta", "gamma"))
        scale = gamma if ctx.attr("scale_after_normalization") else 1
        return (x - mean) * (scale / prim.sqrt(variance + ctx.attr("variance_epsilon"))) + beta


@op(
    "BatchNormWithGlobalNormalizationGrad", "t: T, m: T, v: T, gamma: T, backprop: T",
    "dx: T, dm: T, dv: T, db: T, dg: T",
    T=attr.Type(FLOATS), variance_epsilon=attr.Float(), scale_after_normalization=attr.Bool(),
)  # fmt: skip
class BatchNormWithGlobalNormalizationGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        image, vector = _shapes(op, *op.inputs[:4])
        return [image, *[vector] * 4]

    def lower(self, ctx: Lowering, x: Node, mean: Node, variance: Node, gamma: Node, grad: Node) -> list[Node]:
        channels, grad, scales = _Channels(ctx, x), prim.conform(grad, x.shape), ctx.attr("scale_after_normalization")
        mean, variance, gamma = map(channels.vector, (mean, variance, gamma), ("m", "v", "gamma"))
        inverse = 1 / prim.sqrt(variance + ctx.attr("variance_epsilon"))
        factor = inverse * gamma if scales else inverse
        total, moment = channels.total(grad), channels.total(grad * (x - mean))
        to_gamma = moment * inverse if scales else prim.zeros(ctx.program, gamma.shape, gamma.dtype)
        return [grad * factor, -total * factor, -0.5 * moment * factor * inverse * inverse, total, to_gamma]


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The normalised images, with their mean and unbiased variance. Unless `is_training`, these two must be given."""
    x, scale, offset = map(convert_to_tensor, (x, scale, offset), [None] * 3, ("input", "scale", "offset"))
    if is_training and (mean is not None or variance is not None):
        raise ValueError("In training, 'mean' and 'variance' come from the batch, so both must be None")
    with x.graph.as_default():
        mean, variance = (constant([]) if given is None else given for given in (mean, variance))
    op_type = "FusedBatchNormV2" if x.dtype.base_dtype is float16 else "FusedBatchNorm"
    settings = {"epsilon": max(epsilon, _LEAST_EPSILON), "data_format": data_format, "is_training": is_training}
    return tuple(build(op_type, x, scale, offset, mean, variance, name=name, **settings)[:3])
