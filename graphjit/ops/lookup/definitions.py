"""The tables that a Session holds, and their ops. Keys are scalars; values are scalars or arrays of one shape."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats.text import encoding_hint
from graphjit.graph import ALL, SCALAR, UNKNOWN, DType, OpDef, Operation, TensorShape, attr, op, register, string
from graphjit.ops.parsing.text import parse_numbers
from graphjit.ops.resources import NAME_ATTRS, Handle, Resource, ResourceOp, call, invalid
from graphjit.ops.strings.elementwise import decode, encode
from graphjit.ops.strings.files import lines_of

WHOLE_LINE, LINE_NUMBER = -2, -1
_TYPE = attr.Type(ALL)


class Table(Resource):
    kind = "table"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self.key_dtype, self.value_dtype = op.attrs["key_dtype"], op.attrs["value_dtype"]
        self.value_shape = op.attrs.get("value_shape", SCALAR).sizes
        if self.value_shape is None or None in self.value_shape:
            raise invalid("the shape of its values must be fully defined")
        self.mutable = self.initialised = op.type.startswith("Mutable")
        self.entries: dict[Any, Any] = {}
        self._lock, self.filling = threading.Lock(), threading.Lock()

    def _keys(self, keys: np.ndarray) -> list[Any]:
        if keys.dtype != self.key_dtype.numpy:
            raise invalid(f"the keys of the {self} are {self.key_dtype.name}, and not {keys.dtype}")
        return keys.ravel().tolist()

    def _leading(self, keys: np.ndarray) -> tuple[int, ...]:
        """The shape of the batch of keys."""
        return keys.shape

    def _values(self, values: np.ndarray, leading: tuple[int, ...]) -> list[Any]:
        shape = (*leading, *self.value_shape)
        if values.dtype != self.value_dtype.numpy or values.shape != shape:
            wanted = f"Expected shape {list(shape)} and type {self.value_dtype.name} for the values of the {self}"
            raise invalid(f"{wanted}, but got {values.dtype} of shape {list(values.shape)}")
        return values.reshape(int(np.prod(leading)), *self.value_shape).tolist()

    def _stacked(self, values: list[Any], leading: tuple[int, ...]) -> np.ndarray:
        return np.array(values, self.value_dtype.numpy).reshape((*leading, *self.value_shape))

    def _check_initialised(self) -> None:
        if not self.initialised:
            cause = f"Table not initialized: run the initializer of '{self.op.name}', or tf.tables_initializer()"
            raise errors.FailedPreconditionError(None, None, cause)

    def _check_mutable(self) -> None:
        if not self.mutable:
            raise errors.UnimplementedError(None, None, f"the {self} cannot change")

    def find(self, keys: np.ndarray, default: np.ndarray) -> list[np.ndarray]:
        self._check_initialised()
        with self._lock:
            found = list(map(self.entries.get, self._keys(keys), itertools.repeat(self._values(default, ())[0])))
        return [self._stacked(found, self._leading(keys))]

    def export(self) -> list[Any]:
        self._check_initialised()
        with self._lock:
            return [list(self.entries), self._stacked(list(self.entries.values()), (len(self.entries),))]

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._check_mutable()
        with self._lock:
            self.entries.update(zip(self._keys(keys), self._values(values, keys.shape)))

    def remove(self, keys: np.ndarray) -> None:
        self._check_mutable()
        with self._lock:
            for key in self._keys(keys):
                self.entries.pop(key, None)

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        if not self.mutable and not keys.size:
            raise invalid(f"the {self} cannot be initialized with no keys: keys and values cannot be empty")
        self.fill(zip(self._keys(keys), self._values(values, keys.shape)))

    def fill(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        """Replaces all entries. A table that cannot change is filled once."""
        entries: dict[Any, Any] = {}
        for key, value in pairs:
            if entries.setdefault(key, value) is not value and entries[key] != value:
                cause = f"the {self} is given both {entries[key]!r} and {value!r} for the key {key!r}"
                raise errors.FailedPreconditionError(None, None, cause)
        with self._lock:
            if self.initialised and not self.mutable:
                raise errors.FailedPreconditionError(None, None, f"Table already initialized: '{self.op.name}'")
            self.entries, self.initialised = entries, True


def _value_shape(handle: Operation) -> TensorShape:
    return handle.attrs.get("value_shape", SCALAR) if isinstance(handle.definition, ResourceOp) else UNKNOWN


def _key_shape(handle: Operation) -> TensorShape:
    return handle.inputs[0].shape if handle.type == "MutableDenseHashTableV2" else SCALAR


class _TableOp(OpDef):
    stateful = calls_out = True
    differentiable = False

    def __init__(self, function: Callable[..., Any] = Table.find) -> None:
        self._function = function

    def shape(self, op: Operation) -> Any:
        return SCALAR

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        return call(ctx, Table, self._function, inputs)


@op(
    "LookupTableFindV2", "table_handle: resource, keys: Tin, default_value: Tout", "values: Tout", Tin=_TYPE, Tout=_TYPE
)
class Find(_TableOp):
    def shape(self, op: Operation) -> TensorShape:
        keys, rank = op.inputs[1].shape, _key_shape(op.inputs[0].op).rank
        return (keys[:-rank] if rank and keys.rank is not None else keys).concatenate(op.inputs[2].shape)

    def lower(self, ctx: Lowering, handle: Any, keys: Node, default: Node) -> list[Node]:
        table = prim.uniform_value(handle) if isinstance(handle, Node) else None
        rank = _key_shape(table.op).rank if isinstance(table, Handle) else 0
        shape = keys.shape[: max(keys.rank - (rank or 0), 0)] + default.shape
        return call(ctx, Table, _method("find"), [handle, keys, default], [shape])


@op("LookupTableExportV2", "table_handle: resource", "keys: Tkeys, values: Tvalues", Tkeys=_TYPE, Tvalues=_TYPE)
class Export(_TableOp):
    def shape(self, op: Operation) -> list[TensorShape]:
        table = op.inputs[0].op
        if table.type == "MutableDenseHashTableV2":
            return [TensorShape([None, shape.num_elements()]) for shape in (_key_shape(table), _value_shape(table))]
        return [TensorShape([None]), TensorShape([None]).concatenate(_value_shape(table))]

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        return call(ctx, Table, _method("export"), inputs, [shape.sizes for shape in self.shape(ctx.op)])


def _field(line: bytes, number: int, index: int, delimiter: bytes, dtype: DType) -> Any:
    """Raises ValueError."""
    if index == LINE_NUMBER:
        return number
    fields = [line] if index == WHOLE_LINE else line.split(delimiter)
    if index >= len(fields):
        raise ValueError(f"Invalid number of columns: it has {len(fields)}, and none with the index {index}")
    text = fields[max(index, 0)]
    if dtype is string:
        return text
    if (parsed := parse_numbers([text], dtype.numpy)) is None:
        raise ValueError(f"{text[:80]!r} is not a valid {dtype.name}")
    return parsed.item()


@op("InitializeTableFromTextFileV2", "table_handle: resource, filename: string", key_index=attr.Int(minimum=WHOLE_LINE),
    value_index=attr.Int(minimum=WHOLE_LINE), vocab_size=attr.Int(-1, minimum=-1),
    delimiter=attr.String(default="\t"))  # fmt: skip
class FromTextFile(_TableOp):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(0)
        return SCALAR

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        key_index, value_index, size, delimiter = (ctx.attr(name) for name in self.attr_kinds)
        ctx.require(len(encode(delimiter)) == 1, "the delimiter must be one character, not '{}'", delimiter)
        ctx.require(inputs[1].rank == 0, "the file name must be a scalar, but has shape {}", inputs[1].shape)

        def pairs(table: Table, path: bytes) -> Iterator[tuple[Any, Any]]:
            columns, count = [(key_index, table.key_dtype), (value_index, table.value_dtype)], 0
            for count, line in enumerate(itertools.islice(lines_of(path), None if size < 0 else size), 1):
                try:
                    if not line:
                        raise ValueError("it is empty")
                    key, value = (_field(line, count - 1, index, encode(delimiter), dtype) for index, dtype in columns)
                except ValueError as error:
                    cause = f"{error}{encoding_hint(line)}"
                    raise invalid(f"Invalid content in line {count} of {decode(path)}: {cause}") from None
                yield key, value
            if count < size:
                raise invalid(f"Invalid vocab_size: it is {size}, but {decode(path)} has {count} lines")
            if not count:
                raise errors.OutOfRangeError(None, None, f"the vocabulary file {decode(path)} is empty")

        def fill(table: Table, path: np.ndarray) -> None:
            if not path.item():
                raise invalid("the name of the vocabulary file is empty")
            entries = pairs(table, path.item())
            with table.filling:  # the tables of one file are one table, with an initializer each
                if table.initialised:
                    next(entries)  # a missing or empty file is still an error
                else:
                    table.fill(entries)

        return call(ctx, Table, fill, inputs)


def _method(name: str) -> Callable[..., Any]:
    return lambda table, *arrays: getattr(table, name)(*arrays)


def _register() -> None:
    handle, pairs = "table_handle: resource", "table_handle: resource, keys: Tin, values: Tout"
    attrs = {**NAME_ATTRS, "use_node_name_sharing": attr.Bool(False), "key_dtype": _TYPE, "value_dtype": _TYPE}
    register(ResourceOp(Table), "HashTableV2", "", handle, **attrs)
    register(ResourceOp(Table), "MutableHashTableV2", "", handle, **attrs)
    register(ResourceOp(Table), "MutableHashTableOfTensorsV2", "", handle, **attrs, value_shape=attr.Shape(SCALAR))
    register(_TableOp(lambda table: [len(table.entries)]), "LookupTableSizeV2", handle, "size: int64")
    register(_TableOp(_method("insert")), "LookupTableInsertV2", pairs, Tin=_TYPE, Tout=_TYPE)
    register(_TableOp(_method("remove")), "LookupTableRemoveV2", f"{handle}, keys: Tin", Tin=_TYPE)
    register(_TableOp(_method("load")), "LookupTableImportV2", pairs, Tin=_TYPE, Tout=_TYPE)
    register(
        _TableOp(_method("load")), "InitializeTableV2", f"{handle}, keys: Tkey, values: Tval", Tkey=_TYPE, Tval=_TYPE
    )


_register()
