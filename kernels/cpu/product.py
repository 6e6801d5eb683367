"""Emits a kernel that starts with a matrix product. It describes the product to the shared routines of `gemm`, which
call it back to run its passes on each strip of the result."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphjit.kernels import loops, symbolic
from graphjit.kernels.cpu import ir, scalars
from graphjit.kernels.cpu.body import Body
from graphjit.kernels.cpu.gemm import blocks
from graphjit.kernels.cpu.gemm.blocks import Field
from graphjit.kernels.cpu.gemm.methods import FEW_ROWS, Method
from graphjit.kernels.cpu.gemm.tiles import Outer
from graphjit.kernels.cpu.ir import I64, POINTER, Value
from graphjit.kernels.cpu.layout import Layout
from graphjit.kernels.cpu.rows import Rows, at_position, extent_of, positions_between
from graphjit.kernels.cpu.winograd.blocks import Word
from graphjit.kernels.loops import Gathered, Kernel, Matrix, Product, Tiled
from graphjit.kernels.symbolic import Axis, Dim


class _Emitter:
    def __init__(self, entry: Body, kernel: Kernel, product: Product, layout: Layout) -> None:
        self.entry, self.kernel, self.product, self.layout = entry, kernel, product, layout
        *self.batch, self.row_axis = kernel.outer
        self.element = scalars.value_type(product.result.dtype)
        self.words: dict[Field, Value | int] = dict.fromkeys(Field, 0)
        self.scratch_bytes = 0

    def callback(self, field: Field, *parameters: ir.Type) -> tuple[Body, list[Value]]:
        entry = self.entry.function
        function = entry.module.define(field.name.lower(), [POINTER] * 3 + list(parameters))
        function.linkage = "private"
        self.words[field] = Value(entry, POINTER, f"@{function.name}")
        registers, operands, scratch, *rest = function.arguments
        return Body(function, self.kernel, self.entry.target, registers, operands, scratch, self.entry.numbers), rest

    def emit(self, methods: Sequence[Method], task: Value, tasks: Value) -> None:
        body, function, product = self.entry, self.entry.function, self.product
        sizes = extent_of(self.batch), self.row_axis.extent, product.columns, product.depth
        self.words.update(zip((Field.MEMBERS, Field.M, Field.N, Field.K), map(body.integer, sizes)))
        self.words[Field.ITEMSIZE] = product.result.dtype.itemsize
        self.words[Field.SPLIT], self.words[Field.WHOLE_ROWS] = int(product.split), int(product.whole_rows)
        self._operands()
        self._finish()
        self._updated()
        routine, description = body.next_argument().to(POINTER), function.allocate(I64, len(Field))

        def describe(words: dict[Field, Value | int]) -> None:
            for field, word in words.items():
                description.offset(I64, int(field)).store(
                    function.constant(I64, word) if isinstance(word, int) else word
                )

        describe(self.words | self._method(methods[0]))
        for few in methods[1:]:
            with function.when(body.integer(self.row_axis.extent) <= FEW_ROWS):
                describe(self._method(few))
        own = body.scratch.offset(ir.U8, self.scratch_bytes)
        function.call_void(routine, body.registers, body.operands, body.scratch, task, tasks, description, own)

    def _method(self, method: Method) -> dict[Field, Value | int]:
        tile = method.tile
        return {
            # Columns are shared out in units that suit both the tiles and the vectors of the pass.
            Field.UNIT: tile.columns if self.product.whole_rows else math.lcm(tile.columns, self.layout.pass_lanes[0]),
            Field.TILE_ROWS: tile.rows,
            Field.TILE_COLUMNS: tile.columns,
            Field.MOST_DEPTH: method.depth,
            Field.PACKED_B_ROW: tile.columns if isinstance(tile, Outer) else 1,
            **{field: self.entry.next_argument() for field in (Field.MULTIPLY, Field.PACK_B, Field.PACK_A)},
        }

    def _operands(self) -> None:
        body, a = self.entry, self.product.a
        moving: list[tuple[Field, Matrix]] = []
        for first, matrix in ((Field.A, a), (Field.B, self.product.b)):
            if isinstance(matrix, Matrix):
                self.words[Field(first + 1)] = body.integer(matrix.row_stride)
                self.words[Field(first + 2)] = body.integer(matrix.column_stride)
                if loops.axes_in(matrix.offset):
                    moving.append((first, matrix))
                else:
                    self.words[first] = self._start(body, matrix)
        if moving:
            body, (member, description) = self.callback(Field.LOCATE, I64, POINTER)
            with at_position(body, self.batch, member):
                for field, matrix in moving:
                    description.offset(I64, int(field)).store(self._start(body, matrix))
        if isinstance(a, Tiled):
            self._images(a)
        if isinstance(a, Gathered):
            self.words[Field.A] = self.entry.pointers[a.value.attr[0]]
            slow = symbolic.substitute(a.value.index, dict.fromkeys(a.fast, 0))
            fields = (Field.ROW_OFFSETS, Field.DEPTH_OFFSETS)[:: -1 if a.transposed else 1]
            self._offsets(fields[0], a.slow, slow)
            self._offsets(fields[1], a.fast, a.value.index - slow)

    def _images(self, a: Tiled) -> None:
        body = self.entry
        words = list(map(body.integer, [*a.images.shape, *a.before, *a.counts]))
        words += [] if a.filter is None else [body.pointers[a.filter]]
        table = body.function.allocate(I64, len(Word))
        for word, value in zip(Word, words):
            table.offset(I64, int(word)).store(value)
        self.words[Field.A], self.words[Field.IMAGES] = body.pointers[a.images.buffer], table

    def _start(self, body: Body, matrix: Matrix) -> Value:
        return body.pointers[matrix.buffer].offset(self.element, body.integer(matrix.offset))

    def _offsets(self, field: Field, axes: list[Axis], offset: Dim) -> None:
        body, (first, end, table) = self.callback(field, I64, I64, POINTER)
        with positions_between(body, axes, first, end) as flat:
            table.offset(I64, flat - first).store(body.integer(offset))

    def _updated(self) -> None:
        """Lists the variables that an optimizer changes element by element."""
        product = self.product
        if self.batch or product.whole_rows:
            return
        (step,) = self.kernel.passes
        index = self.row_axis.expr * product.columns + sum(axis.expr for axis in step.axes)
        loads = [x for x in step.early_loads if x.index == index and x.dtype == product.result.dtype]
        table = self.entry.function.allocate(POINTER, max(len(loads), 1))
        for number, load in enumerate(loads):
            table.offset(POINTER, number).store(self.entry.pointers[load.attr[0]])
        self.words[Field.UPDATED], self.words[Field.UPDATED_COUNT] = table, len(loads)

    def _finish(self) -> None:
        body, (member, top, bottom, left, right, strip, width) = self.callback(Field.FINISH, *[I64] * 5, POINTER, I64)
        rows = Rows(body, self.kernel, self.layout)
        with (
            at_position(body, self.batch, member),
            body.function.loop(top, bottom) as row,
            body.scope([(self.row_axis, row)]),
        ):
            body.pointers[self.product.result] = strip.offset(self.element, (row - top) * width - left)
            rows.passes(None if self.product.whole_rows else (left, right))
        self.scratch_bytes = rows.scratch_bytes


def emit(
    entry: Body, kernel: Kernel, product: Product, layout: Layout, methods: Sequence[Method], task: Value, tasks: Value
) -> int:
    """Gives the bytes of scratch memory that it uses. Its last arguments are routines: `blocks`, then `methods`'."""
    emitter = _Emitter(entry, kernel, product, layout)
    emitter.emit(methods, task, tasks)
    return emitter.scratch_bytes + blocks.SCRATCH_BYTES
