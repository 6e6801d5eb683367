"""What users install holds everything, and works outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INSTALLED_AS = {"graphjit": "graphjit", "kernels": "graphjit/kernels", "bench": "graphjit/bench"}
# `make test-install` names the oldest and the newest supported Python here.
PYTHONS = os.environ.get("GRAPHJIT_TEST_PYTHONS", sys.executable).split(os.pathsep)


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """A copy of what a build reads."""
    copy = tmp_path / "checkout"
    for folder in INSTALLED_AS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    return copy


def build_wheel(checkout):
    """Builds the sdist, and the wheel from that."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    return wheel


def test_the_wheel_holds_every_file_and_nothing_else(checkout):
    expected = {
        f"{target}/{path.relative_to(checkout / folder).as_posix()}"
        for folder, target in INSTALLED_AS.items()
        for path in (checkout / folder).rglob("*")
        if path.is_file()
    }
    (checkout / "kernels/cpu/__pycache__").mkdir()
    (checkout / "kernels/cpu/__pycache__/stale.pyc").touch()
    with zipfile.ZipFile(build_wheel(checkout)) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"graphjit/py.typed", "graphjit/compat/names.txt.gz", "graphjit/kernels/cpu/jit.py"} <= expected


def test_a_checkout_needs_no_links_and_no_installation(checkout):
    assert [path for folder in INSTALLED_AS for path in (ROOT / folder).rglob("*") if path.is_symlink()] == []
    program = "from graphjit import bench, kernels; print(kernels.__file__); print(bench.__file__)"
    found = run(sys.executable, "-c", program, cwd=checkout).splitlines()
    assert found == [str(checkout / folder / "__init__.py") for folder in ("kernels", "bench")]


def editable(checkout):
    return f"--editable={checkout}"


def git_url(checkout):
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run("git", *identity, "commit", "-m", "Snapshot", cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("source", [build_wheel, git_url, editable])
def test_a_fresh_installation_runs_the_readme_the_demo_and_the_benchmark(checkout, tmp_path, source, python):
    run(python, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    run(programs / "python", "-m", "pip", "install", source(checkout), cwd=tmp_path)
    if source is not editable:
        checkout.rename(tmp_path / "out of reach")
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert run(programs / "python", "-c", program, cwd=tmp_path).startswith("3.00 2.00\n")
    demo = shutil.copy(ROOT / "examples" / "train_spirals.py", tmp_path)
    assert "Test accuracy" in run(programs / "python", "-m", "graphjit", demo, cwd=tmp_path)
    assert "µs" in run(programs / "graphjit-bench", "tiny", "--rounds", "1", cwd=tmp_path)
