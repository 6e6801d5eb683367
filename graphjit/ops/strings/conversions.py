"""Numbers as text, and bytes as web-safe base 64."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, attr, build, dtypes, op
from graphjit.kernels.cpu import routines
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement

_PRINTABLE = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64, dtypes.bool)


def _formatted(template: bytes, numbers: np.ndarray) -> np.ndarray:
    """One use of `%` writes them all."""
    texts = np.array(((template + b"\n") * len(numbers) % tuple(numbers.tolist())).split(b"\n")[:-1], object)
    if template.startswith(b"%0") and (words := ~np.isfinite(numbers)).any():  # C never puts zeros before a word
        texts[words] = _formatted(b"%" + template[1:].lstrip(b"0"), numbers[words])
    return texts


@op("AsString", "input: T", "output: string", T=attr.Type((*_PRINTABLE, *dtypes.COMPLEX)), precision=attr.Int(-1),
    scientific=attr.Bool(False), shortest=attr.Bool(False), width=attr.Int(-1),
    fill=attr.String(default=""))  # fmt: skip
class AsString(EachElement):
    def results(self, op: Operation, values: np.ndarray, *settings: Any) -> np.ndarray:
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
            return np.array([b"false", b"true"], object)[values.astype(np.intp)]
        letter = "e" if scientific else "g" if shortest else "f" if is_inexact else "d"
        template = (
            f"%{f'{fill}{width}' if width >= 0 else ''}{f'.{precision}' if precision >= 0 else ''}{letter}".encode()
        )
        if dtype.is_complex:
            parts = zip(_formatted(template, values.real), _formatted(template, values.imag))
            return np.fromiter(map(b"(%s,%s)".__mod__, parts), object, len(values))
        return _formatted(template, values)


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
    def results(self, op: Operation, values: np.ndarray, *settings: Any) -> np.ndarray:
        spans, ends = routines.strings.spans_of(values), np.empty(len(values), np.int64)
        room = np.empty(4 * (int(spans["size"].sum()) // 3 + len(spans)), np.uint8)
        routines.base64.encode(spans, routines.base64.DIGITS, op.attrs["pad"], room, ends)
        return routines.strings.strings_ending_at(room, ends)


@op("DecodeBase64", "input: string", "output: string")
class DecodeBase64(EachElement):
    def results(self, op: Operation, values: np.ndarray, *settings: Any) -> np.ndarray:
        spans, ends = routines.strings.spans_of(values), np.empty(len(values), np.int64)
        room = np.empty(int(spans["size"].sum()), np.uint8)
        if (count := routines.base64.decode(spans, routines.base64.VALUES, room, ends)) == len(values):
            return routines.strings.strings_ending_at(room, ends)
        if len(text := values[count]) % 4 == 1:
            raise invalid(f"{text[:80]!r} is not base64, whose length cannot be 1 modulo 4")
        raise invalid(f"{text[:80]!r} is not web-safe base64, which has '-' and '_' for '+' and '/'")


def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Tensor:
    return build("EncodeBase64", input, pad=pad, name=name)


def decode_base64(input: Any, name: str | None = None) -> Tensor:
    return build("DecodeBase64", input, name=name)
