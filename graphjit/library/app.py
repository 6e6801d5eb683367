"""`tf.app`: parses the flags, then runs a program's `main`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from absl import app as _absl

from graphjit.library import flags


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Calls `main`, by default the script's, with the arguments that are not known flags. Exits with its result."""
    main = main or sys.modules["__main__"].main
    _absl.run(main, argv, flags_parser=lambda words: flags.FLAGS(words, known_only=True))
