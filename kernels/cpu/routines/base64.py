"""Web-safe base 64. The results lie end to end in `room`, and `ends` says where each one ends."""

from __future__ import annotations

import string

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine

DIGITS = np.frombuffer(f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}-_".encode(), np.uint8)
VALUES = np.array([DIGITS.tobytes().find(byte) for byte in range(256)], np.int8)  # -1 for a byte that is no digit
_PAD = ord("=")


@Routine
def encode(strings: np.ndarray, digits: np.ndarray, pads: bool, room: np.ndarray, ends: np.ndarray) -> None:
    """`room` must hold the results with their padding."""
    size = 0
    for row in range(len(strings)):
        data = strings[row]
        for k in range(0, len(data), 3):
            count = min(len(data) - k, 3)
            bits = data[k] << 16 | (data[k + 1] << 8 if count > 1 else 0) | (data[k + 2] if count > 2 else 0)
            for j in range(4):
                room[size + j] = digits[bits >> 18 - 6 * j & 63] if j <= count else _PAD
            size += 4 if pads else count + 1
        ends[row] = size


@Routine
def decode(texts: np.ndarray, values: np.ndarray, room: np.ndarray, ends: np.ndarray) -> int:
    """Stops at the first text that is not valid, and gives the number of those before it."""
    size = 0
    for row in range(len(texts)):
        text = texts[row]
        if len(text) and len(text) % 4 == 0 and text[len(text) - 1] == _PAD:
            text = text[: len(text) - 1 - (text[len(text) - 2] == _PAD)]
        if len(text) % 4 == 1:
            return row
        for k in range(0, len(text), 4):
            count, bits = min(len(text) - k, 4), 0
            for j in range(4):
                bits |= values[text[k + j]] << 18 - 6 * j if j < count else 0
            if bits < 0:
                return row
            for j in range(count - 1):
                room[size + j] = bits >> 16 - 8 * j
            size += count - 1
        ends[row] = size
    return len(texts)
