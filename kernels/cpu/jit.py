"""Gives the address of native code: from memory, from the disk cache, or by compiling it.

A hit loads object code through llvmlite alone, since importing numba takes longer than many scripts' whole run.
"""

from __future__ import annotations

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple

from graphjit.kernels import cache, system
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.target import Target


class Source(NamedTuple):
    """`render(symbol)` makes IR that defines `symbol`. It must follow from the description and the target alone."""

    description: str
    render: Callable[[str], str]


class Code(NamedTuple):
    address: int
    compiled: bool  # whether it came from neither cache


# It is told how many functions have been compiled, and of how many.
on_progress: ContextVar[Callable[[int, int], None]] = ContextVar("progress", default=lambda done, total: None)

_lock = threading.RLock()
_addresses: dict[tuple[str, Target], int] = {}


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


system.after_fork(_renew_lock)
system.hold_over_fork(lambda: [_lock])  # LLVM and numba have locks of their own, which a child cannot renew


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


def prepare() -> None:
    """Loads LLVM, which takes ten times as long as a small step's first run from a warm cache."""
    with _lock:
        _engine(), _versions()


def _key(description: str, target: Target) -> str:
    return hashlib.sha256(f"{_versions()}\n{target}\n{description}".encode()).hexdigest()[:40]


def functions(sources: Iterable[Source], target: Target, threads: int = 1) -> dict[str, Code]:
    """By description. What neither cache has is compiled on up to that many threads."""
    wanted = {source.description: source for source in sources}
    with _lock:
        keys = {
            description: _key(description, target) for description in wanted if (description, target) not in _addresses
        }
        objects = {description: cache.read(key) for description, key in keys.items()}
        missing = dict.fromkeys(description for description, code in objects.items() if code is None)
        if missing:
            from graphjit.kernels.cpu import codegen

            texts = (wanted[description].render(f"graphjit_{keys[description]}") for description in missing)
            made = codegen.object_code(texts, target.cpu, target.features, min(threads, len(missing)))
            for done, (code, description) in enumerate(zip(made, missing), 1):
                on_progress.get()(done, len(missing))
                cache.write(keys[description], code)
                objects[description] = code
        if objects:
            import llvmlite.binding as llvm

            for data in objects.values():
                _engine().add_object_file(llvm.ObjectFileRef.from_data(data))
            _engine().finalize_object()
            _addresses.update(
                {(x, target): _engine().get_function_address(f"graphjit_{key}") for x, key in keys.items()}
            )
        return {description: Code(_addresses[description, target], description in missing) for description in wanted}


def function(description: str, target: Target, render: Callable[[str], str]) -> Code:
    return functions([Source(description, render)], target)[description]


def load(text: str, symbol: str) -> int:
    """The address of `symbol` in a module that is already text."""
    return function(
        f"{symbol}\n{text}", targets.current(), lambda name: text.replace(f"@{symbol}(", f"@{name}(")
    ).address
