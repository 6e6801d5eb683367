"""Local response normalisation: `x / (bias + alpha * the sum of squares of nearby channels) ** beta`."""

from __future__ import annotations

from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, float16, float32, op
from graphjit.kernels import symbolic
from graphjit.ops.array.operands import require_rank
from graphjit.ops.convolution.geometry import widened

_ATTRS: dict[str, attr.Attr] = {
    "depth_radius": attr.Int(5), "bias": attr.Float(1), "alpha": attr.Float(1), "beta": attr.Float(0.5),
    "T": attr.Type([float16, float32], default=float32),
}  # fmt: skip


def _nearby_sum(ctx: Lowering, x: Node) -> Node:
    ctx.require(ctx.attr("depth_radius") >= 0, "depth_radius must not be negative")
    *pixels, channels = x.shape
    radius = symbolic.minimum(ctx.attr("depth_radius"), channels)
    padded = prim.pad(x, [(0, 0)] * 3 + [(radius, radius)])
    windows = prim.view(padded, [*pixels, 2 * radius + 1, channels], lambda *i: [*i[:3], i[3] + i[4]])
    return prim.reduce("add", windows, [3])


def _norm_and_factor(ctx: Lowering, x: Node) -> tuple[Node, Node]:
    require_rank(ctx, x, 4, "the input")
    norm, beta = _nearby_sum(ctx, x * x) * ctx.attr("alpha") + ctx.attr("bias"), ctx.attr("beta")
    if beta not in (0.5, 0.75):  # the usual two need no logarithm
        return norm, prim.power(norm, -beta)
    root = 1 / prim.sqrt(norm)
    return norm, root if beta == 0.5 else root * prim.sqrt(root)


@op("LRN", inputs="input: T", outputs="output: T", **_ATTRS)
class LRN(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.with_rank(4)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        return [build("LRNGrad", grad, op.inputs[0], op.outputs[0], **{name: op.attrs[name] for name in _ATTRS})]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        x = widened(x)
        return prim.cast(x * _norm_and_factor(ctx, x)[1], ctx.dtype())


@op("LRNGrad", inputs="input_grads: T, input_image: T, output_image: T", outputs="output: T", **_ATTRS)
class LRNGrad(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        grad, x, y = op.inputs
        return grad.shape.with_rank(4).merge_with(x.shape).merge_with(y.shape)

    def lower(self, ctx: Lowering, grad: Node, x: Node, y: Node) -> Node:
        grad, x, y = (widened(prim.conform(image, x.shape)) for image in (grad, x, y))
        norm, factor = _norm_and_factor(ctx, x)
        through_norm = x * _nearby_sum(ctx, grad * y / norm) * (2 * ctx.attr("alpha") * ctx.attr("beta"))
        return prim.cast(grad * factor - through_norm, ctx.dtype())


def local_response_normalization(
    input: Any, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5, name: str | None = None
) -> Tensor:
    """Divides each channel by a power of the squares of those up to `depth_radius` away."""
    return build("LRN", input, depth_radius=depth_radius, bias=bias, alpha=alpha, beta=beta, name=name)
