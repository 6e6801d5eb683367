"""The ops of V1 checkpoints: Save, SaveSlices, Restore and RestoreSlice. Savers from before 2017 hold them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats.checkpoint import single_file
from graphjit.formats.files import local_path
from graphjit.graph import ALL, UNKNOWN, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.ops.persistence.checkpoints import checked_listing, lower_restore, restored_shapes, saved_entries
from graphjit.ops.persistence.filenames import scalar


@op("Save", "filename: string, tensor_names: string, data: T", T=attr.Types(ALL))
@op("SaveSlices", "filename: string, tensor_names: string, shapes_and_slices: string, data: T", T=attr.Types(ALL))
class Save(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(0)
        for tensor in op.inputs[1 : len(self.input_args) - 1]:
            tensor.shape.assert_is_compatible_with([len(op.attrs["T"])])
        return UNKNOWN

    def lower(self, ctx: Lowering, *inputs: Any) -> None:
        *listing, tensors = inputs
        if self.name == "Save":
            listing.append(ctx.constant(np.full(len(tensors), b"", object)))

        def save(path: np.ndarray, names: np.ndarray, specs: np.ndarray, *values: np.ndarray) -> list[Any]:
            single_file.write(local_path(path.item()), saved_entries(names, specs, values, dtypes))
            return []

        dtypes = ctx.attr("T")
        prim.host(ctx.program, save, [*checked_listing(ctx, len(tensors), *listing), *tensors], [], stateful=True)


_RESTORE: dict[str, Any] = {"outputs": "tensor: dt", "dt": attr.Type(ALL), "preferred_shard": attr.Int(-1)}


@op("Restore", "file_pattern: string, tensor_name: string", **_RESTORE)
@op("RestoreSlice", "file_pattern: string, tensor_name: string, shape_and_slice: string", **_RESTORE)
class Restore(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape | list[TensorShape]:
        for tensor in op.inputs:
            tensor.shape.assert_has_rank(0)
        return restored_shapes(op.inputs[2]) if self.name == "RestoreSlice" else UNKNOWN

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        listing = [scalar(ctx, x, argument.name) for x, argument in zip(inputs, self.input_args)]
        return lower_restore(ctx, listing if self.name == "RestoreSlice" else [*listing, ctx.constant(b"", object)])


def save(filename: Any, tensor_names: Any, data: Sequence[Any], name: str | None = None) -> Operation:
    return build("Save", filename, tensor_names, data, name=name)


def save_slices(
    filename: Any, tensor_names: Any, shapes_and_slices: Any, data: Sequence[Any], name: str | None = None
) -> Operation:
    """Writes a V1 checkpoint. An empty string among `shapes_and_slices` stands for a whole tensor."""
    return build("SaveSlices", filename, tensor_names, shapes_and_slices, data, name=name)


def restore(file_pattern: Any, tensor_name: Any, dt: Any, preferred_shard: int = -1, name: str | None = None) -> Tensor:
    return build("Restore", file_pattern, tensor_name, dt=dt, preferred_shard=preferred_shard, name=name)


def restore_slice(
    file_pattern: Any,
    tensor_name: Any,
    shape_and_slice: Any,
    dt: Any,
    preferred_shard: int = -1,
    name: str | None = None,
) -> Tensor:
    inputs = file_pattern, tensor_name, shape_and_slice
    return build("RestoreSlice", *inputs, dt=dt, preferred_shard=preferred_shard, name=name)
