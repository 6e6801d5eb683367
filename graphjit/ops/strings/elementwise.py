"""The base of the ops that turn each element into one result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.passes.batching import takes_batches
from graphjit.graph import OpDef, Operation, TensorShape
from graphjit.ops.array.operands import require_rank
from graphjit.ops.host_forms import elementwise


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 survive the way back through `encode`."""
    return data.decode(errors="surrogateescape")


class EachElement(OpDef):
    """Inputs after the first are scalar settings. A subclass defines `function` or, to be quicker, `results`."""

    differentiable = False

    def function(self, *args: Any) -> Callable[[Any], Any]:
        """`(op, *settings)`: what to apply to each element, as a Python value."""
        raise NotImplementedError

    def results(self, op: Operation, values: np.ndarray, *settings: Any) -> np.ndarray:
        """For a vector of elements."""
        function = self.function(op, *settings)
        return np.fromiter(map(function, values.tolist()), op.outputs[0].dtype.numpy, len(values))

    def shape(self, op: Operation) -> TensorShape:
        for setting in op.inputs[1:]:
            setting.shape.assert_has_rank(0)
        return op.inputs[0].shape

    def lower(self, ctx: Lowering, x: Node, *settings: Node) -> list[Node]:
        op, dtype = ctx.op, ctx.dtype()
        for setting, argument in zip(settings, self.input_args[1:]):
            require_rank(ctx, setting, 0, argument.name)

        def run(array: np.ndarray, *given: np.ndarray) -> list[np.ndarray]:
            return [self.results(op, array.ravel(), *[setting.item() for setting in given]).reshape(array.shape)]

        return prim.host(ctx.program, takes_batches(elementwise(run)), [x, *settings], [(dtype, x.shape)])
