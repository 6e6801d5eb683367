import pytest

import graphjit as tf


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    tf.summary.FileWriterCache.clear()
