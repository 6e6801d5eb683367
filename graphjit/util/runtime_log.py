"""The runtime's own messages. They go to stderr, and TF_CPP_MIN_LOG_LEVEL hides those below its level."""

from __future__ import annotations

import datetime
import os
import sys

INFO, WARNING, ERROR = 0, 1, 2


def log(level: int, message: str) -> None:
    # Read each time, since programs often set the variable after their imports.
    least = os.environ.get("TF_CPP_MIN_LOG_LEVEL", "").strip()
    if level >= (int(least) if least.isdecimal() else INFO):
        print(f"{datetime.datetime.now()}: {'IWE'[level]} graphjit] {message}", file=sys.stderr, flush=True)
