"""`python -m graphjit --enable` and `--disable`: whether every Python of an environment gives graphjit for TensorFlow.

The switch is one `.pth` file in site-packages, which Python runs as it starts.
"""

from __future__ import annotations

import os
import sys
import sysconfig
from pathlib import Path

from graphjit.compat.importer import ALIAS_FOLDER


def _switch() -> Path:
    return Path(sysconfig.get_path("purelib"), "graphjit-as-tensorflow.pth")


def enable() -> str:
    if sys.prefix == sys.base_prefix and not os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        raise PermissionError(f"{sys.executable} is not in a virtual environment; make one with `python -m venv`")
    # Python ignores a folder that does not exist, so the file does no harm once graphjit is uninstalled.
    startup = f"import os; os.path.isdir({ALIAS_FOLDER!a}) and __import__('_graphjit_startup')"
    _switch().write_text(f"{ALIAS_FOLDER}\n{startup}\n", encoding="locale")
    return f"`import tensorflow` now gives graphjit in {sys.prefix}. To undo that: python -m graphjit --disable"


def disable() -> str:
    _switch().unlink(missing_ok=True)
    return f"`import tensorflow` does not give graphjit in {sys.prefix}, except under `python -m graphjit`."
