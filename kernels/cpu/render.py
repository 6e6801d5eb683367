"""From loop-level kernels to native code."""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from graphjit.kernels import cache
from graphjit.kernels.cpu import jit, layout, product, top_k
from graphjit.kernels.cpu.body import PARAMETERS, Body, OpenNumbers
from graphjit.kernels.cpu.gemm import blocks, methods
from graphjit.kernels.cpu.gemm.packing import Packing
from graphjit.kernels.cpu.gemm.tiles import Inner, Outer
from graphjit.kernels.cpu.rows import Rows
from graphjit.kernels.cpu.target import Target
from graphjit.kernels.cpu.winograd import blocks as winograd
from graphjit.kernels.cpu.winograd import transforms
from graphjit.kernels.instructions import Address
from graphjit.kernels.loops import Call, Kernel, Product, Tiled

SCRATCH_BYTES = blocks.SCRATCH_BYTES + layout.ROW_SCRATCH_BYTES  # what every task may use
BLOCKS = jit.Source("blocks of a product", blocks.render)
_ROUTINES = {**top_k.ROUTINES, "transform_filter": transforms.emit_filter}


class Compiled(NamedTuple):
    address: int
    compiled: bool  # whether it came from neither cache
    extra: list[int]  # to pass after the kernel's sizes: its parameters' bits, its routines, and its open numbers
    engines: set[object]  # they keep its code loaded


def _methods(kernel: Kernel, target: Target) -> list[methods.Method]:
    return methods.choose(kernel.head, kernel.outer[-1].extent, target) if isinstance(kernel.head, Product) else []


def render(kernel: Kernel, target: Target, symbol: str = "kernel") -> str:
    """The kernel as LLVM IR."""
    return _render(kernel, target, symbol)[0]


def _render(kernel: Kernel, target: Target, symbol: str) -> tuple[str, list[int]]:
    """With the numbers that it leaves open, which are its last arguments."""
    given = len(kernel.arguments) + len(kernel.sizes) + len(kernel.parameters) + len(_routines(kernel, target))
    numbers = OpenNumbers(given)
    module, chosen = target.module(), layout.choose(kernel, target)
    function = module.define(symbol, PARAMETERS)
    registers, operands, task, tasks, scratch = function.arguments
    body = Body(function, kernel, target, registers, operands, scratch, numbers)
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
    return str(module), numbers.values


def _routines(kernel: Kernel, target: Target) -> list[jit.Source | None]:
    """What the kernel calls; None where a method has no use for a routine."""
    if not isinstance(kernel.head, Product):
        return []
    head, routines = kernel.head, [routine for method in _methods(kernel, target) for routine in method.routines]
    sources = [x and _source(x, target) for x in routines]
    if not isinstance(head.a, Tiled):
        return [BLOCKS, *sources]
    itemsize = head.result.dtype.itemsize
    lanes = target.lanes(itemsize)
    is_ragged = any(size % lanes != 0 for size in (head.a.images.shape[-1], head.columns))
    return [_source(winograd.Winograd(8 * itemsize, lanes, head.a.filter is None, is_ragged), target), *sources]


def _source(routine: winograd.Winograd | Outer | Inner | Packing, target: Target) -> jit.Source:
    return jit.Source(repr(routine), functools.partial(routine.render, target))


def _bits(kernel: Kernel) -> list[int]:
    return [int(dtype.type(number).view(f"i{dtype.itemsize}")) for dtype, number in kernel.parameters]


def _code(kernel: Kernel, target: Target) -> tuple[jit.Source, list[int]]:
    """With its open numbers. Code is known by a digest of its IR, which the disk cache remembers for each template."""
    key = jit.key(f"the code of\n{kernel.template}", target)
    if (entry := cache.read(key)) is not None:
        digest, *words = entry.decode().split()
        return jit.Source(digest, functools.partial(render, kernel, target)), list(map(int, words))
    text, numbers = _render(kernel, target, "kernel")
    digest = hashlib.sha256(text.encode()).hexdigest()
    cache.write(key, " ".join([digest, *map(str, numbers)]).encode())
    return jit.Source(digest, lambda symbol: text.replace("@kernel(", f"@{symbol}(")), numbers


def compile_kernels(
    kernels: Iterable[Kernel], target: Target, threads: int, others: Iterable[jit.Source] = ()
) -> dict[Kernel, Compiled]:
    """Compiles them side by side, and `others` with them. Of kernels that share their code, one counts as compiled."""
    kernels = list(kernels)
    distinct = {kernel.template: kernel for kernel in kernels}
    routines = {text: _routines(kernel, target) for text, kernel in distinct.items()}
    shared = {x.description: x for x in itertools.chain(others, *routines.values()) if x}
    own: dict[str, tuple[jit.Source, list[int]]] = {}
    # Each kernel's IR is made while the ones before it compile.
    made = (own.setdefault(text, _code(kernel, target))[0] for text, kernel in distinct.items())
    codes = jit.functions(itertools.chain(shared.values(), made), target, threads, len(shared) + len(distinct))
    addresses = {description: Address(code.address, description) for description, code in codes.items()}
    engines: set[object] = {code.engine for code in codes.values()}
    uncounted = {description for description, code in codes.items() if code.compiled}
    compiled = {}
    for kernel in kernels:
        (description, _), numbers = own[kernel.template]
        called = [addresses[x.description] if x else 0 for x in routines[kernel.template]]
        extra = [*_bits(kernel), *called, *numbers]
        compiled[kernel] = Compiled(addresses[description], description in uncounted, extra, engines)
        uncounted.discard(description)
    return compiled
