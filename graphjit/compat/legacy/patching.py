"""The ways in which the other modules here change a library, and the line between old code and current code."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

# These were built for the NumPy and the Python that are installed, so they keep today's behaviour. All other code is
# "the program", and that includes installed libraries of its own time, such as Keras 2.2.
CURRENT_PACKAGES = {
    "PIL", "contourpy", "cupy", "cv2", "graphjit", "h5py", "jax", "jaxlib", "matplotlib", "ml_dtypes", "mpl_toolkits",
    "numba", "numba_cuda", "numpy", "pandas", "pyarrow", "pytensor", "scipy", "skimage", "sklearn", "statsmodels",
    "torch", "xarray",
}  # fmt: skip
_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_HAS_VECTORCALL = 1 << 11  # Py_TPFLAGS_HAVE_VECTORCALL


class _Verdicts(dict[Any, bool | None]):
    """Whether a module, by its name, belongs to the program. None for the modules of this package."""

    def __missing__(self, module_name: Any) -> bool | None:
        name = str(module_name)
        is_own = name.startswith(__name__.rpartition(".")[0])
        return self.setdefault(module_name, None if is_own else name.partition(".")[0] not in CURRENT_PACKAGES)


_is_program = _Verdicts()


def called_by_program() -> bool:
    """Whether the nearest caller outside this package is the program."""
    frame = sys._getframe(1).f_back
    while frame is not None:
        if (verdict := _is_program[frame.f_globals.get("__name__")]) is not None:
            return verdict
        frame = frame.f_back
    return True


def add_missing(owner: ModuleType | type, /, **values: Any) -> None:
    """Adds those names that the module or class lacks."""
    for name, value in values.items():
        if isinstance(owner, type):
            if not hasattr(owner, name):
                set_on_type(owner, name, value)
        else:
            vars(owner).setdefault(name, value)  # `hasattr` would set off a deprecation warning


def wrap(owner: ModuleType | type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a function or a method for everyone. `wrapper` takes the original, and then the call's arguments."""
    replacement = _wrapped(getattr(owner, name), wrapper)
    if isinstance(owner, type):
        set_on_type(owner, name, replacement)
    else:
        setattr(owner, name, replacement)


def _wrapped(original: Any, wrapper: Callable[..., Any]) -> Any:
    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    return replacement


class _Override:
    """An attribute of a module that has one value for the program and another for current packages."""

    def __init__(self, name: str, original: Any) -> None:
        self.name, self.original, self.replacement = name, original, original

    def __get__(self, module: ModuleType | None, kind: type | None = None) -> Any:
        if module is None:
            return self
        try:
            value = module.__dict__[self.name]
        except KeyError:
            raise AttributeError(self.name) from None
        if value is self.original and _is_program[sys._getframe(1).f_globals.get("__name__")]:
            return self.replacement
        return value

    def __set__(self, module: ModuleType, value: Any) -> None:
        vars(module)[self.name] = self.original if value is self.replacement else value

    def __delete__(self, module: ModuleType) -> None:
        del vars(module)[self.name]


def reduce_module(module: ModuleType) -> tuple[Any, ...]:
    """Pickles a module by its name. cloudpickle does that by itself only if the module's class is ModuleType."""
    return importlib.import_module, (module.__name__,)


def wrap_for_program(module: ModuleType, name: str, wrapper: Callable[..., Any]) -> None:
    """Like `wrap`, but current packages still get the function itself, which numba and NumPy know by its identity."""
    if type(module) is ModuleType:
        module.__class__ = type("module", (ModuleType,), {"__reduce__": reduce_module})
    override = vars(type(module)).get(name) or _Override(name, vars(module)[name])
    override.replacement = _wrapped(override.replacement, wrapper)
    override.replacement.__module__, override.replacement.__qualname__ = module.__name__, name  # for pickle
    setattr(type(module), name, override)


def rename_keywords(**new_names: str) -> Callable[..., Any]:
    """A wrapper that accepts the old names of a function's arguments."""
    return lambda function, /, *args, **kwargs: function(*args, **{new_names.get(k, k): v for k, v in kwargs.items()})


def set_on_type(kind: type, name: str, value: Any) -> None:
    """`setattr`, also for a class that is written in C.

    Only a flag forbids that. With the flag cleared, CPython itself updates the class's slots and caches.
    """
    if not kind.__flags__ & _IMMUTABLE:
        return setattr(kind, name, value)
    import ctypes

    offset = object.__basicsize__ + 19 * ctypes.sizeof(ctypes.c_void_p)  # of tp_flags in PyTypeObject
    flags = ctypes.c_ulong.from_address(id(kind) + offset)
    if flags.value != kind.__flags__:
        raise RuntimeError(
            f"graphjit cannot give {kind.__name__}.{name} its behaviour of 2019 on this build of Python; "
            "use CPython 3.11 with the extra graphjit[classic]"
        )
    flags.value &= ~_IMMUTABLE
    try:
        setattr(kind, name, value)
    finally:
        flags.value |= _IMMUTABLE
    if name == "__call__":  # from Python 3.12, setattr does this too
        flags.value &= ~_HAS_VECTORCALL
