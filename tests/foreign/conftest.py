import pytest


@pytest.fixture(autouse=True)
def interpreted_in_a_scratch_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", "1")
    monkeypatch.chdir(tmp_path)
