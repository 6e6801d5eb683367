import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import graphjit


@pytest.fixture
def python(tmp_path):
    """Runs Python in the test's folder, with the graphjit under test and the folder `site` on its path."""

    def run(*arguments, **environment):
        path = os.pathsep.join([str(Path(graphjit.__file__).parents[1]), str(tmp_path / "site")])
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, source):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        return name

    return write


@pytest.fixture
def output(python, write):
    """What a program that must succeed prints under `python -m graphjit`."""

    def output(source, **environment):
        done = python("-m", "graphjit", write("program.py", source), **environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return output
