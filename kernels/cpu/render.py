"""From loop-level kernels to native code."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from graphjit.kernels.cpu import ir, jit, layout, product, tile_transforms, top_k
from graphjit.kernels.cpu.body import PARAMETERS, Body
from graphjit.kernels.cpu.gemm import blocks, methods
from graphjit.kernels.cpu.rows import Rows
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.instructions import Address
from graphjit.kernels.loops import Call, Kernel, Product

SCRATCH_BYTES = blocks.SCRATCH_BYTES + layout.ROW_SCRATCH_BYTES  # what every task may use
_ROUTINES = {**top_k.ROUTINES, "transform_tiles": tile_transforms.emit}


class Compiled(NamedTuple):
    address: int
    compiled: bool  # whether it came from neither cache
    extra: list[int]  # to pass after the kernel's sizes: the bits of its parameters, and its routines' addresses
    engines: set[object]  # they keep its code loaded


def _methods(kernel: Kernel, target: Target) -> list[methods.Method]:
    return methods.choose(kernel.head, kernel.outer[-1].extent, target) if isinstance(kernel.head, Product) else []


def render(kernel: Kernel, target: Target, symbol: str = "kernel") -> str:
    """The kernel as LLVM IR."""
    module, chosen = ir.Module(target.register_bits), layout.choose(kernel, target)
    function = module.define(symbol, PARAMETERS)
    registers, operands, task, tasks, scratch = function.arguments
    body = Body(function, kernel, target, registers, operands, scratch)
    if isinstance(kernel.head, Product):
        used = product.emit(body, kernel, kernel.head, chosen, _methods(kernel, target), task, tasks)
    else:
        rows = Rows(body, kernel, chosen)
        if isinstance(kernel.head, Call):
            _ROUTINES[kernel.head.routine](rows, kernel.head, task, tasks)
        else:
            rows.emit(task, tasks)
        used = rows.scratch_bytes
    assert used <= SCRATCH_BYTES, f"too much scratch memory for\n{kernel}"
    return str(module)


def _routines(kernel: Kernel, target: Target) -> list[jit.Source | None]:
    """What the kernel calls; None where a method has no use for a routine."""
    if not isinstance(kernel.head, Product):
        return []
    routines = [routine for method in _methods(kernel, target) for routine in method.routines]
    sources = [x and jit.Source(repr(x), functools.partial(x.render, target)) for x in routines]
    return [jit.Source("blocks of a product", blocks.render), *sources]


def _bits(kernel: Kernel) -> list[int]:
    return [int(dtype.type(number).view(f"i{dtype.itemsize}")) for dtype, number in kernel.parameters]


def compile_kernels(
    kernels: Iterable[Kernel], target: Target, threads: int, others: Iterable[jit.Source] = ()
) -> dict[Kernel, Compiled]:
    """Compiles them side by side, and `others` with them. Of kernels with one template, one counts as compiled."""
    texts = {kernel: kernel.template for kernel in kernels}
    distinct = {text: kernel for kernel, text in texts.items()}
    routines = {text: _routines(kernel, target) for text, kernel in distinct.items()}
    sources = [*others, *[source for needed in routines.values() for source in needed if source]]
    sources += [jit.Source(text, functools.partial(render, kernel, target)) for text, kernel in distinct.items()]
    codes = jit.functions(sources, target, threads)
    addresses = {description: Address(code.address, description) for description, code in codes.items()}
    engines: set[object] = {code.engine for code in codes.values()}
    return {
        kernel: Compiled(
            addresses[text],
            codes[text].compiled and distinct[text] is kernel,
            _bits(kernel) + [addresses[x.description] if x else 0 for x in routines[text]],
            engines,
        )
        for kernel, text in texts.items()
    }
