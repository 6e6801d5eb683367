"""The three 64-bit hashes that TensorFlow puts strings into buckets with. Trained embeddings depend on every bit."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import rotate_right, shift_right, unsigned_remainder, word

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR, _MURMUR_SEED = 0xC6A4A7935BD1E995, 0xDECAFCAFFE


def _fold(x: int) -> int:
    return x ^ shift_right(x, 47)


def _pair(u: int, v: int, factor: int) -> int:
    return _fold((v ^ _fold((u ^ v) * factor)) * factor) * factor


def _tail(data: np.ndarray) -> int:
    """The bytes after the last whole word, as a number."""
    number = 0
    for k in range(len(data) & -8, len(data)):
        number |= data[k] << 8 * (k & 7)
    return number


def _farm_short(data: np.ndarray) -> int:
    size = len(data)
    factor = _K2 + 2 * size
    if size > 16:
        a, b = word(data, 0, 8) * (_K1 if size <= 32 else _K2), word(data, 8, 8)
        c, d = word(data, size - 16, 8), word(data, size - 8, 8)
        y = rotate_right(a + b, 43) + rotate_right(d * factor, 30) + c * _K2
        z = _pair(y, a + rotate_right(b + _K2, 18) + d * factor, factor)
        if size <= 32:
            return z
        e, f = word(data, 16, 8) * factor, word(data, 24, 8)
        g, h = (y + word(data, size - 32, 8)) * factor, (z + word(data, size - 24, 8)) * factor
        return _pair(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g, factor)
    if size >= 8:
        a, b = word(data, 0, 8) + _K2, word(data, size - 8, 8)
        return _pair(rotate_right(b, 37) * factor + a, (rotate_right(a, 25) + b) * factor, factor)
    if size >= 4:
        return _pair(size + (word(data, 0, 4) << 3), word(data, size - 4, 4), factor)
    if size:
        return _fold((data[0] + (data[size >> 1] << 8)) * _K2 ^ (size + (data[size - 1] << 2)) * _K0) * _K2
    return _K2


def _farm_lane(data: np.ndarray, a: int, b: int) -> tuple[int, int]:
    first, last = a + word(data, 0, 8), word(data, 24, 8)
    total = first + word(data, 8, 8) + word(data, 16, 8)
    return total + last, rotate_right(b + first + last, 21) + rotate_right(total, 44) + first


def _farm_long(data: np.ndarray) -> int:
    y = 81 * _K1 + 113
    x, z = 81 * _K2 + word(data, 0, 8), _fold(y * _K2 + 113) * _K2
    v = w = (0, 0)
    factor, weight = _K1, 1
    for offset in range(0, len(data), 64):
        if offset + 64 >= len(data):  # the last block ends with the data, so it may overlap the one before
            offset, factor, weight = len(data) - 64, _K1 + ((z & 0xFF) << 1), 9
            first = w[0] + (len(data) - 1 & 63)
            v = v[0] + first, v[1]
            w = first + v[0], w[1]
        block = data[offset : offset + 64]
        x = rotate_right(x + y + v[0] + word(block, 8, 8), 37) * factor ^ w[1] * weight
        y = rotate_right(y + v[1] + word(block, 48, 8), 42) * factor + v[0] * weight + word(block, 40, 8)
        z = rotate_right(z + w[0], 33) * factor
        v, w = _farm_lane(block, v[1] * factor, x + w[0]), _farm_lane(block[32:], z + w[1], y + word(block, 16, 8))
        x, z = z, x
    return _pair(_pair(v[0], w[0], factor) + _fold(y) * _K0 + z, _pair(v[1], w[1], factor) + x, factor)


def murmur(data: np.ndarray) -> int:
    """MurmurHash64A."""
    state = _MURMUR_SEED ^ len(data) * _MURMUR
    for offset in range(0, len(data) - 7, 8):
        state = (state ^ _fold(word(data, offset, 8) * _MURMUR) * _MURMUR) * _MURMUR
    if len(data) & 7:
        state = (state ^ _tail(data)) * _MURMUR
    return _fold(_fold(state) * _MURMUR)


def _sip_rounds(state: tuple[int, int, int, int], count: int) -> tuple[int, int, int, int]:
    a, b, c, d = state
    for _ in range(count):
        a, c = a + b, c + d
        b, d = rotate_right(b, 51) ^ a, rotate_right(d, 48) ^ c
        a, c = rotate_right(a, 32) + d, c + b
        b, d = rotate_right(b, 47) ^ c, rotate_right(d, 43) ^ a
        c = rotate_right(c, 32)
    return a, b, c, d


def _siphash(data: np.ndarray, low: int, high: int) -> int:
    """SipHash-2-4 under a key of two words."""
    a, b, c, d = (
        low ^ 0x736F6D6570736575,
        high ^ 0x646F72616E646F6D,
        low ^ 0x6C7967656E657261,
        high ^ 0x7465646279746573,
    )
    for offset in range(0, len(data) + 1, 8):
        piece = word(data, offset, 8) if offset + 8 <= len(data) else _tail(data) | len(data) << 56
        a, b, c, d = _sip_rounds((a, b, c, d ^ piece), 2)
        a ^= piece
    a, b, c, d = _sip_rounds((a, b, c ^ 0xFF, d), 4)
    return a ^ b ^ c ^ d


def _bucket(number: int, buckets: int) -> int:
    return unsigned_remainder(number, buckets) if buckets else number


@Routine
def farm_buckets(texts: np.ndarray, results: np.ndarray, buckets: int) -> None:
    """By FarmHash's Fingerprint64. With no buckets, these routines give the whole hash."""
    for k in range(len(texts)):
        results[k] = _bucket(_farm_short(texts[k]) if len(texts[k]) <= 64 else _farm_long(texts[k]), buckets)


@Routine
def murmur_buckets(texts: np.ndarray, results: np.ndarray, buckets: int) -> None:
    for k in range(len(texts)):
        results[k] = _bucket(murmur(texts[k]), buckets)


@Routine
def sip_buckets(texts: np.ndarray, results: np.ndarray, buckets: int, low: int, high: int) -> None:
    for k in range(len(texts)):
        results[k] = _bucket(_siphash(texts[k], low, high), buckets)


@Routine
def join_fingerprints(totals: np.ndarray, others: np.ndarray) -> None:
    """Mixes each of `others` into its total."""
    for k in range(len(totals)):
        mixed = (totals[k] ^ _MURMUR ^ _fold(others[k] * _MURMUR) * _MURMUR) * _MURMUR
        totals[k] = _fold(_fold(mixed) * _MURMUR)


def fingerprints(spans: np.ndarray) -> np.ndarray:
    """The uint64 fingerprint of each."""
    results = np.empty(len(spans), np.uint64)
    farm_buckets(spans, results, 0)
    return results
