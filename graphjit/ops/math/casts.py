"""Changes of dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    ALL,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    build,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    dtypes,
    name_scope,
    op,
)
from graphjit.ops.array.operands import Foldable


@op("Cast", inputs="x: SrcT", outputs="y: DstT", SrcT=attr.Type(ALL), DstT=attr.Type(ALL), Truncate=attr.Bool(False))
class Cast(Foldable):
    folds_for_shapes_only = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        source = op.attrs["SrcT"]
        return [cast(grad, source) if source.is_floating and grad.dtype.is_floating else None]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        source, target = ctx.attr("SrcT"), ctx.attr("DstT")
        if source is not target and dtypes.string in (source, target):
            raise ctx.fail("Cast {} to {} is not supported", source.name, target.name, error=errors.UnimplementedError)
        if ctx.attr("Truncate") and source.is_floating and target.is_floating and target.size < source.size:
            raise ctx.fail("casts that truncate instead of rounding are not supported", error=errors.UnimplementedError)
        return prim.cast(x, ctx.dtype())


def values_of(x: Any) -> Tensor:
    """A tensor itself, or the values that IndexedSlices or a sparse tensor stores."""
    return x if isinstance(x, Tensor) else x.values


def with_values(x: Any, values: Tensor) -> Any:
    """The inverse of `values_of`: new values, in the places that x has."""
    return values if isinstance(x, Tensor) else type(x)(values=values, indices=x.indices, dense_shape=x.dense_shape)


def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    """x as another dtype. Floats become integers by truncation, and IndexedSlices stay sparse."""
    dtype = as_dtype(dtype).base_dtype
    if isinstance(x, Tensor) and x.dtype is dtype:
        return x
    with name_scope(name, "Cast", [x]) as scope:
        x = convert_to_tensor_or_indexed_slices(x, name="x")
        if x.dtype.base_dtype is dtype:
            return x
        return with_values(x, build("Cast", values_of(x), DstT=dtype, name=scope))


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """Like `cast`, but values beyond the range of `dtype` become its limits."""
    with name_scope(name, "saturate_cast", [value]) as scope:
        value, dtype = convert_to_tensor(value, name="value"), as_dtype(dtype).base_dtype
        source = value.dtype.base_dtype
        if float(source.min) < float(dtype.min):
            value = build("Maximum", value, convert_to_tensor(_limit(dtype.min, source), source, "min"))
        if float(source.max) > float(dtype.max):
            value = build("Minimum", value, convert_to_tensor(_limit(dtype.max, source), source, "max"))
        return cast(value, dtype, scope)


def _limit(bound: Any, source: dtypes.DType) -> Any:
    return float(bound) if source.is_floating else int(bound)


def _cast_to(dtype: dtypes.DType, label: str) -> Callable[..., Any]:
    def wrapper(x: Any, name: str | None = f"To{label}") -> Any:
        return cast(x, dtype, name)

    wrapper.__name__ = wrapper.__qualname__ = f"to_{label.lower()}"
    return wrapper


to_float, to_double = _cast_to(dtypes.float32, "Float"), _cast_to(dtypes.float64, "Double")
to_int32, to_int64 = _cast_to(dtypes.int32, "Int32"), _cast_to(dtypes.int64, "Int64")
