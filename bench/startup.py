"""`python -m graphjit.bench.startup`: the first step from a warm cache, and how compiling grows with depth."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from collections.abc import Sequence

from graphjit.bench.contenders import time_once


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m graphjit.bench.startup", description="Times first steps.")
    parser.add_argument("--tensorflow", metavar="PYTHON", help="an interpreter that has TensorFlow, to compare with")
    parser.add_argument("--layers", type=int, default=10, help="of the shallower network (default: 10)")
    parser.add_argument("--launches", type=int, default=5, help="each figure is their median (default: 5)")
    given = parser.parse_args(arguments)
    if min(given.layers, given.launches) < 1:
        parser.error("--layers and --launches must be positive")

    pythons = {"graphjit": None, **({"TensorFlow": given.tensorflow} if given.tensorflow else {})}
    with tempfile.TemporaryDirectory() as cache:
        launches = [
            [sum(time_once(python, cache, workload="mlp", with_compiler=False).values()) for python in pythons.values()]
            for _ in range(given.launches + 1)
        ]
    warm = [statistics.median(times) for times in zip(*launches[1:])]
    for name, seconds in zip(pythons, warm):
        print(f"{name}: import and the first step of mlp, warm: {seconds:.2f} s, {seconds / warm[-1]:.2f}×")

    def cold(layers: int) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return time_once(None, cache, workload=f"mlp:hidden=128,layers={layers}", with_compiler=True)["first_step"]

    depths = given.layers, 10 * given.layers
    times = [statistics.median(x) for x in zip(*[[cold(layers) for layers in depths] for _ in range(given.launches)])]
    for layers, seconds in zip(depths, times):
        print(f"graphjit: the first step of {layers} layers, empty cache: {seconds:.2f} s, {seconds / times[0]:.2f}×")


if __name__ == "__main__":
    try:
        main()
    except ChildProcessError as error:
        sys.exit(str(error))
