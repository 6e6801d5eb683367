"""`graphjit-bench keras`."""

import json

from graphjit.bench import command, keras_fit


def test_it_times_graphjit_and_reports_a_peer_that_fails(tmp_path, capsys):
    arguments = ["keras", "dense", "--epochs", "1", "--share", "0.005", "--json", str(tmp_path / "rows.json")]
    assert command.main([*arguments, "--tensorflow", str(tmp_path / "missing")]) == 1
    ours, theirs = json.loads((tmp_path / "rows.json").read_text())
    assert ours["epoch"] > 0 and 0 < ours["loss"] < 5 and "failure" in theirs
    assert "tf.keras failed on the dense model" in capsys.readouterr().out


def test_a_peer_with_another_loss_gets_no_time(monkeypatch, capsys):
    def measure(contender, model, options):
        return {"version": "1", "loss": 1 if contender.library == "graphjit" else 1.1, "first": 1, "epoch": 0.5}

    monkeypatch.setattr(keras_fit, "_measure", measure)
    assert keras_fit.main(["dense", "--tensorflow", "python"]) == 1
    printed = capsys.readouterr().out
    assert printed.count("0.500 s") == 1 and "its loss is 1.10000" in printed
