"""The layer for real GPUs, through NVIDIA's own bindings, against a stand-in for the driver library."""

import ctypes.util
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.cuda import devices

pytestmark = [
    devices.needs_extra,
    pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler"),
]

TRAINING = """
    x = tf.placeholder(tf.float32, [None, 3])
    w = tf.Variable([1.0, 2.0, 3.0])
    step = w.assign_add(tf.reduce_sum(x, 0))
    options = tf.GPUOptions(visible_device_list="1")
    with tf.Session(config=tf.ConfigProto(gpu_options=options)) as session:
        assert "Stand-in 1" in session.list_devices()[1].description and library.chosen == 1
        session.run(w.initializer)
        for number in range(1, 4):
            library.calls.clear()
            assert session.run(step, {x: np.ones((2, 3))}).tolist() == [k + 2 * number for k in (1, 2, 3)]
        assert library.calls == ["cuCtxPushCurrent", "cuGraphLaunch", "cuStreamSynchronize", "cuCtxPopCurrent"]
        with ThreadPoolExecutor() as other_thread:
            assert other_thread.submit(session.run, w).result().tolist() == [7, 8, 9]
        print(session.stats.compiled_kernels > 0, "cuda.bindings.nvrtc" in sys.modules)
    assert {"cuMemFree", "cuMemFreeHost", "cuGraphExecDestroy"} <= set(library.calls) and not library.graphs
"""


def run(tmp_path, script, library="", **environment):
    start = f"""
        import sys
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import graphjit as tf
        from tests.cuda.fake_libcuda import FakeLibcuda
        library = {f"FakeLibcuda({str(tmp_path)!r}, {library})" if library is not None else None}
    """
    end = "assert not library or not library.faults, library.faults"
    environment |= {"GRAPHJIT_DEVICE": "cuda", "GRAPHJIT_CACHE_DIR": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0,1"}
    return subprocess.run(
        [sys.executable, "-c", "\n".join(map(textwrap.dedent, (start, script, end)))],
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )


def test_steps_run_and_replay_and_a_second_process_loads_cubins_without_the_compiler(tmp_path):
    for expected in ("True True", "False False"):
        process = run(tmp_path, TRAINING, "devices=2")
        assert (process.stdout.strip(), process.returncode) == (expected, 0), process.stderr


def test_the_drivers_out_of_memory_is_resource_exhausted(tmp_path):
    script = """
        count = tf.placeholder(tf.int64, [])
        session, numbers = tf.Session(), tf.range(count)
        try:
            session.run(numbers, {count: 1 << 36})
        except tf.errors.ResourceExhaustedError as error:
            print(error.message, session.run(numbers, {count: 3}))
    """
    process = run(tmp_path, script)
    assert process.stdout.strip().endswith("CUDA_ERROR_OUT_OF_MEMORY [0 1 2]"), process.stderr


@pytest.mark.parametrize(
    ("library", "words"),
    [
        (None, "an NVIDIA driver, and none was found"),
        ("devices=0", "a GPU, and the NVIDIA driver sees none"),
        ("version=12040", "a driver for CUDA 13"),
    ],
)
def test_what_is_missing_is_said_in_one_sentence(tmp_path, library, words):
    if library is None and ctypes.util.find_library("cuda"):
        pytest.skip("this machine has a driver")
    last_line = run(tmp_path, "tf.Session()", library).stderr.splitlines()[-1]
    assert last_line.startswith(f"RuntimeError: GRAPHJIT_DEVICE=cuda needs {words}") and ". " not in last_line
