"""The tables that a Session holds, and their ops. Keys are scalars; values are scalars or arrays of one shape."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats.text import encoding_hint
from graphjit.graph import ALL, SCALAR, UNKNOWN, DType, OpDef, Operation, TensorShape, attr, op, register, string
from graphjit.kernels.cpu import routines
from graphjit.ops.host_forms import elementwise
from graphjit.ops.lookup.entries import Entries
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
        self._lock, self.filling = threading.Lock(), threading.Lock()
        self._entries = self._no_entries()

    def _no_entries(self) -> Entries:
        return Entries(self.key_dtype.numpy, self.value_dtype.numpy, self.value_shape)

    def _keys(self, keys: np.ndarray) -> np.ndarray:
        """With one first axis."""
        if keys.dtype != self.key_dtype.numpy:
            raise invalid(f"the keys of the {self} are {self.key_dtype.name}, and not {keys.dtype}")
        return keys.reshape(-1)

    def _leading(self, keys: np.ndarray) -> tuple[int, ...]:
        """The shape of the batch of keys."""
        return keys.shape

    def _values(self, values: np.ndarray, leading: tuple[int, ...]) -> np.ndarray:
        """With one first axis."""
        shape = (*leading, *self.value_shape)
        if values.dtype != self.value_dtype.numpy or values.shape != shape:
            wanted = f"Expected shape {list(shape)} and type {self.value_dtype.name} for the values of the {self}"
            raise invalid(f"{wanted}, but got {values.dtype} of shape {list(values.shape)}")
        return values.reshape(math.prod(leading), *self.value_shape)

    def _check_initialised(self) -> None:
        if not self.initialised:
            cause = f"Table not initialized: run the initializer of '{self.op.name}', or tf.tables_initializer()"
            raise errors.FailedPreconditionError(None, None, cause)

    def _check_mutable(self) -> None:
        if not self.mutable:
            raise errors.UnimplementedError(None, None, f"the {self} cannot change")

    def size(self) -> list[int]:
        return [self._entries.count]

    def find(self, keys: np.ndarray, default: np.ndarray) -> list[np.ndarray]:
        self._check_initialised()
        with self._lock:
            found = self._entries.find(self._keys(keys), self._values(default, ()))
        return [found.reshape((*self._leading(keys), *self.value_shape))]

    def export(self) -> list[np.ndarray]:
        self._check_initialised()
        with self._lock:
            return self._entries.export()

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._check_mutable()
        with self._lock:
            self._entries.insert(self._keys(keys), self._values(values, self._leading(keys)))

    def remove(self, keys: np.ndarray) -> None:
        self._check_mutable()
        with self._lock:
            self._entries.remove(self._keys(keys))

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Replaces all entries. A table that cannot change is filled once."""
        if not self.mutable and not keys.size:
            raise invalid(f"the {self} cannot be initialized with no keys: keys and values cannot be empty")
        keys, values, entries = self._keys(keys), self._values(values, keys.shape), self._no_entries()
        entries.insert(keys, values)
        if entries.count < len(keys):
            self._check_repeats(keys, values)
        with self._lock:
            if self.initialised and not self.mutable:
                raise errors.FailedPreconditionError(None, None, f"Table already initialized: '{self.op.name}'")
            self._entries, self.initialised = entries, True

    def _check_repeats(self, keys: np.ndarray, values: np.ndarray) -> None:
        firsts = routines.key_index.first_equal(keys)
        differs = (values[firsts] != values).reshape(len(keys), -1).any(1) & (firsts != np.arange(len(keys)))
        if differs.any():
            place = differs.argmax()
            earlier, later = values[[firsts[place], place]].tolist()
            cause = f"the {self} is given both {earlier!r} and {later!r} for the key {keys.item(place)!r}"
            raise errors.FailedPreconditionError(None, None, cause)


def _is_fixed(handle: Any) -> bool:
    """Whether it is known to stand for a table that never changes once it has been filled."""
    table = prim.uniform_value(handle) if isinstance(handle, Node) else None
    return isinstance(table, Handle) and table.op.type == "HashTableV2"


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
        find = elementwise(_method("find"), 1) if _is_fixed(handle) and not default.rank else _method("find")
        return call(ctx, Table, find, [handle, keys, default], [shape])


@op("LookupTableSizeV2", "table_handle: resource", "size: int64")
class Size(_TableOp):
    def lower(self, ctx: Lowering, handle: Any) -> list[Node]:
        return call(ctx, Table, elementwise(_method("size")) if _is_fixed(handle) else _method("size"), [handle])


@op("LookupTableExportV2", "table_handle: resource", "keys: Tkeys, values: Tvalues", Tkeys=_TYPE, Tvalues=_TYPE)
class Export(_TableOp):
    def shape(self, op: Operation) -> list[TensorShape]:
        table = op.inputs[0].op
        if table.type == "MutableDenseHashTableV2":
            return [TensorShape([None, shape.num_elements()]) for shape in (_key_shape(table), _value_shape(table))]
        return [TensorShape([None]), TensorShape([None]).concatenate(_value_shape(table))]

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        return call(ctx, Table, _method("export"), inputs, [shape.sizes for shape in self.shape(ctx.op)])


def _column(lines: list[bytes], index: int, delimiter: bytes, dtype: DType) -> np.ndarray:
    """Raises ValueError, whose text is about the first line."""
    if not all(lines):
        raise ValueError("it is empty")
    if index == LINE_NUMBER:
        return np.arange(len(lines), dtype=np.int64)
    try:
        texts = lines if index == WHOLE_LINE else [line.split(delimiter, index + 1)[index] for line in lines]
    except IndexError:
        count = lines[0].count(delimiter) + 1
        raise ValueError(f"Invalid number of columns: it has {count}, and none with the index {index}") from None
    if (parsed := np.array(texts, object) if dtype is string else parse_numbers(texts, dtype.numpy)) is None:
        raise ValueError(f"{texts[0][:80]!r} is not a valid {dtype.name}")
    return parsed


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

        def columns(table: Table, lines: list[bytes]) -> list[np.ndarray]:
            wanted = (key_index, table.key_dtype), (value_index, table.value_dtype)
            found = [_column(lines, index, encode(delimiter), dtype) for index, dtype in wanted]
            return [x if dtype is string else x.astype(dtype.numpy) for x, (_, dtype) in zip(found, wanted)]

        def read(table: Table, path: bytes, most: int | None) -> list[np.ndarray]:
            lines = list(itertools.islice(lines_of(path), most))
            try:
                return columns(table, lines)
            except ValueError:
                for number, line in enumerate(lines, 1):
                    try:
                        columns(table, [line])
                    except ValueError as error:
                        cause = f"{error}{encoding_hint(line)}"
                        raise invalid(f"Invalid content in line {number} of {decode(path)}: {cause}") from None
                raise

        def fill(table: Table, name: np.ndarray) -> None:
            if not (path := name.item()):
                raise invalid("the name of the vocabulary file is empty")
            with table.filling:  # the tables of one file are one table, with an initializer each
                # For one that is filled already, a missing or empty file is still an error.
                keys, values = read(table, path, 1 if table.initialised else None if size < 0 else size)
                if len(keys) < size and not (table.initialised and len(keys)):
                    raise invalid(f"Invalid vocab_size: it is {size}, but {decode(path)} has {len(keys)} lines")
                if not len(keys):
                    raise errors.OutOfRangeError(None, None, f"the vocabulary file {decode(path)} is empty")
                if not table.initialised:
                    table.load(keys, values)

        return call(ctx, Table, fill, inputs)


def _method(name: str) -> Callable[..., Any]:
    return lambda table, *arrays: getattr(table, name)(*arrays)


def _register() -> None:
    handle, pairs = "table_handle: resource", "table_handle: resource, keys: Tin, values: Tout"
    attrs = {**NAME_ATTRS, "use_node_name_sharing": attr.Bool(False), "key_dtype": _TYPE, "value_dtype": _TYPE}
    register(ResourceOp(Table), "HashTableV2", "", handle, **attrs)
    register(ResourceOp(Table), "MutableHashTableV2", "", handle, **attrs)
    register(ResourceOp(Table), "MutableHashTableOfTensorsV2", "", handle, **attrs, value_shape=attr.Shape(SCALAR))
    register(_TableOp(_method("insert")), "LookupTableInsertV2", pairs, Tin=_TYPE, Tout=_TYPE)
    register(_TableOp(_method("remove")), "LookupTableRemoveV2", f"{handle}, keys: Tin", Tin=_TYPE)
    register(_TableOp(_method("load")), "LookupTableImportV2", pairs, Tin=_TYPE, Tout=_TYPE)
    register(
        _TableOp(_method("load")), "InitializeTableV2", f"{handle}, keys: Tkey, values: Tval", Tkey=_TYPE, Tval=_TYPE
    )


_register()
