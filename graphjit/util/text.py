"""Conversions between text and bytes, as in `tf.compat`."""

import os


def as_bytes(bytes_or_text: object, encoding: str = "utf-8") -> bytes:
    if isinstance(bytes_or_text, str):
        return bytes_or_text.encode(encoding)
    if isinstance(bytes_or_text, bytes | bytearray):
        return bytes(bytes_or_text)
    raise TypeError(f"Expected binary or unicode string, got {bytes_or_text!r}")


def as_text(bytes_or_text: object, encoding: str = "utf-8") -> str:
    return bytes_or_text if isinstance(bytes_or_text, str) else as_bytes(bytes_or_text).decode(encoding)


as_str = as_text


def as_str_any(value: object) -> str:
    """Like `str`, but bytes are decoded."""
    return as_text(value) if isinstance(value, bytes) else str(value)


def path_to_str(path: object) -> object:
    """The text of a path object. Anything else is returned as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path
