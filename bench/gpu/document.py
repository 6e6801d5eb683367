"""The report, in Markdown."""

from __future__ import annotations

import collections
import importlib.metadata
import os
import platform
import subprocess
from collections.abc import Iterable, Iterator, Sequence

from graphjit.bench import report
from graphjit.bench.gpu.jobs import Outcome
from graphjit.kernels import system

DEVICE, TIMINGS = "Device", "Timings"
_PACKAGES = ("graphjit", "numpy", "numba", "llvmlite", "cuda-", "nvidia-", "torch", "triton", "jax")
_VARIABLES = ("GRAPHJIT_", "CUDA_", "CUBLAS_", "NVIDIA_", "LD_LIBRARY_PATH")
_QUERY = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total,memory.used,compute_mode", "--format=csv"]


def software() -> str:
    installed = {(x.name or "", x.version) for x in importlib.metadata.distributions()}
    try:
        ended = subprocess.run(_QUERY, capture_output=True, text=True, errors="replace", timeout=15)
        gpus = (ended.stdout + ended.stderr).strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        gpus = f"nvidia-smi: {error}"
    return "\n".join(
        [
            f"{platform.platform()}, {system.usable_cores()} cores, Python {platform.python_version()}",
            gpus,
            *sorted(f"{name} {version}" for name, version in installed if name.lower().startswith(_PACKAGES)),
            *sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith(_VARIABLES)),
        ]
    )


def summary(sections: dict[str, list[Outcome]]) -> str:
    counts = collections.Counter(outcome.status for outcomes in sections.values() for outcome in outcomes)
    return ", ".join(f"{count} {status}" for status, count in counts.items())


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))


def _status(outcome: Outcome) -> str:
    return f"not run: {outcome.detail}" if outcome.status == "not run" else outcome.status


def _timings(outcomes: list[Outcome], is_simulated: bool) -> Iterator[list[str]]:
    for outcome in outcomes:
        if outcome.status != "ok":
            yield [outcome.name, "graphjit", _status(outcome), "", "", ""]
        for row in outcome.value or ():
            figures = ["", "", ""]
            if row["status"] == "ok" and not is_simulated:
                step, own = row["step_seconds"], outcome.value[0]["step_seconds"]
                figures = [f"{row['first_step_seconds']:.1f} s", report.duration(step), f"{step / own:.2f}×"]
            yield [outcome.name, report.title(row), row["status"], *figures]


def _failures(sections: dict[str, list[Outcome]]) -> Iterator[tuple[str, str]]:
    for section, outcomes in sections.items():
        yield from ((f"{section}: {x.name} {x.status}", x.detail) for x in outcomes if x.is_failure)
    for row in (row for outcome in sections.get(TIMINGS, ()) for row in outcome.value or ()):
        if "detail" in row:
            yield f"{TIMINGS}: {row['workload']} on {report.title(row)}", row.get("traceback", row["detail"])


def text(sections: dict[str, list[Outcome]], machine: str, is_simulated: bool, ending: str) -> str:
    found = next((outcome.value for outcome in sections[DEVICE]), None)
    parts = ["# graphjit on a GPU", f"{summary(sections)}. {ending}", found or "No GPU could be used."]
    parts += ["**This is a rehearsal in the simulator. No GPU ran, so no step time is given.**"] * is_simulated
    for section, outcomes in sections.items():
        if section == TIMINGS:
            titles = ["Workload", "Library", "Result", "First step", "Step", "Step / graphjit's"]
            parts += [f"## {section}", _table(titles, _timings(outcomes, is_simulated))]
        elif section != DEVICE:
            rows = ([x.name, _status(x), f"{x.seconds:.1f}"] for x in outcomes)
            parts += [f"## {section}", _table(["Check", "Result", "Seconds, with compiling"], rows)]
    if failures := list(_failures(sections)):
        parts += ["## Failures", *[f"### {title}\n\n````\n{detail}\n````" for title, detail in failures]]
    return "\n\n".join([*parts, "## Machine", f"````\n{machine}\n````"]) + "\n"
