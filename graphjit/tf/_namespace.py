"""Makes a module one of TensorFlow's namespaces, and builds the namespaces that have no file.

A public namespace is a file of imports that lists its names in `__all__` and ends with `publish(__name__)`. A listed
name that the file imports only under TYPE_CHECKING is a submodule or a message class, and loads on first use.

Every other namespace, such as `python.ops.math_ops` or `compat.v2.nn`, is composed: each name is found on first use,
through `_table` and the other names of the same object. What a namespace holds depends only on its path, never on what
the program has imported.

What graphjit lacks is never an attribute, so `hasattr` tells the truth. Import statements are more lenient, because
programs import much that they do not use: see `_stand_ins`.
"""

from __future__ import annotations

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, ModuleType
from typing import Any

from graphjit.compat import names as _names
from graphjit.compat.names import join
from graphjit.formats import protos
from graphjit.graph.version import GIT_VERSION, VERSION
from graphjit.tf import _stand_ins, _table

ROOT = "graphjit.tf"
ABSENT: Any = object()
_paths: dict[str, str] = {}  # each namespace's path in TensorFlow, by its module's name
_composed: dict[str, Namespace] = {}
_TABLE_PATHS = (*_table.SAME_MODULES, *_table.WHOLE_MODULES, *_table.DEFINED_IN)


class MissingNameError(AttributeError):
    """TensorFlow 1.14 has this attribute, and graphjit does not."""


class MissingModuleError(ModuleNotFoundError):
    """This can be imported from TensorFlow 1.14, and not from graphjit."""


def explain_missing(spelling: str) -> str:
    return f"TensorFlow 1.14 has {spelling}, but graphjit does not implement it"


class Namespace(ModuleType):
    """A module that loads its deferred names when asked, and says which of TensorFlow's names it lacks."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__"):
            value = _member(self, name)
            if value is not ABSENT:
                return vars(self).setdefault(name, value)
            if path := tensorflow_path(self, name):
                if statement := _stand_ins.from_import(sys._getframe(1)):
                    return _imported(self, name, path, statement)
                # Given no name, Python would suggest a look-alike, which is rarely a substitute.
                raise MissingNameError(explain_missing(f"tf.{path}"), name="")
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}", name=name, obj=self)

    def __setattr__(self, name: str, value: Any) -> None:
        # An import assigns each submodule to its parent. That must not add a name, or hide a function of that name.
        is_child = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        if not is_child or (isinstance(value, Namespace) and isinstance(_member(self, name), ModuleType)):
            super().__setattr__(name, value)

    @property
    def __all__(self) -> list[str]:
        path, names = _paths[self.__name__], set(_declared(self))
        if _composed.get(path) is self:
            candidates = {*_whole_contents(path), *_names.members(path)} - _children(path)
            names |= {name for name in candidates if not name.startswith("_") and hasattr(self, name)}
        children = _children(path) - names - (set() if path else {"compiler"})  # TensorFlow hides that one too
        return sorted(names | {name for name in children if _has_content(join(path, name))})

    def __dir__(self) -> list[str]:
        return [*self.__all__, *(name for name in vars(self) if name.startswith("__"))]


def publish(module_name: str, path: str | None = None) -> None:
    """Makes a loaded module a Namespace. One from outside graphjit.tf needs the `path` that TensorFlow has it at."""
    module = sys.modules[module_name]
    _paths[module_name] = module_name[len(ROOT) + 1 :] if path is None else path
    for helper in ("TYPE_CHECKING", "publish"):
        vars(module).pop(helper, None)
    vars(module).setdefault("__path__", [])  # only a package can have composed namespaces below it
    for name in vars(module)["__all__"]:
        if type(function := vars(module).get(name)) is FunctionType and function.__module__.startswith("graphjit"):
            _present(function, module_name, name)
    module.__class__ = Namespace


def _present(function: FunctionType, module_name: str, name: str) -> None:
    """Libraries read the signatures of TensorFlow's functions and pickle them, so ours must look as plain."""
    function.__annotations__ = {}
    if getattr(sys.modules.get(function.__module__), "__dict__", {}).get(function.__qualname__) is not function:
        function.__module__, function.__qualname__ = module_name, name  # it was made by another function


def tensorflow_path(namespace: Namespace, name: str) -> str | None:
    """Where TensorFlow 1.14 has this member of the namespace, or None."""
    path = _paths[namespace.__name__]
    return join(path, name) if name in _names.members(path) else _names.imports(path).get(name)


def can_import(path: str) -> bool:
    """Whether an import statement takes this path, even if graphjit lacks it: any module, function or class."""
    parent, _, name = path.rpartition(".")
    parent = parent.removeprefix("compat.v1").lstrip(".")
    entry = _names.members(parent).get(name)
    return name in _names.imports(parent) if entry is None else not entry.is_constant


def file_spec(module: ModuleType, name: str) -> ModuleSpec | None:
    """The spec of the submodule, if there is a source file for it."""
    spec = PathFinder.find_spec(f"{module.__name__}.{name}", vars(module).get("__path__", []))
    return spec if spec is not None and spec.origin else None


def submodule(namespace: Namespace, name: str) -> ModuleType | None:
    """What importing `name` from below the namespace gives."""
    value = _member(namespace, name) if name in _declared(namespace) else None
    if isinstance(value, ModuleType):
        return value
    parent = _paths[namespace.__name__]
    return _compose(join(parent, name)) if name in _children(parent) else None


def program_of(namespace: ModuleType) -> ModuleType | None:
    """The module whose code `python -m` runs for this namespace, if there is one."""
    name = _table.PROGRAMS.get(_paths.get(namespace.__name__, ""))
    return None if name is None else importlib.import_module(name)


def _declared(namespace: ModuleType) -> list[str]:
    return vars(namespace)["__all__"]


def _member(namespace: Namespace, name: str) -> Any:
    if name in vars(namespace):
        return vars(namespace)[name]
    if name in _declared(namespace):
        if file_spec(namespace, name):
            return importlib.import_module(f"{namespace.__name__}.{name}")
        return getattr(protos, name, ABSENT)  # absent if the program has deleted the name
    path = _paths[namespace.__name__]
    if _composed.get(path) is namespace and (value := _composed_member(path, name)) is not ABSENT:
        return value
    if name in _children(path):
        return _compose(join(path, name)) if _has_content(join(path, name)) else ABSENT
    home = _names.imports(path).get(name)
    return _module_at(home) if home and _has_content(home) else ABSENT


def _module_at(path: str) -> Any:
    return importlib.import_module(f"{ROOT}.{path}")


def _imported(namespace: Namespace, name: str, path: str, statement: _stand_ins.Statement) -> Any:
    """What `from namespace import name` gives when graphjit lacks the name."""
    entry = _names.members(_paths[namespace.__name__]).get(name)
    if entry is None or entry.is_namespace:
        return _module_at(path)
    if entry.is_constant or statement.has_handler:
        raise MissingModuleError(explain_missing(f"tensorflow.{path}"), name=f"tensorflow.{path}")
    return _stand_ins.stand_in(name, explain_missing(f"tf.{path}"), MissingNameError)


@functools.cache
def _children(path: str) -> frozenset[str]:
    """The namespaces right below `path`, in TensorFlow's list or in the table."""
    listed = (key.rpartition(".") for key in _table.WHOLE_MODULES)
    return frozenset(
        [name for name, entry in _names.members(path).items() if entry.is_namespace]
        + [name for parent, _, name in listed if parent == path]
    )


@functools.cache
def _has_content(path: str) -> bool:
    """Whether graphjit has a function or a class of this namespace. Constants alone, as in `tf.lite`, do not count."""

    def counts(name: str, entry: _names.Name) -> bool:
        # What the source files of a package import, such as `tf_export`, says nothing about its contents.
        if entry.is_namespace:
            return name != "python" and not path.startswith(("contrib", "compiler")) and _has_content(join(path, name))
        home = "".join(entry.synonyms[-1:])
        is_borrowed = home.startswith("python.util.")
        return not name.startswith("_") and not is_borrowed and callable(_equivalent(path, name))

    return (
        any(f"{key}.".startswith(f"{path}.") for key in _TABLE_PATHS)
        or bool(_whole_modules(path))
        or any(counts(name, entry) for name, entry in _names.members(path).items())
    )


def _whole_modules(path: str) -> list[ModuleType]:
    """The modules that the table gives for `path`, or else the matching submodules of those for its parent."""
    if path in _table.WHOLE_MODULES:
        return [importlib.import_module(f"graphjit.{name}") for name in _table.WHOLE_MODULES[path].split()]
    parent, _, name = path.rpartition(".")
    packages = _whole_modules(parent) if parent else []
    return [importlib.import_module(f"{package.__name__}.{name}") for package in packages if file_spec(package, name)]


def _public_value(path: str) -> Any:
    """What a namespace's file lists at this path, or ABSENT."""
    value: Any = sys.modules[ROOT]
    for name in path.split("."):
        value = _member(value, name) if isinstance(value, Namespace) and name in _declared(value) else ABSENT
    return value


def _defined(path: str) -> Any:
    """What a file, the table or the op registry gives for exactly this path, or ABSENT."""
    if (value := _public_value(path)) is not ABSENT:
        return value
    parent, _, name = path.rpartition(".")
    if name in _whole_contents(parent):
        return _whole_contents(parent)[name]
    for source in _table.DEFINED_IN.get(parent, "").split():
        value = getattr(importlib.import_module(f"graphjit.{source}"), name, ABSENT)
        if value is not ABSENT and not isinstance(value, ModuleType):
            return value
    return _derived(parent, name) or ABSENT


def _derived(parent: str, name: str) -> Any:
    """A function that is made from an op type or from its 1.x twin, or None."""
    if parent == "raw_ops" or parent.rpartition(".")[2].startswith("gen_"):
        from graphjit.library import raw_ops

        return raw_ops.function_for(name) if parent == "raw_ops" else raw_ops.function_named(name)
    if parent.startswith("compat.v2"):
        from graphjit.tf import _twins

        path = join(parent, name).removeprefix("compat.v2.")
        original = _public_value(_twins.original_of(path)) if path in _twins.PATHS else ABSENT
        return None if original is ABSENT else _twins.twin(path, original)
    return None


def _equivalent(path: str, name: str) -> Any:
    """What graphjit holds for a name, not itself a namespace, that TensorFlow has at `path`."""
    synonyms = _names.members(path)[name].synonyms
    public = [synonym for synonym in synonyms if not synonym.startswith(("python.", "contrib."))]
    for spelling in dict.fromkeys([*public, join(path, name), *synonyms]):
        if (value := _defined(spelling)) is not ABSENT:
            return value
    return ABSENT


def _contents(module: ModuleType) -> dict[str, Any]:
    """A module's own names, private ones included, without modules and without what it imports from other projects."""
    if isinstance(module, Namespace):
        found = {name: _member(module, name) for name in _declared(module) if not file_spec(module, name)}
    else:
        found = {
            name: value
            for name, value in list(vars(module).items())
            if not name.startswith("__") and str(getattr(value, "__module__", "graphjit")).startswith("graphjit")
        }
    return {name: value for name, value in found.items() if not isinstance(value, ModuleType)}


@functools.cache
def _whole_contents(path: str) -> dict[str, Any]:
    return {name: value for module in reversed(_whole_modules(path)) for name, value in _contents(module).items()}


def _composed_member(path: str, name: str) -> Any:
    if name in _whole_contents(path):
        return _whole_contents(path)[name]
    entry = _names.members(path).get(name)
    return ABSENT if entry is None or entry.is_namespace else _equivalent(path, name)


def _compose(path: str) -> ModuleType:
    if path in _table.SAME_MODULES:
        return importlib.import_module(f"graphjit.{_table.SAME_MODULES[path]}")
    for module in _whole_modules(path) if path.startswith("contrib.slim.python.slim.") else ():
        if isinstance(module, Namespace) and not module.__path__:
            return module  # TensorFlow's `slim.learning` and its kin are these very modules
    if path not in _composed:
        namespace = Namespace(f"{ROOT}.{path}", f"The part of TensorFlow's `{path}` that graphjit implements.")
        vars(namespace).update(__all__=[], __path__=[], __spec__=ModuleSpec(namespace.__name__, None, is_package=True))
        if path in ("compat.v2", "python.framework.versions"):
            vars(namespace).update(__version__=VERSION, __git_version__=GIT_VERSION)
        _paths[namespace.__name__] = path
        _composed.setdefault(path, namespace)
    return _composed[path]
