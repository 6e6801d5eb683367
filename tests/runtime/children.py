"""Runs a program in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import graphjit

PRELUDE = "import os, sys, threading, time\nimport numpy as np\nimport graphjit as tf\n"


def command(program):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]


def environment(**variables):
    return os.environ | {"PYTHONPATH": str(Path(graphjit.__file__).parents[1])} | variables


def start(program, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command(program), env=environment(**variables), **pipes)


def finish(process, timeout=90):
    """Its output. It must end well, and say nothing on stderr."""
    try:
        output, complaints = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert (process.returncode, complaints) == (0, "")
    return output


def run(program, **variables):
    return finish(start(program, **variables))
