"""`python -m tests.compiler.long_run`: the random-graph test on many seeds, in processes that are free to crash."""

import argparse
import os
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import graphjit as tf
from tests.compiler import random_graphs

BATCH = 250
ILL_CONDITIONED = 3  # a worker's exit code
WIDTHS = ["", "", "", "", "", "128", "256", "512"]  # GRAPHJIT_VECTOR_BITS, by seed


def is_ill_conditioned(seed):
    """Whether float32 cannot decide: the interpreter's own rounding error is of the size of each difference.

    The same graph in float64 gives the true values, and its kernels must agree with the interpreter.
    """
    (dtype, *single), (_, *double) = random_graphs.results(seed), random_graphs.results(seed, np.float64)
    if dtype is not np.float32:
        return False
    actual, expected, true = map(tf.nest.flatten, (*single, double[1]))
    for number, (got, want, exact) in enumerate(zip(actual, expected, true, strict=True)):
        if getattr(want, "dtype", None) == np.float32 and np.shape(got) == want.shape:
            difference, error = (np.abs(want - x).max(initial=0) for x in (got, exact))
            actual[number] = want if difference <= 8 * error else got
    try:
        random_graphs.compare(seed, np.float32, actual, expected)
        random_graphs.compare(seed, np.float32, *double)
    except AssertionError:
        return False
    return True


def work(first, end):
    for seed in range(first, end):
        print(seed, flush=True)
        os.environ["GRAPHJIT_VECTOR_BITS"] = WIDTHS[seed // BATCH % len(WIDTHS)]
        try:
            random_graphs.check(seed)
        except Exception:
            traceback.print_exc()
            sys.exit(ILL_CONDITIONED if is_ill_conditioned(seed) else 1)


def failures(first, end):
    found = {}
    while first < end:
        command = [sys.executable, "-m", __spec__.name, "--worker", "--first", str(first), "--graphs", str(end - first)]
        ended = subprocess.run(command, capture_output=True, text=True)
        if not ended.returncode:
            break
        seed = int((ended.stdout.split() or [first])[-1])
        found[seed], first = ended.returncode, seed + 1
        if ended.returncode != ILL_CONDITIONED:
            print(f"seed {seed} failed with code {ended.returncode}\n{ended.stderr[-2000:]}", flush=True)
    print(f"up to seed {end}", flush=True)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--worker", action="store_true", help="check them in this process, up to the first failure")
    given = parser.parse_args()
    end = given.first + given.graphs
    if given.worker:
        return work(given.first, end)
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(given.jobs) as pool:
        os.environ.setdefault("GRAPHJIT_CACHE_DIR", cache)
        batches = pool.map(lambda first: failures(first, min(first + BATCH, end)), range(given.first, end, BATCH))
        codes = {seed: code for batch in batches for seed, code in batch.items()}
    undecided = [seed for seed, code in codes.items() if code == ILL_CONDITIONED]
    failed = [seed for seed in codes if seed not in undecided]
    print(f"{given.graphs - len(codes)} of {given.graphs} agree; ill-conditioned: {undecided}; failed: {failed}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
