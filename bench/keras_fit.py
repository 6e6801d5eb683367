"""`graphjit-bench keras`: times an epoch of `fit`, beside tf.keras and Keras 3 in other interpreters."""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.table import Table

import graphjit
from graphjit.bench import report
from graphjit.bench.contenders import GRAPHJIT, Contender, command_line
from graphjit.bench.keras_models import SIZES

_BACK_ENDS = ("jax", "torch", "tensorflow")
_LOSS_TOLERANCE = 0.005  # Rounding errors grow over the hundreds of steps in an epoch.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="graphjit-bench keras", description="Times an epoch of Keras' fit.")
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help=f"any of {', '.join(SIZES)}; by default all")
    add("--tensorflow", metavar="PYTHON", help="an interpreter with TensorFlow 1.14, for its tf.keras")
    add("--keras", metavar="PYTHON", help="an interpreter with Keras 3")
    add("--back-ends", nargs="+", choices=_BACK_ENDS, default=_BACK_ENDS, help="those of Keras 3; by default all")
    add("--epochs", type=int, default=5, metavar="N", help="timed epochs (default: %(default)s)")
    add("--share", type=float, default=1, metavar="F", help="scales the number of samples (default: %(default)s)")
    add("--timeout", type=float, default=600, metavar="S", help="per process (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    return parser


def _contenders(options: argparse.Namespace) -> list[Contender]:
    everyone = [GRAPHJIT]
    if options.tensorflow:
        everyone.append(Contender("tf.keras", "tensorflow", python=options.tensorflow))
    for name in options.back_ends if options.keras else ():
        settings = (("KERAS_BACKEND", name),)
        everyone.append(Contender(f"Keras on {name}", "keras", python=options.keras, settings=settings))
    return everyone


def _measure(contender: Contender, model: str, options: argparse.Namespace) -> dict[str, Any]:
    folder = str(Path(graphjit.__file__).parents[1])
    request = {"model": model, "epochs": options.epochs, "share": options.share, "graphjit_folder": folder}
    command = command_line(contender.python, "keras_models", json.dumps(request | {"library": contender.library}))
    on_cpu = {"CUDA_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu", "GRAPHJIT_DEVICE": "cpu"}
    environment = {**os.environ, **on_cpu, **dict(contender.settings)}
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=options.timeout)
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"failure": "it took too long" if isinstance(error, subprocess.TimeoutExpired) else str(error)}
    if done.returncode:
        return {"failure": (done.stderr.splitlines() or [f"it ended with status {done.returncode}"])[-1]}
    result = json.loads(done.stdout.splitlines()[-1])
    return result | {"epoch": statistics.median(result["epochs"])}


def _rows(model: str, options: argparse.Namespace) -> list[dict[str, Any]]:
    """graphjit's row is the first. A peer whose loss differs from it has done other work, and counts as a failure."""
    rows: list[dict[str, Any]] = [
        {"model": model, "contender": each.label, **_measure(each, model, options)} for each in _contenders(options)
    ]
    for row in rows[1:] if "loss" in rows[0] else ():
        if "loss" in row and not math.isclose(row["loss"], rows[0]["loss"], rel_tol=_LOSS_TOLERANCE):
            row["failure"] = f"its loss is {row['loss']:.5f}, and graphjit's {rows[0]['loss']:.5f}"
    return rows


def _table(groups: Sequence[Sequence[dict[str, Any]]]) -> Table:
    table = Table("Model", "Library", box=None)
    for heading in ("Loss", "First epoch", "Epoch", "Time / graphjit's"):
        table.add_column(heading, justify="right")
    for rows in groups:
        for row in (row for row in rows if "failure" not in row):
            name = row["contender"] if row is rows[0] else f"{row['contender']} ({row['version']})"
            ratio = f"{row['epoch'] / rows[0]['epoch']:.2f}" if "epoch" in rows[0] else ""
            figures = f"{row['loss']:.5f}", f"{row['first']:.2f} s", f"{row['epoch']:.3f} s"
            table.add_row(row["model"], name, *figures, ratio)
    return table


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if unknown := set(options.models) - SIZES.keys():
        parser.error(f"there is no model named {min(unknown)}; choose from {', '.join(SIZES)}")
    if options.epochs < 1 or options.share <= 0:
        parser.error("--epochs and --share must be positive")
    groups = [_rows(model, options) for model in options.models or SIZES]
    rows, console = [row for group in groups for row in group], report.console()
    console.print(_table(groups))
    for row in (failed := [row for row in rows if "failure" in row]):
        console.print(f"{row['contender']} failed on the {row['model']} model: {row['failure']}")
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    return 1 if failed else 0
