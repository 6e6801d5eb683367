"""What the standard library of Python 3.7 had or accepted."""

from __future__ import annotations

import collections
import functools
import io
import os
import sys
from collections import abc
from collections.abc import Callable, Set
from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import add_missing, wrap

ArgSpec = collections.namedtuple("ArgSpec", "args varargs keywords defaults")
_ASSERTIONS = {
    "assert_": "assertTrue", "assertAlmostEquals": "assertAlmostEqual", "assertEquals": "assertEqual",
    "assertNotAlmostEquals": "assertNotAlmostEqual", "assertNotEquals": "assertNotEqual",
    "assertNotRegexpMatches": "assertNotRegex", "assertRaisesRegexp": "assertRaisesRegex",
    "assertRegexpMatches": "assertRegex", "failIf": "assertFalse", "failUnless": "assertTrue",
    "failUnlessEqual": "assertEqual", "failUnlessRaises": "assertRaises",
}  # fmt: skip


def _array(array: Any) -> None:
    add_missing(array.array, tostring=array.array.tobytes, fromstring=array.array.frombytes)


def _base64(base64: Any) -> None:
    add_missing(base64, encodestring=base64.encodebytes, decodestring=base64.decodebytes)


def _builtins(builtins: Any) -> None:
    original = builtins.open

    @functools.wraps(original)
    def open(file: Any, mode: Any = "r", *args: Any, **kwargs: Any) -> Any:
        if isinstance(mode, str) and "U" in mode and not set(mode) & set("wax+"):
            mode = "r" + mode.replace("U", "").replace("r", "")
        try:
            return original(file, mode, *args, **kwargs)
        except OSError as error:
            error.__traceback__ = None  # so that the traceback ends at the caller's line, as it does for a built-in
            raise

    builtins.open = vars(io)["open"] = _Builtin(open)


class _Builtin(functools.partial):
    """A function that, like a built-in one, does not become a method in a class, and is pickled by its name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.__module__ = "io"

    def __get__(self, instance: Any, owner: type | None = None) -> _Builtin:
        return self

    def __reduce__(self) -> Any:
        return self.func.__name__


def _cgi(cgi: Any) -> None:
    import html

    def escape(s: str, quote: bool = False) -> str:
        return html.escape(s, False).replace('"', "&quot;" if quote else '"')

    add_missing(cgi, escape=escape)


def _collections(module: Any) -> None:
    add_missing(module, **{name: getattr(abc, name) for name in abc.__all__ if name not in ("Buffer", "ByteString")})


def _configparser(configparser: Any) -> None:
    add_missing(configparser, SafeConfigParser=configparser.ConfigParser)
    add_missing(configparser.RawConfigParser, readfp=lambda self, fp, filename=None: self.read_file(fp, filename))


def _element_tree(module: Any) -> None:
    add_missing(module.Element, getchildren=lambda self: list(self))
    for kind in (module.Element, module.ElementTree):
        add_missing(kind, getiterator=lambda self, tag=None: list(self.iter(tag)))


def _fractions(fractions: Any) -> None:
    def gcd(a: Any, b: Any) -> Any:
        while b:
            a, b = b, a % b
        return a

    add_missing(fractions, gcd=gcd)


def _html_parser(parser: Any) -> None:
    add_missing(parser.HTMLParser, unescape=lambda self, s: parser.unescape(s))


def _inspect(inspect: Any) -> None:
    def getargspec(func: Any) -> ArgSpec:
        spec = inspect.getfullargspec(func)
        # Annotations are passed over, since graphjit's methods have them where TensorFlow's had none.
        if spec.kwonlyargs:
            raise ValueError("getargspec cannot describe keyword-only parameters; use getfullargspec")
        return ArgSpec(*spec[:4])

    add_missing(inspect, ArgSpec=ArgSpec, getargspec=getargspec)


def _json(json: Any) -> None:
    def without_encoding(initialize: Any, self: Any, *, encoding: Any = None, **kwargs: Any) -> None:
        initialize(self, **kwargs)

    wrap(json.JSONDecoder, "__init__", without_encoding)


def _whole(number: Any) -> Any:
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _random(random: Any) -> None:
    def sample(original: Any, self: Any, population: Any, *args: Any, **kwargs: Any) -> Any:
        return original(self, tuple(population) if isinstance(population, Set) else population, *args, **kwargs)

    def seed(original: Any, self: Any, a: Any = None, version: int = 2) -> None:
        if not isinstance(a, int | float | str | bytes | bytearray | None):
            a = hash(a) % (2 * sys.maxsize + 2)  # as an unsigned word
        original(self, a, version)

    def shuffle(original: Any, self: Any, x: Any, random: Callable[[], float] | None = None) -> None:
        if random is None:
            return original(self, x)
        for last in range(len(x) - 1, 0, -1):
            other = int(random() * (last + 1))
            x[last], x[other] = x[other], x[last]

    def with_whole_floats(original: Any, self: Any, *args: Any, **kwargs: Any) -> int:
        return original(self, *map(_whole, args), **{name: _whole(value) for name, value in kwargs.items()})

    wrappers: dict[str, Callable[..., Any]] = {"sample": sample, "seed": seed, "shuffle": shuffle}
    if sys.version_info >= (3, 12):
        wrappers |= {"randrange": with_whole_floats, "randint": with_whole_floats}
    for name, wrapper in wrappers.items():
        wrap(random.Random, name, wrapper)
        setattr(random, name, getattr(random.random.__self__, name))


def _threading(threading: Any) -> None:
    add_missing(threading.Thread, isAlive=lambda self: self.is_alive())


def _time(time: Any) -> None:
    add_missing(time, clock=time.perf_counter if os.name == "nt" else time.process_time)


def _unittest(unittest: Any) -> None:
    add_missing(unittest.TestCase, **{old: getattr(unittest.TestCase, new) for old, new in _ASSERTIONS.items()})


MODULES = {
    "array": _array, "base64": _base64, "builtins": _builtins, "cgi": _cgi, "collections": _collections,
    "configparser": _configparser, "fractions": _fractions, "html.parser": _html_parser, "inspect": _inspect,
    "json": _json, "random": _random, "threading": _threading, "time": _time, "unittest": _unittest,
    "xml.etree.ElementTree": _element_tree,
}  # fmt: skip


def holds(path: str) -> bool:
    """Whether a file belongs to Python's own installation."""
    return path.startswith((os.path.dirname(os.__file__), os.path.join(sys.base_exec_prefix, "DLLs")))


def restore(module: ModuleType) -> None:
    MODULES[module.__name__](module)
