"""Blocks, each of which is a run of consecutive dataset elements of equal shape. They are evaluated lazily.

A pipeline passes blocks along, so batching and shuffling only rearrange row numbers, many at a time, and `map` only
records its function. A block's `recipe` is an expression that computes its elements from its arrays. The step that uses
an element lowers that expression and takes the arrays as inputs. They are views of the source if the rows are
consecutive, and otherwise the source and the row numbers.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.ops.data.functions import Function
from graphjit.ops.data.inlining import Sizes, inline

Block: TypeAlias = "Table | Zipped | Mapped"
Recipe: TypeAlias = "Rows | Together | Applied"


class Rows(NamedTuple):
    """The components themselves or, if `gathered`, their sources and then the row numbers."""

    components: int
    gathered: bool = False

    @property
    def width(self) -> int:
        return self.components + self.gathered

    def lower(self, ctx: Lowering, arrays: Iterator[Node]) -> list[Node]:
        nodes = list(itertools.islice(arrays, self.width))
        return [prim.gather(source, nodes[-1]) for source in nodes[:-1]] if self.gathered else nodes


class Together(NamedTuple):
    parts: tuple[Recipe, ...]

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def lower(self, ctx: Lowering, arrays: Iterator[Node]) -> list[Node]:
        return [node for part in self.parts for node in part.lower(ctx, arrays)]


class Applied(NamedTuple):
    """A function of `argument`, mapped over its first `depth` axes. The arrays that all elements share come last."""

    function: Function
    argument: Recipe
    common: int
    depth: int
    counting: bool = False  # whether a last result says where the random ops go on

    @property
    def width(self) -> int:
        return self.argument.width + self.common

    def lower(self, ctx: Lowering, arrays: Iterator[Node]) -> list[Node]:
        element = self.argument.lower(ctx, arrays)
        common = list(itertools.islice(arrays, self.common))
        results, following, _ = inline(ctx, self.function, element, common, self.depth)
        return [*results, prim.stack(following, 0)] if self.counting else results


def _each(array: np.ndarray) -> Iterator[np.ndarray]:
    """The subarrays along the first axis. Those of a vector are arrays too, and not NumPy's scalars."""
    return iter(array) if array.ndim > 1 else map(array.__getitem__, zip(range(len(array)), itertools.repeat(...)))


class Table:
    """Rows of C-contiguous arrays, one array for each component. An element is `batch`-shaped group of rows."""

    __slots__ = ("batch", "count", "rows", "sources")

    def __init__(
        self, sources: Sequence[np.ndarray], rows: range | np.ndarray | None = None, batch: Sizes = ()
    ) -> None:
        self.sources, self.batch = sources, batch
        self.rows = range(len(sources[0])) if rows is None else rows
        self.count = len(self.rows) // math.prod(batch)

    @property
    def shapes(self) -> tuple[Sizes, ...]:
        return tuple([self.batch + source.shape[1:] for source in self.sources])

    @property
    def dtypes(self) -> list[np.dtype]:
        return [source.dtype for source in self.sources]

    def narrow(self, start: int, stop: int) -> Table:
        width = math.prod(self.batch)
        return Table(self.sources, self.rows[start * width : stop * width], self.batch)

    def take(self, places: np.ndarray) -> Table:
        rows = self.rows
        if self.batch:
            width = math.prod(self.batch)
            places = (places[:, None] * width + np.arange(width)).reshape(-1)
        return Table(self.sources, places + rows.start if isinstance(rows, range) else rows[places], self.batch)

    def group(self, size: int) -> Table:
        """Makes an element of every `size`, which divides the count."""
        return Table(self.sources, self.rows, (size, *self.batch))

    def values(self) -> list[np.ndarray]:
        """The components, with a first axis over the elements."""
        rows = self.rows
        if isinstance(rows, range):
            picked = [source[rows.start : rows.stop] for source in self.sources]
        else:
            picked = [source.take(rows, 0) for source in self.sources]
        return [x.reshape(self.count, *self.batch, *x.shape[1:]) for x in picked] if self.batch else picked

    def recipe(self, depth: int) -> Rows:
        return Rows(len(self.sources), not isinstance(self.rows, range))

    def arrays(self, each: bool) -> list:
        """The recipe's arrays for the whole block or, for each of them, an iterator with one for each element."""
        if isinstance(self.rows, range):
            return list(map(_each, self.values())) if each else self.values()
        rows = self.rows.reshape(self.count, *self.batch)
        return [*map(itertools.repeat, self.sources), _each(rows)] if each else [*self.sources, rows]


class Zipped:
    """Blocks of equal count, side by side."""

    __slots__ = ("count", "parts")

    def __init__(self, parts: Sequence[Block]) -> None:
        self.parts = parts
        self.count: int = parts[0].count

    @property
    def shapes(self) -> tuple[Sizes, ...]:
        return tuple([shape for part in self.parts for shape in part.shapes])

    @property
    def dtypes(self) -> list[np.dtype]:
        return [dtype for part in self.parts for dtype in part.dtypes]

    def narrow(self, start: int, stop: int) -> Zipped:
        return Zipped([part.narrow(start, stop) for part in self.parts])

    def take(self, places: np.ndarray) -> Zipped:
        return Zipped([part.take(places) for part in self.parts])

    def group(self, size: int) -> Zipped:
        return Zipped([part.group(size) for part in self.parts])

    def recipe(self, depth: int) -> Together:
        return Together(tuple([part.recipe(depth) for part in self.parts]))

    def arrays(self, each: bool) -> list:
        return [array for part in self.parts for array in part.arrays(each)]


class Mapped:
    """What a function gives for each of `argument`, which has been batched `depth` times since."""

    __slots__ = ("argument", "common", "count", "depth", "function", "shapes")

    def __init__(
        self, function: Function, argument: Block, common: Sequence[np.ndarray], shapes: tuple[Sizes, ...], depth: int
    ) -> None:
        self.function, self.argument, self.common, self.shapes, self.depth = function, argument, common, shapes, depth
        self.count: int = argument.count

    @property
    def dtypes(self) -> list[np.dtype]:
        return [tensor.dtype.numpy for tensor in self.function.results]

    def of(self, argument: Block) -> Mapped:
        return Mapped(self.function, argument, self.common, self.shapes, self.depth)

    def narrow(self, start: int, stop: int) -> Mapped:
        return self.of(self.argument.narrow(start, stop))

    def take(self, places: np.ndarray) -> Mapped:
        return self.of(self.argument.take(places))

    def group(self, size: int) -> Mapped:
        shapes = tuple([(size, *shape) for shape in self.shapes])
        return Mapped(self.function, self.argument.group(size), self.common, shapes, self.depth + 1)

    def recipe(self, depth: int) -> Applied:
        """The recipe for one element, or with a depth of 1 for all of them."""
        return Applied(self.function, self.argument.recipe(depth), len(self.common), self.depth + depth)

    def arrays(self, each: bool) -> list:
        return [*self.argument.arrays(each), *(map(itertools.repeat, self.common) if each else self.common)]


def element_bytes(block: Block) -> int:
    """The size of one element's values, and at least 1."""
    return sum([math.prod(shape) * dtype.itemsize for shape, dtype in zip(block.shapes, block.dtypes)]) or 1


def _same(arrays: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> bool:
    return arrays is others or len(arrays) == len(others) and all(a is b for a, b in zip(arrays, others))


def _join_tables(tables: Sequence[Table], copy_runs: bool) -> Table:
    first = tables[0]
    in_runs = all(isinstance(table.rows, range) for table in tables)
    if not (in_runs and copy_runs) and all(_same(first.sources, x.sources) and x.batch == first.batch for x in tables):
        rows = [np.arange(x.rows.start, x.rows.stop) if isinstance(x.rows, range) else x.rows for x in tables]
        return Table(first.sources, np.concatenate(rows), first.batch)
    joined = Table([np.concatenate(column) for column in zip(*[table.values() for table in tables])])
    return joined if in_runs else joined.take(np.arange(joined.count))  # the recipe stays, and so does the plan


def _join_recipes(blocks: Sequence, copy_runs: bool) -> Block | None:
    first = blocks[0]
    if any(type(block) is not type(first) or block.shapes != first.shapes for block in blocks):
        return None
    if isinstance(first, Table):
        return _join_tables(blocks, copy_runs)
    if isinstance(first, Zipped):
        if any(len(block.parts) != len(first.parts) for block in blocks):
            return None
        parts = [_join_recipes(column, copy_runs) for column in zip(*[block.parts for block in blocks])]
        return None if None in parts else Zipped(parts)  # type: ignore[arg-type]
    if any(
        x.function is not first.function or x.depth != first.depth or not _same(x.common, first.common) for x in blocks
    ):
        return None
    argument = _join_recipes([block.argument for block in blocks], copy_runs)
    return None if argument is None else first.of(argument)


def join(blocks: Sequence[Block], values: Callable[[Block], list[np.ndarray]], copy_runs: bool) -> Block | None:
    """One block with all the elements, or None if they differ in shape. `values` computes those that it must.

    With `copy_runs`, runs of rows are copied into one run; without, the rows of one source stay where they are.
    """
    if len(blocks) == 1:
        return blocks[0]
    joined = _join_recipes(blocks, copy_runs)
    if joined is None and all(block.shapes == blocks[0].shapes for block in blocks):
        return _join_tables([Table(values(block)) for block in blocks], copy_runs)
    return joined
