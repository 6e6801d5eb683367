"""Numbers from strings: as raw bytes, as decimal text, and as the fields of CSV records."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.formats.text import encoding_hint
from graphjit.graph import (
    FLOATS,
    INTS,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    dtypes,
    float32,
    float64,
    int32,
    int64,
    op,
    static_value,
    string,
)
from graphjit.util import as_bytes

_NUMBERS = (float32, float64, int32, int64)
CSV_TYPES = (*_NUMBERS, string)
_NOT_IN_INTEGERS = re.compile(rb"[_+]")  # what Python accepts and TensorFlow does not


def _invalid(cause: str) -> Exception:
    return errors.at_op(errors.InvalidArgumentError, None, cause)


def _either(new: Any, old: Any, names: str) -> Any:
    if (new is None) == (old is None):
        raise ValueError(f"Exactly one of {names} must be given")
    return old if new is None else new


def _unequal_sizes(sizes: list[int]) -> str:
    place = next(k for k, size in enumerate(sizes) if size != sizes[0])
    rule = "DecodeRaw requires input strings to all be the same size"
    return f"{rule}, but element {place} has size {sizes[0]} != {sizes[place]}"


@op("DecodeRaw", "bytes: string", "output: out_type",
    out_type=attr.Type((*FLOATS, *INTS, *dtypes.COMPLEX, dtypes.bool)), little_endian=attr.Bool(True))  # fmt: skip
class DecodeRaw(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape.concatenate([None])

    def lower(self, ctx: Lowering, strings: Node) -> list[Node]:
        dtype, little = ctx.dtype(), ctx.attr("little_endian")
        stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("<" if little else ">")

        @takes_batches
        def decode(texts: np.ndarray) -> list[np.ndarray]:
            lengths = sorted(set(map(len, texts.flat))) or [0]
            if len(lengths) > 1:
                raise _invalid(_unequal_sizes(list(map(len, texts.flat))))
            if lengths[0] % dtype.itemsize:
                raise _invalid(
                    f"Input to DecodeRaw has length {lengths[0]} that is not a multiple of {dtype.itemsize}, "
                    f"the size of {dtype}"
                )
            numbers = np.frombuffer(b"".join(texts.flat), stored)
            return [numbers.astype(dtype, copy=False).reshape(*texts.shape, lengths[0] // dtype.itemsize)]

        return prim.host(ctx.program, decode, [strings], [(dtype, [*strings.shape, None])])


@op("DecodePaddedRaw", "input_bytes: string, fixed_length: int32", "output: out_type",
    out_type=attr.Type((*FLOATS, *INTS)), little_endian=attr.Bool(True))  # fmt: skip
class DecodePaddedRaw(OpDef):
    """Like DecodeRaw, after each string has been cut or filled with zeros to `fixed_length` bytes."""

    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        length = static_value(op.inputs[1])
        count = None if length is None or length.ndim or length < 0 else int(length) // op.attrs["out_type"].size
        return op.inputs[0].shape.concatenate([count])

    def lower(self, ctx: Lowering, strings: Node, fixed_length: Node) -> list[Node]:
        dtype = ctx.dtype()
        stored = dtype.newbyteorder("<" if ctx.attr("little_endian") else ">")

        def decode(texts: np.ndarray, length: np.ndarray) -> list[np.ndarray]:
            if length.ndim or length <= 0 or length % dtype.itemsize:
                raise _invalid(f"fixed_length must be a positive multiple of {dtype.itemsize}, not {length}")
            data = b"".join(text[:length].ljust(length, b"\0") for text in texts.flat)
            return [np.frombuffer(data, stored).astype(dtype).reshape(*texts.shape, length // dtype.itemsize)]

        return prim.host(ctx.program, decode, [strings, fixed_length], [(dtype, [*strings.shape, None])])


def decode_raw(
    input_bytes: Any = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: Any = None,
    fixed_length: Any = None,
) -> Tensor:
    """Reads each string as a vector of `out_type`. All must be of one length, or be fitted to `fixed_length`."""
    if out_type is None:
        raise ValueError("decode_raw needs an out_type")
    texts = _either(input_bytes, bytes, "input_bytes and bytes")
    op_type, lengths = ("DecodeRaw", []) if fixed_length is None else ("DecodePaddedRaw", [fixed_length])
    return build(op_type, texts, *lengths, out_type=out_type, little_endian=little_endian, name=name)


def _float(text: bytes) -> float:
    return float.fromhex(text.decode("ascii")) if b"x" in text or b"X" in text else float(text)


def parse_numbers(texts: Sequence[bytes], dtype: np.dtype) -> np.ndarray | None:
    """None if TensorFlow would refuse any of the texts."""
    everything = b"".join(texts)
    try:
        if dtype.kind == "i":
            wide = np.array(list(map(int, texts)), np.int64)  # NumPy 1 would wrap what a narrower type cannot hold
            numbers = wide.astype(dtype)
            return None if _NOT_IN_INTEGERS.search(everything) or (numbers != wide).any() else numbers
        if b"_" in everything or b"y" in everything.lower():  # "infinity" in full is not accepted
            return None
        with np.errstate(over="ignore"):
            return np.array(list(map(_float if b"x" in everything.lower() else float, texts)), dtype)
    except (OverflowError, ValueError):
        return None


def _first_bad(texts: Sequence[bytes], dtype: np.dtype) -> tuple[int, str]:
    position = next(k for k, text in enumerate(texts) if parse_numbers([text], dtype) is None)
    return position, texts[position][:80].decode(errors="replace") + encoding_hint(texts[position])


def _numbers(texts: Sequence[bytes], dtype: np.dtype, what: str) -> np.ndarray:
    """`what` describes one of the texts, given its position."""
    numbers = parse_numbers(texts, dtype)
    if numbers is None:
        position, shown = _first_bad(texts, dtype)
        raise _invalid(f"{what.format(position)} is not a valid {'float' if dtype == np.float32 else dtype}: {shown}")
    return numbers


@op("StringToNumber", "string_tensor: string", "output: out_type", out_type=attr.Type(_NUMBERS, default=float32))
class StringToNumber(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, strings: Node) -> list[Node]:
        dtype = ctx.dtype()

        @takes_batches
        def convert(texts: np.ndarray) -> list[np.ndarray]:
            if (numbers := parse_numbers(list(texts.flat), dtype)) is None:
                shown = _first_bad(list(texts.flat), dtype)[1]
                raise _invalid(f"StringToNumberOp could not correctly convert string: {shown} (to {dtype})")
            return [numbers.reshape(texts.shape)]

        return prim.host(ctx.program, convert, [strings], [(dtype, strings.shape)])


def string_to_number(
    string_tensor: Any = None, out_type: Any = float32, name: str | None = None, input: Any = None
) -> Tensor:
    return build(
        "StringToNumber", _either(string_tensor, input, "string_tensor and input"), out_type=out_type, name=name
    )


class _Splitter:
    """Cuts records into fields. A quoted field may hold anything, with its own quotes doubled."""

    def __init__(self, delimiter: bytes, quoting: bool) -> None:
        self._delimiter, escaped = delimiter, re.escape(delimiter)
        self._quoting = quoting
        forbidden = b'\r\n"' if quoting else b"\r\n"
        self._special = re.compile(b"[%s]" % forbidden)
        quoted = rb'"((?:[^"]|"")*+)"' if quoting else rb"(?!)()"
        self._field = re.compile(rb"(?:%s|([^%s%s]*))(%s|\Z)" % (quoted, forbidden, escaped, escaped))

    def split(self, record: bytes) -> list[bytes]:
        if not self._special.search(record):
            return record.split(self._delimiter) if record else []
        fields, position = [], 0
        while match := self._field.match(record, position):
            fields.append(match[2] if match[1] is None else match[1].replace(b'""', b'"'))
            if not match[3]:
                return fields
            position = match.end()
        shown, hint = record[:80].decode(errors="replace"), encoding_hint(record)
        rule = "Unquoted fields cannot have quotes/CRLFs inside"
        if self._quoting and record[position : position + 1] == b'"':
            rule = "Quoted field has to end with quote followed by a delimiter or the end"
        raise _invalid(f"field {len(fields)} has a stray quote or line break, in {shown!r}{hint}. {rule}")


def csv_column(what: str, texts: Sequence[bytes], default: np.ndarray, not_available: bytes) -> np.ndarray:
    """The values of one field in many records. `what` describes the field, given the position of a record."""
    missing = {b"", not_available}
    gaps = [] if missing.isdisjoint(texts) else [k for k, text in enumerate(texts) if text in missing]
    if default.size > 1:
        raise _invalid(f"There should only be 1 default per field, but {what.format(0)} has {default.size}")
    if gaps and not default.size:
        field, _, record = what.format(gaps[0]).partition(" in ")
        raise _invalid(f"{field} is required but missing in {record}!")
    if default.dtype.hasobject:
        values = np.array(texts, object)
    else:
        values = _numbers([b"0" if x in missing else x for x in texts] if gaps else texts, default.dtype, what)
    if gaps:
        values[gaps] = default.reshape(1)
    return values


@op("DecodeCSV", "records: string, record_defaults: OUT_TYPE", "output: OUT_TYPE",
    OUT_TYPE=attr.Types(CSV_TYPES), field_delim=attr.String(default=","), use_quote_delim=attr.Bool(True),
    na_value=attr.String(default=""), select_cols=attr.Ints(default=()))  # fmt: skip
class DecodeCSV(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        for default in op.inputs[1:]:
            if default.shape.with_rank_at_most(1).num_elements() not in (None, 0, 1):
                raise ValueError(f"A default must have one element or none, but has shape {default.shape}")
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, records: Node, defaults: list[Node]) -> list[Node]:
        delimiter, not_available = (ctx.op.get_attr(name) for name in ("field_delim", "na_value"))
        ctx.require(len(delimiter) == 1, "field_delim must be one character, not {}", repr(delimiter))
        splitter, selected = _Splitter(delimiter, ctx.attr("use_quote_delim")), ctx.attr("select_cols")

        @takes_batches
        def decode(texts: np.ndarray, *fallbacks: np.ndarray) -> list[np.ndarray]:
            rows = list(map(splitter.split, texts.flat))
            if selected:
                rows = [[row[k] for k in selected if 0 <= k < len(row)] for row in rows]
            for number, row in enumerate(rows):
                if len(row) != len(fallbacks):
                    hint = encoding_hint(texts.flat[number]) if texts.flat[number] else " (it is a blank line)"
                    raise _invalid(f"Expect {len(fallbacks)} fields but have {len(row)} in record {number}{hint}")
            columns = list(zip(*rows)) or [()] * len(fallbacks)
            return [
                csv_column(f"Field {k} in record {{}}", *pair, not_available).reshape(texts.shape)
                for k, pair in enumerate(zip(columns, fallbacks))
            ]

        return prim.host(ctx.program, decode, [records, *defaults], [(x.dtype, records.shape) for x in defaults])


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Iterable[int] | None = None,
) -> list[Tensor]:
    """A tensor for each column, of its default's dtype. A column whose default is empty must have every value."""
    if select_cols is not None:
        select_cols = list(select_cols)
        if len(select_cols) != len(record_defaults) or select_cols != sorted(set(select_cols)) or select_cols[0] < 0:
            raise ValueError(f"select_cols must be one rising, non-negative number for each default, not {select_cols}")
    attrs = {"field_delim": as_bytes(field_delim), "use_quote_delim": use_quote_delim, "na_value": na_value}
    return build("DecodeCSV", records, record_defaults, select_cols=select_cols, name=name, **attrs)
