"""Seeded runs of the fuzzer, each in a process of its own, so that a crash or a cap ends only that."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize(
    "arguments",
    [
        "files --rounds 120",
        "ops --rounds 3 --every 12",
        pytest.param("files --seed 1 --rounds 500", marks=pytest.mark.slow),
        pytest.param("ops --seed 1 --rounds 8 --every 2", marks=pytest.mark.slow),
        pytest.param("sizes --seed 1 --rounds 30 --every 12", marks=pytest.mark.slow),
    ],
)
def test_any_input_loads_or_is_refused_clearly(arguments):
    command = [sys.executable, "-X", "faulthandler", "-m", "tests.foreign.fuzz", *arguments.split()]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves address space
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, timeout=600)
    assert done.returncode == 0, (done.stdout + done.stderr[-2000:]).decode(errors="replace")
