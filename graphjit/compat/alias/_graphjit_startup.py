"""Runs at each start of Python in an environment where `python -m graphjit --enable` has been run.

Importing graphjit takes a while and loads NumPy, so that waits for `import tensorflow`. Only `graphjit.compat.legacy`
loads now, without its parents, since a program may need `collections.Mapping` on its first line.
"""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


class AliasFinder:
    """Finds the stand-ins in this folder, ahead of an installed TensorFlow."""

    folder = os.path.dirname(__file__)
    names = ("horovod", "tensorflow", "tensorflow_estimator")

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [cls.folder]) if name in cls.names else None


def start() -> None:
    name = "graphjit.compat.legacy"
    if name not in sys.modules:
        file = os.path.join(os.path.dirname(AliasFinder.folder), "legacy", "__init__.py")
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    sys.modules[name].install()
    sys.meta_path.insert(0, AliasFinder)


start()
