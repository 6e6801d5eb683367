"""Works out how surely entry scripts reach each line of a program, from its syntax alone.

A module is reached through an import. A function or a class at the top of a reached module is reached if reached code
mentions its name, even as an attribute or in a string. So this errs towards "reached".
"""

from __future__ import annotations

import ast
import collections
import enum
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence

from graphjit.compat.checking.references import has_fallback
from graphjit.compat.checking.sources import Source

_TEST_FILE = re.compile(r"(^|[/\\])(tests?[/\\]|test_[^/\\]*$|conftest\.py$|[^/\\]*_(test|unittest)s?\.py$)")
_DOTTED_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Rank(enum.IntEnum):
    REACHED = 0
    OPTIONAL = 1
    UNREACHED = 2
    TEST = 3


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def _is_main_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and getattr(node.left, "id", None) == "__name__"


def _walk(root: ast.AST, rank: Rank, is_entry: bool) -> Iterator[tuple[ast.AST, Rank]]:
    """Each node that can run, with its rank. That is OPTIONAL in a branch of an `if`, and where an error is caught."""
    pending = [(root, rank)]
    while pending:
        node, rank = pending.pop()
        yield node, rank
        optional: list[ast.AST] = []
        skipped: list[ast.stmt] = []
        if isinstance(node, ast.If) and _is_main_test(node.test):
            skipped = [] if is_entry else node.body
        elif isinstance(node, ast.If | ast.IfExp):
            optional = [child for child in ast.iter_child_nodes(node) if child is not node.test]
        elif isinstance(node, ast.Try):
            optional = [*node.handlers, *(node.body if has_fallback(node) else [])]
        ranks = dict.fromkeys(optional, Rank.OPTIONAL)
        pending += [(child, ranks.get(child, rank)) for child in ast.iter_child_nodes(node) if child not in skipped]


def _module_files(folder: str, parts: Sequence[str]) -> list[str]:
    """The files that importing this module from the folder runs."""
    stems = [os.path.join(folder, *parts[:count]) for count in range(1, len(parts) + 1)]
    files = (stem + ending for stem in stems for ending in (os.sep + "__init__.py", ".py"))
    return [os.path.normpath(file) for file in files if os.path.isfile(file)]


def _import_roots(entry: str) -> list[str]:
    """The script's folder, and those that it may be run from as a module or add to its path."""
    folders = [os.path.dirname(entry) or os.curdir]
    while os.path.isfile(os.path.join(folders[-1], "__init__.py")) and len(folders) < 32:
        folders.append(os.path.join(folders[-1], os.pardir))
    return [*folders, os.curdir]


class Reach:
    """`lines` has the rank of each (cell, line) that is reached, for each file that is."""

    def __init__(self, read: Callable[[str], Source], entries: Sequence[str], folders: Sequence[str]) -> None:
        self.lines: dict[str, dict[tuple[int, int], Rank]] = {}
        self._read, self._entries = read, entries
        self._roots = list(dict.fromkeys([*(root for entry in entries for root in _import_roots(entry)), *folders]))
        self._mentioned: set[str] = set()
        self._waiting: dict[str, list[tuple[str, int, ast.AST]]] = collections.defaultdict(list)
        # All that surely runs is visited first, so each thing is first met at its best rank.
        self._queues: dict[Rank, list[Callable[[Rank], None]]] = {Rank.REACHED: [], Rank.OPTIONAL: []}
        for entry in entries:
            self._later(Rank.REACHED, self._load, entry)
        self._later(Rank.REACHED, self._mention, "main")  # which `tf.app.run` calls
        for rank, queue in self._queues.items():
            while queue:
                queue.pop()(rank)

    def _later(self, rank: Rank, action: Callable[..., None], *arguments: object) -> None:
        self._queues[rank].append(functools.partial(action, *arguments))

    def _load(self, file: str, rank: Rank) -> None:
        if file in self.lines:
            return
        self.lines[file] = {(0, 0): rank}
        for cell, tree in self._read(file).trees.items():
            for node in tree.body:
                # A decorator may register a function, to be called under another name.
                if isinstance(node, _Definition) and not node.decorator_list and node.name not in self._mentioned:
                    self._waiting[node.name].append((file, cell, node))
                    for part in node.bases if isinstance(node, ast.ClassDef) else node.args.defaults:
                        self._visit(file, cell, part, rank)
                else:
                    self._visit(file, cell, node, rank)

    def _mention(self, name: str, rank: Rank) -> None:
        self._mentioned.add(name)
        for file, cell, node in self._waiting.pop(name, ()):
            self._visit(file, cell, node, rank)

    def _import(self, importer: str, level: int, module: str, rank: Rank) -> None:
        folder = os.path.dirname(importer)
        roots = [os.path.join(folder, *[os.pardir] * (level - 1))] if level else [*self._roots, folder]
        for file in next(filter(None, (_module_files(root, module.split(".")) for root in roots)), []):
            self._load(file, rank)

    def _visit(self, file: str, cell: int, root: ast.AST, rank: Rank) -> None:
        for node, own in _walk(root, rank, file in self._entries):
            if hasattr(node, "lineno"):
                place = cell, node.lineno
                self.lines[file][place] = min(own, self.lines[file].get(place, own))
            names: list[str] = []
            match node:
                case ast.Name(id=name) | ast.Attribute(attr=name):
                    names = [name]
                case ast.Import(names=aliases):
                    for alias in aliases:
                        self._later(own, self._import, file, 0, alias.name)
                case ast.ImportFrom(module=module, names=aliases, level=level):
                    names = [alias.name for alias in aliases if alias.asname]
                    for alias in aliases:
                        self._later(own, self._import, file, level, ".".join(filter(None, [module, alias.name])))
                case ast.Constant(value=str(text)) if len(text) < 200 and _DOTTED_NAME.fullmatch(text):
                    names = text.split(".")
                    if len(names) > 1:  # such as "training.networks.generator" in a configuration
                        self._later(own, self._import, file, 0, text)
            for name in names:
                if name not in self._mentioned:
                    self._later(own, self._mention, name)


def line_ranks(source: Source) -> dict[tuple[int, int], Rank]:
    """The ranks in a file when there is no entry script, so that all of its code counts as reached."""
    ranks: dict[tuple[int, int], Rank] = {(0, 0): Rank.REACHED}
    for cell, tree in source.trees.items():
        for node, rank in _walk(tree, Rank.REACHED, is_entry=True):
            if hasattr(node, "lineno"):
                ranks[cell, node.lineno] = min(rank, ranks.get((cell, node.lineno), rank))
    return ranks
