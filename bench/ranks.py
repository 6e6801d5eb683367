"""`graphjit-bench --ranks N`: data-parallel steps, with the same batch on each rank, beside one such rank alone.

The command starts mpiexec on this module. Rounds of all ranks take turns with rounds of rank 0 alone, while the others
sleep, so that both see the same machine.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Column, Table

from graphjit.bench import workloads
from graphjit.bench.models import Model
from graphjit.bench.report import Row, duration
from graphjit.distributed import job

_MARK = "graphjit-bench: "


def _seconds(model: Model, inputs: Sequence[Any], steps: int) -> float:
    model.reset()
    model.step(*inputs)  # which also brings the ranks into step
    start = time.perf_counter()
    for _ in range(steps):
        model.step(*inputs)
    return (time.perf_counter() - start) / steps


def _measure(text: str, rounds: int, round_seconds: float) -> Row:
    import graphjit
    from graphjit import horovod
    from graphjit.compiler.ir.nodes import Node, is_asynchronous
    from graphjit.runtime import tracing
    from graphjit.runtime.session import thread_count

    graphjit.compat.install()
    horovod.init()
    from graphjit.bench.models import tensorflow

    name, sizes = workloads.parse(text)
    workload, models = workloads.WORKLOADS[name](**sizes), []
    for variant in ("", "horovod"):
        with graphjit.Graph().as_default():
            models.append(tensorflow.build(workload, variant))
    (alone, together), inputs = models, workload.inputs
    steps = horovod.broadcast_object(max(round(round_seconds / _seconds(together, inputs, 3)), 1))
    times, shares = [], []
    for _ in range(rounds):
        single = _seconds(alone, inputs, steps) if horovod.rank() == 0 else 0
        times.append(
            (horovod.broadcast_object(single), max(horovod.allgather_object(_seconds(together, inputs, steps))))
        )
        for _ in range(min(steps, 5)):
            with tracing.recording() as spans:
                together.step(*inputs)
            talking = sum(x.end - x.start for x in spans if isinstance(x.step, Node) and is_asynchronous(x.step))
            shares.append(talking / max(max(x.end for x in spans) - min(x.start for x in spans), 1))
    return {
        "workload": text,
        "ranks": horovod.size(),
        "threads": thread_count(),
        "gradient_bytes": sum(weight.nbytes for weight in workload.weights),
        "alone_seconds": statistics.median(single for single, _ in times),
        "step_seconds": statistics.median(joint for _, joint in times),
        "communication_share": statistics.mean(horovod.allgather_object(statistics.median(shares))),
        "throughput": statistics.median(horovod.size() * single / joint for single, joint in times),
    }


def measure(chosen: Sequence[str], ranks: int, rounds: int, round_seconds: float, timeout: float) -> list[Row]:
    """A process that a launcher has started is itself one of the ranks; all but the first then get no rows."""
    if job.launched_ranks():
        job.join()
        if job.current().size != ranks:
            raise ChildProcessError(f"--ranks is {ranks}, but {job.current().size} were launched")
        rows = [_measure(text, rounds, round_seconds) for text in chosen]
        return rows * (job.current().rank == 0)
    launcher = shutil.which("mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    if launcher is None:
        raise ChildProcessError('--ranks needs mpiexec, which the mpi extra has: pip install "graphjit[mpi]"')
    request = json.dumps([chosen, ranks, rounds, round_seconds, timeout])
    command = [launcher, "-n", str(ranks), sys.executable, "-m", "graphjit.bench.ranks", request]
    environment = os.environ | {"MPIEXEC_TIMEOUT": str(int(timeout * len(chosen)) + 1)}
    ended = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    answers = [line.removeprefix(_MARK) for line in ended.stdout.splitlines() if line.startswith(_MARK)]
    if ended.returncode or not answers:
        raise ChildProcessError(f"mpiexec ended with code {ended.returncode}\n{ended.stdout}")
    return json.loads(answers[0])


def table(rows: Sequence[Row]) -> Table:
    titles = "Ranks", "Threads each", "Gradients", "One rank", "Step", "Communicating", "Examples/s vs one rank"
    result = Table("Workload", *(Column(x, justify="right") for x in titles), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        counts = str(row["ranks"]), str(row["threads"]), f"{row['gradient_bytes'] / 1e6:.3g} MB"
        times = duration(row["alone_seconds"]), duration(row["step_seconds"])
        result.add_row(
            row["workload"], *counts, *times, f"{row['communication_share']:.1%}", f"{row['throughput']:.2f}×"
        )
    return result


if __name__ == "__main__":
    if not job.launched_ranks():
        sys.exit("mpiexec did not say which rank this is")
    if measured := measure(*json.loads(sys.argv[1])):
        print(_MARK + json.dumps(measured))
