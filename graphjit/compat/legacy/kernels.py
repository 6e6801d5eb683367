"""Makes two things harmless in IPython and Jupyter: Colab's `%tensorflow_version`, and a kernel's `-f FILE`."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import wrap


def without_connection_file(arguments: list[str]) -> list[str]:
    """A command line without the `-f FILE.json` or `--f=FILE.json` that a Jupyter kernel is started with."""
    for place, argument in enumerate(arguments):
        words = arguments[place : place + (2 if argument == "-f" else 1)]
        if (argument == "-f" or argument.startswith(("-f=", "--f="))) and words[-1].endswith(".json"):
            return arguments[:place] + arguments[place + len(words) :]
    return arguments


def tensorflow_version(line: str) -> None:
    """Selects a TensorFlow in Colab. graphjit is always 1.14."""
    if line.strip().startswith("2"):
        print("graphjit gives TensorFlow 1.14, whatever %tensorflow_version asks for.", file=sys.stderr)


def _adapt(shell: Any) -> None:
    shell.register_magic_function(tensorflow_version)
    if hasattr(shell, "kernel"):  # it has read its arguments by now, and the program's parser would refuse them
        sys.argv[:] = without_connection_file(sys.argv)


def restore(module: ModuleType) -> None:
    def initialize(original: Any, shell: Any, *args: Any, **kwargs: Any) -> None:
        original(shell, *args, **kwargs)
        _adapt(shell)

    wrap(module.InteractiveShell, "__init__", initialize)
    if module.InteractiveShell.initialized():
        _adapt(module.InteractiveShell.instance())
