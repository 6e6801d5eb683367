"""The datasets whose elements are rows of typed columns: CSV files, and the results of an SQLite query."""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.errors import OpError
from graphjit.formats import limits, records
from graphjit.graph import DType, Operation, attr, op, string
from graphjit.kernels.cpu import routines
from graphjit.ops.data.blocks import Table
from graphjit.ops.data.pipelines import (
    ELEMENT_ATTRS,
    DatasetOp,
    Item,
    Pipeline,
    Reader,
    Scope,
    Stream,
    blamed,
    invalid,
    scalar,
)
from graphjit.ops.data.sources import Files, compression_of
from graphjit.ops.parsing.text import CSV_TYPES, Fields, csv_column, parse_numbers

_ROWS_PER_BLOCK = 256


class _Dialect:
    """Finds the records of a CSV file, and their fields. A quoted field may hold delimiters and line breaks."""

    def __init__(self, delimiter: bytes, quoting: bool) -> None:
        self._delimiter, self._quoting, escaped = delimiter, quoting, re.escape(delimiter)
        inside = rb'(?:[^"]|"[^%s\r\n])*+' % escaped  # a quote ends its field only before a delimiter or a line break
        field = rb'(?:"%s"|(?!")[^%s\r\n]*+)' % (inside, escaped)
        rest = rb"(?:%s%s)*+[\r\n]*" % (escaped, field)
        self._whole, self._closing = re.compile(field + rest), re.compile(inside + b'"' + rest)
        self._field = re.compile(rb'(?:"(%s)"|(?!")([^%s]*))(%s|\Z)' % (inside, escaped, escaped))

    def records(self, name: str, compression: str) -> Iterator[list[bytes]]:
        with io.TextIOWrapper(records.open_for_reading(name, compression), "latin-1", newline="") as file:
            most = limits.most_inflated(os.path.getsize(name))
            lines: list[bytes] = []
            size = 0
            while line := file.readline(most + 1).encode("latin-1"):
                if (size := size + len(line)) > most:
                    cause = f"a record of {name} inflates to more than the limit of {most} bytes"
                    raise errors.DataLossError(None, None, cause)
                if lines:
                    is_complete = self._closing.fullmatch(line) is not None
                else:
                    is_complete = not self._quoting or b'"' not in line or self._whole.fullmatch(line) is not None
                if is_complete:
                    yield [b"".join([*lines, line.rstrip(b"\r\n")])]
                    lines, size = [], 0
                else:
                    lines.append(line)
            if lines:
                yield [b"".join(lines)]

    def fields(self, record: bytes) -> list[bytes | str]:
        """A field that is not well formed is a `str` that says why."""
        if not self._quoting or b'"' not in record:
            return list(record.split(self._delimiter))
        fields: list[bytes | str] = []
        position = 0
        while match := self._field.match(record, position):
            if match[1] is None:
                fields.append("Unquoted fields cannot have quotes inside" if b'"' in match[2] else match[2])
            elif b'"' in match[1].replace(b'""', b""):
                fields.append("Quote inside a string has to be escaped by another quote")
            else:
                fields.append(match[1].replace(b'""', b'"'))
            if not match[3]:
                return fields
            position = match.end()
        return [*fields, "Reached end of file without closing quoted field in record"]


@op("ExperimentalCSVDataset", "filenames: string, compression_type: string, buffer_size: int64, header: bool, "
    "field_delim: string, use_quote_delim: bool, na_value: string, select_cols: int64, record_defaults: output_types",
    "handle: variant", output_types=attr.Types(CSV_TYPES), output_shapes=attr.Shapes())  # fmt: skip
class CSV(Files):
    """A record that does not fit costs one error, and reading goes on with the next."""

    def pipeline(self, op: Operation, names: np.ndarray, compression: np.ndarray, *settings: Any) -> Pipeline:
        labels = "buffer_size", "header", "field_delim", "use_quote_delim", "na_value"
        buffer_size, has_header, delimiter, quoting, absent = (scalar(op, *pair) for pair in zip(settings, labels))
        selected, defaults = settings[5].reshape(-1).tolist(), settings[6]
        compression_of(op, compression)
        for is_wrong, cause in (
            (buffer_size <= 0, "buffer_size should be positive"),
            (len(delimiter) != 1, "field_delim should be only 1 char"),
            (any(x.ndim > 1 for x in defaults), "Each record default should be at most rank 1"),
            (any(x.size > 1 for x in defaults), "There should only be 1 default per field"),
            (selected and len(selected) != len(defaults), "select_cols should match output size"),
            (selected != sorted(set(selected)), "select_cols should be strictly increasing indices"),
            (selected and selected[0] < 0, "select_cols should be non-negative indices"),
        ):
            if is_wrong:
                raise invalid(op, f"its arguments do not fit: {cause}")
        dialect = _Dialect(delimiter, quoting)

        def row(record: bytes) -> list[Any]:
            fields = dialect.fields(record)
            if selected:
                fields = [fields[k] for k in selected if k < len(fields)]
            for flaw in (x for x in fields if isinstance(x, str)) if b'"' in record else ():
                raise invalid(op, f"{flaw}: {record[:80]!r}")
            if len(fields) != len(defaults):
                count = len(fields) if len(fields) < len(defaults) else "more"
                raise invalid(op, f"Expect {len(defaults)} fields but have {count} in record {record[:80]!r}")
            return fields

        def parsed(texts: np.ndarray) -> Item:
            try:
                fields = Fields(texts, delimiter, quoting, selected or range(len(defaults)))
                misfits = fields.counts <= selected[-1] if selected else fields.counts != len(defaults)
                # A flaw in a field that is not selected does no harm, so the dialect has the last word on these.
                mended = {k: np.array(row(texts[k]), object) for k in np.flatnonzero(misfits | (fields.flaws != 0))}
                for number, values in mended.items():
                    fields.columns[:, number] = routines.strings.spans_of(values)
                columns = enumerate(zip(fields.columns, defaults))
                return Table([csv_column(f"Field {k} in record", *pair, absent) for k, pair in columns])
            except OpError as error:
                return blamed(error, op)

        def stream(scope: Scope) -> Stream:
            for name in names.flat:
                file = self.records(op, np.array([name], object), compression, dialect.records)
                reader, needs_header = Reader(file.open(scope)), has_header
                while (item := reader.read(1 if needs_header else _ROWS_PER_BLOCK)) is not None:
                    if isinstance(item, OpError):
                        yield item
                        continue
                    texts = scope.values(item)[0]
                    if needs_header:
                        needs_header = False
                        if any(isinstance(x, str) and "end of file" in x for x in dialect.fields(texts[0])):
                            yield invalid(op, f"Can't read header of file {os.fsdecode(name)}: a quote is not closed")
                    elif isinstance(rows := parsed(texts), OpError):
                        yield from map(parsed, texts.reshape(-1, 1))
                    else:
                        yield rows
                if needs_header:
                    yield invalid(op, f"Can't read header of file {os.fsdecode(name)}, which is empty")

        return Pipeline(stream, in_memory=False)


def _sql_column(values: Sequence[Any], dtype: DType) -> np.ndarray:
    """As SQLite converts: NULL, and text that is no number, give zero; integers that are too large wrap."""
    if dtype is string:
        texts = [x if isinstance(x, bytes) else b"" if x is None else str(x).encode() for x in values]
        return np.array(texts, object)

    def number(value: Any) -> Any:
        if isinstance(value, bytes):
            found = parse_numbers([value], np.dtype(np.int64)), parse_numbers([value], np.dtype(np.float64))
            return next((x.item() for x in found if x is not None), 0)
        return value or 0

    if dtype.is_floating:
        return np.array(list(map(number, values)), np.float64).astype(dtype.numpy)
    whole = [int(min(max(x, -(2**63)), 2**63 - 1)) if x == x else 0 for x in map(number, values)]
    return np.array(whole, np.int64).astype(dtype.numpy)


@op("ExperimentalSqlDataset", "driver_name: string, data_source_name: string, query: string", "handle: variant",
    **ELEMENT_ATTRS)  # fmt: skip
class Query(DatasetOp):
    """The database is opened for reading, and a query can reach no other file."""

    external = True

    def pipeline(self, op: Operation, *settings: np.ndarray) -> Pipeline:
        import pathlib
        import sqlite3

        labels, dtypes = ("driver_name", "data_source_name", "query"), op.attrs["output_types"]
        driver, path, query = (os.fsdecode(scalar(op, *pair)) for pair in zip(settings, labels))
        if driver != "sqlite":
            raise invalid(op, f"The database type, {driver}, is not supported by SqlDataset; the one type is 'sqlite'")

        def stream(scope: Scope) -> Stream:
            try:
                address = f"{pathlib.Path(path).absolute().as_uri()}?mode=ro"
                with contextlib.closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
                    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
                    database.text_factory = bytes
                    cursor = database.execute(query)
                    if (count := len(cursor.description or ())) != len(dtypes):
                        yield invalid(op, f"the query has {count} columns, and output_types has {len(dtypes)}")
                        return
                    while rows := cursor.fetchmany(_ROWS_PER_BLOCK):
                        yield Table(list(map(_sql_column, zip(*rows), dtypes)))
            except (sqlite3.Error, ValueError) as error:
                yield errors.at_op(errors.UnknownError, op, f"SQLite cannot run the query on {path}: {error}")

        return Pipeline(stream, in_memory=False)
