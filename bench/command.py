"""`graphjit-bench`: reads the arguments, measures each workload on each contender in turn, and prints a table."""

from __future__ import annotations

import argparse
import dataclasses
import json
import math
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from graphjit.bench import workloads
from graphjit.bench.contenders import GPU_LIBRARIES, GRAPHJIT, PEERS, Contender, Effort, measure
from graphjit.kernels import system

Row = dict[str, Any]
LIBRARIES = tuple(dict.fromkeys(peer.library for peer in PEERS))


def _positive(kind: type) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return kind(text)

    return positive_number


def _interpreter(text: str) -> tuple[str, str]:
    library, _, path = text.partition("=")
    if library not in LIBRARIES or not path:
        raise argparse.ArgumentTypeError(f"expected NAME=PATH, where NAME is one of {', '.join(LIBRARIES)}")
    if (found := shutil.which(os.path.expanduser(path))) is None:
        raise argparse.ArgumentTypeError(f"{path} is not a program")
    return library, os.path.abspath(found)  # following the link would leave its virtual environment


def _parser() -> argparse.ArgumentParser:
    lines = ["workloads, with their default sizes:"]
    for name, make in workloads.WORKLOADS.items():
        sizes = ",".join(f"{size}={value}" for size, value in workloads.default_sizes(name).items())
        lines += [f"  {name}:{sizes}".rstrip(":"), f"      {make.__doc__}"]
    parser = argparse.ArgumentParser(
        prog="graphjit-bench",
        description="Times the first step and the steady step of TensorFlow 1.x programs.",
        epilog="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="a name, or a name with sizes: mlp:batch=64 (default: all)")
    add("--peers", action="store_true", help="add those of TensorFlow, JAX, PyTorch and PyTensor that are installed")
    add(
        "--peer-python",
        type=_interpreter,
        action="append",
        default=[],
        metavar="NAME=PATH",
        help=f"add a peer ({', '.join(LIBRARIES)}) that another Python has; may be repeated",
    )
    add("--device", choices=("cpu", "cuda"), default="cpu", help="with cuda, the peers are JAX and PyTorch")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    add("--rounds", type=_positive(int), default=7, metavar="N", help="timed rounds (default: %(default)s)")
    add("--round-seconds", type=_positive(float), default=0.2, metavar="S", help="per round (default: %(default)s)")
    add("--timeout", type=_positive(float), default=600, metavar="S", help="per process (default: %(default)s)")
    return parser


def _chosen_peers(with_installed: bool, interpreters: list[tuple[str, str]], device: str) -> list[Contender]:
    chosen = []
    for library in LIBRARIES if device == "cpu" else GPU_LIBRARIES:
        named = [python for name, python in interpreters if name == library]
        for python in named or ([sys.executable] if with_installed else []):
            chosen += [dataclasses.replace(peer, python=python) for peer in PEERS if peer.library == library]
    return chosen


def _rows(text: str, peers: list[Contender], device: str, effort: Effort, console: Console) -> Iterator[Row]:
    name, sizes = workloads.parse(text)
    with tempfile.TemporaryDirectory() as folder:
        reference = Path(folder) / "reference.npz"
        for contender in (GRAPHJIT, *peers):
            if contender is GRAPHJIT or reference.exists():
                with console.status(f"{text} on {contender.label}", refresh_per_second=1):  # rarely: it shares the CPU
                    result = measure(dataclasses.replace(contender, device=device), name, sizes, reference, effort)
            else:
                result = {"status": "not run", "detail": "graphjit gave no numbers to check against"}
            who = {"contender": contender.label, "python": contender.python, "device": device}
            yield {"workload": text, "sizes": sizes, **who, **result}


def _title(row: Row) -> str:
    return f"{row['contender']} {row.get('version', '')}".strip()


def _table(groups: list[list[Row]]) -> Table:
    has_peers = len(groups[0]) > 1
    titles = ["First step", "Step", "Kernels"] + ["vs graphjit"] * has_peers
    figures = (Column(title, justify="right") for title in titles)
    table = Table(Column("Workload", overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for rows in groups:
        own = rows[0].get("step_seconds")
        best = min((row["step_seconds"] for row in rows if row["status"] == "ok"), default=None)
        if has_peers:
            table.add_row(rows[0]["workload"])
        for row in rows:
            name = f"  {_title(row)}" if has_peers else row["workload"]
            if row["status"] == "ok":
                step = row["step_seconds"]
                table.add_row(
                    name,
                    f"{row['first_step_seconds']:.2f} s",
                    f"{step * 1e6:,.{1 if step < 1e-4 else 0}f} µs",
                    "" if row["kernels"] is None else str(row["kernels"]),
                    *([f"{step / own:.2f}×"] if own and row is not rows[0] else []),
                    style="bold" if step == best and has_peers else None,
                )
            elif row["status"] != "not installed":
                table.add_row(name, "", row["status"], style="red")
    return table


def _notes(rows: list[Row]) -> Iterator[str]:
    yield from {f"GPU {row['gpu']}" for row in rows if "gpu" in row}
    for row in rows:
        if "detail" in row:
            yield f"{row['workload']} on {_title(row)}: {row['detail']}"
    if absent := dict.fromkeys(row["contender"] for row in rows if row["status"] == "not installed"):
        yield f"Not installed: {', '.join(absent)}"


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 1 if graphjit failed on a workload. A peer's failure is only reported."""
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    chosen = options.workloads or list(workloads.WORKLOADS)
    try:
        for text in chosen:
            workloads.parse(text)
        if options.device == "cuda" and any(name not in GPU_LIBRARIES for name, _ in options.peer_python):
            raise ValueError(f"with --device cuda, the peers are {' and '.join(GPU_LIBRARIES)}")
        if options.json:
            options.json.open("a").close()  # better to fail now than after the measurements
    except (ValueError, OSError) as error:
        parser.error(str(error))

    peers = _chosen_peers(options.peers, options.peer_python, options.device)
    effort = Effort(options.rounds, options.round_seconds, options.timeout)
    try:
        groups = [list(_rows(text, peers, options.device, effort, Console(stderr=True))) for text in chosen]
    except KeyboardInterrupt:
        return 130
    rows = [row for group in groups for row in group]

    console = Console(markup=False, highlight=False)
    console.print(_table(groups))
    for note in _notes(rows):
        console.print(note)
    if options.json:
        machine = {"platform": platform.platform(), "cores": system.usable_cores(), "python": platform.python_version()}
        options.json.write_text(json.dumps({"machine": machine, "results": rows}, indent=2) + "\n")
    return 0 if all(group[0]["status"] == "ok" for group in groups) else 1
