"""`python -m graphjit --check`: lists what a program uses and would not find, the most pressing first.

Takes files and folders, prints a line per finding and a summary, and returns the exit code. None of the program's code
is imported or run, and a file that cannot be read is a finding like any other.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Collection, Iterator, Sequence
from types import ModuleType
from typing import NamedTuple

from graphjit import tf
from graphjit.compat import legacy
from graphjit.compat.checking import libraries, sources
from graphjit.compat.checking.reach import Rank, Reach, is_test, line_ranks
from graphjit.compat.checking.references import FOREIGN, Reference, find_references
from graphjit.tf._namespace import MissingNameError, Namespace, can_import

NOT_IMPLEMENTED = "is not implemented"
NOT_IN_TENSORFLOW = "is not in TensorFlow 1.14 either"
_ONLY_RAISE = (tf.enable_eager_execution, tf.enable_v2_behavior)

_SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages")
_HEADINGS = {
    Rank.REACHED: "On the program's main path:",
    Rank.OPTIONAL: "In branches that may not run:",
    Rank.UNREACHED: "In code that the given scripts do not reach:",
    Rank.TEST: "In tests:",
}


class _Finding(NamedTuple):
    cell: int  # counted from 1 in a notebook, and 0 elsewhere
    line: int
    text: str
    name: str = ""  # empty if the code could not be read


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
            # The list of TensorFlow's names has no members of classes.
            is_listed = isinstance(value, Namespace) or not (name.startswith("_") or isinstance(value, type))
            return NOT_IN_TENSORFLOW if is_listed else NOT_IMPLEMENTED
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


def _judge(use: Reference, own_modules: Collection[str]) -> tuple[str, str] | None:
    """The name that this use would not find, and the reason."""
    if use.path.startswith(FOREIGN):
        path = use.path.removeprefix(FOREIGN)
        return None if use.has_fallback or path.partition(".")[0] in own_modules else libraries.why_gone(path)
    reason = None if use.is_import and can_import(use.path) else why_missing(use.path)
    # Code that provides for other versions of TensorFlow takes the same way here as under 1.14.
    if reason is None or (use.has_fallback and reason == NOT_IN_TENSORFLOW):
        return None
    return f"tf.{use.path}", reason


def _findings(source: sources.Source, own_modules: Collection[str]) -> set[_Finding]:
    findings = {_Finding(*fault) for fault in source.faults}
    try:
        references = find_references(source.trees)
    except RecursionError as error:
        return {_Finding(*sources.fault_of(error))}
    problems = [(use.cell, use.line, *found) for use in references if (found := _judge(use, own_modules))]
    problems += [(cell, *found) for cell, tree in source.trees.items() for found in libraries.refused_idioms(tree)]
    return findings | {_Finding(cell, line, f"{name} {reason}", name) for cell, line, name, reason in problems}


def _ranked_findings(paths: Sequence[str]) -> tuple[int, list[tuple[Rank, str, _Finding]]]:
    """The number of files that were read, and the findings in the order of the report."""
    read = functools.cache(sources.read)
    entries = [os.path.normpath(path) for path in paths if not os.path.isdir(path)]
    reached = Reach(read, entries, [path for path in paths if os.path.isdir(path)]).lines
    # One file may be reached under several spellings. Each is shown under the first.
    listed = [(os.path.normpath(file), path) for path in paths for file in _files(path)]
    files: dict[str, tuple[str, str]] = {}
    for file, origin in [*((file, file) for file in reached), *listed]:
        files.setdefault(os.path.realpath(file), (file, origin))
    own_modules = {part.removesuffix(".py") for file, _ in files.values() for part in file.split(os.sep)[-2:]}

    ranked = []
    for file, origin in files.values():
        findings = _findings(read(file), own_modules)
        ranks = reached.get(file, {}) if entries else line_ranks(read(file)) if findings else {}
        if file not in reached and is_test(os.path.relpath(file, origin)):
            ranks, default = {}, Rank.TEST
        else:
            default = Rank.UNREACHED
        for finding in findings:
            # A syntax error stops the import of its whole file.
            ranked.append((ranks.get(finding[:2] if finding.name else (0, 0), default), file, finding))
    return len(files), sorted(ranked)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def check(paths: Sequence[str]) -> int:
    legacy.install()
    file_count, ranked = _ranked_findings(paths)
    groups = [(rank, list(group)) for rank, group in itertools.groupby(ranked, lambda each: each[0])]
    for rank, group in groups:
        if len(groups) > 1:
            print(_HEADINGS[rank])
        for _, file, (cell, line, text, _) in group:
            place = file + (f":cell {cell}" if cell else "") + (f":{line}" if line else "")
            print(f"{place}: {text}".encode(errors="backslashreplace").decode())
    missing = {finding.name for _, _, finding in ranked if finding.name}
    unread = {file for _, file, finding in ranked if not finding.name}
    summary = f"Checked {_count(file_count, 'file')}: {_count(len(missing), 'missing name')}"
    summary += f", {_count(len(unread), 'file')} not fully read." if unread else "."
    print(f"{summary} None is on the program's main path." if ranked and ranked[0][0] > Rank.REACHED else summary)
    return 1 if ranked else 0
