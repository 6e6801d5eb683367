"""Pillow 6's names, its ways of measuring text, and its default for resizing."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import add_missing, called_by_program, wrap


def restore_names(module: ModuleType) -> None:
    def resize(original: Any, image: Any, size: Any, resample: Any = None, *args: Any, **kwargs: Any) -> Any:
        if resample is None and called_by_program():  # Pillow 7 changed the default to bicubic, which blends labels
            resample = module.Resampling.NEAREST
        return original(image, size, resample, *args, **kwargs)

    filters = module.Resampling
    add_missing(module, ANTIALIAS=filters.LANCZOS, CUBIC=filters.BICUBIC, LINEAR=filters.BILINEAR)
    add_missing(module, isImageType=lambda value: isinstance(value, module.Image))
    wrap(module.Image, "resize", resize)


def restore_font_size(module: ModuleType) -> None:
    def getsize(font: Any, text: str, *args: Any, **kwargs: Any) -> tuple[int, int]:
        left, _, right, bottom = font.getbbox(text, "", *args, **kwargs)
        return right - min(left, 0), bottom

    for kind in (module.ImageFont, module.FreeTypeFont):
        add_missing(kind, getsize=getsize)
    add_missing(module.FreeTypeFont, getoffset=lambda font, text: font.getbbox(text)[:2])


def restore_text_size(module: ModuleType) -> None:
    def textsize(draw: Any, text: str, font: Any = None, spacing: int = 4, **kwargs: Any) -> tuple[int, int]:
        return draw.textbbox((0, 0), text, font, spacing=spacing, **kwargs)[2:]

    add_missing(module.ImageDraw, textsize=textsize, multiline_textsize=textsize)
