"""h5py 2's strings, its `Dataset.value`, and its default mode.

h5py 2 gave a string of variable length as `bytes` if it was stored as ASCII, and as `str` if it was stored as UTF-8.
h5py 3 gives `str` for every attribute and `bytes` for every dataset. It also stores a list of `bytes` with variable
lengths, where h5py 2 stored the array of fixed width that NumPy makes of it.
"""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

import numpy as np

from graphjit.compat.legacy.patching import add_missing, called_by_program, wrap


def _converted(value: Any, kind: type) -> Any:
    if isinstance(value, np.ndarray):
        return np.array([_converted(item, kind) for item in value.flat], object).reshape(value.shape)
    if kind is bytes and isinstance(value, str):
        return value.encode(errors="surrogateescape")
    return value.decode(errors="surrogateescape") if kind is str and isinstance(value, bytes) else value


def _fixed_width(data: Any) -> Any:
    first = data
    while isinstance(first, list | tuple) and first:
        first = first[0]
    return np.asarray(data) if first is not data and isinstance(first, bytes) and called_by_program() else data


def _assign(assign: Any, holder: Any, name: Any, value: Any) -> None:
    assign(holder, name, _fixed_width(value))


def _create_attribute(create: Any, attributes: Any, name: Any, data: Any, shape: Any = None, dtype: Any = None) -> None:
    create(attributes, name, _fixed_width(data) if dtype is None else data, shape, dtype)


def _create_dataset(
    create: Any, group: Any, name: Any, shape: Any = None, dtype: Any = None, data: Any = None, **kwargs: Any
) -> Any:
    return create(group, name, shape, dtype, _fixed_width(data) if dtype is None else data, **kwargs)


def restore(h5py: ModuleType) -> None:
    def as_stored(value: Any, dtype: np.dtype) -> Any:
        strings = h5py.check_string_dtype(dtype)
        if strings is None or strings.length is not None or not called_by_program():
            return value
        return _converted(value, bytes if strings.encoding == "ascii" else str)

    def read_attribute(read: Any, attributes: Any, name: str) -> Any:
        return as_stored(read(attributes, name), attributes.get_id(name).dtype)

    def read_dataset(read: Any, dataset: Any, *args: Any, **kwargs: Any) -> Any:
        return as_stored(read(dataset, *args, **kwargs), dataset.dtype)

    def open_file(initialize: Any, file: Any, name: Any, mode: str | None = None, *args: Any, **kwargs: Any) -> None:
        if mode is None:
            is_path = isinstance(name, str | bytes | os.PathLike)
            may_write = is_path and called_by_program() and (not os.path.exists(name) or os.access(name, os.W_OK))
            mode = "a" if may_write else "r"
        initialize(file, name, mode, *args, **kwargs)

    wrap(h5py.AttributeManager, "__getitem__", read_attribute)
    wrap(h5py.Dataset, "__getitem__", read_dataset)
    wrap(h5py.Dataset, "__array__", read_dataset)
    wrap(h5py.Dataset, "__iter__", lambda rows, dataset: (as_stored(row, dataset.dtype) for row in rows(dataset)))
    wrap(h5py.AttributeManager, "__setitem__", _assign)
    wrap(h5py.AttributeManager, "create", _create_attribute)
    wrap(h5py.Group, "__setitem__", _assign)
    wrap(h5py.Group, "create_dataset", _create_dataset)
    wrap(h5py.File, "__init__", open_file)
    add_missing(h5py.File, fid=property(lambda file: file.id))
    add_missing(h5py.Dataset, value=property(lambda dataset: dataset[()]))
