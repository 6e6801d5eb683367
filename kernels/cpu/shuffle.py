"""A shuffle through a buffer, as native code: each draw depends on the one before, so NumPy cannot vectorise it."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable

import numpy as np

from graphjit.kernels.cpu import ir, jit, scalars
from graphjit.kernels.cpu import target as targets


def _render(symbol: str) -> str:
    module = ir.Module()
    function = module.define(symbol, [ir.POINTER, *[ir.I64] * 4, ir.U64, ir.U64])
    order, length, draws, window, first, seed, seed2 = function.arguments
    words = function.allocate(ir.U32, 4)
    with function.loop(0, draws) as place:
        word = first + place
        with function.when(place.eq(0) | (word & 3).eq(0)):
            for position, value in enumerate(scalars.philox_block(seed, seed2, (word >> 2).to(ir.U64))):
                words.offset(ir.U32, position).store(value.to(ir.U32))
        choices = ir.smaller(window, length - place).to(ir.U64)
        offset = words.offset(ir.U32, word & 3).load(ir.U32).to(ir.U64) % choices
        here, there = order.offset(ir.I64, place), order.offset(ir.I64, place + offset.to(ir.I64))
        kept, chosen = here.load(ir.I64), there.load(ir.I64)
        here.store(chosen)
        there.store(kept)
    return str(module)


@functools.cache
def _load() -> Callable[..., None]:
    prototype = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, *[ctypes.c_int64] * 4, ctypes.c_uint64, ctypes.c_uint64)
    return prototype(jit.function("shuffle", targets.current(), _render).address)


def shuffled(length: int, draws: int, window: int, seeds: tuple[int, int], first: int) -> np.ndarray:
    """`range(length)` after each of its first `draws` places has been swapped with one of the `window` from it on.

    The choices are the words of the Philox stream of `seeds`, from word `first` on. It needs draws <= length.
    """
    order = np.arange(length, dtype=np.int64)
    _load()(order.ctypes.data, length, draws, window, first, *seeds)
    return order
