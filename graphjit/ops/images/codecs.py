"""Ops that decode and encode JPEG, PNG, GIF and BMP, on the host. All but the PNG encoder need Pillow.

Files often have the wrong extension, so every decoder reads all four formats.
"""

from __future__ import annotations

import contextlib
import io
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats.media import encode_png
from graphjit.graph import INDEX, SCALAR, OpDef, Operation, TensorShape, as_dtype, attr, int32, op, static_value
from graphjit.ops.array.operands import require_rank
from graphjit.ops.host_checks import demand
from graphjit.ops.images import jpeg, png
from graphjit.util.optional import pillow_module

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_DENSITY_UNIT = 13  # its place in a JPEG's JFIF header
_JPEG_DEFAULTS = {
    "ratio": 1, "fancy_upscaling": True, "try_recover_truncated": False, "acceptable_fraction": 1, "dct_method": "",
}  # fmt: skip
_DEPTH = attr.Type(map(as_dtype, ("uint8", "uint16")), default="uint8")


@contextlib.contextmanager
def _opened(contents: np.ndarray, formats: tuple[str, ...] = ("JPEG", "PNG", "GIF", "BMP")) -> Iterator[Any]:
    pillow, data = pillow_module("Decoding an image"), contents.item()
    try:
        with pillow.open(io.BytesIO(data), formats=formats) as image:
            yield image
    except pillow.UnidentifiedImageError:
        cause = f"Expected an image ({', '.join(formats)}), but got {len(data)} bytes that start with {data[:16]!r}"
        raise errors.InvalidArgumentError(None, None, cause) from None
    except (OSError, SyntaxError, ValueError, EOFError, pillow.DecompressionBombError) as error:
        raise errors.InvalidArgumentError(None, None, f"Invalid image data: {error}") from None


def _pixels(image: Any, channels: int) -> np.ndarray:
    return np.asarray(image.convert(_MODES[channels])).reshape(image.height, image.width, channels)


def _plain_header(contents: np.ndarray) -> jpeg.Header | None:
    return jpeg.plain_header(contents.item(), pillow_module("Decoding an image").MAX_IMAGE_PIXELS or math.inf)


def _whole_image(attrs: Mapping[str, Any], contents: np.ndarray) -> np.ndarray:
    wide = "dtype" in attrs and attrs["dtype"].size == 2
    if not wide and attrs["channels"] in (0, 1, 3) and (header := _plain_header(contents)):
        channels = attrs["channels"] or len(header.mode)
        if (pixels := jpeg.decode_plain(header, contents.item(), channels, _JPEG_DEFAULTS | dict(attrs))) is not None:
            return pixels
    with _opened(contents, ("PNG",)) if wide else _opened(contents) as image:
        channels = attrs["channels"] or (3 if image.mode in ("P", "CMYK") else len(image.getbands()))
        if image.format == "PNG":
            pixels = png.decode(image, contents.item(), attrs["channels"], wide)
        elif image.format in ("GIF", "BMP"):
            frames = getattr(image, "n_frames", 1)
            demand(frames == 1, f"Got {frames} frames of a GIF; several need decode_gif or decode_image")
            pixels = _pixels(image, channels)
        else:
            demand(channels in (1, 3), f"a JPEG can be decoded to 1 or 3 channels, not {channels}")
            pixels = jpeg.decode(image, contents.item(), channels, _JPEG_DEFAULTS | dict(attrs))
    return pixels


def _decode(attrs: Mapping[str, Any], contents: np.ndarray, window: np.ndarray | None = None) -> np.ndarray:
    pixels = _whole_image(attrs, contents)
    if window is None:
        return pixels
    top, left, height, width = window.tolist()
    inside = 0 <= top < top + height <= pixels.shape[0] and 0 <= left < left + width <= pixels.shape[1]
    demand(inside, f"Invalid JPEG data or crop window: {window.tolist()} is not inside shape {list(pixels.shape)}")
    return pixels[top : top + height, left : left + width]


_JPEG: dict[str, attr.Attr] = {
    "channels": attr.Int(0), "ratio": attr.Int(1), "fancy_upscaling": attr.Bool(True),
    "try_recover_truncated": attr.Bool(False), "acceptable_fraction": attr.Float(1),
    "dct_method": attr.String(("", "INTEGER_FAST", "INTEGER_ACCURATE"), default=""),
}  # fmt: skip


class _Decoder(OpDef):
    differentiable = False

    def call(self, ctx: Lowering, function: Any, shape: list[Any], contents: Node, *others: Node) -> Node:
        inputs = [require_rank(ctx, contents, 0, "the contents"), *others]
        return prim.host(ctx.program, lambda *arrays: [function(*arrays)], inputs, [(ctx.dtype(), shape)])[0]


@op("DecodeJpeg", "contents: string", "image: uint8", **_JPEG)
@op("DecodeAndCropJpeg", "contents: string, crop_window: int32", "image: uint8", **_JPEG)
@op("DecodePng", "contents: string", "image: dtype", channels=attr.Int(0), dtype=_DEPTH)
@op("DecodeBmp", "contents: string", "image: uint8", channels=attr.Int(0))
class Decode(_Decoder):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(0)
        if op.attrs["channels"] < 0:
            raise ValueError(f"channels must not be negative, but is {op.attrs['channels']}")
        size = [None, None]
        for window in op.inputs[1:]:
            window.shape.assert_is_compatible_with([4])
            size = size if (known := static_value(window)) is None or known.min() < 0 else known[2:].tolist()
        return TensorShape([*size, op.attrs["channels"] or None])

    def lower(self, ctx: Lowering, contents: Node, *window: Node) -> Node:
        attrs = ctx.op.attrs
        ctx.require(attrs["channels"] <= 4, "channels must be at most 4, but is {}", attrs["channels"])
        ctx.require(attrs.get("ratio", 1) in (1, 2, 4, 8), "ratio must be 1, 2, 4 or 8")
        shape, others = [None, None, attrs["channels"] or None], [prim.conform(x, [4]) for x in window]
        return self.call(ctx, lambda *arrays: _decode(attrs, *arrays), shape, contents, *others)


@op("DecodeGif", "contents: string", "image: uint8")
class DecodeGif(_Decoder):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(0)
        return TensorShape([None, None, None, 3])

    def lower(self, ctx: Lowering, contents: Node) -> Node:
        def frames(contents: np.ndarray) -> np.ndarray:
            with _opened(contents) as image:
                if image.format != "GIF":
                    return _decode({"channels": 3}, contents)[None]
                return np.stack([image.seek(k) or _pixels(image, 3) for k in range(getattr(image, "n_frames", 1))])

        return self.call(ctx, frames, [None, None, None, 3], contents)


@op("ExtractJpegShape", "contents: string", "image_shape: output_type", output_type=attr.Type(INDEX, default=int32))
class ExtractJpegShape(_Decoder):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(0)
        return TensorShape([3])

    def lower(self, ctx: Lowering, contents: Node) -> Node:
        dtype = ctx.dtype()

        def measure(contents: np.ndarray) -> np.ndarray:
            if header := _plain_header(contents):
                return np.array([header.height, header.width, len(header.mode)], dtype)
            with _opened(contents, ("JPEG",)) as image:
                return np.array([image.height, image.width, len(image.getbands())], dtype)

        return self.call(ctx, measure, [3], contents)


def _xmp_segment(xmp: bytes) -> bytes:
    """Pillow writes this itself only from release 11."""
    content = b"http://ns.adobe.com/xap/1.0/\0" + xmp
    demand(len(content) < 65534, f"xmp_metadata is too long for a JPEG: {len(xmp)} bytes")
    return b"\xff\xe1" + (len(content) + 2).to_bytes(2) + content if xmp else b""


class _Encoder(OpDef):
    differentiable = False

    def encode(self, attrs: Mapping[str, Any], pixels: np.ndarray, *others: Any) -> bytes:
        raise NotImplementedError

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(3)
        return SCALAR

    def lower(self, ctx: Lowering, image: Node, *others: Node) -> Node:
        attrs, inputs = ctx.op.attrs, [require_rank(ctx, image, 3, "the image"), *[prim.conform(x, []) for x in others]]
        ctx.require(image.size > 0, "cannot encode an empty image, of shape {}", image.shape)
        return prim.host(ctx.program, lambda *x: [np.array(self.encode(attrs, *x), object)], inputs, [(object, [])])[0]


@op("EncodePng", "image: T", "contents: string", compression=attr.Int(-1), T=_DEPTH)
class EncodePng(_Encoder):
    def encode(self, attrs: Mapping[str, Any], pixels: np.ndarray, *others: Any) -> bytes:
        demand(pixels.shape[2] in _MODES, f"a PNG has 1 to 4 channels, not {pixels.shape[2]}")
        demand(-1 <= attrs["compression"] <= 9, "compression must be in [-1, 9]")
        return encode_png(pixels, attrs["compression"], predict=True)


@op("EncodeJpegVariableQuality", "images: uint8, quality: int32", "contents: string")
@op("EncodeJpeg", "image: uint8", "contents: string", format=attr.String(("", "grayscale", "rgb"), default=""),
    quality=attr.Int(95), progressive=attr.Bool(False), optimize_size=attr.Bool(False),
    chroma_downsampling=attr.Bool(True), density_unit=attr.String(("in", "cm"), default="in"),
    x_density=attr.Int(300), y_density=attr.Int(300), xmp_metadata=attr.String(default=""))  # fmt: skip
class EncodeJpeg(_Encoder):
    def encode(self, attrs: Mapping[str, Any], pixels: np.ndarray, *others: Any) -> bytes:
        quality, channels = int(others[0]) if others else attrs["quality"], pixels.shape[2]
        allowed = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}[attrs.get("format", "")]
        demand(channels in allowed, f"the image must have {' or '.join(map(str, allowed))} channels, not {channels}")
        demand(0 <= quality <= 100, f"quality must be in [0, 100], but is {quality}")
        options: dict[str, Any] = {}
        if not others:
            options = {
                "progressive": attrs["progressive"], "optimize": attrs["optimize_size"],
                "subsampling": "4:2:0" if attrs["chroma_downsampling"] and channels == 3 else "4:4:4",
                "dpi": (attrs["x_density"], attrs["y_density"]),
                "extra": _xmp_segment(attrs["xmp_metadata"].encode(errors="surrogateescape")),
            }  # fmt: skip
        image, file = (
            pillow_module("Encoding a JPEG").fromarray(pixels if channels == 3 else pixels[..., 0]),
            io.BytesIO(),
        )
        image.save(file, "JPEG", quality=quality, **options)
        if attrs.get("density_unit") == "cm":  # Pillow writes only dots per inch
            file.seek(_DENSITY_UNIT)
            file.write(b"\2")
        return file.getvalue()
