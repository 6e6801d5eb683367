"""The libraries that the benchmark compares, and how each is run: in a new process, with empty caches."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import graphjit

# A peer's interpreter has no graphjit, so this folder is imported there as a package of its own.
_START_WORKER = """
import importlib, sys, types
package = sys.modules["graphjit_bench"] = types.ModuleType("graphjit_bench")
package.__path__ = [sys.argv[1]]
importlib.import_module("graphjit_bench.worker").main()
"""


@dataclass(frozen=True)
class Contender:
    label: str
    library: str  # the name that imports it
    variant: str = ""
    python: str = sys.executable
    device: str = "cpu"


GRAPHJIT = Contender("graphjit", "graphjit")
NUMPY = Contender("NumPy", "numpy")
PEERS = (
    Contender("TensorFlow", "tensorflow"),
    Contender("TensorFlow + XLA", "tensorflow", "xla"),
    Contender("JAX", "jax"),
    Contender("PyTorch", "torch"),
    Contender("torch.compile", "torch", "compile"),
    Contender("PyTensor", "pytensor"),
)
GPU_LIBRARIES = ("jax", "torch")


@dataclass(frozen=True)
class Effort:
    rounds: int
    round_seconds: float
    timeout: float


def _environment(contender: Contender, scratch: Path) -> dict[str, str]:
    caches = ("GRAPHJIT_CACHE_DIR", "NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
    environment = {
        **os.environ,
        **{name: str(scratch / name) for name in caches},
        "PYTENSOR_FLAGS": f"{os.environ.get('PYTENSOR_FLAGS', '')},base_compiledir={scratch / 'pytensor'}",
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "JAX_PLATFORMS": contender.device,
        "GRAPHJIT_DEVICE": contender.device,  # the PyTorch models read it too
    }
    if contender.device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = "-1"
    else:  # float32 throughout, where the peers would round products to TF32
        environment |= {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}
    if contender.variant == "xla":
        # Lazy compilation would put XLA's work after the first step.
        flags = ("auto_jit=2", "cpu_global_jit", "enable_lazy_compilation=false")
        environment["TF_XLA_FLAGS"] = " ".join(f"--tf_xla_{flag}" for flag in flags)
    return environment


def measure(
    contender: Contender, workload: str, sizes: dict[str, int], reference: Path, effort: Effort
) -> dict[str, Any]:
    """The worker's result. Its "status" is "ok", "disagrees", "failed" or "not installed"; only "ok" has times."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result = Path(folder) / "result.json"
        request = {
            "library": contender.library,
            "variant": contender.variant,
            "device": contender.device,
            "workload": workload,
            "sizes": sizes,
            "rounds": effort.rounds,
            "round_seconds": effort.round_seconds,
            "reference": str(reference),
            "result": str(result),
            "graphjit_folder": str(Path(graphjit.__file__).parents[1]),
        }
        try:
            process = subprocess.run(
                [contender.python, "-c", _START_WORKER, str(Path(__file__).parent)],
                input=json.dumps(request),
                env=_environment(contender, Path(folder)),
                cwd=folder,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=effort.timeout,
            )
        except subprocess.TimeoutExpired:
            return {"status": "failed", "detail": f"no result after {effort.timeout:g} s"}
        except OSError as error:
            return {"status": "failed", "detail": str(error)}
        if result.exists():
            return json.loads(result.read_text())
        last_words = "".join(f": {line}" for line in process.stderr.strip().splitlines()[-1:])
        return {"status": "failed", "detail": f"exit code {process.returncode}{last_words}"}
