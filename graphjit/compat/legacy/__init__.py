"""Gives Python and the libraries around TensorFlow back what programs of 2019 expect of them.

Each module here serves one library, and runs only once that library is imported. Nothing in this package imports the
rest of graphjit, so that an enabled environment can load it at every start of Python.
"""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Importing the submodule from this package would import `graphjit` too.
from graphjit.compat.legacy.standard_library import MODULES, holds

# A module, and the functions of this package that take it once it has loaded.
_RESTORERS = {
    **dict.fromkeys(MODULES, "standard_library.restore"),
    "multiprocessing": "workers.restore_fork",
    "multiprocessing.spawn": "workers.restore_spawned",
    "numpy": "numpy_names.restore numpy_calls.restore numpy_promotion.restore",
    "numpy.fft": "numpy_promotion.restore_transforms",
    "numpy.linalg": "numpy_calls.restore_least_squares",
    "numpy.random": "numpy_calls.restore_random",
    "scipy": "scipy_names.restore",
    "scipy.misc": "scipy_names.restore scipy_images.restore",
    "scipy.ndimage": "scipy_images.restore_imread",
    **{f"scipy.{name}": "scipy_names.restore" for name in ("integrate", "linalg", "signal", "stats")},
    "scipy.sparse.linalg.eigen": "scipy_names.restore_package",
    "scipy.sparse": "scipy_names.restore_sparse",
    "PIL.Image": "pillow.restore_names",
    "PIL.ImageDraw": "pillow.restore_text_size",
    "PIL.ImageFont": "pillow.restore_font_size",
    "h5py": "hdf5.restore",
    "skimage.draw": "scikit_image.restore_drawing",
    "skimage.filters": "scikit_image.restore_filters",
    "skimage.measure": "scikit_image.restore_measures",
    "skimage.transform": "scikit_image.restore_transforms",
    "pandas": "data_frames.restore",
    "matplotlib": "plots.restore_settings",
    "matplotlib.cm": "plots.restore_colormaps",
    "matplotlib.figure": "plots.restore_figures",
    "matplotlib.pyplot": "plots.restore_pyplot",
    "matplotlib.style": "plots.restore_styles",
    "matplotlib.backends.backend_agg": "plots.restore_canvas",
    "google.protobuf.descriptor": "generated_protos.restore_descriptors message_values.restore",
    "google.protobuf.reflection": "generated_protos.restore_reflection",
    "graphjit.formats.protos": "message_values.restore_own_messages",
    "yaml": "yaml_loader.restore",
    "IPython.core.interactiveshell": "kernels.restore",
}
# A module that may be gone, and the modules that hold its names today.
SUCCESSORS = {
    "imp": "graphjit.compat.legacy.imp",
    "pkg_resources": "graphjit.compat.legacy.distributions",
    "scipy.misc": "",
    **{f"scipy.ndimage.{name}": "scipy.ndimage" for name in ("filters", "interpolation", "measurements", "morphology")},
    "scipy.sparse.linalg.eigen": "scipy.sparse.linalg",
    "scipy.sparse.linalg.eigen.arpack": "scipy.sparse.linalg",
    "sklearn.externals.joblib": "joblib",
    "sklearn.externals.six": "six",
    "sklearn.datasets.samples_generator": "sklearn.datasets",
}

_restored: set[str] = set()


def _restore(name: str, module: ModuleType) -> None:
    package = name.partition(".")[0]
    # A submodule that loads as part of its package waits until the package is whole.
    if name in _restored or (package != name and package in _RESTORERS and package not in _restored):
        return
    _restored.add(name)
    for restorer in _RESTORERS[name].split():
        file, function = restorer.split(".")
        getattr(importlib.import_module(f"{__name__}.{file}"), function)(module)
    _restore_imported(f"{name}.")


def _restore_imported(prefix: str) -> None:
    for name in _RESTORERS:
        if name.startswith(prefix) and _is_library(getattr(sys.modules.get(name), "__spec__", None)):
            _restore(name, sys.modules[name])


class _RestoringLoader:
    """Stands for a module's own loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _restore(self._spec.name, module)


class _Watcher(threading.local):
    """Has the other finders find a module, and restores that module once it has loaded."""

    searching = False

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name not in _RESTORERS or self.searching:
            return None
        self.searching = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self.searching = False
        # A file or a folder of the program's may have a library's name.
        if spec is not None and hasattr(spec.loader, "exec_module") and _is_library(spec):
            spec.loader = _RestoringLoader(spec)
        return spec


def _is_library(spec: ModuleSpec | None) -> bool:
    """Whether this is the standard library's module, or a package or a part of one, as all the others are."""
    if spec is None:
        return False
    if spec.name in MODULES:
        return not spec.has_location or holds(spec.origin or "")
    return bool(spec.parent)


class _Successors:
    """The last of the finders, which answers for a module only if it is really gone."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in SUCCESSORS else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for successor in SUCCESSORS[module.__name__].split():
            names = vars(importlib.import_module(successor))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})


_watcher = _Watcher()


def install() -> None:
    """Restores the libraries that are imported already, and each of the others when it is."""
    if _watcher not in sys.meta_path:
        sys.meta_path[:] = [_watcher, *sys.meta_path, _Successors()]
    _restore_imported("")
