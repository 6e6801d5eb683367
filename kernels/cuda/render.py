"""From a loop-level kernel to numba.cuda source. The same text is simulated, and translated for the compiler."""

from __future__ import annotations

import linecache
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.kernels.cuda import indexed, layout, product, sorting
from graphjit.kernels.cuda.body import Body
from graphjit.kernels.cuda.rows import Rows
from graphjit.kernels.cuda.source import Source, Tuning
from graphjit.kernels.cuda.writer import Writer, type_name
from graphjit.kernels.loops import Call, Kernel, Product, Store

_ROUTINES = {"merge_sort": sorting.emit}
_CODES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")
_TYPES = {type_name(np.dtype(code)): np.dtype(code).type for code in _CODES}


def render(kernel: Kernel, tuning: Tuning) -> Source:
    body = Body(Writer(kernel, tuning))
    if isinstance(kernel.head, Product):
        work = product.emit(body, kernel.head)
    elif isinstance(kernel.head, Call):
        work = _ROUTINES[kernel.head.routine](body, kernel.head)
    elif (step := kernel.passes[0]).ordered and isinstance(step.statements[0], Store):
        work = indexed.scatter(body, step)
    else:
        work = Rows(body, layout.choose(kernel, tuning)).emit()
    return body.out.finish(work)


def define(text: str, cuda: Any, libdevice: Any) -> Callable[..., None]:
    """The Python function that a kernel's text defines, given the two modules that it uses."""
    names = {**_TYPES, "inf": np.inf, "nan": np.nan, "cuda": cuda, "libdevice": libdevice, "__name__": "graphjit"}
    file = f"<CUDA kernel {hash(text) & 0xFFFFFFFFFFFF:x}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)  # for tracebacks
    exec(compile(text, file, "exec"), names)
    return names["kernel"]
