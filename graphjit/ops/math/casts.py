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

_FRACTION_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}


@op("Cast", inputs="x: SrcT", outputs="y: DstT", SrcT=attr.Type(ALL), DstT=attr.Type(ALL), Truncate=attr.Bool(False))
class Cast(Foldable):
    folds_for_shapes_only = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Tensor) -> list[Tensor | None]:
        source = op.attrs["SrcT"]
        return [cast(grad, source) if all(x.is_floating or x.is_complex for x in (source, grad.dtype)) else None]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        source, target = ctx.attr("SrcT"), ctx.attr("DstT")
        if source is not target and dtypes.string in (source, target):
            raise ctx.fail("Cast {} to {} is not supported", source.name, target.name, error=errors.UnimplementedError)
        if ctx.attr("Truncate") and all(each.is_floating or each.is_complex for each in (source, target)):
            dropped = _FRACTION_BITS[source.real_dtype.name] - _FRACTION_BITS[target.real_dtype.name]
            if dropped > 0 and source.is_complex:
                x = prim.as_complex(*[_truncated(part, dropped) for part in prim.parts(x)])
            elif dropped > 0:
                x = _truncated(x, dropped)
        return prim.cast(x, ctx.dtype())


def _truncated(x: Node, dropped: int) -> Node:
    """Clears the last bits of each float that is not NaN."""
    bits = prim.bitcast(x, f"u{x.dtype.itemsize}")
    return prim.select(prim.equal(x, x), prim.bitcast(bits >> dropped << dropped, x.dtype), x)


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
to_complex64, to_complex128 = _cast_to(dtypes.complex64, "Complex64"), _cast_to(dtypes.complex128, "Complex128")
to_bfloat16 = _cast_to(dtypes.bfloat16, "BFloat16")
