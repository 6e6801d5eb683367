"""Gives the address of native code: from memory, from the disk cache, or by compiling it.

A hit loads object code through llvmlite alone, since importing numba takes longer than many scripts' whole run.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import hashlib
import itertools
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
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


def _compile(sources: Iterator[Source], target: Target, threads: int) -> Generator[tuple[str, bytes], None, None]:
    """Gives each description with its object code. Sources are taken only as fast as they can be compiled."""
    if (first := next(sources, None)) is None:
        return
    if first.render is _refuse:
        raise NotCached  # before numba is imported
    from graphjit.kernels.cpu import codegen

    taken: collections.deque[str] = collections.deque()

    def texts() -> Iterator[str]:
        for description, render in itertools.chain([first], sources):
            taken.append(description)
            yield render(f"graphjit_{key(description, target)}")

    # It holds numba's lock, which Ctrl-C must not leave held.
    with contextlib.closing(codegen.object_code(texts(), target.cpu, target.features, threads)) as made:
        for code in made:
            yield taken.popleft(), code


def functions(sources: Iterable[Source], target: Target, threads: int = 1, count: int = 1) -> dict[str, Code]:
    """By description. What neither cache has is compiled on up to that many threads.

    The sources may be made meanwhile. `count` is about how many there are, for reports of progress.
    """
    engines: dict[str, _Engine] = {}
    objects: dict[str, bytes | None] = {}

    def missing() -> Iterator[Source]:
        for source in sources:
            if (description := source.description) in engines or description in objects:
                continue
            if engine := _engines.get((description, target)):
                engines[description] = engine
            elif objects.setdefault(description, cache.read(key(description, target))) is None:
                yield source

    with _lock:
        compiled = set()
        with contextlib.closing(_compile(missing(), target, threads)) as made:
            for description, code in made:
                compiled.add(description)
                on_progress.get()(len(compiled), max(count, len(compiled)))
                cache.write(key(description, target), code)
                objects[description] = code
        if objects:
            import llvmlite.binding as llvm

            engine = _engine()
            for data in objects.values():
                engine.linker.add_object_file(llvm.ObjectFileRef.from_data(data))
            engine.linker.finalize_object()
            for description in objects:
                address = engine.linker.get_function_address(f"graphjit_{key(description, target)}")
                engine.addresses[description, target] = address
                engines[description] = _engines[description, target] = engine
        return {x: Code(engine.addresses[x, target], x in compiled, engine) for x, engine in engines.items()}


def start_loading(sources: Sequence[Source], target: Target) -> None:
    """Has another thread load or compile these. If that fails, whoever needs them meets the fault."""

    def load() -> None:
        with contextlib.suppress(Exception):
            functions(sources, target)

    if any((source.description, target) not in _engines for source in sources):
        with contextlib.suppress(RuntimeError):  # Python is exiting, or can start no thread
            threading.Thread(target=load, name="graphjit compiler").start()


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
