"""Compiles LLVM IR to object code with numba's code generator. Only a cache miss imports this module."""

from __future__ import annotations

import collections
import ctypes
import functools
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import AOTCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock

_MOST_THREADS = 4  # one thread cannot make text for more


class _Library(AOTCodeLibrary):
    """Swaps numba's three optimisation pipelines for a few passes: our IR is already vectorised and hoisted."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        # A builder gathers callbacks with each run, so one that is kept gets slower and slower.
        passes.run(
            self._final_module, llvm.create_pass_builder(self._codegen._tm, llvm.create_pipeline_tuning_options())
        )


class _Codegen(JITCPUCodegen):
    """Gives relocatable code to the caller, who caches and loads it, instead of to numba's own engine."""

    _library_class = _Library

    def __init__(self, cpu: str, features: str) -> None:
        self._cpu, self._features = cpu, features
        super().__init__("graphjit")

    def _get_host_cpu_name(self) -> str:
        return self._cpu

    def _get_host_cpu_features(self) -> str:
        return self._features

    def _add_module(self, module: Any) -> None:
        pass


@functools.cache
def _codegen(cpu: str, features: str, number: int = 0) -> _Codegen:
    """LLVM lets one thread at a time use a code generator, so each has its own number."""
    return _Codegen(cpu, features)


def _library(text: str, cpu: str, features: str) -> Any:
    library = _codegen(cpu, features).create_library("graphjit")
    module = llvm.parse_assembly(text)
    module.triple = llvm.get_process_triple()
    module.verify()
    library.add_llvm_module(module)
    library.finalize()
    return library


def _emit(bitcode: bytes, idle: list[_Codegen]) -> bytes:
    """Most of the time goes here. In a context of its own it needs no lock, but llvmlite would hold one."""
    generator, context, library = idle.pop(), llvm.create_context(), llvm.ffi.lib
    emit = getattr(library.LLVMPY_TargetMachineEmitToMemory, "_cfn", library.LLVMPY_TargetMachineEmitToMemory)
    try:
        with llvm.parse_bitcode(bitcode, context) as module, llvm.ffi.OutputString() as error:
            if not (buffer := emit(generator._tm, module, 1, error)):
                raise RuntimeError(str(error))
        code = ctypes.string_at(library.LLVMPY_GetBufferStart(buffer), library.LLVMPY_GetBufferSize(buffer))
        library.LLVMPY_DisposeMemoryBuffer(buffer)
        return code
    finally:
        idle.append(generator)


def object_code(texts: Iterable[str], cpu: str, features: str, threads: int) -> Generator[bytes, None, None]:
    """In order. While other threads turn modules into machine code, this one takes and simplifies the next."""
    with global_compiler_lock:
        if threads < 2:
            for text in texts:
                yield _library(text, cpu, features).emit_native_object()
            return
        idle = [_codegen(cpu, features, number + 1) for number in range(min(threads, _MOST_THREADS))]
        pending: collections.deque[Future[bytes]] = collections.deque()
        with ThreadPoolExecutor(len(idle), "graphjit compiler") as pool:
            for text in texts:
                bitcode = _library(text, cpu, features).emit_bitcode()
                try:
                    pending.append(pool.submit(_emit, bitcode, idle))
                except RuntimeError:  # Python is exiting, or can start no thread
                    pending.append(Future())
                    pending[-1].set_result(_emit(bitcode, [_codegen(cpu, features)]))
                while pending and (pending[0].done() or len(pending) > 4 * threads):
                    yield pending.popleft().result()
            for future in pending:
                yield future.result()


def assembly(text: str, cpu: str, features: str) -> str:
    with global_compiler_lock:
        return _library(text, cpu, features).get_asm_str()
