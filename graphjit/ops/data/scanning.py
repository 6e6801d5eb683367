"""The transformations that remember something of the elements before: `scan` and `unique`."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.ops.data.blocks import Table
from graphjit.ops.data.calling import Caller, properties
from graphjit.ops.data.mapping import without_early_end
from graphjit.ops.data.pipelines import ELEMENT_ATTRS, DatasetOp, Pipeline, Scope, Stream, function_of, pieces, single

STATE_INPUTS = "input_dataset: variant, initial_state: Tstate, other_arguments: Targuments"
STATE_ATTRS: dict[str, Any] = {"f": attr.Object(), "Tstate": attr.Types(), "Targuments": attr.Types(), **ELEMENT_ATTRS}


@op("ExperimentalScanDataset", STATE_INPUTS, "handle: variant", preserve_cardinality=attr.Bool(False), **STATE_ATTRS)
class Scan(DatasetOp):
    """The function takes the state and an element, and gives the next state and an element."""

    def pipeline(
        self, op: Operation, source: Pipeline, first: list[np.ndarray], captured: list[np.ndarray]
    ) -> Pipeline:
        function = function_of(op, "f")

        def stream(scope: Scope) -> Stream:
            caller, state = Caller(function, captured, scope), first
            for element in scope.elements(source.open(scope)):
                if isinstance(element, OpError):
                    yield element
                    continue
                try:
                    outputs = caller.call(state + element)
                except OpError as error:
                    if isinstance(error, errors.OutOfRangeError) and not op.attrs["preserve_cardinality"]:
                        return
                    yield without_early_end(op, error)
                else:
                    state = outputs[: len(first)]
                    yield single(outputs[len(first) :])

        return Pipeline(stream, source, **properties(function))


@op("ExperimentalUniqueDataset", "input_dataset: variant", "handle: variant", **ELEMENT_ATTRS)
class Unique(DatasetOp):
    """Leaves out each element that is equal to an earlier one."""

    def pipeline(self, op: Operation, source: Pipeline) -> Pipeline:
        def stream(scope: Scope) -> Stream:
            seen: set[tuple] = set()
            for item in source.open(scope):
                if isinstance(item, OpError):
                    yield item
                    continue
                for piece in pieces(item):
                    values, places = scope.values(piece)[0], []
                    for place, row in enumerate(values.reshape(piece.count, -1).tolist()):
                        if (key := (values.shape[1:], *row)) not in seen:
                            seen.add(key)
                            places.append(place)
                    if places:
                        yield Table([values[places]])

        return Pipeline(stream, source)
