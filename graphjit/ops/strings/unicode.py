"""Between encoded text and code points. Results of more than one string would be ragged, so only the ops give those."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import (
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    convert_to_tensor,
    int32,
    int64,
    name_scope,
    op,
    string,
)
from graphjit.ops import array, math
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement

_REPLACEMENT, _LAST_CONTROL = 0xFFFD, 0x1F
_PLAIN_CODECS = ("ascii", "iso8859-1", "utf-8", "utf-16-be", "utf-16-le", "utf-32-be", "utf-32-le")
_ORDER_MARKS = (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE)
_ERRORS: dict[str, Any] = {
    "errors": attr.String(("strict", "replace", "ignore"), default="replace"),
    "replacement_char": attr.Int(_REPLACEMENT),
}
_INPUT: dict[str, Any] = {"input_encoding": attr.String(), "replace_control_characters": attr.Bool(False), **_ERRORS}
_SPLITS = attr.Type((int32, int64), default=int64)
_OUTPUT = attr.String(("UTF-8", "UTF-16-BE", "UTF-32-BE"))


def _is_character(point: int) -> bool:
    return 0 <= point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF


def _stand_in(op: Operation) -> list[int]:
    """What takes the place of something that is not a character."""
    if op.attrs["errors"] == "strict":
        raise invalid("Invalid formatting on input string: it has bytes or a code point that are no character")
    if not _is_character(point := op.attrs["replacement_char"]):
        raise invalid(f"replacement_char out of unicode codepoint range: {point}")
    return [point] if op.attrs["errors"] == "replace" else []


def _codec(name: str, data: bytes) -> tuple[str, int]:
    """Python's name for the encoding, and the length of a byte order mark. Without one, the order is big-endian."""
    try:
        codec = codecs.lookup(name).name
        "a".encode(codec)
    except (LookupError, ValueError):
        raise invalid(f"Could not create converter for input encoding: {name}") from None
    if codec not in ("utf-16", "utf-32"):
        return codec, 0
    marked = ((order, "\ufeff".encode(order)) for order in (f"{codec}-be", f"{codec}-le"))
    return next(((order, len(mark)) for order, mark in marked if data.startswith(mark)), (f"{codec}-be", 0))


def _characters(op: Operation, data: bytes) -> Iterator[tuple[int, int]]:
    """Each code point, and the byte at which it starts."""
    codec, position = _codec(op.attrs["input_encoding"], data)
    least, view = _LAST_CONTROL + 1 if op.attrs["replace_control_characters"] else 0, memoryview(data)
    while position < len(data):
        try:
            text, following = str(view[position:], codec), None
        except UnicodeDecodeError as error:
            text, following = str(view[position : position + error.start], codec), position + error.end
        for character in text:
            yield from ((point, position) for point in ([ord(character)] if ord(character) >= least else _stand_in(op)))
            position += len(character.encode(codec, "replace"))
        if following is None:
            return
        yield from ((point, position) for point in _stand_in(op))
        position = following


def _text(op: Operation, points: Iterable[int]) -> str:
    return "".join(chr(x) for point in points for x in ([point] if _is_character(point) else _stand_in(op)))


def _decoder(op: Operation) -> Callable[[bytes], str]:
    """Like `_characters`, but Python's codec does the whole of a sound string in one call."""
    codec = _codec(op.attrs["input_encoding"], b"")[0]
    is_plain = codec in _PLAIN_CODECS and not op.attrs["replace_control_characters"]

    def decode(data: bytes) -> str:
        try:
            if is_plain and not data.startswith(_ORDER_MARKS):
                return data.decode(codec)
        except UnicodeDecodeError:
            pass
        return _text(op, (point for point, _ in _characters(op, data)))

    return decode


def _sound_utf8(op: Operation, strings: np.ndarray) -> list[np.ndarray] | None:
    """The outputs of `Decode` from one call of the codec. None unless each string is UTF-8 that stays as it is."""
    if _codec(op.attrs["input_encoding"], b"")[0] != "utf-8" or op.attrs["replace_control_characters"]:
        return None
    data = b"".join(strings.flat)
    bounds = np.cumsum(np.append(0, np.fromiter(map(len, strings.flat), np.int64, strings.size)))
    is_start = np.frombuffer(data + b" ", np.uint8) & 0xC0 != 0x80
    try:
        points = np.frombuffer(data.decode().encode("utf-32-le"), "<i4")
    except UnicodeDecodeError:
        return None
    if not is_start[bounds].all():
        return None
    starts = np.flatnonzero(is_start)
    splits = np.searchsorted(starts, bounds)
    return [splits, points, starts[:-1] - np.repeat(bounds[:-1], np.diff(splits))]


@op("UnicodeTranscode", "input: string", "output: string", output_encoding=_OUTPUT, **_INPUT)
class Transcode(EachElement):
    def function(self, op: Operation) -> Callable[[bytes], bytes]:
        decode, encode = _decoder(op), codecs.getencoder(op.attrs["output_encoding"])
        return lambda data: encode(decode(data))[0]


_DECODED = "row_splits: Tsplits, char_values: int32"


@op("UnicodeDecode", "input: string", _DECODED, Tsplits=_SPLITS, **_INPUT)
@op("UnicodeDecodeWithOffsets", "input: string", f"{_DECODED}, char_to_byte_starts: int64",
    Tsplits=_SPLITS, **_INPUT)  # fmt: skip
class Decode(OpDef):
    """The code points of all strings in a row, and where those of each string start."""

    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        count = op.inputs[0].shape.num_elements()
        return [TensorShape([None if count is None else count + 1])] + [TensorShape([None])] * (len(op.outputs) - 1)

    def lower(self, ctx: Lowering, texts: Node) -> list[Node]:
        op = ctx.op

        def decode(strings: np.ndarray) -> list[Any]:
            if (outputs := _sound_utf8(op, strings)) is not None:
                return outputs[: len(op.outputs)]
            if len(op.outputs) == 2:
                texts = list(map(_decoder(op), strings.flat))
                return [np.cumsum([0, *map(len, texts)]), np.frombuffer("".join(texts).encode("utf-32-le"), "<i4")]
            rows = [list(_characters(op, data)) for data in strings.flat]
            pairs = np.array([pair for row in rows for pair in row], np.int64).reshape(-1, 2)
            return [np.cumsum([0, *map(len, rows)]), *pairs.T]

        results: list[Any] = [(ctx.dtype(), [texts.size + 1]), (np.int32, [None]), (np.int64, [None])]
        return prim.host(ctx.program, decode, [texts], results[: len(op.outputs)])


@op("UnicodeEncode", "input_values: int32, input_splits: Tsplits", "output: string",
    output_encoding=_OUTPUT, Tsplits=_SPLITS, **_ERRORS)  # fmt: skip
class Encode(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        count = op.inputs[1].shape.with_rank(1)[0].value
        return TensorShape([count and count - 1])

    def lower(self, ctx: Lowering, values: Node, splits: Node) -> list[Node]:
        ctx.require(values.rank == splits.rank == 1, "input_values and input_splits must be vectors")
        op = ctx.op

        def encode(points: np.ndarray, bounds: np.ndarray) -> list[np.ndarray]:
            if not len(bounds) or bounds[0] < 0 or bounds[-1] > len(points) or (np.diff(bounds) < 0).any():
                raise invalid(f"input_splits must rise, within the {len(points)} values")
            spans = zip(bounds.tolist(), bounds[1:].tolist())
            try:
                whole = points.astype("<i4").tobytes().decode("utf-32-le")
                texts = [whole[start:stop] for start, stop in spans]
            except UnicodeDecodeError:
                texts = [_text(op, points[start:stop].tolist()) for start, stop in spans]
            return [np.array([text.encode(op.attrs["output_encoding"]) for text in texts], object)]

        return prim.host(ctx.program, encode, [values, splits], [(object, [None])])


def unicode_transcode(
    input: Any, input_encoding: str, output_encoding: str, errors: str = "replace",
    replacement_char: int = _REPLACEMENT, replace_control_characters: bool = False, name: str | None = None,
) -> Tensor:  # fmt: skip
    """`errors` says what becomes of bytes that are no character: "replace", "ignore", or with "strict" an error."""
    attrs = {"errors": errors, "replacement_char": replacement_char, "output_encoding": output_encoding}
    attrs |= {"input_encoding": input_encoding, "replace_control_characters": replace_control_characters}
    return build("UnicodeTranscode", input, name=name, **attrs)


def unicode_encode(
    input: Any, output_encoding: str, errors: str = "replace", replacement_char: int = _REPLACEMENT,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """A string for each row of code points along the last axis."""
    with name_scope(name, "UnicodeEncode", [input]):
        points = convert_to_tensor(input, int32)
        if not points.shape.rank:
            raise ValueError(
                f"The rank of the code points must be known and at least 1, but their shape is {points.shape}"
            )
        sizes = array.shape(points, out_type=int64)
        splits = math.range(math.reduce_prod(sizes[:-1]) + 1) * sizes[-1]
        attrs: dict[str, Any] = {"errors": errors, "replacement_char": replacement_char}
        attrs["output_encoding"] = output_encoding
        texts = array.reshape(build("UnicodeEncode", array.reshape(points, [-1]), splits, **attrs), sizes[:-1])
    texts.set_shape(points.shape[:-1])
    return texts


def _one_string(input: Any) -> Tensor:
    text = convert_to_tensor(input, string, "input")
    if text.shape.rank is None:
        raise ValueError("The rank of the input must be known")
    if text.shape.rank:
        raise NotImplementedError("graphjit has no ragged tensors, so the input must be one string; map over the rest")
    return text


def unicode_decode_with_offsets(
    input: Any, input_encoding: str, errors: str = "replace", replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False, name: str | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The code points of one string, and the byte at which each starts."""
    attrs = {"errors": errors, "replacement_char": replacement_char, "input_encoding": input_encoding}
    attrs["replace_control_characters"] = replace_control_characters
    return build("UnicodeDecodeWithOffsets", _one_string(input), name=name, **attrs)[1:]


def unicode_decode(
    input: Any, input_encoding: str, errors: str = "replace", replacement_char: int = _REPLACEMENT,
    replace_control_characters: bool = False, name: str | None = None,
) -> Tensor:  # fmt: skip
    return unicode_decode_with_offsets(
        input, input_encoding, errors, replacement_char, replace_control_characters, name
    )[0]


def unicode_split_with_offsets(
    input: Any, input_encoding: str, errors: str = "replace", replacement_char: int = _REPLACEMENT,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The characters of one string as strings, and the byte at which each starts."""
    with name_scope(name, "UnicodeSplit", [input]):
        points, starts = unicode_decode_with_offsets(input, input_encoding, errors, replacement_char)
        return unicode_encode(points[:, None], input_encoding, errors, replacement_char), starts


def unicode_split(
    input: Any, input_encoding: str, errors: str = "replace", replacement_char: int = _REPLACEMENT,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    return unicode_split_with_offsets(input, input_encoding, errors, replacement_char, name)[0]


def bytes_split(input: Any, name: str | None = None) -> Tensor:
    """The bytes of one string as strings."""
    with name_scope(name, "StringsByteSplit", [input]):
        return build("StringSplit", _one_string(input)[None], "", skip_empty=False).values
