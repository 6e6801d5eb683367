"""From a loop-level kernel to native code."""

from __future__ import annotations

from typing import NamedTuple

from graphjit.kernels.cpu import gemm, ir, jit, layout, product, top_k
from graphjit.kernels.cpu.body import PARAMETERS, Body
from graphjit.kernels.cpu.rows import Rows
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.loops import Kernel, Product, TopK

SCRATCH_BYTES = 1 << 21  # what every task may use


class Compiled(NamedTuple):
    code: jit.Code
    routines: list[int]  # the addresses to pass after the kernel's sizes


def render(kernel: Kernel, target: Target, symbol: str = "kernel") -> str:
    """The kernel as LLVM IR."""
    module = ir.Module(target.register_bits)
    rows = Rows(Body(module.define(symbol, PARAMETERS), kernel, target), kernel, layout.choose(kernel, target))
    if isinstance(kernel.head, Product):
        product.emit(rows, kernel.head, gemm.choose(kernel.head, target))
    elif isinstance(kernel.head, TopK):
        top_k.emit(rows, kernel.head)
    else:
        rows.emit()
    assert rows.scratch_bytes <= SCRATCH_BYTES, f"too much scratch memory for\n{kernel}"
    return str(module)


def compile_kernel(kernel: Kernel, target: Target) -> Compiled:
    routines = []
    if isinstance(kernel.head, Product):
        tile = gemm.choose(kernel.head, target)
        routines.append(jit.function(repr(tile), target, lambda symbol: gemm.render(tile, target, symbol)).address)
    return Compiled(jit.function(str(kernel), target, lambda symbol: render(kernel, target, symbol)), routines)
