"""Measures one workload on one library, in a process of its own. It answers each line of JSON with its result so far.

graphjit's worker saves the numbers of its first steps. A peer's worker is timed only if it gets those numbers too.
So is a "warm" one: graphjit again, with the cache that the first left behind, for its first steps alone.
"""

from __future__ import annotations

import importlib
import importlib.util
import itertools
import json
import os
import re
import statistics
import sys
import time
import traceback
from typing import Any, Iterator

import numpy as np

from .models import Model
from .workloads import WORKLOADS, Workload, models_of

CHECKED_STEPS = 3
# Relative errors, in the Euclidean norm. The weights' is wider because Adam divides by the gradient's magnitude, which
# magnifies rounding wherever a gradient is nearly zero.
RESULT_TOLERANCE = 1e-3
MOVEMENT_TOLERANCE = 1e-2


def _feed_in_turn(model: Model, rows: list[np.ndarray], size: int) -> None:
    """Makes each step take the next batch. They are sliced beforehand, so that the steps pay nothing for it."""
    step, batches = model.step, itertools.cycle([[x[k : k + size] for x in rows] for k in range(0, len(rows[0]), size)])
    model.step = lambda *_: step(*next(batches))


def _results(model: Model, workload: Workload, first_result: Any) -> dict[str, np.ndarray]:
    results = [np.array(first_result)] + [np.array(model.step(*workload.inputs)) for _ in range(CHECKED_STEPS - 1)]
    return {f"result of step {step}": result for step, result in enumerate(results, 1)}


def _movements(model: Model, workload: Workload) -> dict[str, np.ndarray]:
    numbered = enumerate(zip(model.weights(), workload.weights))
    moved = {f"weight {index}": np.asarray(now) - initial for index, (now, initial) in numbered}
    return {f"movement of {name}": movement for name, movement in {**moved, **model.movements()}.items()}


def disagreement(numbers: dict[str, np.ndarray], reference: dict[str, np.ndarray]) -> str | None:
    for name, expected in reference.items():
        if name not in numbers or numbers[name].shape != expected.shape:
            return f"the {name} does not have the shape {expected.shape}"
        error, size = (np.linalg.norm(np.ravel(x).astype(float)) for x in (numbers[name] - expected, expected))
        if not error <= size * (RESULT_TOLERANCE if name.startswith("result") else MOVEMENT_TOLERANCE):
            return f"the {name} is off by {error:.3g}, in a norm of {size:.3g}"
    return None


def _seconds_per_step(model: Model, inputs: list[np.ndarray], steps: int) -> float:
    # From the initial state, since a long run on one batch ends in denormal numbers, which slow some libraries.
    model.reset()
    step, start = model.step, time.perf_counter()
    for _ in itertools.repeat(None, steps):
        step(*inputs)
    return (time.perf_counter() - start) / max(steps, 1)


def _steps_per_round(model: Model, inputs: list[np.ndarray], round_seconds: float) -> int:
    steps = 1
    while True:
        estimate = _seconds_per_step(model, inputs, steps)
        if estimate * steps >= round_seconds / 2:
            return max(1, round(round_seconds / estimate))
        steps *= 2


def _peak_bytes() -> int | None:
    """The most resident memory that the process has had."""
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # where getrusage also counts the parent's memory from before the exec
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM:"))
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _load_graphjit(request: dict[str, Any], result: dict[str, Any]) -> None:
    sys.path.insert(0, request["graphjit_folder"])
    importlib.import_module("graphjit.compat").install()
    if not request["warm"]:
        importlib.import_module("graphjit.kernels.cpu.codegen")  # numba and LLVM, as importing JAX loads XLA
    if request["device"] == "cuda":
        gpus = importlib.import_module("graphjit.runtime.devices").local_devices()[1:]
        if not gpus:
            raise RuntimeError("CUDA_VISIBLE_DEVICES hides every GPU")
        result["gpu"] = gpus[0].description


def _measure(request: dict[str, Any], result: dict[str, Any]) -> Iterator[None]:
    """Gets ready, and then times a round each time that it is resumed."""
    library = request["library"]
    if library == "graphjit":
        _load_graphjit(request, result)
    elif importlib.util.find_spec(library) is None:
        result["status"] = "not installed"
        return
    module = models_of(request["workload"], library)
    if library != "graphjit":
        result["version"] = re.split("[-+]", sys.modules[library].__version__)[0]
    workload = WORKLOADS[request["workload"]](**request["sizes"])
    workload.frozen_graph = request["frozen_graph"]

    start = time.perf_counter()
    model = module.build(workload, request["variant"])
    if workload.rows and not model.reads_rows:
        _feed_in_turn(model, workload.rows, len(workload.inputs[0]))
    built = time.perf_counter()
    first_result = model.step(*workload.inputs)
    end = time.perf_counter()

    numbers = _results(model, workload, first_result)
    peak_bytes = _peak_bytes()  # before the check copies the weights
    numbers.update(_movements(model, workload))
    if library == "graphjit" and not request["warm"]:
        if not all(np.isfinite(array).all() for array in numbers.values()):
            raise ArithmeticError("the first steps gave numbers that are not finite")
        with open(request["reference"], "wb") as file:
            np.savez(file, **numbers)  # type: ignore[arg-type]
        if workload.frozen_graph:
            model.freeze()
    else:
        with np.load(request["reference"]) as reference:
            problem = disagreement(numbers, dict(reference))
        if problem:
            result.update(status="disagrees", detail=problem)
            return
    model.verify()
    result.update(status="ok", first_step_seconds=end - start, first_run_seconds=end - built, peak_bytes=peak_bytes)
    if request["warm"]:
        return
    steps = _steps_per_round(model, workload.inputs, request["round_seconds"])
    result.update(steps_per_round=steps, rounds=[], kernels=model.count_kernels(), weight_bytes=model.weight_bytes)
    while True:
        yield
        _seconds_per_step(model, workload.inputs, steps // 4)  # wakes the threads and fills the caches
        result["rounds"].append(_seconds_per_step(model, workload.inputs, steps))
        result["step_seconds"] = statistics.median(result["rounds"])


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    result: dict[str, Any] = {}
    turns = _measure(json.loads(sys.stdin.readline()), result)
    while True:
        try:
            next(turns, None)
        except Exception as error:
            summary = f"{type(error).__name__}: {error}".splitlines()[0]
            result = {"version": result.get("version", ""), "status": "failed", "detail": summary}
            result["traceback"] = traceback.format_exc()
        print(json.dumps(result), file=answers, flush=True)
        if not sys.stdin.readline():
            return
