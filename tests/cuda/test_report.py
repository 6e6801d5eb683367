"""`graphjit-bench gpu`, rehearsed on the simulator and on the stand-in driver."""

import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest

import graphjit as tf
from graphjit.bench import command
from graphjit.bench.gpu import checks, document, jobs
from graphjit.bench.gpu.jobs import Job, Outcome
from graphjit.bench.gpu.programs import PROGRAMS
from graphjit.runtime.cuda.simulator import Simulator
from tests.cuda import standing_in


def test_jobs_go_on_past_an_error_a_crash_and_a_hang_until_time_is_up(tmp_path):
    starts_another = f"import os, time; open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    listed = [
        Job("error", partial(int, "x"), 60),
        Job("crash", partial(os._exit, 7), 60),
        Job("sum", partial(sum, [1, 2]), 60),
        Job("hang", partial(subprocess.run, [sys.executable, "-c", starts_another]), 3),
    ]
    error, crash, total, hang = jobs.run(listed, time.monotonic() + 100, tmp_path / "log")
    assert (error.status, crash.status, total.value, hang.status) == ("failed", "crashed", 3, "timed out")
    assert "ValueError" in error.detail and "code 7" in crash.detail and "subprocess.py" in hang.detail
    left = [x for x in psutil.process_iter(["status"]) if x.pid == int((tmp_path / "pid").read_text())]
    assert all(x.info["status"] == psutil.STATUS_ZOMBIE for x in left)
    assert [x.status for x in jobs.run(listed, time.monotonic(), tmp_path / "log")] == ["not run"] * 4


@pytest.fixture
def own_environment(monkeypatch):
    for name in ("GRAPHJIT_DEVICE", "GRAPHJIT_INTERPRET", "GRAPHJIT_TF32"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")


def test_a_check_notices_lost_precision(own_environment, monkeypatch):
    checks.primitive("cuBLAS keeps float32", "cudasim", 9)
    multiply = Simulator.multiply
    monkeypatch.setattr(Simulator, "multiply", lambda self, gemm: multiply(self, gemm._replace(tf32=True)))
    with pytest.raises(AssertionError, match="result 1 of step 1"):
        checks.primitive("cuBLAS keeps float32", "cudasim", 9)


def test_a_check_notices_results_that_do_not_repeat(own_environment, monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.setitem(PROGRAMS, "noise", lambda fed, n: tf.constant(1 + 1e-13 * random.random(n)))
    with pytest.raises(AssertionError, match="differs from one Session to the next"):
        checks.primitive("noise", "cudasim", 9)


def test_the_report_has_each_failure_and_no_figure_from_the_simulator():
    own = {"workload": "mlp", "contender": "graphjit", "status": "ok", "first_step_seconds": 2, "step_seconds": 1e-4}
    peers = [own | {"contender": "PyTorch", "step_seconds": 3e-4}, {**own, "status": "failed", "detail": "no cuDNN"}]
    sections = {
        document.DEVICE: [Outcome("finding the GPU", "ok", value="name: H100")],
        "Primitives": [Outcome("scans", "crashed", detail="code -11")],
        document.TIMINGS: [Outcome("mlp", "ok", value=[own, *peers]), Outcome("cnn", "not run", detail="no time")],
    }
    text = document.text(sections, "numpy 2", False, "")
    for part in ("2 ok, 1 crashed, 1 not run", "H100", "code -11", "300 µs | 3.00×", "no cuDNN", "no time", "numpy 2"):
        assert part in text
    assert "µs" not in document.text(sections, "", True, "")


def test_without_a_gpu_the_report_says_so_and_nothing_runs_on_the_cpu(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert command.main(["gpu", "--report", str(tmp_path / "report.md")]) == 1
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "hides every GPU" in text and "hides every GPU" in capsys.readouterr().out and "Primitives" not in text


@pytest.mark.parametrize(
    "arguments", [["nothing"], ["--minutes", "0"], ["--peer-python", "pytensor=sh"], ["--report=."]]
)
def test_bad_arguments_are_refused_at_once(arguments):
    with pytest.raises(SystemExit, match="2"):
        command.main(["gpu", *arguments])


def rehearse(folder, *arguments, **environment):
    program = [sys.executable, "-m", "graphjit.bench", "gpu", "--report", folder / "report.md", *arguments]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "0"} | environment
    process = subprocess.run(program, env=environment, cwd=standing_in.ROOT, capture_output=True, text=True)
    text = (folder / "report.md").read_text(encoding="utf-8")
    assert process.returncode == 0, text + process.stderr
    return text


@pytest.mark.parametrize("names", [["cuBLAS keeps"], pytest.param([], marks=pytest.mark.slow)])
def test_rehearsal_on_the_simulator(tmp_path, names):
    text = rehearse(tmp_path, "--device", "cudasim", *names)
    assert "| cuBLAS keeps float32 | ok |" in text and "No GPU ran" in text


@pytest.mark.parametrize("names", [["cuBLAS keeps"], pytest.param([], marks=pytest.mark.slow)])
@standing_in.needed[0]
@standing_in.needed[1]
def test_rehearsal_on_the_stand_in_driver_with_real_cubins(tmp_path, names):
    (tmp_path / "sitecustomize.py").write_text(standing_in.installation(tmp_path, "launcher=launchers.translated"))
    path = os.pathsep.join([str(tmp_path), str(standing_in.ROOT), os.environ.get("PYTHONPATH", "")])
    text = rehearse(tmp_path, "--small", "--minutes", "30", *names, PYTHONPATH=path)
    assert "name: Stand-in 0" in text and "| cuBLAS keeps float32 | ok |" in text
