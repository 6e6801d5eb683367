"""Lists TensorFlow 1.14's names for graphjit.tf._names, which describes the format. Run it under TensorFlow 1.14:

python record_names.py ../../graphjit/tf/_names.txt.gz
"""

import collections
import contextlib
import gzip
import importlib
import os
import re
import sys
import types

import tensorflow as tf

# The packages that programs import from by file, next to the public API.
PACKAGES = ("python", "contrib", "core", "examples.tutorials")
SKIPPED = re.compile(r"_test$|\.kernel_tests|\.examples\.|\.benchmarks?\b|_main$|pywrap|\.(setup|tools\.api)\b|\._")
NOISE = re.compile(r"^_|_eager_fallback$|^(absolute_import|division|print_function|unicode_literals)$")
ACCIDENTS = ("s", "plugin_dir", "tools", "pywrap_tensorflow")  # variables of TensorFlow's own start-up code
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
    namespaces[path] = members(module)
    for name, value in list(namespaces[path].items()):
        child = join(path, name)
        if child in ACCIDENTS:
            del namespaces[path][name]
        elif isinstance(value, types.ModuleType) and child not in ("compat.v1", "compat.v2", "contrib"):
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
                with contextlib.suppress(Exception):  # some need packages that are not installed
                    yield name[len("tensorflow.") :], importlib.import_module(name)


def identity(name, value):
    # Equal constants are often one object by accident.
    return (name, repr(value)) if isinstance(value, PRIMITIVES) else id(value)


def main(target):
    assert tf.__version__.startswith("1.14"), tf.__version__
    namespaces = {}
    walk("", tf, namespaces)
    spellings = collections.defaultdict(list)
    for path in sorted(namespaces, key=lambda path: (path.count("."), len(path), path)):
        for name, value in namespaces[path].items():
            spellings[identity(name, value)].append(join(path, name))

    walk("contrib", importlib.import_module("tensorflow.contrib"), namespaces)
    for path, module in [item for package in PACKAGES for item in import_files(package)]:
        namespaces[path] = dict(plain_members(module), **namespaces.get(path, {}))
    for path in list(namespaces):
        while path:
            path, _, name = path.rpartition(".")
            namespaces.setdefault(path, {})[name] = tf  # any module marks it as a namespace

    def entry(path, name, value):
        if isinstance(value, types.ModuleType):
            return name + "/"
        others = [other for other in spellings.get(identity(name, value), ()) if other != join(path, name)]
        return name + "=" + ",".join(others) if others else name

    with open(target, "wb") as raw, gzip.GzipFile("", "wb", fileobj=raw, mtime=0) as file:
        for path in sorted(namespaces):
            entries = [entry(path, name, namespaces[path][name]) for name in sorted(namespaces[path])]
            file.write((path + ":" + " ".join(entries) + "\n").encode())


if __name__ == "__main__":
    main(sys.argv[1])
