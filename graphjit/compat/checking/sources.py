"""Parses a program's files and notebooks, with their magics and their Python 2, into syntax trees.

Each tree keeps the lines of its source. What cannot be read is returned beside the trees, and never raised.
"""

from __future__ import annotations

import ast
import bisect
import contextlib
import itertools
import keyword
import re
import textwrap
import warnings
from collections.abc import Mapping
from typing import NamedTuple

from graphjit.compat.notebooks import code_cells

UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)

# A magic or a shell command, with the lines that continue it; or a request for help.
_IPYTHON_LINE = re.compile(r"^([ \t]*)(?:(?:[\w, ]+=[ \t]*)?(?:!(?!=)|%+[A-Za-z]|\?)(?:.*\\\n)*.*|[\w.]+\?+ *)$", re.M)
# A magic that runs the rest of its line as Python, with its options.
_TIMING_MAGIC = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%(?:time|timeit|prun)(?: +-[nrpl] *\d+| +-\w+)* +(?=\S)", re.M)
_CELL_OF_ANOTHER_LANGUAGE = re.compile(r"\s*%%(?!(time|timeit|capture|prun|python3?)\b|(write)?file .*\.py\b)")

_TEXT = r"""#.*|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*\""""
_STRING_OR_COMMENT = re.compile(_TEXT.replace(r"\\.", r"\\[\s\S]"))
_DOTTED_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_PRINT_STATEMENT = re.compile(r"\s*print\s+[^\s(=]")


class Fault(NamedTuple):
    cell: int  # counted from 1 in a notebook, and 0 elsewhere
    line: int
    text: str


class Source(NamedTuple):
    trees: dict[int, ast.Module]  # by cell
    faults: list[Fault]


def fault_of(error: BaseException, cell: int = 0) -> Fault:
    if isinstance(error, OSError):
        return Fault(cell, 0, f"cannot be read: {error.strerror}")
    if isinstance(error, SyntaxError):
        return Fault(cell, max(error.lineno or 0, 0), f"does not parse as Python 3: {error.msg}")
    return Fault(cell, 0, f"does not parse: {error if isinstance(error, ValueError) else 'it nests too deeply'}")


def _parse(source: str | bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # old code is full of invalid escapes
        return ast.parse(source)


def _statements(source: str) -> list[str]:
    """The logical lines, without their comments and with their strings emptied."""

    def emptied(match: re.Match[str]) -> str:
        return "" if match[0].startswith("#") else "''" + "\\\n" * match[0].count("\n")

    statements, lines, depth = [], [], 0
    for line in _STRING_OR_COMMENT.sub(emptied, source).expandtabs().split("\n"):
        lines.append(line)
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth <= 0 and not line.endswith("\\"):
            statements.append("\n".join(lines))
            lines, depth = [], 0
    return statements + lines


def _names_only(statement: str) -> str:
    """A valid statement that uses the same names on the same lines, and opens a block if this one does."""
    indent = statement[: len(statement) - len(statement.lstrip(" "))]
    lines = [_DOTTED_NAME.findall(line) for line in statement.split("\n")]
    first, second = [*lines[0], "", ""][:2]
    names = "\n".join(
        "".join(f"{name}," for name in line if not any(map(keyword.iskeyword, name.split(".")))) for line in lines
    )
    body = "" if statement.rstrip().endswith(":") else " pass"
    if first in ("def", "class"):
        return f"{indent}{first} {second}(_=({names})):{body}"
    if first in ("else", "finally", "try"):
        return f"{indent}{first}:{body and f' ({names})'}"
    if first in ("elif", "except", "for", "if", "while", "with"):
        return f"{indent}{first if first in ('elif', 'except') else 'if'} ({names}):{body}"
    return f"{indent}({names})"


def _parse_leniently(source: str) -> ast.Module:
    """Reduces each statement that Python 3 refuses to the names in it."""
    statements = [_names_only(each) if _PRINT_STATEMENT.match(each) else each for each in _statements(source)]
    last_lines = list(itertools.accumulate(each.count("\n") + 1 for each in statements))
    reduced = set()
    while True:
        try:
            return _parse("\n".join(statements))
        except SyntaxError as error:
            place = bisect.bisect_left(last_lines, error.lineno or 0)
            if place in reduced or place == len(statements):
                raise
            reduced.add(place)
            statements[place] = _names_only(statements[place])


def _without_magics(source: str) -> str:
    try:
        _parse(source)
    except SyntaxError:
        if _CELL_OF_ANOTHER_LANGUAGE.match(source):
            return ""
        source = _TIMING_MAGIC.sub(r"\1", source)
        return textwrap.dedent(_IPYTHON_LINE.sub(lambda line: f"{line[1]}pass" + "\n" * line[0].count("\n"), source))
    return source


def _add(source: Source, cell: int, code: str | bytes) -> None:
    try:
        code = _without_magics(code) if isinstance(code, str) else code
        source.trees[cell] = _parse(code)
    except UNREADABLE as error:
        source.faults.append(fault_of(error, cell))
        if isinstance(error, SyntaxError):
            with contextlib.suppress(*UNREADABLE):
                text = code if isinstance(code, str) else code.decode(errors="replace")
                source.trees[cell] = _parse_leniently(text.removeprefix("\ufeff").replace("\r\n", "\n"))


def read(path: str) -> Source:
    source = Source({}, [])
    try:
        with open(path, "rb") as file:
            content = file.read()
        cells: Mapping[int, str | bytes] = code_cells(content) if path.endswith(".ipynb") else {0: content}
    except UNREADABLE as error:
        return Source({}, [fault_of(error)])
    for cell, code in cells.items():
        _add(source, cell, code)
    return source
