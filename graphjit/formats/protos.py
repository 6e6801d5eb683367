"""The protocol buffer classes of TensorFlow's files, as attributes: `protos.GraphDef`, `protos.DataType`.

They are built from schema.txt when the first one is asked for, so importing this module costs nothing. They bear their
`tensorflow.*` names in a pool of their own, which lets them share a process with TensorBoard or TensorFlow.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_PACKAGE = "tensorflow"
_lock = threading.Lock()
_loaded: dict[str, Any] = {}


def __getattr__(name: str) -> Any:
    # Tools probe modules for lower-case and dunder names; those must not load protobuf.
    if name[:1].isupper():
        with _lock:
            if not _loaded:
                _loaded.update(_load())
                globals().update(_loaded)
        if name in _loaded:
            return _loaded[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _definitions() -> Iterator[tuple[str, str, list[str]]]:
    """Yields each definition of the schema: "message" or "enum", its dotted name, and its members."""
    text = re.sub(r"#.*", "", Path(__file__).with_name("schema.txt").read_text(encoding="ascii"))
    for kind, name, body in re.findall(r"^(message|enum) (\S+)((?:\n .*)*)", text, re.MULTILINE):
        yield kind, name, [member.strip() for member in body.split(",") if member.strip()]


def _add_field(message: Any, path: str, declaration: str) -> None:
    number, name, kind = declaration.split()
    group, _, name = name.rpartition("/")
    field = message.field.add(name=name, number=int(number))
    field.label = field.LABEL_REPEATED if kind[0] in "[{" else field.LABEL_OPTIONAL
    if group:
        if not any(oneof.name == group for oneof in message.oneof_decl):
            message.oneof_decl.add(name=group)
        field.oneof_index = [oneof.name for oneof in message.oneof_decl].index(group)
    kind = kind.strip("[]{}")
    if ":" in kind:
        entry = message.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        key, value = kind.split(":")
        kind = f"{path}.{entry.name}"
        _add_field(entry, kind, f"1 key {key}")
        _add_field(entry, kind, f"2 value {value}")
    if kind.islower():
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type_name = f".{kind}" if kind.startswith("google.") else f".{_PACKAGE}.{kind}"


def _describe(file: Any) -> None:
    messages: dict[str, Any] = {}
    for kind, path, members in _definitions():
        outer, _, name = path.rpartition(".")
        if kind == "enum":
            enum = (messages[outer] if outer else file).enum_type.add(name=name)
            for member in members:
                label, number = member.split("=")
                enum.value.add(name=label, number=int(number))
        else:
            messages[path] = (messages[outer].nested_type if outer else file.message_type).add(name=name)
            for member in members:
                _add_field(messages[path], path, member)


def _reduce(message: Any) -> tuple[Any, ...]:
    # protobuf's own method looks nested classes up in the default pool.
    return _unpickle, (type(message), message.SerializeToString())


def _unpickle(message_class: Any, data: bytes) -> Any:
    return message_class.FromString(data)


def _load() -> dict[str, Any]:
    from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

    file = descriptor_pb2.FileDescriptorProto(name="graphjit/schema.proto", package=_PACKAGE, syntax="proto3")
    file.dependency.append(any_pb2.DESCRIPTOR.name)
    _describe(file)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
    pool.AddSerializedFile(file.SerializeToString())

    names: dict[str, Any] = {}
    for kind, path, _ in _definitions():
        outer, _, name = path.rpartition(".")
        if kind == "message":
            names[path] = made = message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{_PACKAGE}.{path}"))
            made.__module__, made.__qualname__, made.__reduce__ = __name__, path, _reduce
            if outer:
                setattr(names[outer], name, made)
        elif not outer:
            names[name] = EnumTypeWrapper(pool.FindEnumTypeByName(f"{_PACKAGE}.{name}"))
            names.update(names[name].items())
    return {name: value for name, value in names.items() if "." not in name}
