"""Random values from a stream whose state is an int64 variable, equal to TensorFlow's.

The state is the two halves of a counter, and then a key.
"""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.reference import philox
from graphjit.graph import (
    FLOATS,
    INDEX,
    OpDef,
    Operation,
    TensorShape,
    attr,
    float32,
    int32,
    int64,
    op,
    register,
)
from graphjit.graph.dtypes import uint32, uint64
from graphjit.graph.registry import lookup
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.random.basic import requested_shape, requested_sizes
from graphjit.ops.state.storage import as_variable, current_value

PHILOX = 1
_INTEGERS = (int32, int64, uint32, uint64)
_SIZES = attr.Type(INDEX, default=int64)


class VariableLowering(Lowering):
    """A lowering whose random stream is in a variable. Without `algorithm`, the variable's first element names it."""

    def __init__(self, ctx: Lowering, handle: Any, algorithm: Node | None) -> None:
        vars(self).update(vars(ctx))
        self._ref, self._start = as_variable(ctx, handle, np.dtype(np.int64)), int(algorithm is None)
        state = current_value(ctx, self._ref)
        ctx.require(state.rank == 1, "RNG state must have one and only one dimension, not {}", state.rank)
        least = self._start + 3
        cause = "the size of state must be at least {}, but is {}"
        ctx.require(prim.static_size(ctx.program, state.shape[0]) >= least, cause, least, state.shape[0])
        self._state = prim.bitcast(state, np.uint64)
        algorithm = prim.narrow(state, 0, 0, 1) if algorithm is None else prim.conform(algorithm, ())
        algorithm = prim.reshape(algorithm, [])
        prim.check(prim.not_equal(algorithm, ctx.constant(PHILOX, np.int64)), "Unsupported algorithm id: {}".format,
                   algorithm)  # fmt: skip

    def _word(self, position: int) -> Node:
        return prim.reshape(prim.narrow(self._state, 0, self._start + position, 1), [])

    def skip(self, values: Node) -> Node:
        """Moves the counter on. Gives whether its lower half has wrapped round."""
        low = self._word(0) + prim.bitcast(values, np.uint64) * philox.BLOCKS_PER_VALUE
        wraps = low < self._word(0)
        counter = prim.stack([low, self._word(1) + prim.cast(wraps, np.uint64)], 0)
        before = prim.narrow(self._state, 0, 0, self._start)
        after = prim.narrow(self._state, 0, self._start + 2, self._state.shape[0] - self._start - 2)
        self.write(self._ref, prim.bitcast(prim.concat([before, counter, after], 0), np.int64))
        return wraps

    def random_stream(self, count: Dim) -> tuple[Node, Node]:
        # Kernels count blocks in 64 bits, so they would miss the carry.
        cause = "the lower half of the generator's counter would overflow during this draw; use another seed"
        prim.check(self.skip(prim.from_sizes(self.program, count, np.int64)), cause, error=errors.UnimplementedError)
        return prim.stack([self._word(2), self._word(1)], 0), self._word(0)


class _Draw(OpDef):
    """The op `twin` on the variable's stream. Without a twin it draws integers of any value."""

    stateful = writes_state = True
    differentiable = False

    def __init__(self, twin: str | None, shape_position: int = 2) -> None:
        self.twin, self.shape_position = twin, shape_position

    def shape(self, op: Operation) -> TensorShape:
        return requested_shape(op.inputs[self.shape_position])

    def lower(self, ctx: Lowering, handle: Any, *inputs: Node) -> Node:
        others = list(inputs)
        ctx = VariableLowering(ctx, handle, others.pop(0) if self.shape_position == 2 else None)
        if self.twin:
            return lookup(self.twin).lower(ctx, *others)
        bits = ctx.random("uniform", requested_sizes(ctx, *others), f"u{ctx.dtype().itemsize}")
        return prim.bitcast(bits, ctx.dtype())


_INPUTS = "resource: resource, algorithm: int64, shape: shape_dtype"
_FLOAT = attr.Type(FLOATS, default=float32)
for _type, _twin, _dtype in (
    ("StatefulStandardNormalV2", "RandomStandardNormal", _FLOAT),
    ("StatefulTruncatedNormal", "TruncatedNormal", _FLOAT),
    ("StatefulUniform", "RandomUniform", _FLOAT),
    ("StatefulUniformFullInt", None, attr.Type(_INTEGERS, default=uint64)),
):
    register(_Draw(_twin), _type, _INPUTS, "output: dtype", dtype=_dtype, shape_dtype=_SIZES)
register(_Draw("RandomUniformInt"), "StatefulUniformInt", f"{_INPUTS}, minval: dtype, maxval: dtype", "output: dtype",
         dtype=attr.Type(INDEX, default=int64), shape_dtype=_SIZES)  # fmt: skip
register(_Draw("RandomStandardNormal", 1), "StatefulStandardNormal", "resource: resource, shape: shape_dtype",
         "output: dtype", dtype=_FLOAT, shape_dtype=_SIZES)  # fmt: skip


@op("RngSkip", "resource: resource, algorithm: int64, delta: int64")
class RngSkip(OpDef):
    stateful = writes_state = True

    def lower(self, ctx: Lowering, handle: Any, algorithm: Node, delta: Node) -> None:
        VariableLowering(ctx, handle, algorithm).skip(prim.conform(delta, ()))


@op("NonDeterministicInts", "shape: shape_dtype", "output: dtype", dtype=attr.Type(_INTEGERS, default=int64),
    shape_dtype=_SIZES)  # fmt: skip
class NonDeterministicInts(OpDef):
    stateful, differentiable = True, False

    def shape(self, op: Operation) -> TensorShape:
        return requested_shape(op.inputs[0])

    def lower(self, ctx: Lowering, shape: Node) -> Node:
        sizes, dtype = requested_sizes(ctx, shape), ctx.dtype()
        count = symbolic.product(sizes)

        def draw(size: np.ndarray) -> list[np.ndarray]:
            return [np.frombuffer(bytearray(os.urandom(int(size) * dtype.itemsize)), dtype)]

        inputs = [prim.from_sizes(ctx.program, count, np.int64)]
        return prim.reshape(prim.host(ctx.program, draw, inputs, [(dtype, [count])], stateful=True)[0], sizes)
