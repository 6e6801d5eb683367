"""Each namespace is complete by itself, for Python and for an editor."""

import functools
import json
import os
import re
from pathlib import Path
from types import ModuleType

import jedi
import pytest

import graphjit
from graphjit.compat import names as _names

TREE = Path(graphjit.tf.__file__).parent
# The namespaces that have a file, and the two that are also part of the engine.
PUBLIC = ["compat", "errors"] + sorted(
    ".".join(file.relative_to(TREE).with_suffix("").parts).removesuffix("__init__").rstrip(".")
    for file in TREE.rglob("*.py")
    if file.name == "__init__.py" or not file.name.startswith("_")
)

# Every import of a namespace begins with `import graphjit`, so a fork after that is as good as a new process.
IMPORT_EACH_ALONE = """
import importlib, json, os, sys
import graphjit

graphjit.compat.install()
for path in sys.argv[1:]:
    if os.fork() == 0:
        name, starred = f"tensorflow.{path}".rstrip("."), {}
        listed = dir(importlib.import_module(name))
        exec(f"from {name} import *", starred)
        print(json.dumps([path, listed, list(starred)]), flush=True)
        os._exit(0)
    assert os.wait()[1] == 0, path
"""


def resolve(path):
    return functools.reduce(getattr, filter(None, path.split(".")), graphjit.tf)


def implemented(path):
    listed = set(_names.members(path)) - (set() if path else {"compiler"})  # TensorFlow does not list that one
    return {name for name in listed if not name.startswith("_") and hasattr(resolve(path), name)}


def every_namespace(path=""):
    yield path
    for name in sorted(implemented(path)):
        child = _names.join(path, name)
        if isinstance(resolve(child), ModuleType) and not child.endswith(("compat.v1", "v2.compat")):
            yield from every_namespace(child)


def check_alone(python, paths):
    done = python("-c", IMPORT_EACH_ALONE, *paths, OPENBLAS_NUM_THREADS="1")
    assert done.returncode == 0, done.stderr
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert [path for path, _, _ in reports] == paths
    for path, listed, starred in reports:
        public = {name for name in listed if not name.startswith("_")}
        assert public or path.startswith("python."), path  # some of those have private names only
        assert public >= implemented(path), path
        assert public == set(starred) - {"__builtins__"} == set(getattr(resolve(path), "__all__", public)), path


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


@needs_fork
@pytest.mark.parametrize("part", range(3))
def test_a_public_namespace_is_complete_when_imported_alone(python, part):
    check_alone(python, PUBLIC[part::3])


@needs_fork
@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_every_namespace_is_complete_when_imported_alone(python, part):
    check_alone(python, list(every_namespace())[part::4])


def test_a_public_object_has_each_of_its_public_names():
    lacking = [
        f"{path}.{name} is {synonym}"
        for path in PUBLIC
        if not re.match(r"contrib\.\w+\.", path)  # these are source files, which also list what they import
        for name, entry in _names.members(path).items()
        for synonym in entry.synonyms
        if synonym.rpartition(".")[0] in PUBLIC and not hasattr(resolve(path), name)
        if hasattr(resolve(synonym.rpartition(".")[0]), synonym.rpartition(".")[2])
    ]
    assert lacking == []


def test_a_core_namespace_lists_only_tensorflows_names():
    core = [path for path in PUBLIC if not path.startswith(("contrib", "examples"))]
    own = {_names.join(path, name) for path in core for name in set(resolve(path).__all__) - set(_names.members(path))}
    assert own == {"compat.install", "compat.MissingModuleError", "compat.MissingNameError", "test.mock"}


def test_graphjit_gives_each_of_tensorflows_names():
    assert len(graphjit.__all__) > 500 and set(graphjit.__all__) <= set(dir(graphjit))
    assert [name for name in graphjit.tf.__all__ if getattr(graphjit, name) is not getattr(graphjit.tf, name)] == []


@pytest.mark.parametrize("statement", ["import graphjit as tf", "from graphjit import tf"])
@pytest.mark.parametrize(
    ("name", "home"),
    [
        ("ConfigProto", "graphjit.formats.protos"),
        ("string_split", "graphjit.ops.strings.pieces"),
        ("train.shuffle_batch", "graphjit.library.train.batching"),
        ("compat.v1.Session", "graphjit.runtime"),
        ("contrib.rnn.LSTMCell", "graphjit.library.recurrent.cells"),
    ],
)
def test_an_editor_finds_the_definition(statement, name, home, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path_factory.getbasetemp() / "jedi"))
    project = jedi.Project(TREE.parents[1])
    script = jedi.Script(f"{statement}\ntf.{name}", project=project, environment=jedi.InterpreterEnvironment())
    (definition,) = script.infer()
    assert definition.type in ("class", "function") and definition.module_name.startswith(home)
