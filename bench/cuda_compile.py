"""`python -m graphjit.bench.cuda_compile`: the first step with an empty cache, for a GPU and for the CPU.

It needs the `cuda` extra, but no GPU. The kernels are compiled to cubins for sm_90, and are neither loaded nor run.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple
from unittest import mock

import graphjit.compat
from graphjit.bench import workloads
from graphjit.bench.arguments import positive
from graphjit.kernels.cuda import source, toolchain
from graphjit.runtime.cuda import simulator
from graphjit.runtime.cuda.driver import Gemm


class _CompilesOnly(simulator.Simulator):
    tuning = source.GPU
    kernels = 0

    def compile(self, source: source.Source) -> toolchain.Cubin:
        return toolchain.to_cubin(source, simulator.PROPERTIES.capability)

    def load(self, source: source.Source, cubin: toolchain.Cubin) -> int:
        _CompilesOnly.kernels += 1
        return _CompilesOnly.kernels

    def launch(self, kernel: int, blocks: int, threads: int, arguments: Sequence[int]) -> None:
        """Nothing runs."""

    def multiply(self, gemm: Gemm) -> None:
        """Nothing runs."""


class _Figures(NamedTuple):
    seconds: float
    processor_seconds: float
    cubins: int


def _first_step(text: str, device: str, cache: str) -> _Figures:
    """It includes loading the compiler."""
    os.environ.update(GRAPHJIT_DEVICE=device, GRAPHJIT_CACHE_DIR=cache, CUDA_VISIBLE_DEVICES="0")
    graphjit.compat.install()
    name, sizes = workloads.parse(text)
    workload = workloads.WORKLOADS[name](**sizes)
    with mock.patch.object(simulator, "Simulator", _CompilesOnly):
        model = workloads.models_of(name, "graphjit").build(workload, "")
        start, used = time.perf_counter(), time.process_time()
        model.step(*workload.inputs)
    return _Figures(time.perf_counter() - start, time.process_time() - used, _CompilesOnly.kernels)


def _in_new_process(workload: str, device: str) -> _Figures:
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_first_step, workload, device, cache).result()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m graphjit.bench.cuda_compile", description="Times compiling.")
    parser.add_argument("workload", nargs="?", default="cnn", help="as graphjit-bench takes it (default: cnn)")
    parser.add_argument("--launches", type=positive(int), default=3, help="each figure is their median (default: 3)")
    given = parser.parse_args(arguments)
    try:
        workloads.parse(given.workload)
    except ValueError as error:
        parser.error(str(error))
    if toolchain.versions() is None:
        parser.error("this needs graphjit's cuda extra: run `pip install '.[cuda]'` in its checkout")

    launches = [[_in_new_process(given.workload, x) for x in ("cpu", "cudasim")] for _ in range(given.launches)]
    cpu, cuda = (_Figures(*map(statistics.median_low, zip(*figures))) for figures in zip(*launches))
    for name, figures in (("the CPU", cpu), (f"CUDA, {cuda.cubins} kernels", cuda)):
        print(
            f"{name}: the first step of {given.workload}, empty cache: "
            f"{figures.seconds:.2f} s, {figures.seconds / cpu.seconds:.2f}×; processor time "
            f"{figures.processor_seconds:.2f} s, {figures.processor_seconds / cpu.processor_seconds:.2f}×"
        )


if __name__ == "__main__":
    main()
