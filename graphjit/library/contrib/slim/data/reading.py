"""Reads records with several readers at once, and keeps whole batches ready in a queue."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphjit.formats import gfile
from graphjit.graph import Tensor, name_scope, string
from graphjit.library.train.producers import string_input_producer, summarize_fullness
from graphjit.library.train.queue_runner import QueueRunner, add_queue_runner
from graphjit.ops import math
from graphjit.ops.queues import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue, ReaderBase

ReaderClass = Callable[..., ReaderBase]


class ParallelReader(ReaderBase):
    """Each of its readers has a thread that puts keys and records into `common_queue`."""

    def __init__(
        self,
        reader_class: ReaderClass,
        common_queue: QueueBase,
        num_readers: int = 4,
        reader_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        if list(common_queue.dtypes) != [string, string]:
            raise TypeError(f"common_queue.dtypes must be [tf.string, tf.string], not {common_queue.dtypes}")
        self._readers = [reader_class(**reader_kwargs or {}) for _ in range(num_readers)]
        self.common_queue, self.num_readers = common_queue, num_readers

    def _filled_from(self, names: Any) -> QueueBase:
        enqueues = [self.common_queue.enqueue(reader.read(names)) for reader in self._readers]
        add_queue_runner(QueueRunner(self.common_queue, enqueues))
        return self.common_queue

    def read(self, queue: Any, name: str | None = None) -> Any:
        return self._filled_from(queue).dequeue(name)

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> Any:
        return self._filled_from(queue).dequeue_up_to(num_records, name)

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return math.add_n([reader.num_records_produced() for reader in self._readers], name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return math.add_n([reader.num_work_units_completed() for reader in self._readers], name)


def get_data_files(data_sources: Any) -> list[str]:
    """The paths that a path, a pattern, or a list of these stands for."""
    if isinstance(data_sources, list | tuple):
        paths = [path for source in data_sources for path in get_data_files(source)]
    else:
        source = os.fsdecode(data_sources)
        paths = [source] if set(source).isdisjoint("*?[") else gfile.glob(source)
    if not paths:
        raise ValueError(f"No data files found in {data_sources}")
    return paths


def parallel_read(
    data_sources: Any, reader_class: ReaderClass, num_epochs: int | None = None, num_readers: int = 4,
    reader_kwargs: Mapping[str, Any] | None = None, shuffle: bool = True, dtypes: Any = None, capacity: int = 256,
    min_after_dequeue: int = 128, seed: int | None = None, scope: str | None = None,
) -> Any:  # fmt: skip
    """The key and the data of the next record. With `shuffle`, both the files and the records are shuffled."""
    paths, dtypes = get_data_files(data_sources), dtypes or [string, string]
    with name_scope(scope, "parallel_read"):
        names = string_input_producer(paths, num_epochs, shuffle, seed, name="filenames")
        records: QueueBase
        if shuffle:
            records = RandomShuffleQueue(capacity, min_after_dequeue, dtypes, seed=seed, name="common_queue")
        else:
            records = FIFOQueue(capacity, dtypes, name="common_queue")
        summarize_fullness(records, capacity)
        return ParallelReader(reader_class, records, num_readers, reader_kwargs).read(names)


def single_pass_read(
    data_sources: Any, reader_class: ReaderClass, reader_kwargs: Mapping[str, Any] | None = None,
    scope: str | None = None,
) -> Any:  # fmt: skip
    """Each record once, in order."""
    paths = get_data_files(data_sources)
    with name_scope(scope, "single_pass_read"):
        names = string_input_producer(paths, 1, shuffle=False, capacity=1, name="filenames")
        return reader_class(**reader_kwargs or {}).read(names)


def prefetch_queue(
    tensors: Sequence[Tensor] | dict[str, Tensor], capacity: int = 8, num_threads: int = 1, dynamic_pad: bool = False,
    shared_name: str | None = None, name: str | None = None,
) -> QueueBase:  # fmt: skip
    """A queue that a runner keeps filled with the tensors' values. Unknown sizes need `dynamic_pad`."""
    keys = sorted(tensors) if isinstance(tensors, dict) else None
    parts = [tensors[key] for key in sorted(tensors)] if isinstance(tensors, dict) else list(tensors)
    with name_scope(name, "prefetch_queue", parts):
        kind = PaddingFIFOQueue if dynamic_pad else FIFOQueue
        queue = kind(capacity, [x.dtype for x in parts], [x.shape for x in parts], keys, shared_name)
        add_queue_runner(QueueRunner(queue, [queue.enqueue(tensors)] * num_threads))
        summarize_fullness(queue, capacity)
    return queue
