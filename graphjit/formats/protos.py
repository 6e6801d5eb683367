"""The protocol buffer classes of TensorFlow's files, as attributes: `protos.GraphDef`, `protos.DataType`.

They are built from the descriptor set in schema/ when the first one is asked for, so importing this module costs
nothing. They bear their `tensorflow.*` names in a pool of their own, which lets them share a process with TensorBoard
or TensorFlow. Editors and type checkers read protos.pyi instead.
"""

from __future__ import annotations

import threading
from collections import abc
from typing import Any

_lock = threading.Lock()
_loaded: dict[str, Any] = {}
_classes: list[type] = []
_adapters: list[abc.Callable[[type], None]] = []


def __getattr__(name: str) -> Any:
    # Tools probe modules for lower-case and dunder names; those must not load protobuf.
    if name.removeprefix("_")[:1].isupper():
        with _lock:
            if not _loaded:
                _loaded.update(_load())
                globals().update(_loaded)
        if name in _loaded:
            return _loaded[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _adapt_classes(adapt: abc.Callable[[type], None]) -> None:
    """Calls `adapt` with each message class, now or when they are built."""
    with _lock:
        _adapters.append(adapt)
        for made in _classes:
            adapt(made)


def _reduce(message: Any) -> tuple[Any, ...]:
    # protobuf's own method looks nested classes up in the default pool.
    return _unpickle, (type(message), message.SerializeToString())


def _unpickle(message_class: Any, data: bytes) -> Any:
    return message_class.FromString(data)


def _message_class(descriptor: Any) -> Any:
    from google.protobuf import message_factory

    made = message_factory.GetMessageClass(descriptor)
    # pickle finds a class by its module and qualified name.
    made.__module__, made.__qualname__ = __name__, descriptor.full_name.removeprefix("tensorflow.")
    made.__reduce__ = _reduce
    _classes.append(made)
    for adapt in _adapters:
        adapt(made)
    for nested in descriptor.nested_types:
        if not nested.GetOptions().map_entry:
            setattr(made, nested.name, _message_class(nested))
    return made


def _load() -> dict[str, Any]:
    from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

    from graphjit.formats.schema import DESCRIPTOR_SET

    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
    names: dict[str, Any] = {}
    whole = descriptor_pb2.FileDescriptorProto(name="tensorflow.proto")
    for source in descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTOR_SET.read_bytes()).file:
        whole.public_dependency.append(len(whole.dependency))
        whole.dependency.append(source.name)
        file = pool.AddSerializedFile(source.SerializeToString())
        for name, message in file.message_types_by_name.items():
            names[name] = _message_class(message)
        for name, enum in file.enum_types_by_name.items():
            names[name] = EnumTypeWrapper(enum)
            names.update(names[name].items())
        # The `_pb2` files of other projects refer to TensorFlow's messages through these names.
        parts = {**file.message_types_by_name, **file.enum_types_by_name}
        names |= {f"_{name.upper()}": part for name, part in parts.items()}
    return names | {"DESCRIPTOR": pool.AddSerializedFile(whole.SerializeToString())}
