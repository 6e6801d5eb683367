"""The number of a dataset's elements, where it follows from the arguments of the dataset's ops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphjit.compiler.state.session_state import State
from graphjit.graph import SCALAR, Operation, Tensor, TensorShape, op, variant
from graphjit.ops.data.consumers import Consumer
from graphjit.ops.data.functions import dataset_ops
from graphjit.ops.data.pipelines import Stored, input_values, instantiate

INFINITE, UNKNOWN = -1, -2
_SAME_COUNT = [
    "Identity",
    "CacheDataset",
    "MapDataset",
    "ModelDataset",
    "OptimizeDataset",
    "ParallelMapDataset",
    "PrefetchDataset",
    "ShuffleDataset",
    "ExperimentalMapDataset",
    "ExperimentalMaxIntraOpParallelismDataset",
    "ExperimentalNonSerializableDataset",
    "ExperimentalParseExampleDataset",
    "ExperimentalPrivateThreadPoolDataset",
    "ExperimentalScanDataset",
]


def _parts(count: int, size: int, drops_remainder: bool = False) -> int:
    return count // size if drops_remainder else -(-count // size)


def _windows(count: int, size: int, shift: int, stride: int, drops_remainder: bool = True) -> int:
    return max(_parts(count - (size - 1) * stride if drops_remainder else count, shift), 0)


def _of_finite(op_type: str, count: int, inputs: list[Any]) -> int:
    """For the transformations that leave an infinite or an unknown count as it is."""
    match op_type:
        case "BatchDataset" | "PaddedBatchDataset" | "ExperimentalDenseToSparseBatchDataset":
            return _parts(count, int(inputs[0]))
        case "BatchDatasetV2" | "PaddedBatchDatasetV2":
            return _parts(count, int(inputs[0]), bool(inputs[-1]))
        case "ExperimentalMapAndBatchDataset":
            return _parts(count, int(inputs[-3]), bool(inputs[-1]))
        case "SkipDataset":
            return 0 if inputs[0] < 0 else max(count - int(inputs[0]), 0)
        case "ShardDataset":
            return len(range(int(inputs[1]), count, int(inputs[0])))
        case "WindowDataset" | "ExperimentalSlidingWindowDataset":
            return _windows(count, *[x.item() for x in inputs])
    return count if op_type in _SAME_COUNT else UNKNOWN


def _count(op_type: str, inputs: list[Any]) -> int:
    """`inputs` has the count of each input that is a dataset."""
    match op_type:
        case "TensorDataset":
            return 1
        case "TensorSliceDataset":
            return len(inputs[0])
        case "SparseTensorSliceDataset":
            return int(inputs[2][0])
        case "RangeDataset":
            start, stop, step = map(int, inputs)
            return min(max(_parts(stop - start, step), 0), 2**63 - 1)
        case "ExperimentalRandomDataset":
            return INFINITE
        case "ZipDataset":
            return UNKNOWN if UNKNOWN in inputs else min((x for x in inputs if x >= 0), default=INFINITE)
        case "ConcatenateDataset":
            return INFINITE if INFINITE in inputs else UNKNOWN if UNKNOWN in inputs else sum(inputs)
        case "RepeatDataset" | "ShuffleAndRepeatDataset":
            count, times = inputs[0], int(inputs[-1])
            return 0 if 0 in (count, times) else INFINITE if times < 0 else count if count < 0 else count * times
        case "TakeDataset":
            count, most = inputs[0], int(inputs[1])
            return count if most < 0 or count == UNKNOWN else most if count == INFINITE else min(count, most)
    if not inputs or not isinstance(inputs[0], int):
        return UNKNOWN
    finite = _of_finite(op_type, max(inputs[0], 0), inputs[1:])
    return inputs[0] if inputs[0] < 0 and finite != UNKNOWN else finite


@op("ExperimentalDatasetCardinality", "input_dataset: variant", "cardinality: int64")
class Cardinality(Consumer):
    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def run(self, op: Operation, state: State, values: Mapping[Tensor, np.ndarray]) -> list[int]:
        dataset = op.inputs[0]
        instantiate(dataset, values)  # which checks the arguments
        made: dict[Tensor, Any] = dict(values)

        def counted(value: Any) -> int:
            inner = value.item() if isinstance(value, np.ndarray) else value
            return inner if isinstance(inner, int) else inner.count if isinstance(inner, Stored) else UNKNOWN

        for step in dataset_ops(dataset):
            inputs = input_values(step, made)
            arguments = step.definition.input_args
            declared = [x.dtype for x in arguments for _ in range(x.count(step.attrs))]
            inputs = [counted(x) if dtype is variant else x for x, dtype in zip(inputs, declared)]
            made[step.outputs[0]] = _count(step.type, inputs)
        return [min(counted(made[dataset]), 2**63 - 1)]
