"""The module `imp`, which Python 3.12 removed, for source files, packages and extensions."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import tokenize
from importlib import machinery
from importlib import reload as reload
from types import ModuleType
from typing import IO, Any

PY_SOURCE, PY_COMPILED, C_EXTENSION, PKG_DIRECTORY, C_BUILTIN = 1, 2, 3, 5, 6
new_module = ModuleType


def get_suffixes() -> list[tuple[str, str, int]]:
    extensions = [(suffix, "rb", C_EXTENSION) for suffix in machinery.EXTENSION_SUFFIXES]
    return [*extensions, (".py", "r", PY_SOURCE), (".pyc", "rb", PY_COMPILED)]


def find_module(name: str, path: list[str] | None = None) -> tuple[IO[Any] | None, str | None, tuple[str, str, int]]:
    if path is None and name in sys.builtin_module_names:
        return None, None, ("", "", C_BUILTIN)
    for folder in sys.path if path is None else path:
        stem = os.path.join(folder, name)
        if os.path.isfile(os.path.join(stem, "__init__.py")):
            return None, stem, ("", "", PKG_DIRECTORY)
        for suffix, mode, kind in get_suffixes():
            if os.path.isfile(stem + suffix):
                file = tokenize.open(stem + suffix) if kind == PY_SOURCE else open(stem + suffix, mode)  # noqa: SIM115
                return file, stem + suffix, (suffix, mode, kind)
    raise ImportError(f"No module named {name!r}", name=name)


def _load(loader: Any) -> ModuleType:
    spec: Any = importlib.util.spec_from_file_location(loader.name, loader.path, loader=loader)
    known = sys.modules.get(loader.name)
    fresh = importlib.util.module_from_spec(spec)
    module = sys.modules[loader.name] = known or fresh
    vars(module).update(vars(fresh))  # a module of this name runs again in its own namespace
    try:
        loader.exec_module(module)
    except BaseException:
        if known is None:
            del sys.modules[loader.name]
        raise
    return sys.modules[loader.name]


def load_source(name: str, pathname: str, file: Any = None) -> ModuleType:
    return _load(machinery.SourceFileLoader(name, pathname))


def load_compiled(name: str, pathname: str, file: Any = None) -> ModuleType:
    return _load(machinery.SourcelessFileLoader(name, pathname))


def load_dynamic(name: str, path: str, file: Any = None) -> ModuleType:
    return _load(machinery.ExtensionFileLoader(name, path))


def load_package(name: str, path: str) -> ModuleType:
    return load_source(name, os.path.join(path, "__init__.py"))


def load_module(name: str, file: Any, filename: str, details: tuple[str, str, int]) -> ModuleType:
    if details[2] == C_BUILTIN:
        return importlib.import_module(name)
    if details[2] == PKG_DIRECTORY:
        return load_package(name, filename)
    return {PY_SOURCE: load_source, PY_COMPILED: load_compiled, C_EXTENSION: load_dynamic}[details[2]](name, filename)
