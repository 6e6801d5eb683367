"""Reads the arguments, shares out the time, and rewrites the report after each job."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from graphjit.bench.arguments import interpreter, positive
from graphjit.bench.contenders import GPU_LIBRARIES, Effort
from graphjit.bench.gpu import checks, document, jobs
from graphjit.bench.gpu.jobs import Job, Outcome
from graphjit.bench.gpu.programs import PROGRAMS

# The benchmark's workloads, with sizes that a simulated GPU can manage.
_SMALL = {
    "tiny": "",
    "mlp": "batch=4,features=6,hidden=8,classes=3",
    "cnn": "batch=2,side=4,window=3,channels=2,hidden=4",
    "lstm": "batch=2,steps=2,features=3,hidden=2",
    "pinn": "points=5,hidden=3,layers=2",
    "chain": "rows=3,columns=8",
    "dynamic_rnn": "batch=2,steps=2,features=3,hidden=2",
    "transformer": "batch=1,length=3,heads=2,width=4",
    "dataset": "batch=4,batches=3,features=6,classes=3",
    "matmul": "rows=2,depth=8,columns=8",
}
_TRAINED = ("tiny", "mlp", "cnn", "lstm", "pinn", "dynamic_rnn", "transformer", "dataset")
_TIMED = ("tiny", "mlp", "lstm", "pinn", "chain", "cnn", "matmul")
# The share of the time by which each section must end. What one leaves goes to the next.
_ENDS = {document.DEVICE: 0.3, "Primitives": 0.3, "Training": 0.55, document.TIMINGS: 1.0}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphjit-bench gpu",
        description="Checks the GPU's results against the CPU's, times it beside PyTorch and JAX, and writes a report.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="run only the jobs whose names start with one of these")
    add("--report", type=Path, default=Path("gpu-report.md"), metavar="FILE", help="default: %(default)s")
    add("--minutes", type=positive(float), default=9, metavar="M", help="the most it may take (default: %(default)s)")
    add("--peer-python", type=interpreter(GPU_LIBRARIES), action="append", default=[], metavar="NAME=PATH",
        help="take jax or torch from another Python; may be repeated")  # fmt: skip
    add("--device", choices=("cuda", "cudasim"), default="cuda", help="cudasim rehearses it, with small sizes")
    add("--small", action="store_true", help="use the simulator's small sizes")
    return parser


def _sections(options: argparse.Namespace) -> dict[str, list[Job]]:
    device, is_small = options.device, options.small or options.device == "cudasim"
    sized = {name: f"{name}:{sizes}".rstrip(":") if is_small else name for name, sizes in _SMALL.items()}
    pythons = dict.fromkeys(GPU_LIBRARIES, sys.executable) | dict(options.peer_python) if device == "cuda" else {}
    effort = Effort(1, 0.01, 90) if is_small else Effort(5, 0.2, 90)
    primitives = [Job(name, partial(checks.primitive, name, device, 9 if is_small else 1001), 45) for name in PROGRAMS]
    primitives += [Job(check.__name__, partial(check, device), 45) for check in (checks.recovery, checks.threads)]
    sections = {
        "Primitives": primitives,
        "Training": [Job(name, partial(checks.training, sized[name], device), 60) for name in _TRAINED],
        document.TIMINGS: [Job(x, partial(checks.timing, sized[x], device, pythons, effort), 180) for x in _TIMED],
    }
    starts = tuple(options.names or [""])
    return {section: [job for job in listed if job.name.startswith(starts)] for section, listed in sections.items()}


def main(arguments: Sequence[str]) -> int:
    """Returns 0 if every job passed, and 1 if one failed or found no time. A peer's failure is only reported."""
    parser, start = _parser(), time.monotonic()
    options = parser.parse_intermixed_args(arguments)
    sections = {section: listed for section, listed in _sections(options).items() if listed}
    names = [job.name for listed in sections.values() for job in listed]
    if unknown := [x for x in options.names if not any(name.startswith(x) for name in names)]:
        parser.error(f"no job's name starts with {unknown[0]!r}")
    try:
        options.report.open("a").close()
    except OSError as error:
        parser.error(str(error))
    sections = {document.DEVICE: [Job("finding the GPU", partial(checks.describe, options.device), 60)], **sections}
    machine = document.software()
    done: dict[str, list[Outcome]] = {document.DEVICE: []}

    def write(ending: str) -> None:
        options.report.write_text(document.text(done, machine, options.device == "cudasim", ending), encoding="utf-8")

    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for section, listed in sections.items():
                deadline = start + 60 * options.minutes * _ENDS[section] / _ENDS[list(sections)[-1]]
                for outcome in jobs.run(listed, deadline, Path(folder) / "log"):
                    done.setdefault(section, []).append(outcome)
                    print(f"{section}: {outcome.name}: {outcome.status} ({outcome.seconds:.1f} s)", flush=True)
                    write("The run has not finished.")
                if (first := done[document.DEVICE][0]).status != "ok":
                    print(first.detail.rpartition("\n")[2])
                    break
    except KeyboardInterrupt:
        write("The run was interrupted.")
        return 130
    write(f"The run took {time.monotonic() - start:.0f} s.")
    print(f"{document.summary(done)}. The report is in {options.report}")
    return 0 if all(outcome.status == "ok" for outcomes in done.values() for outcome in outcomes) else 1
