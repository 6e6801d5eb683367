"""The image functions of `scipy.misc` in SciPy 1.2, on Pillow.

What matters most is their habit of stretching any array that is not uint8 to the range from 0 to 255.
"""

from __future__ import annotations

import numbers
from types import ModuleType
from typing import Any

import numpy as np

from graphjit.compat.legacy.patching import add_missing

_RESAMPLING = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}  # Pillow's numbers
_CHANNELS = {"RGB": 3, "YCbCr": 3, "RGBA": 4, "CMYK": 4}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> np.ndarray:
    data = np.asarray(data)
    if data.dtype == np.uint8:
        return data
    if not 0 <= low <= high <= 255:
        raise ValueError(f"bytescale needs 0 <= low <= high <= 255, but got low={low} and high={high}")
    cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
    span = float(cmax - cmin)
    if span < 0:
        raise ValueError(f"bytescale needs cmin <= cmax, but got cmin={cmin} and cmax={cmax}")
    # As Python numbers, the bounds leave float32 data in float32 under every NumPy.
    scaled = (data - np.asarray(cmin).item()) * ((high - low) / (span or 1)) + low
    return (scaled.clip(low, high) + 0.5).astype(np.uint8)


def _plane_to_image(data: np.ndarray, high: int, low: int, cmin: Any, cmax: Any, pal: Any, mode: str | None) -> Any:
    from PIL import Image

    if mode == "F":
        return Image.fromarray(data.astype(np.float32))
    if mode == "1":
        return Image.fromarray(data > high)
    if mode == "I":
        cmin, cmax = data.min() if cmin is None else cmin, data.max() if cmax is None else cmax
        return Image.fromarray(((data * 1.0 - cmin) * (high - low) / (cmax - cmin) + low).astype(np.int32))
    if mode not in (None, "L", "P"):
        raise ValueError(f"an array of two axes cannot make an image of mode {mode!r}")
    image = Image.frombytes("L", data.shape[::-1], bytescale(data, cmin, cmax, high, low).tobytes())
    if pal is not None or mode == "P":
        image.putpalette(np.asarray(np.arange(256).repeat(3) if pal is None else pal, np.uint8).tobytes())
    return image


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: Any = None,
    cmax: Any = None,
    pal: Any = None,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> Any:
    from PIL import Image

    data = np.asarray(arr)
    if np.iscomplexobj(data):
        raise ValueError("a complex array cannot make an image")
    if data.ndim == 2:
        return _plane_to_image(data, high, low, cmin, cmax, pal, mode)
    if data.ndim != 3 or not {3, 4} & set(data.shape):
        raise ValueError(f"an image needs two axes, or three with 3 or 4 channels, but the shape is {data.shape}")
    if channel_axis is None:
        channel_axis = data.shape.index(3 if 3 in data.shape else 4)
    pixels = np.moveaxis(bytescale(data, cmin, cmax, high, low), channel_axis, -1)
    rows, columns, channels = pixels.shape
    mode = mode or ("RGB" if channels == 3 else "RGBA")
    if _CHANNELS.get(mode) != channels:
        raise ValueError(f"{channels} channels cannot make an image of mode {mode!r}")
    return Image.frombytes(mode, (columns, rows), pixels.tobytes())


def fromimage(im: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    from PIL import Image

    if not isinstance(im, Image.Image):
        raise TypeError(f"fromimage needs a Pillow image, but got {type(im).__name__}")
    if mode is None and im.mode == "P":
        mode = "RGBA" if "transparency" in im.info else "RGB"
    if mode not in (None, im.mode):
        im = im.convert(mode)
    return np.array(im.convert("F") if flatten else im.convert("L") if im.mode == "1" else im)


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    from PIL import Image

    with Image.open(name) as image:
        return fromimage(image, flatten, mode)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """`size` is (rows, columns), a fraction, or as an integer a percentage."""
    image = toimage(arr, mode=mode)
    if isinstance(size, numbers.Real):
        factor = float(size) / 100 if isinstance(size, numbers.Integral) else float(size)
        size = image.height * factor, image.width * factor
    return fromimage(image.resize((int(size[1]), int(size[0])), _RESAMPLING[interp]))


def imrotate(arr: Any, angle: float, interp: str = "bilinear") -> np.ndarray:
    return fromimage(toimage(arr).rotate(angle, _RESAMPLING[interp]))


def imfilter(arr: Any, ftype: str) -> np.ndarray:
    from PIL import ImageFilter

    if not hasattr(ImageFilter, ftype.upper()):
        raise ValueError(f"Pillow has no filter {ftype!r}")
    return fromimage(toimage(arr).filter(getattr(ImageFilter, ftype.upper())))


def imshow(arr: Any) -> None:
    toimage(arr).show()


def restore(misc: ModuleType) -> None:
    functions: list[Any] = [bytescale, fromimage, imfilter, imread, imresize, imrotate, imsave, imshow, toimage]
    add_missing(misc, **{function.__name__: function for function in functions})
    if "__all__" in vars(misc):
        vars(misc)["__all__"] = [*misc.__all__, *(function.__name__ for function in functions)]


def restore_imread(ndimage: ModuleType) -> None:
    add_missing(ndimage, imread=lambda fname, flatten=False, mode=None: imread(fname, flatten, mode))
