"""The classes that `dataset_ops` has for the results of Dataset's methods. Code copied from TensorFlow calls them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.library.data.dataset import Dataset

DatasetV2 = Dataset


def _class_for(name: str, make: Callable[..., Dataset]) -> type[Dataset]:
    def __init__(self: Dataset, *args: Any, **kwargs: Any) -> None:
        self._become(make(*args, **kwargs))

    return type(name, (Dataset,), {"__init__": __init__, "__doc__": make.__doc__, "__module__": __name__})


def _map(
    input_dataset: Dataset, map_func: Callable[..., Any], use_inter_op_parallelism: bool = True,
    preserve_cardinality: bool = False, use_legacy_function: bool = False,
) -> Dataset:  # fmt: skip
    return _parallel_map(input_dataset, map_func, None, use_inter_op_parallelism, preserve_cardinality)


def _parallel_map(
    input_dataset: Dataset, map_func: Callable[..., Any], num_parallel_calls: Any,
    use_inter_op_parallelism: bool = True, preserve_cardinality: bool = False, use_legacy_function: bool = False,
) -> Dataset:  # fmt: skip
    """With `preserve_cardinality`, an OutOfRangeError of the function is an error, and not the end of the data."""
    attrs = {"use_inter_op_parallelism": use_inter_op_parallelism, "preserve_cardinality": preserve_cardinality}
    return input_dataset._map(map_func, num_parallel_calls, **attrs)


def _prefetch(input_dataset: Dataset, buffer_size: Any, slack_period: int | None = None) -> Dataset:
    return input_dataset.prefetch(buffer_size)


DatasetV1Adapter = _class_for("DatasetV1Adapter", lambda dataset: dataset)
BatchDataset = _class_for("BatchDataset", Dataset.batch)
CacheDataset = _class_for("CacheDataset", Dataset.cache)
ConcatenateDataset = _class_for("ConcatenateDataset", Dataset.concatenate)
FilterDataset = _class_for("FilterDataset", Dataset.filter)
FlatMapDataset = _class_for("FlatMapDataset", Dataset.flat_map)
InterleaveDataset = _class_for("InterleaveDataset", Dataset.interleave)
MapDataset = _class_for("MapDataset", _map)
PaddedBatchDataset = _class_for("PaddedBatchDataset", Dataset.padded_batch)
ParallelInterleaveDataset = _class_for("ParallelInterleaveDataset", Dataset.interleave)
ParallelMapDataset = _class_for("ParallelMapDataset", _parallel_map)
PrefetchDataset = _class_for("PrefetchDataset", _prefetch)
RangeDataset = _class_for("RangeDataset", Dataset.range)
RepeatDataset = _class_for("RepeatDataset", Dataset.repeat)
ShardDataset = _class_for("ShardDataset", Dataset.shard)
ShuffleDataset = _class_for("ShuffleDataset", Dataset.shuffle)
SkipDataset = _class_for("SkipDataset", Dataset.skip)
SparseTensorSliceDataset = _class_for("SparseTensorSliceDataset", Dataset.from_sparse_tensor_slices)
TakeDataset = _class_for("TakeDataset", Dataset.take)
TensorDataset = _class_for("TensorDataset", Dataset.from_tensors)
TensorSliceDataset = _class_for("TensorSliceDataset", Dataset.from_tensor_slices)
WindowDataset = _class_for("WindowDataset", Dataset.window)
ZipDataset = _class_for("ZipDataset", Dataset.zip)
