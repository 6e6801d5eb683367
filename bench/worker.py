"""Measures one workload on one library, in a process of its own. It answers each line of JSON with its result so far.

graphjit's worker saves the numbers of its first steps. A peer's worker is timed only if it gets those numbers too.
"""

from __future__ import annotations

import importlib
import importlib.util
import itertools
import json
import os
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


def _numbers(model: Model, workload: Workload, first_result: Any) -> dict[str, np.ndarray]:
    results = [np.array(first_result)] + [np.array(model.step(*workload.inputs)) for _ in range(CHECKED_STEPS - 1)]
    numbers = {f"result of step {step}": result for step, result in enumerate(results, 1)}
    for index, (now, initial) in enumerate(zip(model.weights(), workload.weights)):
        numbers[f"movement of weight {index}"] = np.asarray(now) - initial
    return numbers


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
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _measure(request: dict[str, Any], result: dict[str, Any]) -> Iterator[None]:
    """Gets ready, and then times a round each time that it is resumed."""
    library = request["library"]
    if library == "graphjit":
        sys.path.insert(0, request["graphjit_folder"])
        importlib.import_module("graphjit.compat").install()
        importlib.import_module("graphjit.kernels.cpu.codegen")  # numba and LLVM, as importing JAX loads XLA
        if request["device"] == "cuda":
            gpus = importlib.import_module("graphjit.runtime.devices").local_devices()[1:]
            if not gpus:
                raise RuntimeError("CUDA_VISIBLE_DEVICES hides every GPU")
            result["gpu"] = gpus[0].description
    elif importlib.util.find_spec(library) is None:
        result["status"] = "not installed"
        return
    else:
        result["version"] = str(importlib.import_module(library).__version__)
    module = models_of(request["workload"], library)
    workload = WORKLOADS[request["workload"]](**request["sizes"])

    start = time.perf_counter()
    model = module.build(workload, request["variant"])
    if workload.rows and not model.reads_rows:
        _feed_in_turn(model, workload.rows, len(workload.inputs[0]))
    first_result = model.step(*workload.inputs)
    first_step_seconds = time.perf_counter() - start

    numbers = _numbers(model, workload, first_result)
    if library == "graphjit":
        if not all(np.isfinite(array).all() for array in numbers.values()):
            raise ArithmeticError("the first steps gave numbers that are not finite")
        with open(request["reference"], "wb") as file:
            np.savez(file, **numbers)  # type: ignore[arg-type]
    else:
        with np.load(request["reference"]) as reference:
            problem = disagreement(numbers, dict(reference))
        if problem:
            result.update(status="disagrees", detail=problem)
            return
    model.verify()
    steps = _steps_per_round(model, workload.inputs, request["round_seconds"])
    result.update(status="ok", first_step_seconds=first_step_seconds, steps_per_round=steps, rounds=[])
    result.update(peak_bytes=_peak_bytes(), kernels=model.count_kernels())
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
