"""The convolution op types. Each family has a forward op and two transposes, which are one another's gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, Operation, Tensor, TensorShape, attr, build, register
from graphjit.kernels.symbolic import Dim, equal
from graphjit.ops import array
from graphjit.ops.array.operands import INDEX_TYPE, read_sizes, require_rank, times
from graphjit.ops.convolution.geometry import Windowed, format_attr, widened
from graphjit.ops.convolution.products import Dense, Depthwise
from graphjit.ops.convolution.windows import SlidingWindow


class _Family(NamedTuple):
    forward: str
    to_input: str
    to_filter: str
    spatial: int
    arithmetic: type[Dense] | type[Depthwise]


class _Convolution(Windowed):
    def __init__(self, family: _Family) -> None:
        super().__init__(family.spatial)
        self.family, self.arithmetic = family, family.arithmetic

    def per_axis(self, op: Operation, name: str) -> list[int]:
        values = super().per_axis(op, name)
        # TensorFlow's depthwise ops take dilations and ignore them, so that is how their models were trained.
        return [1] * len(values) if name == "dilations" and self.arithmetic is Depthwise else values

    def forward(self, op: Operation, x: Tensor, filters: Tensor) -> Tensor:
        return build(self.family.forward, x, filters, **self.attrs(op))

    def to_input(self, op: Operation, x: Tensor, filters: Tensor, y: Tensor) -> Tensor:
        return build(self.family.to_input, array.shape(x), filters, y, **self.attrs(op))

    def to_filter(self, op: Operation, x: Tensor, filters: Tensor, y: Tensor) -> Tensor:
        return build(self.family.to_filter, x, array.shape(filters), y, **self.attrs(op))

    def checked_slides(self, ctx: Lowering, image: Sequence[Dim], filters: Sequence[Dim]) -> list[SlidingWindow]:
        for name in ("strides", "dilations"):
            batch, *_, depth = self.per_axis(ctx.op, name)
            ctx.require(batch == depth == 1, "{} must be 1 for the batch and channels, not {}", name, ctx.attr(name))
        given, wanted = image[-1], filters[-2]
        if not prim.assume(ctx.program, equal(given, wanted)):
            given, wanted = (prim.static_size(ctx.program, size) for size in (given, wanted))
            grouped = self.name == "Conv2D" and 0 < wanted < given and given % wanted == 0
            error = errors.UnimplementedError if grouped else errors.InvalidArgumentError
            raise ctx.fail("the input has {} channels, but the filter is for {}", given, wanted, error=error)
        return self.slides(ctx, image, filters[:-2])

    def outputs(
        self, ctx: Lowering, y: Node, batch: Dim, slides: Sequence[SlidingWindow], filters: Sequence[Dim]
    ) -> Node:
        return widened(self.per_window(ctx, y, batch, slides, self.arithmetic.outputs(*filters[-2:])))


def _with_channels(x: Node, channels: Dim) -> Node:
    return widened(prim.conform(x, [*x.shape[:-1], channels]))


class Forward(_Convolution):
    def shape(self, op: Operation) -> TensorShape:
        image = self.static_image(op, op.inputs[0])
        *window, wanted, columns = op.inputs[1].shape.with_rank(self.rank).as_list()
        given = image[-1]
        # Conv2D lets a multiple pass until it runs, where it would stand for groups of channels.
        if None not in (given, wanted) and given != wanted and (self.name != "Conv2D" or not wanted or given % wanted):
            raise ValueError(f"Dimensions must be equal: the input has {given} channels, and the filter {wanted}")
        if self.arithmetic is Depthwise:
            columns = times(given if wanted is None else wanted, columns)
        return self.static_result(op, image, window, columns)

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor]:
        x, filters = op.inputs
        return [self.to_input(op, x, filters, grad), self.to_filter(op, x, filters, grad)]

    def lower(self, ctx: Lowering, x: Node, filters: Node) -> Node:
        x, filters = self.image(ctx, x), widened(require_rank(ctx, filters, self.rank, "the filter"))
        slides = self.checked_slides(ctx, x.shape, filters.shape)
        filters = prim.conform(filters, [*[slide.taps for slide in slides], *filters.shape[-2:]])
        return self.result(ctx, self.arithmetic.forward(_with_channels(x, filters.shape[-2]), filters, slides))


class InputGrad(_Convolution):
    def shape(self, op: Operation) -> TensorShape:
        return self.given_shape(op, op.inputs[0])

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        _, filters, y = op.inputs
        return [None, self.to_filter(op, grad, filters, y), self.forward(op, grad, filters)]

    def lower(self, ctx: Lowering, sizes: Node, filters: Node, y: Node) -> Node:
        image = self.image_sizes(ctx, sizes, "the result's shape")
        slides = self.checked_slides(ctx, image, require_rank(ctx, filters, self.rank, "the filter").shape)
        filters = prim.conform(widened(filters), [*[slide.taps for slide in slides], *filters.shape[-2:]])
        y = self.outputs(ctx, y, image[0], slides, filters.shape)
        return self.result(ctx, self.arithmetic.to_input(y, filters, slides))


class FilterGrad(_Convolution):
    def shape(self, op: Operation) -> TensorShape:
        return self.given_shape(op, op.inputs[1])

    def gradient(self, op: Operation, grad: Tensor) -> list[Any]:
        x, _, y = op.inputs
        return [self.to_input(op, x, grad, y), None, self.forward(op, x, grad)]

    def lower(self, ctx: Lowering, x: Node, sizes: Node, y: Node) -> Node:
        x, filters = self.image(ctx, x), read_sizes(ctx, sizes, "the filter's shape", self.rank)
        slides = self.checked_slides(ctx, x.shape, filters)
        y = self.outputs(ctx, y, x.shape[0], slides, filters)
        return prim.cast(self.arithmetic.to_filter(_with_channels(x, filters[-2]), y, slides, filters[-1]), ctx.dtype())


def _register(forward: str, suffix: str, spatial: int, arithmetic: Any, **own: attr.Attr) -> None:
    family = _Family(
        forward, f"{forward}BackpropInput{suffix}", f"{forward}BackpropFilter{suffix}", spatial, arithmetic
    )
    attrs = {
        "T": attr.Type(FLOATS), "strides": attr.Ints(), "padding": attr.String(("SAME", "VALID")),
        "data_format": format_attr(spatial), "dilations": attr.Ints([1] * (spatial + 2)), **own,
    }  # fmt: skip
    sizes, typed = ("Tshape", {**attrs, "Tshape": INDEX_TYPE}) if spatial == 3 else ("int32", attrs)
    register(Forward(family), forward, "input: T, filter: T", "output: T", **attrs)
    register(
        InputGrad(family), family.to_input, f"input_sizes: {sizes}, filter: T, out_backprop: T", "output: T", **typed
    )
    register(
        FilterGrad(family), family.to_filter, "input: T, filter_sizes: int32, out_backprop: T", "output: T", **attrs
    )


_register(
    "Conv2D", "", 2, Dense,
    padding=attr.String(("SAME", "VALID", "EXPLICIT")), explicit_paddings=attr.Ints(()),
    use_cudnn_on_gpu=attr.Bool(True),
)  # fmt: skip
_register("Conv3D", "V2", 3, Dense)
_register("DepthwiseConv2dNative", "", 2, Depthwise)
