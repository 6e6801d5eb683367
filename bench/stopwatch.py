"""Times something that happens once in a process. It takes a request as JSON, and writes the seconds to a file."""

from __future__ import annotations

import importlib
import json
import os
import runpy
import sys
import threading
import time
from typing import Any, Callable

from .workloads import WORKLOADS, parse


def _import(request: dict[str, Any]) -> Any:
    if request["graphjit_folder"]:
        sys.path.insert(0, request["graphjit_folder"])
        importlib.import_module("graphjit.compat").install()
    return importlib.import_module("tensorflow")


def _first_step(request: dict[str, Any], report: Callable[..., None]) -> None:
    name, sizes = parse(request["workload"])
    workload, start = WORKLOADS[name](**sizes), time.perf_counter()
    _import(request)
    if request["with_compiler"]:
        importlib.import_module("graphjit.kernels.cpu.codegen")
    imported = time.perf_counter()
    importlib.import_module(".models.tensorflow", __package__).build(workload, "").step(*workload.inputs)
    report(importing=imported - start, first_step=time.perf_counter() - imported)


def _script(request: dict[str, Any], report: Callable[..., None]) -> None:
    tf, script = _import(request), request["script"]
    totals = {"opening": 0.0, "running": 0.0, "calls": 0}

    def timed(method: Callable[..., Any], total: str) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            if threading.current_thread() is not threading.main_thread():
                return method(*arguments, **options)
            start = time.perf_counter()
            try:
                return method(*arguments, **options)
            finally:
                totals[total] += time.perf_counter() - start
                totals["calls"] += total == "running"
                if totals["calls"] >= request["calls"]:
                    report(**totals)

        return call

    for kind in (tf.Session, tf.InteractiveSession):
        kind.__init__, kind.run = timed(kind.__init__, "opening"), timed(kind.run, "running")
    os.chdir(os.path.dirname(script))
    sys.argv, sys.path[0] = [script], os.getcwd()
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise
    report(**totals)


def main() -> None:
    request = json.loads(sys.argv[1])

    def report(**figures: float) -> None:
        with open(request["answer"], "w") as file:
            json.dump(figures, file)
        os._exit(0)

    (_script if "script" in request else _first_step)(request, report)
