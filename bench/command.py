"""`graphjit-bench`: reads the arguments, measures each workload on each contender in turn, and prints a table."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.util
import json
import platform
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from graphjit.bench import bandwidth, comparison, keras_fit, ranks, report, workloads
from graphjit.bench.arguments import interpreter, positive
from graphjit.bench.contenders import GPU_LIBRARIES, GRAPHJIT, NUMPY, PEERS, Contender, Effort, measure
from graphjit.bench.report import Row
from graphjit.bench.suites import SUITES
from graphjit.kernels import system

LIBRARIES = tuple(dict.fromkeys(peer.library for peer in PEERS))


def _parser() -> argparse.ArgumentParser:
    lines = ["workloads, with their default sizes:"]
    for name, make in workloads.WORKLOADS.items():
        sizes = ",".join(f"{size}={value}" for size, value in workloads.default_sizes(name).items())
        lines += [f"  {name}:{sizes}".rstrip(":"), f"      {make.__doc__}"]
    lines.append(f"\nsets of workloads: {', '.join(SUITES)}")
    lines.append("\n`graphjit-bench keras` times Keras' fit instead, and has its own --help")
    lines.append("`graphjit-bench gpu` checks and times a GPU, and writes a report; it has its own --help too")
    parser = argparse.ArgumentParser(
        prog="graphjit-bench",
        description="Times the first step and the steady step of TensorFlow 1.x programs.",
        epilog="\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="a name, one with sizes (mlp:batch=64), or a set")
    add("--peers", action="store_true", help="add the other libraries that are installed")
    add(
        "--peer-python",
        type=interpreter(LIBRARIES),
        action="append",
        default=[],
        metavar="NAME=PATH",
        help=f"add a peer ({', '.join(LIBRARIES)}) that another Python has; may be repeated",
    )
    add("--without", action="append", default=[], choices=[peer.label for peer in PEERS], metavar="PEER",
        help="leave out a peer, by its name in the table; may be repeated")  # fmt: skip
    add("--device", choices=("cpu", "cuda"), default="cpu", help="with cuda, the peers are JAX and PyTorch")
    add("--json", type=Path, metavar="FILE", help="also write the results to this file")
    add("--plot", type=Path, metavar="FILE", help="also draw them in this .svg, .png or .pdf file")
    add("--profile", action="store_true", help="list each workload's kernels by time, instead")
    add("--ranks", type=positive(int), metavar="N", help="train on that many MPI ranks, beside one, instead")
    add("--rounds", type=positive(int), default=7, metavar="N", help="timed rounds (default: %(default)s)")
    add("--round-seconds", type=positive(float), default=0.2, metavar="S", help="per round (default: %(default)s)")
    add("--timeout", type=positive(float), default=600, metavar="S", help="per process (default: %(default)s)")
    return parser


def _chosen_peers(with_installed: bool, interpreters: list[tuple[str, str]], device: str) -> list[Contender]:
    chosen = []
    for library in LIBRARIES if device == "cpu" else GPU_LIBRARIES:
        named = [python for name, python in interpreters if name == library]
        for python in named or ([sys.executable] if with_installed else []):
            chosen += [dataclasses.replace(peer, python=python) for peer in PEERS if peer.library == library]
    return chosen


def _rows(text: str, peers: list[Contender], device: str, effort: Effort, console: Console) -> list[Row]:
    name, sizes = workloads.parse(text)
    peers = [peer for peer in peers if workloads.has_model(name, peer.library, peer.variant)]
    everyone = [GRAPHJIT, *[NUMPY] * (name == "matmul" and device == "cpu"), *peers]
    everyone = [dataclasses.replace(contender, device=device) for contender in everyone]
    with tempfile.TemporaryDirectory() as folder, console.status(text, refresh_per_second=1):  # it shares the CPU
        results = measure(everyone, name, sizes, Path(folder) / "reference.npz", effort)
    if name == "gpt2" and sizes["batch"] == sizes["tokens"] == 1 and device == "cpu" and results[0]["status"] == "ok":
        results[0]["memory_bytes_per_second"] = bandwidth.read_rate(results[0]["weight_bytes"], system.usable_cores())
    who = [{"contender": contender.label, "python": contender.python, "device": device} for contender in everyone]
    return [{"workload": text, "sizes": sizes, **names, **result} for names, result in zip(who, results)]


def _is_real(text: str) -> bool:
    return workloads.parse(text)[0] in workloads.REAL


def _print_results(groups: list[list[Row]], console: Console) -> None:
    if small := [rows for rows in groups if not _is_real(rows[0]["workload"])]:
        console.print(report.table(small))
    if real := [rows for rows in groups if _is_real(rows[0]["workload"])]:
        console.print(*comparison.tables(real))
    for note in report.notes(groups):
        console.print(note)


def _write_json(rows: list[Row], path: Path | None) -> None:
    if path is not None:
        machine = {"platform": platform.platform(), "cores": system.usable_cores(), "python": platform.python_version()}
        path.write_text(json.dumps({"machine": machine, "results": rows}, indent=2) + "\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 1 if graphjit failed on a workload. A peer's failure is only reported."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "keras":
        return keras_fit.main(arguments[1:])
    if arguments and arguments[0] == "gpu":
        from graphjit.bench.gpu import command

        return command.main(arguments[1:])
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    usual = ["mlp", "cnn"] if options.ranks else ["headline", "dataset_fed", "dynamic_rnn", "transformer", "matmul"]
    names = options.workloads or usual
    chosen = [text for name in names for text in SUITES.get(name, [name])]
    try:
        for text in chosen:
            workloads.parse(text)
        if options.device == "cuda" and any(name not in GPU_LIBRARIES for name, _ in options.peer_python):
            raise ValueError(f"with --device cuda, the peers are {' and '.join(GPU_LIBRARIES)}")
        if options.profile and (options.peers or options.peer_python or options.json or options.plot):
            raise ValueError("--profile prints graphjit's kernels, and takes no peers, --json or --plot")
        if options.profile and options.device != "cpu":
            raise ValueError("--profile times kernels on the CPU only")
        if options.ranks and (options.peers or options.peer_python or options.plot or options.profile):
            raise ValueError("--ranks takes no peers, --plot or --profile")
        if options.ranks and (options.device != "cpu" or any(x.startswith(("chain", "matmul")) for x in chosen)):
            raise ValueError("--ranks takes workloads that train, on the CPU")
        if options.ranks and any(map(_is_real, chosen)):
            raise ValueError("--ranks does not take the real models")
        if options.plot and options.plot.suffix not in (".svg", ".png", ".pdf"):
            raise ValueError("--plot takes a file that ends in .svg, .png or .pdf")
        if options.plot and importlib.util.find_spec("matplotlib") is None:
            raise ValueError("--plot needs matplotlib, which the bench extra has")
        for path in filter(None, (options.json, options.plot)):
            path.open("a").close()  # better to fail now than after the measurements
    except (ValueError, OSError) as error:
        parser.error(str(error))

    console = report.console()
    if options.profile:
        from graphjit.bench.profile import profile

        for text in chosen:
            console.print(profile(text, options.rounds * options.round_seconds))
        return 0
    if options.ranks:
        try:
            rows = ranks.measure(chosen, options.ranks, options.rounds, options.round_seconds, options.timeout)
        except ChildProcessError as error:
            parser.exit(1, f"graphjit-bench: {error}\n")
        if rows:
            console.print(ranks.table(rows))
            _write_json(rows, options.json)
        return 0
    peers = _chosen_peers(options.peers, options.peer_python, options.device)
    peers = [peer for peer in peers if peer.label not in options.without]
    effort = Effort(options.rounds, options.round_seconds, options.timeout)
    try:
        groups = [_rows(text, peers, options.device, effort, Console(stderr=True)) for text in chosen]
    except KeyboardInterrupt:
        return 130
    rows = [row for group in groups for row in group]

    _print_results(groups, console)
    _write_json(rows, options.json)
    if options.plot:
        from graphjit.bench.plot import plot

        plot(groups, options.plot)
    return 0 if all(group[0]["status"] == "ok" for group in groups) else 1
