"""The processor that code is made for."""

from __future__ import annotations

import functools
import os
from typing import NamedTuple

from graphjit.kernels import system
from graphjit.kernels.cpu import ir

# What GRAPHJIT_PROCESSOR may name, with the features that the host then needs and that kernels are chosen by.
OLDER_X86 = {
    "x86-64": "+sse2",
    "x86-64-v2": "+sse2,+sse4.1,+sse4.2",
    "sandybridge": "+sse2,+sse4.1,+sse4.2,+avx",
    "x86-64-v3": "+sse2,+sse4.1,+sse4.2,+avx,+avx2,+fma",
}


class Target(NamedTuple):
    cpu: str
    features: str
    vector_bits: int
    vector_registers: int
    register_bits: int  # the processor's own width
    neon: bool = False
    fuses: bool = True  # whether it has a fused multiply-add
    rounds: bool = True  # whether it has instructions for floor, ceil and rint

    def lanes(self, itemsize: int) -> int:
        return self.vector_bits // (8 * itemsize)

    @property
    def free_registers(self) -> int:
        """Of the vector registers. A product that is not fused with its sum takes one."""
        return self.vector_registers - (not self.fuses)

    def module(self) -> ir.Module:
        return ir.Module(self.register_bits, self.fuses, self.rounds)


def x86(cpu: str, features: str) -> Target:
    present = features.split(",")
    bits = 512 if "+avx512f" in present else 256 if "+avx" in present else 128
    fuses, rounds = "+fma" in present or "+fma4" in present, "+sse4.1" in present
    return Target(cpu, features, bits, 32 if bits == 512 else 16, bits, fuses=fuses, rounds=rounds)


def arm(cpu: str, features: str = "") -> Target:
    """Kernels use NEON alone. So every ARM runs the instructions that were tested, whatever else it claims to have."""
    return Target(cpu, f"{features},-sve,-sme".lstrip(","), 128, 32, 128, neon=True)


@functools.cache
def _host() -> Target:
    import llvmlite.binding as llvm

    cpu = llvm.get_host_cpu_name()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    if system.IS_X86:
        return x86(cpu, features)
    return arm(cpu, features) if system.IS_ARM else Target(cpu, features, 128, 32, 128)


def runnable_processors() -> list[str]:
    """Those of OLDER_X86 whose code the host can run."""
    present = _host().features.split(",")
    return [name for name, features in OLDER_X86.items() if all(x in present for x in features.split(","))]


def current() -> Target:
    """The host or GRAPHJIT_PROCESSOR, at the width in GRAPHJIT_VECTOR_BITS if that is set. LLVM splits vectors that
    the processor lacks."""
    target, name, bits = _host(), os.environ.get("GRAPHJIT_PROCESSOR"), os.environ.get("GRAPHJIT_VECTOR_BITS")
    if name:
        if name not in (runnable := runnable_processors()):
            raise ValueError(f"GRAPHJIT_PROCESSOR must be one of {runnable} on this machine, not {name!r}")
        target = x86(name, OLDER_X86[name])
    if not bits:
        return target
    if bits not in ("128", "256", "512"):
        raise ValueError(f"GRAPHJIT_VECTOR_BITS must be 128, 256 or 512, not {bits!r}")
    return target._replace(vector_bits=int(bits), vector_registers=16 if system.IS_X86 and bits != "512" else 32)
