"""Compiles a kernel's source to PTX and links it to a cubin. That takes the `cuda` extra, but no GPU and no driver.

Cubins go into the disk cache, and a hit does not import numba.
"""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import re
from typing import NamedTuple

from graphjit.kernels import cache
from graphjit.kernels.cuda.render import define
from graphjit.kernels.cuda.source import Source

Capability = tuple[int, int]


class Cubin(NamedTuple):
    entry: str
    image: bytes
    compiled: bool  # whether it did not come from the disk cache


@functools.cache
def versions() -> str | None:
    """Those of the compilers, or None without the extra."""
    names = ("numba", "numba-cuda", "cuda-bindings", "nvidia-nvvm", "nvidia-nvjitlink")
    found = {name: x.version for name in names for x in importlib.metadata.distributions(name=name)}
    return str(found) if "numba-cuda" in found else None


def to_ptx(source: Source, capability: Capability) -> str:
    from numba import cuda
    from numba.cuda import libdevice, types

    signature = tuple(
        types.int64 if element is None else types.CPointer(getattr(types, element.name))
        for _, element in source.parameters
    )
    # The bound makes the compiler use few enough registers for a whole block to start.
    kernel = define(source.text, cuda, libdevice)
    return cuda.compile_ptx(kernel, signature, cc=capability, launch_bounds=source.work.threads)[0]


def link(ptx: str, capability: Capability) -> bytes:
    """A driver older than the compiler would reject the PTX, but loads the cubin."""
    from cuda.bindings import nvjitlink

    code, linker = ptx.encode(), nvjitlink.create(1, [f"-arch=sm_{capability[0]}{capability[1]}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel")
        nvjitlink.complete(linker)
        image = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, image)
    finally:
        nvjitlink.destroy(linker)
    return bytes(image)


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
    entry = cached = cache.read(key)
    if entry is None:
        ptx = to_ptx(source, capability)
        (name,) = re.findall(r"\.entry\s+([^\s(]+)", ptx)
        entry = name.encode() + b"\n" + link(ptx, capability)
        cache.write(key, entry)
    first_line, _, image = entry.partition(b"\n")
    return Cubin(first_line.decode(), image, cached is None)
