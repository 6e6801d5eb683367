"""Decodes a JPEG to TensorFlow's pixels, through simplejpeg: Pillow has no choice of the DCT or of the upsampling."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)  # a marker, and the length of what it starts
_FIRST_SCAN = b"\xda"


class Header(NamedTuple):
    """It has the names of a Pillow image."""

    height: int
    width: int
    mode: str


def plain_header(data: bytes, most_pixels: float) -> Header | None:
    """That of a sound grey or colour JPEG. Pillow reads a header in Python, which would keep other threads waiting."""
    if not data.startswith(_START):
        return None
    try:
        import simplejpeg

        height, width, space, _ = simplejpeg.decode_jpeg_header(data)
    except (ImportError, KeyError, ValueError):
        return None
    mode = {"Gray": "L", "YCbCr": "RGB"}.get(space)
    return Header(height, width, mode) if mode and height * width <= most_pixels else None


def decode_plain(header: Header, data: bytes, channels: int, attrs: Mapping[str, Any]) -> np.ndarray | None:
    """None if the file turns out to need `decode`."""
    import simplejpeg

    try:
        return simplejpeg.decode_jpeg(data, **_options(header, channels, attrs))
    except ValueError:
        return None


def _without_stray_bytes(data: bytes) -> bytes:
    """libjpeg passes over bytes between the segments of a header, but simplejpeg stops at them."""
    kept, position = [_START], len(_START)
    while (found := _SEGMENT.search(data, position)) and found[1] != _FIRST_SCAN:
        position = found.start(2) + max(int.from_bytes(found[2]), 2)
        kept.append(data[found.start() : position])
    return b"".join([*kept, data[found.start() :]]) if found else data


def _refuse_truncated(image: Any, acceptable_fraction: float) -> None:
    try:
        image.load()
    except OSError as error:
        if acceptable_fraction >= 1:
            raise
        cause = f"graphjit cannot keep a part of a damaged JPEG ({error}); use try_recover_truncated=True"
        raise errors.UnimplementedError(None, None, cause) from None


def _options(image: Any, channels: int, attrs: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {
        "colorspace": "CMYK" if image.mode == "CMYK" else "RGB" if channels == 3 else "GRAY",
        "fastdct": attrs["dct_method"] != "INTEGER_ACCURATE",
        "fastupsample": not attrs["fancy_upscaling"],
    }
    if attrs["ratio"] > 1:
        options["min_width"], options["min_height"] = _scaled_size(image, attrs["ratio"])
    return options


def _by_simplejpeg(image: Any, data: bytes, channels: int, attrs: Mapping[str, Any]) -> np.ndarray:
    import simplejpeg

    options = _options(image, channels, attrs)
    try:
        pixels = simplejpeg.decode_jpeg(data, **options)
    except ValueError:  # TensorFlow goes on after any fault but an early end
        if not attrs["try_recover_truncated"]:
            _refuse_truncated(image, attrs["acceptable_fraction"])
        pixels = simplejpeg.decode_jpeg(_without_stray_bytes(data) + _END, **options, strict=False)
    if image.mode != "CMYK":
        return pixels
    light = (pixels if "adobe" in image.info else ~pixels).astype(np.uint16)  # Adobe's files hold the inks inverted
    return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)


def _scaled_size(image: Any, ratio: int) -> tuple[int, int]:
    return -(-image.width // ratio), -(-image.height // ratio)


def _by_pillow(image: Any, channels: int, ratio: int, size: tuple[int, int]) -> np.ndarray:
    mode = "RGB" if channels == 3 else "L"
    image.draft(mode, tuple(max(extent // ratio, 1) for extent in image.size))
    return np.atleast_3d((image if image.size == size else image.resize(size)).convert(mode))


def decode(image: Any, data: bytes, channels: int, attrs: Mapping[str, Any]) -> np.ndarray:
    """`image` is the file as Pillow opened it. Raises OSError or ValueError for damaged data."""
    if image.mode == "CMYK" and channels == 1:
        raise ValueError("a CMYK JPEG cannot be decoded to grey")
    try:
        return _by_simplejpeg(image, data, channels, attrs)
    except (ImportError, ValueError) as error:
        pixels = _by_pillow(image, channels, attrs["ratio"], _scaled_size(image, attrs["ratio"]))
        if attrs["dct_method"] != "INTEGER_ACCURATE" or not attrs["fancy_upscaling"]:
            cause = f"simplejpeg cannot decode a JPEG ({error})"
            warnings.warn(f"{cause}, so Pillow does, with INTEGER_ACCURATE and fancy upscaling", RuntimeWarning, 2)
        return pixels
