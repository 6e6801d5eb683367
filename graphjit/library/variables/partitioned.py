"""A variable that is stored as several, each a run along one axis, and the partitioners that choose how many."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphjit.graph import (
    DType,
    Tensor,
    TensorShape,
    as_dtype,
    as_shape,
    register_tensor_conversion_function,
    string,
)
from graphjit.library.variables.parts import SaveSliceInfo, part_of
from graphjit.ops import array

Partitioner = Callable[..., list[int]]  # from `shape` and `dtype` to the number of parts along each axis


class PartitionedVariable:
    """Iterating over it gives the parts. As a tensor, it is the parts joined."""

    def __init__(
        self, name: str, shape: Any, dtype: Any, variable_list: Sequence[Any], partitions: Sequence[int]
    ) -> None:
        for label, value in ("variable_list", variable_list), ("partitions", partitions):
            if not isinstance(value, list | tuple):
                raise TypeError(f"{label} is not a list or tuple: {value!r}")
        if any(count < 1 for count in partitions):
            raise ValueError(f"For {name}, the partition values must be positive, not {partitions}")
        if not variable_list:
            raise ValueError(f"The variable_list may not be empty, as that of {name} is")
        places = [part_of(variable) for variable in variable_list]
        if None in places:
            raise ValueError(f"Each part of {name} must have a save_slice_info, which says where it lies")
        if len(shape) != len(partitions):
            raise ValueError(f"For {name}, len(shape) != len(partitions): {shape} and {partitions}")
        if any(place and list(place.full_shape) != as_shape(shape).as_list() for place in places):
            raise ValueError(f"The parts' full shapes must match shape {shape}, but they are {places}")
        self._variable_list = sorted(variable_list, key=lambda variable: variable._save_slice_info.var_offset)
        self._name, self._shape, self._dtype, self._partitions = name, shape, dtype, partitions

    name = property(lambda self: self._name)
    dtype = property(lambda self: self._dtype)
    shape = property(lambda self: self._shape)

    def get_shape(self) -> Any:
        return self._shape

    def _get_variable_list(self) -> list[Any]:
        return self._variable_list

    def _get_partitions(self) -> Sequence[int]:
        return self._partitions

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def __repr__(self) -> str:
        return f"<PartitionedVariable '{self._name}' shape={self._shape} parts={len(self)}>"

    def _axis(self) -> int:
        axes = [axis for axis, count in enumerate(self._partitions) if count > 1]
        if len(axes) > 1:
            raise NotImplementedError(f"{self._name} is cut along more than one axis, so it has no single value")
        return axes[0] if axes else 0

    def as_tensor(self) -> Tensor:
        """A new read of the whole value. Like a ref variable's, it ignores the control dependencies that are open."""
        with self._variable_list[0].graph.control_dependencies(None):
            return self._concat()

    def _concat(self) -> Tensor:
        graph, (whole, *others) = self._variable_list[0].graph, self._variable_list
        if others:
            with graph.name_scope(f"{self._name}/ConcatPartitions/"):
                whole = array.concat(self._variable_list, self._axis())
        with graph.name_scope(None):
            return array.identity(whole, name=self._name)

    def _update(self, method: str, value: Any, *options: Any) -> list[Any]:
        axis = self._axis()
        if not isinstance(value, list | PartitionedVariable):
            value = array.split(value, [part.shape.as_list()[axis] for part in self], axis)
        if len(value) != len(self):
            raise ValueError(f"{self._name} has {len(self)} parts, but got a list of {len(value)} values")
        return [getattr(part, method)(piece, *options) for part, piece in zip(self, value)]

    def assign(self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True) -> Any:
        """One update for each part. `value` is the whole value, or a list with an item for each part."""
        return self._update("assign", value, use_locking, name, read_value)

    def assign_add(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        return self._update("assign_add", value, use_locking, name, read_value)

    def assign_sub(
        self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        return self._update("assign_sub", value, use_locking, name, read_value)


def _to_tensor(
    variable: PartitionedVariable, dtype: DType | None = None, name: str | None = None, as_ref: bool = False
) -> Tensor:
    if dtype is not None and dtype.base_dtype is not as_dtype(variable.dtype).base_dtype:
        raise ValueError(f"Incompatible type conversion: {dtype.name} is requested for {variable!r}")
    if as_ref:
        raise NotImplementedError(f"{variable!r} cannot be used as a reference; update its parts")
    return variable.as_tensor()


register_tensor_conversion_function(PartitionedVariable, _to_tensor)


def count_parts(name: str, partitioner: Any, shape: TensorShape, dtype: DType) -> list[int]:
    """Asks the partitioner, and checks its answer."""
    if not callable(partitioner):
        raise ValueError(f"Partitioner must be callable, but that of {name} is {partitioner!r}")
    if not shape.is_fully_defined():
        raise ValueError(f"The shape of a new partitioned variable ({name}) must be fully defined, but is {shape}")
    if not shape.rank:
        raise ValueError(f"A partitioned variable must have rank at least 1, and {name} is a scalar")
    counts = partitioner(shape=shape, dtype=dtype)
    if not isinstance(counts, Sequence) or len(counts) != shape.rank or min(counts) < 1:
        raise ValueError(f"The partitioner of {name} must give a positive count for each axis of {shape}, not {counts}")
    if sum(count > 1 for count in counts) > 1:
        raise ValueError(f"Can only slice a variable along one dimension, but the partitioner of {name} gave {counts}")
    return list(counts)


def places(name: str, sizes: list[int], counts: Sequence[int]) -> Iterator[SaveSliceInfo]:
    """The parts in order. Where they cannot be equal, the first ones are longer by one."""
    axis = max(range(len(counts)), key=counts.__getitem__)
    length, longer = divmod(sizes[axis], counts[axis])
    for number in range(counts[axis]):
        offset, shape = [0] * len(sizes), list(sizes)
        offset[axis], shape[axis] = number * length + min(number, longer), length + (number < longer)
        yield SaveSliceInfo(name, list(sizes), offset, shape)


def _along(axis: int, count: Callable[[int, Callable[[int], int]], int]) -> Partitioner:
    """`count` takes the size of the axis, and a function from the bytes of a string to those of the variable."""

    def partitioner(shape: Any, dtype: Any = None) -> list[int]:
        sizes = as_shape(shape).as_list()
        if None in sizes or not -len(sizes) <= axis < len(sizes):
            raise ValueError(f"Can not partition a variable of shape {shape} along axis {axis}")

        def total_bytes(string_bytes: int) -> int:
            return math.prod(sizes) * (string_bytes if as_dtype(dtype).base_dtype is string else as_dtype(dtype).size)

        counts = [1] * len(sizes)
        counts[axis] = count(sizes[axis], total_bytes)
        return counts

    return partitioner


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> Partitioner:
    """`num_shards` parts, or one for each position along an axis that is shorter than that."""
    return _along(axis, lambda size, _: min(num_shards, size))


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> Partitioner:
    """The fewest parts that have at most `max_shard_bytes` each, as far as the axis and `max_shards` allow."""
    if min(max_shard_bytes, bytes_per_string_element, max_shards or 1) < 1:
        raise ValueError("max_shard_bytes, bytes_per_string_element and max_shards must be positive")

    def count(size: int, total_bytes: Callable[[int], int]) -> int:
        longest = max(max_shard_bytes * size // max(total_bytes(bytes_per_string_element), 1), 1)
        return min(math.ceil(size / longest), max_shards or size)

    return _along(axis, count)


def min_max_variable_partitioner(
    max_partitions: int = 1, axis: int = 0, min_slice_size: int = 256 << 10, bytes_per_string_element: int = 16
) -> Partitioner:
    """One part for every `min_slice_size` bytes or fraction of that, up to `max_partitions`."""

    def count(size: int, total_bytes: Callable[[int], int]) -> int:
        return max(min(math.ceil(total_bytes(bytes_per_string_element) / min_slice_size), size, max_partitions), 1)

    return _along(axis, count)
