"""The benchmark's real models, at the smallest sizes, and how their results are shown."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from graphjit.bench import command, comparison, report, workloads
from graphjit.bench.plot import plot

SCRIPT = Path(__file__).with_name("real_models.py")
RECORDED = json.loads(SCRIPT.with_suffix(".json").read_text())
DQN = "dqn:side=36,width=2"

# A package that passes for OpenVINO. It runs the frozen graph on graphjit, and checks what it is asked for.
OPENVINO = """
import sys
import graphjit as tf

assert sys.modules["openvino_telemetry"] is None
__version__ = "1.0-test"

class Core:
    def read_model(self, path):
        with open(path, "rb") as file:
            tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        return self

    def compile_model(self, graph, device, settings):
        assert settings["INFERENCE_PRECISION_HINT"] == "f32"
        self.session = tf.Session()
        return self

    def infer(self, feeds, share_inputs):
        return self.session.run({"output_0:0": "output_0:0"}, feeds)

    reshape = input = output = lambda self, names: names
    create_infer_request = lambda self: self
"""


def summaries(*texts, **settings):
    ended = subprocess.run(
        [sys.executable, "-m", "graphjit", SCRIPT, *texts], capture_output=True, text=True, env=os.environ | settings
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def assert_as_recorded(found, text):
    expected = RECORDED[text]
    np.testing.assert_allclose(found["results"], expected["results"], rtol=1e-4, atol=1e-5, err_msg=text)
    np.testing.assert_allclose(found["moved"], expected["moved"], rtol=1e-3, err_msg=text)


def test_each_model_takes_the_steps_that_tensorflow_takes():
    found = summaries(GRAPHJIT_INTERPRET="1")
    assert [workloads.parse(text)[0] for text in found] == workloads.REAL
    for text in found:
        assert_as_recorded(found[text], text)


@pytest.mark.slow
def test_each_model_does_so_compiled_and_with_its_channels_first():
    # The Atari network flattens its channels, so its two formats are different functions.
    others = [f"{text},format=nchw" for text in RECORDED if text.startswith(("resnet", "mobilenet", "unet"))]
    for text, found in summaries(*RECORDED, *others).items():
        assert_as_recorded(found, text.removesuffix(",format=nchw"))


def test_a_model_runs_cold_and_warm_and_its_frozen_graph_goes_to_the_peer(tmp_path, monkeypatch, capsys):
    (tmp_path / "openvino.py").write_text(OPENVINO)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    peers = [f"--peer-python={name}={sys.executable}" for name in ("openvino", "torch", "jax")]
    code = command.main([DQN, *peers, "--rounds=1", "--round-seconds=0.001", f"--json={tmp_path / 'results.json'}"])
    own, peer = json.loads((tmp_path / "results.json").read_text())["results"]
    assert (code, own["status"], peer["status"], peer["version"]) == (0, "ok", "ok", "1.0"), peer
    assert own["first_step_seconds"] > own["first_run_seconds"] > 0 < own["warm_first_run_seconds"]
    printed = capsys.readouterr().out
    assert all(heading in printed for heading in ("A steady step", "Peak memory", "The first run", "OpenVINO"))


def row(workload, contender, version, step, megabytes, first_run, **more):
    figures = {"step_seconds": step, "peak_bytes": megabytes * 1e6, "first_run_seconds": first_run, "kernels": 7}
    return {"workload": workload, "contender": contender, "version": version, "status": "ok", **figures, **more}


@pytest.fixture
def groups():
    warm = {"warm_first_run_seconds": 0.4, "warm_peak_bytes": 50e6}
    reading = {"weight_bytes": 5e8, "memory_bytes_per_second": 2e10}
    return [
        [row("bert", "graphjit", "", 0.1, 100, 1.5, **warm), row("bert", "TensorFlow", "1.14.0", 0.8, 300, 0.8)],
        [
            row("gpt2", "graphjit", "", 0.05, 200, 1.5, **warm, **reading),
            row("gpt2", "TensorFlow", "1.14.0", 0.1, 400, 0.1),
            row("gpt2", "OpenVINO", "2026.5", 0.025, 100, 0.1),
        ],
    ]


def test_the_tables_give_ratios_and_mark_missed_goals(groups):
    console = Console(width=120, record=True)
    console.print(*comparison.tables(groups))
    lines = [" ".join(line.split()) for line in console.export_text().splitlines() if line.startswith((" bert", " gp"))]
    assert lines == [
        "bert 100 800 8.00×", "gpt2 50.0 100 25.0 0.50× !",
        "bert 100 300 3.00× 50", "gpt2 200 400 100 0.50× ! 50",
        "bert 1.50 1.60 0.40 0.45 0.80 7", "gpt2 1.50 ! 1.00 0.40 ! 0.30 0.10 7",
    ]  # fmt: skip
    share, mean = report.notes(groups)
    assert "10.0 GB/s, which is 50% of" in share and "mean of 2.00×" in mean


def test_the_plot_names_the_models_in_words(groups, tmp_path):
    plot(groups, tmp_path / "plot.svg")
    assert all(text in (tmp_path / "plot.svg").read_text() for text in ("BERT-base", "OpenVINO", "0.50×", "50.0 ms"))


@pytest.mark.parametrize(
    ("arguments", "message"), [(["dqn:format=hwc"], "nhwc or nchw"), (["real", "--ranks=2"], "the real models")]
)
def test_misuse_is_explained(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments)
    assert message in capsys.readouterr().err
