"""Computes the program of one element for many small elements at once, in NumPy, though they differ in shape.

A value is a `Column`, or an array if it is the same for all elements. A size is a number, or a vector with one for
each. Only primitives whose results are exact are taken, so an element's values do not depend on how it was computed.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import HostCall, Prim, Scatter
from graphjit.compiler.ir.sources import Feed
from graphjit.compiler.passes import batching
from graphjit.compiler.reference import functions
from graphjit.compiler.state.observations import Observations
from graphjit.errors import OpError
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim, Shape

_EXACT = frozenset(
    "cast bitcast select lt le eq ne add sub mul div neg abs min max floor ceil rint sqrt".split()  # noqa: SIM905
)
_MOVES = (Prim.CONST, Prim.SIZES, Prim.INDEX, Prim.RESHAPE, Prim.VIEW, Prim.CONCAT, Prim.GATHER, Prim.RESULT)
_ON_SIZES = (Prim.SIZE_OF, Prim.LET, Prim.GUARD, Prim.CHECK)
_MOST_VALUES = 1 << 13  # for each element; beyond this, a compiled plan for each one is quicker


class TooLarge(Exception):
    """The elements are better computed one by one."""


class Misfits(Exception):
    """Some elements fail, or need another program. Its argument has a flag for each element."""


def runs(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The numbers of each run, end to end."""
    shifts = np.repeat(starts + counts - np.cumsum(counts), counts)
    return shifts + np.arange(len(shifts))


class Column(NamedTuple):
    """The values of all elements end to end, and their sizes."""

    values: np.ndarray
    sizes: Sequence[Any]

    def counts(self, elements: int) -> np.ndarray:
        return np.broadcast_to(math.prod(self.sizes), elements)

    def select(self, wanted: np.ndarray) -> Column:
        sizes = [size if isinstance(size, int) else size[wanted] for size in self.sizes]
        return Column(self.values[np.repeat(wanted, self.counts(len(wanted)))], sizes)

    def arrays(self, elements: int, leading: tuple[int, ...] = ()) -> list[np.ndarray]:
        """That of each element."""
        bounds = [0, *np.cumsum(self.counts(elements)).tolist()]
        shapes = np.empty((elements, len(leading) + len(self.sizes)), np.int64)
        for axis, size in enumerate([*leading, *self.sizes]):
            shapes[:, axis] = size
        values = self.values
        return [values[start:stop].reshape(shape) for start, stop, shape in zip(bounds, bounds[1:], shapes.tolist())]


def can_compute(node: Node) -> bool:
    if node.when != 1:
        return False
    is_exact = node.dtype.kind in "biuO"
    match node.prim:
        case Prim.INPUT:
            return isinstance(node.source, Feed)
        case Prim.MAP:
            return node.function in _EXACT or is_exact
        case Prim.SCATTER:
            return node.combiner is None or is_exact
        case Prim.REDUCE:
            return is_exact
        case Prim.SCAN:
            return is_exact and node.combiner == "add" and node.axis == node.rank - 1
        case Prim.HOST:
            return hasattr(node.call.function, "elementwise_in") or not (node.call.stateful or node.call.sees_run)
    return node.prim in _MOVES or node.prim in _ON_SIZES


def settled(size: Any) -> Any:
    """A number, if all elements agree."""
    return size if np.ndim(size) and (size != size[0]).any() else int(np.ravel(size)[0])


@dataclasses.dataclass
class _Grid:
    """For each value of a column: its element, and its index within that."""

    owners: np.ndarray
    index: list[Any]

    def spread(self, size: Any) -> Any:
        return size if isinstance(size, int) else size[self.owners]


class Evaluation:
    """One pass over a program's nodes."""

    def __init__(self, elements: int, observations: Observations) -> None:
        self._elements, self._observations = elements, observations
        self._values: dict[Node, Any] = {}
        self._sizes: dict[Atom, Any] = {}
        self._grids: dict[Shape, _Grid] = {}

    def run(
        self, nodes: Sequence[Node], inputs: Sequence[Column | np.ndarray], outputs: Sequence[Node]
    ) -> list[Column]:
        """The inputs are in the order of the feeds, and `nodes` starts with all of theirs."""
        with np.errstate(all="ignore"):
            for node in nodes:
                if node.prim is Prim.INPUT:
                    value = self._values[node] = inputs[node.input_number]
                    self._bind(node.shape, value.sizes if isinstance(value, Column) else value.shape)
                else:
                    self._values[node] = self._compute(node)
            return [Column(np.ascontiguousarray(self._flat(x)), self._extents(x.shape)) for x in outputs]

    def _refuse(self, misfits: Any) -> None:
        if np.any(misfits):
            raise Misfits(np.broadcast_to(misfits, self._elements))

    def _size(self, dim: Dim) -> Any:
        size = symbolic.evaluate_arrays(dim, self._sizes)
        return size if isinstance(size, np.ndarray) and size.ndim else int(size)

    def _extents(self, shape: Shape) -> list[Any]:
        return [self._size(dim) for dim in shape]

    def _counts(self, shape: Shape) -> np.ndarray:
        extents = self._extents(shape)
        if np.broadcast_to(math.prod(extents, start=1.0), self._elements).sum() > _MOST_VALUES * self._elements:
            raise TooLarge
        return np.broadcast_to(math.prod(extents), self._elements)

    def _bind(self, shape: Shape, extents: Sequence[Any]) -> None:
        self._refuse(len(shape) != len(extents))
        for dim, extent in zip(shape, extents):
            if isinstance(atom := symbolic.sole_atom(dim), symbolic.Symbol) and atom not in self._sizes:
                self._sizes[atom] = settled(extent)
        for dim, extent in zip(shape, extents):
            self._refuse(self._size(dim) != extent)

    def _grid(self, shape: Shape) -> _Grid:
        if shape not in self._grids:
            counts = self._counts(shape)
            grid = self._grids[shape] = _Grid(np.repeat(np.arange(self._elements), counts), [0] * len(shape))
            rest = np.arange(len(grid.owners)) - grid.spread(np.cumsum(counts) - counts)
            axes = [axis for axis, dim in enumerate(shape) if dim != 1]
            for axis in axes[:0:-1]:
                rest, grid.index[axis] = np.divmod(rest, grid.spread(self._size(shape[axis])))
            for axis in axes[:1]:
                grid.index[axis] = rest
        return self._grids[shape]

    def _over_grid(self, dims: Sequence[Dim], shape: Shape) -> list[Any]:
        """Dims over the axes of the shape, at each of its values."""
        grid, used = self._grid(shape), frozenset().union(*map(symbolic.leaves, dims))
        known = {atom: grid.spread(size) for atom, size in self._sizes.items() if atom in used}
        known |= {symbolic.Axis(f"i{k}", dim): place for k, (dim, place) in enumerate(zip(shape, grid.index))}
        return [symbolic.evaluate_arrays(dim, known) for dim in dims]

    def _places(self, shape: Shape, grid: _Grid, index: Sequence[Any], is_shared: bool = False) -> np.ndarray:
        """Where the values at these indices lie in a column of that shape, or in an array that all elements share."""
        places = np.zeros(1, np.int64)
        for place, extent in zip(index, self._extents(shape)):
            places = places * grid.spread(extent) + place
        if is_shared:
            return np.broadcast_to(places, grid.owners.shape)
        counts = self._counts(shape)
        return places + grid.spread(np.cumsum(counts) - counts)

    def _read(self, x: Node, grid: _Grid, index: Sequence[Any], valid: Any = True) -> np.ndarray:
        """Zeros where an index is not valid."""
        value = self._values[x]
        source = value.values if isinstance(value, Column) else value.reshape(-1)
        places = self._places(x.shape, grid, index, is_shared=not isinstance(value, Column))
        if valid is True and len(source):
            return source.take(places)
        result = np.full(len(places), b"" if source.dtype.hasobject else 0, source.dtype)
        valid = np.broadcast_to(valid & bool(len(source)), len(places))
        result[valid] = source[places[valid]]
        return result

    def _flat(self, x: Node) -> np.ndarray:
        value = self._values[x]
        if isinstance(value, Column):
            return value.values
        self._counts(x.shape)
        return np.tile(value.reshape(-1), self._elements)

    def _compute(self, node: Node) -> Any:
        arguments = [self._values[x] for x in node.inputs]
        match node.prim:
            case Prim.CONST:
                return node.value
            case Prim.RESULT:
                return arguments[0][node.position]
            case Prim.HOST:
                return self._call(node.call, arguments)
            case Prim.SIZE_OF:
                self._sizes[node.binds[0]] = settled(self._flat(node.inputs[0]))
            case Prim.LET:
                self._sizes[node.binds[0]] = self._size(node.formula)
            case Prim.GUARD:
                value, relation = self._size(node.condition.expr), node.condition.relation
                self._refuse(value < 0 if relation == ">=" else (value == 0) != (relation == "=="))
            case Prim.CHECK:
                if (flags := self._flat(node.inputs[0])).any():
                    owners = self._grid(node.inputs[0].shape).owners
                    self._refuse(np.bincount(owners[flags], minlength=self._elements) > 0)
            case _ if self._is_shared(node, arguments):
                return functions.compute(node.attrs, arguments, node.shape, node.dtype, self._sizes)
            case _:
                return Column(self._column(node).astype(node.dtype, copy=False), self._extents(node.shape))
        return None

    def _is_shared(self, node: Node, arguments: Sequence[Any]) -> bool:
        used = frozenset().union(*map(symbolic.leaves, (*node.shape, *batching.dims_of(node))))
        sizes = [self._sizes.get(atom) for atom in used]
        return not any(isinstance(x, Column) for x in arguments) and not any(isinstance(x, np.ndarray) for x in sizes)

    def _on_vectors(self, attrs: Any, vectors: list[np.ndarray], dtype: np.dtype) -> np.ndarray:
        return functions.compute(attrs, vectors, (len(vectors[0]),), dtype, {})

    def _column(self, node: Node) -> np.ndarray:
        shape, inputs = node.shape, node.inputs
        match node.prim:
            case Prim.RESHAPE:
                return self._flat(inputs[0])
            case Prim.MAP:
                return self._on_vectors(node.attrs, list(map(self._flat, inputs)), node.dtype)
            case Prim.SIZES:
                return np.column_stack(
                    [np.broadcast_to(x, self._elements) for x in self._extents(node.elements)]
                ).ravel()
            case Prim.INDEX:
                return np.broadcast_to(self._over_grid([node.element], shape)[0], self._grid(shape).owners.shape)
            case Prim.VIEW:
                valid = functools.reduce(operator.and_, [x >= 0 for x in self._over_grid(node.conditions, shape)], True)
                return self._read(inputs[0], self._grid(shape), self._over_grid(node.indices, shape), valid)
            case Prim.CONCAT:
                result = np.empty(self._counts(shape).sum(), node.dtype)
                for x, start in zip(inputs, self._extents(node.starts)):
                    grid = self._grid(x.shape)
                    index = [
                        place + grid.spread(start) if k == node.axis else place for k, place in enumerate(grid.index)
                    ]
                    result[self._places(shape, grid, index)] = self._flat(x)
                return result
            case Prim.GATHER:
                (x, indices), grid, axis = inputs, self._grid(shape), node.axis
                picks = self._read(indices, grid, grid.index[axis : axis + indices.rank]).astype(np.int64)
                valid = (picks >= 0) & (picks < grid.spread(self._size(x.shape[axis])))
                return self._read(x, grid, [*grid.index[:axis], picks, *grid.index[axis + indices.rank :]], valid)
            case Prim.SCATTER:
                (base, indices, rows), grid = inputs, self._grid(inputs[2].shape)
                picks = self._read(indices, grid, grid.index[: indices.rank]).astype(np.int64)
                places = self._places(shape, grid, [picks, *grid.index[indices.rank :]])
                places[(picks < 0) | (picks >= grid.spread(self._size(shape[0])))] = -1
                return self._on_vectors(node.attrs, [self._flat(base), places, self._flat(rows)], node.dtype)
            case Prim.REDUCE:
                grid = self._grid(inputs[0].shape)
                places = self._places(shape, grid, [x for k, x in enumerate(grid.index) if k not in node.axes])
                blank = np.full(self._counts(shape).sum(), functions.identity(node.combiner, node.dtype), node.dtype)
                return self._on_vectors(Scatter(node.combiner), [blank, places, self._flat(inputs[0])], node.dtype)
        assert node.prim is Prim.SCAN
        totals = np.concatenate([[0], np.cumsum(self._flat(inputs[0]).astype(np.int64))])
        return totals[1:] - totals[np.arange(len(totals) - 1) - self._grid(shape).index[-1]]

    def _call(self, call: HostCall, arguments: list[Any]) -> list[Any]:
        function = functools.partial(call.function, self._observations) if call.sees_run else call.function
        varying = [k for k, x in enumerate(arguments) if isinstance(x, Column)]
        try:
            results = self._call_once(call, function, arguments, varying)
        except OpError:
            results = None  # this does not tell which elements fail
        if results is None:
            results = self._call_for_each(call, function, arguments)
        for result, (_, shape) in zip(results, call.results, strict=True):
            self._bind(shape, result.sizes if isinstance(result, Column) else result.shape)
        return [
            Column(x.values, self._extents(shape)) if isinstance(x, Column) else x
            for x, (_, shape) in zip(results, call.results)
        ]

    def _call_once(self, call: HostCall, function: Any, arguments: list[Any], varying: list[int]) -> list[Any] | None:
        """None if the function has no form for that."""
        marks, dtypes = getattr(call.function, "__dict__", {}), [dtype for dtype, _ in call.results]
        if not varying:
            return list(map(np.asarray, function(*arguments), dtypes))
        column, others = arguments[varying[0]], arguments[1:]
        if varying == [marks.get("elementwise_in")]:
            joined = [(x, column.sizes) for x in function(*[column.values if x is column else x for x in arguments])]
        elif varying == [0] and "joined_form" in marks:
            joined = marks["joined_form"](column.values, column.counts(self._elements).copy(), *others)
        elif varying == [0] and "takes_batches" in marks and all(isinstance(size, int) for size in column.sizes):
            joined = [(x, x.shape[1:]) for x in function(column.values.reshape(self._elements, *column.sizes), *others)]
        else:
            return None
        return [Column(np.asarray(values, dtype).reshape(-1), sizes) for (values, sizes), dtype in zip(joined, dtypes)]

    def _call_for_each(self, call: HostCall, function: Any, arguments: list[Any]) -> list[Column]:
        each = [x.arrays(self._elements) if isinstance(x, Column) else [x] * self._elements for x in arguments]
        dtypes, ranks = [dtype for dtype, _ in call.results], [len(shape) for _, shape in call.results]
        rows, misfits, size = [], np.zeros(self._elements, bool), 0
        for number in range(self._elements):
            try:
                rows.append(list(map(np.asarray, function(*[x[number] for x in each]), dtypes)))
            except OpError:
                misfits[number] = True
                continue
            misfits[number] = [x.ndim for x in rows[-1]] != ranks
            if (size := size + sum(x.size for x in rows[-1])) > _MOST_VALUES * (number + 1):
                raise TooLarge
        self._refuse(misfits)
        return [
            Column(
                np.concatenate([x.reshape(-1) for x in column]), list(np.array([x.shape for x in column], np.int64).T)
            )
            for column in zip(*rows)
        ]
