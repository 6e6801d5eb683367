"""Sets up a virtual environment and runs graphjit in it, on any system. The Makefile calls this too."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / os.environ.get("VENV", ".venv")
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# For each command: the extra that it needs, and the module that it runs.
COMMANDS = {
    "demo": (None, ["graphjit", "examples/train_spirals.py"]),
    # Two processes and no more, since many tests start threads and processes of their own.
    "test": ("test", ["pytest", "-n", "2"]),
}


def run(python, *arguments):
    status = subprocess.call([str(python), "-m", *arguments], cwd=ROOT)
    if status:
        sys.exit(status)


def install(extra):
    """Each has-* file records a finished step, so that an interrupted set-up is taken up again."""
    if not (VENV / "has-pip").exists():
        run(sys.executable, "venv", str(VENV))
        (VENV / "has-pip").touch()
    done = VENV / ("has-" + (extra or "graphjit"))
    if not done.exists() or done.stat().st_mtime < (ROOT / "pyproject.toml").stat().st_mtime:
        print("Installing into", VENV, flush=True)
        requirement = ".[" + extra + "]" if extra else "."
        run(PYTHON, "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement)
        done.touch()


def main():
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("graphjit needs Python 3.11 or later. Run make.py with one, or name it: make PYTHON=python3.11")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=[*COMMANDS, "install"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="options for pytest, or the extras to install")
    options = parser.parse_args()
    if options.command == "install":
        for extra in options.arguments or [None]:
            install(extra)
    else:
        extra, module = COMMANDS[options.command]
        install(extra)
        run(PYTHON, *module, *options.arguments)


if __name__ == "__main__":
    main()
