"""Ops that print tensors while a graph runs: `tf.Print` and `tf.print`."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.observations import Observations
from graphjit.formats.files import file_errors
from graphjit.graph import (
    ALL,
    SCALAR,
    OpDef,
    Operation,
    Tensor,
    TensorLike,
    TensorShape,
    attr,
    build,
    op,
    string,
)
from graphjit.ops.control.checks import element_text, summarized
from graphjit.util import logs, nest, runtime_log

_FILE = "file://"
_LOG_LEVELS = {"log(info)": runtime_log.INFO, "log(warning)": runtime_log.WARNING, "log(error)": runtime_log.ERROR}


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _emit(stream: str, data: bytes) -> None:
    if stream.startswith(_FILE):
        with file_errors(stream) as name, open(name, "ab") as file:
            file.write(data)
        return
    text = data.decode(errors="backslashreplace")
    if stream in _LOG_LEVELS:
        runtime_log.log(_LOG_LEVELS[stream], text.removesuffix("\n"))
    else:
        print(text, end="", file=getattr(sys, stream), flush=True)


@op(
    "Print", inputs="input: T, data: U", outputs="output: T", T=attr.Type(ALL), U=attr.Types(ALL),
    message=attr.String(default=""), first_n=attr.Int(-1), summarize=attr.Int(3),
)  # fmt: skip
class PrintOp(OpDef):
    stateful = True

    def shape(self, op: Operation) -> TensorShape:
        return op.inputs[0].shape

    def gradient(self, op: Operation, grad: Any) -> list[Any]:
        return [grad, *[None] * (len(op.inputs) - 1)]

    def lower(self, ctx: Lowering, x: Node, data: list[Node]) -> Node:
        message, first_n, limit = map(ctx.attr, ("message", "first_n", "summarize"))
        key = f"{ctx.op.name}:runs"

        def show(run: Observations, *arrays: np.ndarray) -> list[Any]:
            if first_n < 0 or next(run.state.resources.setdefault(key, itertools.count())) < first_n:
                _emit("stderr", _encode("".join([message, *[f"[{summarized(a, limit)}]" for a in arrays], "\n"])))
            return []

        prim.host(ctx.program, show, data, [], stateful=True, sees_run=True)
        return x


def Print(
    input_: Any,
    data: Sequence[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`. Computing it writes `message` and `summarize` elements of each of `data` to stderr, `first_n` times."""
    return build("Print", input_, data, message=message, first_n=first_n, summarize=summarize, name=name)


def _edges(array: np.ndarray, keep: int, depth: int = 0) -> str:
    """The array in NumPy's layout, with `keep` items at both ends of each axis."""
    if not array.ndim:
        value = array[()]
        return f'"{element_text(value)}"' if isinstance(value, bytes) else element_text(value)
    size = len(array)
    shown: Any = range(size) if size <= 2 * keep else [*range(keep), None, *range(size - keep, size)]
    items = ["..." if k is None else _edges(array[k, ...], keep, depth + 1) for k in shown]
    gap = "\n" * (array.ndim - 1) + " " * (depth + 1) if array.ndim > 1 else " "
    return f"[{gap * (size > keep == 0)}{gap.join(items)}]"


@op(
    "StringFormat", inputs="inputs: T", outputs="output: string", T=attr.Types(ALL),
    template=attr.String(default="%s"), placeholder=attr.String(default="%s"), summarize=attr.Int(3),
)  # fmt: skip
class StringFormat(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        places = len(op.attrs["template"].split(op.attrs["placeholder"])) - 1
        if places != len(op.inputs):
            raise ValueError(f"the template has {places} placeholders, but there are {len(op.inputs)} tensors")
        return SCALAR

    def lower(self, ctx: Lowering, inputs: list[Node]) -> list[Node]:
        text, *pieces = ctx.attr("template").split(ctx.attr("placeholder"))
        limit = ctx.attr("summarize")

        def fill(*arrays: np.ndarray) -> list[np.ndarray]:
            shown = [_edges(a, a.size if limit < 0 else min(limit, a.size)) for a in arrays]
            return [np.array(_encode("".join([text, *itertools.chain(*zip(shown, pieces))])), object)]

        return prim.host(ctx.program, fill, inputs, [(object, ())])


@op("PrintV2", inputs="input: string", output_stream=attr.String(default="stderr"), end=attr.String(default="\n"))
class PrintV2(OpDef):
    stateful = True
    differentiable = False

    def lower(self, ctx: Lowering, text: Node) -> None:
        stream, end = ctx.attr("output_stream"), _encode(ctx.attr("end"))
        ctx.require(text.rank == 0, "the text must be a scalar, but has shape {}", text.shape)
        if stream not in ("stdout", "stderr", *_LOG_LEVELS) and not stream.startswith(_FILE):
            raise ctx.fail("there is no output stream named {}", stream)

        def show(array: np.ndarray) -> list[Any]:
            _emit(stream, array.item() + end)
            return []

        prim.host(ctx.program, show, [text], [], stateful=True)


def _stream_name(stream: Any) -> str:
    if isinstance(stream, str) and stream.startswith(_FILE):
        return stream
    for name, spellings in {
        "stderr": (None, sys.stderr, sys.__stderr__),
        "stdout": (sys.stdout, sys.__stdout__),
        "log(info)": (logs.info, logs.INFO),
        "log(warning)": (logs.warning, logs.WARN),
        "log(error)": (logs.error, logs.ERROR),
    }.items():
        if stream in spellings:
            return name
    choices = "sys.stdout, sys.stderr, tf.logging's info, warning or error, or 'file://PATH'"
    raise ValueError(f"output_stream must be {choices}, not {stream!r}")


class _Marker:
    """Stands for a tensor in the text of a structure. `repr` escapes null characters, so nothing else makes any."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __repr__(self) -> str:
        return f"\0{self.number:02d}\0"


def _split_at_tensors(item: Any) -> list[Any]:
    """The text of a structure, as strings with a tensor between each two."""
    import pprint

    if isinstance(item, str):
        return [item]
    leaves = nest.flatten(item)
    marked = nest.pack_sequence_as(item, [_Marker(k) if isinstance(x, TensorLike) else x for k, x in enumerate(leaves)])
    return [leaves[int(piece)] if k % 2 else piece for k, piece in enumerate(pprint.pformat(marked).split("\0"))]


def print_v2(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
    **unknown: Any,
) -> Operation:
    """An op that prints its arguments, with the values of the tensors in them. It runs only if something needs it.

    `summarize` items are shown at both ends of each axis, or all for -1.
    """
    if unknown:
        raise ValueError(f"Unknown keyword arguments: {', '.join(unknown)}")
    stream = _stream_name(output_stream)
    if len(inputs) == 1 and isinstance(inputs[0], Tensor) and inputs[0].dtype == string and inputs[0].shape.rank == 0:
        return build("PrintV2", inputs[0], output_stream=stream, end=end, name=name)
    texts, tensors = [""], []
    for position, item in enumerate(inputs):
        first, *rest = _split_at_tensors(item)
        texts[-1] += (sep if position else "") + first
        tensors += rest[0::2]
        texts += rest[1::2]
    placeholder = "{}"
    while any(placeholder in text for text in texts):
        placeholder = placeholder.replace("{", "{_")
    text = build(
        "StringFormat", tensors, template=placeholder.join(texts), placeholder=placeholder, summarize=summarize,
        name=name and f"{name}_format",
    )  # fmt: skip
    return build("PrintV2", text, output_stream=stream, end=end, name=name)
