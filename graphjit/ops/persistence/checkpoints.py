"""SaveV2, RestoreV2 and MergeV2Checkpoints. A save sees the variables' own memory; a restore makes one copy of them."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.observations import Observations
from graphjit.formats.checkpoint import writer
from graphjit.formats.checkpoint.contents import Reader, Wanted
from graphjit.formats.checkpoint.reader import open_checkpoint
from graphjit.formats.checkpoint.slices import Slice
from graphjit.formats.files import local_path
from graphjit.graph import (
    ALL,
    UNKNOWN,
    DType,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    attr,
    build,
    op,
    static_value,
)
from graphjit.kernels import symbolic
from graphjit.ops import state
from graphjit.ops.persistence.filenames import scalar
from graphjit.util import logs

_LISTING = "prefix: string, tensor_names: string, shape_and_slices: string"
# Many savers have an op for each variable. Those of one run read the list of tensors once.
_READERS: weakref.WeakKeyDictionary[Observations, dict[str, Reader]] = weakref.WeakKeyDictionary()


def _check_listing(op: Operation) -> None:
    op.inputs[0].shape.assert_has_rank(0)
    for tensor in op.inputs[1:3]:
        tensor.shape.assert_is_compatible_with([len(op.attrs["dtypes"])])


def checked_listing(ctx: Lowering, count: int, prefix: Node, *lists: Node) -> list[Node]:
    cause = "it needs a name and a slice for each of {} tensors, but got shape {}"
    return [scalar(ctx, prefix, "the prefix"), *[prim.conform(x, [count], cause, count, x.shape) for x in lists]]


def saved_entries(
    names: np.ndarray, specs: np.ndarray, values: Sequence[np.ndarray], dtypes: Sequence[DType]
) -> Iterator[tuple[bytes, Slice | None, np.ndarray]]:
    """What a writer takes. A quantized value gets back the mark of its type, which the compiler does not carry."""
    marked = [x.view(dtype.marked) if dtype.is_quantized else x for x, dtype in zip(values, dtypes)]
    return zip(names, map(Slice.parse, specs), marked)


@op("SaveV2", f"{_LISTING}, tensors: dtypes", dtypes=attr.Types(ALL))
class SaveV2(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        _check_listing(op)
        return UNKNOWN

    def lower(self, ctx: Lowering, prefix: Node, names: Node, specs: Node, tensors: list[Node]) -> None:
        def save(prefix: np.ndarray, names: np.ndarray, specs: np.ndarray, *values: np.ndarray) -> list[Any]:
            writer.write(local_path(prefix.item()), saved_entries(names, specs, values, dtypes))
            return []

        dtypes = ctx.attr("dtypes")
        listing = checked_listing(ctx, len(tensors), prefix, names, specs)
        prim.host(ctx.program, save, [*listing, *tensors], [], stateful=True)


class _Destination(NamedTuple):
    """What a restored tensor has to fit. A known shape is checked before any data is read, and spares a copy."""

    label: str
    dtype: DType
    shape: tuple[int, ...] | None
    is_elastic: bool  # whether it takes a value of any shape, as a resource variable does

    @classmethod
    def of(cls, restored: Tensor) -> _Destination:
        label, shape, tensor = f"the tensor {restored.name}", restored.shape, restored
        is_elastic = False
        while len(users := tensor.consumers()) == 1 and users[0].type == "Identity":
            tensor = users[0].outputs[0]
        if len(users) == 1 and users[0].type in ("Assign", "AssignVariableOp"):
            variable = users[0].inputs[0]
            label = f"the variable {variable.op.name}"
            if users[0].attrs.get("validate_shape", True) and not shape.is_fully_defined():
                shape, is_elastic = state.stored_shape(variable), users[0].type == "AssignVariableOp"
        sizes = tuple(shape.as_list()) if shape.is_fully_defined() else None
        return cls(label, restored.dtype, sizes, is_elastic and sizes is not None)

    def changes_shape(self, reader: Reader, name: bytes, part: Slice | None) -> bool:
        if not self.is_elastic or self.shape == (shape := reader.shape(name) if part is None else part.shape):
            return False
        message = "Restoring %s gives %s the shape %s, though it was made with %s"
        logs.warning(message, reader.prefix, self.label, list(shape), list(self.shape or ()))
        return True

    def check(self, reader: Reader, name: bytes, part: Slice | None) -> None:
        dtype, shape = reader.dtype(name), reader.shape(name) if part is None else part.shape
        if dtype is not self.dtype:
            cause = f"has dtype {self.dtype.name}, but the saved value's original dtype is {dtype.name}"
        elif self.shape not in (None, shape):
            cause = f"has shape {list(self.shape or ())}, but the saved value has shape {list(shape)}"
            cause += ". Assign requires shapes of both tensors to match. The likely cause is a mismatch between the"
            cause += " current graph and the graph that was saved"
        else:
            return
        message = f"Cannot restore {name.decode(errors='replace')} from {reader.prefix}: {self.label} {cause}"
        raise errors.InvalidArgumentError(None, None, message)


def _reader(run: Observations, prefix: np.ndarray) -> Reader:
    opened, path = _READERS.setdefault(run, {}), local_path(prefix.item())
    if path not in opened or not opened[path].is_current:
        opened[path] = open_checkpoint(path)
    return opened[path]


def _restore(reader: Reader, wanted: list[Wanted], into: list[_Destination]) -> list[np.ndarray]:
    while True:
        for destination, (name, part) in zip(into, wanted):
            destination.check(reader, name, part)
        try:
            return reader.read(wanted)
        except (errors.DataLossError, errors.NotFoundError):
            # It is not damage if someone has saved over the checkpoint in the meantime.
            if reader.is_current:
                raise
            reader = open_checkpoint(reader.prefix)


def _destinations(ctx: Lowering, listing: list[Node]) -> list[_Destination]:
    """The index is read first, since a variable that is given a value of unknown shape is slower from then on."""
    into = [_Destination.of(tensor) for tensor in ctx.op.outputs]
    if not any(destination.is_elastic for destination in into):
        return into

    def compare(run: Observations, prefix: np.ndarray, names: np.ndarray, specs: np.ndarray) -> list[np.ndarray]:
        reader, items = _reader(run, prefix), zip(into, names.flat, specs.flat)
        changes = [x.changes_shape(reader, name, Slice.parse(spec)) for x, name, spec in items]
        return [np.array([any(changes)], np.int64), np.array(changes, np.int64)]

    def are_zero(flags: Node) -> list[bool]:
        return [prim.assume(ctx.program, symbolic.equal(flag, 0)) for flag in prim.as_integers(flags)]

    results = [(np.int64, [1]), (np.int64, [len(into)])]
    some, each = prim.host(ctx.program, compare, listing, results, stateful=True, sees_run=True)
    if all(are_zero(some)):
        return into
    return [x if stays else x._replace(shape=None) for x, stays in zip(into, are_zero(each))]


def lower_restore(ctx: Lowering, listing: list[Node]) -> list[Node]:
    """The op's outputs, given the checkpoint's name, and a key and a slice for each."""
    into = _destinations(ctx, listing)

    def restore(run: Observations, prefix: np.ndarray, names: np.ndarray, specs: np.ndarray) -> list[np.ndarray]:
        try:
            return _restore(_reader(run, prefix), list(zip(names.flat, map(Slice.parse, specs.flat))), into)
        except MemoryError as error:
            raise errors.ResourceExhaustedError(None, None, f"No memory to restore into: {error}") from None

    results = [(destination.dtype.numpy, destination.shape) for destination in into]
    return prim.host(ctx.program, restore, listing, results, stateful=True, sees_run=True)


def restored_shapes(slices: Tensor) -> TensorShape | list[TensorShape]:
    """A constant slice tells the shape of its tensor."""
    specs = static_value(slices)
    try:
        parts = [] if specs is None else [Slice.parse(spec) for spec in np.ravel(specs)]
    except errors.InvalidArgumentError as error:
        raise ValueError(error.message) from None
    return [UNKNOWN if part is None else TensorShape(part.shape) for part in parts] or UNKNOWN


@op("RestoreV2", _LISTING, "tensors: dtypes", dtypes=attr.Types(ALL))
class RestoreV2(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape | list[TensorShape]:
        _check_listing(op)
        return restored_shapes(op.inputs[2])

    def lower(self, ctx: Lowering, *inputs: Node) -> list[Node]:
        return lower_restore(ctx, checked_listing(ctx, len(ctx.op.outputs), *inputs))


@op("MergeV2Checkpoints", "checkpoint_prefixes: string, destination_prefix: string", delete_old_dirs=attr.Bool(True))
class MergeV2Checkpoints(OpDef):
    stateful = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(1)
        op.inputs[1].shape.assert_has_rank(0)
        return UNKNOWN

    def lower(self, ctx: Lowering, parts: Node, prefix: Node) -> None:
        remove_folders = ctx.attr("delete_old_dirs")

        def merge(parts: np.ndarray, prefix: np.ndarray) -> list[Any]:
            writer.merge([local_path(part) for part in parts.flat], local_path(prefix.item()), remove_folders)
            return []

        prim.host(ctx.program, merge, [parts, scalar(ctx, prefix, "the prefix")], [], stateful=True)


def save_v2(
    prefix: Any, tensor_names: Any, shape_and_slices: Any, tensors: Sequence[Any], name: str | None = None
) -> Operation:
    """Writes a checkpoint. An empty string among `shape_and_slices` stands for a whole tensor."""
    return build("SaveV2", prefix, tensor_names, shape_and_slices, tensors, name=name)


def restore_v2(
    prefix: Any, tensor_names: Any, shape_and_slices: Any, dtypes: Sequence[Any], name: str | None = None
) -> list[Tensor]:
    return build("RestoreV2", prefix, tensor_names, shape_and_slices, dtypes=dtypes, name=name)


def merge_v2_checkpoints(
    checkpoint_prefixes: Any, destination_prefix: Any, delete_old_dirs: bool = True, name: str | None = None
) -> Operation:
    """Moves several checkpoints into one, as its shards."""
    inputs = checkpoint_prefixes, destination_prefix
    return build("MergeV2Checkpoints", *inputs, delete_old_dirs=delete_old_dirs, name=name)
