"""Translates the common regular expressions into programs that native code runs on many strings at once.

RE2's binding costs microseconds of Python for each match. RE2 stays the authority: it has accepted the pattern, it says
which characters each class holds, and it gets every pattern and text that a program cannot serve.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from graphjit.kernels.cpu import routines

_ESCAPE = r"\\(?:[pP](?:\{[^}]*\}|.)|x(?:\{\w*\}|\w\w)|[dDsSwWafnrtv]|[\W_])"
_CLASS = rf"\[\^?+\]?+(?:(?<!-)\[:\^?[a-z]+:\]|{_ESCAPE}|\[(?!:)|[^\[\]\\])*+\]"
_CHARACTER = re.compile(rf"{_ESCAPE}|{_CLASS}|\{{(?!\d)|[^\\\[(){{|*+?^$]", re.DOTALL)
_CONDITION = re.compile(r"[$^]|\\[Azb]")
_GROUP = re.compile(r"\((\?:)|\(\?P?<\w+>|\((?!\?)")
_REPEAT = re.compile(r"(?:([*+?])|\{(0|[1-9]\d{0,2})(?:(,)(0|[1-9]\d{0,2})?)?\})(\??)", re.ASCII)
_FLAGS = re.compile(r"\(\?[ims]+\)|")
# A choice or a class is a bit of a word. RE2's own search is quicker for programs that are longer still.
_MOST_BITS, _MOST_INSTRUCTIONS, _DEEPEST = 62, 512, 32
_LONGEST_TEXT = 1 << 22  # bytes, each of which takes up to 40 of working memory
_UNKNOWN_AT_A_TIME = 1 << 14

_Instruction = tuple[int, int, int]  # a kind and two operands; a target counts from the instruction itself


class Unsupported(Exception):
    """The pattern is left to RE2."""


class _Piece(NamedTuple):
    code: list[_Instruction]
    openers: int  # the classes that its first character can be of
    may_be_empty: bool

    def then(self, other: _Piece) -> _Piece:
        if len(self.code) + len(other.code) > _MOST_INSTRUCTIONS:
            raise Unsupported
        openers = self.openers | other.openers * self.may_be_empty
        return _Piece(self.code + other.code, openers, self.may_be_empty and other.may_be_empty)


_NOTHING = _Piece([], 0, True)


def _marker(kind: int, operand: int) -> _Piece:
    return _Piece([(kind, operand, 0)], 0, True)


def _repeated(piece: _Piece, least: int, most: int | None, is_greedy: bool) -> _Piece:
    def choice(again: int, onward: int) -> _Instruction:
        return (routines.matching.CHOICE, *((again, onward) if is_greedy else (onward, again)))

    def optional(inner: _Piece) -> _Piece:
        return _Piece([choice(1, len(inner.code) + 1), *inner.code], inner.openers, True)

    if piece.may_be_empty and most != 1:  # RE2 has its own rules for an iteration that takes nothing
        raise Unsupported
    whole = _NOTHING
    if most is None:
        loop = piece._replace(code=[*piece.code, choice(-len(piece.code), 1)])
        whole, least = loop if least else optional(loop), least - 1
    for _ in range(0 if most is None else most - least):
        whole = optional(piece.then(whole))
    for _ in range(least):
        whole = piece.then(whole)
    return whole


class _Parser:
    def __init__(self, pattern: str, saved: Collection[int]) -> None:
        self._pattern, self._saved, self._place, self._groups = pattern, saved, 0, 0
        self.flags = "".join(found[0] for found in [self._take(_FLAGS)] if found)
        self.classes: dict[str, int] = {}

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self._pattern, self._place):
            self._place = found.end()
        return found

    def _is_at(self, *characters: str) -> bool:
        return self._pattern[self._place : self._place + 1] in characters

    def alternatives(self, depth: int = 0) -> _Piece:
        """Reads up to and with the closing bracket."""
        if depth > _DEEPEST:
            raise Unsupported
        options = [self._sequence(depth)]
        while self._is_at("|"):
            self._place += 1
            options.append(self._sequence(depth))
        self._place += 1
        whole = options.pop()
        for piece in reversed(options):
            choice, jump = (routines.matching.CHOICE, 1, len(piece.code) + 2), routines.matching.JUMP
            code = [choice, *piece.code, (jump, len(whole.code) + 1, 0), *whole.code]
            whole = _NOTHING.then(_Piece(code, piece.openers | whole.openers, piece.may_be_empty or whole.may_be_empty))
        return whole

    def _sequence(self, depth: int) -> _Piece:
        whole = _NOTHING
        while not self._is_at("|", ")", ""):
            piece = self._atom(depth)
            if found := self._take(_REPEAT):
                sign, least, comma, most, lazy = found.groups()
                if sign:
                    piece = _repeated(piece, int(sign == "+"), 1 if sign == "?" else None, not lazy)
                else:
                    piece = _repeated(piece, int(least), int(most) if most else None if comma else int(least), not lazy)
            whole = whole.then(piece)
        return whole

    def _atom(self, depth: int) -> _Piece:
        matching = routines.matching
        if found := self._take(_CHARACTER):
            if (number := self.classes.setdefault(found[0], len(self.classes))) == _MOST_BITS:
                raise Unsupported
            return _Piece([(matching.CHARACTER, 1 << number, 0)], 1 << number, False)
        if found := self._take(_CONDITION):
            edges = {r"\A": matching.TEXT_START, r"\z": matching.TEXT_END, r"\b": matching.WORD_EDGE}
            ends = (matching.LINE_START, matching.LINE_END) if "m" in self.flags else (edges[r"\A"], edges[r"\z"])
            return _marker(matching.CONDITION, (edges | dict(zip("^$", ends)))[found[0]])
        if not (found := self._take(_GROUP)):
            raise Unsupported
        self._groups += not found[1]
        number, inner = self._groups, self.alternatives(depth + 1)
        if found[1] or number not in self._saved:
            return inner
        return _marker(matching.SAVE, 2 * number).then(inner).then(_marker(matching.SAVE, 2 * number + 1))


class Program:
    """`matcher` gives RE2's full match for a pattern. Raises Unsupported.

    The program finds the groups in `saved`. With None for those, it is one for matching whole texts.
    """

    def __init__(
        self, pattern: str, saved: Collection[int] | None, matcher: Callable[[bytes], Callable[[bytes], object]]
    ) -> None:
        matching, parser = routines.matching, _Parser(pattern, saved or ())
        whole = parser.alternatives()
        if saved is None:
            whole = whole.then(_marker(matching.CONDITION, matching.TEXT_END))
        self._code = code = np.array([(*x, 0) for x in [*whole.code, (matching.END, 0, 0)]], np.int64)
        choices, jumps = (np.flatnonzero(code[:, 0] == kind) for kind in (matching.CHOICE, matching.JUMP))
        if len(choices) > _MOST_BITS:
            raise Unsupported
        code[jumps, 1] += jumps
        code[choices, 1:3] += choices[:, None]
        code[choices, 3] = 1 << np.arange(len(choices), dtype=np.int64)
        self._openers = matching.KNOWN if whole.may_be_empty else whole.openers
        self._tests = [matcher((parser.flags + source).encode()) for source in parser.classes]
        self._members = np.zeros(0, np.int64)  # replaced and never changed, as other threads read it

    def _arguments(self, spans: np.ndarray, left: np.ndarray) -> tuple[np.ndarray, ...]:
        """Those that both routines start with."""
        left[:] = spans["size"] > _LONGEST_TEXT
        members, unknown = self._members, np.empty(_UNKNOWN_AT_A_TIME, np.int64)
        while count := routines.matching.find_unknown(spans, members, left, unknown):
            points = np.unique(unknown[:count]).tolist()
            members = np.pad(members, (0, max(points[-1] + 1 - len(members), 0)))
            for point in points:
                bits = [1 << number for number, test in enumerate(self._tests) if test(chr(point).encode())]
                members[point] = routines.matching.KNOWN + sum(bits)
            self._members = members
        places = min(int(spans["size"].max(initial=0)), _LONGEST_TEXT) + 1
        stack = np.empty((2 * places + _MOST_INSTRUCTIONS, 2), np.int64)
        return self._code, members, spans, left, np.empty(places, np.int64), stack

    def matches(self, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A flag for each of a vector of texts, and the places of those that it has left out."""
        found, left = np.zeros((2, len(texts)), bool)
        routines.matching.match_starts(*self._arguments(routines.strings.spans_of(texts), left), found)
        return found, np.flatnonzero(left)

    def replaced(self, texts: np.ndarray, parts: list[bytes | int], everywhere: bool) -> tuple[np.ndarray, np.ndarray]:
        """Like `matches`, with the new texts. Each of the rewrite's `parts` is a text or the number of a group."""
        spans, left, ends = routines.strings.spans_of(texts), np.empty(len(texts), bool), np.empty(len(texts), np.int64)
        template = np.array([x for part in parts for x in ([~part] if isinstance(part, int) else part)], np.int64)
        bounds = np.empty(2 * max([0, *[part for part in parts if isinstance(part, int)]]) + 2, np.int64)
        arguments = *self._arguments(spans, left), self._openers, template, everywhere, bounds
        room = np.empty(2 * int(spans["size"].sum()) + len(template) * len(texts), np.uint8)
        if (size := routines.matching.replace(*arguments, room, ends)) > len(room):
            routines.matching.replace(*arguments, room := np.empty(size, np.uint8), ends)
        return routines.strings.strings_ending_at(room, ends), np.flatnonzero(left)
