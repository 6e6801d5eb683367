"""Measures the elements that pass a place in a pipeline, for histograms in a summary."""

from __future__ import annotations

import array
import math
import time
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.errors import OpError
from graphjit.formats import protos
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, op, register
from graphjit.ops.data.blocks import Block
from graphjit.ops.data.pipelines import ELEMENT_ATTRS, DatasetOp, Pipeline, Scope, Stream, blamed, pieces, scalar
from graphjit.ops.resources import NAME_ATTRS, Resource, ResourceOp, call, held
from graphjit.ops.summaries.values import add_histogram


class _Aggregator(Resource):
    kind = "statistics aggregator"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self.values: dict[bytes, array.array[float]] = {}

    def summary(self) -> list[bytes]:
        summary = protos.Summary()
        for tag, values in list(self.values.items()):
            add_histogram(summary, np.array(tag, object), np.array(values[:]))
        return [summary.SerializeToString()]


register(ResourceOp(_Aggregator), "ExperimentalStatsAggregatorHandle", "", "handle: resource", **NAME_ATTRS)


@op("ExperimentalStatsAggregatorSummary", "iterator: resource", "summary: string")
class Summarize(OpDef):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        return call(ctx, _Aggregator, _Aggregator.summary, [handle])


@op("ExperimentalSetStatsAggregatorDataset",
    "input_dataset: variant, stats_aggregator: resource, tag: string, counter_prefix: string", "handle: variant",
    **ELEMENT_ATTRS)  # fmt: skip
class SetAggregator(DatasetOp):
    def pipeline(self, op: Operation, source: Pipeline, handle: np.ndarray, *prefixes: np.ndarray) -> Pipeline:
        prefix = scalar(op, prefixes[0], "tag")

        def stream(scope: Scope) -> Stream:
            try:
                values = held(scope.shared.evaluator.state, handle, _Aggregator).values
            except OpError as error:
                return iter([blamed(error, op)])

            def record(tag: bytes, value: float) -> None:
                values.setdefault(b"::".join(filter(None, [prefix, tag])), array.array("d")).append(value)

            return source.open(scope._replace(record=record), scope.grain)

        return Pipeline(stream, source, in_memory=False)


def _bytes(scope: Scope, element: Block) -> int:
    if not any(dtype.hasobject for dtype in element.dtypes):
        return sum(math.prod(shape) * dtype.itemsize for shape, dtype in zip(element.shapes, element.dtypes))
    arrays = scope.values(element)
    return sum(sum(len(y) for y in x.flat if isinstance(y, bytes)) if x.dtype.hasobject else x.nbytes for x in arrays)


@op("ExperimentalLatencyStatsDataset", "input_dataset: variant, tag: string", "handle: variant", **ELEMENT_ATTRS)
@op("ExperimentalBytesProducedStatsDataset", "input_dataset: variant, tag: string", "handle: variant", **ELEMENT_ATTRS)
class Measure(DatasetOp):
    """Records each element's bytes, or the nanoseconds that it took to come."""

    def pipeline(self, op: Operation, source: Pipeline, label: np.ndarray) -> Pipeline:
        tag, is_timed = scalar(op, label, "tag"), "Latency" in self.name

        def measured(scope: Scope, items: Stream) -> Stream:
            assert scope.record is not None
            start = time.perf_counter_ns()
            for item in items:
                for element in [item] if isinstance(item, OpError) else pieces(item, 1):
                    if not isinstance(element, OpError):
                        scope.record(tag, time.perf_counter_ns() - start if is_timed else _bytes(scope, element))
                    yield element
                    start = time.perf_counter_ns()

        def stream(scope: Scope) -> Stream:
            items = source.open(scope, scope.grain)
            return items if scope.record is None else measured(scope, items)

        return Pipeline(stream, source, in_memory=False)
