"""The processor that code is made for."""

from __future__ import annotations

import functools
import os
from typing import NamedTuple

from graphjit.kernels import system


class Target(NamedTuple):
    cpu: str
    features: str
    vector_bits: int
    vector_registers: int
    register_bits: int  # the processor's own width

    def lanes(self, itemsize: int) -> int:
        return self.vector_bits // (8 * itemsize)


@functools.cache
def _host() -> Target:
    import llvmlite.binding as llvm

    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    present = features.split(",")
    bits = 512 if "+avx512f" in present else 256 if "+avx" in present else 128
    return Target(llvm.get_host_cpu_name(), features, bits, 16 if system.IS_X86 and bits < 512 else 32, bits)


def current() -> Target:
    """The host, at the width in GRAPHJIT_VECTOR_BITS if that is set. LLVM splits vectors that the host lacks."""
    bits = os.environ.get("GRAPHJIT_VECTOR_BITS")
    if not bits:
        return _host()
    if bits not in ("128", "256", "512"):
        raise ValueError(f"GRAPHJIT_VECTOR_BITS must be 128, 256 or 512, not {bits!r}")
    return _host()._replace(vector_bits=int(bits), vector_registers=16 if system.IS_X86 and bits != "512" else 32)
