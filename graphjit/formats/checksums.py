"""The masked CRC-32C that guards TensorFlow's records and checkpoints.

Data is bytes or any C-contiguous buffer, such as an array, and is never copied.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

MASK_OFFSET = 0xA282EAD8


@functools.cache
def _extender() -> Callable[[int, Any], int]:
    import google_crc32c

    return google_crc32c.extend


def crc32c(data: Any, previous: int = 0) -> int:
    """The plain checksum of `data`. `crc32c(b, crc32c(a))` is that of `a + b`."""
    # Before 1.9.1, the library's pure-Python form takes each item of its argument for one byte.
    return _extender()(previous, data if isinstance(data, bytes) else np.frombuffer(data, np.uint8))


def mask(crc: int) -> int:
    """The form in which a checksum is stored, so that data holding checksums of its own is still well guarded."""
    return (((crc >> 15) | (crc << 17)) + MASK_OFFSET) & 0xFFFFFFFF


def masked_crc32c(*pieces: Any) -> int:
    """The stored checksum of the pieces laid end to end."""
    return mask(functools.reduce(lambda crc, piece: crc32c(piece, crc), pieces, 0))
