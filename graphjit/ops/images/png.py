"""Decodes a PNG through Pillow, and converts its channels as libpng does for TensorFlow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from graphjit.util.optional import pillow_module

_GREY = np.array([9797, 19234, 3737])  # libpng's weights of red, green and blue, out of 2 ** 15
_DEPTH, _COLOUR_TYPE, _INTERLACED = 24, 25, 28  # places in a file
_OWN_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type
_SRGB_GAMMA = 0.45455
# Pillow's images hold 8 bits a sample, so a wide file is read in parts: by colour type, a mode and its raw modes.
_BYTE_PLANES = {0: ("LA", ["LA"]), 2: ("RGB", ["RGB;16B", "RGB;16L"]), 4: ("RGBA", ["RGBA"]),
                6: ("RGBA", ["RGBA;16B", "RGBA;16L"])}  # fmt: skip


def _compressed_parts(data: bytes) -> Iterator[bytes]:
    position = 8
    while position < len(data):
        end = position + 8 + int.from_bytes(data[position : position + 4])
        if data[position + 4 : position + 8] == b"IDAT":
            yield data[position + 8 : end]
        position = end + 4


def _wide_samples(image: Any, data: bytes) -> np.ndarray:
    pillow, (mode, raw_modes) = pillow_module("Decoding an image"), _BYTE_PLANES[data[_COLOUR_TYPE]]
    compressed = b"".join(_compressed_parts(data))
    planes = [pillow.frombytes(mode, image.size, compressed, "zip", raw, data[_INTERLACED]) for raw in raw_modes]
    return np.stack(planes, -1).reshape(image.height, image.width, -1).view(">u2").astype(np.uint16)


def _samples(image: Any, data: bytes) -> np.ndarray:
    """Grey or RGB, and alpha if the file has any."""
    key, depth = image.info.get("transparency"), data[_DEPTH]
    if image.mode == "P":
        return np.asarray(image.convert("RGB" if key is None else "RGBA"))
    if depth == 16:
        samples = _wide_samples(image, data)
    else:
        samples = np.atleast_3d(image.convert("L") if image.mode == "1" else image)
    if key is None:
        return samples
    opaque = np.iinfo(samples.dtype).max
    is_drawn = (samples != np.minimum(key, 2**depth - 1) * (opaque // (2**depth - 1))).any(-1)
    return np.dstack([samples, is_drawn * samples.dtype.type(opaque)])


def _curve(samples: np.ndarray, power: float, top: int, dropped_bits: int) -> np.ndarray:
    return np.floor(top * ((samples >> dropped_bits) / (top >> dropped_bits)) ** power + 0.5).astype(np.int64)


def _grey(colours: np.ndarray, gamma: float, wide: bool) -> np.ndarray:
    """In a file that states a gamma, the colours are mixed as amounts of light."""
    top = np.iinfo(colours.dtype).max
    if not gamma or abs(gamma - 1) < 0.05:
        return (colours @ _GREY + (top > 0xFF) * 2**14) >> 15
    dropped_bits = 5 if top > 0xFF and not wide else 0
    light = (_curve(colours, 1 / gamma, top, dropped_bits) @ _GREY + 2**14) >> 15
    return np.where(np.ptp(colours, -1) == 0, colours[..., 0], _curve(light, gamma, top, dropped_bits))


def decode(image: Any, data: bytes, channels: int, wide: bool) -> np.ndarray:
    """`image` is the file as Pillow opened it. The result is uint16 if `wide`, and else uint8."""
    samples = _samples(image, data)
    channels = channels or (samples.shape[2] if image.mode == "P" else _OWN_CHANNELS[data[_COLOUR_TYPE]])
    count = 1 if samples.shape[2] < 3 else 3
    colours, alpha = samples[..., :count], samples[..., count:]
    if channels < 3 and count == 3:
        gamma = _SRGB_GAMMA if "srgb" in image.info else image.info.get("gamma", 0)
        colours = _grey(colours, gamma, wide).astype(samples.dtype)[..., None]
    elif channels >= 3 and count == 1:
        colours = colours.repeat(3, -1)
    if channels % 2 == 0:
        opaque = np.full_like(colours[..., :1], 2 ** data[_DEPTH] - 1)  # TensorFlow does not scale it up to 8 bits
        colours = np.dstack([colours, alpha if alpha.size else opaque])
    if wide == (colours.dtype == np.uint16):
        return colours
    return colours * np.uint16(0x101) if wide else (colours >> 8).astype(np.uint8)
