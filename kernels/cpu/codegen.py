"""Compiles LLVM IR to object code with numba's code generator. Only a cache miss imports this module.

Four private names are used, for which there is no public way: the three methods of numba's that are overridden here,
and llvmlite's `_cfn`. So pyproject.toml bounds both versions, and tests/kernels/test_codegen.py checks each name.
"""

from __future__ import annotations

import collections
import ctypes
import functools
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import AOTCodeLibrary, AOTCPUCodegen
from numba.core.compiler_lock import global_compiler_lock

_MOST_THREADS = 4  # one thread cannot produce IR fast enough to keep more of them busy


def machine_options(target: llvm.Target, cpu: str, features: str) -> dict[str, Any]:
    # The code is linked in memory at any address, where x86 needs static relocations.
    relocation = "static" if target.name.startswith("x86") else "default"
    return {"cpu": cpu, "features": features, "reloc": relocation, "codemodel": "jitdefault", "jit": True}


def simplify(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    module.data_layout = str(machine.target_data)
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    # A builder gathers callbacks with each run, so one that is kept gets slower and slower.
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


class _Codegen(AOTCPUCodegen):
    """Makes object code for the given processor. `jit` caches and loads it, so numba's own engine never sees it."""

    def __init__(self, cpu: str, features: str) -> None:
        self.target = llvm.Target.from_triple(llvm.get_process_triple())
        self.options = machine_options(self.target, cpu, features)
        super().__init__("graphjit")
        self.machine = self.new_machine()

    def _customize_tm_options(self, options: dict[str, Any]) -> None:
        options.update(self.options)
        self.options = options  # now with numba's optimisation level

    def new_machine(self) -> llvm.TargetMachine:
        return self.target.create_target_machine(**self.options)


class _Library(AOTCodeLibrary):
    """Swaps numba's three optimisation pipelines for a few passes: our IR is already vectorised and hoisted."""

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        simplify(module, self.codegen.machine)

    def _optimize_final_module(self) -> None:
        """A library holds one module, which has had its passes."""


@functools.cache
def _codegen(cpu: str, features: str) -> _Codegen:
    llvm.initialize_native_target()
    return _Codegen(cpu, features)


@functools.cache
def _thread_machine(cpu: str, features: str, number: int) -> llvm.TargetMachine:
    """LLVM lets one thread at a time use a target machine, so each has its own number."""
    return _codegen(cpu, features).new_machine()


def _library(text: str, cpu: str, features: str) -> _Library:
    library = _Library(_codegen(cpu, features), "graphjit")
    module = llvm.parse_assembly(text)
    module.triple = llvm.get_process_triple()
    module.verify()
    library.add_llvm_module(module)
    library.finalize()
    return library


def _emit(bitcode: bytes, idle: list[llvm.TargetMachine]) -> bytes:
    """Most of the time goes here. A module in its own context needs no lock, so this goes around llvmlite's."""
    machine, context, library = idle.pop(), llvm.create_context(), llvm.ffi.lib
    emit = getattr(library.LLVMPY_TargetMachineEmitToMemory, "_cfn", library.LLVMPY_TargetMachineEmitToMemory)
    try:
        with llvm.parse_bitcode(bitcode, context) as module, llvm.ffi.OutputString() as error:
            if not (buffer := emit(machine, module, 1, error)):
                raise RuntimeError(str(error))
        code = ctypes.string_at(library.LLVMPY_GetBufferStart(buffer), library.LLVMPY_GetBufferSize(buffer))
        library.LLVMPY_DisposeMemoryBuffer(buffer)
        return code
    finally:
        idle.append(machine)


def object_code(texts: Iterable[str], cpu: str, features: str, threads: int) -> Generator[bytes, None, None]:
    """In order. While other threads turn modules into machine code, this one takes and simplifies the next."""
    with global_compiler_lock:
        if threads < 2:
            for text in texts:
                yield _library(text, cpu, features).emit_native_object()
            return
        idle = [_thread_machine(cpu, features, number) for number in range(min(threads, _MOST_THREADS))]
        pending: collections.deque[Future[bytes]] = collections.deque()
        with ThreadPoolExecutor(len(idle), "graphjit compiler") as pool:
            for text in texts:
                bitcode = _library(text, cpu, features).emit_bitcode()
                try:
                    pending.append(pool.submit(_emit, bitcode, idle))
                except RuntimeError:  # Python is exiting, or can start no thread
                    pending.append(Future())
                    pending[-1].set_result(_emit(bitcode, [_codegen(cpu, features).machine]))
                while pending and (pending[0].done() or len(pending) > 4 * threads):
                    yield pending.popleft().result()
            for future in pending:
                yield future.result()


def assembly(text: str, cpu: str, features: str) -> str:
    with global_compiler_lock:
        return _library(text, cpu, features).get_asm_str()
