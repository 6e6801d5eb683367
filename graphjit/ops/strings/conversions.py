"""Numbers as text, and bytes as web-safe base 64."""

from __future__ import annotations

import binascii
import math
import re
from collections.abc import Callable
from typing import Any

from graphjit.graph import Operation, Tensor, attr, build, dtypes, op
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement

_PRINTABLE = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64, dtypes.bool)
_TO_WEB_SAFE, _FROM_WEB_SAFE = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")
_BASE64_DIGITS = re.compile(rb"[A-Za-z0-9_-]*")


@op("AsString", "input: T", "output: string", T=attr.Type((*_PRINTABLE, *dtypes.COMPLEX)), precision=attr.Int(-1),
    scientific=attr.Bool(False), shortest=attr.Bool(False), width=attr.Int(-1),
    fill=attr.String(default=""))  # fmt: skip
class AsString(EachElement):
    def function(self, op: Operation) -> Callable[[Any], bytes]:
        names = "T", "precision", "scientific", "shortest", "width", "fill"
        dtype, precision, scientific, shortest, width, fill = (op.attrs[name] for name in names)
        is_inexact = dtype.is_floating or dtype.is_complex
        if not is_inexact and (precision >= 0 or scientific or shortest):
            setting = "precision" if precision >= 0 else "scientific and shortest"
            raise invalid(f"{setting} not supported for {dtype.name}, but only for floats")
        if scientific and shortest:
            raise invalid("Cannot select both scientific and shortest notation")
        if fill not in ("", "0", " ", "+", "-", "#"):
            raise invalid(f"fill must be one of printf's flags '0', ' ', '+', '-' and '#', not {fill!r}")
        if dtype is dtypes.bool:
            return lambda truth: b"true" if truth else b"false"
        letter = "e" if scientific else "g" if shortest else "f" if is_inexact else "d"
        template = (
            f"%{f'{fill}{width}' if width >= 0 else ''}{f'.{precision}' if precision >= 0 else ''}{letter}".encode()
        )
        unfilled = template.replace(b"%0", b"%")  # C never puts zeros before a word

        def text(number: float) -> bytes:
            return (template if math.isfinite(number) else unfilled) % number

        return (lambda z: b"(%s,%s)" % (text(z.real), text(z.imag))) if dtype.is_complex else text


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Each number as printf writes it."""
    style = {"precision": precision, "scientific": scientific, "shortest": shortest, "width": width, "fill": fill}
    return build("AsString", input, name=name, **style)


@op("EncodeBase64", "input: string", "output: string", pad=attr.Bool(False))
class EncodeBase64(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], bytes]:
        unwanted = b"\n" if op.attrs["pad"] else b"=\n"
        return lambda data: binascii.b2a_base64(data).translate(_TO_WEB_SAFE, unwanted)


def _from_base64(text: bytes) -> bytes:
    digits = text if len(text) % 4 else text.removesuffix(b"=").removesuffix(b"=")
    if len(digits) % 4 == 1:
        raise invalid(f"{text[:80]!r} is not base64, whose length cannot be 1 modulo 4")
    if not _BASE64_DIGITS.fullmatch(digits):
        raise invalid(f"{text[:80]!r} is not web-safe base64, which has '-' and '_' for '+' and '/'")
    return binascii.a2b_base64(digits.translate(_FROM_WEB_SAFE) + b"==")


@op("DecodeBase64", "input: string", "output: string")
class DecodeBase64(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], bytes]:
        return _from_base64


def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Tensor:
    return build("EncodeBase64", input, pad=pad, name=name)


def decode_base64(input: Any, name: str | None = None) -> Tensor:
    return build("DecodeBase64", input, name=name)
