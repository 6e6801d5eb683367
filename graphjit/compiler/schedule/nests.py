"""Builds the loop-level kernel of one group of stages.

Stages that walk a row alike share a pass, and hand values on in registers. A value that a later pass needs goes to a
row buffer, and only what another kernel needs goes to memory.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node, ops_of, storage
from graphjit.compiler.ir.primitives import PRODUCTS, Prim
from graphjit.compiler.reference import functions
from graphjit.compiler.schedule.expressions import Expressions
from graphjit.compiler.schedule.fusion import Group, split_at
from graphjit.compiler.schedule.operands import Strided, Windows, operands
from graphjit.compiler.schedule.stages import Schedule, Stage
from graphjit.kernels import loops, symbolic
from graphjit.kernels.loops import Accumulate, Assign, Buffer, Flag, Kernel, Matrix, Pass, Scalar, Store
from graphjit.kernels.symbolic import Axis, Dim, flatten, product, unflatten

_ROW_BUFFER_BYTES = 1 << 17  # for one kernel; a longer row, or one of unknown length, goes through memory


@dataclass(eq=False)
class Launch:
    kernel: Kernel
    arguments: list[Node]  # whose memory each global buffer is; a CHECK node stands for its flag
    nodes: list[Node]  # all that it computes
    when: Dim

    @property
    def ops(self) -> list[Any]:
        """The graph's ops that it computes. A repeated scalar is shared by all that use it, and says little."""
        return ops_of(x for x in self.nodes if x.prim is not Prim.VIEW or x.inputs[0].shape) or ops_of(self.nodes)

    @property
    def product(self) -> Node | None:
        return next((node for node in self.nodes if node.prim in PRODUCTS), None)


def _loop_extents(stage: Stage, start: int, stop: int) -> list[Dim]:
    """The extents of some of the stage's axes, with neighbours merged where every index walks them as one."""
    extents: list[Dim] = []
    outer = None
    for position, extent in zip(stage.axes[start:stop], stage.extents[start:stop]):
        axis = symbolic.sole_atom(position)
        if axis is None:
            continue
        if outer is not None and all(_walks_as_one(index, outer, axis, extent) for index in stage.indices):
            extents[-1] *= extent
        else:
            extents.append(extent)
        outer = axis
    return extents


def _walks_as_one(index: Dim, outer: symbolic.Atom, inner: symbolic.Atom, extent: Dim) -> bool:
    step = symbolic.stride(index, inner)
    return step is not None and symbolic.stride(index, outer) == step * extent


def _refine(a: Sequence[Dim], b: Sequence[Dim]) -> list[Dim] | None:
    """Loops that split both of two nests over the same positions, if there are any."""
    left, right, result = list(a), list(b), []
    while left and right:
        if symbolic.exact_quotient(left[-1], right[-1]) is None:
            left, right = right, left
        rest = symbolic.exact_quotient(left.pop(), right[-1])
        if rest is None:
            return None
        result.append(right.pop())
        if rest != 1:
            left.append(rest)
    return None if left or right else result[::-1]


def _axes(prefix: str, extents: Sequence[Dim]) -> list[Axis]:
    return [Axis(f"{prefix}{k}", extent) for k, extent in enumerate(extents)]


def _position(axes: Sequence[Axis]) -> Dim:
    return flatten([axis.expr for axis in axes], [axis.extent for axis in axes])


class _Builder:
    def __init__(self, group: Group, schedule: Schedule, leaving: Collection[Node]) -> None:
        self.schedule, self.rows, self.head = schedule, group.rows, group.product
        members = set(group.stages)
        self.external = {
            node
            for node in {stage.node for stage in members}
            if node in leaving or not members.issuperset([*schedule.readers.get(node, ()), *schedule.writers[node]])
        }
        self.stages = [stage for stage in group.stages if stage is not self.head or stage.node in self.external]
        self.homes = {schedule.homes[stage.node] for stage in members if stage.node in schedule.homes}
        self.buffers: dict[Node, Buffer] = {}
        self.starts: dict[Buffer, Dim] = {}
        self.row_bytes = 0
        self.locals: dict[Node, str] = {}
        self.pass_of: dict[Stage, int] = {}
        self.results: dict[Stage, tuple[Dim, Scalar]] = {}
        self.kept: set[Node] = set()  # needed after their own pass

        # With a product whose rows may be cut anywhere, the group's rows are single elements, and the kernel's are not.
        self.tiled = self.head is not None and self.rows == self.head.node.size and self.head.node.shape[-1] != 1
        if self.head is not None:
            shape = self.head.node.shape
            self.outer, self.rows = _axes("r", [*[x for x in shape[:-2] if x != 1], shape[-2]]), product(shape[:-1])
            self.product = Buffer("product", self.head.node.dtype, shape[-1], "product")
        else:
            extents = _loop_extents(self.stages[0], 0, self.split(self.stages[0]))
            for stage in self.stages[1:]:
                extents = _refine(extents, _loop_extents(stage, 0, self.split(stage))) or extents
            self.outer = _axes("r", extents)
        self.row = _position(self.outer)
        self.passes = [Pass(_axes("c", extents)) for extents in self._assign_passes()]
        self.expressions = [self._expressions(number) for number in range(len(self.passes))]

    def split(self, stage: Stage) -> int:
        length = split_at(stage, self.rows)
        assert length is not None
        return length

    def _assign_passes(self) -> list[list[Dim]]:
        if self.tiled:
            self.pass_of = dict.fromkeys(self.stages, 0)
            return [[self.product.size]]
        passes: list[list[Dim]] = []
        for stage in self.stages:
            extents = _loop_extents(stage, self.split(stage), len(stage.extents))
            earlier = [task for task in stage.needs if isinstance(task, Stage) and task in self.pass_of]
            first = max([self.pass_of[x] + (not self._in_step(x, stage)) for x in earlier], default=0)
            for number in range(first, len(passes)):
                if (merged := _refine(passes[number], extents)) is not None:
                    passes[number] = merged
                    break
            else:
                number = len(passes)
                passes.append(extents)
            self.pass_of[stage] = number
        return passes

    def _in_step(self, earlier: Stage, later: Stage) -> bool:
        """Whether the two touch what either writes only at the position that their loop is at."""
        memory = self.schedule.memory
        if any(node is earlier.node for node, _ in later.reads) and (
            earlier.kind is Prim.REDUCE or len(self.schedule.writers[earlier.node]) > 1
        ):
            return False
        for writer, reader in ((earlier, later), (later, earlier)):
            for node, index in reader.reads:
                aligned = index == reader.position and writer.store_index == writer.position
                if memory(node) == memory(writer.node) and not aligned:
                    return False
        return True

    def _width(self, node: Node) -> Dim | None:
        return symbolic.exact_quotient(node.size, self.rows)

    def _buffer(self, node: Node) -> Buffer:
        if node not in self.buffers:
            writers = self.schedule.writers.get(node, [])
            written = any(writer in self.pass_of for writer in writers)
            buffer = Buffer(f"b{len(self.buffers)}", node.dtype, node.size, written=written)
            buffer.overwritten = not written and self.schedule.memory(node) in self.homes
            width = self._width(node) if written and node not in self.external else None
            if isinstance(width, int) and self.row_bytes + width * node.dtype.itemsize <= _ROW_BUFFER_BYTES:
                self.row_bytes += width * node.dtype.itemsize
                buffer.scope, buffer.size, buffer.in_order = "row", width, len(writers) == 1
            self.buffers[node] = buffer
        return self.buffers[node]

    def _place(self, node: Node, index: Dim) -> tuple[Buffer, Dim]:
        buffer = self.product if self.head is not None and node is self.head.node else self._buffer(node)
        return buffer, self._shifted(buffer, index) if buffer.scope == "global" else index - self.row * buffer.size

    def _shifted(self, buffer: Buffer, index: Dim) -> Dim:
        """Makes an argument of where the buffer's first access starts: unrolled steps differ only in that."""
        start = symbolic.substitute(index, {x: 0 for x in symbolic.leaves(index) if isinstance(x, Axis)})
        start = self.starts.setdefault(buffer, start if symbolic.nonnegative(start) else 0)
        return index - start + loops.Offset(buffer.name, start).expr if start != 0 else index

    def _expressions(self, number: int) -> Expressions:
        def load(node: Node, index: Dim, mask: Scalar | None) -> Scalar:
            writers = self.schedule.writers.get(node, [])
            writer = writers[0] if len(writers) == 1 else None
            if isinstance(writer, Stage) and writer in self.pass_of and writer is not self.head:
                if self.pass_of[writer] == number:
                    return self.results[writer][1]
                if self._width(node) == 1:
                    name = self.locals.setdefault(node, f"v{len(self.locals)}")
                    return self._of_this_row(expressions.scalar("local", (), name, node.dtype))
            self.kept.add(node)
            place = self._place(node, index)
            value = expressions.scalar("load", [mask] if mask else [], place, node.dtype)
            return value if place[0].scope == "global" else self._of_this_row(value)

        expressions = Expressions(self.schedule.stored, load)
        return expressions

    def _of_this_row(self, value: Scalar) -> Scalar:
        """Each row has its own locals and row buffers, though no index says so."""
        value.axes |= frozenset(self.outer)
        return value

    def _index(self, stage: Stage) -> list[Dim]:
        column = _position(self.passes[self.pass_of[stage]].axes)
        if self.tiled:
            return unflatten(self.row * self.product.size + column, stage.extents)
        length = self.split(stage)
        return unflatten(self.row, stage.extents[:length]) + unflatten(column, stage.extents[length:])

    def build(self) -> Kernel:
        masks = {}
        for stage in self.stages:
            expressions, index = self.expressions[self.pass_of[stage]], self._index(stage)
            if stage is self.head:
                self.results[stage] = flatten(index, stage.extents), expressions.element(stage.node, index)
            else:
                write = stage.evaluate(expressions, index)
                self.results[stage], masks[stage] = write[:2], write.mask
        # Only now is it known which values are needed after their own pass.
        last = Pass([])
        for stage in self.stages:
            self._add_statements(stage, self.passes[self.pass_of[stage]], last, masks.get(stage))
        head = None if self.head is None else self._product(self.head.node)
        buffers = [*self.buffers.values(), *([self.product] if head else [])]
        return Kernel(buffers, self.outer, [step for step in (*self.passes, last) if step.statements], head)

    def _add_statements(self, stage: Stage, step: Pass, last: Pass, mask: Scalar | None) -> None:
        node, (index, value) = stage.node, self.results[stage]
        if stage.kind is Prim.CHECK:
            self.buffers[node] = Buffer(f"b{len(self.buffers)}", np.dtype(bool), 1, written=True)
            step.statements.append(Flag(self.buffers[node], value))
            return
        combiner = None
        if stage.kind in (Prim.REDUCE, Prim.SCAN):
            name, how = self.locals.setdefault(node, f"v{len(self.locals)}"), node.combiner
            step.statements.append(Accumulate(name, how, functions.identity(how, node.dtype), value))
            step.ordered = stage.kind is Prim.SCAN
            value = Scalar("running" if step.ordered else "local", (), name, node.dtype)
            step = step if step.ordered else last
        elif stage.kind is Prim.SCATTER:
            step.ordered, combiner = stage.span[0] != 1, stage.source.combiner
        elif node in self.locals:
            step.statements.append(Assign(self.locals[node], value))
        if stage is self.head:
            step.statements.append(Store(self._buffer(node), index, value))
        elif node in self.external or node in self.kept:
            step.statements.append(Store(*self._place(node, index), value, mask, combiner))

    def _product(self, node: Node) -> loops.Product:
        if node.prim is Prim.CONVOLVE:
            return self._convolution(node)
        (x, y), (a, b) = node.inputs, operands(node)
        left = self._gathered(x, a) if isinstance(a, Windows) else self._matrix(x, a)
        sizes = x.shape[-1], node.shape[-1]
        return loops.Product(left, self._matrix(y, b), *sizes, self.product, not self.tiled, node.form == "split")

    def _convolution(self, node: Node) -> loops.Product:
        images, b, *transformed = (self._buffer(storage(x)) for x in node.inputs)
        shape, slides, columns = node.inputs[0].shape, node.slides, node.shape[-1]
        before, counts = [slide.before for slide in slides], [slide.count for slide in slides]
        left = loops.Tiled(loops.Operand(images, shape), before, counts, *transformed)
        right, depth = Matrix(b, 0, columns, 1), product(node.inputs[1].shape[:-1])
        return loops.Product(left, right, depth, columns, self.product, not self.tiled, node.rank > 2)

    def _matrix(self, x: Node, operand: Strided) -> Matrix:
        *batch, row, column = map(symbolic.sole_atom, symbolic.axes_of(x.shape))
        start: dict[symbolic.Atom, Dim] = {k: r.expr for k, r in zip(filter(None, batch), self.outer)}
        offset = symbolic.substitute(operand.flat, start | dict.fromkeys(filter(None, (row, column)), 0))
        row_stride, column_stride = (symbolic.stride(operand.flat, axis) if axis else 1 for axis in (row, column))
        assert row_stride is not None and column_stride is not None
        buffer = self._buffer(operand.source)
        return Matrix(buffer, self._shifted(buffer, offset), row_stride, column_stride, operand.panel)

    def _gathered(self, x: Node, windows: Windows) -> loops.Gathered:
        slow, fast = _axes("s", windows.slow), _axes("f", windows.fast)
        index = symbolic.at_position(windows.flat, (*windows.slow, *windows.fast), [axis.expr for axis in slow + fast])
        value = Scalar("load", (), (self._buffer(windows.source), index), x.dtype)
        return loops.Gathered(slow, fast, value, windows.transposed)


def _call(node: Node) -> tuple[Kernel, list[Node]]:
    nodes = [*dict.fromkeys(map(storage, node.inputs)), node]
    buffers = {x: Buffer(f"b{k}", x.dtype, x.size, written=x is node) for k, x in enumerate(nodes)}
    operands = [loops.Operand(buffers[storage(x)], x.shape[node.batch_rank :]) for x in (*node.inputs, node)]
    rows = Axis("r0", product(node.shape[: node.batch_rank]))
    call = loops.Call(node.routine.name, operands, node.routine.costs, node.routine.settings)
    return Kernel(list(buffers.values()), [rows], [], call), nodes


def build(group: Group, schedule: Schedule, leaving: Collection[Node]) -> Launch:
    """`leaving` has the stored nodes that are results or new values of variables."""
    if group.stages[0].kind is Prim.NATIVE:
        kernel, arguments = _call(group.stages[0].node)
    else:
        builder = _Builder(group, schedule, leaving)
        kernel = builder.build()
        arguments = [node for node, buffer in builder.buffers.items() if buffer.scope == "global"]
    return Launch(kernel, arguments, [node for stage in group.stages for node in stage.nodes], group.task.when)
