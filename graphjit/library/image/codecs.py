"""Functions between images and the bytes of their files. `channels=0` keeps those of the file."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, as_dtype, build, convert_to_tensor, int32, name_scope
from graphjit.library.control_flow import cond
from graphjit.library.image.colours import convert_image_dtype
from graphjit.ops import array, math, random, strings

_UINT8, _UINT16 = as_dtype("uint8"), as_dtype("uint16")


def _build(op_type: str, arguments: dict[str, Any], *inputs: str) -> Tensor:
    """For a function whose other arguments are the op's attrs."""
    attrs = {key: value for key, value in arguments.items() if key not in inputs}
    return build(op_type, *[arguments[key] for key in inputs], **attrs)


def decode_jpeg(
    contents: Any, channels: int = 0, ratio: int = 1, fancy_upscaling: bool = True, try_recover_truncated: bool = False,
    acceptable_fraction: float = 1, dct_method: str = "", name: str | None = None,
) -> Tensor:  # fmt: skip
    """uint8 [height, width, channels], smaller by `ratio`."""
    return _build("DecodeJpeg", locals(), "contents")


def decode_and_crop_jpeg(
    contents: Any, crop_window: Any, channels: int = 0, ratio: int = 1, fancy_upscaling: bool = True,
    try_recover_truncated: bool = False, acceptable_fraction: float = 1, dct_method: str = "", name: str | None = None,
) -> Tensor:  # fmt: skip
    """The part of `decode_jpeg` at [top, left, height, width]."""
    return _build("DecodeAndCropJpeg", locals(), "contents", "crop_window")


def decode_png(contents: Any, channels: int = 0, dtype: Any = _UINT8, name: str | None = None) -> Tensor:
    return _build("DecodePng", locals(), "contents")


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    return _build("DecodeBmp", locals(), "contents")


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """uint8 [frames, height, width, 3]."""
    return build("DecodeGif", contents, name=name)


def extract_jpeg_shape(contents: Any, output_type: Any = int32, name: str | None = None) -> Tensor:
    return _build("ExtractJpegShape", locals(), "contents")


def _starts_with(contents: Any, signature: bytes, name: str | None = None) -> Tensor:
    return math.equal(strings.substr(contents, 0, len(signature)), signature, name=name)


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "is_jpeg", [contents]):
        return _starts_with(contents, b"\xff\xd8\xff", name)


def decode_image(
    contents: Any, channels: int | None = None, dtype: Any = _UINT8, name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:  # fmt: skip
    """Decodes any of the four formats. A GIF has an axis of frames too, or else gives its first frame."""
    if channels not in (None, 0, 1, 3, 4):
        raise ValueError(f"channels must be None, 0, 1, 3 or 4, not {channels}")

    kept, depth = channels or 0, _UINT8 if as_dtype(dtype) is _UINT8 else _UINT16

    def gif() -> Tensor:
        frames = convert_image_dtype(decode_gif(contents), dtype)
        return frames if expand_animations else array.gather(frames, 0)

    def png_or_jpeg() -> Tensor:
        return cond(
            _starts_with(contents, b"\x89PNG"),
            lambda: convert_image_dtype(decode_png(contents, kept, depth), dtype),
            lambda: convert_image_dtype(decode_jpeg(contents, kept), dtype),
        )

    def still() -> Tensor:
        is_bmp = _starts_with(contents, b"BM")
        return cond(is_bmp, lambda: convert_image_dtype(decode_bmp(contents, kept), dtype), png_or_jpeg)

    with name_scope(name, "decode_image", [contents]):
        contents = convert_to_tensor(contents)
        return cond(_starts_with(contents, b"GIF"), gif, still)


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    """Takes uint8 or uint16, with 1 to 4 channels."""
    return _build("EncodePng", locals(), "image")


def encode_jpeg(
    image: Any, format: str = "", quality: int = 95, progressive: bool = False, optimize_size: bool = False,
    chroma_downsampling: bool = True, density_unit: str = "in", x_density: int = 300, y_density: int = 300,
    xmp_metadata: str = "", name: str | None = None,
) -> Tensor:  # fmt: skip
    """Takes uint8, with 1 or 3 channels."""
    return _build("EncodeJpeg", locals(), "image")


def adjust_jpeg_quality(image: Any, jpeg_quality: Any, name: str | None = None) -> Tensor:
    """The image as a JPEG of that quality, from 0 to 100, would give it back."""
    with name_scope(name, "adjust_jpeg_quality", [image]):
        image = convert_to_tensor(image, name="image")
        contents = build("EncodeJpegVariableQuality", convert_image_dtype(image, _UINT8), jpeg_quality)
        return convert_image_dtype(decode_jpeg(contents), image.dtype)


def random_jpeg_quality(image: Any, min_jpeg_quality: int, max_jpeg_quality: int, seed: int | None = None) -> Tensor:
    if not 0 <= min_jpeg_quality < max_jpeg_quality <= 100:
        raise ValueError(f"Qualities must satisfy 0 <= min < max <= 100, not {min_jpeg_quality} and {max_jpeg_quality}")
    return adjust_jpeg_quality(image, random.random_uniform([], min_jpeg_quality, max_jpeg_quality, int32, seed))
