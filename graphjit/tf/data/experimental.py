"""`tf.data.experimental`."""

from graphjit.library.data.checkpoints import CheckpointInputPipelineHook, make_saveable_from_iterator
from graphjit.library.data.dataset import DatasetStructure, from_variant, to_variant
from graphjit.library.data.experimental import (
    INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY,
    Counter,
    cardinality,
    copy_to_device,
    dense_to_sparse_batch,
    enumerate_dataset,
    get_single_element,
    ignore_errors,
    map_and_batch,
    parallel_interleave,
    prefetch_to_device,
    scan,
    shuffle_and_repeat,
    take_while,
    unbatch,
    unique,
)
from graphjit.library.data.experimental import map_and_batch as map_and_batch_with_legacy_function
from graphjit.library.data.feature_files import make_batched_features_dataset, make_csv_dataset, parse_example_dataset
from graphjit.library.data.grouping import Reducer, bucket_by_sequence_length, group_by_reducer, group_by_window
from graphjit.library.data.optional import Optional, OptionalStructure, get_next_as_optional
from graphjit.library.data.options import (
    DistributeOptions,
    MapVectorizationOptions,
    OptimizationOptions,
    StatsOptions,
    ThreadingOptions,
)
from graphjit.library.data.readers import CsvDataset, SqlDataset, TFRecordWriter
from graphjit.library.data.sampling import RandomDataset, choose_from_datasets, rejection_resample, sample_from_datasets
from graphjit.library.data.statistics import StatsAggregator, bytes_produced_stats, latency_stats
from graphjit.library.data.structure import (
    NestedStructure,
    SparseTensorStructure,
    Structure,
    TensorArrayStructure,
    TensorStructure,
    get_structure,
)
from graphjit.ops.data.background import AUTOTUNE
from graphjit.tf._namespace import publish

__all__ = [
    "AUTOTUNE", "CheckpointInputPipelineHook", "Counter", "CsvDataset", "DatasetStructure", "DistributeOptions",
    "INFINITE_CARDINALITY", "MapVectorizationOptions", "NestedStructure", "OptimizationOptions", "Optional",
    "OptionalStructure", "RandomDataset", "Reducer", "SparseTensorStructure", "SqlDataset", "StatsAggregator",
    "StatsOptions", "Structure", "TFRecordWriter", "TensorArrayStructure", "TensorStructure", "ThreadingOptions",
    "UNKNOWN_CARDINALITY", "bucket_by_sequence_length", "bytes_produced_stats", "cardinality", "choose_from_datasets",
    "copy_to_device", "dense_to_sparse_batch", "enumerate_dataset", "from_variant", "get_next_as_optional",
    "get_single_element", "get_structure", "group_by_reducer", "group_by_window", "ignore_errors", "latency_stats",
    "make_batched_features_dataset", "make_csv_dataset", "make_saveable_from_iterator", "map_and_batch",
    "map_and_batch_with_legacy_function", "parallel_interleave", "parse_example_dataset", "prefetch_to_device",
    "rejection_resample", "sample_from_datasets", "scan", "shuffle_and_repeat", "take_while", "to_variant", "unbatch",
    "unique",
]  # fmt: skip

publish(__name__)
