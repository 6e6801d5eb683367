"""Turns names, sizes and attrs into text, and text into HTML. Nothing reaches the page except through `escape`."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.graph import Tensor
from graphjit.graph.dtypes import DType
from graphjit.graph.shapes import TensorShape
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim

# What HTML cannot hold, and the marks that would reverse the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MOST_ITEMS, _MOST_CHARACTERS = 8, 300  # of an attr


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def escape(text: object) -> str:
    """Safe in an element or a quoted attribute."""
    return html.escape(printable(str(text)))


def shorten(name: str, most: int) -> str:
    """Keeps the end, where the names in one scope differ."""
    name = printable(name)
    return name if len(name) <= most else "…" + name[1 - most :]


def columns(text: str) -> int:
    """The width in a monospaced font; from U+2E80 on, most characters take two columns."""
    return len(text) if text.isascii() else sum(1 + (character >= "\u2e80") for character in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def in_units(size: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if size >> shift:
            return f"{size / (1 << shift):.1f} {unit}"
    return f"{size} B"


def tensor_type(tensor: Tensor) -> str:
    return f"{tensor.dtype.base_dtype.name}{_shape(tensor.shape)}"


def node_type(node: Node) -> str:
    return f"{'string' if node.dtype.hasobject else node.dtype}{list(node.shape)}"


def _shape(shape: TensorShape) -> str:
    sizes = shape.sizes
    return "[…]" if sizes is None else f"[{', '.join('?' if size is None else str(size) for size in sizes)}]"


def bytes_of(nodes: Sequence[Node]) -> Dim:
    return sum(node.size * node.dtype.itemsize for node in nodes if not node.dtype.hasobject)


def evaluated(size: Dim, known: Mapping[Atom, int]) -> int | None:
    return symbolic.evaluate(size, known) if symbolic.leaves(size) <= known.keys() else None


def short_size(size: Dim, known: Mapping[Atom, int]) -> str:
    number = evaluated(size, known)
    return f"{size} B" if number is None else in_units(number)


def full_size(size: Dim, known: Mapping[Atom, int]) -> str:
    number = evaluated(size, known)
    if number is None:
        return f"{size} bytes"
    return count(number, "byte") if isinstance(size, int) else f"{size} = {count(number, 'byte')}"


def attr_text(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        items = [attr_text(x) if value.dtype.hasobject else str(x) for x in value.flat[: _MOST_ITEMS + 1]]
        return _listed(items) if value.ndim else items[0]
    if isinstance(value, list | tuple):
        return _listed([attr_text(x) for x in value[: _MOST_ITEMS + 1]])
    if isinstance(value, str | bytes):
        start = value[:_MOST_CHARACTERS]
        text = start.decode(errors="backslashreplace") if isinstance(start, bytes) else start
        return f'"{text}{"…" * (len(value) > len(start))}"'
    if isinstance(value, DType):
        return value.name
    if isinstance(value, TensorShape):
        return _shape(value)
    # Any other object's repr may be the user's code.
    return str(value) if value is None or isinstance(value, int | float) else f"a {type(value).__name__}"


def _listed(items: list[str]) -> str:
    return f"[{', '.join(items[:_MOST_ITEMS] + ['…'] * (len(items) > _MOST_ITEMS))}]"
