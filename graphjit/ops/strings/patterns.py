"""Regular expressions, which the RE2 library matches, as it does for TensorFlow. Many strings go to native code."""

from __future__ import annotations

import functools
import re
from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, attr, build, op
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement, decode, encode
from graphjit.ops.strings.regex_programs import Program, Unsupported

_CHARACTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|.|", re.DOTALL)
_FEWEST_STRINGS, _FEWEST_BYTES = 16, 256  # either makes a program worth its call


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


@functools.lru_cache(maxsize=64)
def _program(pattern: bytes, saved: frozenset[int] | None) -> Program | None:
    try:
        return Program(pattern.decode(), saved, lambda part: _compile(part).fullmatch)
    except (UnicodeDecodeError, Unsupported):
        return None


def _are_many(texts: np.ndarray) -> bool:
    return len(texts) >= _FEWEST_STRINGS or sum(map(len, texts)) >= _FEWEST_BYTES


def _settings(op: Operation, given: tuple[bytes, ...], *names: str) -> list[bytes]:
    return list(given) or [encode(op.attrs[name]) for name in names]


@op("RegexFullMatch", "input: string, pattern: string", "output: bool")
@op("StaticRegexFullMatch", "input: string", "output: bool", pattern=attr.String())
class FullMatch(EachElement):
    def results(self, op: Operation, values: np.ndarray, *given: bytes) -> np.ndarray:
        (pattern,) = _settings(op, given, "pattern")
        regex = _compile(pattern)
        if _are_many(values) and (program := _program(pattern, None)) is not None:
            found, left = program.matches(values)
        else:
            found, left = np.empty(len(values), bool), np.arange(len(values))
        found[left] = [regex.fullmatch(text) is not None for text in values[left]]
        return found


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
    def results(self, op: Operation, values: np.ndarray, *given: bytes) -> np.ndarray:
        pattern, rewrite = _settings(op, given, "pattern", "rewrite")
        regex, everywhere = _compile(pattern), op.attrs["replace_global"]
        template = _template(rewrite, regex.groups, everywhere)
        groups = frozenset(part for part in template if isinstance(part, int))
        if _are_many(values) and (program := _program(pattern, groups)) is not None:
            texts, left = program.replaced(values, template, everywhere)
        else:
            texts, left = np.empty(len(values), object), np.arange(len(values))
        for place in left.tolist():
            texts[place] = _replaced(regex, template, everywhere, values[place])
        return texts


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
