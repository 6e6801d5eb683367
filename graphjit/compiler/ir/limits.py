"""How large a tensor may be."""

from __future__ import annotations

from collections.abc import Mapping

from graphjit import errors
from graphjit.compiler.ir.nodes import Node, is_call
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom

# For a tensor that fusion keeps out of memory. A larger one is a mistake, which would otherwise look like a hang.
MOST_UNSTORED_BYTES = 1 << 40


def too_large(node: Node, sizes: Mapping[Atom, int]) -> Exception:
    shape = [symbolic.evaluate(size, sizes) for size in (node.call.results[0][1] if is_call(node) else node.shape)]
    cause = f"OOM when allocating a tensor of shape {shape} and type {node.dtype}: it is too large for memory"
    return errors.at_op(errors.ResourceExhaustedError, node.origins[-1] if node.origins else None, cause)
