"""What libraries ask of TensorFlow's native library: its op types, and how it was built."""

from __future__ import annotations

from typing import Any

from graphjit.formats import protos
from graphjit.library.internal.framework import get_registered_ops


def TF_GetAllOpList() -> bytes:
    return protos.OpList(op=get_registered_ops().values()).SerializeToString()


def TF_GetBuffer(buffer: bytes) -> bytes:
    return buffer


def register_op_list(op_list: Any) -> None:
    """An op type cannot run without its rules, so this takes only those that are registered already."""
    if unknown := sorted({op.name for op in op_list.op} - set(get_registered_ops())):
        raise NotImplementedError(f"graphjit does not implement the op types {unknown}")


def IsMklEnabled() -> bool:
    return False


def is_xla_enabled() -> bool:
    return False


def InstallStackTraceHandler() -> None:
    """Has a crash print where the program was."""
    import faulthandler

    faulthandler.enable(2)
