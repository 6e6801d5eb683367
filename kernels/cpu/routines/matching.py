"""Runs a regular expression's program over UTF-8 texts, by backtracking.

No choice is tried twice at one position, so the time is linear in the text. A program is a matrix with a row for each
instruction: its kind and three operands. `members` has a word for each code point, with a bit for each of the
program's character classes. A text that is flagged in `left` has not been handled.
"""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine

# A class's bit; the first and the second way on, and the choice's own bit; a target; a place in `bounds`; a condition.
CHARACTER, CHOICE, JUMP, SAVE, CONDITION, END = range(6)
TEXT_START, TEXT_END, LINE_START, LINE_END, WORD_EDGE = range(5)
KNOWN = 1 << 62  # in the word of a code point whose classes have been worked out
_FAILED, _NO_ROOM = -1, -2
_NEWLINE = 10


def _character(text: np.ndarray, k: int) -> tuple[int, int]:
    """The code point that starts at `k`, or -1 if none does, and the position after it."""
    point = text[k]
    if point < 0x80:
        return point, k + 1
    size = 2 + (point >= 0xE0) + (point >= 0xF0)
    if not 0xC2 <= point <= 0xF4 or k + size > len(text):
        return -1, k + 1
    point &= 0x7F >> size
    for byte in text[k + 1 : k + size]:
        if byte & 0xC0 != 0x80:
            return -1, k + 1
        point = point << 6 | byte & 0x3F
    is_overlong = size > 2 and point < 1 << 5 * size - 4
    return -1 if is_overlong or 0xD800 <= point <= 0xDFFF or point > 0x10FFFF else point, k + size


@Routine
def find_unknown(texts: np.ndarray, members: np.ndarray, left: np.ndarray, unknown: np.ndarray) -> int:
    """Flags the texts that are not UTF-8, and lists code points that `members` lacks, until the list is full."""
    count = 0
    for row in range(len(texts)):
        text, k = texts[row], 0
        while k < len(text) and not left[row]:
            point, k = _character(text, k)
            if point < 0:
                left[row] = True
            elif point >= len(members) or not members[point]:
                unknown[count] = point
                count += 1
                if count == len(unknown):
                    return count
    return count


def _is_word(text: np.ndarray, k: int) -> bool:
    if not 0 <= k < len(text):
        return False
    byte = text[k]
    return (ord("a") <= byte | 32 <= ord("z")) | (ord("0") <= byte <= ord("9")) | (byte == ord("_"))


def _holds(condition: int, text: np.ndarray, k: int) -> bool:
    if condition == WORD_EDGE:
        return _is_word(text, k - 1) ^ _is_word(text, k)
    if condition == TEXT_START or condition == LINE_START:  # noqa: SIM109
        return k == 0 or condition == LINE_START and text[k - 1] == _NEWLINE
    return k == len(text) or condition == LINE_END and text[k] == _NEWLINE


def _match(
    program: np.ndarray, members: np.ndarray, text: np.ndarray, k: int, tried: np.ndarray, stack: np.ndarray,
    bounds: np.ndarray,
) -> int:  # fmt: skip
    """The end of the preferred match that starts at `k`. A negative instruction on the stack undoes a SAVE."""
    place = depth = 0
    while True:
        kind, operand = program[place, 0], program[place, 1]
        goes_on = True
        if kind == CHARACTER:
            goes_on = k < len(text)
            if goes_on:
                point, k = _character(text, k)
                goes_on, place = members[point] & operand != 0, place + 1
        elif depth == len(stack):
            return _NO_ROOM
        elif kind == CHOICE:
            goes_on = tried[k] & program[place, 3] == 0
            if goes_on:
                tried[k] |= program[place, 3]
                stack[depth, 0], stack[depth, 1] = program[place, 2], k
                place, depth = operand, depth + 1
        elif kind == JUMP:
            place = operand
        elif kind == SAVE:
            stack[depth, 0], stack[depth, 1] = ~operand, bounds[operand]
            bounds[operand], place, depth = k, place + 1, depth + 1
        elif kind == CONDITION:
            goes_on, place = _holds(operand, text, k), place + 1
        else:
            return k
        while not goes_on:
            if not depth:
                return _FAILED
            depth -= 1
            place, k = stack[depth, 0], stack[depth, 1]
            goes_on = place >= 0
            if not goes_on:
                bounds[~place] = k


def _clear(numbers: np.ndarray) -> None:
    for k in range(len(numbers)):
        numbers[k] = 0


@Routine
def match_starts(
    program: np.ndarray, members: np.ndarray, texts: np.ndarray, left: np.ndarray, tried: np.ndarray, stack: np.ndarray,
    matches: np.ndarray,
) -> None:  # fmt: skip
    """Flags the texts that start with a match. The program saves nothing."""
    for row in range(len(texts)):
        if not left[row]:
            _clear(tried[: len(texts[row]) + 1])
            end = _match(program, members, texts[row], 0, tried, stack, tried[:0])
            matches[row], left[row] = end >= 0, end == _NO_ROOM


def _append(room: np.ndarray, size: int, piece: np.ndarray) -> int:
    if size + len(piece) <= len(room):
        for k in range(len(piece)):
            room[size + k] = piece[k]
    return size + len(piece)


def _next_start(members: np.ndarray, openers: int, text: np.ndarray, k: int) -> int:
    while k < len(text):
        point, following = _character(text, k)
        if members[point] & openers:
            break
        k = following
    return k


@Routine
def replace(
    program: np.ndarray, members: np.ndarray, texts: np.ndarray, left: np.ndarray, tried: np.ndarray, stack: np.ndarray,
    openers: int, template: np.ndarray, everywhere: bool, bounds: np.ndarray, room: np.ndarray, ends: np.ndarray,
) -> int:  # fmt: skip
    """Writes the new texts end to end, as far as there is room, and gives their whole size.

    A match can start only at a character of the classes in `openers`. `template` has a byte or, as its complement, the
    number of a group. `bounds` has two places for each group.
    """
    size = 0
    for row in range(len(texts)):
        text, k, copied, previous_end = texts[row], 0, 0, -1
        if not left[row]:
            _clear(tried[: len(text) + 1])
            _clear(bounds)
        while not left[row]:
            k = _next_start(members, openers, text, k)
            end = _match(program, members, text, k, tried, stack, bounds)
            left[row] = end == _NO_ROOM
            if end >= 0 and end != previous_end:  # as in RE2, an empty match at the end of another does not count
                size, bounds[0], bounds[1] = _append(room, size, text[copied:k]), k, end
                for j in range(len(template)):
                    if template[j] >= 0:
                        size = _append(room, size, template[j : j + 1])
                    else:
                        size = _append(room, size, text[bounds[2 * ~template[j]] : bounds[2 * ~template[j] + 1]])
                k = copied = previous_end = end
                tried[end] = 0  # these choices did not fail
                if not everywhere:
                    break
            elif k == len(text):
                break
            else:
                k = _character(text, k)[1]
            if end >= 0:
                _clear(bounds)
        ends[row] = size = _append(room, size, text[copied:])
    return size
