"""Takes features out of `Example` and `SequenceExample` messages, a batch at a time, as dense or sparse arrays."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats import protos

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]
_LISTS = {"f": "float_list", "i": "int64_list", "O": "bytes_list"}
_TYPE_NAMES = {"f": "float", "i": "int64", "O": "string"}


def _invalid(cause: str) -> errors.OpError:
    return errors.at_op(errors.InvalidArgumentError, None, cause)


def messages(message_class: Any, serialized: np.ndarray) -> list[Any]:
    from google.protobuf.message import DecodeError

    parsed = []
    for record in serialized.flat:
        try:
            parsed.append(message_class.FromString(record))
        except DecodeError:
            raise _invalid(f"Could not parse example input, value: {record[:40]!r}") from None
    return parsed


def _joined(lists: Sequence[Any], dtype: np.dtype) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(x for x in lists if x is not None), dtype)


def _places(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For lists of these lengths laid end to end: the list that each item is in, and its place there."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _lengths(lists: Sequence[Any]) -> np.ndarray:
    return np.array([len(values or ()) for values in lists], np.int64)


def _wrong_type(kind: str | None, dtype: np.dtype) -> str:
    return f"Data types don't match. Expected type: {_TYPE_NAMES[dtype.kind]}  Feature is: {kind or 'empty'}"


def _wrong_count(count: int, sizes: Sequence[int], dtype: np.dtype) -> str:
    kind = _LISTS[dtype.kind].removesuffix("_list")
    return f"Number of {kind} values != expected.  values size: {count} but output shape: {list(sizes)}"


class _Batch:
    """`maps` has a map from keys for each message. Errors use TensorFlow's labels, which programs match on."""

    def __init__(self, maps: Sequence[Mapping[str, Any]], names: np.ndarray | None = None) -> None:
        self._maps, self._names = maps, [] if names is None else list(names.flat)
        if len(self._names) not in (0, len(maps)):
            raise _invalid(f"there are {len(self._names)} names for {len(maps)} messages; give one for each, or none")

    def _invalid(self, number: int, cause: str) -> errors.OpError:
        name = self._names[number].decode(errors="replace") if self._names else ""
        return _invalid(f"in message {number} of the batch, Name: {name or '<unknown>'}, {cause}")


class Features(_Batch):
    """The features of some Examples, or the contexts of some SequenceExamples."""

    @classmethod
    def of_examples(cls, serialized: np.ndarray, names: np.ndarray | None = None) -> Features:
        return cls([example.features.feature for example in messages(protos.Example, serialized)], names)

    def _lists(self, key: str, dtype: np.dtype) -> list[Any]:
        """The values that each message has, or None."""
        wanted, lists = _LISTS[dtype.kind], []
        for number, features in enumerate(self._maps):
            feature = features.get(key)
            kind = None if feature is None else feature.WhichOneof("kind")
            if kind not in (None, wanted):
                raise self._invalid(number, f"Key: {key}, Index: {number}.  {_wrong_type(kind, dtype)}")
            lists.append(kind and getattr(feature, kind).value)
        return lists

    def sparse(self, key: str, dtype: np.dtype) -> Sparse:
        lists = self._lists(key, dtype)
        counts = _lengths(lists)
        return np.stack(_places(counts), 1), _joined(lists, dtype), np.array([len(lists), counts.max(initial=0)])

    def dense(self, key: str, sizes: tuple[Any, ...], default: np.ndarray) -> np.ndarray:
        lists, dtype = self._lists(key, default.dtype), default.dtype
        if sizes and sizes[0] is None:
            return self._padded(key, lists, sizes[1:], default)
        if default.size and default.shape != sizes:
            raise _invalid(f"feature {key} has shape {list(sizes)}, but a default of shape {list(default.shape)}")
        count = math.prod(sizes)
        for number, values in enumerate(lists):
            if values is None and not default.size:
                cause = f"Feature: {key} (data type: {_TYPE_NAMES[dtype.kind]}) is required but could not be found"
                raise self._invalid(number, cause)
            if values is None:
                lists[number] = default.reshape(-1)
            elif len(values) != count:
                raise self._invalid(number, f"Key: {key}, Index: {number}.  {_wrong_count(len(values), sizes, dtype)}")
        return _joined(lists, dtype).reshape(len(lists), *sizes)

    def _padded(self, key: str, lists: list[Any], sizes: tuple[int, ...], padding: np.ndarray) -> np.ndarray:
        if padding.size != 1:
            raise _invalid(f"feature {key} is padded with one value, but its default has {padding.size}")
        counts, width = _lengths(lists), max(math.prod(sizes), 1)
        for number in np.flatnonzero(counts % width if all(sizes) else counts).tolist():
            kind = _LISTS[padding.dtype.kind].removesuffix("_list")
            cause = f"Number of {kind} values is not a multiple of stride length. It has {counts[number]} values"
            raise self._invalid(number, f"Key: {key}, Index: {number}.  {cause}, for items of shape {list(sizes)}")
        longest = counts.max(initial=0)
        result = np.full((len(lists), longest), padding.reshape(()), padding.dtype)
        result[np.arange(longest) < counts[:, None]] = _joined(lists, padding.dtype)
        return result.reshape(len(lists), longest // width, *sizes)


class FeatureLists(_Batch):
    """The feature lists of some SequenceExamples. Each list has a feature for each step."""

    def _steps(self, key: str, dtype: np.dtype, sizes: Sequence[int] | None) -> tuple[np.ndarray, list[Any]]:
        """How many steps each message has, and the values of all steps. They must fill `sizes`, if that is given."""
        wanted, counts, steps = _LISTS[dtype.kind], [], []
        size = None if sizes is None else math.prod(sizes)
        for number, lists in enumerate(self._maps):
            features = lists[key].feature if key in lists else ()
            counts.append(len(features))
            for index, feature in enumerate(features):
                kind = feature.WhichOneof("kind")
                if kind != wanted and (kind is not None or sizes is not None):
                    raise self._invalid(number, f"Feature list: {key}, Index: {index}.  {_wrong_type(kind, dtype)}")
                steps.append(values := getattr(feature, wanted).value)
                if sizes is not None and len(values) != size:
                    cause = _wrong_count(len(values), sizes, dtype)
                    raise self._invalid(number, f"Key: {key}, Index: {index}.  {cause}")
        return np.array(counts, np.int64), steps

    def sparse(self, key: str, dtype: np.dtype) -> Sparse:
        counts, steps = self._steps(key, dtype, None)
        widths = _lengths(steps)
        (owners, times), (step, places) = _places(counts), _places(widths)
        shape = np.array([len(counts), counts.max(initial=0), widths.max(initial=0)])
        return np.stack([owners[step], times[step], places], 1), _joined(steps, dtype), shape

    def dense(self, key: str, sizes: Sequence[int], dtype: np.dtype, may_lack: bool) -> tuple[np.ndarray, np.ndarray]:
        """The values, padded with zeros or empty strings to the most steps, and the number of steps of each."""
        for number in () if may_lack else (k for k, lists in enumerate(self._maps) if key not in lists):
            cause = f"Feature list '{key}' is required but could not be found. allow_missing=True makes it empty"
            raise self._invalid(number, cause)
        counts, steps = self._steps(key, dtype, sizes)
        longest = counts.max(initial=0)
        result = np.full((len(counts), longest, *sizes), b"" if dtype.hasobject else 0, dtype)
        result[np.arange(longest) < counts[:, None]] = _joined(steps, dtype).reshape(len(steps), *sizes)
        return result, counts


def without_batch(sparse: Sparse) -> Sparse:
    """For a batch of one."""
    return sparse[0][:, 1:], sparse[1], sparse[2][1:]
