"""Takes features out of `Example` and `SequenceExample` messages, a batch at a time, as dense or sparse arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.kernels.cpu import routines
from graphjit.ops.host_forms import Joined

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]
_KINDS = {"O": 1, "f": 2, "i": 3}  # as the routines number them; 0 is a feature with no list
_LISTS = "empty", "bytes_list", "float_list", "int64_list"
_TYPE_NAMES = {"f": "float", "i": "int64", "O": "string"}
_CONTEXT_FIELD, _LISTS_FIELD = 1, 2  # an Example has its features where a SequenceExample has its context


def _invalid(cause: str) -> errors.OpError:
    return errors.at_op(errors.InvalidArgumentError, None, cause)


@functools.lru_cache(maxsize=64)
def _numbered(keys: tuple[bytes, ...]) -> tuple[Any, dict[bytes, int]]:
    index = routines.key_index.KeyIndex(np.dtype(object))
    return index, dict(zip(keys, index.add(np.array(keys, object)).tolist()))


def _list_name(dtype: np.dtype) -> str:
    return _LISTS[_KINDS[dtype.kind]].removesuffix("_list")


def _wrong_type(kind: int, dtype: np.dtype) -> str:
    return f"Data types don't match. Expected type: {_TYPE_NAMES[dtype.kind]}  Feature is: {_LISTS[kind]}"


def _wrong_count(count: int, sizes: Sequence[int], dtype: np.dtype) -> str:
    return f"Number of {_list_name(dtype)} values != expected.  values size: {count} but output shape: {list(sizes)}"


def _label(key: bytes) -> str:
    return key.decode(errors="replace")


def _padded(items: np.ndarray, counts: np.ndarray, padding: np.ndarray) -> np.ndarray:
    longest = counts.max(initial=0)
    if len(items) == len(counts) * longest:
        return items.reshape(len(counts), longest, *items.shape[1:])
    result = np.full((len(counts), longest, *items.shape[1:]), padding, padding.dtype)
    result[np.arange(longest) < counts[:, None]] = items
    return result


class _Values:
    """The kind, the count and the values of each of some features. `damaged` is the first that is, or -1."""

    def __init__(self, features: np.ndarray) -> None:
        self.kinds, self.counts = np.empty((2, len(features)), np.int64)
        totals = np.zeros(len(_LISTS), np.int64)
        self.damaged = routines.examples.count_values(features, self.kinds, self.counts, totals)
        if self.damaged < 0:
            dtypes = features.dtype, np.dtype(np.float32), np.dtype(np.int64)
            texts, *numbers = (np.empty(total, dtype) for total, dtype in zip(totals.tolist()[1:], dtypes))
            routines.examples.read_values(features, self.kinds, texts, *numbers)
            self.of_kind = dict(zip(_KINDS, (routines.strings.strings_of(texts), *numbers)))


class _Batch:
    """The entries for the keys in each message's map. Errors use TensorFlow's labels, which programs match on."""

    def __init__(self, records: np.ndarray, field: int, keys: Sequence[bytes], names: np.ndarray | None) -> None:
        self._records, self._names, self._size = records, [] if names is None else list(names.flat), records.size
        index, self._numbers = _numbered(tuple(keys))
        spans = routines.strings.spans_of(records)
        self._entries, self._present = (np.zeros((index.count, self._size), x) for x in (spans.dtype, bool))
        table = index.slots, index.entries, np.zeros(index.count + 1, np.int64)
        self._check(routines.examples.find_entries(spans, field, *table, self._entries, self._present))
        if len(self._names) not in (0, self._size):
            raise _invalid(f"there are {len(self._names)} names for {self._size} messages; give one for each, or none")

    def _check(self, damaged_entry: int) -> None:
        if damaged_entry >= 0:
            record = self._records.flat[damaged_entry % self._size]
            raise _invalid(f"Could not parse example input, value: {record[:40]!r}")

    def _invalid(self, number: int | np.integer, cause: str) -> errors.OpError:
        name = _label(self._names[number]) if self._names else ""
        return _invalid(f"in message {number} of the batch, Name: {name or '<unknown>'}, {cause}")


class Features(_Batch):
    """The features of some Examples, or the contexts of some SequenceExamples. Only these keys can be asked for."""

    def __init__(self, records: np.ndarray, keys: Sequence[bytes], names: np.ndarray | None = None) -> None:
        super().__init__(records, _CONTEXT_FIELD, keys, names)
        self._values = _Values(self._entries.reshape(-1))
        self._check(self._values.damaged)
        self._kinds, self._counts = (x.reshape(self._entries.shape) for x in (self._values.kinds, self._values.counts))
        # With many keys, even a few NumPy calls for each would take longer than the parsing.
        summaries = np.empty((len(self._entries), routines.examples.SUMMARY_COLUMNS), np.int64)
        routines.examples.summarise(self._kinds, self._counts, summaries)
        self._summaries = summaries.tolist()

    def lists(self, key: bytes, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The values of all messages end to end, and how many each has."""
        row, wanted = self._numbers[key], _KINDS[dtype.kind]
        kinds_seen, _, start, stop = self._summaries[row]
        if kinds_seen & ~(1 | 1 << wanted):
            number = ((self._kinds[row] != wanted) & (self._kinds[row] != 0)).argmax()
            cause = _wrong_type(self._kinds[row, number], dtype)
            raise self._invalid(number, f"Key: {_label(key)}, Index: {number}.  {cause}")
        return self._values.of_kind[dtype.kind][start:stop], self._counts[row]

    def sparse(self, key: bytes, dtype: np.dtype) -> Sparse:
        values, counts = self.lists(key, dtype)
        indices, longest = routines.splitting.indices_of(counts)
        return indices, values, np.array([self._size, longest], np.int64)

    def dense(self, key: bytes, sizes: tuple[Any, ...], default: np.ndarray) -> np.ndarray:
        if sizes and sizes[0] is None:
            return _padded(*self.items(key, sizes[1:], default), default.reshape(()))
        (values, counts), row, count = self.lists(key, default.dtype), self._numbers[key], math.prod(sizes)
        if default.size and default.shape != sizes:
            shapes = f"has shape {list(sizes)}, but a default of shape {list(default.shape)}"
            raise _invalid(f"feature {_label(key)} {shapes}")
        kinds_seen, common_count, _, _ = self._summaries[row]
        if not kinds_seen & 1 and common_count == count or not self._size:
            return values.reshape((self._size, *sizes))
        has = self._kinds[row] != 0
        if (wrong := np.where(has, counts != count, not default.size)).any():
            number, kind = wrong.argmax(), _TYPE_NAMES[default.dtype.kind]
            cause = f"Key: {_label(key)}, Index: {number}.  {_wrong_count(counts[number], sizes, default.dtype)}"
            missing = f"Feature: {_label(key)} (data type: {kind}) is required but could not be found"
            raise self._invalid(number, cause if has[number] else missing)
        result = np.repeat(default[None], self._size, 0)
        result[has] = values.reshape(-1, *sizes)
        return result

    def each_sparse(self, key: bytes, dtype: np.dtype) -> tuple[Joined, Joined, Joined]:
        """The parts of each message's own sparse vector."""
        values, counts = self.lists(key, dtype)
        return (routines.splitting.indices_of(counts)[0][:, 1], [counts, 1]), (values, [counts]), (counts, [1])

    def each_dense(self, key: bytes, sizes: tuple[Any, ...], default: np.ndarray) -> Joined:
        """With no padding."""
        if sizes and sizes[0] is None:
            values, counts = self.items(key, sizes[1:], default)
            return values, [counts, *sizes[1:]]
        return self.dense(key, sizes, default), sizes

    def items(self, key: bytes, sizes: tuple[int, ...], padding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Like `lists`, for values that make up any number of items of this shape."""
        (values, counts), width = self.lists(key, padding.dtype), max(math.prod(sizes), 1)
        if padding.size != 1:
            raise _invalid(f"feature {_label(key)} is padded with one value, but its default has {padding.size}")
        for number in np.flatnonzero(counts % width if all(sizes) else counts).tolist():
            cause = f"Number of {_list_name(padding.dtype)} values is not a multiple of stride length"
            found = f"It has {counts[number]} values, for items of shape {list(sizes)}"
            raise self._invalid(number, f"Key: {_label(key)}, Index: {number}.  {cause}. {found}")
        return values.reshape(len(values) // width, *sizes), counts // width


class FeatureLists(_Batch):
    """The feature lists of some SequenceExamples. Each list has a feature for each step."""

    def __init__(self, records: np.ndarray, keys: Sequence[bytes], names: np.ndarray | None = None) -> None:
        super().__init__(records, _LISTS_FIELD, keys, names)

    def _steps(self, key: bytes, dtype: np.dtype, sizes: Sequence[int] | None) -> tuple[np.ndarray, _Values]:
        """How many steps each message has, and all the steps. Each must fill `sizes`, if that is given."""
        lists, counts = self._entries[self._numbers[key]], np.empty(self._size, np.int64)
        self._check(routines.examples.find_steps(lists, counts, lists[:0]))
        routines.examples.find_steps(lists, counts, features := np.empty(counts.sum(), lists.dtype))
        steps = _Values(features)
        if steps.damaged >= 0:
            self._check(routines.splitting.indices_of(counts)[0][steps.damaged, 0])
        is_other = (steps.kinds != _KINDS[dtype.kind]) & ((steps.kinds != 0) | (sizes is not None))
        if (wrong := is_other if sizes is None else is_other | (steps.counts != math.prod(sizes))).any():
            step = wrong.argmax()
            number, index = routines.splitting.indices_of(counts)[0][step]
            if is_other[step] or sizes is None:
                cause = f"Feature list: {_label(key)}, Index: {index}.  {_wrong_type(steps.kinds[step], dtype)}"
            else:
                cause = f"Key: {_label(key)}, Index: {index}.  {_wrong_count(steps.counts[step], sizes, dtype)}"
            raise self._invalid(number, cause)
        return counts, steps

    def sparse(self, key: bytes, dtype: np.dtype) -> Sparse:
        counts, steps = self._steps(key, dtype, None)
        (places, longest), (inner, widest) = map(routines.splitting.indices_of, (counts, steps.counts))
        indices = np.column_stack([places[inner[:, 0]], inner[:, 1]])
        return indices, steps.of_kind[dtype.kind], np.array([self._size, longest, widest], np.int64)

    def each_sparse(self, key: bytes, dtype: np.dtype) -> tuple[Joined, Joined, Joined]:
        """The parts of each message's own sparse matrix."""
        indices, values, _ = self.sparse(key, dtype)
        shapes = np.column_stack([self._steps(key, dtype, None)[0], np.zeros(self._size, np.int64)])
        np.maximum.at(shapes[:, 1], indices[:, 0], indices[:, 2] + 1)
        totals = np.bincount(indices[:, 0], minlength=self._size)
        return (indices[:, 1:], [totals, 2]), (values, [totals]), (shapes, [2])

    def items(self, key: bytes, sizes: Sequence[int], dtype: np.dtype, may_lack: bool) -> tuple[np.ndarray, np.ndarray]:
        """The steps of all messages end to end, and how many each has."""
        if not may_lack and not (present := self._present[self._numbers[key]]).all():
            cause = (
                f"Feature list '{_label(key)}' is required but could not be found. allow_missing=True makes it empty"
            )
            raise self._invalid(present.argmin(), cause)
        counts, steps = self._steps(key, dtype, sizes)
        return steps.of_kind[dtype.kind].reshape(len(steps.counts), *sizes), counts

    def dense(self, key: bytes, sizes: Sequence[int], dtype: np.dtype, may_lack: bool) -> tuple[np.ndarray, np.ndarray]:
        """The values, padded with zeros or empty strings to the most steps, and the number of steps of each."""
        values, counts = self.items(key, sizes, dtype, may_lack)
        return _padded(values, counts, np.array(b"" if dtype.hasobject else 0, dtype)), counts


def without_batch(sparse: Sparse) -> Sparse:
    """For a batch of one."""
    return sparse[0][:, 1:], sparse[1], sparse[2][1:]
