"""Opens, reads and writes the parts of an HDF5 file that Keras uses. Reading never leaves the file."""

from __future__ import annotations

import contextlib
import itertools
import mmap
import os
import re
import shutil
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats.checkpoint import staging
from graphjit.library.keras import extra

HDF5_OBJECT_HEADER_LIMIT = 64512  # the bytes of one attribute
_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_BUILT_IN_FILTERS = {1, 2, 3, 4, 5, 6, 32000}  # for any other, HDF5 would look for a plug-in to load
_H5PY_ERRORS = (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError, MemoryError)


class DamagedFileError(OSError, ValueError):
    """In TensorFlow, damage shows as either of these."""


def _h5py() -> Any:
    return extra.required("h5py", "An HDF5 file")


def is_path(source: Any) -> bool:
    return isinstance(source, str | bytes | os.PathLike)


def has_signature(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def ask_to_proceed_with_overwrite(filepath: Any) -> bool:
    answer = input(f"{os.fsdecode(filepath)} already exists. Overwrite it? [y/n] ")
    while answer.strip().lower() not in ("y", "n"):
        answer = input("Enter y to overwrite it, or n to cancel: ")
    return answer.strip().lower() == "y"


@contextlib.contextmanager
def _replacing(target: Any) -> Iterator[Any]:
    if not is_path(target) or (os.path.exists(target) and not os.path.isfile(target)):
        yield target
        return
    path = os.path.realpath(os.fsdecode(target))
    try:
        staging.clear_leftovers(os.path.dirname(path))
        with staging.replacing(path) as temporary:
            yield temporary
            with open(temporary, "r+b") as file:
                os.fsync(file.fileno())
            if os.path.exists(path):
                shutil.copymode(path, temporary)
    except errors.OpError as error:
        if error.op is not None:  # it comes from reading the weights
            raise
        raise OSError(f"Unable to create the file {error.message}") from None


@contextlib.contextmanager
def writing(target: Any) -> Iterator[Any]:
    """The root of a new file, which replaces that at `target` once it is whole. An open group stands for itself."""
    if isinstance(target, _h5py().Group):
        yield target
        target.file.flush()
    else:
        with _replacing(target) as destination, _h5py().File(destination, "w") as file:
            yield file


def _check_heaps(path: Any) -> None:
    """HDF5 keeps strings in heaps, and never returns from one in which damage has left an entry of no length."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for heap in [match.start() for match in re.finditer(b"GCOL\x01", data)]:
            at, end = heap + 16, heap + int.from_bytes(data[heap + 8 : heap + 16], "little")
            while at + 16 <= end <= len(data):
                number, size = struct.unpack_from("<H6xQ", data, at)
                step = (16 + (size + 7) // 8 * 8) % 2**64 if number else size  # number 0 is the free space
                if not 0 < step <= end - at:
                    raise ValueError(f"its heap of strings has a bad entry at byte {at}")
                at += step


@contextlib.contextmanager
def reading(source: Any) -> Iterator[Any]:
    if isinstance(source, _h5py().Group):
        yield source
        return
    try:
        file = _h5py().File(source, "r")
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except _H5PY_ERRORS as error:
        name = os.fsdecode(source) if is_path(source) else source
        raise DamagedFileError(f"Unable to open file {name}: it is damaged, or is not HDF5 ({error})") from None
    with file:
        with watching(file, "its attributes"):
            if is_path(source) and file.id.get_create_plist().get_sizes()[1] == 8:
                _check_heaps(source)
        yield file


@contextlib.contextmanager
def watching(group: Any, part: str) -> Iterator[None]:
    """Whatever goes wrong in the block is damage to this part of the group's file."""
    name = group.file.filename
    try:
        yield
    except DamagedFileError:
        raise
    except _H5PY_ERRORS as error:
        raise DamagedFileError(f"{name} is damaged in {part}: {error}") from None


def member(group: Any, path: str) -> Any:
    for name in filter(None, path.split("/")):
        link = group.get(name, getlink=True) if isinstance(group, _h5py().Group) else None
        if not isinstance(link, _h5py().HardLink):
            raise ValueError(f"{path} is missing" if link is None else f"{path} is a link, which is not followed")
        group = group[name]
    return group


def _as_text(value: Any) -> str:
    if not isinstance(value, str | bytes):
        raise ValueError(f"expected text, but found a {type(value).__name__}")
    return value.decode() if isinstance(value, bytes) else value


def text(group: Any, name: str) -> str | None:
    return _as_text(group.attrs[name]) if name in group.attrs else None


def load_attributes_from_hdf5_group(group: Any, name: str) -> list[str]:
    """A list of names, which a long one spreads over the attributes `name0`, `name1` and so on."""
    numbered = itertools.takewhile(group.attrs.__contains__, (f"{name}{number}" for number in itertools.count()))
    return [_as_text(item) for key in ([name] if name in group.attrs else numbered) for item in group.attrs[key]]


def save_attributes_to_hdf5_group(group: Any, name: str, data: Sequence[bytes]) -> None:
    items = np.array(data, "S")
    if not (count := HDF5_OBJECT_HEADER_LIMIT // items.itemsize):
        raise RuntimeError(f"A name cannot be saved to HDF5 if it is larger than {HDF5_OBJECT_HEADER_LIMIT} bytes")
    if len(items) <= count:
        group.attrs[name] = items
    else:
        for number, start in enumerate(range(0, len(items), count)):
            group.attrs[f"{name}{number}"] = items[start : start + count]


def write_weights(group: Any, names: Sequence[str], values: Sequence[np.ndarray]) -> None:
    save_attributes_to_hdf5_group(group, "weight_names", [name.encode() for name in names])
    for name, value in zip(names, values):
        # The checksum lets a reader notice damage to the numbers. HDF5 has none for a scalar.
        group.create_dataset(name, data=value, fletcher32=bool(np.ndim(value) and np.size(value)))


def weight_datasets(group: Any) -> list[Any]:
    """The group's arrays, not yet read, so that their sizes can be checked first."""
    datasets = []
    for name in load_attributes_from_hdf5_group(group, "weight_names"):
        dataset = member(group, name)
        if not isinstance(dataset, _h5py().Dataset) or dataset.shape is None or dataset.dtype.kind not in "biufc":
            raise ValueError(f"{name} is not an array of numbers")
        if dataset.external or dataset.is_virtual:
            raise ValueError(f"{name} keeps its values in another file, which is not read")
        layout = dataset.id.get_create_plist()
        if {layout.get_filter(number)[0] for number in range(layout.get_nfilters())} - _BUILT_IN_FILTERS:
            raise ValueError(f"{name} is compressed in a way that needs a plug-in")
        if dataset.size and not dataset.id.get_storage_size():
            raise ValueError(f"the values of {name} were never written")
        datasets.append(dataset)
    return datasets
