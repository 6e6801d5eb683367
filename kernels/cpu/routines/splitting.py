"""Cuts strings into tokens and CSV records into fields. The pieces are spans of their input.

The two `split` routines give the number of tokens, and store as many as there is room for.
"""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import SPAN
from graphjit.kernels.cpu.routines.strings import spans_of, strings_of
from graphjit.kernels.cpu.routines.tables import same

_QUOTE = ord('"')
STRAY_CHARACTER, BAD_QUOTING = 1, 2


def _put(tokens: np.ndarray, total: int, token: np.ndarray) -> int:
    if total < len(tokens):
        tokens[total] = token
    return total + 1


def tokens_of(split: Routine, texts: np.ndarray, *settings: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of all the texts as strings, and how many each has."""
    spans, counts = spans_of(texts), np.empty(texts.size, np.int64)
    tokens = np.empty(int(spans["size"].sum()) // 4 + len(spans), SPAN)  # enough for ordinary words
    if (total := split(spans, counts, tokens, *settings)) > len(tokens):
        split(spans, counts, tokens := np.empty(total, SPAN), *settings)
    return strings_of(tokens[:total]), counts


def is_space(byte: int) -> bool:
    return (byte == 32) | (9 <= byte <= 13)


@Routine
def split_at_any(texts: np.ndarray, counts: np.ndarray, tokens: np.ndarray, cuts: np.ndarray, skips: bool) -> int:
    """`cuts` has a flag for each of the 256 bytes. With none, each byte is a token. `skips` drops empty tokens."""
    total = 0
    for row in range(len(texts)):
        text, start, before = texts[row], 0, total
        for k in range(len(text)):
            if not len(cuts):
                total, start = _put(tokens, total, text[k : k + 1]), k + 1
            elif cuts[text[k]]:
                if k > start or not skips:
                    total = _put(tokens, total, text[start:k])
                start = k + 1
        if start < len(text) or len(text) and len(cuts) and not skips:
            total = _put(tokens, total, text[start:])
        counts[row] = total - before
    return total


def _split_at_spaces(text: np.ndarray, tokens: np.ndarray, total: int, most: int) -> int:
    k = cuts = 0
    while True:
        while k < len(text) and is_space(text[k]):
            k += 1
        # Unlike Python, TensorFlow gives the rest after the last split even if nothing is left.
        if cuts == most and (cuts or k < len(text)):
            return _put(tokens, total, text[k:])
        if k == len(text):
            return total
        start = k
        while k < len(text) and not is_space(text[k]):
            k += 1
        total, cuts = _put(tokens, total, text[start:k]), cuts + 1


def _split_at_text(text: np.ndarray, tokens: np.ndarray, total: int, most: int, separator: np.ndarray) -> int:
    k = start = cuts = 0
    while k + len(separator) <= len(text) and cuts != most:
        if text[k] == separator[0] and same(text[k : k + len(separator)], separator):
            total, cuts = _put(tokens, total, text[start:k]), cuts + 1
            k = start = k + len(separator)
        else:
            k += 1
    return _put(tokens, total, text[start:])


@Routine
def split_at(texts: np.ndarray, counts: np.ndarray, tokens: np.ndarray, separator: np.ndarray, most: int) -> int:
    """As Python's `split` does, for which an empty separator stands for None."""
    total = 0
    for row in range(len(texts)):
        before = total
        if len(separator):
            total = _split_at_text(texts[row], tokens, total, most, separator)
        else:
            total = _split_at_spaces(texts[row], tokens, total, most)
        counts[row] = total - before
    return total


@Routine
def _fill_indices(counts: np.ndarray, indices: np.ndarray) -> int:
    total = longest = 0
    for row in range(len(counts)):
        longest = max(longest, counts[row])
        for column in range(counts[row]):
            indices[total, 0], indices[total, 1] = row, column
            total += 1
    return longest


def indices_of(counts: np.ndarray) -> tuple[np.ndarray, int]:
    """The row and the column of each item in rows of these lengths, and the longest length."""
    indices = np.empty((counts.sum(), 2), np.int64)
    return indices, _fill_indices(counts, indices)


def _unquote(record: np.ndarray, k: int, room: np.ndarray) -> tuple[int, int]:
    """Copies the field whose quote is at `k`. Gives its size, or -1 if it has no end, and the position after it."""
    size = 0
    while k + 1 < len(record):
        k += 1
        if record[k] == _QUOTE:
            k += 1
            if k == len(record) or record[k] != _QUOTE:
                return size, k
        room[size] = record[k]
        size += 1
    return -1, k


@Routine
def split_csv(
    records: np.ndarray, delimiter: int, quoting: bool, selected: np.ndarray, columns: np.ndarray, counts: np.ndarray,
    flaws: np.ndarray, room: np.ndarray,
) -> None:  # fmt: skip
    """Puts the fields whose rising numbers are `selected` into `columns`, and counts each record's fields.

    A record is read up to its first flaw. With `quoting`, `room` is as large as all the records.
    """
    for row in range(len(records)):
        record, k, count, column, flaw = records[row], 0, 0, 0, 0
        while k <= len(record):
            if quoting and k < len(record) and record[k] == _QUOTE:
                size, k = _unquote(record, k, room)
                if size < 0 or k < len(record) and record[k] != delimiter:
                    flaw = BAD_QUOTING
                    break
                field, room = room[:size], room[size:]
            else:
                start = k
                while k < len(record) and record[k] != delimiter:
                    if record[k] <= _QUOTE and (record[k] == 10 or record[k] == 13 or quoting and record[k] == _QUOTE):
                        flaw = STRAY_CHARACTER
                    k += 1
                if flaw:
                    break
                field = record[start:k]
            if column < len(selected) and selected[column] == count:
                columns[column, row] = field
                column += 1
            k, count = k + 1, count + 1
        counts[row], flaws[row] = count, flaw


@Routine
def fill_gaps(fields: np.ndarray, absent: np.ndarray, filler: np.ndarray, gaps: np.ndarray) -> int:
    """Flags the fields that are empty or equal `absent`, and puts the filler in their place. Gives their number."""
    count = 0
    for k in range(len(fields)):
        gaps[k] = not len(fields[k]) or same(fields[k], absent)
        if gaps[k]:
            fields[k] = filler
            count += 1
    return count
