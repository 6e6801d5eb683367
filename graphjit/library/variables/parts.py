"""Where a part of a partitioned variable lies in the whole, for a checkpoint and for an initializer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphjit.formats import protos
from graphjit.graph.scopes import prepend_name_scope, strip_name_scope


class _Place(NamedTuple):
    full_name: str
    full_shape: list[int]
    var_offset: list[int]
    var_shape: list[int]


class SaveSliceInfo(_Place):
    """The name and shape of the whole variable, and the offset and shape of this part."""

    def __new__(
        cls,
        full_name: Any = None,
        full_shape: Any = None,
        var_offset: Any = None,
        var_shape: Any = None,
        save_slice_info_def: Any = None,
        import_scope: str | None = None,
    ) -> SaveSliceInfo:
        if (saved := save_slice_info_def) is not None:
            full_name = prepend_name_scope(saved.full_name, import_scope)
            full_shape, var_offset, var_shape = list(saved.full_shape), list(saved.var_offset), list(saved.var_shape)
        return super().__new__(cls, full_name, full_shape, var_offset, var_shape)

    @property
    def spec(self) -> str:
        """As SaveV2 and RestoreV2 take it."""
        extents = ":".join(f"{start},{length}" for start, length in zip(self.var_offset, self.var_shape))
        return " ".join([*map(str, self.full_shape), extents])

    def to_proto(self, export_scope: str | None = None) -> Any:
        """A SaveSliceInfoDef, or None if the variable lies outside `export_scope`."""
        if export_scope is not None and not self.full_name.startswith(export_scope):
            return None
        named = self._replace(full_name=strip_name_scope(self.full_name, export_scope))
        return protos.SaveSliceInfoDef(**named._asdict())


def part_of(variable: object) -> SaveSliceInfo | None:
    return getattr(variable, "_save_slice_info", None)


def parts_of_one(variables: Sequence[Any], key: str) -> list[SaveSliceInfo]:
    """The place of each. Raises ValueError unless they belong to one partitioned variable."""
    parts = [part for variable in variables if (part := part_of(variable)) is not None]
    if len(parts) < len(variables) or len({part.full_name for part in parts}) != 1:
        rule = "be slices" if len(parts) < len(variables) else "be from the same tensor"
        raise ValueError(f"Slices must all {rule}: the list for '{key}' is not one variable's parts: {variables}")
    return parts


def _check_sequence(name: str, value: object) -> None:
    if not isinstance(value, Sequence) or isinstance(value, str):
        raise TypeError(f"{name} must be a sequence of sizes, not {value!r}")


class PartitionInfo:
    """What an initializer gets as `partition_info`, along with the shape of the part."""

    def __init__(self, full_shape: Sequence[int], var_offset: Sequence[int]) -> None:
        _check_sequence("full_shape", full_shape)
        _check_sequence("var_offset", var_offset)
        if len(var_offset) != len(full_shape) or not all(0 <= a < b for a, b in zip(var_offset, full_shape)):
            raise ValueError(f"The offset {var_offset} does not lie in the shape {full_shape}")
        self.full_shape, self.var_offset = full_shape, var_offset

    def single_slice_dim(self, shape: Sequence[int]) -> int | None:
        """The one axis along which a part of this shape is shorter than the whole, if any."""
        _check_sequence("shape", shape)
        ends = [start + size for start, size in zip(self.var_offset, shape)]
        if len(shape) != len(self.full_shape) or any(end > size for end, size in zip(ends, self.full_shape)):
            raise ValueError(f"A part of shape {shape} at {self.var_offset} does not fit in {self.full_shape}")
        axes = [axis for axis, size in enumerate(shape) if size != self.full_shape[axis]]
        if len(axes) > 1:
            raise ValueError(f"A part of shape {shape} is cut from {self.full_shape} along more than one axis")
        return axes[0] if axes else None

    def single_offset(self, shape: Sequence[int]) -> int:
        """Where the part starts along that axis."""
        axis = self.single_slice_dim(shape)
        return 0 if axis is None else self.var_offset[axis]
