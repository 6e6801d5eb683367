"""Regular expressions in RE2's syntax, translated to Python's."""

from __future__ import annotations

import collections
import functools
import re
import sys
import unicodedata
from collections.abc import Callable
from typing import Any

from graphjit.graph import Operation, Tensor, attr, build, op
from graphjit.ops.resources import invalid
from graphjit.ops.strings.elementwise import EachElement, decode, encode

_ASCII_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "ascii": r"\x00-\x7f", "blank": r"\t ", "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9", "graph": "!-~", "lower": "a-z", "print": " -~", "punct": r"!-/:-@\[-`{-~", "space": r"\t-\r ",
    "upper": "A-Z", "word": "0-9A-Za-z_", "xdigit": "0-9A-Fa-f",
}  # fmt: skip
_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\."
_MEMBER = re.compile(rf"\[:\w+:\]|{_ESCAPE}|.", re.DOTALL)
_TOKEN = re.compile(rf"\\Q(.*?)(?:\\E|\Z)|\[(\^?)(\]?(?:\[:\w+:\]|\\.|[^\]\\])*)\]|{_ESCAPE}|.", re.DOTALL)
_MULTILINE = re.compile(r"\(\?[is]*m")


@functools.cache
def _category_ranges() -> dict[str, list[list[int]]]:
    ranges: dict[str, list[list[int]]] = collections.defaultdict(list)
    previous = None
    for code, category in enumerate(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        if category != previous:
            ranges[category].append([code, code])
        ranges[category][-1][1], previous = code, category
    return ranges


def _unicode_class(token: str) -> str:
    name = token[2:].strip("{}")
    inside = {category for category in _category_ranges() if name in (category, category[0])}
    if not inside:
        raise re.error(f"{token} is not a general category of Unicode, and scripts are not supported")
    chosen = inside - {"Cn"} if token[1] == "p" else _category_ranges().keys() - (inside - {"Cn"})
    return "".join(rf"\U{low:08x}-\U{high:08x}" for key in sorted(chosen) for low, high in _category_ranges()[key])


def _member(token: str) -> str:
    """One item between brackets."""
    if token.startswith("[:"):
        if token[2:-2] not in _ASCII_CLASSES:
            raise re.error(f"there is no class {token}")
        return _ASCII_CLASSES[token[2:-2]]
    if token.startswith((r"\p", r"\P")):
        return _unicode_class(token)
    if token.startswith(r"\x{"):
        return rf"\U{token[3:-1]:0>8}"
    return "\\" + token if token in "[]&~|" else token


@functools.lru_cache(maxsize=256)
def _compile(pattern: str) -> re.Pattern[str]:
    def translate(match: re.Match[str]) -> str:
        token, quoted, negation, members = match[0], *match.groups()
        if quoted is not None:
            return re.escape(quoted)
        if members is not None:
            return f"[{negation}{''.join(map(_member, _MEMBER.findall(members)))}]"
        if token.startswith((r"\p", r"\P", r"\x{")):
            return f"[{_member(token)}]"
        # Python's `$` also matches before a last newline.
        return r"\Z" if token == r"\z" or token == "$" and not _MULTILINE.search(pattern) else token

    try:
        return re.compile(_TOKEN.sub(translate, pattern), re.ASCII)
    except (re.error, OverflowError, RecursionError) as error:
        raise invalid(f"Invalid pattern: {pattern}: {getattr(error, 'msg', error)}") from None


def _settings(op: Operation, given: tuple[bytes, ...], *names: str) -> list[str]:
    return list(map(decode, given)) or [op.attrs[name] for name in names]


@op("RegexFullMatch", "input: string, pattern: string", "output: bool")
@op("StaticRegexFullMatch", "input: string", "output: bool", pattern=attr.String())
class FullMatch(EachElement):
    def function(self, op: Operation, *given: bytes) -> Callable[[bytes], bool]:
        regex = _compile(*_settings(op, given, "pattern"))
        return lambda text: regex.fullmatch(decode(text)) is not None


@op("RegexReplace", "input: string, pattern: string, rewrite: string", "output: string", replace_global=attr.Bool(True))
@op("StaticRegexReplace", "input: string", "output: string",
    pattern=attr.String(), rewrite=attr.String(), replace_global=attr.Bool(True))  # fmt: skip
class Replace(EachElement):
    def function(self, op: Operation, *given: bytes) -> Callable[[bytes], bytes]:
        pattern, rewrite = _settings(op, given, "pattern", "rewrite")
        regex, count = _compile(pattern), 0 if op.attrs["replace_global"] else 1

        def reference(match: re.Match[str]) -> str:
            if match[1] != "\\" and not (match[1].isdecimal() and int(match[1]) <= regex.groups):
                raise invalid(f"{match[0]} in the rewrite is not a group of the pattern {pattern}")
            return match[0] if match[1] == "\\" else rf"\g<{match[1]}>"

        template = re.sub(r"\\(.?)", reference, rewrite)

        def replace(text: bytes) -> bytes:
            previous_end = -1

            def expand(match: re.Match[str]) -> str:
                nonlocal previous_end
                adjoins, previous_end = match.end() == previous_end, match.end()
                return "" if adjoins else match.expand(template)  # RE2 skips an empty match at the end of another

            return encode(regex.sub(expand, decode(text), count))

        return replace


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
