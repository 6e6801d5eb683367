"""Reads Jupyter notebooks, and runs their cells in IPython with no kernel."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import warnings
from collections.abc import Mapping
from typing import Any

from graphjit.compat.importer import ALIAS_FOLDER


def code_cells(content: bytes) -> dict[int, str]:
    """The source of each code cell, by its place among all the cells, counted from 1."""
    notebook = json.loads(content)
    try:
        cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
        return {
            number: "".join(cell.get("source", cell.get("input", "")))
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except (AttributeError, KeyError, TypeError):
        raise ValueError("this is not a Jupyter notebook") from None


def _new_shell(folder: str) -> Any:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    def show_error(kind: type, error: BaseException, lines: list[str]) -> None:
        if not isinstance(error, SystemExit):
            print(shell.InteractiveTB.stb2text(lines), file=sys.stderr)

    def matplotlib(line: str) -> None:
        """There is no page to draw on."""

    config = Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"xmode": "Plain", "cache_size": 0}})
    shell = InteractiveShell.instance(config=config, ipython_dir=folder, colors="nocolor")
    shell._showtraceback = show_error
    shell.enable_gui = lambda gui=None: None
    shell.displayhook.write_output_prompt = lambda: None
    shell.register_magic_function(matplotlib)
    shell.register_magic_function(lambda line: shell.enable_pylab("agg") and None, magic_name="pylab")
    return shell


def run(path: str, cells: Mapping[int, str]) -> None:
    """Runs the cells in the notebook's folder, as Jupyter does, and exits at the first that fails."""
    os.chdir(os.path.dirname(path))
    os.environ.setdefault("MPLBACKEND", "Agg")
    # A line such as `!python train.py` starts this environment's Python, and that gets graphjit too.
    for name, folder in (("PATH", os.path.dirname(sys.executable)), ("PYTHONPATH", ALIAS_FOLDER)):
        os.environ[name] = os.pathsep.join(filter(None, [folder, os.environ.get(name)]))
    warnings.filterwarnings("ignore", "To exit: use 'exit'|.*non-interactive, and thus|.*non-GUI backend")
    with tempfile.TemporaryDirectory() as folder:  # IPython's own, so that it reads and leaves nothing in ~/.ipython
        shell = _new_shell(folder)
        for number, source in cells.items():
            result = shell.run_cell(source, store_history=False)
            error = result.error_before_exec or result.error_in_exec
            if isinstance(error, SystemExit):
                if error.code not in (None, 0):  # `tf.app.run` ends with an exit, and Jupyter goes on after it
                    raise error
            elif error is not None:
                print(f"graphjit: cell {number} of {path} failed", file=sys.stderr)
                sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
