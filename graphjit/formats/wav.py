"""Reads WAV files of 16-bit PCM samples. The result is never larger than twice the file."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

_CHUNK = struct.Struct("<4sI")
_FORMAT = struct.Struct("<HHIIHH")
_PCM = 1


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, memoryview]]:
    """Each chunk's name, its stated size, and as much of it as the file has."""
    offset = 12
    while offset + _CHUNK.size <= len(data):
        name, size = _CHUNK.unpack_from(data, offset)
        offset += _CHUNK.size
        yield name, size, memoryview(data)[offset : offset + size]
        offset += size
        offset += size % 2 and data[offset : offset + 1] == b"\0"  # not every writer pads a chunk of odd size


def _read_format(chunk: memoryview) -> tuple[int, int]:
    if len(chunk) < _FORMAT.size:
        raise ValueError("Data too short: the WAV file's format chunk is cut off")
    encoding, channels, rate, bytes_per_second, bytes_per_frame, bits = _FORMAT.unpack_from(chunk)
    if encoding != _PCM:
        raise ValueError(f"Bad audio format for WAV: only PCM (1) can be read, and this is {encoding}")
    if bits != 16:
        raise ValueError(f"Can only read 16-bit WAV files, and this has {bits} bits")
    if channels < 1 or bytes_per_frame != 2 * channels or bytes_per_second != bytes_per_frame * rate:
        raise ValueError(
            f"Bad WAV header: {channels} channels at {rate} Hz do not make {bytes_per_frame} bytes per frame and"
            f" {bytes_per_second} per second"
        )
    return channels, rate


def decode_wav(data: bytes) -> tuple[np.ndarray, int]:
    """The float32 samples in [-1, 1) as [frames, channels], and the sample rate. Raises ValueError."""
    if data[:4] != b"RIFF" or data[8:12] != b"WAVE":
        raise ValueError(f"Header mismatch: Expected RIFF and WAVE, but the file starts with {data[:12]!r}")
    layout, samples = None, None
    for name, size, chunk in _chunks(data):
        if name == b"fmt " and layout is None:
            layout = _read_format(chunk)
        elif name == b"data":
            if layout is None or samples is not None:
                raise ValueError("A WAV file must have a format chunk, and then exactly one data chunk")
            frames = size // (2 * layout[0])
            if len(chunk) < 2 * layout[0] * frames:
                raise ValueError(f"Data too short: the WAV file has {len(chunk)} of its {size} bytes of samples")
            samples = np.frombuffer(chunk, "<i2", frames * layout[0]).reshape(frames, layout[0])
    if layout is None or samples is None:
        raise ValueError("No data chunk found in WAV")
    return samples * np.float32(1 / 32768), layout[1]
