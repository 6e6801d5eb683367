"""The example of a Keras program."""

from pathlib import Path


def test_the_restored_model_tells_new_waves_apart(python):
    done = python("-m", "graphjit", Path(__file__).parents[2] / "examples" / "keras_signals.py")
    assert done.returncode == 0, done.stderr
    assert "Train on 2400 samples, validate on 600 samples" in done.stdout
    assert float(done.stdout.split()[-1]) > 0.95
