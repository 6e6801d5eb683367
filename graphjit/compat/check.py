"""`python -m graphjit --check`: lists the TensorFlow names that a program uses and graphjit lacks.

Takes files and folders, prints a line per finding and a summary, and returns the exit code. None of the program's code
is imported or run, and a file that cannot be read is a finding like any other.
"""

from __future__ import annotations

import ast
import functools
import json
import os
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import NamedTuple

from graphjit import tf
from graphjit.compat.references import find_references
from graphjit.tf._namespace import MissingNameError

NOT_IMPLEMENTED = "is not implemented"
NOT_IN_TENSORFLOW = "is not in TensorFlow 1.14 either"
_ONLY_RAISE = (tf.enable_eager_execution, tf.enable_v2_behavior)

_SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages")
# A magic or a shell command, with the lines that continue it; or a request for help.
_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:(?:[\w, ]+=[ \t]*)?(?:!(?!=)|%+[A-Za-z]|\?)(?:.*\\\n)*.*|[\w.]+\?+ *)$", re.M)
_CELL_OF_ANOTHER_LANGUAGE = re.compile(r"\s*%%(?!(time|timeit|capture|prun)\b)")
_UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)


class _Finding(NamedTuple):
    cell: int  # counted from 1 in a notebook, and 0 elsewhere
    line: int
    text: str
    name: str | None = None  # None if the code could not be read


@functools.cache
def why_missing(path: str) -> str | None:
    """None if graphjit has what TensorFlow has at this path."""
    value: object = tf
    for name in path.split("."):
        if not isinstance(value, ModuleType | type):
            return None  # an object such as FLAGS gets its attributes as the program runs
        try:
            value = getattr(value, name)
        except MissingNameError:
            return NOT_IMPLEMENTED
        except AttributeError:
            # The list of TensorFlow's names has no private ones, and no members of classes.
            return NOT_IMPLEMENTED if name.startswith("_") or isinstance(value, type) else NOT_IN_TENSORFLOW
    return NOT_IMPLEMENTED if any(value is function for function in _ONLY_RAISE) else None


def _files(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in _SKIPPED_FOLDERS
            and not os.path.exists(os.path.join(folder, name, "pyvenv.cfg"))
        )
        paths = (os.path.join(folder, name) for name in sorted(files) if name.endswith((".py", ".ipynb")))
        yield from filter(os.path.isfile, paths)


def _code_cells(content: bytes) -> dict[int, str]:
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


def _parse(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # old code is full of invalid escapes
        return ast.parse(source)


def _parse_cell(source: str) -> ast.Module:
    try:
        return _parse(source)
    except SyntaxError:
        if _CELL_OF_ANOTHER_LANGUAGE.match(source):
            return _parse("")
    return _parse(
        textwrap.dedent(_IPYTHON_LINE.sub(lambda line: f"{line[1]}pass" + "\n" * line[0].count("\n"), source))
    )


def _unreadable(error: BaseException, cell: int = 0) -> _Finding:
    if isinstance(error, OSError):
        return _Finding(cell, 0, f"cannot be read: {error.strerror}")
    if isinstance(error, SyntaxError):
        return _Finding(cell, max(error.lineno or 0, 0), f"does not parse as Python 3: {error.msg}")
    return _Finding(cell, 0, f"does not parse: {error if isinstance(error, ValueError) else 'it nests too deeply'}")


def _findings(path: str) -> list[_Finding]:
    findings, trees = [], {}
    try:
        with open(path, "rb") as file:
            content = file.read()
        if path.endswith(".ipynb"):
            for cell, source in _code_cells(content).items():
                try:
                    trees[cell] = _parse_cell(source)
                except _UNREADABLE as error:
                    findings.append(_unreadable(error, cell))
        else:
            trees[0] = _parse(content)
        references = find_references(trees)
    except _UNREADABLE as error:
        return [_unreadable(error)]
    for use in references:
        reason = why_missing(use.path)
        # Code that provides for other versions of TensorFlow takes the same way here as under 1.14.
        if reason and not (use.has_fallback and reason == NOT_IN_TENSORFLOW):
            findings.append(_Finding(use.cell, use.line, f"tf.{use.path} {reason}", use.path))
    return sorted(set(findings), key=lambda finding: finding[:3])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def check(paths: Sequence[str]) -> int:
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    missing, unread = set(), set()
    for file in files:
        for cell, line, text, name in _findings(file):
            place = file + (f":cell {cell}" if cell else "") + (f":{line}" if line else "")
            print(f"{place}: {text}".encode(errors="backslashreplace").decode())
            if name:
                missing.add(name)
            else:
                unread.add(file)
    summary = f"Checked {_count(len(files), 'file')}: {_count(len(missing), 'missing name')}"
    print(f"{summary}, {_count(len(unread), 'file')} not fully read." if unread else f"{summary}.")
    return 1 if missing or unread else 0
