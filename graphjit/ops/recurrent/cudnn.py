"""cuDNN's recurrent networks and their gradients, on any device.

Only the state's product is in the loop over time. The input's product and the weights' gradients are each one large
product outside it. `reserve_space` carries what the gradient needs, in an order of our own.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, build, register
from graphjit.kernels.symbolic import Shape
from graphjit.ops.array.operands import require_rank, times
from graphjit.ops.convolution.geometry import widened
from graphjit.ops.recurrent.cudnn_cells import CELLS, column_blocks
from graphjit.ops.recurrent.cudnn_params import NETWORK_ATTRS, Layout, direction_count, packed, unpacked
from graphjit.ops.recurrent.sweeps import is_used, sum_of_products, sweep, transposed


class _Network:
    """The checked operands of one op, with time first."""

    def __init__(self, ctx: Lowering, x: Node, h: Node, c: Node, params: Node, lengths: Node | None) -> None:
        self.ctx, self.cell, directions = ctx, CELLS[ctx.attr("rnn_mode")], direction_count(ctx.op.attrs)
        self.x = self.arranged(widened(require_rank(ctx, x, 3, "the input")))
        lanes, _, units = self.arranged(require_rank(ctx, h, 3, "input_h")).shape
        time, batch, depth = self.x.shape
        self.layout = Layout.checked(ctx, lanes // directions, units, depth)
        self.steps = time, batch
        self.first = self.states(h, c)
        pieces = unpacked(widened(params), self.layout.shapes(whole_lanes=True), "params")
        self.matrices, self.biases = pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]
        self.running = prim.full(ctx.program, [time, batch, 1], True, bool)
        if lengths is not None:
            lengths = prim.conform(lengths, [batch], "there are {} sequences, but lengths {}", batch, lengths.shape)
            prim.check_range(lengths, time + 1, "sequence_lengths")
            self.running = prim.iota(ctx.program, self.running.shape, 0, np.int32) < prim.expand_dims(lengths, 1)
        self.is_ragged = lengths is not None

    def arranged(self, x: Node) -> Node:
        """Swaps between the op's order of axes and time first. States have their lanes where the time is."""
        return x if self.ctx.op.attrs.get("time_major", True) else prim.permute(x, [1, 0, 2])

    def operand(self, x: Node, shape: Shape) -> Node:
        wanted = shape if self.ctx.op.attrs.get("time_major", True) else (shape[1], shape[0], shape[2])
        return self.arranged(widened(prim.conform(x, wanted)))

    def result(self, x: Node) -> Node:
        return prim.cast(self.arranged(x), self.ctx.dtype())

    def states(self, h: Node, c: Node) -> list[list[Node]]:
        """Each lane's state."""
        shape = self.layout.lanes, self.steps[1], self.layout.units
        parts = [self.operand(x, shape) for x in (h, c)[: self.cell.states]]
        return [[prim.reshape(prim.narrow(x, 0, k, 1), shape[1:]) for x in parts] for k in range(self.layout.lanes)]

    def stacked(self, states: Sequence[Sequence[Node]]) -> list[Node]:
        return [self.result(prim.stack(parts, 0)) for parts in zip(*states)]

    def lanes_of(self, layer: int) -> range:
        return range(layer * self.layout.directions, (layer + 1) * self.layout.directions)

    def _where_running(self, running: Node, new: Node, old: Node | float) -> Node:
        return prim.select(running, new, old) if self.is_ragged else new

    def _given(self, lane: int, x: Node) -> Node:
        return prim.matmul(x, transposed(self.matrices[2 * lane])) + self.biases[2 * lane]

    def forward(self, lane: int, x: Node, keeps: bool) -> tuple[Node, list[Node], list[Node]]:
        """The outputs, the last state, and with `keeps` each step's state product and old state."""

        def step(state: list[Node], rows: list[Node], fixed: list[Node]) -> tuple[list[Node], list[Node]]:
            (given, running), hidden = rows, prim.matmul(state[0], fixed[0]) + fixed[1]
            new = self.cell.advance(given, hidden, state)
            records = [self._where_running(running, new[0], 0), *([hidden, *state] if keeps else [])]
            return [self._where_running(running, *pair) for pair in zip(new, state)], records

        sequences = [self._given(lane, x), self.running]
        fixed = [transposed(self.matrices[2 * lane + 1]), self.biases[2 * lane + 1]]
        last, (y, *kept) = sweep(self.ctx, step, self.first[lane], sequences, fixed, lane % self.layout.directions == 1)
        return y, last, kept

    def backward(
        self, lane: int, x: Node, kept: Sequence[Node], to_outputs: Node, to_last: Sequence[Node]
    ) -> tuple[Node, list[Node], list[Node], list[Node]]:
        """The gradients of the input, the first state, the two matrices and the two biases."""

        def step(grads: list[Node], rows: list[Node], fixed: list[Node]) -> tuple[list[Node], list[Node]]:
            to_output, running, given, hidden, *state = rows
            to_sums, to_state = self.cell.retreat(given, hidden, state, [grads[0] + to_output, *grads[1:]])
            to_sums = [self._where_running(running, grad, 0) for grad in to_sums]
            to_state[0] += prim.matmul(to_sums[-1], fixed[0])
            return [self._where_running(running, *pair) for pair in zip(to_state, grads)], to_sums

        sequences, fixed = [to_outputs, self.running, self._given(lane, x), *kept], [self.matrices[2 * lane + 1]]
        to_first, to_sums = sweep(self.ctx, step, to_last, sequences, fixed, lane % self.layout.directions == 0)
        to_given, to_hidden = to_sums[0], to_sums[-1]
        matrices = [sum_of_products(to_given, x), sum_of_products(to_hidden, kept[1])]
        biases = [prim.reduce("add", grad, [0, 1]) for grad in (to_given, to_hidden)]
        return prim.matmul(to_given, self.matrices[2 * lane]), to_first, matrices, biases

    def reserved_shapes(self) -> list[Shape]:
        """For each layer: but for the first, its input and any dropout mask; and then what each lane keeps."""
        layout, shapes = self.layout, list[Shape]()
        for layer in range(layout.layers):
            widths = [layout.directions * layout.units] * (layer > 0) * (1 + (self.ctx.attr("dropout") > 0))
            widths += [layout.gates * layout.units, *[layout.units] * self.cell.states] * layout.directions
            shapes += [(*self.steps, width) for width in widths]
        return shapes


class CudnnRNN(OpDef):
    stateful = True

    def shape(self, op: Operation) -> list[TensorShape]:
        x, h = (tensor.shape.with_rank(3) for tensor in op.inputs[:2])
        op.inputs[3].shape.assert_has_rank(1)
        output = x[:2].concatenate([times(h[2].value, direction_count(op.attrs))])
        memory = h if op.attrs["rnn_mode"] == "lstm" else SCALAR
        return [output, h, memory, TensorShape([None]), TensorShape([0])][: len(self.output_args)]

    def gradient(self, op: Operation, *grads: Any) -> list[Tensor | None]:
        if not op.attrs["is_training"]:
            raise ValueError(f"To use {op.type} in gradients, is_training must be True")
        attrs = {name: op.attrs[name] for name in self.attr_kinds if name != "is_training"}
        operands = *op.inputs, *op.outputs[:3], *grads[:3], *op.outputs[3:]
        return [*build(self.name.replace("RNN", "RNNBackprop"), *operands, **attrs), None][: len(op.inputs)]

    def _mask(self, ctx: Lowering, x: Node) -> Node:
        rate = ctx.attr("dropout") if ctx.attr("is_training") else 0
        if not rate:
            return prim.full(ctx.program, x.shape, 1, x.dtype)
        kept = prim.cast(ctx.random("uniform", x.shape, np.float32) >= rate, x.dtype)
        return kept * (1 / (1 - rate) if rate < 1 else 0)

    def lower(self, ctx: Lowering, x: Node, h: Node, c: Node, params: Node, lengths: Node | None = None) -> list[Node]:
        ctx.require(0 <= ctx.attr("dropout") <= 1, "dropout must be in [0, 1], but is {}", ctx.attr("dropout"))
        network, keeps = _Network(ctx, x, h, c, params, lengths), is_used(ctx, 3)
        x, finals, reserved = network.x, list[list[Node]](), list[Node]()
        for layer in range(network.layout.layers):
            if layer:
                mask = self._mask(ctx, x)
                x *= mask
                reserved += [x, mask] if ctx.attr("dropout") else [x]
            outputs, lasts, kept = zip(*[network.forward(lane, x, keeps) for lane in network.lanes_of(layer)])
            x = prim.concat(outputs, 2)
            finals += lasts
            reserved += [record for records in kept for record in records]
        states = [*network.stacked(finals), ctx.constant(0, ctx.dtype())][:2]
        reserve = prim.cast(packed(reserved), ctx.dtype()) if keeps else ctx.constant([], ctx.dtype())
        return [network.result(x), *states, reserve, ctx.constant([], np.int8)][: len(self.output_args)]


class CudnnRNNBackprop(OpDef):
    def shape(self, op: Operation) -> list[TensorShape]:
        return [x.shape for x in op.inputs[:4]]

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        given = {argument.name: x for argument, x in zip(self.input_args, inputs)}
        network = _Network(ctx, inputs[0], inputs[1], inputs[2], inputs[3], given.get("sequence_lengths"))
        layout = network.layout
        reserved = unpacked(widened(given["reserve_space"]), network.reserved_shapes(), "reserve_space")
        grad = network.operand(given["output_backprop"], (*network.steps, layout.directions * layout.units))
        to_last = network.states(given["output_h_backprop"], given["output_c_backprop"])
        found = {}
        for layer in reversed(range(layout.layers)):
            lanes = network.lanes_of(layer)
            kept = {lane: [reserved.pop() for _ in range(1 + network.cell.states)][::-1] for lane in reversed(lanes)}
            mask = reserved.pop() if layer and ctx.attr("dropout") else 1
            x = reserved.pop() if layer else network.x
            for lane, to_outputs in zip(lanes, column_blocks(grad, layout.directions)):
                found[lane] = network.backward(lane, x, kept[lane], to_outputs, to_last[lane])
            grad = functools.reduce(Node.__add__, [found[lane][0] for lane in lanes]) * mask
        _, to_first, matrices, biases = zip(*[found[lane] for lane in range(layout.lanes)])
        states = [*network.stacked(to_first), prim.zeros(ctx.program, inputs[2].shape, ctx.dtype())][:2]
        to_params = packed([x for pair in (*matrices, *biases) for x in pair])
        return [network.result(grad), *states, prim.cast(to_params, ctx.dtype())]


def _register(version: str, lengths: str, host: str, **own: attr.Attr) -> None:
    inputs, outputs = f"input: T, input_h: T, input_c: T, params: T, {lengths}", "output: T, output_h: T, output_c: T"
    reserve, attrs = f"reserve_space: T, {host}", NETWORK_ATTRS | own
    register(CudnnRNN(), f"CudnnRNN{version}", inputs, f"{outputs}, {reserve}", **attrs, is_training=attr.Bool(True))
    register(
        CudnnRNNBackprop(), f"CudnnRNNBackprop{version}",
        f"{inputs}, {outputs}, {outputs.replace(':', '_backprop:')}, {reserve}",
        "input_backprop: T, input_h_backprop: T, input_c_backprop: T, params_backprop: T", **attrs,
    )  # fmt: skip


_register("", "", "")
_register("V2", "", "host_reserved: int8")
_register("V3", "sequence_lengths: int32", "host_reserved: int8", time_major=attr.Bool(True))
