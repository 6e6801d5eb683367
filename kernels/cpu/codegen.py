"""Compiles LLVM IR to object code with numba's code generator. Only a cache miss imports this module."""

from __future__ import annotations

import functools
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import AOTCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock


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
        passes.run(self._final_module, self._codegen.pass_builder)


class _Codegen(JITCPUCodegen):
    """Gives relocatable code to the caller, who caches and loads it, instead of to numba's own engine."""

    _library_class = _Library

    def __init__(self, cpu: str, features: str) -> None:
        self._cpu, self._features = cpu, features
        super().__init__("graphjit")
        self.pass_builder = llvm.create_pass_builder(self._tm, llvm.create_pipeline_tuning_options())

    def _get_host_cpu_name(self) -> str:
        return self._cpu

    def _get_host_cpu_features(self) -> str:
        return self._features

    def _add_module(self, module: Any) -> None:
        pass


@functools.cache
def _codegen(cpu: str, features: str) -> _Codegen:
    return _Codegen(cpu, features)


def _library(text: str, cpu: str, features: str) -> Any:
    library = _codegen(cpu, features).create_library("graphjit")
    module = llvm.parse_assembly(text)
    module.triple = llvm.get_process_triple()
    module.verify()
    library.add_llvm_module(module)
    library.finalize()
    return library


def object_code(text: str, cpu: str, features: str) -> bytes:
    with global_compiler_lock:
        return _library(text, cpu, features).emit_native_object()


def assembly(text: str, cpu: str, features: str) -> str:
    with global_compiler_lock:
        return _library(text, cpu, features).get_asm_str()
