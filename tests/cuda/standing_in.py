"""Runs Python in a new process, where stand-ins take the place of NVIDIA's driver and cuBLAS."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.cuda import devices

ROOT = Path(__file__).parents[2]
needed = [
    devices.needs_extra,
    pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler"),
]


def installation(folder, settings=""):
    """The lines that load both stand-ins."""
    return textwrap.dedent(f"""
        from tests.cuda import fake_libcublas, fake_libcuda, launchers
        library = fake_libcuda.FakeLibcuda({str(folder)!r}, {settings})
        blas = fake_libcublas.FakeLibcublas({str(folder)!r}, library)
    """)


def run(folder, script, settings="", **environment):
    """With None for the driver's settings, there is no stand-in."""
    start = """
        import os, sys
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import pytest
        import graphjit as tf
    """
    checked = [installation(folder, settings), script, "assert not library.faults, library.faults"]
    pieces = [start, *([script] if settings is None else checked)]
    environment |= {"GRAPHJIT_DEVICE": "cuda", "GRAPHJIT_CACHE_DIR": str(folder), "CUDA_VISIBLE_DEVICES": "0,1"}
    command = [sys.executable, "-c", "\n".join(map(textwrap.dedent, pieces))]
    return subprocess.run(command, env=os.environ | environment, cwd=ROOT, capture_output=True, text=True, timeout=100)


def check(folder, script, settings=""):
    process = run(folder, script, settings)
    assert process.returncode == 0, process.stderr
