"""Limits on the sizes that a file may declare, so that a small file cannot use much memory or stack.

SECURITY.md lists them for users.
"""

from __future__ import annotations

MOST_AXES = 32  # NumPy's iterators take no more
MOST_ELEMENTS = 2**48  # what the compiler addresses
MOST_COUNTED_OUTPUTS = 2**18  # in one graph, from attrs such as num_split
MOST_STRUCTURE = 2**16  # elements of an operand that gives sizes or axes
MOST_PADDING = 2**28  # bytes in one graph, of constants that list some of their values and repeat the last
MOST_LOOP_DEPTH = 16
MOST_CONTEXT_DEPTH = 256  # tf.case nests one cond for each of its branches
MOST_CALL_DEPTH = 32  # functions that call functions; the branches and bodies of If and While count
MOST_INLINED = 2**19  # nodes that the calls in one graph come to
MOST_SLICES = 2**14  # of one tensor in a checkpoint
MOST_KEY_GROWTH = 64  # TensorFlow writes every 16th key of a checkpoint's index in full
MOST_SNAPPY_GROWTH = 32  # of a block of a checkpoint's table; Snappy itself reaches about 21
_ALWAYS_INFLATED = 2**28
_MOST_INFLATION = 32


def most_inflated(file_size: int) -> int:
    """The bytes of one record, line or array that a compressed file of this size may hold."""
    return max(_ALWAYS_INFLATED, _MOST_INFLATION * file_size)


def check_shape(sizes: tuple[int | None, ...]) -> None:
    """Raises ValueError unless a tensor can have this shape. An empty one is held to the same sizes."""
    if len(sizes) > MOST_AXES:
        raise ValueError(f"a shape has {len(sizes)} axes, and the limit is {MOST_AXES}")
    count = 1
    for size in filter(None, sizes):
        if size < 0:
            raise ValueError(f"the shape {list(sizes)} has a negative size")
        count *= size
    if count > MOST_ELEMENTS:
        raise ValueError(f"the shape {list(sizes)} has more elements than the limit of {MOST_ELEMENTS}")
