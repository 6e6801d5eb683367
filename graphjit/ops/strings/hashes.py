"""The three 64-bit hashes that TensorFlow puts strings into buckets with. Trained embeddings depend on every bit.

SipHash comes from a package. FarmHash is written out here because neither of its packages installs everywhere without a
C++ compiler: pyfarmhash 0.5.1 has no wheels for Linux on ARM, and cityhash 0.4.10 has none for Python 3.14.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence

_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR, _MURMUR_SEED = 0xC6A4A7935BD1E995, 0xDECAFCAFFE


def _right(x: int, bits: int) -> int:
    x &= _MASK
    return (x >> bits | x << 64 - bits) & _MASK


def _fold(x: int) -> int:
    x &= _MASK
    return x ^ x >> 47


def _words(data: bytes, offset: int, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count}Q", data, offset)


def _pair(u: int, v: int, factor: int) -> int:
    return _fold((v ^ _fold((u ^ v) * factor)) * factor) * factor & _MASK


def _farm_short(data: bytes) -> int:
    size = len(data)
    factor = _K2 + 2 * size
    if size > 16:
        (a, b), (c, d) = _words(data, 0, 2), _words(data, size - 16, 2)
        a *= _K1 if size <= 32 else _K2
        y = _right(a + b, 43) + _right(d * factor, 30) + c * _K2
        z = _pair(y, a + _right(b + _K2, 18) + d * factor, factor)
        if size <= 32:
            return z
        (e, f), (g, h) = _words(data, 16, 2), _words(data, size - 32, 2)
        e, g, h = e * factor, (y + g) * factor, (z + h) * factor
        return _pair(_right(e + f, 43) + _right(g, 30) + h, e + _right(f + a, 18) + g, factor)
    if size >= 8:
        a, b = _words(data, 0, 1)[0] + _K2, _words(data, size - 8, 1)[0]
        return _pair(_right(b, 37) * factor + a, (_right(a, 25) + b) * factor, factor)
    if size >= 4:
        return _pair(size + (int.from_bytes(data[:4], "little") << 3), int.from_bytes(data[-4:], "little"), factor)
    if size:
        return _fold((data[0] + (data[size >> 1] << 8)) * _K2 ^ (size + (data[-1] << 2)) * _K0) * _K2 & _MASK
    return _K2


def _farm_lane(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    first = a + words[0]
    total = first + words[1] + words[2]
    return (total + words[3]) & _MASK, (_right(b + first + words[3], 21) + _right(total, 44) + first) & _MASK


def _farm_long(data: bytes) -> int:
    y = 81 * _K1 + 113
    x, z = 81 * _K2 + _words(data, 0, 1)[0], _fold(y * _K2 + 113) * _K2
    v = w = (0, 0)
    factor, weight = _K1, 1
    for offset in range(0, len(data), 64):
        if offset + 64 >= len(data):  # the last block ends with the data, so it may overlap the one before
            offset, factor, weight = len(data) - 64, _K1 + ((z & 0xFF) << 1), 9
            first = w[0] + (len(data) - 1 & 63)
            v = v[0] + first, v[1]
            w = first + v[0], w[1]
        block = _words(data, offset, 8)
        x = _right(x + y + v[0] + block[1], 37) * factor ^ w[1] * weight
        y = _right(y + v[1] + block[6], 42) * factor + v[0] * weight + block[5]
        z = _right(z + w[0], 33) * factor
        v, w = _farm_lane(block[:4], v[1] * factor, x + w[0]), _farm_lane(block[4:], z + w[1], y + block[2])
        x, z = z, x
    return _pair(_pair(v[0], w[0], factor) + _fold(y) * _K0 + z, _pair(v[1], w[1], factor) + x, factor)


_remembered = functools.lru_cache(maxsize=1 << 17)(_farm_short)  # words and categories come again and again


def fingerprint(data: bytes) -> int:
    """FarmHash's Fingerprint64."""
    return _remembered(data) if len(data) <= 64 else _farm_long(data)


def join_fingerprints(first: int, second: int) -> int:
    mixed = (first ^ _MURMUR ^ _fold(second * _MURMUR) * _MURMUR) * _MURMUR
    return _fold(_fold(mixed) * _MURMUR)


def murmur(data: bytes) -> int:
    """MurmurHash64A."""
    whole, rest = divmod(len(data), 8)
    state = _MURMUR_SEED ^ len(data) * _MURMUR
    for word in _words(data, 0, whole):
        state = (state ^ _fold(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if rest:
        state = (state ^ int.from_bytes(data[-rest:], "little")) * _MURMUR
    return _fold(_fold(state) * _MURMUR)


def keyed_siphash(key: Sequence[int]) -> Callable[[bytes], int]:
    """SipHash-2-4 under a key of two words, which may be given as signed integers."""
    import siphashc

    return functools.partial(siphashc.siphash, struct.pack("<2Q", *(word & _MASK for word in key)))
