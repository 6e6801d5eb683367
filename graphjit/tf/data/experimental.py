"""`tf.data.experimental`."""

from graphjit.library.data.experimental import (
    enumerate_dataset,
    ignore_errors,
    map_and_batch,
    parallel_interleave,
    shuffle_and_repeat,
    unbatch,
)
from graphjit.ops.data.background import AUTOTUNE
from graphjit.tf._namespace import publish

__all__ = [
    "AUTOTUNE", "enumerate_dataset", "ignore_errors", "map_and_batch", "parallel_interleave", "shuffle_and_repeat",
    "unbatch",
]  # fmt: skip

publish(__name__)
