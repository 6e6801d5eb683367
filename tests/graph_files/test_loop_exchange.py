"""Branches and loops go both ways between graphjit and TensorFlow 1.14, and can be differentiated after an import.

`control_flow.pb.gz` is what TensorFlow wrote with control_flow.py, and `control_flow.json` what it read from that.
"""

import gzip
import json
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf

SCRIPT = Path(__file__).with_name("control_flow.py")
PROGRAM = runpy.run_path(str(SCRIPT))


def check(results):
    expected = json.loads(SCRIPT.with_suffix(".json").read_text())
    assert sorted(results) == sorted(expected)
    for name, value in expected.items():
        np.testing.assert_allclose(results[name], value, rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("differentiate", [False, True], ids=["saved gradients", "new gradients"])
@pytest.mark.parametrize("writer", ["graphjit", "tensorflow"])
def test_an_imported_graph_gives_tensorflows_values(tmp_path, writer, differentiate):
    path = tmp_path / "graph.pb"
    if writer == "graphjit":
        PROGRAM["write"](tf, path)
    else:
        path.write_bytes(gzip.decompress(SCRIPT.with_suffix(".pb.gz").read_bytes()))
    check(PROGRAM["read"](tf, path, differentiate))


@pytest.mark.slow
def test_tensorflow_runs_our_graph_and_its_gradients(tmp_path, tf1_python):
    PROGRAM["write"](tf, tmp_path / "graph.pb")
    command = [tf1_python, SCRIPT, "tensorflow", "read", tmp_path / "graph.pb"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    check(json.loads(done.stdout))


def test_a_loop_can_be_imported_twice(session):
    with tf.Graph().as_default() as graph:
        tf.identity(tf.while_loop(lambda n: n < 100, lambda n: n * n, [tf.placeholder(tf.int32, [], "n")]), "y")
    y = tf.constant(2)
    for _ in range(2):
        (y,) = tf.import_graph_def(graph.as_graph_def(), {"n:0": y % 11}, ["y:0"], name="")
    assert session.run(y) == 6561
