"""Runs a program as Python would, with `import tensorflow` giving graphjit.

The program gets Python's own sys.argv, sys.path[0], `__main__` module, exit code and tracebacks.
"""

from __future__ import annotations

import builtins
import importlib.util
import io
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from graphjit.compat.importer import install
from graphjit.graph import version

USAGE = """\
usage: python -m graphjit SCRIPT [ARGS...]
       python -m graphjit NOTEBOOK.ipynb [ARGS...]
       python -m graphjit -m MODULE [ARGS...]
       python -m graphjit --check PATH [PATH...]
       python -m graphjit --enable | --disable | --version"""
HELP = f"""{USAGE}

Runs a TensorFlow 1.x program unmodified: `import tensorflow` gives graphjit.
Everything after SCRIPT or MODULE goes to the program.

--check runs nothing. It lists the names that the Python files and notebooks
under PATH use and would not find, and exits with 1 if there is a problem. Give
the script that you mean to run as a PATH, and what it reaches comes first.

--enable makes `import tensorflow` give graphjit in this whole virtual
environment: in plain python, pytest, Jupyter and child processes.
--disable undoes that."""


def _refuse(problem: str, show_usage: bool = False) -> NoReturn:
    print(f"{USAGE}\ngraphjit: {problem}" if show_usage else f"graphjit: {problem}", file=sys.stderr)
    sys.exit(2)


def _version() -> str:
    from importlib import metadata

    try:
        own = metadata.version("graphjit")
    except metadata.PackageNotFoundError:
        own = "(not installed)"
    return f"graphjit {own}, for TensorFlow {version.VERSION} programs"


def _check(paths: list[str]) -> NoReturn:
    if not paths:
        _refuse("--check needs a file or a folder", show_usage=True)
    for path in paths:
        if not os.path.exists(path):
            _refuse(f"there is no file or folder {path!r}")
    if not sys.flags.safe_path:
        del sys.path[0]  # the working folder, where a file of the program's could stand in for a library
    from graphjit.compat.check import check

    sys.exit(check(paths))


def _switch_environment(option: str) -> None:
    from graphjit.compat import environment

    try:
        print(environment.enable() if option == "--enable" else environment.disable())
    except OSError as error:
        _refuse(f"{option} failed: {error}")


def _search_first(folder: str) -> None:
    # `python -m` has put the working folder first, unless it was told to add nothing (-P, -I).
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _new_main(file: str | None, loader: Any, spec: ModuleSpec | None = None) -> ModuleType:
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=file, __loader__=loader, __spec__=spec, __cached__=None, __builtins__=builtins)
    module.__package__ = spec.parent if spec else None
    return module


def _execute_spec(spec: ModuleSpec) -> None:
    loader: Any = spec.loader
    code = loader.get_code(spec.name) if hasattr(loader, "get_code") else None
    if code is None:
        _refuse(f"{spec.name} holds no Python code")
    exec(code, vars(_new_main(spec.origin, loader, spec)))


def _run_notebook(path: str, content: bytes) -> None:
    from graphjit.compat import notebooks

    try:
        cells = notebooks.code_cells(content)
    except (ValueError, RecursionError) as error:
        _refuse(f"can't read the notebook {path!r}: {error}")
    notebooks.run(path, cells)


def _run_script(arguments: list[str]) -> None:
    sys.argv[:] = arguments
    path = os.path.abspath(arguments[0])
    if spec := PathFinder.find_spec("__main__", [path]):  # a folder or a zip file
        sys.path[: 0 if sys.flags.safe_path else 1] = [path]
        return _execute_spec(spec)
    if os.path.isdir(path):
        _refuse(f"{arguments[0]!r} is a folder with no __main__.py")
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        _refuse(f"can't open file {arguments[0]!r}: {error.strerror}")
    _search_first(os.path.dirname(os.path.realpath(path)))
    if path.lower().endswith(".ipynb"):
        return _run_notebook(path, source)
    code = compile(source, path, "exec", dont_inherit=True)
    exec(code, vars(_new_main(path, SourceFileLoader("__main__", path))))


def _run_module(name: str, arguments: list[str]) -> None:
    sys.argv[:] = ["-m", *arguments]
    if not all(name.split(".")):
        _refuse(f"{name!r} is not a module name")
    try:
        spec = importlib.util.find_spec(name)
        if spec is not None and spec.submodule_search_locations is not None:
            name += ".__main__"
            spec = importlib.util.find_spec(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # from the code of a parent package
        _refuse(str(error))
    if spec is None:
        _refuse(f"no module named {name!r}")
    sys.argv[0] = spec.origin or name
    _execute_spec(spec)


def _hide_own_frames(trace: TracebackType | None) -> None:
    """Makes the report of an uncaught error start at the program's first frame. Python still decides how to exit."""
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    report = sys.excepthook

    def report_from_program(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.excepthook = report
        report(kind, error.with_traceback(trace), trace)

    sys.excepthook = report_from_program


def main() -> None:
    install()
    try:
        match sys.argv[1:]:
            case ["-h" | "--help", *_]:
                print(HELP)
            case ["--version", *_]:
                print(_version())
            case ["--check", *paths]:
                _check(paths)
            case ["--enable" | "--disable" as option]:
                _switch_environment(option)
            case ["--enable" | "--disable" as option, *_]:
                _refuse(f"{option} takes no arguments", show_usage=True)
            case [] | ["--"]:
                _refuse("name a script to run", show_usage=True)
            case ["-m"]:
                _refuse("-m needs the name of a module", show_usage=True)
            case ["-m", name, *arguments]:
                _run_module(name, arguments)
            case ["--", *arguments]:
                _run_script(arguments)
            case [option, *_] if option.startswith("-"):
                _refuse(f"unknown option {option}", show_usage=True)
            case arguments:
                _run_script(arguments)
    except SystemExit:
        raise
    except BaseException as error:
        _hide_own_frames(error.__traceback__)
        raise
