"""What the readers of both formats share: the list of tensors, and putting a tensor together from its slices."""

from __future__ import annotations

import abc
import contextlib
import math
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats.checkpoint.slices import Slice, overlap
from graphjit.formats.files import file_errors
from graphjit.graph import DType, as_dtype

Wanted = tuple[bytes, Slice | None]  # a tensor's name, and a slice of it or None for the whole


def key_text(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


def entry_shape(entry: Any) -> tuple[int, ...]:
    return tuple(dim.size for dim in entry.shape.dim)


def file_version(path: str) -> Hashable:
    """Differs once the file has been saved over."""
    with file_errors(path):
        status = os.stat(path)
    return status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size  # ctime is the creation on Windows


class Reader(abc.ABC):
    """No file stays open between calls. Damage raises DataLossError with the file's name."""

    prefix: str
    entries: Mapping[bytes, Any]  # BundleEntryProto by key
    versions: Mapping[str, Hashable]  # of the files that `entries` came from

    @abc.abstractmethod
    def read(self, wanted: Sequence[Wanted]) -> list[np.ndarray]:
        """A new array for each whole tensor, or slice of one."""

    @abc.abstractmethod
    def _stored_parts(self, name: bytes) -> dict[bytes, Slice]:
        """The tensor's slices by key, each known to be no larger than its file allows."""

    @abc.abstractmethod
    def _read_part(self, name: bytes, key: bytes, part: Slice) -> np.ndarray: ...

    @property
    def is_current(self) -> bool:
        with contextlib.suppress(errors.OpError):
            return all(file_version(path) == version for path, version in self.versions.items())
        return False

    @property
    def names(self) -> list[bytes]:
        return [key for key in self.entries if not key.startswith(b"\0")]

    def entry(self, name: bytes) -> Any:
        if name not in self.entries:
            raise errors.NotFoundError(None, None, f"Key {key_text(name)} not found in checkpoint {self.prefix}")
        return self.entries[name]

    def shape(self, name: bytes) -> tuple[int, ...]:
        return entry_shape(self.entry(name))

    def dtype(self, name: bytes) -> DType:
        number = self.entry(name).dtype
        with contextlib.suppress(TypeError):
            if (dtype := as_dtype(number)).is_numpy_compatible:
                return dtype
        cause = f"{key_text(name)} in checkpoint {self.prefix} has dtype number {number}, which graphjit cannot read"
        raise errors.UnimplementedError(None, None, cause)

    def _assemble(self, name: bytes, wanted: Slice | None) -> np.ndarray:
        shape, label = self.shape(name), key_text(name)
        wanted = wanted or Slice.whole(shape)
        if wanted.whole_shape != shape:
            cause = f"{label} has shape {shape} in {self.prefix}, but a slice of {wanted.whole_shape} is wanted"
            raise errors.InvalidArgumentError(None, None, cause)
        places = [
            (key, part, target, source)
            for key, part in self._stored_parts(name).items()
            if (target := wanted.shared_with(part)) is not None and (source := part.shared_with(wanted)) is not None
        ]
        covered = sum(math.prod(span.stop - span.start for span in target) for _, _, target, _ in places)
        if covered != math.prod(wanted.shape) or overlap([part for _, part, _, _ in places]):
            cause = f"The slices of {label} in checkpoint {self.prefix} overlap, or leave part of it out"
            raise errors.InvalidArgumentError(None, None, cause)
        if len(places) == 1 and places[0][1].shape == wanted.shape:
            return self._read_part(name, *places[0][:2])
        value = np.empty(wanted.shape, self.dtype(name).numpy)
        for key, part, target, source in places:
            value[target] = self._read_part(name, key, part)[source]
        return value
