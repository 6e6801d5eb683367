"""`decode_proto` and `encode_proto`: between serialized protocol buffers of any type and tensors of their fields."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import DType, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.ops.resources import invalid
from graphjit.ops.strings.message_fields import Columns

_ATTRS: dict[str, Any] = {
    "message_type": attr.String(),
    "field_names": attr.Strings(),
    "descriptor_source": attr.String(default="local://"),
}


def _columns(op: Operation, dtypes: Sequence[DType]) -> Callable[[], Columns]:
    """The descriptors are read when the op first runs."""
    source, name, fields = (op.attrs[key] for key in ("descriptor_source", "message_type", "field_names"))
    return functools.cache(lambda: Columns(source, name, fields, dtypes))


def _parse(columns: Columns, data: bytes, is_text: bool, sanitize: bool) -> Any:
    from google.protobuf import message, text_format

    try:
        if is_text:
            data = text_format.Parse(data, columns.real()).SerializePartialToString()
        elif sanitize:
            data = columns.real.FromString(data).SerializePartialToString()
        return columns.flat.FromString(data)
    except (message.DecodeError, text_format.ParseError, ValueError, RecursionError) as error:
        cause = f"Unable to parse {'text' if is_text else 'binary'} protobuf: {error}"
        raise errors.DataLossError(None, None, cause) from None


@op("DecodeProtoV2", "bytes: string", "sizes: int32, values: output_types", **_ATTRS, output_types=attr.Types(),
    message_format=attr.String(default="binary"), sanitize=attr.Bool(False))  # fmt: skip
class DecodeProto(OpDef):
    differentiable = False

    sees_outside = True  # its file of descriptors

    def shape(self, op: Operation) -> list[TensorShape]:
        batch, count = op.inputs[0].shape, len(op.attrs["output_types"])
        return [batch.concatenate([count]), *[batch.concatenate([None])] * count]

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        dtypes, form, sanitize = ctx.attr("output_types"), ctx.attr("message_format"), ctx.attr("sanitize")
        ctx.require(form in ("binary", "text"), "format must be one of binary or text, not {}", form)
        columns = _columns(ctx.op, dtypes)

        def decode(serialized: np.ndarray) -> list[np.ndarray]:
            fields = columns().fields
            messages = [_parse(columns(), data, form == "text", sanitize) for data in serialized.flat]
            sizes, results = np.zeros((len(messages), len(fields)), np.int32), []
            for position, field in enumerate(fields):
                rows = [list(getattr(each, field.key))[0 if field.is_repeated else -1 :] for each in messages]
                sizes[:, position] = [len(row) for row in rows]
                values = np.empty((len(rows), sizes[:, position].max(initial=1)), field.dtype)
                values.fill(field.default)
                for target, row in zip(values, rows):
                    target[: len(row)] = np.array(row, field.dtype)
                results.append(values)
            return [array.reshape(*serialized.shape, array.shape[1]) for array in (sizes, *results)]

        results: list[tuple[Any, list[Any]]] = [(dtype.numpy, [*x.shape, None]) for dtype in dtypes]
        return prim.host(ctx.program, decode, [x], [(np.int32, [*x.shape, len(dtypes)]), *results])


@op("EncodeProto", "sizes: int32, values: Tinput_types", "bytes: string", **_ATTRS, Tinput_types=attr.Types())
class EncodeProto(OpDef):
    differentiable = False

    sees_outside = True  # its file of descriptors

    def shape(self, op: Operation) -> TensorShape:
        return functools.reduce(TensorShape.merge_with, [x.shape.with_rank_at_least(1)[:-1] for x in op.inputs])

    def lower(self, ctx: Lowering, sizes: Node, values: list[Node]) -> list[Node]:
        inputs = [sizes, *values]
        ctx.require(all(x.rank for x in inputs), "Invalid value: the sizes and values need at least one axis")
        columns = _columns(ctx.op, [x.dtype.base_dtype for x in ctx.op.inputs[1:]])

        def encode(counts: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
            batch, fields = counts.shape[:-1], columns().fields
            if counts.shape[-1] != len(fields) or any(array.shape[:-1] != batch for array in arrays):
                shapes = [list(array.shape) for array in (counts, *arrays)]
                raise invalid(f"Values must match up to the last dimension, with a size for each; got {shapes}")
            serialized = np.empty(batch, object)
            for index in np.ndindex(batch):
                flat = columns().flat()
                for field, count, array in zip(fields, counts[index], arrays):
                    if not 0 <= count <= array.shape[-1]:
                        raise invalid(f"field {field.name} has {array.shape[-1]} values, but its size is {count}")
                    getattr(flat, field.key).extend(array[index][:count].astype(field.exact_dtype).tolist())
                serialized[index] = flat.SerializeToString()
            return [serialized]

        return prim.host(ctx.program, encode, inputs, [(object, sizes.shape[:-1])])


def decode_proto(
    bytes: Any, message_type: str, field_names: Sequence[str], output_types: Sequence[Any],
    descriptor_source: str = "local://", message_format: str = "binary", sanitize: bool = False,
    name: str | None = None,
) -> Any:  # fmt: skip
    """Gives `sizes`, how many values each field has, and `values`, a tensor for each that is padded with its default.

    `descriptor_source` is the path of a FileDescriptorSet, or "bytes://" and one, or "local://" for TensorFlow's types.
    """
    return build("DecodeProtoV2", bytes, message_type=message_type, field_names=field_names, output_types=output_types,
                 descriptor_source=descriptor_source, message_format=message_format, sanitize=sanitize,
                 name=name)  # fmt: skip


def encode_proto(
    sizes: Any, values: Sequence[Any], field_names: Sequence[str], message_type: str,
    descriptor_source: str = "local://", name: str | None = None,
) -> Tensor:  # fmt: skip
    """The reverse of `decode_proto`."""
    return build("EncodeProto", sizes, values, field_names=field_names, message_type=message_type,
                 descriptor_source=descriptor_source, name=name)  # fmt: skip
