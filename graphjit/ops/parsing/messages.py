"""Strings that hold something else: a tensor as a TensorProto, compressed data, and an Example as JSON."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.formats import limits, protos, records, tensors
from graphjit.formats.checkpoint.table import varint
from graphjit.graph import ALL, SCALAR, OpDef, Operation, Tensor, TensorShape, as_dtype, attr, build, op, string
from graphjit.ops.resources import invalid

_TELLING_BYTES = 8  # at the start of a TensorProto: its dtype, its rank and its first size


def tensor_bytes(array: np.ndarray, packs_strings: bool = False) -> bytes:
    """A serialized TensorProto with the values as one block. That of strings starts with their lengths."""
    message = protos.TensorProto(dtype=as_dtype(array.dtype).as_datatype_enum)
    tensors.write_shape(TensorShape(array.shape), message.tensor_shape)
    if array.nbytes >= tensors.MESSAGE_LIMIT:
        raise invalid(f"a tensor of shape {list(array.shape)} is larger than the 2GB that a message can hold")
    if not array.dtype.hasobject:
        message.tensor_content = array.tobytes()
    elif packs_strings:
        message.tensor_content = b"".join([*[varint(len(text)) for text in array.flat], *array.flat])
    else:
        message.string_val.extend(array.flat)
    return message.SerializeToString()


def runs_as_bytes(array: np.ndarray, bounds: Sequence[int]) -> list[bytes]:
    """`tensor_bytes` of each run of rows. Numbers follow a header that is the same for all runs of one length."""
    runs = list(zip(bounds, bounds[1:]))
    if array.dtype.hasobject:
        return [tensor_bytes(array[start:stop], packs_strings=True) for start, stop in runs]
    data, width = array.tobytes(), math.prod(array.shape[1:]) * array.itemsize
    samples = {length: tensor_bytes(array[:length]) for length in {stop - start for start, stop in runs}}
    headers = {length: sample[: len(sample) - length * width] for length, sample in samples.items()}
    return [headers[stop - start] + data[start * width : stop * width] for start, stop in runs]


def _unpacked(content: bytes, count: int) -> list[bytes]:
    lengths: list[int] = []
    position = length = shift = 0
    while len(lengths) < count and position < len(content) and shift < 64:
        length, shift, position = length | (content[position] & 0x7F) << shift, shift + 7, position + 1
        if content[position - 1] < 0x80:
            lengths.append(length)
            length = shift = 0
    if len(lengths) < count or position + sum(lengths) != len(content):
        raise ValueError(f"{len(content)} bytes do not make {count} strings")
    return [content[position : (position := position + size)] for size in lengths]


def tensor_from_bytes(data: bytes, what: str) -> np.ndarray:
    from google.protobuf.message import DecodeError

    try:
        message = protos.TensorProto.FromString(data)
        if as_dtype(message.dtype) is string and message.tensor_content:
            sizes = tensors.read_shape(message.tensor_shape)
            sizes.assert_is_fully_defined()
            return np.array(_unpacked(message.tensor_content, math.prod(sizes.as_list())), object).reshape(
                sizes.as_list()
            )
        array = tensors.read_tensor(message)
        if array.nbytes > max(limits.MOST_PADDING, 16 * len(data)):
            raise ValueError(f"so few values cannot fill a tensor of shape {list(array.shape)}")
    except (DecodeError, TypeError, ValueError) as error:
        shown = data[:40].decode(errors="backslashreplace")
        raise invalid(f"Could not parse {what} as TensorProto: {shown!r} ({error})") from None
    return array


def tensors_from_bytes(items: Sequence[bytes], what: Callable[[int], str]) -> list[np.ndarray]:
    """`tensor_from_bytes` of each. One that has the size and the header of an earlier one is not parsed."""
    arrays: list[np.ndarray] = []
    known: dict[tuple[int, bytes], tuple[bytes, np.ndarray]] = {}
    for place, data in enumerate(items):
        key = len(data), data[:_TELLING_BYTES]
        if (found := known.get(key)) and data.startswith(found[0]):
            arrays.append(np.ndarray(found[1].shape, found[1].dtype, data, len(found[0])))
            continue
        arrays.append(array := tensor_from_bytes(data, what(place)))
        if array.dtype.kind in "iufc" and array.nbytes < len(data) and tensor_bytes(array) == data:
            known[key] = data[: len(data) - array.nbytes], array
    return arrays


@op("SerializeTensor", "tensor: T", "serialized: string", T=attr.Type(ALL))
class SerializeTensor(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        return prim.host(ctx.program, lambda array: [tensor_bytes(array)], [x], [(object, [])])


@op("ParseTensor", "serialized: string", "output: out_type", out_type=attr.Type(ALL))
class ParseTensor(OpDef):
    differentiable = False

    def lower(self, ctx: Lowering, serialized: Node) -> list[Node]:
        ctx.require(serialized.rank == 0, "Expected `serialized` to be a scalar, got shape: {}", serialized.shape)
        wanted = ctx.attr("out_type")

        def parse(data: np.ndarray) -> list[np.ndarray]:
            array = tensor_from_bytes(data.item(), "`serialized`")
            if (found := as_dtype(array.dtype)) is not wanted:
                raise invalid(f"Type mismatch between parsed tensor ({found.name}) and dtype ({wanted.name})")
            return [np.array(array)]

        ranks = [ctx.op.outputs[0].shape.rank]
        return prim.host(ctx.program, parse, [serialized], [(wanted.numpy, None)], likely_ranks=ranks)


class _Recoding(OpDef):
    """Subclasses say what becomes of each string."""

    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, strings: Node) -> list[Node]:
        op = ctx.op

        @takes_batches
        def recode(texts: np.ndarray) -> list[np.ndarray]:
            return [np.array([self.recoded(op, text) for text in texts.flat], object).reshape(texts.shape)]

        return prim.host(ctx.program, recode, [strings], [(object, strings.shape)])

    def recoded(self, op: Operation, text: bytes) -> bytes:
        raise NotImplementedError


@op("DecodeCompressed", "bytes: string", "output: string", compression_type=attr.String(default=""))
class DecodeCompressed(_Recoding):
    def recoded(self, op: Operation, text: bytes) -> bytes:
        kind, most = op.attrs["compression_type"], limits.most_inflated(len(text))
        if kind not in ("", "ZLIB", "GZIP"):
            raise invalid(f"compression_type must be '', 'GZIP' or 'ZLIB', not {kind!r}")
        try:
            return records.inflate(text, kind, most) if kind else text
        except zlib.error as error:
            raise errors.DataLossError(None, None, f"a string is not whole {kind} data: {error}") from None


@op("DecodeJSONExample", "json_examples: string", "binary_examples: string")
class DecodeJSONExample(_Recoding):
    def recoded(self, op: Operation, text: bytes) -> bytes:
        from google.protobuf import json_format

        try:
            return json_format.Parse(text, protos.Example()).SerializeToString(deterministic=True)
        except (json_format.ParseError, RecursionError, TypeError, ValueError) as error:
            raise invalid(f"Error while parsing JSON: {error}") from None


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    return build("SerializeTensor", tensor, name=name)


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The inverse of `serialize_tensor`. The static shape of the result is not known."""
    return build("ParseTensor", serialized, out_type=out_type, name=name)


def decode_compressed(bytes: Any, compression_type: str = "", name: str | None = None) -> Tensor:
    return build("DecodeCompressed", bytes, compression_type=compression_type, name=name)


def decode_json_example(json_examples: Any, name: str | None = None) -> Tensor:
    """From Examples in the JSON form of protocol buffers to serialized ones."""
    return build("DecodeJSONExample", json_examples, name=name)
