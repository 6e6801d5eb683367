"""graphjit-bench, at the smallest sizes. No test looks at how long anything takes."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from graphjit.bench import command, programs, startup, threads, worker, workloads

QUICK = ["--rounds", "3", "--round-seconds", "0.001"]
SMALL = ["tiny", "softmax:batch=5,features=7", "mlp:batch=5,features=7,hidden=4", "pinn:points=9,layers=1"]
SMALL += ["cnn:batch=2,side=6,window=3,channels=2,hidden=4"]
SMALL += ["dataset:batch=5,batches=2,features=7", "lstm:batch=2,steps=2,features=3,hidden=4"]
SMALL += ["dynamic_rnn:batch=2,steps=2,features=3,hidden=4", "transformer:batch=2,length=3,heads=2,width=4"]

# A package that passes for TensorFlow, and is graphjit with a change.
IMPOSTOR = """
import graphjit.tf as tf
tf.compat.install()
{}
"""
WRONG_LEARNING_RATE = """
descent = tf.train.GradientDescentOptimizer
tf.train.GradientDescentOptimizer = lambda rate: descent(1.05 * rate)
"""


@pytest.fixture
def bench(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def bench(*arguments):
        code = command.main([*arguments, *QUICK, "--json", str(tmp_path / "results.json")])
        return code, json.loads((tmp_path / "results.json").read_text())["results"], capsys.readouterr().out

    return bench


@pytest.mark.parametrize("workload", [*SMALL, "chain:rows=3,columns=20"])
def test_a_workload_gets_times_and_a_kernel_count(bench, workload):
    code, (row,), table = bench(workload)
    assert (code, row["status"]) == (0, "ok"), row
    assert row["step_seconds"] == sorted(row["rounds"])[1] > 0
    assert row["first_step_seconds"] > 0
    assert row["kernels"] >= 1
    assert workload in table and "µs" in table


@pytest.mark.parametrize(
    ("change", "status"),
    [("", "ok"), (WRONG_LEARNING_RATE, "disagrees"), ("tf.Session = None", "failed"), ("raise SystemExit", "failed")],
    ids=["agrees", "disagrees", "raises", "exits"],
)
def test_only_a_peer_that_agrees_is_timed(bench, tmp_path, monkeypatch, change, status):
    (tmp_path / "tensorflow.py").write_text(IMPOSTOR.format(change))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(command, "PEERS", command.PEERS[:1])
    code, (own, peer), table = bench("tiny", "--peer-python", f"tensorflow={sys.executable}")
    assert (code, own["status"], peer["status"]) == (0, "ok", status)
    assert ("step_seconds" in peer) == ("first_step_seconds" in peer) == (status == "ok")
    assert status == "ok" or status in table


def test_the_dataset_workload_and_its_twin_take_the_same_steps_with_the_same_kernels(tmp_path):
    sizes, effort = {"batch": 5, "batches": 2, "features": 7}, command.Effort(1, 0.001, 120)
    names = ["dataset", "dataset_fed"]
    read, fed = (command.measure([command.GRAPHJIT], name, sizes, tmp_path / name, effort)[0] for name in names)
    assert read["kernels"] == fed["kernels"]
    numbers, reference = (dict(np.load(tmp_path / name)) for name in names)
    assert worker.disagreement(numbers, reference) is None


def test_a_product_is_plotted_beside_numpy(bench, tmp_path):
    code, rows, _ = bench("matmul:rows=9,depth=8,columns=7,form=4", "--plot", str(tmp_path / "plot.svg"))
    assert (code, [row["status"] for row in rows]) == (0, ["ok", "ok"])
    assert "NumPy" in (tmp_path / "plot.svg").read_text()


def test_the_profile_lists_kernels_beside_the_limits():
    command = [sys.executable, "-m", "graphjit.bench", "--profile", "softmax:batch=64", *QUICK]
    table = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | {"COLUMNS": "200"})
    assert all(part in table.stdout for part in ("GFLOP/s", "GB/s", "×784×10", "MatMul", "Measured limits"))


def test_absent_peers_are_listed(bench, monkeypatch):
    monkeypatch.setattr(command, "LIBRARIES", ("absent_library",))
    monkeypatch.setattr(command, "PEERS", (command.Contender("Absent", "absent_library"),))
    code, _, table = bench("tiny", "--peers")
    assert code == 0
    assert "Not installed: Absent" in table


def test_a_failure_of_graphjit_fails_the_command(bench):
    code, (own, peer), table = bench("tiny", "--timeout", "0.001", "--peer-python", f"jax={sys.executable}")
    assert (code, own["status"], peer["status"]) == (1, "failed", "not run")
    assert "no result after" in table


@pytest.mark.parametrize("wrong", [[1, 2.01], [1, np.nan], [1], [[1, 2]]])
def test_the_check_notices_values_nan_and_shapes(wrong):
    reference = {"result": np.array([1.0, 2.0])}
    assert worker.disagreement({"result": np.array([1.0, 2.00001])}, reference) is None
    assert "result" in worker.disagreement({"result": np.array(wrong)}, reference)


def test_sizes_reach_the_workload():
    name, sizes = workloads.parse("mlp:hidden=3,layers=1")
    shapes = [weight.shape for weight in workloads.WORKLOADS[name](**sizes).weights]
    assert shapes == [(784, 3), (3,), (3, 10), (10,)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["vast"], "unknown workload 'vast'"),
        (["--plot", "results.txt"], "--plot takes"),
        (["mlp:depth=2"], "mlp has no size 'depth'"),
        (["mlp:batch=0"], "batch must be a positive integer"),
        (["--rounds", "0"], "--rounds"),
        (["--peer-python", "caffe=python"], "NAME is one of"),
        (["--peer-python", "jax=no/such/python"], "is not a program"),
        (["--json", "no/such/folder/results.json"], "results.json"),
    ],
)
def test_misuse_is_explained(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments)
    assert message in capsys.readouterr().err


def test_scripts_are_timed_under_both_libraries(tmp_path, monkeypatch, capsys):
    (tmp_path / "tensorflow.py").write_text(IMPOSTOR.format(""))
    (tmp_path / "endless.py").write_text("import tensorflow as tf\ns, x = tf.Session(), tf.no_op()\nwhile 1: s.run(x)")
    (tmp_path / "broken.py").write_text("raise KeyError('lost')")
    monkeypatch.chdir(tmp_path)
    programs.main(["endless.py", "broken.py", "--calls", "7", "--tensorflow", sys.executable])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split()[-2:] == ["7", "endless.py"]
    assert "failed" in lines[2] and "KeyError: 'lost'" in lines[2]
    assert "of 1, by a median" in lines[3]


@pytest.mark.slow
def test_startup_and_threads_give_ratios(capsys):
    startup.main(["--layers", "1", "--launches", "1"])
    threads.main(["tiny", "--rounds", "1"])
    assert [line.count("×") for line in capsys.readouterr().out.splitlines()] == [1, 1, 1, 0, 2]
