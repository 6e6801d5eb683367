"""The parts in which a partitioned variable is stored: their text form, their messages, and their keys in the index."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.formats.limits import MOST_AXES

_WHOLE = -1  # as a length
_NUMBER = r"\d{1,18}"
_EXTENT = rf"(?:-|{_NUMBER},{_NUMBER})"
_SPEC = re.compile(rf"((?:{_NUMBER} ){{1,{MOST_AXES}}})({_EXTENT}(?::{_EXTENT})*)", re.ASCII)


def _ordered(number: int) -> bytes:
    """Bytes that sort as the numbers do: a one bit for each byte, then the number."""
    if number == _WHOLE:
        return b"\x7f"
    length = number.bit_length() // 7 + 1
    return (((1 << length) - 1) << 7 * length | number).to_bytes(length, "big")


class Slice(NamedTuple):
    whole_shape: tuple[int, ...]
    extents: tuple[tuple[int, int], ...]  # (start, length)

    @classmethod
    def whole(cls, shape: Sequence[int]) -> Slice:
        return cls(tuple(shape), ((0, _WHOLE),) * len(shape))

    @classmethod
    def parse(cls, spec: bytes) -> Slice | None:
        """Reads "200 3 0,100:-", the first 100 rows of a 200 by 3 tensor. An empty text gives None."""
        if not spec:
            return None
        match = _SPEC.fullmatch(spec.decode(errors="replace"))
        if match:
            pairs = [(f"0,{_WHOLE}" if text == "-" else text).split(",") for text in match[2].split(":")]
            part = cls(tuple(map(int, match[1].split())), tuple((int(start), int(length)) for start, length in pairs))
            if part.fits:
                return part
        raise errors.InvalidArgumentError(None, None, f"{spec!r} is not a shape followed by a slice that lies in it")

    @classmethod
    def from_proto(cls, whole_shape: Sequence[int], proto: Any) -> Slice:
        extents = tuple((x.start, x.length if x.HasField("length") else _WHOLE) for x in proto.extent)
        return cls(tuple(whole_shape), extents)

    def fill_proto(self, proto: Any) -> None:
        proto.SetInParent()
        for start, length in self.extents:
            proto.extent.add(start=start, length=None if length == _WHOLE else length)

    @property
    def ranges(self) -> list[range]:
        pairs = zip(self.extents, self.whole_shape)
        return [range(start, size if length == _WHOLE else start + length) for (start, length), size in pairs]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(span.stop - span.start for span in self.ranges)

    @property
    def fits(self) -> bool:
        inside = all(0 <= span.start <= span.stop <= size for span, size in zip(self.ranges, self.whole_shape))
        return inside and len(self.extents) == len(self.whole_shape)

    def shared_with(self, other: Slice) -> tuple[slice, ...] | None:
        """Where this slice's own elements are also the other's, or None if there are no such."""
        index = []
        for ours, theirs in zip(self.ranges, other.ranges):
            start, stop = max(ours.start, theirs.start), min(ours.stop, theirs.stop)
            if start >= stop:
                return None
            index.append(slice(start - ours.start, stop - ours.start))
        return tuple(index)

    def key(self, name: bytes) -> bytes:
        """Starts with a zero byte, which no tensor's name does."""
        escaped = re.sub(b"[\0\xff]", lambda match: match[0] + bytes([match[0][0] ^ 0xFF]), name)
        numbers = b"".join(_ordered(number) for extent in self.extents for number in extent)
        rank = bytes([1, len(self.extents)]) if self.extents else b"\0"
        return b"\0" + escaped + b"\0\1" + rank + numbers


def overlap(parts: Sequence[Slice]) -> bool:
    """Whether any two of these slices of one tensor share an element."""
    starts = np.array([[span.start for span in part.ranges] for part in parts], np.int64).T.copy()
    stops = np.array([[span.stop for span in part.ranges] for part in parts], np.int64).T.copy()
    return any(
        ((starts[:, :k] < stops[:, k, None]) & (starts[:, k, None] < stops[:, :k])).all(axis=0).any()
        for k in range(1, len(parts))
    )
