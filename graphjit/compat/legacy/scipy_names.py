"""SciPy's functions at the paths that SciPy 1.2 had them at."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import add_missing


def _same(home: str, names: str) -> dict[str, str]:
    return {name: f"{home}.{name}" for name in names.split()}


_WINDOWS = "bartlett blackman blackmanharris boxcar chebwin cosine exponential flattop gaussian hamming hann kaiser"
MOVED = {
    "scipy.misc": _same("scipy.special", "comb factorial factorial2 factorialk logsumexp")
    | {"pade": "scipy.interpolate.pade"},
    "scipy.integrate": {
        "simps": "scipy.integrate.simpson",
        "trapz": "scipy.integrate.trapezoid",
        "cumtrapz": "scipy.integrate.cumulative_trapezoid",
    },
    "scipy.linalg": _same("numpy", "kron tri tril triu") | {"pinv2": "scipy.linalg.pinv"},
    "scipy.signal": _same("scipy.signal.windows", f"{_WINDOWS} nuttall parzen triang tukey")
    | {"hanning": "scipy.signal.windows.hann"},
    "scipy.stats": {
        "chisqprob": "scipy.stats.chi2.sf",
        "frechet_l": "scipy.stats.weibull_max",
        "frechet_r": "scipy.stats.weibull_min",
    },
    # The top of SciPy also had all of NumPy's names. Those that NumPy lacks at its own top, or that differ, are here.
    "scipy": _same("numpy.emath", "arccos arcsin arctanh log log10 log2 logn power sqrt")
    | _same("numpy.random", "rand randn")
    | {"ifft": "numpy.fft.ifft"},
}


def _resolve(path: str) -> Any:
    package, subpackage, *names = path.split(".")
    value = getattr(importlib.import_module(package), subpackage)
    for name in names:
        value = getattr(value, name)
    return value


def restore(module: ModuleType) -> None:
    """Looks a moved name up only when it is asked for, since its new home may be slow to import."""
    own = vars(module).get("__getattr__")
    moved = MOVED[module.__name__]
    if module.__name__ == "scipy":
        import numpy

        moved = {name: f"numpy.{name}" for name in numpy.__all__ if not name.startswith("_")} | moved

    def __getattr__(name: str) -> Any:
        try:
            if own is None:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name, obj=module)
            return own(name)
        except AttributeError:
            if name not in moved:
                raise
        return _resolve(moved[name])

    vars(module)["__getattr__"] = __getattr__


def restore_sparse(sparse: ModuleType) -> None:
    add_missing(
        sparse.spmatrix, A=property(lambda matrix: matrix.toarray()), H=property(lambda matrix: matrix.conj().T)
    )


def restore_package(module: ModuleType) -> None:
    """Lets a package that has become a single file have submodules again."""
    add_missing(module, __path__=[])
