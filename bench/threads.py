"""`python -m graphjit.bench.threads`: a step on one thread and on several, on a quiet machine and on a crowded one."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphjit.bench import workloads
from graphjit.bench.contenders import GRAPHJIT, Effort, measure
from graphjit.bench.report import duration
from graphjit.kernels import system

_DEFAULT = ["tiny", "softmax:batch=16", "mlp:batch=8,hidden=32", "mlp", "cnn", "lstm", "pinn"]
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100000))"


@contextlib.contextmanager
def _busy(cores: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(cores):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN])).kill)
        yield


def _step_seconds(text: str, threads: int, effort: Effort) -> list[float]:
    both = [dataclasses.replace(GRAPHJIT, settings=(("GRAPHJIT_THREADS", str(count)),)) for count in (1, threads)]
    with tempfile.TemporaryDirectory() as folder:
        results = measure(both, *workloads.parse(text), Path(folder) / "reference.npz", effort)
    for result in results:
        if result["status"] != "ok":
            sys.exit(f"{text}: {result['detail']}")
    return [result["step_seconds"] for result in results]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m graphjit.bench.threads", description="Times threads.")
    parser.add_argument("workloads", nargs="*", default=_DEFAULT, metavar="WORKLOAD")
    parser.add_argument("--threads", type=int, default=system.usable_cores(), help="(default: the usable cores)")
    parser.add_argument("--rounds", type=int, default=9, help="of a tenth of a second each (default: 9)")
    given = parser.parse_args(arguments)
    if min(given.threads, given.rounds) < 1:
        parser.error("--threads and --rounds must be positive")
    try:
        for text in given.workloads:
            workloads.parse(text)
    except ValueError as error:
        parser.error(str(error))
    effort = Effort(given.rounds, 0.1, 600)
    print(f"{'':24}{'1 thread':>12}{f'{given.threads} threads':>12}{'gain':>8}{'gain with every core busy':>28}")
    for text in given.workloads:
        one, several = _step_seconds(text, given.threads, effort)
        with _busy(system.usable_cores()):
            crowded = _step_seconds(text, given.threads, effort)
        gains = f"{one / several:7.2f}×{crowded[0] / crowded[1]:27.2f}×"
        print(f"{text:24}{duration(one):>12}{duration(several):>12}{gains}", flush=True)


if __name__ == "__main__":
    main()
