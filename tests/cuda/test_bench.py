"""`graphjit-bench --device cuda` never passes off a CPU's time as a GPU's."""

import json

import pytest

from graphjit.bench import command


def test_without_a_gpu_the_benchmark_fails_and_times_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert command.main(["tiny", "--device", "cuda", "--peers", "--json", str(tmp_path / "results.json")]) == 1
    own, *peers = json.loads((tmp_path / "results.json").read_text())["results"]
    assert own["status"] == "failed" and "hides every GPU" in own["detail"] and "step_seconds" not in own
    assert [(row["contender"], row["status"]) for row in peers] == [
        (name, "not run") for name in ("JAX", "PyTorch", "torch.compile")
    ]


def test_a_peer_without_a_gpu_model_is_refused(capsys):
    with pytest.raises(SystemExit):
        command.main(["tiny", "--device", "cuda", "--peer-python", "pytensor=sh"])
    assert "jax and torch" in capsys.readouterr().err
