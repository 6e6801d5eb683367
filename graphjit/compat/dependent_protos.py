"""Lets a program's old `_pb2.py` file use TensorFlow's messages, as those of TensorFlow Serving do.

graphjit's messages are in a pool of their own, and a field takes only messages of its own pool. So such a file goes
into that pool too, with the files that it imports. There TensorFlow's messages are in other files than those it names.
"""

from __future__ import annotations

from typing import Any

from graphjit.formats import protos

_TENSORFLOW = "tensorflow/core/"


def _pool() -> Any:
    return protos.GraphDef.DESCRIPTOR.file.pool


def _has(pool: Any, name: str) -> bool:
    try:
        pool.FindFileByName(name)
    except KeyError:
        return False
    return True


def descriptor_named(name: str) -> Any:
    """What one of TensorFlow's `_pb2` modules holds as `DESCRIPTOR`, or as `_TENSORPROTO` for a message. Else None."""
    if name == "DESCRIPTOR":
        return protos.GraphDef.DESCRIPTOR.file
    found = (kind.DESCRIPTOR for title, kind in _public() if name == f"_{title.upper()}")
    return next(found, None)


def _public() -> list[tuple[str, Any]]:
    _pool()  # loads them
    return [(title, kind) for title, kind in vars(protos).items() if hasattr(kind, "DESCRIPTOR")]


def add_file(default_pool: Any, serialized: bytes) -> Any:
    """Adds a file that needs TensorFlow's messages to their pool, and gives its descriptor."""
    from google.protobuf import descriptor_pb2

    file = descriptor_pb2.FileDescriptorProto.FromString(serialized)
    others = [name for name in file.dependency if not name.startswith(_TENSORFLOW)]
    for name in others:
        _copy_file(default_pool, name)
    file.dependency[:] = [*sorted({kind.DESCRIPTOR.file.name for _, kind in _public()}), *others]
    return _pool().AddSerializedFile(file.SerializeToString())


def _copy_file(default_pool: Any, name: str) -> None:
    if not _has(_pool(), name):
        file = default_pool.FindFileByName(name)
        for dependency in file.dependencies:
            _copy_file(default_pool, dependency.name)
        _pool().AddSerializedFile(file.serialized_pb)
