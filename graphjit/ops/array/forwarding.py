"""Placeholders, and the ops whose output is their input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, as_shape, attr, build, constant_value, op


@op("Placeholder", outputs="output: dtype", dtype=attr.Type(), shape=attr.Shape(default=None))
@op("PlaceholderV2", outputs="output: dtype", dtype=attr.Type(), shape=attr.Shape())
class Placeholder(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return op.attrs["shape"]

    def lower(self, ctx: Lowering) -> Node:
        # People search for this message, so it spells dtypes and shapes as TensorFlow's does.
        shape = f" and shape [{','.join(map(str, ctx.attr('shape')))}]" if ctx.attr("shape").rank else ""
        dtype = {"float16": "half", "float32": "float", "float64": "double"}.get(name := ctx.attr("dtype").name, name)
        cause = "You must feed a value for placeholder tensor '{}' with dtype {}{}"
        raise ctx.fail(cause, ctx.op.name, dtype, shape)


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value each run must feed."""
    return build("Placeholder", name=name, dtype=dtype, shape=shape)


@op("PlaceholderWithDefault", "input: dtype", "output: dtype", dtype=attr.Type(), shape=attr.Shape())
class PlaceholderWithDefault(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_is_compatible_with(op.attrs["shape"])
        return op.attrs["shape"]

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [grad]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        return x


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """A tensor that is `input` in the runs that do not feed it."""
    return build("PlaceholderWithDefault", input, name=name, shape=shape)


class _Forwarding(OpDef):
    keeps_refs = True
    folds_for_shapes_only = True

    def shape(self, op: Operation) -> list[TensorShape]:
        return [tensor.shape for tensor in op.inputs]

    def constant(self, op: Operation) -> Any:
        return [constant_value(tensor) for tensor in op.inputs]

    def lower(self, ctx: Lowering, x: Any) -> Any:
        return x


@op("Identity", "input: T", "output: T", T=attr.Type())
@op("RefIdentity", "input: Ref(T)", "output: Ref(T)", T=attr.Type())
@op("IdentityN", "input: T", "output: T", T=attr.Types())
class Identity(_Forwarding):
    def gradient(self, op: Operation, *grads: Any) -> list[Any]:
        return list(grads)


def identity(input: Any, name: str | None = None) -> Tensor:
    """The same value under another name. Of a ref variable it is an alias, which is read when its consumer runs."""
    return build("Identity", input, name=name)


def identity_n(input: Sequence[Any], name: str | None = None) -> list[Tensor]:
    return build("IdentityN", input, name=name)


@op("Snapshot", "input: T", "output: T", T=attr.Type())
@op("GuaranteeConst", "input: T", "output: T", T=attr.Type())
class Snapshot(_Forwarding):
    keeps_refs = False


def snapshot(input: Any, name: str | None = None) -> Tensor:
    """The value that `input` has now, whatever is assigned to it later in the run."""
    return build("Snapshot", input, name=name)


def guarantee_const(input: Any, name: str | None = None) -> Tensor:
    return build("GuaranteeConst", input, name=name)


@op("StopGradient", "input: T", "output: T", T=attr.Type())
class StopGradient(_Forwarding):
    differentiable = False


def stop_gradient(input: Any, name: str | None = None) -> Tensor:
    """The same value, which gradients treat as a constant."""
    return build("StopGradient", input, name=name)


@op("PreventGradient", "input: T", "output: T", T=attr.Type(), message=attr.String(default=""))
class PreventGradient(_Forwarding):
    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        raise LookupError(f"Gradient explicitly disabled at '{op.name}': {op.attrs['message']}")


def prevent_gradient(input: Any, message: str = "", name: str | None = None) -> Tensor:
    """The same value. Asking for a gradient through it is a LookupError."""
    return build("PreventGradient", input, name=name, message=message)


@op("EnsureShape", "input: T", "output: T", shape=attr.Shape(), T=attr.Type())
class EnsureShape(Identity):
    keeps_refs = False

    def shape(self, op: Operation) -> list[TensorShape]:
        return [op.inputs[0].shape.merge_with(op.attrs["shape"])]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        wanted = ctx.attr("shape")
        if wanted.sizes is None:
            return x
        cause = "a tensor of shape {} is not compatible with expected shape {}"
        ctx.require(x.rank == wanted.rank, cause, x.shape, wanted)
        sizes = [actual if size is None else size for actual, size in zip(x.shape, wanted.sizes)]
        return prim.conform(x, sizes, cause, x.shape, wanted)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    """`x` with a more precise static shape, which each run checks."""
    return build("EnsureShape", x, name=name, shape=as_shape(shape))
