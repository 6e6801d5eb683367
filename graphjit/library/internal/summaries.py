"""The helpers with which libraries write summary ops of their own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import Tensor, add_to_collections


def collect(val: Tensor, collections: Iterable[Any] | None, default_collections: Iterable[Any]) -> None:
    add_to_collections(default_collections if collections is None else collections, val)


def skip_summary() -> bool:
    """Only the first replica of a distribution strategy writes summaries, and here there is no other."""
    return False
