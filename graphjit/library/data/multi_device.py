"""MultiDeviceIterator, which deals a dataset's elements to the towers of a model in turn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor, build
from graphjit.library.data import structure
from graphjit.library.data.dataset import Dataset
from graphjit.library.data.iterator import Iterator
from graphjit.library.data.optional import Optional, get_next_as_optional
from graphjit.library.data.structure import HasElements
from graphjit.ops import control


class MultiDeviceIterator(HasElements):
    """Element `i` goes to device `i % len(devices)`. It waits on the host until that device's `get_next` runs."""

    def __init__(
        self,
        dataset: Dataset,
        devices: Sequence[str],
        max_buffer_size: int = 1,
        prefetch_buffer_size: int = 1,
        source_device: str = "/cpu:0",
    ) -> None:
        self._devices, self._structure, attrs = list(devices), dataset._structure, structure.flat_structure(dataset)
        handle = build("MultiDeviceIterator", devices=devices, shared_name="", container="", **attrs)
        source = dataset._apply_options()._variant_tensor
        incarnation = build("MultiDeviceIteratorInit", source, handle, max_buffer_size)

        def iterator_of(shard: int) -> Iterator:
            def draw(_: Tensor) -> tuple[Tensor, ...]:
                return tuple(build("MultiDeviceIteratorGetNextFromShard", handle, shard, incarnation, **attrs))

            elements = Dataset.from_tensors(0).repeat().map(draw)
            return Dataset(elements._variant_tensor, self._structure).make_initializable_iterator()

        self._iterators = list(map(iterator_of, range(len(devices))))
        self.initializer = control.group([iterator.initializer for iterator in self._iterators])

    def get_next(self, device: str | None = None) -> Any:
        """The next element of that device, or a list with that of each."""
        if device is not None:
            return self._iterators[self._devices.index(device)].get_next()
        return [iterator.get_next() for iterator in self._iterators]

    def get_next_as_optional(self) -> list[Optional]:
        return list(map(get_next_as_optional, self._iterators))
