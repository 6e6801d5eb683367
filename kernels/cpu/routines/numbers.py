"""Reads decimal numbers. Each routine flags the texts that it has not read, and gives their number."""

from __future__ import annotations

import functools

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import (
    float64_from_bits,
    high_product,
    item_bits,
    leading_zeros,
    shift_right,
)
from graphjit.kernels.cpu.routines.splitting import is_space

_ZERO = ord("0")
_LARGEST = 2**63 - 1
_POWERS = 330  # of ten, on each side of 1
_EXACT_POWERS = 22  # float64 holds these exactly
_FULL = 10**17  # one more digit fits after this, and no two
_UNSURE = -1.0


@functools.cache
def powers_of_ten() -> np.ndarray:
    """A row for each: the leading 64 bits, rounded down, the power of two that scales them, and the nearest float."""
    rows = []
    for power in range(-_POWERS, _POWERS + 1):
        scaled = (10**power << 1200) if power >= 0 else (1 << 1200) // 10**-power
        excess, nearest = scaled.bit_length() - 64, np.float64(10.0 ** min(power, _EXACT_POWERS))
        rows.append([(scaled >> excess) - 2**64, excess - 1200, int(nearest.view(np.int64))])
    return np.array(rows, np.int64)


def _trimmed(text: np.ndarray) -> np.ndarray:
    while len(text) and is_space(text[0]):
        text = text[1:]
    while len(text) and is_space(text[len(text) - 1]):
        text = text[: len(text) - 1]
    return text


def _has(text: np.ndarray, k: int, byte: int) -> bool:
    return k < len(text) and text[k] == byte


def _has_digit(text: np.ndarray, k: int) -> bool:
    return k < len(text) and _ZERO <= text[k] <= _ZERO + 9


@Routine
def read_integers(texts: np.ndarray, results: np.ndarray, unread: np.ndarray) -> int:
    """Those that it does not read are not valid, or do not fit."""
    failures, largest = 0, _LARGEST >> 64 - item_bits(results)
    for row in range(len(texts)):
        text = _trimmed(texts[row])
        k = sign = int(_has(text, 0, ord("-")))
        negated = 0  # there is one more negative number than positive ones
        while _has_digit(text, k) and negated >= -(_LARGEST // 10) and negated * 10 - text[k] + _ZERO <= 0:
            negated, k = negated * 10 - text[k] + _ZERO, k + 1
        unread[row] = k == sign or k < len(text) or negated < -largest - sign
        results[row] = negated if sign else -negated
        failures += unread[row]
    return failures


def _scaled(digits: int, power: int, powers: np.ndarray) -> float:
    """`digits * 10**power`, correctly rounded, by the methods of Clinger and of Eisel and Lemire."""
    if not digits:
        return 0.0
    if digits < 1 << 53 and -_EXACT_POWERS <= power <= _EXACT_POWERS:
        factor = float64_from_bits(powers[_POWERS + max(power, -power), 2])
        return digits * factor if power >= 0 else digits / factor
    if not -_POWERS <= power <= _POWERS:
        return _UNSURE
    shift = leading_zeros(digits)
    product = high_product(digits << shift, powers[_POWERS + power, 0])
    spare = 11 - leading_zeros(product)
    rest, half = product & (1 << spare) - 1, 1 << spare - 1
    # The true product is less than 2 more, or a unit of the last digit beyond that if later digits were dropped.
    error = 2 + (1 << shift if digits >= _FULL else 0)
    exponent = powers[_POWERS + power, 1] + 64 - shift + spare + 1074
    if half - error <= rest <= half or not 0 <= exponent < 2045:
        return _UNSURE
    return float64_from_bits((exponent << 52) + shift_right(product, spare) + (rest > half))


def _magnitude(text: np.ndarray, powers: np.ndarray) -> float:
    k = digits = power = 0
    point = -1
    while _has_digit(text, k) or point < 0 and _has(text, k, ord(".")):
        if text[k] == ord("."):
            point = k
        elif digits < _FULL:
            digits, power = digits * 10 + text[k] - _ZERO, power - (point >= 0)
        else:
            power += point < 0
        k += 1
    if k == (point >= 0):
        return _UNSURE
    if _has(text, k, ord("e")) or _has(text, k, ord("E")):
        is_negative, exponent = _has(text, k + 1, ord("-")), 0
        k = start = k + 1 + (is_negative | _has(text, k + 1, ord("+")))
        while _has_digit(text, k) and exponent < _POWERS:
            exponent, k = exponent * 10 + text[k] - _ZERO, k + 1
        if k == start:
            return _UNSURE
        power += -exponent if is_negative else exponent
    return _scaled(digits, power, powers) if k == len(text) else _UNSURE


@Routine
def read_floats(texts: np.ndarray, results: np.ndarray, unread: np.ndarray, powers: np.ndarray) -> int:
    """It leaves words, hexadecimal numbers, the ends of the range, and the few that are too near a tie to call."""
    failures = 0
    for row in range(len(texts)):
        text = _trimmed(texts[row])
        is_negative = _has(text, 0, ord("-"))
        magnitude = _magnitude(text[is_negative | _has(text, 0, ord("+")) :], powers)
        unread[row] = magnitude < 0
        results[row] = -magnitude if is_negative else magnitude
        failures += unread[row]
    return failures
