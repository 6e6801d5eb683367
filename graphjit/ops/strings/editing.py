"""Measuring, trimming and cutting strings, and changing their case."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.graph import INDEX, OpDef, Operation, Tensor, TensorShape, attr, broadcast_shape, build, op
from graphjit.kernels.cpu import routines
from graphjit.ops.host_forms import elementwise
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement, decode, encode

_UNIT = attr.String(["BYTE", "UTF8_CHAR"], default="BYTE")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


@op("StringLength", "input: string", "output: int32", unit=_UNIT)
class StringLength(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], int]:
        return len if op.attrs["unit"] == "BYTE" else lambda text: len(text.translate(None, _CONTINUATION_BYTES))


@op("StringStrip", "input: string", "output: string")
class StringStrip(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], bytes]:
        return bytes.strip


@op("StringLower", "input: string", "output: string", encoding=attr.String(default=""))
@op("StringUpper", "input: string", "output: string", encoding=attr.String(default=""))
class ChangeCase(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], bytes]:
        lower, encoding = self.name == "StringLower", op.attrs["encoding"]
        if not encoding:
            return bytes.lower if lower else bytes.upper
        if encoding != "utf-8":
            raise invalid(f"encoding must be '' or 'utf-8', not {encoding!r}")
        change = str.lower if lower else str.upper
        return lambda text: encode(change(decode(text)))


def _out_of_range(start: int, text: bytes | str) -> Exception:
    return invalid(f"pos {start} out of range for string {text[:80]!r}")


def _cut_bytes(texts: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    shape = np.broadcast_shapes(texts.shape, starts.shape)
    texts, starts, lengths = (np.broadcast_to(x, shape).ravel() for x in (texts, starts, lengths))
    spans = routines.strings.spans_of(texts)
    sizes = spans["size"]
    if (outside := (starts > sizes) | (starts < -sizes)).any():
        raise _out_of_range(starts[outside.argmax()], texts[outside.argmax()])
    starts = np.where(starts < 0, starts + sizes, starts)
    spans["address"] += starts
    spans["size"] = np.where(lengths < 0, sizes - starts, np.minimum(sizes - starts, lengths))
    return routines.strings.strings_of(spans).reshape(shape)


def _cut_characters(data: bytes, start: int, length: int) -> bytes:
    if abs(start) > len(text := decode(data)):
        raise _out_of_range(start, text)
    return encode(text[start:] if length < 0 else text[start:][:length])


@op("Substr", "input: string, pos: T, len: T", "output: string", T=attr.Type(INDEX), unit=_UNIT)
class Substr(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        text, start, length = (tensor.shape for tensor in op.inputs)
        return broadcast_shape(text, start.merge_with(length))

    def lower(self, ctx: Lowering, text: Node, start: Node, length: Node) -> list[Node]:
        length = prim.conform(length, start.shape, "pos has shape {}, but len has {}", start.shape, length.shape)
        shape = prim.broadcast_shape(ctx.program, text.shape, start.shape)
        cut = _cut_bytes if ctx.attr("unit") == "BYTE" else np.frompyfunc(_cut_characters, 3, 1)

        def run(*arrays: np.ndarray) -> list[np.ndarray]:
            return [cut(*arrays)]

        function = run if start.rank else takes_batches(elementwise(run))
        return prim.host(ctx.program, function, [text, start, length], [(object, shape)])


def string_length(input: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    return build("StringLength", input, unit=unit, name=name)


def string_strip(input: Any, name: str | None = None) -> Tensor:
    return build("StringStrip", input, name=name)


def string_lower(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    return build("StringLower", input, encoding=encoding, name=name)


def string_upper(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    return build("StringUpper", input, encoding=encoding, name=name)


def substr(input: Any, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """At most `len` units from `pos` on. A negative `pos` counts from the end, and a negative `len` has no limit."""
    return build("Substr", input, pos, len, unit=unit, name=name)
