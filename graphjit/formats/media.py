"""Encodes arrays as the PNG and WAV files that summaries embed."""

from __future__ import annotations

import struct
import zlib

import numpy as np

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by number of channels


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))


def _predicted(samples: np.ndarray, step: int) -> np.ndarray:
    """Each row as its filter type and its differences from that filter's guesses, where those are the smallest."""
    padded = np.pad(samples.astype(np.int16), [(1, 0), (step, 0)])
    left, above, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    to_left, to_above, to_corner = (np.abs(left + above - corner - x) for x in (left, above, corner))
    paeth = np.where(to_left <= np.minimum(to_above, to_corner), left, np.where(to_above <= to_corner, above, corner))
    rows, least = np.pad(samples, [(0, 0), (1, 0)]), np.full(len(samples), np.inf)
    for kind, guess in enumerate((np.int16(0), left, above, (left + above) // 2, paeth)):
        differences = (samples - guess).astype(np.uint8)
        cost = np.minimum(differences, -differences).sum(1, np.int64)
        better = cost < least
        rows[better, 0], rows[better, 1:], least[better] = kind, differences[better], cost[better]
    return rows


def encode_png(pixels: np.ndarray, compression: int = 1, predict: bool = False) -> bytes:
    """`pixels` is uint8 or uint16 [height, width, channels], and not empty. `predict` is slower, for a smaller file."""
    height, width, channels = pixels.shape
    samples = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    # Each row starts with its filter type, where 0 is none.
    rows = _predicted(samples, channels * pixels.itemsize) if predict else np.pad(samples, [(0, 0), (1, 0)])
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, _COLOUR_TYPES[channels], 0, 0, 0)
    chunks = _chunk(b"IHDR", header), _chunk(b"IDAT", zlib.compress(rows.data, compression)), _chunk(b"IEND", b"")
    return b"".join([b"\x89PNG\r\n\x1a\n", *chunks])


def encode_wav(samples: np.ndarray, rate: int) -> bytes:
    """`samples` is [frames, channels], from -1 to 1; what lies beyond is clipped. The file holds 16 bits a sample."""
    scaled = np.nan_to_num(samples.astype(np.float64) * 32768).clip(-32768, 32767)
    data = np.trunc(scaled + np.copysign(0.5, scaled)).astype("<i2").tobytes()
    channels = samples.shape[1]
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    body = b"".join([b"WAVEfmt ", layout, b"data", struct.pack("<I", len(data)), data])
    return b"RIFF" + struct.pack("<I", len(body)) + body
