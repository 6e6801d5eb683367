"""Reads a pickle as plain data. Nothing that it names is imported or called: each object becomes a `PickledObject`."""

from __future__ import annotations

import io
import pickle
import pickletools
from typing import Any

import numpy as np


class PickledObject:
    """Stands for an object. Its class, one for each name in the file, has that name as `source`."""

    source: tuple[str, str]
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _numpy_scalar(dtype: PickledObject, data: bytes) -> Any:
    return np.frombuffer(data, dtype.arguments[0]).item() if data else ""  # frombuffer refuses the dtype of objects


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes of whatever it gets, so it gets nothing that outlives the reading.
        match name:
            case "defaultdict":
                return lambda *factory: {}
            case "_reconstructor":  # how Python 2 wrote an object
                return lambda cls, *base: cls()
            case "scalar":
                return lambda dtype, data: _numpy_scalar(dtype, data)
        return type("PickledObject", (PickledObject,), {"source": (module, name)})


def read(data: bytes) -> Any:
    """Raises ValueError for damage."""
    try:
        # The unpickler makes room for whatever length or memo index it is told; this walk checks them first.
        for code, argument, _ in pickletools.genops(data):
            if code.name.startswith("EXT") or code.name.endswith("PUT") and (argument or 0) > len(data):
                raise ValueError(f"it has a bad {code.name} instruction")
        return _Reader(io.BytesIO(data), encoding="utf-8").load()
    except (pickle.PickleError, ArithmeticError, AttributeError, EOFError, LookupError, TypeError) as error:
        raise ValueError(error) from None
