"""`tensorflow_estimator`, the package that TensorFlow 1.14 installs beside itself and that libraries import from.

Its modules are those that `tensorflow` has under other paths.
"""

from __future__ import annotations

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType

NAME = "tensorflow_estimator"
# The packages that only lead to others.
_FOLDERS = {
    "", "api", "api._v1", "contrib", "python", "python.estimator", "python.estimator.api", "python.estimator.api._v1",
    "python.estimator.head",
}  # fmt: skip
# Where each of the rest is. The first prefix that fits wins.
_HOMES = {
    "api._v1.estimator": "tensorflow.estimator",
    "contrib.estimator": "tensorflow.contrib.estimator",
    "estimator": "tensorflow.estimator",
    "python.estimator.api._v1.estimator": "tensorflow.estimator",
    "python.estimator.head.base_head": "graphjit.library.estimator.canned.head",
    "python.estimator.head.multi_head": "graphjit.library.estimator.canned.multi_head",
    **{
        f"python.estimator.head.{kind}_head": "graphjit.library.estimator.canned.heads"
        for kind in ("binary_class", "multi_class", "multi_label", "regression")
    },
    "python.estimator.tpu": "tensorflow.python.tpu",
    "python.estimator": "tensorflow.python.estimator",
}


class _Folder(ModuleType):
    def __getattr__(self, name: str) -> ModuleType:
        try:
            return importlib.import_module(f"{self.__name__}.{name}")
        except ModuleNotFoundError:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}") from None


def module_named(fullname: str) -> ModuleType:
    path = fullname.partition(".")[2]
    if path in _FOLDERS:
        folder = _Folder(fullname, __doc__)
        vars(folder).update(__path__=[], __spec__=ModuleSpec(fullname, None, is_package=True))
        return folder
    for prefix, home in _HOMES.items():
        if f"{path}.".startswith(f"{prefix}."):
            return importlib.import_module(home + path.removeprefix(prefix))
    raise ModuleNotFoundError(f"No module named {fullname!r}", name=fullname)
