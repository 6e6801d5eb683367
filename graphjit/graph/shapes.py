"""Static shapes, in which a size or the whole rank may be unknown.

Indexing a TensorShape gives Dimensions, as in TF 1.x, and an unknown size equals nothing, not even another unknown one.
Shape rules work on `TensorShape.sizes`, a plain tuple.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, overload

Sizes = tuple[int | None, ...]

_MOST_AXES = 254  # as in TensorFlow


class ShapeError(ValueError):
    """TensorFlow words a mismatch differently when an op finds it. `for_op` has the words that people search for."""

    def __init__(self, message: str, for_op: str = "") -> None:
        super().__init__(message)
        self.for_op = for_op


def _rank_error(shape: TensorShape, bound: str, rank: int) -> ShapeError:
    for_op = f"Shape must be {bound}rank {rank} but is rank {shape.rank}"
    return ShapeError(f"Shape {shape} must have rank {bound}{rank}", for_op)


def _mismatch(first: TensorShape, second: TensorShape) -> str:
    if first.rank != second.rank:
        return f"Shapes must be equal rank, but are {first.rank} and {second.rank}"
    axis, a, b = next((k, a, b) for k, (a, b) in enumerate(zip(first, second)) if not a.is_compatible_with(b))
    return f"Dimension {axis} in both shapes must be equal, but are {a} and {b}"


def _as_size(value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, Dimension):
        return value.value
    size = int(value)
    if size != value and not isinstance(value, str | bytes):
        raise ValueError(f"A dimension must be a whole number, not {value}")
    if size < 0:
        raise ValueError(f"Dimension {size} must be >= 0")
    return size


def _on_sizes(function: Callable[[int, int], Any], wrap: bool, reflected: bool = False) -> Callable[[Any, Any], Any]:
    """An operator of Dimension, whose result is unknown if either side is."""

    def method(self: Dimension, other: Any) -> Any:
        try:
            size = _as_size(other)
        except (TypeError, ValueError):
            return NotImplemented
        if self.value is None or size is None:
            result = None
        else:
            result = function(size, self.value) if reflected else function(self.value, size)
        return Dimension(result) if wrap else result

    return method


def _no_true_division(x: object, y: object) -> TypeError:
    types = f"{type(x).__name__!r} and {type(y).__name__!r}"
    return TypeError(f"unsupported operand type(s) for /: {types}, please use // instead")


class Dimension:
    """The size of one axis. `value` is None if it is unknown."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = _as_size(value)

    _value = property(lambda self: self.value)

    def is_compatible_with(self, other: Any) -> bool:
        size = _as_size(other)
        return self.value is None or size is None or self.value == size

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ShapeError(
                f"Dimensions {self} and {other} are not compatible",
                f"Dimensions must be equal, but are {self} and {other}",
            )

    def merge_with(self, other: Any) -> Dimension:
        self.assert_is_compatible_with(other)
        return Dimension(other if self.value is None else self.value)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("An unknown dimension has no integer value; tf.shape gives the size at run time")
        return self.value

    __int__ = __index__
    __add__ = __radd__ = _on_sizes(operator.add, wrap=True)
    __mul__ = __rmul__ = _on_sizes(operator.mul, wrap=True)
    __sub__ = _on_sizes(operator.sub, wrap=True)
    __rsub__ = _on_sizes(operator.sub, wrap=True, reflected=True)
    __floordiv__ = _on_sizes(operator.floordiv, wrap=True)
    __rfloordiv__ = _on_sizes(operator.floordiv, wrap=True, reflected=True)
    __mod__ = _on_sizes(operator.mod, wrap=True)
    __rmod__ = _on_sizes(operator.mod, wrap=True, reflected=True)
    __eq__ = _on_sizes(operator.eq, wrap=False)
    __ne__ = _on_sizes(operator.ne, wrap=False)
    __lt__ = _on_sizes(operator.lt, wrap=False)
    __le__ = _on_sizes(operator.le, wrap=False)
    __gt__ = _on_sizes(operator.gt, wrap=False)
    __ge__ = _on_sizes(operator.ge, wrap=False)

    def __truediv__(self, other: Any) -> Any:
        if hasattr(other, "graph"):
            return NotImplemented
        raise _no_true_division(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        raise _no_true_division(other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self.value,)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)


def _as_sizes(dims: Any) -> Sizes | None:
    if not isinstance(dims, list | tuple):
        if dims is None:
            return None
        if isinstance(dims, TensorShape):
            return dims.sizes
        if isinstance(dims, str | bytes):
            raise TypeError(f"A string is not a shape: {dims!r}")
        if hasattr(dims, "unknown_rank"):  # a TensorShapeProto
            return None if dims.unknown_rank else _as_sizes([None if dim.size == -1 else dim.size for dim in dims.dim])
        try:
            dims = iter(dims)
        except TypeError:
            dims = [dims]
    return tuple([size if type(size) is int and size >= 0 else _as_size(size) for size in dims])


class TensorShape:
    """An immutable shape. `sizes` holds an int or None for each axis, and is None if the rank is unknown."""

    __slots__ = ("sizes",)
    _v2_behavior = False

    def __init__(self, dims: Any) -> None:
        self.sizes = _as_sizes(dims)

    @property
    def rank(self) -> int | None:
        return None if self.sizes is None else len(self.sizes)

    @property
    def ndims(self) -> int | None:
        return self.rank

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self.sizes is None else list(self)

    _dims = dims

    def _known_sizes(self) -> Sizes:
        if self.sizes is None:
            raise ValueError("as_list(), len() and iteration are not defined on an unknown TensorShape")
        return self.sizes

    def as_proto(self) -> Any:
        from graphjit.formats.tensors import shape_as_proto

        return shape_as_proto(self)

    def as_list(self) -> list[Any]:
        return list(self._known_sizes())

    def is_fully_defined(self) -> bool:
        return self.sizes is not None and None not in self.sizes

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"Shape {self} is not fully defined")

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        mine, theirs = self.sizes, _as_sizes(other)
        if mine is None or theirs is None or mine == theirs:
            return True
        return len(mine) == len(theirs) and all(a is None or b is None or a == b for a, b in zip(mine, theirs))

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ShapeError(f"Shapes {self} and {as_shape(other)} are incompatible", _mismatch(self, as_shape(other)))

    def merge_with(self, other: Any) -> TensorShape:
        """All that the two shapes say together. Raises ValueError if they disagree."""
        shape = as_shape(other)
        if self.sizes is None:
            return shape
        if shape.sizes is None or shape.sizes == self.sizes:
            return self
        self.assert_is_compatible_with(shape)
        return TensorShape([b if a is None else a for a, b in zip(self.sizes, shape.sizes)])

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        """Only what the two shapes agree on."""
        mine, theirs = self.sizes, _as_sizes(other)
        if mine is None or theirs is None or len(mine) != len(theirs):
            return unknown_shape()
        return TensorShape([a if a == b else None for a, b in zip(mine, theirs)])

    def concatenate(self, other: Any) -> TensorShape:
        theirs = _as_sizes(other)
        return TensorShape(None if self.sizes is None or theirs is None else self.sizes + theirs)

    def assert_same_rank(self, other: Any) -> None:
        shape = as_shape(other)
        if None not in (self.rank, shape.rank) and self.rank != shape.rank:
            raise ShapeError(f"Shapes {self} and {shape} must have the same rank", _mismatch(self, shape))

    def assert_has_rank(self, rank: int) -> None:
        if self.rank not in (None, rank):
            raise _rank_error(self, "", rank)

    def with_rank(self, rank: int | None) -> TensorShape:
        if rank is None:
            return self
        self.assert_has_rank(rank)
        return unknown_shape(rank) if self.sizes is None else self

    def with_rank_at_least(self, rank: int) -> TensorShape:
        if self.sizes is not None and len(self.sizes) < rank:
            raise _rank_error(self, "at least ", rank)
        return self

    def with_rank_at_most(self, rank: int) -> TensorShape:
        if self.sizes is not None and len(self.sizes) > rank:
            raise _rank_error(self, "at most ", rank)
        return self

    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    @overload
    def __getitem__(self, key: int) -> Dimension: ...
    def __getitem__(self, key: int | slice) -> Dimension | TensorShape:
        if not isinstance(key, slice):
            return Dimension(None if self.sizes is None else self.sizes[key])
        if self.sizes is not None:
            return TensorShape(self.sizes[key])
        if key.step is not None:
            raise ValueError("A shape of unknown rank cannot be sliced with a step")
        start = key.start or 0
        return unknown_shape(None if key.stop is None or min(start, key.stop) < 0 else key.stop - start)

    def __len__(self) -> int:
        return len(self._known_sizes())

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self._known_sizes())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __eq__(self, other: object) -> bool:
        try:
            sizes = _as_sizes(other)
        except TypeError:
            return NotImplemented
        return self is other or (self.sizes == sizes and None not in (sizes or ()))

    def __ne__(self, other: object) -> bool:
        try:
            sizes = _as_sizes(other)
        except TypeError:
            return NotImplemented
        if self.sizes is None or sizes is None:
            raise ValueError("Whether two shapes differ cannot be told when a rank is unknown")
        return not self.__eq__(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self.dims,)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        if self.sizes is None:
            return "<unknown>"
        return f"({', '.join(map(str, self))}{',' if len(self.sizes) == 1 else ''})"


def as_shape(shape: Any) -> TensorShape:
    return shape if isinstance(shape, TensorShape) else TensorShape(shape)


def as_dimension(value: Any) -> Dimension:
    return value if isinstance(value, Dimension) else Dimension(value)


def dimension_value(dimension: Any) -> Any:
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Dimension:
    return shape[index]


def unknown_shape(rank: int | None = None, *, ndims: int | None = None) -> TensorShape:
    rank = ndims if rank is None else rank
    if rank is not None and rank > _MOST_AXES:
        raise ValueError(f"A shape cannot have {rank} axes; the limit is {_MOST_AXES}")
    return TensorShape(None if rank is None else [None] * rank)


def broadcast_shape(a: Any, b: Any) -> TensorShape:
    """The shape that two shapes broadcast to. Raises ValueError if they cannot."""
    first, second = as_shape(a), as_shape(b)
    left, right = first.sizes, second.sizes
    if left is None or left == right or right == ():
        return first
    if right is None or left == ():
        return second
    extra = len(left) - len(right)
    sizes = []
    for x, y in zip((1,) * -extra + left, (1,) * extra + right):
        if x == 1 or (x is None and y != 1):
            sizes.append(y)
        elif y is None or y in (1, x):
            sizes.append(x)
        else:
            raise ValueError(f"Dimensions must be equal, but are {x} and {y}: {first} and {second} do not broadcast")
    return TensorShape(sizes)


SCALAR = TensorShape(())
UNKNOWN = TensorShape(None)


def scalar() -> TensorShape:
    return TensorShape([])


def vector(length: Any) -> TensorShape:
    return TensorShape([length])


def matrix(rows: Any, cols: Any) -> TensorShape:
    return TensorShape([rows, cols])
