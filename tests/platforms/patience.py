"""A pytest plugin for emulators: the time that a test allows its child processes grows as they slow down."""

import subprocess

import pytest

_SLOWDOWN = 20


@pytest.fixture(autouse=True)
def patient_with_children(monkeypatch):
    communicate = subprocess.Popen.communicate

    def patiently(process, input=None, timeout=None):
        return communicate(process, input, timeout and timeout * _SLOWDOWN)

    monkeypatch.setattr(subprocess.Popen, "communicate", patiently)
