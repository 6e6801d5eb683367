"""Text as editors save it: in UTF-8 or UTF-16, with or without a byte order mark."""

from __future__ import annotations

import codecs

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode_text(data: bytes) -> str:
    """Raises UnicodeDecodeError."""
    return data.decode("utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig")


def encoding_hint(line: bytes) -> str:
    """For the errors of ops that read bytes as they are, like TensorFlow's: the cause that an editor does not show."""
    if line.startswith(codecs.BOM_UTF8):
        return " (it starts with a byte order mark; save the file as UTF-8 without one)"
    if line.startswith(_UTF16_MARKS) or line.startswith(b"\0") or line.endswith(b"\0"):
        return " (it looks like UTF-16; save the file as UTF-8)"
    return ""
