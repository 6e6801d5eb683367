"""The kinds of attribute that an op can declare.

Each kind checks a value and gives it one plain form: DType, int, float (rounded to float32, as a GraphDef stores it),
bool, str, TensorShape or a read-only array. The plural kinds give tuples of these.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from graphjit.graph.arrays import to_array
from graphjit.graph.dtypes import ANY, DType, as_dtype
from graphjit.graph.shapes import TensorShape, as_shape

REQUIRED: Any = object()


class Attr:
    """`kind` is the name that a GraphDef has for the kind, such as "int" or "list(shape)"."""

    kind: str

    def __init__(self, default: Any = REQUIRED) -> None:
        self.default = default if default is REQUIRED or default is None else self.convert(default)

    def convert(self, value: Any) -> Any:
        """The plain form of `value`. Raises TypeError or ValueError."""
        return value


class Object(Attr):
    """Any Python value. It cannot be written to a GraphDef."""

    kind = "object"


class Type(Attr):
    kind = "type"

    def __init__(self, allowed: Iterable[DType] = ANY, default: Any = REQUIRED) -> None:
        self.allowed = tuple(allowed)
        self._numbers = frozenset(dtype.as_datatype_enum for dtype in self.allowed)
        super().__init__(default)

    def convert(self, value: Any) -> Any:
        dtype = as_dtype(value).base_dtype
        if dtype.as_datatype_enum not in self._numbers:
            names = ", ".join(allowed.name for allowed in self.allowed)
            raise TypeError(f"{dtype.name} is not in the list of allowed values: {names}")
        return dtype


class Int(Attr):
    kind = "int"

    def __init__(self, default: Any = REQUIRED, minimum: int | None = None, maximum: int | None = None) -> None:
        self.minimum, self.maximum = minimum, maximum
        super().__init__(default)

    def convert(self, value: Any) -> Any:
        try:
            if isinstance(value, str | bytes):
                raise TypeError
            number = int(value)
        except (TypeError, ValueError, OverflowError):
            raise TypeError(f"expected an int, got {value!r}") from None
        if self.minimum is not None and number < self.minimum:
            raise ValueError(f"expected at least {self.minimum}, got {number}")
        if self.maximum is not None and number > self.maximum:
            raise ValueError(f"expected at most {self.maximum}, got {number}")
        return number


class Float(Attr):
    kind = "float"

    def convert(self, value: Any) -> Any:
        if not isinstance(value, numbers.Real):
            raise TypeError(f"expected a float, got {value!r}")
        return float(to_array(float(value)))


class Bool(Attr):
    kind = "bool"

    def convert(self, value: Any) -> Any:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"expected a bool, got {value!r}")
        return bool(value)


class String(Attr):
    kind = "string"

    def __init__(self, choices: Iterable[str] | None = None, default: Any = REQUIRED) -> None:
        self.choices = None if choices is None else tuple(choices)
        super().__init__(default)

    def convert(self, value: Any) -> Any:
        if isinstance(value, bytes):
            value = value.decode(errors="surrogateescape")
        if not isinstance(value, str):
            raise TypeError(f"expected a string, got {value!r}")
        if self.choices is not None and value not in self.choices:
            raise ValueError(f"expected one of {', '.join(map(repr, self.choices))}, got {value!r}")
        return value


class Shape(Attr):
    """`default=None` means an unknown shape."""

    kind = "shape"

    def __init__(self, default: Any = REQUIRED) -> None:
        super().__init__(TensorShape(None) if default is None else default)

    def convert(self, value: Any) -> Any:
        return as_shape(value)


class Tensor(Attr):
    kind = "tensor"

    def convert(self, value: Any) -> Any:
        return to_array(value)


class _List(Attr):
    """Makes a list kind of the kind that follows it among a class's bases."""

    def convert(self, value: Any) -> Any:
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise TypeError(f"expected a list, got {value!r}")
        return tuple(map(super().convert, value))


class Types(_List, Type):
    kind = "list(type)"


class Ints(_List, Int):
    kind = "list(int)"


class Floats(_List, Float):
    kind = "list(float)"


class Bools(_List, Bool):
    kind = "list(bool)"


class Strings(_List, String):
    kind = "list(string)"


class Shapes(_List, Shape):
    kind = "list(shape)"
