"""Variables as VariableDef messages. One that is a part of a partitioned variable keeps its place in the whole."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphjit.graph.scopes import prepend_name_scope, strip_name_scope
from graphjit.library.variables import Variable


class Part(NamedTuple):
    """It has the fields of a SaveSliceInfoDef."""

    full_name: str
    full_shape: list[int]
    var_offset: list[int]
    var_shape: list[int]

    @property
    def spec(self) -> str:
        """As SaveV2 and RestoreV2 take it."""
        extents = ":".join(f"{start},{length}" for start, length in zip(self.var_offset, self.var_shape))
        return " ".join([*map(str, self.full_shape), extents])


def part_of(variable: object) -> Part | None:
    return getattr(variable, "_save_slice_info", None)


def parts_of_one(variables: list[Any] | tuple[Any, ...], key: str) -> list[Part]:
    """The place of each. Raises ValueError unless they belong to one partitioned variable."""
    parts = [part for variable in variables if (part := part_of(variable)) is not None]
    if len(parts) < len(variables) or len({part.full_name for part in parts}) != 1:
        raise ValueError(f"The list for '{key}' must hold parts of one partitioned variable, but is {variables!r}")
    return parts


def write_variable(variable: Any, export_scope: str | None = None) -> Any:
    message, part = variable.to_proto(export_scope=export_scope), part_of(variable)
    if message is not None and part is not None:
        named = part._replace(full_name=strip_name_scope(part.full_name, export_scope))
        message.save_slice_info_def.CopyFrom(type(message.save_slice_info_def)(**named._asdict()))
    return message


def read_variable(message: Any, import_scope: str | None = None) -> Variable:
    variable: Any = Variable.from_proto(message, import_scope=import_scope)
    if message.HasField("save_slice_info_def"):
        info = message.save_slice_info_def
        sizes = list(info.full_shape), list(info.var_offset), list(info.var_shape)
        variable._save_slice_info = Part(prepend_name_scope(info.full_name, import_scope), *sizes)
    return variable
