"""Finds the records in a stretch of a TFRecord file."""

from __future__ import annotations

import functools

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import crc32c_step, has_crc32c, word

_POLYNOMIAL = 0x82F63B78  # of CRC-32C, reflected
_ALL = 0xFFFFFFFF
_HEADER, _FOOTER = 12, 4
FRAME_BYTES = _HEADER + _FOOTER


@functools.cache
def checksum_tables() -> np.ndarray:
    """Row k has what each byte adds to a checksum when k more bytes follow it."""
    rows, row = [], np.arange(256, dtype=np.uint32)
    for _ in range(8):
        for _ in range(8):
            row = (row >> 1) ^ (row & 1) * np.uint32(_POLYNOMIAL)
        rows.append(row)
    return np.array(rows, np.uint32).reshape(-1)


def _four(tables: np.ndarray, row: int, bits: int) -> int:
    low = tables[(row + 3 << 8) + (bits & 255)] ^ tables[(row + 2 << 8) + (bits >> 8 & 255)]
    return low ^ tables[(row + 1 << 8) + (bits >> 16 & 255)] ^ tables[(row << 8) + (bits >> 24 & 255)]


def _masked_checksum(data: np.ndarray, tables: np.ndarray, offset: int) -> int:
    crc = _ALL
    for k in range(0, len(data) - 7, 8):
        if has_crc32c():
            crc = crc32c_step(crc, word(data, k, 8))
        else:
            bits = word(data, k, 8) ^ crc
            crc = _four(tables, 4, bits) ^ _four(tables, 0, bits >> 32)
    for byte in data[len(data) & -8 :]:
        crc = crc >> 8 ^ tables[(crc ^ byte) & 255]
    crc ^= _ALL
    return (crc >> 15 | crc << 17) + offset & _ALL


@Routine
def find_records(data: np.ndarray, tables: np.ndarray, mask_offset: int, longest: int, records: np.ndarray) -> int:
    """Stops before a record that is cut short, damaged or too long, or when `records` is full. Gives their number."""
    for count in range(len(records)):
        if len(data) < FRAME_BYTES or _masked_checksum(data[:8], tables, mask_offset) != word(data, 8, 4):
            return count
        size = word(data, 0, 8)
        if not 0 <= size <= min(longest, len(data) - FRAME_BYTES):
            return count
        records[count] = data[_HEADER : _HEADER + size]
        if _masked_checksum(records[count], tables, mask_offset) != word(data, _HEADER + size, 4):
            return count
        data = data[size + FRAME_BYTES :]
    return len(records)
