"""`parse_example_dataset`: from batches of serialized Examples to their features."""

from __future__ import annotations

import numpy as np

from graphjit.errors import OpError
from graphjit.graph import Operation, attr, op
from graphjit.ops.data.background import AUTOTUNE
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Item,
    Pipeline,
    Scope,
    Stream,
    blamed,
    invalid,
    scalar,
    single,
)
from graphjit.ops.parsing.examples import FEATURE_ATTRS
from graphjit.ops.parsing.features import Features
from graphjit.ops.parsing.serialized import boxes


@op("ExperimentalParseExampleDataset", "input_dataset: variant, num_parallel_calls: int64, dense_defaults: Tdense",
    "handle: variant", sparse_keys=attr.Strings(), dense_keys=attr.Strings(), sloppy=attr.Bool(False),
    **FEATURE_ATTRS, **ELEMENT_ATTRS)  # fmt: skip
class ParseExamples(DatasetOp):
    """An element's components are in the order of their keys, sparse or dense."""

    def pipeline(self, op: Operation, source: Pipeline, calls: np.ndarray, defaults: list[np.ndarray]) -> Pipeline:
        if (count := scalar(op, calls, "num_parallel_calls")) < 1 and count != AUTOTUNE:
            raise invalid(op, f"num_parallel_calls must be greater than zero, or AUTOTUNE, not {count}")
        sparse = list(zip(op.get_attr("sparse_keys"), op.attrs["sparse_types"]))
        dense = list(zip(op.get_attr("dense_keys"), op.attrs["dense_shapes"], defaults))
        if len(sparse + dense) != len(op.attrs["output_types"]) or any(x.rank is None for _, x, _ in dense):
            raise invalid(op, "its keys, types and shapes do not fit each other")

        def parsed(element: list[np.ndarray]) -> Item:
            try:
                features = Features(element[0], [wanted[0] for wanted in sparse + dense])
                found = {key: boxes([features.sparse(key, dtype.numpy)])[0] for key, dtype in sparse}
                found |= {key: features.dense(key, shape.sizes, default) for key, shape, default in dense}
            except OpError as error:
                return blamed(error, op)
            return single([found[key] for key in sorted(found)])

        def stream(scope: Scope) -> Stream:
            return (x if isinstance(x, OpError) else parsed(x) for x in scope.elements(source.open(scope)))

        return Pipeline(stream, source, in_memory=False)
