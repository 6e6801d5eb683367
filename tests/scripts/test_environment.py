"""`--enable` makes every Python of a virtual environment give graphjit, and `--disable` undoes that."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import graphjit
from graphjit.compat import environment

PROGRAM = """if True:
    import sys
    from collections import Mapping
    assert "numpy" not in sys.modules and "graphjit" not in sys.modules
    import numpy as np
    assert np.uint8(9) * 100 == 900
    from tensorflow.contrib import slim
    import tensorflow as tf
    print(tf.__name__, slim is tf.contrib.slim)
"""


def test_enable_and_disable(tmp_path, write):
    venv.create(tmp_path / "env", symlinks=os.name != "nt")
    (program,) = tmp_path.glob("env/bin/python") if os.name != "nt" else tmp_path.glob("env/Scripts/python.exe")
    write("site/tensorflow/__init__.py", "print('another TensorFlow')")
    folders = [tmp_path / "site", Path(graphjit.__file__).parents[1], *filter(lambda p: "-packages" in p, sys.path)]

    def python(*arguments):
        variables = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
        done = subprocess.run([program, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    files = set((tmp_path / "env").rglob("*"))
    assert "--disable" in python("-m", "graphjit", "--enable")
    assert python("-c", PROGRAM) == "graphjit.tf True\n"
    python("-m", "graphjit", "--disable")
    assert python("-c", "import tensorflow") == "another TensorFlow\n"
    assert set((tmp_path / "env").rglob("*")) == files


def test_the_systems_own_python_is_left_alone(monkeypatch, tmp_path):
    for name in ("prefix", "base_prefix"):
        monkeypatch.setattr(sys, name, str(tmp_path))
    monkeypatch.setattr(environment, "_switch", lambda: tmp_path / "switch.pth")
    with pytest.raises(PermissionError, match="not in a virtual environment"):
        environment.enable()
    assert list(tmp_path.iterdir()) == []
