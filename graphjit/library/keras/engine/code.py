"""Python functions in configs. Keras keeps them as bytecode, which runs only if the caller allows it."""

from __future__ import annotations

import base64
import contextlib
import contextvars
import importlib.util
import marshal
import os
import sys
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any

ALLOWING_VARIABLE = "GRAPHJIT_ALLOW_MODEL_CODE"
_is_allowed = contextvars.ContextVar("is_allowed", default=False)


@contextlib.contextmanager
def allowing(is_allowed: bool) -> Iterator[None]:
    token = _is_allowed.set(is_allowed or _is_allowed.get())
    try:
        yield
    finally:
        _is_allowed.reset(token)


def check_allowed(what: str) -> None:
    if not (_is_allowed.get() or os.environ.get(ALLOWING_VARIABLE) == "1"):
        raise ValueError(
            f"{what}. Loading a model runs no code from its file unless you allow it. If you trust the file, pass "
            f"allow_code=True to the function that loads it, or set {ALLOWING_VARIABLE}=1"
        )


class _OwnBytecode(str):
    """The bytecode of a function that this process holds. Written to a file, it is a plain string."""

    function: Callable[..., Any]

    def __deepcopy__(self, memo: dict[int, Any]) -> _OwnBytecode:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def _stamp(raw: bytes) -> bytes:
    """Keras records no version, and bytecode that is damaged or another Python's can crash the interpreter.

    `marshal` ignores bytes at the end, so other readers are not disturbed by these.
    """
    return importlib.util.MAGIC_NUMBER + zlib.crc32(raw).to_bytes(4)


def func_dump(func: Any) -> tuple[str, Any, Any]:
    """The function's bytecode, its defaults and the values that it closes over."""
    raw = marshal.dumps(func.__code__)
    text = _OwnBytecode(base64.encodebytes(raw + _stamp(raw)).decode())
    text.function = func
    return text, func.__defaults__, func.__closure__ and tuple(cell.cell_contents for cell in func.__closure__)


def _bytecode(text: str, owner: str) -> bytes:
    with contextlib.suppress(ValueError):
        data = base64.decodebytes(text.encode())
        if data[-8:] == _stamp(data[:-8]):
            return data
    raise ValueError(
        f"{owner} holds bytecode that is damaged, or that another Python wrote, so Python {sys.version.split()[0]} "
        "cannot run it. Build the model with its own code and call load_weights, or give the function in "
        "custom_objects under the layer's name"
    )


def func_load(code: Any, defaults: Any = None, closure: Any = None, globs: dict[str, Any] | None = None) -> Any:
    """The function that `func_dump` was given. The caller answers for where `code` is from."""
    if isinstance(code, list | tuple):
        code, defaults, closure = code
    compiled = marshal.loads(_bytecode(code, "The function"))
    cells = closure and tuple(x if isinstance(x, types.CellType) else types.CellType(x) for x in closure)
    return types.FunctionType(compiled, {} if globs is None else globs, None, defaults and tuple(defaults), cells)


def stored_function(dumped: Any, owner: str, globs: dict[str, Any]) -> Any:
    """The function in a config, if it may run."""
    text = dumped if isinstance(dumped, str) else dumped[0]
    if isinstance(text, _OwnBytecode):
        return text.function
    _bytecode(text, owner)
    check_allowed(f"{owner} holds Python bytecode")
    return func_load(dumped, globs=globs)
