"""Regular expressions, which the RE2 library matches, as it does for TensorFlow."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from graphjit.graph import Operation, Tensor, attr, build, op
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement, decode, encode

_CHARACTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|.|", re.DOTALL)


@functools.lru_cache(maxsize=256)
def _compile(pattern: bytes) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0]
        raise invalid(
            f"Invalid pattern: {decode(pattern)}: {decode(cause) if isinstance(cause, bytes) else cause}"
        ) from None


def _settings(op: Operation, given: tuple[bytes, ...], *names: str) -> list[bytes]:
    return list(given) or [encode(op.attrs[name]) for name in names]


@op("RegexFullMatch", "input: string, pattern: string", "output: bool")
@op("StaticRegexFullMatch", "input: string", "output: bool", pattern=attr.String())
class FullMatch(EachElement):
    def function(self, op: Operation, *given: bytes) -> Callable[[bytes], bool]:
        regex = _compile(*_settings(op, given, "pattern"))
        return lambda text: regex.fullmatch(text) is not None


def _template(rewrite: bytes, groups: int, everywhere: bool) -> list[bytes | int]:
    """The rewrite's texts, and the numbers of the groups between them.

    A bad rewrite is no error in TensorFlow. A group that the pattern lacks is empty. An unknown escape cuts a global
    rewrite short, and leaves a single match as it is.
    """
    parts: list[bytes | int] = []
    for position, piece in enumerate(re.split(rb"\\(.?)", rewrite, flags=re.DOTALL)):
        if position % 2 == 0 or piece == b"\\":
            parts.append(piece)
        elif piece.isdigit():
            parts.append(int(piece) if int(piece) <= groups else b"")
        else:
            return parts if everywhere else [0]
    return parts


def _replaced(regex: Any, template: list[bytes | int], everywhere: bool, text: bytes) -> bytes:
    """The module's own `sub` follows Python, which also replaces an empty match at the end of another."""
    pieces, copied, position, previous_end = [], 0, 0, -1
    while position <= len(text) and (match := regex.search(text, position)):
        start, position = match.span()
        if position == previous_end:
            position += len(_CHARACTER.findall(text[position : position + 4])[0]) or 1
            continue
        pieces += [text[copied:start], *(match[part] or b"" if isinstance(part, int) else part for part in template)]
        copied = previous_end = position
        if not everywhere:
            break
    return b"".join([*pieces, text[copied:]])


@op("RegexReplace", "input: string, pattern: string, rewrite: string", "output: string", replace_global=attr.Bool(True))
@op("StaticRegexReplace", "input: string", "output: string",
    pattern=attr.String(), rewrite=attr.String(), replace_global=attr.Bool(True))  # fmt: skip
class Replace(EachElement):
    def function(self, op: Operation, *given: bytes) -> Callable[[bytes], bytes]:
        pattern, rewrite = _settings(op, given, "pattern", "rewrite")
        regex, everywhere = _compile(pattern), op.attrs["replace_global"]
        return functools.partial(_replaced, regex, _template(rewrite, regex.groups, everywhere), everywhere)


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Tensor:
    if isinstance(pattern, str | bytes):
        return build("StaticRegexFullMatch", input, pattern=pattern, name=name)
    return build("RegexFullMatch", input, pattern, name=name)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Tensor:
    r"""Replaces each match, or only the first, by `rewrite`, in which `\0` to `\9` stand for its groups."""
    if isinstance(pattern, str | bytes) and isinstance(rewrite, str | bytes):
        settings = {"pattern": pattern, "rewrite": rewrite, "replace_global": replace_global}
        return build("StaticRegexReplace", input, name=name, **settings)
    return build("RegexReplace", input, pattern, rewrite, replace_global=replace_global, name=name)
