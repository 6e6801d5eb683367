"""The private parts of numba and llvmlite that the code generator relies on. A new release may rename any of them."""

import threading

import llvmlite.binding as llvm
import pytest
from numba.core import codegen as numba_codegen

from graphjit.kernels.cpu import codegen, target

IR = """
define <8 x float> @double(<8 x float> %x) {
  %slot = alloca <8 x float>
  store <8 x float> %x, ptr %slot
  %y = load <8 x float>, ptr %slot
  %sum = fadd <8 x float> %y, %y
  ret <8 x float> %sum
}
"""
OVERRIDES = [
    (cls, name)
    for cls in (codegen._Codegen, codegen._Library)
    for name, member in vars(cls).items()
    if callable(member) and name.startswith("_") and not name.startswith("__")
]


def compiled(count=1, threads=1):
    host = target.current()
    return list(codegen.object_code([IR] * count, host.cpu, host.features, threads))


def test_only_three_private_methods_are_overridden():
    assert [name for _, name in OVERRIDES] == ["_customize_tm_options", "_optimize_functions", "_optimize_final_module"]


@pytest.mark.parametrize(("cls", "name"), OVERRIDES)
def test_numba_calls_the_override(cls, name, monkeypatch):
    calls, override = [], getattr(cls, name)
    monkeypatch.setattr(cls, name, lambda *args: calls.append(name) or override(*args))
    monkeypatch.setattr(codegen, "_codegen", codegen._codegen.__wrapped__)  # a cached one has chosen its options
    compiled()
    assert calls == [name]


def test_our_passes_run_and_numbas_pipelines_do_not(monkeypatch):
    monkeypatch.setattr(numba_codegen, "create_pass_builder", lambda *_, **__: pytest.fail("numba built a pipeline"))
    host = target.current()
    with codegen.global_compiler_lock:
        assert "alloca" not in codegen._library(IR, host.cpu, host.features).get_llvm_str()


@pytest.mark.skipif(not llvm.get_process_triple().startswith("x86_64"), reason="names x86 processors")
def test_code_is_made_for_the_processor_that_is_asked_for():
    assert "ymm" in codegen.assembly(IR, "x86-64", "+avx")
    assert "ymm" not in codegen.assembly(IR, "x86-64", "")


def test_threads_make_the_same_code_as_numba():
    assert compiled(3, threads=2) == compiled(3)


def test_threads_emit_code_without_llvmlites_lock(monkeypatch):
    locked_calls, wrapper = [], type(llvm.ffi.lib.LLVMPY_TargetMachineEmitToMemory)
    call = wrapper.__call__

    def spy(function, *args):
        if threading.current_thread() is not threading.main_thread():
            locked_calls.append(function)
        return call(function, *args)

    monkeypatch.setattr(wrapper, "__call__", spy)
    compiled(2, threads=2)
    assert llvm.ffi.lib.LLVMPY_ParseBitcode in locked_calls
    assert llvm.ffi.lib.LLVMPY_TargetMachineEmitToMemory not in locked_calls
