"""`python -m graphjit.bench.programs`: the time that scripts spend in their Sessions, here and under TensorFlow.

Each script runs in its own folder: once to fill the kernel cache, and then once under each library.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from graphjit.bench.contenders import time_once


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m graphjit.bench.programs", description="Times Session.run.")
    parser.add_argument("scripts", nargs="+", type=Path, metavar="SCRIPT")
    parser.add_argument("--tensorflow", required=True, metavar="PYTHON", help="an interpreter that has TensorFlow 1.x")
    parser.add_argument("--calls", type=int, default=200, help="stop a script after that many runs (default: 200)")
    given = parser.parse_args(arguments)
    if given.calls < 1:
        parser.error("--calls must be positive")

    ratios: dict[str, list[float]] = {"in Session.run": [], "with opening the Sessions": []}
    print(f"{'graphjit':>10}{'TensorFlow':>12}{'ratio':>9}{'calls':>7}")
    with tempfile.TemporaryDirectory() as cache:
        for script in given.scripts:
            request = {"script": str(script.resolve()), "calls": given.calls}
            try:
                _, own, peer = (time_once(python, cache, **request) for python in (None, None, given.tensorflow))
            except ChildProcessError as error:
                print(f"{'failed':>10}  {script}: {error}")
                continue
            if not own["calls"]:
                print(f"{'no runs':>10}  {script}")
                continue
            ratio = peer["running"] / own["running"]
            ratios["in Session.run"].append(ratio)
            whole = (peer["running"] + peer["opening"]) / (own["running"] + own["opening"])
            ratios["with opening the Sessions"].append(whole)
            times = f"{own['running']:8.3f} s{peer['running']:10.3f} s"
            print(f"{times}{ratio:8.2f}×{own['calls']:7}  {script}", flush=True)
    for name, found in ratios.items():
        if found:
            faster = sum(ratio > 1 for ratio in found)
            print(f"Time {name}: lower for {faster} of {len(found)}, by a median of {statistics.median(found):.2f}×")


if __name__ == "__main__":
    main()
