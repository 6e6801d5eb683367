"""The functions of `tf.logging`. They write to Python's logger named "tensorflow", which programs set up by name."""

from __future__ import annotations

import collections
import functools
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import logging

DEBUG, INFO, WARN, ERROR, FATAL = 10, 20, 30, 40, 50
_calls: collections.Counter[tuple[str, int]] = collections.Counter()


@functools.cache
def get_logger() -> logging.Logger:
    """The logger. It gets a handler of its own unless the program has set up the root logger."""
    import logging

    logger = logging.getLogger("tensorflow")
    if not logging.getLogger().handlers:
        at_prompt = hasattr(sys, "ps1") or sys.flags.interactive
        if at_prompt and not logger.level:
            logger.setLevel(INFO)
        handler = logging.StreamHandler(sys.stdout if at_prompt else sys.stderr)
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger


def _log(level: int, msg: object, args: tuple[Any, ...], **kwargs: Any) -> None:
    get_logger().log(level, msg, *args, **{"stacklevel": 3, **kwargs})


def log(level: int, msg: object, *args: Any, **kwargs: Any) -> None:
    _log(level, msg, args, **kwargs)


def debug(msg: object, *args: Any, **kwargs: Any) -> None:
    _log(DEBUG, msg, args, **kwargs)


def info(msg: object, *args: Any, **kwargs: Any) -> None:
    _log(INFO, msg, args, **kwargs)


def warning(msg: object, *args: Any, **kwargs: Any) -> None:
    _log(WARN, msg, args, **kwargs)


def error(msg: object, *args: Any, **kwargs: Any) -> None:
    _log(ERROR, msg, args, **kwargs)


def fatal(msg: object, *args: Any, **kwargs: Any) -> None:
    """Logs at the highest level. The program goes on."""
    _log(FATAL, msg, args, **kwargs)


vlog, warn = log, warning


def log_if(level: int, msg: object, condition: object, *args: Any) -> None:
    if condition:
        _log(level, msg, args)


def _earlier_calls() -> int:
    caller = sys._getframe(2)
    line = caller.f_code.co_filename, caller.f_lineno
    _calls[line] += 1
    return _calls[line] - 1


def log_every_n(level: int, msg: object, n: int, *args: Any) -> None:
    """Logs on the first call from this line of the program, and on every n-th after it."""
    if _earlier_calls() % n == 0:
        _log(level, msg, args)


def log_first_n(level: int, msg: object, n: int, *args: Any) -> None:
    """Logs on the first n calls from this line of the program."""
    if _earlier_calls() < n:
        _log(level, msg, args)


def TaskLevelStatusMessage(msg: object) -> None:
    _log(ERROR, msg, ())


def flush() -> None:
    for handler in get_logger().handlers:
        handler.flush()


def get_verbosity() -> int:
    return get_logger().getEffectiveLevel()


def set_verbosity(v: int | str) -> None:
    get_logger().setLevel(v)
