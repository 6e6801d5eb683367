"""`python -m graphjit.bench.checkpoint`: what saving and restoring cost, next to a plain write and read of the bytes.

Each time is the best of several rounds that take turns. Memory is measured in a round of its own, since tracing slows
Python. No file is synced, so all of them are written to and read from the page cache.
"""

from __future__ import annotations

import argparse
import math
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import graphjit as tf

MB = 1_000_000


def _seconds(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    result = action()
    elapsed = time.perf_counter() - start
    del result  # only now: the plain read is not charged for freeing what it read
    return elapsed


def _peak_bytes(action: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure(folder: Path, megabytes: int, count: int, rounds: int) -> list[tuple[str, float, float, int]]:
    """For each task: its name, its seconds, those of its plain counterpart, and its peak of memory in bytes."""
    values = np.random.default_rng(0).random((count, megabytes * MB // 4 // count), np.float32)
    prefix, plain = folder / "model", folder / "plain"
    with tf.Graph().as_default(), tf.Session() as session:
        variables = [tf.Variable(tf.zeros(values.shape[1:])) for _ in values]
        saver = tf.train.Saver()
        for variable, value in zip(variables, values):
            variable.load(value)

        def restore_afresh() -> tf.Session:
            fresh = tf.Session()
            saver.restore(fresh, prefix)
            return fresh

        def write() -> None:
            with plain.open("wb") as file:
                file.write(values.data)

        def read() -> np.ndarray:
            return np.fromfile(plain, np.uint8)  # into huge pages where the system has them, so it beats file.read()

        tasks: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
            "save to a new name": (lambda: saver.save(session, prefix), write),
            "save over the old one": (lambda: saver.save(session, prefix), write),
            "restore": (lambda: saver.restore(session, prefix), read),
            "restore in a new session": (restore_afresh, read),
        }
        best = {name: [math.inf, math.inf] for name in tasks}
        for _ in range(rounds):
            for path in folder.iterdir():
                path.unlink()
            for name, actions in tasks.items():
                best[name] = [min(earlier, _seconds(action)) for earlier, action in zip(best[name], actions)]
        peaks = {name: _peak_bytes(action) for name, (action, _) in tasks.items()}
        peaks["restore in a new session"] -= values.nbytes  # its own variables
        with restore_afresh() as fresh:
            if not all(np.array_equal(fresh.run(variable), value) for variable, value in zip(variables, values)):
                raise RuntimeError("the restored values differ from the saved ones")
    return [(name, best[name][0], best[name][1], peaks[name]) for name in tasks]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m graphjit.bench.checkpoint", description="Times Saver.")
    parser.add_argument("--megabytes", type=int, default=1000, help="the variables' size in all (default: 1000)")
    parser.add_argument("--variables", type=int, default=16, help="how many share it (default: 16)")
    parser.add_argument("--rounds", type=int, default=3, help="how often each task is timed (default: 3)")
    parser.add_argument("--folder", type=Path, help="a folder on the disk to measure (default: the temporary one)")
    given = parser.parse_args(arguments)
    if min(given.megabytes, given.variables, given.rounds) < 1:
        parser.error("--megabytes, --variables and --rounds must be positive")
    if given.folder is not None and not given.folder.is_dir():
        parser.error(f"{given.folder} is not a folder")
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        rows = measure(Path(folder), given.megabytes, given.variables, given.rounds)
    print(f"{given.megabytes} MB in {given.variables} variables; the peak is the memory beyond them")
    print(f"{'':26}{'Saver':>9}{'plain':>10}{'ratio':>8}{'peak':>12}")
    for name, seconds, plain, peak in rows:
        print(f"{name:26}{seconds:7.3f} s{plain:8.3f} s{seconds / plain:7.2f}x{peak / MB:9.1f} MB")


if __name__ == "__main__":
    main()
