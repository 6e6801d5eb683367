"""The op types that write summaries to an event file themselves. A Session holds each writer."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats import protos
from graphjit.formats.events import EventFile
from graphjit.graph import ALL, FLOATS, INTS, OpDef, Operation, attr, float32, op, register
from graphjit.graph.dtypes import uint8
from graphjit.ops.resources import NAME_ATTRS, Resource, ResourceOp, call, invalid
from graphjit.ops.summaries import values

_REALS = (*FLOATS, *INTS)


class Writer(Resource):
    """It has a file from when it is created until it is closed. Each event is written at once."""

    kind = "summary writer"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._file: EventFile | None = None
        self._lock = threading.Lock()

    def create(self, logdir: np.ndarray, max_queue: np.ndarray, flush_millis: np.ndarray, suffix: np.ndarray) -> None:
        with self._lock:
            if self._file is None:
                self._file = EventFile(os.fsdecode(_only(logdir, "logdir")), os.fsdecode(_only(suffix, "suffix")))

    def _open_file(self) -> EventFile:
        if self._file is None:
            cure = "run its init(), or tf.contrib.summary.summary_writer_initializer_op()"
            raise errors.NotFoundError(None, None, f"The {self} does not exist yet, or is closed: {cure}")
        return self._file

    def write(self, event: Any) -> None:
        with self._lock:
            self._open_file().write(event)

    def flush(self) -> None:
        with self._lock:
            self._open_file()

    def close(self) -> None:
        with self._lock:
            file, self._file = self._file, None
        if file is not None:
            file.close()


def _only(array: np.ndarray, what: str) -> Any:
    if array.size != 1:
        raise invalid(f"the {what} must be a scalar, but has shape {list(array.shape)}")
    return array.item()


def _event_at(step: np.ndarray) -> Any:
    return protos.Event(wall_time=time.time(), step=_only(step, "step"))


def _writing(add: Callable[..., None]) -> Callable[..., None]:
    """Makes a writer's method of one of the functions that add to a Summary."""

    def write(writer: Writer, step: np.ndarray, *arrays: np.ndarray) -> None:
        event = _event_at(step)
        add(event.summary, *arrays)
        writer.write(event)

    return write


def _add_scalar(summary: Any, tag: np.ndarray, value: np.ndarray) -> None:
    _only(tag, "tag"), _only(value, "value")
    values.add_scalars(summary, tag, value)


def _add_histogram(summary: Any, tag: np.ndarray, numbers: np.ndarray) -> None:
    _only(tag, "tag")
    values.add_histogram(summary, tag, numbers)


def _add_tensor(summary: Any, tensor: np.ndarray, tag: np.ndarray, metadata: np.ndarray) -> None:
    _only(tag, "tag")
    values.add_tensor(summary, tag, tensor, metadata)
    if not _only(metadata, "metadata"):
        summary.value[-1].ClearField("metadata")


def _write_graph(writer: Writer, step: np.ndarray, graph_def: np.ndarray) -> None:
    event = _event_at(step)
    event.graph_def = _only(graph_def, "graph")
    writer.write(event)


def _import_event(writer: Writer, serialized: np.ndarray) -> None:
    event = protos.Event()
    values.merge_into(event, _only(serialized, "event"), "the event")
    writer.write(event)


class _WriterOp(OpDef):
    stateful = calls_out = True
    differentiable = False

    def __init__(self, function: Callable[..., None] = Writer.flush) -> None:
        self._function = function

    def shape(self, op: Operation) -> list[Any]:
        return []

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        return call(ctx, Writer, self._function, inputs)


@op(
    "WriteImageSummary", "writer: resource, step: int64, tag: string, tensor: T, bad_color: uint8",
    max_images=attr.Int(3, minimum=1), T=attr.Type((uint8, *FLOATS), float32),
)  # fmt: skip
class WriteImageSummary(_WriterOp):
    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        tag, batch, colour = inputs[2:]
        depth, limit = prim.static_size(ctx.program, batch.shape[3]) if batch.rank == 4 else 0, ctx.attr("max_images")
        ctx.require(depth in (1, 3, 4), "Tensor must be 4-D with last dim 1, 3, or 4, not {}", batch.shape)
        ctx.require(tag.rank == 0, "the tag must be a scalar, but has shape {}", tag.shape)
        fits = colour.rank == 1 and prim.static_size(ctx.program, colour.shape[0]) >= depth
        ctx.require(fits, "bad_color must be a vector with a value for each of {} channels", depth)

        def add(summary: Any, tag: np.ndarray, batch: np.ndarray, colour: np.ndarray) -> None:
            values.add_images(summary, tag, batch, limit=limit, bad_color=colour)

        return call(ctx, Writer, _writing(add), inputs)


@op(
    "WriteAudioSummary", "writer: resource, step: int64, tag: string, tensor: float32, sample_rate: float32",
    max_outputs=attr.Int(3, minimum=1),
)  # fmt: skip
class WriteAudioSummary(_WriterOp):
    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        (tag, batch, rate), limit = inputs[2:], ctx.attr("max_outputs")
        ctx.require(batch.rank in (2, 3), "Tensor must be 3-D or 2-D, but has shape {}", batch.shape)
        ctx.require(tag.rank == rate.rank == 0, "the tag and sample_rate must be scalars")
        return call(ctx, Writer, _writing(lambda *arguments: values.add_sounds(*arguments, limit=limit)), inputs)


def _register() -> None:
    writer, stepped = "writer: resource", "writer: resource, step: int64"
    settings = "logdir: string, max_queue: int32, flush_millis: int32, filename_suffix: string"
    tensor, numbers = "tensor: T, tag: string, summary_metadata: string", attr.Type(_REALS, float32)
    register(ResourceOp(Writer), "SummaryWriter", "", writer, **NAME_ATTRS)
    register(_WriterOp(Writer.create), "CreateSummaryFileWriter", f"{writer}, {settings}")
    register(_WriterOp(Writer.flush), "FlushSummaryWriter", writer)
    register(_WriterOp(Writer.close), "CloseSummaryWriter", writer)
    register(_WriterOp(_import_event), "ImportEvent", f"{writer}, event: string")
    register(_WriterOp(_write_graph), "WriteGraphSummary", f"{stepped}, tensor: string")
    register(_WriterOp(_writing(values.add_serialized)), "WriteRawProtoSummary", f"{stepped}, tensor: string")
    register(_WriterOp(_writing(_add_tensor)), "WriteSummary", f"{stepped}, {tensor}", T=attr.Type(ALL))
    scalar, histogram = _WriterOp(_writing(_add_scalar)), _WriterOp(_writing(_add_histogram))
    register(scalar, "WriteScalarSummary", f"{stepped}, tag: string, value: T", T=attr.Type(_REALS))
    register(histogram, "WriteHistogramSummary", f"{stepped}, tag: string, values: T", T=numbers)


_register()
