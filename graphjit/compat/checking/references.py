"""Finds the names of TensorFlow and of other packages that parsed Python code uses, without running it.

Takes the syntax trees of one file (a notebook has one per cell) and returns a Reference for each use. Imports and
assignments such as `slim = tf.contrib.slim` are followed in source order, with Python's scopes. Values are not
followed through calls, containers or attributes of other objects.
"""

from __future__ import annotations

import ast
import collections
import functools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from graphjit.compat import names as _names

# The path of the package `graphjit`, which has TensorFlow's names and these packages of its own.
_GRAPHJIT = "<graphjit>"
_ENGINE = (
    "bench", "compiler", "distributed", "formats", "graph", "horovod", "kernels", "library", "ops", "runtime", "util",
)  # fmt: skip
# A path starts with this if it is another package's. TensorFlow's paths leave out the name of the package.
FOREIGN = "/"
# What these names nearly always mean when they come from another of the program's files.
_CUSTOMARY = {"tf": "", "slim": "contrib.slim"}
_CATCH_A_MISSING_NAME = {"AttributeError", "ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_TEST_THE_VERSION = {"hasattr", "dir", "__version__", "VERSION", "version_info", "PY2", "PY3"}

_Scope = collections.ChainMap[str, str | None]  # a variable's path, or None if it holds something else
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Reference(NamedTuple):
    cell: int
    line: int
    path: str
    has_fallback: bool  # in a `try` that would catch its absence, or under a test of a version
    is_import: bool


def _member_path(base: str | None, name: str) -> str | None:
    """The path of an attribute, or None if it is not followed."""
    if base == _GRAPHJIT:
        return None if name in _ENGINE else "" if name == "tf" else name
    return None if base is None else _names.join(base, name)


def _package_path(module: str) -> str | None:
    package, *parts = module.split(".")
    root: str | None = {"tensorflow": "", "graphjit": _GRAPHJIT}.get(package, FOREIGN + package)
    return functools.reduce(_member_path, parts, root)


def _mentions(node: ast.AST, words: set[str]) -> bool:
    return any(getattr(part, "id", None) in words or getattr(part, "attr", None) in words for part in ast.walk(node))


def has_fallback(node: ast.Try) -> bool:
    return any(not handler.type or _mentions(handler.type, _CATCH_A_MISSING_NAME) for handler in node.handlers)


class _Finder(ast.NodeVisitor):
    def __init__(self) -> None:
        self.found: list[Reference] = []
        self.patched: set[str] = set()  # paths that the program assigns to
        self.scope: _Scope = collections.ChainMap()
        self.outside_classes = self.scope
        self.cell, self.has_fallback = 0, False
        # A function's body sees names that are bound after its definition, so it is read last.
        self.functions: collections.deque[tuple[_Function, _Scope, int, bool]] = collections.deque()

    def read(self, nodes: Iterable[ast.AST], has_fallback: bool = False) -> None:
        before = self.has_fallback
        self.has_fallback = before or has_fallback
        for node in nodes:
            self.visit(node)
        self.has_fallback = before

    def read_functions(self) -> None:
        while self.functions:
            function, outer, self.cell, self.has_fallback = self.functions.popleft()
            parameters = [node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]
            self.scope = self.outside_classes = outer.new_child(dict.fromkeys(parameters))
            self.read(function.body if isinstance(function.body, list) else [function.body])

    def path_of(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            return _member_path(self.path_of(node.value), node.attr)
        return self.scope.get(node.id) if isinstance(node, ast.Name) else None

    def note(self, node: ast.expr | ast.alias, path: str | None) -> None:
        if path and path != _GRAPHJIT:
            self.found.append(Reference(self.cell, node.lineno, path, self.has_fallback, isinstance(node, ast.alias)))

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.note(alias, _package_path(alias.name))
            package = alias.name.partition(".")[0]
            self.scope[alias.asname or package] = _package_path(alias.name if alias.asname else package)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        base = None if node.level else _package_path(node.module or "")
        for alias in node.names:
            is_foreign = base is None or base.startswith(FOREIGN)
            if is_foreign and alias.name == "*":
                self.note(alias, base)
                self.scope.update({name: path for name, path in _CUSTOMARY.items() if name not in self.scope})
            elif base is None or (is_foreign and alias.name in _CUSTOMARY):
                self.scope[alias.asname or alias.name] = _CUSTOMARY.get(alias.name)
            elif alias.name == "*":
                self.note(alias, base)
                members = _names.members(base.removeprefix(_GRAPHJIT))
                self.scope.update({name: _member_path(base, name) for name in members})
            else:
                self.note(alias, _member_path(base, alias.name))
                self.scope[alias.asname or alias.name] = _member_path(base, alias.name)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self.note(node, self.path_of(node))
        else:
            self.scope[node.id] = None

    def visit_Attribute(self, node: ast.Attribute) -> None:
        path = self.path_of(node)
        if path is not None and isinstance(node.ctx, ast.Load):
            return self.note(node, path)
        if path is not None:
            self.patched.add(path)
        self.visit(node.value)

    def assign(self, targets: list[ast.expr], value: ast.expr) -> None:
        self.visit(value)
        pairs = [(target, value) for target in targets]
        for target in targets:
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
                pairs += zip(target.elts, value.elts, strict=True)
        aliases = {target.id: self.path_of(source) for target, source in pairs if isinstance(target, ast.Name)}
        self.read(targets)
        self.scope.update(aliases)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.assign(node.targets, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.visit(node.annotation)
        if node.value is not None:
            self.assign([node.target], node.value)

    def define(self, node: _Function) -> None:
        self.read([node.args, *getattr(node, "decorator_list", ())])
        self.functions.append((node, self.outside_classes, self.cell, self.has_fallback))
        if not isinstance(node, ast.Lambda):
            self.scope[node.name] = None

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = define

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.read([*node.decorator_list, *node.bases, *node.keywords])
        outer, self.scope = self.scope, self.scope.new_child()
        self.read(node.body)
        self.scope = outer
        self.scope[node.name] = None

    def comprehend(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        outer, self.scope = self.scope, self.scope.new_child()
        for loop in node.generators:
            self.read([loop.iter, loop.target, *loop.ifs])
        self.read([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self.scope = outer

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = comprehend

    def forget_foreign(self, before: Mapping[str, str | None]) -> None:
        for name, path in self.scope.maps[0].items():
            if path and path.startswith(FOREIGN) and path != before.get(name):
                self.scope[name] = None

    def visit_Try(self, node: ast.Try) -> None:
        catches, before = has_fallback(node), dict(self.scope.maps[0])
        self.read(node.body, catches)
        bound = {name: path for name, path in self.scope.maps[0].items() if path is not None}
        self.read(node.handlers, catches)
        # `except ImportError: tf = None` does not end the uses of `tf`.
        self.scope.update({name: path for name, path in bound.items() if self.scope[name] is None})
        if catches:  # either of two libraries may now be behind a name
            self.forget_foreign(before)
        self.read([*node.orelse, *node.finalbody])

    def branch(self, node: ast.If | ast.IfExp) -> None:
        tests_version, before = _mentions(node.test, _TEST_THE_VERSION), dict(self.scope.maps[0])
        self.read(ast.iter_child_nodes(node), tests_version)
        if tests_version:
            self.forget_foreign(before)

    visit_If = visit_IfExp = branch


def find_references(cells: Mapping[int, ast.Module]) -> list[Reference]:
    finder = _Finder()
    for cell, tree in cells.items():
        finder.cell = cell
        finder.visit(tree)
    finder.read_functions()
    patched = tuple(f"{path}." for path in finder.patched)
    return sorted({use for use in finder.found if not f"{use.path}.".startswith(patched)})
