"""Attrs as AttrValue messages, and op types as OpDef messages.

An op's own attrs are read by their declared kind. Those whose names start with "_" are not declared, so their kind
is told from the value.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.formats.tensors import read_shape, read_tensor, write_shape, write_tensor
from graphjit.graph import ANY, DType, OpDef, TensorShape, as_dtype, attr

_FIELDS = {"string": "s", "int": "i", "float": "f", "bool": "b", "type": "type", "shape": "shape", "tensor": "tensor"}
_KINDS: list[tuple[Any, str]] = [
    (str | bytes, "string"),
    (bool, "bool"),
    (int, "int"),
    (float, "float"),
    (DType, "type"),
    (TensorShape, "shape"),
    (np.ndarray, "tensor"),
]
_WRITERS: dict[str, Any] = {"shape": write_shape, "tensor": write_tensor}
_READERS: dict[str, Any] = {
    "s": lambda data: data.decode(errors="surrogateescape"),
    "type": as_dtype,
    "shape": read_shape,
    "tensor": read_tensor,
}


def kind_of(value: Any) -> str:
    """The kind of an undeclared attr: "object" if no file can hold it."""
    if isinstance(value, tuple | list):
        kinds = set(map(kind_of, value)) or {"string"}
        return f"list({kinds.pop()})" if len(kinds) == 1 and kinds <= _FIELDS.keys() else "object"
    return next((kind for cls, kind in _KINDS if isinstance(value, cls)), "object")


def _split(kind: str) -> tuple[bool, str]:
    """Whether the kind is a list, and the field that holds its items."""
    return kind.startswith("list("), _FIELDS.get(kind.removeprefix("list(").removesuffix(")"), "")


def _scalar(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    return value.as_datatype_enum if isinstance(value, DType) else value


def write_attr(kind: str, value: Any, message: Any) -> Any:
    is_list, field = _split(kind)
    writer = _WRITERS.get(field)
    if is_list:
        message.list.SetInParent()
        items = getattr(message.list, field)
        for item in value:
            writer(item, items.add()) if writer else items.append(_scalar(item))
    elif writer:
        writer(value, getattr(message, field))
    else:
        setattr(message, field, _scalar(value))
    return message


def read_attr(message: Any, kind: str | None = None) -> Any:
    """The plain value. Raises ValueError if it is not of `kind`, if that is given."""
    field = message.WhichOneof("value")
    is_list = field in ("list", None)  # old writers leave an empty list unset
    if is_list:
        field = next((descriptor.name for descriptor, _ in message.list.ListFields()), None)
    if kind is not None and _split(kind) != (is_list, field or _split(kind)[1]):
        raise ValueError(f"expected a value of kind {kind}")
    convert = _READERS.get(field, lambda item: item)
    if is_list:
        return tuple(map(convert, getattr(message.list, field))) if field else ()
    return convert(getattr(message, field))


def op_def(definition: OpDef) -> Any:
    """The signature of an op type."""
    message = protos.OpDef(name=definition.name, is_stateful=definition.stateful)
    for arguments, field in (definition.input_args, message.input_arg), (definition.output_args, message.output_arg):
        for argument in arguments:
            field.add(
                name=argument.name,
                type=_scalar(argument.dtype),
                type_attr=argument.type_attr,
                number_attr=argument.length_attr,
                type_list_attr=argument.types_attr,
                is_ref=argument.is_ref,
            )
    for name, declared in definition.attr_kinds.items():
        if declared.kind == "object":
            continue
        entry = message.attr.add(name=name, type=declared.kind)
        if declared.default is not attr.REQUIRED and declared.default is not None:
            write_attr(declared.kind, declared.default, entry.default_value)
        if isinstance(declared, attr.Type) and declared.allowed != ANY:
            write_attr("list(type)", declared.allowed, entry.allowed_values)
        elif isinstance(declared, attr.String) and declared.choices:
            write_attr("list(string)", declared.choices, entry.allowed_values)
        elif isinstance(declared, attr.Int) and declared.kind == "int" and declared.minimum is not None:
            entry.has_minimum, entry.minimum = True, declared.minimum
    return message
