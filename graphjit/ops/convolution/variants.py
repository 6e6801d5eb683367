"""Op types that are others in another form: poolings whose windows are inputs, and convolutions of padded images."""

from __future__ import annotations

import copy
from types import SimpleNamespace
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, NUMBERS, OpDef, Operation, Tensor, TensorShape, attr, build, float32, op, register
from graphjit.graph.registry import lookup
from graphjit.ops import array
from graphjit.ops.array.operands import static_list, static_pairs, static_sizes, total
from graphjit.ops.convolution.geometry import format_attr

_PADDING = attr.String(("SAME", "VALID"))


def _restated(op: Operation, **attrs: Any) -> Any:
    """What the rules of another op type need to know of this op, with the attrs that they expect."""
    return SimpleNamespace(inputs=op.inputs, outputs=op.outputs, attrs={**op.attrs, **attrs})


def _lower_as(op_type: str, ctx: Lowering, *operands: Node, **attrs: Any) -> Node:
    inner = copy.copy(ctx)
    inner.op = _restated(ctx.op, **attrs)
    try:
        return lookup(op_type).lower(inner, *operands)
    except ValueError as error:  # a check that the other type makes when it is built
        raise ctx.fail(str(error)) from None


class MaxPoolV2(OpDef):
    """The last two inputs are `ksize` and `strides`. Each pair of their values gets a plan of its own."""

    def shape(self, op: Operation) -> TensorShape:
        for x in op.inputs[-2:]:
            x.shape.assert_is_compatible_with([4])
        ksize, strides = map(static_list, op.inputs[-2:])
        if ksize is None or strides is None:
            return op.inputs[0].shape.with_rank(4) if self.name == "MaxPoolGradV2" else TensorShape([None] * 4)
        restated = _restated(op, ksize=tuple(ksize), strides=tuple(strides))
        return lookup(self.name.removesuffix("V2")).shape(restated)  # type: ignore[return-value]

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        attrs = {name: op.attrs[name] for name in ("padding", "data_format")}
        if self.name == "MaxPoolV2":
            return [build("MaxPoolGradV2", op.inputs[0], op.outputs[0], grad, *op.inputs[1:], **attrs), None, None]
        x, y, _, *window = op.inputs
        transpose = "MaxPoolGradGradV2" if self.name == "MaxPoolGradV2" else "MaxPoolGradV2"
        return [array.zeros_like(x), array.zeros_like(y), build(transpose, x, y, grad, *window, **attrs), None, None]

    def lower(self, ctx: Lowering, *operands: Node) -> Node:
        ksize, strides = (tuple(prim.static_values(prim.conform(x, [4]))) for x in operands[-2:])
        return _lower_as(self.name.removesuffix("V2"), ctx, *operands[:-2], ksize=ksize, strides=strides)


for _type, _inputs in (
    ("MaxPoolV2", "input: T"),
    ("MaxPoolGradV2", "orig_input: T, orig_output: T, grad: T"),
    ("MaxPoolGradGradV2", "orig_input: T, orig_output: T, grad: T"),
):
    _dtype = attr.Type(NUMBERS) if _type == "MaxPoolGradGradV2" else attr.Type(NUMBERS, default=float32)
    register(MaxPoolV2(), _type, f"{_inputs}, ksize: int32, strides: int32", "output: T",
             T=_dtype, padding=_PADDING, data_format=format_attr(2))  # fmt: skip

_FUSED: dict[str, attr.Attr] = {
    "T": attr.Type(FLOATS), "mode": attr.String(("REFLECT", "SYMMETRIC")), "strides": attr.Ints(), "padding": _PADDING,
}  # fmt: skip


@op("FusedPadConv2D", "input: T, paddings: int32, filter: T", "output: T", **_FUSED)
@op("FusedResizeAndPadConv2D", "input: T, size: int32, paddings: int32, filter: T", "output: T",
    resize_align_corners=attr.Bool(False), **_FUSED)  # fmt: skip
class FusedConv2D(OpDef):
    """TensorFlow's `optimize_for_inference` writes these."""

    def shape(self, op: Operation) -> TensorShape:
        x, *size, paddings, filters = op.inputs
        sizes = x.shape.with_rank(4).as_list()
        if size:
            sizes[1:3] = static_sizes(size[0]).with_rank(2).as_list()
        pairs = static_pairs(paddings, 4)
        padded = [None if pairs is None else total(size, *pairs[k]) for k, size in enumerate(sizes)]
        restated = _restated(op)
        restated.inputs = SimpleNamespace(shape=TensorShape(padded)), filters
        return lookup("Conv2D").shape(restated)  # type: ignore[return-value]

    def lower(self, ctx: Lowering, x: Node, *others: Node) -> Node:
        *size, paddings, filters = others
        if size:
            settings = {"align_corners": ctx.attr("resize_align_corners"), "half_pixel_centers": False}
            x = prim.cast(_lower_as("ResizeBilinear", ctx, x, size[0], **settings), x.dtype)
        return _lower_as("Conv2D", ctx, _lower_as("MirrorPad", ctx, x, paddings), filters, dilations=(1, 1, 1, 1))
