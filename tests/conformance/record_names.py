"""Lists TensorFlow 1.14's names for graphjit.compat.names, which describes the format. Run it under TensorFlow 1.14:

python record_names.py ../../graphjit/compat/names.txt.gz
"""

import ast
import collections
import gzip
import importlib
import os
import re
import sys
import types

import tensorflow as tf

# The packages that programs import from by file, next to the public API.
PACKAGES = ("python", "contrib", "core", "examples.tutorials", "lite.python", "compiler")
SKIPPED = re.compile(r"_test$|\.kernel_tests|\.examples\.|\.benchmarks\b|_main$|\.(setup|tools\.api)\b|\._")
NOISE = re.compile(
    r"^__|^_tf_api_|_swigregister$|^_\w+(_outputs|Output)$|_eager_fallback$"
    r"|^(absolute_import|division|print_function|unicode_literals)$"
)
ACCIDENTS = ("s", "plugin_dir", "tools", "pywrap_tensorflow")  # variables of TensorFlow's own start-up code
SUMMARY = "SummaryWriter audio create_file_writer create_noop_writer flush histogram image record_if scalar text write"
STEPS = "get_step set_step summary_scope write_raw_pb"
PRIMITIVES = (str, bytes, int, float, tuple, type(None))


def members(module):
    found = {name: getattr(module, name, None) for name in dir(module) if not NOISE.search(name)}
    return {name: value for name, value in found.items() if not is_foreign(value)}


def plain_members(module):
    return {name: value for name, value in members(module).items() if not isinstance(value, types.ModuleType)}


def is_foreign(value):
    """Whether a module merely imported this from outside TensorFlow."""
    if isinstance(value, types.ModuleType):
        return not value.__name__.startswith("tensorflow")
    home = getattr(value, "__module__", None) if isinstance(value, (type, types.FunctionType)) else None
    return home is not None and home.split(".")[0] in ("builtins", "collections", "functools", "six", "numpy")


def join(path, name):
    return path + "." + name if path else name


def walk(path, module, namespaces):
    """Records a curated namespace, in which every module is one too."""
    namespaces[path] = {name: value for name, value in members(module).items() if not name.startswith("_")}
    for name, value in list(namespaces[path].items()):
        child = join(path, name)
        if child in ACCIDENTS:
            del namespaces[path][name]
        elif isinstance(value, types.ModuleType) and not re.search(r"(compat\.v[12]|^contrib)$", child):
            if "api" in value.__name__ or value.__name__.endswith(child):
                walk(child, value, namespaces)
            elif path.startswith("contrib") and value.__name__.startswith("tensorflow.python") and name != "nest":
                del namespaces[path][name]  # left behind by an `import *`
            else:
                walk_files(child, value, namespaces)


def walk_files(path, module, namespaces):
    """Records an ordinary module and its submodules, without the modules that it imports."""
    namespaces[path] = plain_members(module)
    for name, value in members(module).items():
        if isinstance(value, types.ModuleType) and value.__name__ == join(module.__name__, name):
            walk_files(join(path, name), value, namespaces)


def import_files(package):
    root = os.path.dirname(os.path.dirname(tf.__file__))
    for folder, _, files in os.walk(os.path.join(root, "tensorflow", *package.split("."))):
        for file in sorted(files):
            name = os.path.relpath(os.path.join(folder, file), root)[:-3].replace(os.sep, ".")
            name = name.replace(".__init__", "")
            if file.endswith(".py") and not SKIPPED.search(name[len("tensorflow.example") :]):
                try:
                    module = importlib.import_module(name)
                except Exception:  # some need packages that are not installed
                    module = outline(name, os.path.join(folder, file))
                yield name[len("tensorflow.") :], module


def outline(name, file):
    """A module with a blank function for each function and class that the file defines."""
    module = types.ModuleType(name)
    with open(file, "rb") as source:
        for node in ast.parse(source.read()).body:
            if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                setattr(module, node.name, lambda: None)
    return module


def identity(name, value):
    # Equal constants are often one object by accident.
    return (name, repr(value)) if isinstance(value, PRIMITIVES) else id(value)


def exported_names(value):
    """The public names that `tf_export` gave a function. A wrapper that only warns or dispatches has them too."""
    own = getattr(value, "__dict__", {}) if callable(value) else {}
    return list(own.get("_tf_api_names_v1") or ["compat.v2." + name for name in own.get("_tf_api_names", ())])


def spellings_in(namespaces):
    spellings = collections.defaultdict(list)
    for path in sorted(namespaces, key=lambda path: (path.count("."), len(path), path)):
        for name, value in namespaces[path].items():
            spellings[identity(name, value)].append(join(path, name))
    return spellings


def main(target):
    assert tf.__version__.startswith("1.14"), tf.__version__
    namespaces, second_version, modules = {}, {}, {}
    walk("", tf, namespaces)
    walk("compat.v2", tf.compat.v2, second_version)
    spellings = spellings_in(second_version)
    spellings.update(spellings_in(namespaces))  # an object that both versions have goes by its 1.x names
    namespaces.update(second_version)
    # This part of the API comes from TensorBoard.
    namespaces["compat.v2.summary"] = {name: lambda: None for name in SUMMARY.split()}
    namespaces["compat.v2.summary.experimental"] = {name: lambda: None for name in STEPS.split()}

    contrib = {}
    walk("contrib", importlib.import_module("tensorflow.contrib"), contrib)
    namespaces.update(contrib)
    public = {path for path in namespaces if ".python" not in path}
    in_contrib = spellings_in({path: contrib[path] for path in contrib if path.count(".") == 1})
    for path, module in [item for package in PACKAGES for item in import_files(package)]:
        namespaces[path] = dict(plain_members(module), **namespaces.get(path, {}))
        modules[path] = module
    for path in list(namespaces):
        while path:
            path, _, name = path.rpartition(".")
            namespaces.setdefault(path, {})[name] = tf  # any module marks it as a namespace

    def definitions(value):
        home, name = str(getattr(value, "__module__", ""))[len("tensorflow.") :], getattr(value, "__name__", None)
        return [join(home, name)] if callable(value) and namespaces.get(home, {}).get(name, tf) is value else []

    def entry(path, name, value):
        if isinstance(value, types.ModuleType):
            return name + "/"
        others = spellings.get(identity(name, value)) or (exported_names(value) if path.startswith("python") else [])
        if not others and path not in public:
            others = (in_contrib.get(id(value), []) if callable(value) else []) + definitions(value)
        others = [other for other in others if other != join(path, name)]
        return name + "=" + ",".join(others) if others else name

    def imported_modules(path):
        for name, value in sorted(members(modules[path]).items() if path in modules else ()):
            if isinstance(value, types.ModuleType) and name not in namespaces[path] and not name.startswith("_"):
                home = value.__name__[len("tensorflow.") :]
                if home in modules:
                    yield name + ">" + home

    with open(target, "wb") as raw, gzip.GzipFile("", "wb", fileobj=raw, mtime=0) as file:
        for path in sorted(namespaces):
            found = sorted(namespaces[path].items())
            entries = [entry(path, name, value) for name, value in found]
            constants = [name for name, value in found if not (callable(value) or isinstance(value, types.ModuleType))]
            parts = [" ".join(part) for part in (entries, constants, imported_modules(path))]
            file.write((path + ":" + " | ".join(parts) + "\n").encode())


if __name__ == "__main__":
    main(sys.argv[1])
