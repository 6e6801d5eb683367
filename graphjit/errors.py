"""The errors that running a graph can raise: `tf.errors`.

Each class stands for one status code. `at_op` makes an error that names the op, the cause and the user's line.
"""

from __future__ import annotations

import linecache
from typing import Any, TypeVar

# The names of `tf.errors`.
__all__ = [
    "ABORTED", "ALREADY_EXISTS", "AbortedError", "AlreadyExistsError", "CANCELLED", "CancelledError", "DATA_LOSS",
    "DEADLINE_EXCEEDED", "DataLossError", "DeadlineExceededError", "FAILED_PRECONDITION", "FailedPreconditionError",
    "INTERNAL", "INVALID_ARGUMENT", "InternalError", "InvalidArgumentError", "NOT_FOUND", "NotFoundError", "OK",
    "OUT_OF_RANGE", "OpError", "OutOfRangeError", "PERMISSION_DENIED", "PermissionDeniedError", "RESOURCE_EXHAUSTED",
    "ResourceExhaustedError", "UNAUTHENTICATED", "UNAVAILABLE", "UNIMPLEMENTED", "UNKNOWN", "UnauthenticatedError",
    "UnavailableError", "UnimplementedError", "UnknownError", "error_code_from_exception_type",
    "exception_type_from_error_code",
]  # fmt: skip

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """A failure while running. `op` is the op at fault, or None."""

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int) -> None:
        super().__init__(message)
        self._node_def = node_def
        self.op = op
        self.message = message
        self.error_code = error_code

    @property
    def node_def(self) -> Any:
        # Made on demand, since every input loop ends with an error that nobody inspects.
        return self._node_def if self._node_def is not None else getattr(self.op, "node_def", None)

    def __str__(self) -> str:
        return str(self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        # An op cannot leave its process; the message already describes it.
        return type(self).__new__, (type(self), self.message), {**vars(self), "op": None, "_node_def": None}


class _CodedError(OpError):
    _code: int

    def __init__(self, node_def: Any, op: Any, message: str) -> None:
        super().__init__(node_def, op, message, self._code)


class CancelledError(_CodedError):
    """The step was called off, for instance because its queue was closed."""

    _code = CANCELLED


class UnknownError(_CodedError):
    """A failure that fits no other class, such as an arbitrary exception in a `py_func`."""

    _code = UNKNOWN

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int = UNKNOWN) -> None:
        super().__init__(node_def, op, message)
        self.error_code = error_code


class InvalidArgumentError(_CodedError):
    """An op got a value or a shape that it cannot take."""

    _code = INVALID_ARGUMENT


class DeadlineExceededError(_CodedError):
    """The time allowed ran out."""

    _code = DEADLINE_EXCEEDED


class NotFoundError(_CodedError):
    """A file, key or other named thing is missing."""

    _code = NOT_FOUND


class AlreadyExistsError(_CodedError):
    """The thing to be created is there already."""

    _code = ALREADY_EXISTS


class PermissionDeniedError(_CodedError):
    """The system refused access."""

    _code = PERMISSION_DENIED


class ResourceExhaustedError(_CodedError):
    """Memory or disk space ran out."""

    _code = RESOURCE_EXHAUSTED


class FailedPreconditionError(_CodedError):
    """Something else had to happen first, most often a variable's initialisation."""

    _code = FAILED_PRECONDITION


class AbortedError(_CodedError):
    """A concurrent action ended the step."""

    _code = ABORTED


class OutOfRangeError(_CodedError):
    """The input has no more elements."""

    _code = OUT_OF_RANGE


class UnimplementedError(_CodedError):
    """The request is valid but not supported."""

    _code = UNIMPLEMENTED


class InternalError(_CodedError):
    """One of graphjit's own invariants is broken."""

    _code = INTERNAL


class UnavailableError(_CodedError):
    """A service cannot be reached at present."""

    _code = UNAVAILABLE


class DataLossError(_CodedError):
    """A file is corrupt or cut short."""

    _code = DATA_LOSS


class UnauthenticatedError(_CodedError):
    """The caller could not be identified."""

    _code = UNAUTHENTICATED


_CLASS_OF_CODE = {cls._code: cls for cls in _CodedError.__subclasses__()}
_Error = TypeVar("_Error", bound=Exception)


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    return _CLASS_OF_CODE[error_code]


def error_code_from_exception_type(cls: type[OpError]) -> int:
    return getattr(cls, "_code", UNKNOWN)


def describe(cause: object, name: str, op_type: str, site: tuple[str, int]) -> str:
    """`cause`, followed by the op and the line of the user's program that made it."""
    file, line = site
    source = linecache.getline(file, line).strip()
    text = f"{cause}\n  in op '{name}' of type {op_type}, made at {file}:{line}"
    return f"{text}\n    {source}" if source else text


def at_op(cls: type[_Error], op: Any, cause: object) -> _Error:
    """An error of class `cls` (from this module, or built in) that blames `op`, which may be None."""
    message = str(cause) if op is None else describe(cause, op.name, op.type, op.site)
    arguments = (None, op, message) if issubclass(cls, OpError) else (message,)
    return cls(*arguments)
