"""Numbers from strings: as raw bytes, as decimal text, and as the fields of CSV records."""

from __future__ import annotations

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
from graphjit.kernels.cpu import routines
from graphjit.ops.host_forms import elementwise
from graphjit.util import as_bytes

_NUMBERS = (float32, float64, int32, int64)
CSV_TYPES = (*_NUMBERS, string)
_FILLER = np.frombuffer(b"0", np.uint8)  # it stands in for a missing field until the default replaces it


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


def _unusual_float(text: bytes) -> float:
    """One that the routine leaves. Raises ValueError or OverflowError if TensorFlow would refuse it."""
    if b"_" in text or b"y" in text.lower():  # "infinity" in full is not accepted
        raise ValueError(text)
    return float.fromhex(text.decode("ascii")) if b"x" in text.lower() else float(text)


def _read_numbers(spans: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, int | None]:
    """The numbers, and the position of the first text that is none."""
    numbers, unread = np.empty(len(spans), dtype), np.empty(len(spans), bool)
    if dtype.kind == "i":
        return numbers, int(unread.argmax()) if routines.numbers.read_integers(spans, numbers, unread) else None
    if routines.numbers.read_floats(spans, numbers, unread, routines.numbers.powers_of_ten()):
        with np.errstate(over="ignore"):
            for place, text in zip(np.flatnonzero(unread).tolist(), routines.strings.strings_of(spans[unread])):
                try:
                    numbers[place] = _unusual_float(text)
                except (OverflowError, ValueError):
                    return numbers, place
    return numbers, None


def parse_numbers(texts: Sequence[bytes], dtype: np.dtype) -> np.ndarray | None:
    """None if TensorFlow would refuse any of the texts."""
    numbers, bad = _read_numbers(routines.strings.spans_of(np.array(texts, object)), dtype)
    return numbers if bad is None else None


def _shown(spans: np.ndarray, position: int) -> str:
    (text,) = routines.strings.strings_of(spans[position : position + 1])
    return text[:80].decode(errors="replace") + encoding_hint(text)


@op("StringToNumber", "string_tensor: string", "output: out_type", out_type=attr.Type(_NUMBERS, default=float32))
class StringToNumber(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, strings: Node) -> list[Node]:
        dtype = ctx.dtype()

        @takes_batches
        @elementwise
        def convert(texts: np.ndarray) -> list[np.ndarray]:
            numbers, bad = _read_numbers(spans := routines.strings.spans_of(texts), dtype)
            if bad is not None:
                raise _invalid(
                    f"StringToNumberOp could not correctly convert string: {_shown(spans, bad)} (to {dtype})"
                )
            return [numbers.reshape(texts.shape)]

        return prim.host(ctx.program, convert, [strings], [(dtype, strings.shape)])


def string_to_number(
    string_tensor: Any = None, out_type: Any = float32, name: str | None = None, input: Any = None
) -> Tensor:
    return build(
        "StringToNumber", _either(string_tensor, input, "string_tensor and input"), out_type=out_type, name=name
    )


class Fields:
    """The `selected` fields of some CSV records. A quoted field may hold anything, with its own quotes doubled.

    `counts` has the number of fields in each record, up to its first flaw, and `flaws` the kind of that, or 0.
    """

    def __init__(self, records: np.ndarray, delimiter: bytes, quoting: bool, selected: Sequence[int]) -> None:
        spans = routines.strings.spans_of(records)
        self._kept = records, np.empty(spans["size"].sum() if quoting else 0, np.uint8)  # the fields lie in these
        self.columns = np.zeros((len(selected), len(spans)), spans.dtype)
        self.counts, self.flaws, self.is_blank = *np.empty((2, len(spans)), np.int64), spans["size"] == 0
        settings = delimiter[0], bool(quoting), np.array(selected, np.int64)
        routines.splitting.split_csv(spans, *settings, self.columns, self.counts, self.flaws, self._kept[1])


def csv_column(what: str, spans: np.ndarray, default: np.ndarray, not_available: bytes) -> np.ndarray:
    """The values of one field in many records. `what` describes the field, given the position of a record."""
    if default.size > 1:
        raise _invalid(f"There should only be 1 default per field, but {what.format(0)} has {default.size}")
    gaps, dtype = np.empty(len(spans), bool), default.dtype
    has_gaps = routines.splitting.fill_gaps(spans, routines.strings.as_text(not_available), _FILLER, gaps)
    if has_gaps and not default.size:
        field, _, record = what.format(gaps.argmax()).partition(" in ")
        raise _invalid(f"{field} is required but missing in {record}!")
    values, bad = (routines.strings.strings_of(spans), None) if dtype.hasobject else _read_numbers(spans, dtype)
    if bad is not None:
        kind = "float" if dtype == np.float32 else dtype
        raise _invalid(f"{what.format(bad)} is not a valid {kind}: {_shown(spans, bad)}")
    if has_gaps:
        values[gaps] = default.reshape(1)
    return values


def _check_records(records: np.ndarray, fields: Fields, selected: Sequence[int], wanted: int) -> None:
    if fields.flaws.any():
        number = fields.flaws.nonzero()[0][0]
        record, rule = records.flat[number], "Unquoted fields cannot have quotes/CRLFs inside"
        if fields.flaws[number] == routines.splitting.BAD_QUOTING:
            rule = "Quoted field has to end with quote followed by a delimiter or the end"
        shown = f"{record[:80].decode(errors='replace')!r}{encoding_hint(record)}"
        raise _invalid(f"field {fields.counts[number]} has a stray quote or line break, in {shown}. {rule}")
    counts = np.where(fields.is_blank, 0, fields.counts)
    counts = np.searchsorted(selected, counts) if selected else counts
    if (counts != wanted).any():
        number = (counts != wanted).argmax()
        hint = encoding_hint(records.flat[number]) if records.flat[number] else " (it is a blank line)"
        raise _invalid(f"Expect {wanted} fields but have {counts[number]} in record {number}{hint}")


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
        quoting, selected = ctx.attr("use_quote_delim"), list(ctx.attr("select_cols"))
        ctx.require(len(selected) in (0, len(defaults)), "select_cols should match output size")
        is_rising = selected == sorted(set(selected)) and min(selected, default=0) >= 0
        ctx.require(is_rising, "select_cols should be strictly increasing indices, not {}", selected)

        @takes_batches
        @elementwise
        def decode(texts: np.ndarray, *fallbacks: np.ndarray) -> list[np.ndarray]:
            fields = Fields(texts, delimiter, quoting, selected or range(len(fallbacks)))
            _check_records(texts, fields, selected, len(fallbacks))
            return [
                csv_column(f"Field {k} in record {{}}", *pair, not_available).reshape(texts.shape)
                for k, pair in enumerate(zip(fields.columns, fallbacks))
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
        for is_wrong, cause in (
            (select_cols != sorted(set(select_cols)), "select_cols is not strictly increasing."),
            (min(select_cols, default=0) < 0, "select_cols contains negative values."),
            (len(select_cols) != len(record_defaults), "Length of select_cols and record_defaults do not match."),
        ):
            if is_wrong:
                raise ValueError(f"{cause} It must be one rising, non-negative number for each default: {select_cols}")
    attrs = {"field_delim": as_bytes(field_delim), "use_quote_delim": use_quote_delim, "na_value": na_value}
    return build("DecodeCSV", records, record_defaults, select_cols=select_cols, name=name, **attrs)
