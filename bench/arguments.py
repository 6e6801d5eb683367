"""Types of command-line argument that several of the benchmark's commands take."""

from __future__ import annotations

import argparse
import math
import os
import shutil
from collections.abc import Callable, Sequence
from typing import Any


def positive(kind: type) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return kind(text)

    return positive_number


def interpreter(libraries: Sequence[str]) -> Callable[[str], tuple[str, str]]:
    """NAME=PATH: one of these libraries, and a Python that has it."""

    def library_and_path(text: str) -> tuple[str, str]:
        library, _, path = text.partition("=")
        if library not in libraries or not path:
            raise argparse.ArgumentTypeError(f"expected NAME=PATH, where NAME is one of {', '.join(libraries)}")
        if (found := shutil.which(os.path.expanduser(path))) is None:
            raise argparse.ArgumentTypeError(f"{path} is not a program")
        return library, os.path.abspath(found)  # following the link would leave its virtual environment

    return library_and_path
