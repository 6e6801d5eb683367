import pytest

import graphjit as tf


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    """These tests are about files, so they run in a folder of their own, and compile nothing."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPHJIT_INTERPRET", "1")
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.delenv("GRAPHJIT_ALLOW_MODEL_CODE", raising=False)
    tf.keras.backend.clear_session()
