"""Where the batches of `fit`, `evaluate` and `predict` come from: arrays, tensors or a generator."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.library.keras import backend
from graphjit.library.keras.training import arrays, sequences
from graphjit.util import logs

Step = Callable[[Any], list[Any]]


class Source:
    """`step` runs the model on a batch of `epoch()`. That gives each batch with the "size" that callbacks are told."""

    step: Step
    unit = "step"
    count: int | None = None  # of the units in an epoch
    batch_size: int | None = None
    kind = "dataset iterator"
    weighs_by_size = False  # in evaluation; the mean loss of training always does
    may_end = False  # whether an epoch lasts until the data runs out

    def epoch(self) -> Iterable[tuple[int, Any]]:
        raise NotImplementedError

    def close(self) -> None:
        """Stops whatever works in the background."""

    def _numbers(self) -> Iterable[int]:
        return itertools.count() if self.count is None else range(math.ceil(self.count))


def _shuffled_batches(count: int, size: int) -> np.ndarray:
    """The whole batches in a random order, and then the remaining rows. Files are read best this way."""
    whole = np.arange(count - count % size).reshape(-1, size)
    np.random.shuffle(whole)
    return np.concatenate([whole.reshape(-1), np.arange(whole.size, count)])


def _taker(data: Any, is_shuffled: bool) -> Callable[[Any], Any]:
    """A function that gives the rows for a slice or for an array of indices."""
    if type(data) is np.ndarray:
        # `take` has less overhead than indexing, but would copy the whole of an array that is not contiguous.
        return functools.partial(data.take, axis=0) if is_shuffled and data.flags.c_contiguous else data.__getitem__
    if hasattr(data, "dense_shape"):
        raise TypeError("A SparseTensorValue cannot be cut into batches; pass steps=1, or a SciPy matrix")

    def take(rows: Any) -> Any:
        try:
            return data[rows.tolist() if is_shuffled else rows]
        except TypeError as error:
            raise TypeError(f'Cannot take a batch of a {type(data).__name__}; HDF5 needs shuffle="batch"') from error

    return take


class Arrays(Source):
    """Rows of arrays. A batch that is not shuffled is a view."""

    unit, weighs_by_size = "sample", True
    count: int
    batch_size: int

    def __init__(self, step: Step, data: Sequence[Any], constants: list[Any], batch_size: int, shuffle: Any) -> None:
        if batch_size < 1:
            raise ValueError(f"batch_size must be positive, not {batch_size}")
        self.step, self.count, self.batch_size = step, arrays.row_count(data[0]) or 0, batch_size
        self._data = [each.tocsr() if hasattr(each, "tocsr") else each for each in data]
        self._constants, self._shuffle = constants, shuffle

    def epoch(self) -> Iterator[tuple[int, list[Any]]]:
        data, constants, count, size = self._data, self._constants, self.count, self.batch_size
        order = None
        if self._shuffle:
            order = _shuffled_batches(count, size) if self._shuffle == "batch" else np.random.permutation(count)
        takers = [_taker(each, order is not None) for each in data]
        for start in range(0, count, size):
            rows = slice(start, start + size) if order is None else order[start : start + size]
            yield min(size, count - start), [take(rows) for take in takers] + constants


class Tensors(Source):
    """The same values for every step. Those that are tensors, such as an iterator's, are computed afresh each time."""

    def __init__(self, step: Step, values: list[Any], steps: int | None, restart: Callable[[], None] | None) -> None:
        self.step, self.count, self.may_end = step, steps, steps is None
        self._values, self._restart, self._is_used = values, restart, False

    def epoch(self) -> Iterator[tuple[int, list[Any]]]:
        if self._is_used and self._restart is not None:
            self._restart()
        self._is_used = True
        return ((1, self._values) for _ in self._numbers())


class Workload(NamedTuple):
    """How a generator's batches are made ahead of their use. With no workers, the loop's own thread makes them."""

    queue_size: int = 10
    workers: int = 1
    in_processes: bool = False


class Generated(Source):
    """The items of a generator or a Sequence. Each is a tuple of inputs, targets and weights, or its beginning."""

    kind = "generator"

    def __init__(self, step: Step, items: Any, steps: int, needs_targets: bool, shuffle: bool, load: Workload) -> None:
        self.step, self.count, self._needs_targets = step, steps, needs_targets
        self._enqueuer: sequences.SequenceEnqueuer | None = None
        self.last_size = 0
        is_sequence = sequences.is_sequence(items)
        if load.workers <= 0:
            self._items = sequences.iter_sequence_infinite(items) if is_sequence else items
            return
        if is_sequence:
            self._enqueuer = sequences.OrderedEnqueuer(items, load.in_processes, shuffle)
        else:
            self._enqueuer = sequences.GeneratorEnqueuer(items, load.in_processes)
            if load.in_processes and load.workers > 1:
                logs.warning("Each worker process has a copy of the generator, so batches may repeat; use a Sequence.")
        self._enqueuer.start(load.workers, load.queue_size)
        self._items = self._enqueuer.get()

    def epoch(self) -> Iterator[tuple[int, tuple[Any, ...]]]:
        for _ in self._numbers():
            try:
                item = next(self._items)
            except StopIteration:
                raise errors.OutOfRangeError(None, None, "The generator has ended") from None
            if not isinstance(item, tuple) and not self._needs_targets:
                item = (item,)
            if not isinstance(item, tuple) or not 1 <= len(item) <= 3:
                found = f"a tuple of {len(item)}" if isinstance(item, tuple) else f"a {type(item).__name__}"
                raise ValueError(f"Output of generator should be a tuple (x, y) or (x, y, sample_weight), not {found}")
            self.last_size = rows_of(item[0]) or 1
            yield self.last_size, item

    def close(self) -> None:
        if self._enqueuer is not None:
            self._enqueuer.stop()


def rows_of(inputs: Any) -> int | None:
    if type(inputs) is np.ndarray:
        return len(inputs)
    given = [*inputs.values()] if isinstance(inputs, Mapping) else arrays.as_list(inputs, None)
    return arrays.row_count(arrays.as_array(given[0])) if given else None


def is_iterator(data: Any) -> bool:
    return hasattr(type(data), "get_next")


def is_dataset(data: Any) -> bool:
    return hasattr(type(data), "make_initializable_iterator")


def parts_of(element: Any) -> tuple[Any, Any, Any]:
    """A dataset's element as inputs, targets and weights."""
    if not isinstance(element, list | tuple):
        return element, None, None
    if not 1 <= len(element) <= 3:
        raise ValueError(f"A dataset's elements must be (x, y) or (x, y, sample_weight), but have {len(element)} parts")
    x, y, weights = (*element, None, None)[:3]
    return x, y, weights


def start_iterator(dataset: Any) -> tuple[Any, Callable[[], None]]:
    """An iterator at the start of the dataset, and a function that takes it back there."""
    with dataset._graph.as_default():
        iterator = dataset.make_initializable_iterator()

    def restart() -> None:
        backend.get_session([iterator.initializer]).run(iterator.initializer)

    restart()
    return iterator, restart


def steps_in(dataset: Any, steps_name: str) -> int | None:
    """None if only going through the dataset can tell."""
    from graphjit.library.data.experimental import cardinality
    from graphjit.ops.data.cardinality import INFINITE, UNKNOWN

    with dataset._graph.as_default():
        size = int(backend.get_value(cardinality(dataset)))
    if size == INFINITE:
        raise ValueError(f"The dataset repeats for ever, so you must specify the `{steps_name}` argument.")
    return None if size == UNKNOWN else size
