"""A SparseTensor as a dense one, so that it can pass through datasets and queues.

It becomes three strings, three variant items, or the number under which the Session keeps it. Several of those are
joined into one SparseTensor along new first axes, in the largest shape that any of them has.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.observations import Observations
from graphjit.graph import (
    ALL,
    OpDef,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    attr,
    build,
    op,
    string,
    variant,
)
from graphjit.ops.parsing.messages import runs_as_bytes, tensor_bytes, tensors_from_bytes
from graphjit.ops.parsing.sparse import SparseTensor
from graphjit.ops.resources import NAME_ATTRS, invalid

Parts = Sequence[np.ndarray]  # indices, values and dense shape


class VariantItem:
    """An array as one element of a variant tensor."""

    def __init__(self, content: np.ndarray) -> None:
        self.content = np.array(content)


def boxes(tensors: Sequence[Parts]) -> np.ndarray:
    """A variant matrix with a row for each."""
    return np.array([[VariantItem(part) for part in parts] for parts in tensors], object).reshape(len(tensors), 3)


def _check(parts: Parts) -> None:
    indices, values, shape = parts
    if values.ndim != 1 or shape.ndim != 1 or indices.shape != (len(values), len(shape)):
        shapes = ", ".join(str(list(x.shape)) for x in parts)
        raise invalid(f"the indices, values and dense shape of a SparseTensor do not fit; their shapes are {shapes}")
    if indices.dtype != np.int64 or shape.dtype != np.int64:
        raise invalid("the indices and the dense shape of a SparseTensor must be int64")


def _by_rows(parts: Parts) -> tuple[Parts, list[int]]:
    """The entries in the order of their rows and without that axis, and the bounds of each row's."""
    _check(parts)
    indices, values, shape = parts
    if not len(shape):
        raise invalid("a SparseTensor of rank 0 has no rows")
    if shape[0] < 0 or ((indices[:, 0] < 0) | (indices[:, 0] >= shape[0])).any():
        raise invalid(f"the first coordinate of an index is not in [0, {shape[0]})")
    order = np.argsort(indices[:, 0], kind="stable")
    bounds = np.searchsorted(indices[order, 0], np.arange(shape[0] + 1))
    return (indices[order, 1:], values[order], shape[1:]), bounds.tolist()


def _split(parts: Parts, by_rows: bool) -> list[Parts]:
    if not by_rows:
        _check(parts)
        return [parts]
    (indices, values, shape), bounds = _by_rows(parts)
    return [(indices[start:stop], values[start:stop], shape) for start, stop in zip(bounds, bounds[1:])]


def _rows_as_strings(parts: Parts) -> np.ndarray:
    (indices, values, shape), bounds = _by_rows(parts)
    rows = np.full((len(bounds) - 1, 3), None)
    rows[:, 0], rows[:, 1] = (np.array(runs_as_bytes(x, bounds), object) for x in (indices, values))
    rows[:, 2] = np.array(tensor_bytes(shape), object)
    return rows


def _joined(tensors: Sequence[Parts], leading: tuple[int, ...], dtype: np.dtype) -> list[np.ndarray]:
    if not tensors:
        raise invalid("Must have at least 1 serialized SparseTensor, but its input has none")
    for number, parts in enumerate(tensors):
        _check(parts)
        if parts[1].dtype != dtype:
            wanted, found = as_dtype(dtype).name, as_dtype(parts[1].dtype).name
            raise invalid(
                f"Requested SparseTensor of type {wanted} but SparseTensor[{number}].values.dtype() == {found}"
            )
        if (rank := len(parts[2])) != (first := len(tensors[0][2])):
            cause = f"rank prior to SparseTensor[{number}] was: {first} but rank of SparseTensor[{number}] is: {rank}"
            raise invalid(f"the ranks differ. Inconsistent shape across SparseTensors: {cause}")
    indices, values, shapes = zip(*tensors)
    places = np.indices(leading, np.int64).reshape(len(leading), math.prod(leading)).T
    coordinates = np.hstack([np.repeat(places, list(map(len, values)), 0), np.concatenate(indices)])
    return [coordinates, np.concatenate(values), np.array([*leading, *np.max(shapes, 0)], np.int64)]


_PARTS = "sparse_indices: int64, sparse_values: {}, sparse_shape: int64"
_FORMS = attr.Type([string, variant], default=string)


@op("SerializeSparse", _PARTS.format("T"), "serialized_sparse: out_type", T=attr.Type(ALL), out_type=_FORMS)
@op("SerializeManySparse", _PARTS.format("T"), "serialized_sparse: out_type", T=attr.Type(ALL), out_type=_FORMS)
class Serialize(OpDef):
    """The whole tensor, or each of its rows."""

    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([3] if self.name == "SerializeSparse" else [None, 3])

    def lower(self, ctx: Lowering, *parts: Node) -> list[Node]:
        ctx.require([part.rank for part in parts] == [2, 1, 1], "a SparseTensor is a matrix and two vectors")
        by_rows, as_strings = "Many" in self.name, ctx.attr("out_type") is string

        def serialize(*arrays: np.ndarray) -> list[np.ndarray]:
            if not as_strings:
                return [boxes(_split(arrays, by_rows)).reshape((-1, 3) if by_rows else 3)]
            if by_rows:
                return [_rows_as_strings(arrays)]
            _check(arrays)
            return [np.array([tensor_bytes(x, packs_strings=True) for x in arrays], object)]

        return prim.host(ctx.program, serialize, parts, [(object, [None, 3] if by_rows else [3])])


class _GivesSparse(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        return [TensorShape([None, None]), TensorShape([None]), TensorShape([None])]

    def results(self, ctx: Lowering) -> list[tuple[Any, list[None]]]:
        return [(np.int64, [None, None]), (ctx.dtype(1), [None]), (np.int64, [None])]


def _contents(items: list[Any]) -> list[np.ndarray]:
    kinds = set(map(type, items))
    if kinds == {bytes}:
        return tensors_from_bytes(items, lambda place: f"serialized proto {list(divmod(place, 3))}")
    if kinds - {VariantItem}:
        raise invalid("its input does not hold any SparseTensor")
    return [item.content for item in items]


@op("DeserializeSparse", "serialized_sparse: Tserialized", _PARTS.format("dtype"),
    dtype=attr.Type(ALL), Tserialized=_FORMS)  # fmt: skip
@op("DeserializeManySparse", "serialized_sparse: string", _PARTS.format("dtype"), dtype=attr.Type(ALL))
class Deserialize(_GivesSparse):
    def lower(self, ctx: Lowering, serialized: Node) -> list[Node]:
        dtype, is_many = ctx.dtype(1), "Many" in self.name

        def deserialize(items: np.ndarray) -> list[np.ndarray]:
            if items.shape[-1:] != (3,) or is_many and items.ndim != 2:
                raise invalid(f"each serialized SparseTensor is a row of 3, but the shape is {list(items.shape)}")
            arrays = _contents(items.ravel().tolist())
            return _joined([arrays[k : k + 3] for k in range(0, len(arrays), 3)], items.shape[:-1], dtype)

        return prim.host(ctx.program, deserialize, [serialized], self.results(ctx))


class _TensorsMap:
    def __init__(self) -> None:
        self.tensors: dict[int, Parts] = {}
        self.handles = itertools.count()

    @staticmethod
    def of(op: Operation, run: Observations) -> _TensorsMap:
        name = f"sparse tensors {op.attrs['container']}/{op.attrs['shared_name'] or op.name}"
        return run.state.session.resources.setdefault(name, _TensorsMap())


@op("AddSparseToTensorsMap", _PARTS.format("T"), "sparse_handle: int64", T=attr.Type(ALL), **NAME_ATTRS)
@op("AddManySparseToTensorsMap", _PARTS.format("T"), "sparse_handles: int64", T=attr.Type(ALL), **NAME_ATTRS)
class AddToMap(OpDef):
    stateful = calls_out = True
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([None] if "Many" in self.name else [])

    def lower(self, ctx: Lowering, *parts: Node) -> list[Node]:
        op, by_rows = ctx.op, "Many" in self.name

        def add(run: Observations, *arrays: np.ndarray) -> list[Any]:
            held = _TensorsMap.of(op, run)
            added = {next(held.handles): [x.copy() for x in tensor] for tensor in _split(arrays, by_rows)}
            held.tensors.update(added)
            return [list(added)] if by_rows else list(added)

        return prim.host(ctx.program, add, parts, [(np.int64, [None] * by_rows)], stateful=True, sees_run=True)


@op("TakeManySparseFromTensorsMap", "sparse_handles: int64", _PARTS.format("dtype"), dtype=attr.Type(ALL), **NAME_ATTRS)
class TakeFromMap(_GivesSparse):
    stateful = calls_out = True

    def lower(self, ctx: Lowering, handles: Node) -> list[Node]:
        ctx.require(handles.rank == 1, "sparse_handles must be a vector, but has shape {}", handles.shape)
        op, dtype = ctx.op, ctx.dtype(1)

        def take(run: Observations, numbers: np.ndarray) -> list[np.ndarray]:
            try:
                tensors = list(map(_TensorsMap.of(op, run).tensors.pop, numbers.tolist()))
            except KeyError as error:
                raise invalid(f"Unable to find SparseTensor: {error} in map: {op.attrs['shared_name']}") from None
            return _joined(tensors, numbers.shape, dtype)

        return prim.host(ctx.program, take, [handles], self.results(ctx), stateful=True, sees_run=True)


def _with_rank(parts: Sequence[Tensor], rank: int | None) -> SparseTensor:
    parts[0].set_shape([None, rank])
    parts[2].set_shape([rank])
    return SparseTensor(*parts)


def _components(sp_input: Any) -> list[Tensor]:
    return (sp_input if isinstance(sp_input, SparseTensor) else SparseTensor.from_value(sp_input))._components()


def serialize_sparse(sp_input: Any, name: str | None = None, out_type: Any = string) -> Tensor:
    """A vector of three strings or variants."""
    return build("SerializeSparse", *_components(sp_input), out_type=out_type, name=name)


def serialize_many_sparse(sp_input: Any, name: str | None = None, out_type: Any = string) -> Tensor:
    """A matrix with three strings or variants for each row of the tensor."""
    return build("SerializeManySparse", *_components(sp_input), out_type=out_type, name=name)


def deserialize_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    return _with_rank(build("DeserializeSparse", serialized_sparse, dtype=dtype, name=name), rank)


def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """One SparseTensor with a row for each row of the matrix of strings."""
    return _with_rank(build("DeserializeManySparse", serialized_sparse, dtype=dtype, name=name), rank)


def _add_sparse_to_tensors_map(
    sp_input: Any, container: str | None = None, shared_name: str | None = None, name: str | None = None
) -> Tensor:
    parts = _components(sp_input)
    return build("AddSparseToTensorsMap", *parts, container=container, shared_name=shared_name, name=name)


def _add_many_sparse_to_tensors_map(
    sp_input: Any, container: str | None = None, shared_name: str | None = None, name: str | None = None
) -> Tensor:
    parts = _components(sp_input)
    return build("AddManySparseToTensorsMap", *parts, container=container, shared_name=shared_name, name=name)


def _take_many_sparse_from_tensors_map(
    sparse_map_op: Operation, sparse_handles: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """Takes tensors out of the map that `sparse_map_op` adds to."""
    if not isinstance(sparse_map_op, Operation) or not isinstance(sparse_map_op.definition, AddToMap):
        raise TypeError(f"sparse_map_op must be an op that adds to a map of SparseTensors, not {sparse_map_op!r}")
    given = sparse_map_op.attrs
    attrs = {"container": given["container"], "shared_name": given["shared_name"] or sparse_map_op.name}
    return _with_rank(build("TakeManySparseFromTensorsMap", sparse_handles, dtype=given["T"], name=name, **attrs), rank)
