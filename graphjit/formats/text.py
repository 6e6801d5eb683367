"""Text files, which are in UTF-8, with or without a byte order mark."""

from __future__ import annotations

import codecs

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode_text(data: bytes) -> str:
    """Raises UnicodeError, with the cause and the remedy."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line, byte = error.object.count(b"\n", 0, error.start) + 1, error.object[error.start]
        cause = f"its encoding is not UTF-8 (line {line} has the byte {byte:#04x}); save the file as UTF-8"
        raise UnicodeError(cause) from None


def encoding_hint(line: bytes) -> str:
    """For the errors of ops that read bytes as they are, like TensorFlow's: the cause that an editor does not show."""
    if line.startswith(codecs.BOM_UTF8):
        return " (it starts with a byte order mark; save the file as UTF-8 without one)"
    if line.startswith(_UTF16_MARKS) or line.startswith(b"\0") or line.endswith(b"\0"):
        return " (it looks like UTF-16; save the file as UTF-8)"
    return ""
