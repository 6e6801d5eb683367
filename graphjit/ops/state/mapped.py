"""`ImmutableConst`: a constant whose bytes are in a file of their own."""

from __future__ import annotations

import math
import os

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats.files import file_errors
from graphjit.graph import ALL, OpDef, Operation, TensorShape, attr, op
from graphjit.ops.resources import invalid


@op("ImmutableConst", "", "tensor: dtype", dtype=attr.Type(ALL), shape=attr.Shape(), memory_region_name=attr.String())
class ImmutableConst(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        op.attrs["shape"].assert_is_fully_defined()
        return op.attrs["shape"]

    def lower(self, ctx: Lowering) -> list[Node]:
        path, dtype, sizes = ctx.attr("memory_region_name"), ctx.dtype(), ctx.attr("shape").as_list()
        ctx.require(not dtype.hasobject, "a file can hold only numbers for it")

        def read() -> list[np.ndarray]:
            with file_errors(path) as name, open(name, "rb") as file:
                if os.fstat(file.fileno()).st_size < math.prod(sizes) * dtype.itemsize:
                    raise invalid(f"Readonly memory region has wrong length: '{path}' is too short for shape {sizes}")
                return [np.fromfile(file, dtype, math.prod(sizes)).reshape(sizes)]

        return prim.host(ctx.program, read, [], [(dtype, sizes)], stateful=True)
