"""Lets a program import what graphjit lacks, as long as it does not use it.

Every module of TensorFlow 1.14 imports, if need be as an empty namespace. `from module import name` gives a stand-in
for a missing function or class. It still fails for a constant, whose use could not be noticed, and inside a `try` or
`with` block, where the program has its own way to do without the name.
"""

from __future__ import annotations

from types import FrameType
from typing import Any, NamedTuple, NoReturn


class Statement(NamedTuple):
    has_handler: bool


def from_import(frame: FrameType) -> Statement | None:
    """The `from ... import` statement that the frame is running, if it is running one."""
    import dis

    if frame.f_code.co_name == "__getattr__" and frame.f_back is not None:  # `graphjit` passes its names on
        frame = frame.f_back
    position = frame.f_lasti
    if frame.f_code.co_code[position] != dis.opmap["IMPORT_FROM"]:
        return None
    handlers = vars(dis.Bytecode(frame.f_code))["exception_entries"]
    return Statement(any(handler.start <= position < handler.end for handler in handlers))


class _Missing(type):
    """A stand-in is a class, so that it can be a base class, be tested for and be caught. It has no instances."""

    _explanation: str
    _attribute_error: type[AttributeError]

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(cls._explanation)

    def __getattr__(cls, name: str) -> NoReturn:
        raise cls._attribute_error(cls._explanation, name="")

    def __repr__(cls) -> str:
        return f"<{cls._explanation}>"


def stand_in(name: str, explanation: str, attribute_error: type[AttributeError]) -> type:
    """A class that raises when it, or a class derived from it, is called."""
    bases = (Exception,) if name.endswith(("Error", "Exception")) else ()
    return _Missing(name, bases, {"_explanation": explanation, "_attribute_error": attribute_error})
