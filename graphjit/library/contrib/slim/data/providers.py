"""A Dataset describes files of records. A provider gives the tensors of their items by name."""

from __future__ import annotations

from collections.abc import KeysView, Mapping, Sequence
from typing import Any

from graphjit.library.contrib.slim.data.reading import ReaderClass, parallel_read


class Dataset:
    """Further keywords, such as `num_classes`, become attributes too."""

    def __init__(
        self, data_sources: Any, reader: ReaderClass, decoder: Any, num_samples: int, items_to_descriptions: Any,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        self.data_sources, self.reader, self.decoder = data_sources, reader, decoder
        self.num_samples, self.items_to_descriptions = num_samples, items_to_descriptions
        vars(self).update(kwargs)


class DataProvider:
    def __init__(self, items_to_tensors: Mapping[str, Any], num_samples: int) -> None:
        self._items_to_tensors, self._num_samples = items_to_tensors, num_samples

    def get(self, items: Sequence[str]) -> list[Any]:
        if not isinstance(items, list | tuple):
            raise ValueError(f"items must be a list or tuple, not {items!r}")
        for item in (item for item in items if item not in self._items_to_tensors):
            raise ValueError(f"Item [{item}] is invalid; the items are {list(self._items_to_tensors)}")
        return [self._items_to_tensors[item] for item in items]

    def list_items(self) -> KeysView[str]:
        return self._items_to_tensors.keys()

    def num_samples(self) -> int:
        return self._num_samples


class DatasetDataProvider(DataProvider):
    """The items of one record in each run, and under `record_key` where it is from. It needs the queue runners."""

    def __init__(
        self, dataset: Dataset, num_readers: int = 1, reader_kwargs: Mapping[str, Any] | None = None,
        shuffle: bool = True, num_epochs: int | None = None, common_queue_capacity: int = 256,
        common_queue_min: int = 128, record_key: str = "record_key", seed: int | None = None, scope: str | None = None,
    ) -> None:  # fmt: skip
        key, record = parallel_read(
            dataset.data_sources, dataset.reader, num_epochs, num_readers, reader_kwargs, shuffle,
            capacity=common_queue_capacity, min_after_dequeue=common_queue_min, seed=seed, scope=scope,
        )  # fmt: skip
        items = dataset.decoder.list_items()
        if record_key in items:
            raise ValueError(f"record_key is {record_key!r}, which is also the name of one of the dataset's items")
        tensors = dict(zip(items, dataset.decoder.decode(record, items)))
        super().__init__(tensors | {record_key: key}, dataset.num_samples)
