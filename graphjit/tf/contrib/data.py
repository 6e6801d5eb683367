"""`tf.contrib.data`."""

from graphjit.library.data.checkpoints import CheckpointInputPipelineHook, make_saveable_from_iterator
from graphjit.library.data.experimental import (
    Counter,
    assert_element_shape,
    batch_and_drop_remainder,
    copy_to_device,
    dense_to_sparse_batch,
    enumerate_dataset,
    get_single_element,
    ignore_errors,
    map_and_batch,
    padded_batch_and_drop_remainder,
    parallel_interleave,
    prefetch_to_device,
    reduce_dataset,
    scan,
    shuffle_and_repeat,
    sliding_window_batch,
    sloppy_interleave,
    unbatch,
    unique,
)
from graphjit.library.data.feature_files import (
    make_batched_features_dataset,
    make_csv_dataset,
    parse_example_dataset,
    read_batch_features,
)
from graphjit.library.data.grouping import Reducer, bucket_by_sequence_length, group_by_reducer, group_by_window
from graphjit.library.data.optional import Optional, get_next_as_optional
from graphjit.library.data.readers import CsvDataset, SqlDataset, TFRecordWriter
from graphjit.library.data.sampling import RandomDataset, choose_from_datasets, rejection_resample, sample_from_datasets
from graphjit.ops.data.background import AUTOTUNE
from graphjit.tf._namespace import publish

__all__ = [
    "AUTOTUNE", "CheckpointInputPipelineHook", "Counter", "CsvDataset", "Optional", "RandomDataset", "Reducer",
    "SqlDataset", "TFRecordWriter", "assert_element_shape", "batch_and_drop_remainder", "bucket_by_sequence_length",
    "choose_from_datasets", "copy_to_device", "dense_to_sparse_batch", "enumerate_dataset", "get_next_as_optional",
    "get_single_element", "group_by_reducer", "group_by_window", "ignore_errors", "make_batched_features_dataset",
    "make_csv_dataset", "make_saveable_from_iterator", "map_and_batch", "padded_batch_and_drop_remainder",
    "parallel_interleave", "parse_example_dataset", "prefetch_to_device", "read_batch_features", "reduce_dataset",
    "rejection_resample", "sample_from_datasets", "scan", "shuffle_and_repeat", "sliding_window_batch",
    "sloppy_interleave", "unbatch", "unique",
]  # fmt: skip

publish(__name__)
