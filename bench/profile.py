"""`graphjit-bench --profile`: a workload's kernels by time, beside what this machine can do."""

from __future__ import annotations

import ctypes
import statistics
import time
from typing import Any, NamedTuple

import numpy as np
from rich import box
from rich.table import Column, Table

from graphjit import compat
from graphjit.bench import workloads
from graphjit.bench.bandwidth import best_seconds
from graphjit.bench.report import duration
from graphjit.compiler.schedule.nests import Launch
from graphjit.kernels.cpu import ir, jit, target
from graphjit.kernels.loops import Product
from graphjit.runtime import tracing
from graphjit.runtime.session import thread_count

_CHAINS = 12  # of multiply-adds, to hide their latency


class Limits(NamedTuple):
    flops: float  # a second, in float32
    bytes: float  # a second, read and written by a copy that no cache holds


def _render_arithmetic(symbol: str) -> str:
    module, vector = ir.Module(), ir.F32.times(target.current().lanes(4))
    function = module.define(symbol, [ir.POINTER, ir.I64])
    memory, rounds = function.arguments
    factor, totals = memory.load(vector), [ir.Cell(memory.offset(vector, k).load(vector)) for k in range(_CHAINS)]
    with function.loop(0, rounds):
        for total in totals:
            total.set(ir.intrinsic("fmuladd", factor, factor, total.get()))
    for k, total in enumerate(totals):
        memory.offset(vector, k).store(total.get())
    return str(module)


def limits(threads: int) -> Limits:
    address = jit.function("peak arithmetic", target.current(), _render_arithmetic).address
    multiply, rounds = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address), 1 << 23
    source, copy = np.ones((2, threads, (1 << 25) // threads), np.float32)
    arithmetic = best_seconds(lambda k: multiply(copy[k].ctypes.data, rounds), threads)
    copying = best_seconds(lambda k: np.copyto(copy[k], source[k]), threads)
    return Limits(2 * _CHAINS * target.current().lanes(4) * rounds * threads / arithmetic, 2 * source.nbytes / copying)


def _traces(text: str, seconds: float) -> list[list[tracing.Span]]:
    compat.install()
    import graphjit

    name, sizes = workloads.parse(text)
    workload = workloads.WORKLOADS[name](**sizes)
    with graphjit.Graph().as_default():
        model = workloads.models_of(name, "graphjit").build(workload, "")
    model.step(*workload.inputs)
    traces: list[list[tracing.Span]] = []
    end = time.perf_counter() + seconds
    while len(traces) < 3 or time.perf_counter() < end:
        model.step(*workload.inputs)  # reading a trace takes long enough for threads to fall asleep
        with tracing.recording() as spans:
            model.step(*workload.inputs)
        traces.append(spans)
    return traces


def _work(step: Any) -> str:
    if not isinstance(step, Launch):
        return "host call"
    if not isinstance(product := step.kernel.head, Product):
        return "×".join(str(axis.extent) for axis in step.kernel.outer) or "once"
    sizes = *[axis.extent for axis in step.kernel.outer], product.depth, product.columns
    return "product " + "×".join(map(str, sizes))


def profile(text: str, seconds: float) -> Table:
    """Launches of the same code share a row. Its time is the median, over the steps, of their sum."""
    traces, machine = _traces(text, seconds), limits(thread_count())
    codes = {span.step: str(getattr(span.step, "kernel", span.step)) for spans in traces for span in spans}
    times: dict[str, list[int]] = {code: [0] * len(traces) for code in codes.values()}
    last: dict[str, list[tracing.Span]] = {}
    for number, spans in enumerate(traces):
        for span in spans:
            times[codes[span.step]][number] += span.end - span.start
    for span in traces[-1]:
        last.setdefault(codes[span.step], []).append(span)
    medians = {code: max(statistics.median(times[code]), 1) / 1e9 for code in last}
    total = sum(medians.values())
    table = Table(
        *(Column(title, justify="right") for title in ("Time", "Share", "Launches", "GFLOP/s", "GB/s")),
        "Rows",
        Column("Ops", overflow="ellipsis", no_wrap=True, max_width=70),
        title=f"{text}: {duration(total)} in {len(traces[-1])} launches",
        caption=f"Measured limits: {machine.flops / 1e9:.0f} GFLOP/s; {machine.bytes / 1e9:.0f} GB/s from main memory",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for code in sorted(last, key=lambda code: -medians[code]):
        spans, spent = last[code], medians[code]
        flops, traffic = sum(span.flops for span in spans), sum(span.bytes for span in spans)
        table.add_row(
            duration(spent),
            f"{spent / total:.0%}",
            str(len(spans)),
            f"{flops / spent / 1e9:.1f}" if flops else "",
            f"{traffic / spent / 1e9:.1f}",
            _work(spans[0].step),
            " ".join(dict.fromkeys(op.type for op in spans[0].ops)),
        )
    return table
