"""Reads a pickle as plain data. Nothing that it names is imported or called: each object becomes a `PickledObject`."""

from __future__ import annotations

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

_SMALL_INTEGERS = re.compile(rb"(?:K.|M..)++", re.DOTALL)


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


def read(data: bytes, encoding: str = "utf-8") -> Any:
    """`encoding` is that of Python 2's strings, or "bytes". Raises ValueError for damage."""
    stream = io.BytesIO(data)
    try:
        # The unpickler makes room for whatever length or memo index it is told; this walk checks them first.
        for code, argument, _ in pickletools.genops(stream):
            if code.name.startswith("EXT") or code.name.endswith("PUT") and (argument or 0) > len(data):
                raise ValueError(f"it has a bad {code.name} instruction")
            if code.name.startswith("BININT") and (run := _SMALL_INTEGERS.match(data, stream.tell())):
                stream.seek(run.end())  # a corpus has millions of them
        return _Reader(io.BytesIO(data), encoding=encoding).load()
    except (pickle.PickleError, ArithmeticError, AttributeError, EOFError, LookupError, TypeError) as error:
        raise ValueError(error) from None


def as_bytes(value: Any) -> bytes:
    """Under the older protocols, Python 3 pickles bytes as a call that encodes text."""
    if isinstance(value, PickledObject) and value.source == ("_codecs", "encode") and value.arguments:
        value = value.arguments[0]
    if not isinstance(value, str | bytes | bytearray):
        raise ValueError(f"expected bytes, but found a {type(value).__name__}")
    return value.encode("latin-1") if isinstance(value, str) else bytes(value)


def as_array(value: Any) -> np.ndarray:
    """The array of numbers, or the vector of plain objects, that `read` found. Raises ValueError for anything else."""
    try:
        if value.source[1] == "_frombuffer":  # from protocol 5 on
            content, kind, shape, order = value.arguments
        else:
            _, shape, kind, is_fortran, content = value.state
            order = "F" if is_fortran else "C"
        dtype = np.dtype(as_bytes(kind.arguments[0]).decode()).newbyteorder(as_bytes(kind.state[1]).decode())  # type: ignore[arg-type]
        if dtype.kind == "O" and isinstance(content, list):
            return np.fromiter(content, object, len(content)).reshape(shape)
        if dtype.kind not in "biuf":
            raise ValueError(f"an array of {dtype} is not read")
        return np.frombuffer(as_bytes(content), dtype).reshape(shape, order=order).copy()
    except (AttributeError, LookupError, OverflowError, SyntaxError, TypeError) as error:
        raise ValueError(f"it does not hold the array that it should ({error})") from None
