"""Gives the address of native code: from memory, from the disk cache, or by compiling it.

A hit loads object code through llvmlite alone, since importing numba takes longer than many scripts' whole run.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import hashlib
import threading
import weakref
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import NamedTuple

from graphjit.kernels import cache, system
from graphjit.kernels.cpu import target as targets
from graphjit.kernels.cpu.target import Target


class Source(NamedTuple):
    """`render(symbol)` makes IR that defines `symbol`. It must follow from the description and the target alone."""

    description: str
    render: Callable[[str], str]


class NotCached(Exception):
    pass


def _refuse(symbol: str) -> str:
    raise NotCached


def cached(description: str) -> Source:
    """For code that should be in a cache. If it is not, `functions` raises NotCached."""
    return Source(description, _refuse)


class Code(NamedTuple):
    address: int
    compiled: bool  # whether it came from neither cache
    engine: _Engine  # the address holds for as long as this is kept


FUNCTIONS_PER_ENGINE = 256

# It is told how many functions have been compiled, and of how many.
on_progress: ContextVar[Callable[[int, int], None]] = ContextVar("progress", default=lambda done, total: None)

_lock = threading.RLock()
_engines: weakref.WeakValueDictionary[tuple[str, Target], _Engine] = weakref.WeakValueDictionary()
_recent: collections.deque[_Engine] = collections.deque(maxlen=2)  # kept even if no plan uses them


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


system.after_fork(_renew_lock)
system.hold_over_fork(lambda: [_lock])  # LLVM and numba have locks of their own, which a child cannot renew


class _Engine:
    """Holds loaded code, which LLVM can free only all together. So each takes a limited number of functions."""

    def __init__(self) -> None:
        import llvmlite.binding as llvm

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
        self.linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self.addresses: dict[tuple[str, Target], int] = {}
        self.pinned = False

    def pin(self) -> None:
        """For good: pool threads may still be inside this code when Python exits."""
        if not self.pinned:
            self.pinned = True
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))


def _engine() -> _Engine:
    if not _recent or len(_recent[-1].addresses) >= FUNCTIONS_PER_ENGINE:
        _recent.append(_Engine())
    return _recent[-1]


@functools.cache
def versions() -> str:
    import llvmlite
    import llvmlite.binding as llvm

    return f"{llvmlite.__version__} {llvm.llvm_version_info} {llvm.get_process_triple()} {cache.generator_digest()}"


def prepare() -> None:
    """Loads LLVM, which takes ten times as long as a small step's first run from a warm cache."""
    with _lock:
        _engine(), versions()


def key(description: str, target: Target) -> str:
    return hashlib.sha256(f"{versions()}\n{target}\n{description}".encode()).hexdigest()[:40]


def functions(sources: Iterable[Source], target: Target, threads: int = 1) -> dict[str, Code]:
    """By description. What neither cache has is compiled on up to that many threads."""
    wanted = {source.description: source for source in sources}
    with _lock:
        engines = {x: engine for x in wanted if (engine := _engines.get((x, target)))}
        keys = {description: key(description, target) for description in wanted if description not in engines}
        objects = {description: cache.read(name) for description, name in keys.items()}
        missing = dict.fromkeys(description for description, code in objects.items() if code is None)
        if any(wanted[description].render is _refuse for description in missing):
            raise NotCached  # before numba is imported
        if missing:
            from graphjit.kernels.cpu import codegen

            texts = (wanted[description].render(f"graphjit_{keys[description]}") for description in missing)
            made = codegen.object_code(texts, target.cpu, target.features, min(threads, len(missing)))
            with contextlib.closing(made):  # it holds numba's lock, which Ctrl-C must not leave held
                for done, (code, description) in enumerate(zip(made, missing), 1):
                    on_progress.get()(done, len(missing))
                    cache.write(keys[description], code)
                    objects[description] = code
        if objects:
            import llvmlite.binding as llvm

            engine = _engine()
            for data in objects.values():
                engine.linker.add_object_file(llvm.ObjectFileRef.from_data(data))
            engine.linker.finalize_object()
            for description, name in keys.items():
                engine.addresses[description, target] = engine.linker.get_function_address(f"graphjit_{name}")
                engines[description] = _engines[description, target] = engine
        return {x: Code(engines[x].addresses[x, target], x in missing, engines[x]) for x in wanted}


def function(description: str, target: Target, render: Callable[[str], str]) -> Code:
    """It is never unloaded."""
    code = functions([Source(description, render)], target)[description]
    code.engine.pin()
    return code


def load(text: str, symbol: str) -> int:
    """The address of `symbol` in a module that is already text."""
    return function(
        f"{symbol}\n{text}", targets.current(), lambda name: text.replace(f"@{symbol}(", f"@{name}(")
    ).address
