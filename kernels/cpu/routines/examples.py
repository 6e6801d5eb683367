"""Reads the wire format of `Example` and `SequenceExample`. Unknown fields are passed over, as protobuf does."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import float32_from_bits, word
from graphjit.kernels.cpu.routines.tables import same, slot_of

# The kinds of feature are the numbers of their fields.
NO_KIND, BYTES, FLOATS, INTEGERS = 0, 1, 2, 3
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_FIRST, _SECOND = 1 << 3 | _SIZED, 2 << 3 | _SIZED
_DAMAGED = -1  # in place of a position or a count


def _varint(data: np.ndarray, k: int) -> tuple[int, int]:
    """The number at `k`, and the position after it."""
    number = 0
    for place in range(k, min(k + 10, len(data))):
        number |= (data[place] & 127) << 7 * (place - k)
        if data[place] < 128:
            return number, place + 1
    return 0, _DAMAGED


def _field(data: np.ndarray, k: int) -> tuple[int, np.ndarray, int]:
    """The tag of the field at `k`, its content, and the position after it. A damaged field has the tag 0."""
    if 0 <= k < len(data) - 1:  # most fields are short, with one byte for the tag and one for the size
        tag, end = data[k], k + 2 + data[k + 1]
        if (tag & 0x87 == _SIZED) & (tag > 7) & (data[k + 1] < 128) & (end <= len(data)):
            return tag, data[k + 2 : end], end
    tag, k = _varint(data, k)
    if k < 0 or not 8 <= tag < 1 << 32:
        return 0, data, _DAMAGED
    wire = tag & 7
    size = 8 if wire == _FIXED64 else 4 if wire == _FIXED32 else -1
    if wire == _SIZED or wire == _VARINT:  # noqa: SIM109
        number, after = _varint(data, k)
        k, size = (after, number) if wire == _SIZED else (k, after - k)
    if k < 0 or not 0 <= size <= len(data) - k:
        return 0, data, _DAMAGED
    return tag, data[k : k + size], k + size


def _key_and_value(entry: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Also gives whether the entry is sound. Most have a short key and then a short value, and nothing else."""
    if len(entry) >= 4 and (entry[0] == _FIRST) & (entry[1] < 128) & (entry[1] <= len(entry) - 4):
        rest = entry[2 + entry[1] :]
        if (rest[0] == _SECOND) & (rest[1] < 128) & (rest[1] == len(rest) - 2):
            return entry[2 : 2 + entry[1]], rest[2:], True
    key, value, place = entry[:0], entry[:0], 0
    while 0 <= place < len(entry):
        tag, content, place = _field(entry, place)
        key, value = content if tag == _FIRST else key, content if tag == _SECOND else value
    return key, value, place >= 0


def _read_map(
    message: np.ndarray, slots: np.ndarray, keys: np.ndarray, following: np.ndarray, values: np.ndarray,
    present: np.ndarray, row: int,
) -> bool:  # fmt: skip
    k = last = 0
    while 0 <= k < len(message):
        tag, entry, k = _field(message, k)
        if tag == _FIRST:
            key, value, is_sound = _key_and_value(entry)
            if not is_sound:
                return False
            number = following[last]
            if not (len(keys) and same(keys[number], key)):
                number = slots[slot_of(slots, keys, key)] - 1
            if number >= 0:
                values[number, row], present[number, row] = value, True
                following[last], last = number, number + 1
    return k >= 0


@Routine
def find_entries(
    records: np.ndarray, field: int, slots: np.ndarray, keys: np.ndarray, following: np.ndarray, values: np.ndarray,
    present: np.ndarray,
) -> int:  # fmt: skip
    """Looks the keys up in the map that each record has under `field`. Gives the first damaged record, or -1.

    `values` and `present` are [keys, records], and start as zeros. Of entries with one key, the last counts.
    Records mostly have their keys in one order, so `following`, which starts as zeros, learns which key comes first
    and which after each. That saves hashing them.
    """
    for row in range(len(records)):
        record, k = records[row], 0
        while k < len(record):
            tag, message, k = _field(record, k)
            if k < 0:
                return row
            if tag == field << 3 | _SIZED and not _read_map(message, slots, keys, following, values, present, row):
                return row
    return -1


@Routine
def find_steps(lists: np.ndarray, counts: np.ndarray, steps: np.ndarray) -> int:
    """Counts the features of each list, and stores those that fit. Gives the first damaged list, or -1."""
    total = 0
    for row in range(len(lists)):
        k = count = 0
        while k < len(lists[row]):
            tag, feature, k = _field(lists[row], k)
            if k < 0:
                return row
            if tag == _FIRST:
                if total < len(steps):
                    steps[total] = feature
                total, count = total + 1, count + 1
        counts[row] = count
    return -1


def _holds_values(tag: int, kind: int) -> bool:
    """Numbers may be packed into one field, or have a field each."""
    return tag == _FIRST or kind == FLOATS and tag == 8 | _FIXED32 or kind == INTEGERS and tag == 8 | _VARINT


def _count(content: np.ndarray, kind: int) -> int:
    if kind == BYTES:
        return 1
    if kind == FLOATS:
        return _DAMAGED if len(content) & 3 else len(content) >> 2
    count = run = longest = 0
    for byte in content:
        count, run = count + (byte < 128), (run + 1) * (byte >> 7)
        longest = max(longest, run)
    return _DAMAGED if run or longest > 9 else count


def _plain_kind(feature: np.ndarray) -> int:
    """Most features are one short list, which has one field from their fifth byte on. Others give NO_KIND."""
    if not 4 <= len(feature) < 130:
        return NO_KIND
    head = word(feature, 0, 4)
    is_plain = head & ~0x18 == _SIZED | len(feature) - 2 << 8 | _FIRST << 16 | len(feature) - 4 << 24
    return head >> 3 & 3 if is_plain else NO_KIND


@Routine
def count_values(features: np.ndarray, kinds: np.ndarray, counts: np.ndarray, totals: np.ndarray) -> int:
    """Checks each feature, and adds its count to the total of its kind. Gives the first that is damaged, or -1.

    A list replaces earlier ones of another kind, so those are cut off the feature.
    """
    for row in range(len(features)):
        feature, count, k = features[row], 0, 0
        kind = _plain_kind(feature)
        if kind != NO_KIND:
            count, k = _count(feature[4:], kind), len(feature)
            if count < 0:
                return row
        while k < len(feature):
            start = k
            tag, values, k = _field(feature, k)
            if k < 0:
                return row
            if tag & 7 != _SIZED or tag >> 3 > INTEGERS:
                continue
            if tag >> 3 != kind:
                features[row], kind, count = feature[start:], tag >> 3, 0
            place = 0
            while place < len(values):
                tag, content, place = _field(values, place)
                more = _count(content, kind) if _holds_values(tag, kind) else 0
                if place < 0 or more < 0:
                    return row
                count += more
        kinds[row], counts[row] = kind, count
        totals[kind] += count
    return -1


def _read(
    content: np.ndarray, kind: int, texts: np.ndarray, floats: np.ndarray, integers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stores the values of one field, and gives the room that is left."""
    if kind == BYTES:
        texts[0] = content
        return texts[1:], floats, integers
    if kind == FLOATS:
        for place in range(len(content) >> 2):
            floats[place] = float32_from_bits(word(content, 4 * place, 4))
        return texts, floats[len(content) >> 2 :], integers
    count = number = shift = 0
    for byte in content:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            integers[count], count, number, shift = number, count + 1, 0, 0
    return texts, floats, integers[count:]


@Routine
def read_values(
    features: np.ndarray, kinds: np.ndarray, texts: np.ndarray, floats: np.ndarray, integers: np.ndarray
) -> None:
    """Lays the values of each kind end to end. The features have been through `count_values`."""
    for row in range(len(features)):
        feature, kind, k = features[row], kinds[row], 0
        if _plain_kind(feature) != NO_KIND:
            texts, floats, integers = _read(feature[4:], kind, texts, floats, integers)
            continue
        while 0 <= k < len(feature):
            tag, values, k = _field(feature, k)
            place = 0
            while tag == kind << 3 | _SIZED and 0 <= place < len(values):
                inner, content, place = _field(values, place)
                if _holds_values(inner, kind):
                    texts, floats, integers = _read(content, kind, texts, floats, integers)


SUMMARY_COLUMNS = 4


@Routine
def summarise(kinds: np.ndarray, counts: np.ndarray, summaries: np.ndarray) -> None:
    """Gives each key a bit for each kind that it has, the count that all its features share or else -1, and the start
    and the stop of its values among those of its kind. The last two mean nothing if it has several kinds."""
    texts = floats = integers = 0
    for key in range(len(kinds)):
        seen, shared, total = 0, -1, 0
        for row in range(len(kinds[key])):
            kind, count = kinds[key, row], counts[key, row]
            seen, shared, total = seen | 1 << kind, count if not row or count == shared else -1, total + count
            texts, floats = texts + count * (kind == BYTES), floats + count * (kind == FLOATS)
            integers += count * (kind == INTEGERS)
        stop = texts if seen >> BYTES & 1 else floats if seen >> FLOATS & 1 else integers
        summaries[key, 0], summaries[key, 1], summaries[key, 2], summaries[key, 3] = seen, shared, stop - total, stop
