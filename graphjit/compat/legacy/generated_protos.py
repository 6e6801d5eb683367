"""Loads the `_pb2.py` files of protoc before 3.19, which build their descriptors by hand.

Such a file first passes its whole schema, serialized, to `FileDescriptor`, and protobuf still accepts that. The rest of
the file describes the same schema again and links up its parts. Here each of those constructors looks its part up
instead, and the links are ignored. Messages stay protobuf's native ones, at their full speed.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from graphjit.compat.legacy.message_values import accept_numpy_values
from graphjit.compat.legacy.patching import called_by_program

_FINDERS = {
    "Descriptor": "FindMessageTypeByName",
    "EnumDescriptor": "FindEnumTypeByName",
    "FieldDescriptor": "FindFieldByName",
    "MethodDescriptor": "FindMethodByName",
    "OneofDescriptor": "FindOneofByName",
    "ServiceDescriptor": "FindServiceByName",
}


class _Settled:
    """A descriptor, or a collection in one, that can be read as usual and ignores changes."""

    def __init__(self, real: Any) -> None:
        vars(self)["_real"] = real

    def __getattr__(self, name: str) -> Any:
        return self._ignore if name == "append" else _settled(getattr(self._real, name))

    def __getitem__(self, key: Any) -> Any:
        return _settled(self._real[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._real)

    def __len__(self) -> int:
        return len(self._real)

    def __bool__(self) -> bool:
        return bool(self._real)

    def __eq__(self, other: object) -> bool:
        return self._real == _real(other)

    def __hash__(self) -> int:
        return hash(self._real)

    def _ignore(self, *args: Any) -> None:
        pass

    __setattr__ = __setitem__ = _ignore


def _settled(value: Any) -> Any:
    is_collection = hasattr(value, "__len__") and not isinstance(value, str | bytes)
    return _Settled(value) if is_collection or type(value).__name__.endswith("Descriptor") else value


def _real(value: Any) -> Any:
    return value._real if isinstance(value, _Settled) else value


def _add_file(default_pool: Any, serialized: bytes, dependencies: Sequence[Any]) -> Any:
    """A file that imports TensorFlow's messages joins them in their own pool, with copies of its other imports."""
    pool = next((file.pool for file in dependencies if file.pool is not default_pool), default_pool)
    if pool is default_pool:
        return pool.AddSerializedFile(serialized)
    from google.protobuf import descriptor_pb2

    for file in dependencies:
        _copy_file(file, pool)
    schema = descriptor_pb2.FileDescriptorProto.FromString(serialized)
    schema.dependency[:] = dict.fromkeys(file.name for file in dependencies)  # TensorFlow's go by another name here
    del schema.public_dependency[:]
    return pool.AddSerializedFile(schema.SerializeToString())


def _copy_file(file: Any, pool: Any) -> None:
    if file.pool is not pool:
        for dependency in file.dependencies:
            _copy_file(dependency, pool)
        pool.AddSerializedFile(file.serialized_pb)


def restore_descriptors(descriptor: ModuleType) -> None:
    if not descriptor._USE_C_DESCRIPTORS:  # protobuf's pure-Python form runs these files as they are
        return
    pool = descriptor._message.default_pool  # that of the latest file, whose parts follow it

    def new_file(kind: type, *args: Any, serialized_pb: bytes | None = None, **kwargs: Any) -> Any:
        nonlocal pool
        if serialized_pb and "name" in kwargs and called_by_program():
            dependencies = [_real(file) for file in kwargs.get("dependencies") or ()]
            file = _add_file(descriptor._message.default_pool, serialized_pb, dependencies)
            pool = file.pool
            return _Settled(file)
        return original(kind, *args, serialized_pb=serialized_pb, **kwargs)

    def new_part(finder: str, kind: type, name: Any = None, full_name: Any = None, *args: Any, **kwargs: Any) -> Any:
        return _Settled(getattr(pool, "FindExtensionByName" if kwargs.get("is_extension") else finder)(full_name))

    original = descriptor.FileDescriptor.__new__
    constructors: dict[str, Callable[..., Any]] = {
        name: functools.partial(new_part, finder) for name, finder in _FINDERS.items()
    }
    constructors |= {"FileDescriptor": new_file, "EnumValueDescriptor": lambda *args, **kwargs: None}
    for name, constructor in constructors.items():
        getattr(descriptor, name).__new__ = staticmethod(constructor)


def restore_reflection(reflection: ModuleType) -> None:
    from google.protobuf import message_factory

    metaclass = reflection.GeneratedProtocolMessageType

    class OldCalls(type):
        """Passes for protobuf's metaclass, and also takes the descriptors of an old file."""

        def __call__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> Any:
            if not isinstance(members.get("DESCRIPTOR"), _Settled):
                return metaclass(name, bases, members)
            made = message_factory.GetMessageClass(members["DESCRIPTOR"]._real)
            for key, value in members.items():
                if key != "DESCRIPTOR":
                    setattr(made, key, value)
            accept_numpy_values(made)
            made.RegisterExtension = staticmethod(lambda extension: None)  # the pool has them all
            return made

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, metaclass)

    vars(reflection)["GeneratedProtocolMessageType"] = OldCalls("GeneratedProtocolMessageType", (), {})
