"""Compiles a kernel's source to a cubin with NVRTC. That takes the `cuda` extra, but no GPU and no driver.

No other module knows the compiler. Several threads may compile at once. Cubins go into the disk cache, and a hit does
not load the compiler.
"""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.kernels import cache
from graphjit.kernels.cuda import translation
from graphjit.kernels.cuda.source import Source

Capability = tuple[int, int]

# NVRTC's own cache would start the driver.
_OPTIONS = (b"--minimal", b"--no-cache", b"--disable-warnings")


class Cubin(NamedTuple):
    entry: str
    image: bytes
    compiled: bool  # whether it did not come from the disk cache


class Output(NamedTuple):
    ptx: str
    image: bytes  # a driver older than the compiler would reject the PTX, but loads this


@functools.cache
def versions() -> str | None:
    """Those of the compiler and its bindings, or None without the extra."""
    names = ("cuda-bindings", "nvidia-cuda-nvrtc")
    found = {name: x.version for name in names for x in importlib.metadata.distributions(name=name)}
    return str(found) if len(found) == len(names) else None


def _call(function: Callable[..., tuple], *args: Any) -> Any:
    status, *results = function(*args)
    if status:
        raise RuntimeError(f"NVIDIA's compiler failed in {function.__name__} with {status.name}")
    return results[0] if results else None


def build(source: Source, capability: Capability) -> Output:
    from cuda.bindings import nvrtc

    def read(size: Callable[..., tuple], contents: Callable[..., tuple]) -> bytes:
        buffer = bytearray(_call(size, program))
        _call(contents, program, buffer)
        return bytes(buffer)

    options = [b"--gpu-architecture=sm_%d%d" % capability, *_OPTIONS]
    program = _call(nvrtc.nvrtcCreateProgram, translation.to_cpp(source).encode(), b"kernel.cu", 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status:
            log = read(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).decode(errors="replace").strip("\0\n")
            raise RuntimeError(f"NVIDIA's compiler refused a kernel with {status.name}: {log}")
        ptx = read(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX).decode().rstrip("\0")
        return Output(ptx, read(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN))
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def to_cubin(source: Source, capability: Capability) -> Cubin:
    ingredients = (
        versions(),
        cache.generator_digest(),
        capability,
        source.parameters,
        source.work.threads,
        source.text,
    )
    key = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:40]
    image = cached = cache.read(key)
    if image is None:
        image = build(source, capability).image
        cache.write(key, image)
    return Cubin(translation.ENTRY, image, cached is None)
