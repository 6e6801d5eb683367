"""Measuring, trimming and cutting strings, and changing their case."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import INDEX, OpDef, Operation, Tensor, TensorShape, attr, broadcast_shape, build, op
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


def _cut(text: Any, start: int, length: int) -> Any:
    if abs(start) > len(text):
        raise invalid(f"pos {start} out of range for string {text[:80]!r}")
    return text[start:] if length < 0 else text[start:][:length]


def _cut_characters(text: bytes, start: int, length: int) -> bytes:
    return encode(_cut(decode(text), start, length))


@op("Substr", "input: string, pos: T, len: T", "output: string", T=attr.Type(INDEX), unit=_UNIT)
class Substr(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        text, start, length = (tensor.shape for tensor in op.inputs)
        return broadcast_shape(text, start.merge_with(length))

    def lower(self, ctx: Lowering, text: Node, start: Node, length: Node) -> list[Node]:
        length = prim.conform(length, start.shape, "pos has shape {}, but len has {}", start.shape, length.shape)
        shape = prim.broadcast_shape(ctx.program, text.shape, start.shape)
        cut = np.frompyfunc(_cut if ctx.attr("unit") == "BYTE" else _cut_characters, 3, 1)
        return prim.host(ctx.program, lambda *arrays: [cut(*arrays)], [text, start, length], [(object, shape)])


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
