"""Element types. There is one DType object per type, so `is` compares them; `==` also converts its other side."""

from __future__ import annotations

import builtins
import functools
from typing import Any

import numpy as np

_REF_OFFSET = 100  # a reference type's number in a GraphDef is its base type's plus this
_BFLOAT16_MAX = 3.3895313892515355e38
_BY_KEY: dict[Any, DType] = {}  # by number, name and the few Python types that stand for a dtype
_BY_LAYOUT: dict[tuple[str, int], DType] = {}  # by NumPy's kind and item size


class DType:
    """The type of a tensor's elements. A `_ref` type marks the mutable output of a variable."""

    name: str
    as_datatype_enum: int
    base_dtype: DType
    as_ref: DType
    is_ref: builtins.bool
    _as_ref, _is_ref_dtype = property(lambda self: self.as_ref), property(lambda self: self.is_ref)
    _kind: str  # NumPy's letter, or "q" for a quantized type

    def __new__(cls, type_enum: int) -> DType:
        return as_dtype(int(type_enum))

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        """Only bfloat16 gets here: the package that has it is slow to import, so that waits until it is used."""
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)

    @property
    def as_numpy_dtype(self) -> Any:
        if self.is_quantized:
            return np.dtype([(self.base_dtype.name, self.numpy)])
        return object if self._kind == "O" else self.numpy.type

    @property
    def marked(self) -> np.dtype[Any]:
        """Equals `numpy`. A constant's array has it, so that `as_dtype` can tell quantized values from integers."""
        return np.dtype(self.numpy, metadata={"quantized": self.base_dtype.name}) if self.is_quantized else self.numpy

    @property
    def real_dtype(self) -> DType:
        return {complex64: float32, complex128: float64}.get(self.base_dtype, self)

    @property
    def is_numpy_compatible(self) -> builtins.bool:
        return self.base_dtype not in (resource, variant)

    @property
    def is_bool(self) -> builtins.bool:
        return self._kind == "b"

    @property
    def is_integer(self) -> builtins.bool:
        return self._kind in "iu"

    @property
    def is_unsigned(self) -> builtins.bool:
        return self._kind == "u"

    @property
    def is_floating(self) -> builtins.bool:
        return self._kind == "f"

    @property
    def is_complex(self) -> builtins.bool:
        return self._kind == "c"

    @property
    def is_quantized(self) -> builtins.bool:
        """Such values are stored as plain integers."""
        return self._kind == "q"

    @property
    def size(self) -> int:
        return self.numpy.itemsize if self.is_numpy_compatible else 1

    def _range(self) -> tuple[Any, Any]:
        if self.base_dtype is bfloat16:
            return -_BFLOAT16_MAX, _BFLOAT16_MAX
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self.name} has no smallest or largest value")
        info: Any = np.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)
        return info.min, info.max

    @property
    def min(self) -> Any:
        return self._range()[0]

    @property
    def max(self) -> Any:
        return self._range()[1]

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of an image's intensities in this type."""
        if self.is_quantized:
            return 0, np.iinfo(self.numpy).max
        return (0, self.max) if self.is_integer else (0, 1)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        """Whether a value of type `other` can stand where this type is wanted."""
        other = as_dtype(other)
        return self is other or self is other.base_dtype

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, DType):
            return self is other
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


def as_dtype(type_value: Any) -> DType:
    """The DType for a DType, a name, a GraphDef number or a NumPy type."""
    if isinstance(type_value, DType):
        return type_value
    found = None
    if isinstance(type_value, np.dtype):
        kind = type_value.kind
        found = string if kind in "OSUT" else _BY_LAYOUT.get((kind, type_value.itemsize))
        found = bfloat16 if found is None and type_value.name == "bfloat16" else found
        if type_value.metadata:
            found = _BY_KEY.get(type_value.metadata.get("quantized"), found)
        elif type_value.names:
            found = next((dtype for dtype in QUANTIZED if dtype.as_numpy_dtype == type_value), None)
    elif isinstance(type_value, type) and issubclass(type_value, np.generic):
        return as_dtype(np.dtype(type_value))
    elif isinstance(type_value, str | int | type):
        found = _BY_KEY.get(type_value)
    if found is None:
        raise TypeError(f"{type_value!r} does not stand for a tensor dtype")
    return found


def _define(name: str, number: int, numpy: str | None, *aliases: str | type, quantized: builtins.bool = False) -> DType:
    kind = "q" if quantized else np.dtype(numpy or "f").kind
    base, ref = object.__new__(DType), object.__new__(DType)
    for dtype, suffix, offset in ((base, "", 0), (ref, "_ref", _REF_OFFSET)):
        dtype.name, dtype.as_datatype_enum, dtype._kind = name + suffix, number + offset, kind
        if numpy is not None:
            dtype.numpy = np.dtype(numpy)
        dtype.base_dtype, dtype.as_ref, dtype.is_ref = base, ref, dtype is ref
        _BY_KEY[number + offset] = dtype
        _BY_KEY.update({alias + suffix: dtype for alias in (name, *aliases) if isinstance(alias, str)})
    _BY_KEY.update(dict.fromkeys(aliases, base))
    if numpy not in (None, "O") and not quantized:
        _BY_LAYOUT[base.numpy.kind, base.numpy.itemsize] = base
    return base


float16 = half = _define("float16", 19, "f2", "half")
float32 = _define("float32", 1, "f4", "float", float)
float64 = double = _define("float64", 2, "f8", "double")
int8 = _define("int8", 6, "i1")
int16 = _define("int16", 5, "i2")
int32 = _define("int32", 3, "i4")
int64 = _define("int64", 9, "i8")
uint8 = _define("uint8", 4, "u1")
uint16 = _define("uint16", 17, "u2")
uint32 = _define("uint32", 22, "u4")
uint64 = _define("uint64", 23, "u8")
bool = _define("bool", 10, "?", builtins.bool)
string = _define("string", 7, "O", object)
resource = _define("resource", 20, "O")
variant = _define("variant", 21, "O")
complex64 = _define("complex64", 8, "c8")
complex128 = _define("complex128", 18, "c16")
bfloat16 = _define("bfloat16", 14, None)
qint8 = _define("qint8", 11, "i1", quantized=True)
quint8 = _define("quint8", 12, "u1", quantized=True)
qint16 = _define("qint16", 15, "i2", quantized=True)
quint16 = _define("quint16", 16, "u2", quantized=True)
qint32 = _define("qint32", 13, "i4", quantized=True)

FLOATS: tuple[DType, ...] = (float16, float32, float64)
INTS: tuple[DType, ...] = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
NUMBERS: tuple[DType, ...] = FLOATS + INTS
INDEX: tuple[DType, ...] = (int32, int64)
COMPLEX: tuple[DType, ...] = (complex64, complex128)
ARITHMETIC: tuple[DType, ...] = (*NUMBERS, *COMPLEX, bfloat16)  # all that can be added and multiplied
QUANTIZED: tuple[DType, ...] = (qint8, quint8, qint16, quint16, qint32)
QUANTIZED_DTYPES = frozenset(each for dtype in QUANTIZED for each in (dtype, dtype.as_ref))
ALL: tuple[DType, ...] = (*ARITHMETIC, bool, string, *QUANTIZED)
ANY: tuple[DType, ...] = (*ALL, resource, variant)
