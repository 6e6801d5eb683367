"""`python -m tests.compiler.long_run`: the random-graph test on many seeds, in processes that are free to crash."""

import argparse
import os
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor

BATCH = 250
WIDTHS = ["", "", "", "", "", "128", "256", "512"]  # GRAPHJIT_VECTOR_BITS, by seed


def work(first, end):
    from tests.compiler import random_graphs

    for seed in range(first, end):
        print(seed, flush=True)
        os.environ["GRAPHJIT_VECTOR_BITS"] = WIDTHS[seed // BATCH % len(WIDTHS)]
        try:
            random_graphs.check(seed)
        except Exception:
            traceback.print_exc()
            sys.exit(1)


def failures(first, end):
    found = []
    while first < end:
        command = [sys.executable, "-m", __spec__.name, "--worker", "--first", str(first), "--graphs", str(end - first)]
        ended = subprocess.run(command, capture_output=True, text=True)
        if not ended.returncode:
            break
        found.append(int((ended.stdout.split() or [first])[-1]))
        print(f"seed {found[-1]} failed with code {ended.returncode}\n{ended.stderr[-2000:]}", flush=True)
        first = found[-1] + 1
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
        failed = [seed for batch in batches for seed in batch]
    print(f"{given.graphs - len(failed)} of {given.graphs} graphs agree; failed seeds: {failed}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
