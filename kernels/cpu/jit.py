"""Gives the address of native code: from memory, from the disk cache, or by compiling it.

A hit loads object code through llvmlite alone, since importing numba takes longer than many scripts' whole run.
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.kernels import cache, system
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.target import Target


class Code(NamedTuple):
    address: int
    compiled: bool  # whether it came from neither cache


_lock = threading.RLock()
_addresses: dict[tuple[str, Target], int] = {}


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


system.after_fork(_renew_lock)


@functools.cache
def _engine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    # Never unloaded: pool threads may still be inside this code when Python exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return engine


@functools.cache
def _versions() -> str:
    import llvmlite
    import llvmlite.binding as llvm

    return f"{llvmlite.__version__} {llvm.llvm_version_info} {llvm.get_process_triple()} {cache.generator_digest()}"


def function(description: str, target: Target, render: Callable[[str], str]) -> Code:
    """`render(symbol)` makes IR that defines `symbol`. It must follow from `description` and `target` alone."""
    address = _addresses.get((description, target))
    if address is not None:
        return Code(address, False)
    with _lock:
        if (description, target) in _addresses:
            return Code(_addresses[description, target], False)
        import llvmlite.binding as llvm

        key = hashlib.sha256(f"{_versions()}\n{target}\n{description}".encode()).hexdigest()[:40]
        symbol = f"graphjit_{key}"
        code = cached = cache.read(key)
        if code is None:
            from graphjit.kernels.cpu import codegen

            code = codegen.object_code(render(symbol), target.cpu, target.features)
            cache.write(key, code)
        engine = _engine()
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _addresses[description, target] = engine.get_function_address(symbol)
        return Code(_addresses[description, target], cached is None)


def load(text: str, symbol: str) -> int:
    """The address of `symbol` in a module that is already text."""
    return function(
        f"{symbol}\n{text}", targets.current(), lambda name: text.replace(f"@{symbol}(", f"@{name}(")
    ).address
