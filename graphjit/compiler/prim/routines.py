"""Nodes that call a native routine, for work that is no loop nest over elements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphjit.compiler.ir.dtypes import INT32, arithmetic
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Native, Routine
from graphjit.compiler.prim.core import make
from graphjit.compiler.prim.elementwise import cast
from graphjit.kernels.symbolic import Dim


def native(routine: Routine, inputs: Sequence[Node], shape: Sequence[Dim], dtype: np.dtype, batch_rank: int) -> Node:
    """Calls the routine for each position of the first `batch_rank` axes, which the inputs and the result share."""
    return make(Native(routine, batch_rank), inputs, tuple(shape), dtype)


def _largest(inputs: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    # Ascending and stable over the reversed row is, read backwards, descending with the first of equals first.
    (x,) = inputs
    return (x.shape[-1] - 1 - np.argsort(x[..., ::-1], axis=-1, kind="stable"))[..., ::-1][..., : shape[-1]]


_TOP_K = Routine("top_k", _largest)


def top_k(x: Node, k: Dim) -> Node:
    """The int32 positions of the k largest along the last axis, largest first and the first of equals first.

    NaN counts as the largest. The caller has made sure that 0 <= k <= the size of that axis.
    """
    return native(_TOP_K, [cast(x, arithmetic(x.dtype))], (*x.shape[:-1], k), INT32, x.rank - 1)
