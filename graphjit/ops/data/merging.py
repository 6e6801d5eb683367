"""Puts strings that were picked one by one, by a shuffle or an interleave, back into blocks for the next function."""

from __future__ import annotations

from collections.abc import Iterator

from graphjit.errors import OpError
from graphjit.ops.data.blocks import Block
from graphjit.ops.data.pipelines import Item, Scope, Stream

_MOST_MERGED = 256


def merged(scope: Scope, items: Iterator[Item | None]) -> Stream:
    """`items` gives None before it reads from a source. Nothing is held past that, so no source is read any sooner."""
    held: list[Block] = []

    def release() -> list[Block]:
        blocks, held[:] = held[:], []
        joined = scope.join(blocks, copy_runs=True) if blocks else None
        return blocks if joined is None else [joined]

    for item in items:
        if item is None or isinstance(item, OpError) or not held and not are_strings(item):
            yield from release() if held else ()
            yield from () if item is None else [item]
        else:
            held.append(item)
            yield from release() if len(held) == _MOST_MERGED else ()
    yield from release()


def are_strings(block: Block) -> bool:
    return any(dtype.hasobject for dtype in block.dtypes) and not any(block.shapes)
