"""Lets protobuf's numeric fields take what protobuf 3 took: a NumPy array of one element, and a bool as an integer.

A value is converted only after protobuf has refused it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import wrap


def _number(value: Any) -> Any:
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.ndarray | numpy.generic) and value.size == 1:
        value = value.item()
    return int(value) if isinstance(value, bool) else value


def _numbers(values: Any) -> Any:
    if isinstance(values, Mapping):
        return {key: _number(value) for key, value in values.items()}
    return [_number(value) for value in values] if hasattr(values, "__iter__") else values


def _fields(descriptor: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a message's constructor, converted."""
    converted = dict(values)
    for name, value in values.items():
        field = descriptor.fields_by_name.get(name)
        if field is None or isinstance(value, str | bytes):
            continue
        if field.message_type is not None and not field.message_type.GetOptions().map_entry:
            converted[name] = _messages(field.message_type, value)
        else:
            repeated = field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED
            converted[name] = _numbers(value) if repeated else _number(value)
    return converted


def _messages(descriptor: Any, value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_messages(descriptor, item) for item in value]
    return _fields(descriptor, value) if isinstance(value, dict) else value


def _rereadable(values: Any) -> Any:
    return list(values) if isinstance(values, Iterator) else values


def accept_numpy_values(kind: Any) -> None:
    """For the constructor and the attributes of one message class."""
    initialize, assign = kind.__init__, kind.__setattr__

    def __init__(message: Any, /, **values: Any) -> None:
        values = values and {name: _rereadable(value) for name, value in values.items()}
        try:
            return initialize(message, **values)
        except TypeError:
            message.Clear()
        initialize(message, **_fields(kind.DESCRIPTOR, values))

    def __setattr__(message: Any, name: str, value: Any) -> None:
        try:
            return assign(message, name, value)
        except TypeError:
            value = _number(value)
        assign(message, name, value)

    kind.__init__, kind.__setattr__ = __init__, __setattr__


def _extend(extend: Callable[..., None], field: Any, values: Any) -> None:
    values, length = _rereadable(values), len(field)
    try:
        return extend(field, values)
    except TypeError:
        del field[length:]
    extend(field, _numbers(values))


def _set_item(assign: Callable[..., None], field: Any, key: Any, value: Any) -> None:
    value = _rereadable(value)
    try:
        return assign(field, key, value)
    except TypeError:
        value = _numbers(value) if isinstance(key, slice) else _number(value)
    assign(field, key, value)


def _add(add: Callable[..., Any], field: Any, /, **values: Any) -> Any:
    values = values and {name: _rereadable(value) for name, value in values.items()}
    try:
        return add(field, **values)
    except TypeError:
        descriptor = add(field).DESCRIPTOR
        del field[-1]
    return add(field, **_fields(descriptor, values))


def restore(descriptor: ModuleType) -> None:
    """For the repeated fields of every message."""
    if descriptor._USE_C_DESCRIPTORS:
        scalars = descriptor._message.RepeatedScalarContainer
        wrap(scalars, "append", lambda append, field, value: append(field, _number(value)))
        wrap(scalars, "extend", _extend)
        wrap(scalars, "__setitem__", _set_item)
        wrap(descriptor._message.RepeatedCompositeContainer, "add", _add)


def restore_own_messages(protos: ModuleType) -> None:
    protos._adapt_classes(accept_numpy_values)
