"""Says which of the names that a program takes from other libraries are gone, in spite of `install()`.

It asks the libraries that are installed, so the answer holds for the environment that would run the program.
"""

from __future__ import annotations

import ast
import functools
import importlib
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType

# These are safe to import, and have the same names on every system.
_LIBRARIES = {"PIL": "Pillow", "h5py": "h5py", "matplotlib": "matplotlib", "numpy": "NumPy", "pandas": "pandas"}
_LIBRARIES |= {"scipy": "SciPy", "skimage": "scikit-image", "sklearn": "scikit-learn", "yaml": "PyYAML"}
_STANDARD = """
    aifc array ast asynchat asyncio asyncore audioop base64 cgi cgitb chunk collections configparser crypt distutils
    formatter fractions functools html imghdr imp importlib inspect itertools json lib2to3 math nntplib operator parser
    pipes pkgutil platform random re smtpd sndhdr string sunau symbol telnetlib threading types unittest urllib uu
    xdrlib
"""
_PYTHON_2 = """
    BaseHTTPServer ConfigParser Cookie HTMLParser Queue SimpleHTTPServer SocketServer StringIO Tkinter __builtin__
    cPickle cStringIO commands cookielib httplib sets thread urllib2 urlparse xmlrpclib
"""
# Modules that no release for a current Python has, with what to use.
_REMOVED = {
    "scipy.weave": "numba",
    "sklearn.cross_validation": "sklearn.model_selection",
    "sklearn.grid_search": "sklearn.model_selection",
    "sklearn.learning_curve": "sklearn.model_selection",
    "sklearn.utils.linear_assignment_": "scipy.optimize.linear_sum_assignment",
}
_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"


def _missing_part(path: str) -> str | None:
    """The shortest beginning of the path that cannot be had."""
    parts = path.split(".")
    value: object = None
    for count, name in enumerate(parts, 1):
        if count > 1 and (not isinstance(value, ModuleType) or name.startswith("_")):
            return None
        beginning = ".".join(parts[:count])
        try:
            value = getattr(value, name) if count > 1 and hasattr(value, name) else importlib.import_module(beginning)
        except ModuleNotFoundError as error:
            return beginning if error.name == beginning else None
        except Exception:  # it is there, and needs something that this machine lacks, such as a screen
            return None
    return None


@functools.cache
def why_gone(path: str) -> tuple[str, str] | None:
    """The name that is missing and the reason, or None if nothing is known against this path."""
    package = path.partition(".")[0]
    for module, successor in _REMOVED.items():
        if f"{path}.".startswith(f"{module}."):
            return module, f"has been removed; use {successor}"
    if package in _PYTHON_2.split():
        return None if importlib.util.find_spec(package) else (package, "is only in Python 2")
    if package == "pkg_resources" and not importlib.util.find_spec(package):
        return package, "is not installed; the extra graphjit[classic] has it"
    is_standard = package in _STANDARD.split()
    if not is_standard and (package not in _LIBRARIES or not importlib.util.find_spec(package)):
        return None
    with warnings.catch_warnings(action="ignore"):
        missing = _missing_part(path)
    if missing is None:
        return None
    holder = _PYTHON if is_standard else f"{_LIBRARIES[package]} {sys.modules[package].__version__}"
    return missing, f"is not in {holder}"


def refused_idioms(tree: ast.Module) -> Iterator[tuple[int, str, str]]:
    """The line, the name and the reason, for removals that no import shows."""
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(value=ast.Attribute(attr="ix")):
                yield node.lineno, "DataFrame.ix", "has been removed; use loc or iloc"
            case ast.Attribute(
                attr="item",
                value=ast.Call(func=ast.Attribute(attr="load", value=ast.Name(id="np" | "numpy")), keywords=keywords),
            ) if all(keyword.arg != "allow_pickle" for keyword in keywords):
                yield (
                    node.lineno,
                    "numpy.load",
                    "refuses a pickled object; if you trust the file, pass allow_pickle=True",
                )
