"""The op types of the block cells: one step of an LSTM or a GRU, and an LSTM over a whole sequence.

They give their gates as outputs, for the gradient's sake. No gradient flows back from those.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, attr, build, float16, float32, op
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math
from graphjit.ops.array.operands import divided, read_scalar, require_rank, times
from graphjit.ops.convolution.geometry import widened
from graphjit.ops.recurrent.cudnn_cells import column_blocks
from graphjit.ops.recurrent.sweeps import is_used, sum_of_products, sweep, transposed


class _Gates(NamedTuple):
    """All that one step of an LSTM gives, in the order of the ops' outputs."""

    admit: Node
    memory: Node
    keep: Node
    emit: Node
    news: Node
    shown: Node  # the tanh of the memory
    output: Node


def _fitted(x: Node, shape: Sequence[Dim], what: str) -> Node:
    return widened(prim.conform(x, shape, "{} must have shape {}, but has {}", what, shape, x.shape))


class _Lstm:
    """The checked operands that all four LSTM ops start with. `x` has the batch and the depth as its last axes."""

    def __init__(self, ctx: Lowering, rank: int, x: Node, memory: Node, output: Node, w: Node, *vectors: Node) -> None:
        self.ctx, self.x = ctx, widened(require_rank(ctx, x, rank, "x"))
        batch, depth = x.shape[-2:]
        self.units = units = require_rank(ctx, memory, 2, "cs_prev").shape[1]
        self.memory, self.output = _fitted(memory, [batch, units], "cs_prev"), _fitted(output, [batch, units], "h_prev")
        w = _fitted(w, [depth + units, 4 * units], "w")
        self.of_input, self.of_output = prim.narrow(w, 0, 0, depth), prim.narrow(w, 0, depth, units)
        self.peepholes = [_fitted(x, [units], "a peephole") for x in vectors[:3]] if ctx.attr("use_peephole") else []
        self.bias = _fitted(vectors[3], [4 * units], "b")

    def like_gates(self, values: Sequence[Node]) -> list[Node]:
        return [_fitted(x, [*self.x.shape[:-1], self.units], "each gate and gradient") for x in values]

    def advance(self, sums: Node, memory: Node, peepholes: Sequence[Node]) -> _Gates:
        admit, news, keep, emit = column_blocks(sums, 4)
        keep += self.ctx.attr("forget_bias")
        if peepholes:
            admit, keep = admit + memory * peepholes[0], keep + memory * peepholes[1]
        admit, news, keep = prim.sigmoid(admit), prim.tanh(news), prim.sigmoid(keep)
        memory = admit * news + keep * memory
        if (bound := self.ctx.attr("cell_clip")) > 0:
            memory = prim.minimum(prim.maximum(memory, -bound), bound)
        emit, shown = prim.sigmoid(emit + memory * peepholes[2] if peepholes else emit), prim.tanh(memory)
        return _Gates(admit, memory, keep, emit, news, shown, emit * shown)

    def retreat(
        self, gates: Sequence[Node], before: Node, to_memory: Node, to_output: Node, peepholes: Sequence[Node]
    ) -> tuple[Node, Node]:
        """The gradients of the memory `before` and of the four sums. They pass through any clipping."""
        admit, _, keep, emit, news, shown = gates
        to_emit = to_output * shown * emit * (1 - emit)
        to_memory += to_output * emit * (1 - shown * shown)
        if peepholes:
            to_memory += to_emit * peepholes[2]
        to_admit, to_keep = to_memory * news * admit * (1 - admit), to_memory * before * keep * (1 - keep)
        to_before = to_memory * keep
        if peepholes:
            to_before += to_admit * peepholes[0] + to_keep * peepholes[1]
        return to_before, prim.concat([to_admit, to_memory * admit * (1 - news * news), to_keep, to_emit], 1)

    def to_peepholes(self, to_sums: Node, before: Node, after: Node) -> list[Node]:
        if not self.peepholes:
            return [prim.zeros(self.ctx.program, [self.units], to_sums.dtype)] * 3
        admit, _, keep, emit = column_blocks(to_sums, 4)
        return [prim.reduce("add", x, range(x.rank - 1)) for x in (admit * before, keep * before, emit * after)]

    def results(self, values: Sequence[Node]) -> list[Node]:
        return [prim.cast(x, self.ctx.dtype()) for x in values]


_OPERANDS = "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T, b: T"
_GATES, _TO_PEEPHOLES = "i: T, cs: T, f: T, o: T, ci: T, co: T", "wci_grad: T, wcf_grad: T, wco_grad: T"
_NARROW = attr.Type([float16, float32])
_SETTINGS = {"forget_bias": attr.Float(1), "cell_clip": attr.Float(3), "use_peephole": attr.Bool(False), "T": _NARROW}


@op("LSTMBlockCell", _OPERANDS, f"{_GATES}, h: T", **_SETTINGS)
class LSTMBlockCell(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([op.inputs[0].shape.with_rank(2)[0], op.inputs[1].shape.with_rank(2)[1]])

    def gradient(self, op: Operation, *grads: Tensor) -> list[Tensor]:
        x, _, output, w, *_ = op.inputs
        to_memory, to_sums, *to_peepholes = build(
            "LSTMBlockCellGrad", *op.inputs, *op.outputs[:6], grads[1], grads[6], use_peephole=op.attrs["use_peephole"]
        )
        to_both, depth = math.matmul(to_sums, w, transpose_b=True), array.shape(x)[1]
        to_x, to_output = (array.reshape(*pair) for pair in (
            (to_both[:, :depth], array.shape(x)), (to_both[:, depth:], array.shape(output))
        ))  # fmt: skip
        to_w = math.matmul(array.concat([x, output], 1), to_sums, transpose_a=True)
        return [to_x, to_memory, to_output, to_w, *to_peepholes, math.reduce_sum(to_sums, 0)]

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        cell = _Lstm(ctx, 2, *operands)
        sums = prim.matmul(cell.x, cell.of_input) + prim.matmul(cell.output, cell.of_output) + cell.bias
        return cell.results(cell.advance(sums, cell.memory, cell.peepholes))


@op("LSTMBlockCellGrad", f"{_OPERANDS}, {_GATES}, cs_grad: T, h_grad: T", f"cs_prev_grad: T, dicfo: T, {_TO_PEEPHOLES}",
    use_peephole=attr.Bool(), T=_NARROW)  # fmt: skip
class LSTMBlockCellGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        batch, units = op.inputs[0].shape.with_rank(2)[0], op.inputs[1].shape.with_rank(2)[1].value
        return [TensorShape([batch, units]), TensorShape([batch, times(4, units)]), *[TensorShape([units])] * 3]

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        cell = _Lstm(ctx, 2, *operands[:8])
        *gates, to_memory, to_output = cell.like_gates(operands[8:])
        to_before, to_sums = cell.retreat(gates, cell.memory, to_memory, to_output, cell.peepholes)
        return cell.results([to_before, to_sums, *cell.to_peepholes(to_sums, cell.memory, gates[1])])


def _steps_taken(ctx: Lowering, limit: Node, x: Node) -> Dim:
    count = read_scalar(ctx, limit, "seq_len_max")
    ctx.require(count <= x.shape[0], "seq_len_max is {}, but x has only {} steps", count, x.shape[0])
    return prim.as_size(ctx.program, count, "seq_len_max")


def _padded(x: Node, time: Dim) -> Node:
    return prim.view(x, [time, *x.shape[1:]], lambda *i: i, lambda t, *_: [x.shape[0] - 1 - t])


@op("BlockLSTM", f"seq_len_max: int64, {_OPERANDS}", f"{_GATES}, h: T", **_SETTINGS)
class BlockLSTM(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        units = divided(op.inputs[8].shape.with_rank(1)[0].value, 4)
        return op.inputs[1].shape.with_rank(3)[:2].concatenate([units])

    def gradient(self, op: Operation, *grads: Tensor) -> list[Tensor | None]:
        operands = *op.inputs, *op.outputs, grads[1], grads[6]
        return [None, *build("BlockLSTMGrad", *operands, use_peephole=op.attrs["use_peephole"])]

    def lower(self, ctx: Lowering, limit: Node, *operands: Node) -> list[Node]:
        cell, used = _Lstm(ctx, 3, *operands), [k for k in range(len(_Gates._fields)) if is_used(ctx, k)]

        def step(state: list[Node], rows: list[Node], fixed: list[Node]) -> tuple[list[Node], list[Node]]:
            gates = cell.advance(rows[0] + prim.matmul(state[1], fixed[0]), state[0], fixed[1:])
            return [gates.memory, gates.output], [gates[k] for k in used]

        x = prim.narrow(cell.x, 0, 0, _steps_taken(ctx, limit, cell.x))
        given = prim.matmul(x, cell.of_input) + cell.bias
        _, records = sweep(ctx, step, [cell.memory, cell.output], [given], [cell.of_output, *cell.peepholes])
        found = {k: _padded(record, cell.x.shape[0]) for k, record in zip(used, records)}
        unused = prim.zeros(ctx.program, [*cell.x.shape[:2], cell.units], np.float32)
        return cell.results([found.get(k, unused) for k in range(len(_Gates._fields))])


def _delayed(first: Node, sequence: Node) -> Node:
    """The value that each step starts from."""
    return prim.narrow(prim.concat([prim.expand_dims(first, 0), sequence], 0), 0, 0, sequence.shape[0])


@op("BlockLSTMGrad", f"seq_len_max: int64, {_OPERANDS}, {_GATES}, h: T, cs_grad: T, h_grad: T",
    f"x_grad: T, cs_prev_grad: T, h_prev_grad: T, w_grad: T, {_TO_PEEPHOLES}, b_grad: T",
    use_peephole=attr.Bool(), T=_NARROW)  # fmt: skip
class BlockLSTMGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return [x.shape.with_rank(rank) for x, rank in zip(op.inputs[1:], (3, 2, 2, 2, 1, 1, 1, 1))]

    def lower(self, ctx: Lowering, limit: Node, *operands: Node) -> list[Node]:
        cell = _Lstm(ctx, 3, *operands[:8])
        count = _steps_taken(ctx, limit, cell.x)
        x, *gates, outputs, to_memories, to_outputs = (
            prim.narrow(x, 0, 0, count) for x in (cell.x, *cell.like_gates(operands[8:]))
        )

        def step(grads: list[Node], rows: list[Node], fixed: list[Node]) -> tuple[list[Node], list[Node]]:
            to_before, to_sums = cell.retreat(rows[3:], rows[2], grads[0] + rows[0], grads[1] + rows[1], fixed[1:])
            return [to_before, prim.matmul(to_sums, fixed[0])], [to_sums]

        before, zeros = _delayed(cell.memory, gates[1]), prim.zeros(ctx.program, cell.memory.shape, x.dtype)
        sequences, fixed = [to_memories, to_outputs, before, *gates], [transposed(cell.of_output), *cell.peepholes]
        to_first, (to_sums,) = sweep(ctx, step, [zeros, zeros], sequences, fixed, reverse=True)
        to_x = _padded(prim.matmul(to_sums, transposed(cell.of_input)), cell.x.shape[0])
        to_w = prim.concat([sum_of_products(rows, to_sums) for rows in (x, _delayed(cell.output, outputs))], 0)
        to_peepholes = cell.to_peepholes(to_sums, before, gates[1])
        return cell.results([to_x, *to_first, to_w, *to_peepholes, prim.reduce("add", to_sums, [0, 1])])


def _gru_operands(ctx: Lowering, x: Node, h: Node, *parameters: Node) -> list[Node]:
    (batch, depth), units = require_rank(ctx, x, 2, "x").shape, require_rank(ctx, h, 2, "h_prev").shape[1]
    shapes = [batch, units], [depth + units, 2 * units], [depth + units, units], [2 * units], [units]
    return [x, *map(_fitted, (h, *parameters), shapes, ("h_prev", "w_ru", "w_c", "b_ru", "b_c"))]


_GRU = "x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T"


@op("GRUBlockCell", _GRU, "r: T, u: T, c: T, h: T", T=attr.Type([float32]))
class GRUBlockCell(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([op.inputs[0].shape.with_rank(2)[0], op.inputs[1].shape.with_rank(2)[1]])

    def gradient(self, op: Operation, *grads: Tensor) -> list[Tensor]:
        (x, h, *_), reset = op.inputs, op.outputs[0]
        to_x, to_h, to_candidate, to_gates = build("GRUBlockCellGrad", *op.inputs, *op.outputs[:3], grads[3])
        pairs = (h, to_gates), (h * reset, to_candidate)
        to_matrices = [math.matmul(array.concat([x, state], 1), grad, transpose_a=True) for state, grad in pairs]
        return [to_x, to_h, *to_matrices, math.reduce_sum(to_gates, 0), math.reduce_sum(to_candidate, 0)]

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        x, h, of_gates, of_candidate, gate_bias, candidate_bias = _gru_operands(ctx, *operands)
        reset, update = column_blocks(prim.sigmoid(prim.matmul(prim.concat([x, h], 1), of_gates) + gate_bias), 2)
        candidate = prim.tanh(prim.matmul(prim.concat([x, h * reset], 1), of_candidate) + candidate_bias)
        return [reset, update, candidate, update * (h - candidate) + candidate]


@op("GRUBlockCellGrad", f"{_GRU}, r: T, u: T, c: T, d_h: T", "d_x: T, d_h_prev: T, d_c_bar: T, d_r_bar_u_bar: T",
    T=attr.Type([float32]))  # fmt: skip
class GRUBlockCellGrad(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        x, h = (tensor.shape.with_rank(2) for tensor in op.inputs[:2])
        return [x, h, h, TensorShape([h[0], times(2, h[1].value)])]

    def lower(self, ctx: Lowering, *operands: Node) -> list[Node]:
        x, h, of_gates, of_candidate, _, _ = _gru_operands(ctx, *operands[:6])
        reset, update, candidate, grad = (_fitted(value, h.shape, "each gate and gradient") for value in operands[6:])

        def back_through(matrix: Node, grad: Node) -> tuple[Node, Node]:
            both = prim.matmul(grad, transposed(matrix))
            return prim.narrow(both, 1, 0, x.shape[1]), prim.narrow(both, 1, x.shape[1], h.shape[1])

        to_candidate = grad * (1 - update) * (1 - candidate * candidate)
        to_x, to_reset_state = back_through(of_candidate, to_candidate)
        to_reset = to_reset_state * h * reset * (1 - reset)
        to_gates = prim.concat([to_reset, grad * (h - candidate) * update * (1 - update)], 1)
        more_to_x, to_h = back_through(of_gates, to_gates)
        return [to_x + more_to_x, to_h + to_reset_state * reset + grad * update, to_candidate, to_gates]
