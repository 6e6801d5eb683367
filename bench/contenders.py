"""The libraries that the benchmark compares, and how each is run: in a new process, with empty caches."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import graphjit
from graphjit.bench.workloads import REAL

_GRAPHJIT_FOLDER = str(Path(graphjit.__file__).parents[1])
# A peer's interpreter has no graphjit, so this folder is imported there as a package of its own.
_START = """
import importlib, sys, types
package = sys.modules["graphjit_bench"] = types.ModuleType("graphjit_bench")
package.__path__ = [sys.argv.pop(1)]
importlib.import_module("graphjit_bench." + sys.argv.pop(1)).main()
"""


def command_line(python: str, module: str, *arguments: str) -> list[str]:
    """Runs the `main` of one of this folder's modules, in an interpreter that need not have graphjit."""
    return [python, "-c", _START, str(Path(__file__).parent), module, *arguments]


@dataclass(frozen=True)
class Contender:
    label: str
    library: str  # the name that imports it
    variant: str = ""
    python: str = sys.executable
    device: str = "cpu"
    settings: tuple[tuple[str, str], ...] = ()  # variables of the environment


GRAPHJIT = Contender("graphjit", "graphjit")
NUMPY = Contender("NumPy", "numpy")
PEERS = (
    Contender("TensorFlow", "tensorflow"),
    Contender("TensorFlow + XLA", "tensorflow", "xla"),
    Contender("JAX", "jax"),
    Contender("PyTorch", "torch"),
    Contender("torch.compile", "torch", "compile"),
    Contender("PyTensor", "pytensor"),
    Contender("OpenVINO", "openvino"),
)
GPU_LIBRARIES = ("jax", "torch")


@dataclass(frozen=True)
class Effort:
    rounds: int
    round_seconds: float
    timeout: float


def _environment(contender: Contender, scratch: Path, workload: str) -> dict[str, str]:
    caches = ("GRAPHJIT_CACHE_DIR", "NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
    environment = {
        **os.environ,
        **{name: str(scratch / name) for name in caches},
        "PYTENSOR_FLAGS": f"{os.environ.get('PYTENSOR_FLAGS', '')},base_compiledir={scratch / 'pytensor'}",
        "TMPDIR": str(scratch),
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "JAX_PLATFORMS": contender.device,
        "GRAPHJIT_DEVICE": contender.device,  # the PyTorch models read it too
    }
    if contender.device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = "-1"
    else:  # float32 throughout, where the peers would round products to TF32
        environment |= {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
    if workload in REAL:  # TensorFlow 2 then takes tf.layers and the RNN cells from tf-keras
        environment["TF_USE_LEGACY_KERAS"] = "1"
    if contender.variant == "xla":
        # Lazy compilation would put XLA's work after the first step.
        flags = ("auto_jit=2", "cpu_global_jit", "enable_lazy_compilation=false")
        environment["TF_XLA_FLAGS"] = " ".join(f"--tf_xla_{flag}" for flag in flags)
    return environment | dict(contender.settings)


class _Worker:
    """A contender's process. It is stopped between its turns, so that its idle threads cannot spin in another's."""

    def __init__(self, contender: Contender, folder: Path, workload: str, timeout: float) -> None:
        self.result: dict[str, Any] = {}
        self._timeout, self._log = timeout, folder / "log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command_line(contender.python, "worker"),
                env=_environment(contender, folder, workload), cwd=folder, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
            )  # fmt: skip

    def _signal(self, name: str) -> None:
        if hasattr(signal, name):
            self._process.send_signal(getattr(signal, name))

    def ask(self, request: Any) -> None:
        """Updates `result`."""
        process, late = self._process, threading.Event()
        assert process.stdin and process.stdout

        def give_up() -> None:
            late.set()
            process.kill()

        watchdog = threading.Timer(self._timeout, give_up)
        watchdog.start()
        try:
            self._signal("SIGCONT")
            with contextlib.suppress(OSError):  # it has ended, and its log says why
                print(json.dumps(request), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            self._signal("SIGSTOP")
        finally:
            watchdog.cancel()
        if answer.endswith("\n"):
            self.result = json.loads(answer)
            return
        self._signal("SIGCONT")
        last_words = "".join(f": {line}" for line in self._log.read_text(errors="replace").strip().splitlines()[-1:])
        detail = f"no result after {self._timeout:g} s" if late.is_set() else f"exit code {process.wait()}{last_words}"
        self.result = {"status": "failed", "detail": detail}

    def finish(self) -> None:
        """Lets the process end as a program does, with whatever it writes on its way out."""
        self._signal("SIGCONT")
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=self._timeout)

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(OSError, ValueError):  # its pipes may be closed already
            self._process.communicate()


def _with_warm_run(cold: dict[str, Any], warm: dict[str, Any]) -> dict[str, Any]:
    if warm["status"] != "ok":
        return warm | {"detail": f"with a warm cache: {warm['detail']}"}
    return cold | {f"warm_{key}": warm[key] for key in ("first_run_seconds", "peak_bytes")}


def measure(
    contenders: Sequence[Contender], workload: str, sizes: dict[str, Any], reference: Path, effort: Effort
) -> list[dict[str, Any]]:
    """A result for each, graphjit's first. Its "status" is "ok", "disagrees", "failed", "not installed" or "not run".

    They start one after another, and then take their timed rounds in turn, so that all see the same machine.
    A real model then starts once more on graphjit, with the cache that its first process filled.
    """
    needs_graph = any(contender.library == "openvino" for contender in contenders)
    request = {"workload": workload, "sizes": sizes, "round_seconds": effort.round_seconds, "reference": str(reference)}
    request |= {"graphjit_folder": _GRAPHJIT_FOLDER, "frozen_graph": f"{reference}.pb" if needs_graph else ""}
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))

        def start(number: int, warm: bool = False) -> _Worker:
            folder = scratch / str(number)
            folder.mkdir(exist_ok=True)
            worker = _Worker(contenders[number], folder, workload, effort.timeout)
            stack.callback(worker.close)
            worker.ask(dataclasses.asdict(contenders[number]) | request | {"warm": warm})
            return worker

        workers: dict[int, _Worker] = {}
        results = [{"status": "not run", "detail": "graphjit gave no numbers to check against"} for _ in contenders]
        for number in range(len(contenders)):
            try:
                if not number or reference.exists():
                    workers[number] = start(number)
            except OSError as error:
                results[number] = {"status": "failed", "detail": str(error)}
        for _ in range(effort.rounds):
            for worker in workers.values():
                if worker.result["status"] == "ok":
                    worker.ask("round")
        results = [workers[number].result if number in workers else result for number, result in enumerate(results)]
        if workload in REAL and results[0]["status"] == "ok":
            workers[0].finish()
            results[0] = _with_warm_run(results[0], start(0, warm=True).result)
        return results


def time_once(tensorflow: str | None, cache: str, **request: Any) -> dict[str, float]:
    """`stopwatch`'s figures from a new process: under an interpreter with TensorFlow, or with None under graphjit."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer.json"
        request |= {"answer": str(answer), "graphjit_folder": "" if tensorflow else _GRAPHJIT_FOLDER}
        environment = os.environ | {"GRAPHJIT_CACHE_DIR": cache, "MPLBACKEND": "Agg", "CUDA_VISIBLE_DEVICES": "-1"}
        try:
            ended = subprocess.run(
                command_line(tensorflow or sys.executable, "stopwatch", json.dumps(request)),
                env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
            )  # fmt: skip
        except OSError as error:
            raise ChildProcessError(str(error)) from None
        if not answer.exists():
            last_words = ended.stderr.strip().rpartition("\n")[2]
            raise ChildProcessError(f"{tensorflow or 'graphjit'} ended with code {ended.returncode}: {last_words}")
        return json.loads(answer.read_text())
