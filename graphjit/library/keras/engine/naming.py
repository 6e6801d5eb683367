"""The names of layers that are given none: the class's name in lower case, and a number that counts within a graph."""

from __future__ import annotations

import collections
import re
import weakref

from graphjit.graph import Graph, get_default_graph

_counts: weakref.WeakKeyDictionary[Graph, collections.Counter[str]] = weakref.WeakKeyDictionary()


def snake_case(class_name: str) -> str:
    """Conv2DTranspose gives conv2d_transpose, and BasicLSTMCell gives basic_lstm_cell."""
    name = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
    return "private" + name if name.startswith("_") else name


def unique_name(stem: str) -> str:
    return f"{stem}_{number}" if (number := next_number(stem)) else stem


def next_number(stem: str) -> int:
    """How many layers of the default graph have asked for this stem before. Keras and `tf.layers` share the count."""
    counts = _counts.setdefault(get_default_graph(), collections.Counter())
    counts[stem] += 1
    return counts[stem] - 1


def forget_numbers() -> None:
    _counts.pop(get_default_graph(), None)
