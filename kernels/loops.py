"""The loop level: one kernel as a loop nest, index expressions, scalar values and reductions.

A kernel's rows, one for each position of its outer axes, are independent of one another. Each row runs the passes in
order, and a pass runs its statements at each position of its own axes. Nothing here depends on a back end. A kernel's
text names neither ops nor sizes, so equal text means interchangeable code. Its `template` leaves out most floats too.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Axis, Binary, Dim, Expr

PHILOX_ROUNDS = 10
PHILOX_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
PHILOX_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)

# Roughly, vector instructions. They steer fusion, vectorisation and threading; a function not listed costs 16.
_COSTS = dict.fromkeys(("const", "local", "running", "bitcast", "load"), 0)
_COSTS |= dict.fromkeys(("add", "sub", "mul", "neg", "abs", "max", "min", "floor", "ceil", "rint", "index"), 1)
_COSTS |= dict.fromkeys(("and", "or", "xor", "not", "shl", "shr", "lt", "le", "eq", "ne", "select", "cast"), 1)
_COSTS |= {"div": 4, "sqrt": 4, "pow": 64, "philox": 160}


# Floats that formulas hold, rather than settings of the user's, and that make for better code when they are known.
_PLAIN_FLOATS = (0, 0.5, 1, 2, np.inf)


def cost(function: str) -> int:
    return _COSTS.get(function, 16)


@dataclass(eq=False)
class Buffer:
    """Flat memory. A "global" one is an argument; each row has its own "row" one; "product" is a Product's row."""

    name: str
    dtype: np.dtype
    size: Dim
    scope: str = "global"
    written: bool = False
    in_order: bool = False  # a row buffer that one statement fills from start to end
    overwritten: bool = False  # whether a written buffer is the same memory, so that a pass must load before it stores


class Scalar:
    """A value at one position of the loops: a function of `args`, or one of these.

    "const" (attr: the number), "index" (a Dim, as int64), "load" ((Buffer, Dim), zero where its one arg, if any, is
    false), "local" (the name of a finished Assign or Accumulate), "running" (that of one under way).
    """

    __slots__ = ("args", "attr", "axes", "dtype", "op")

    def __init__(self, op: str, args: tuple[Scalar, ...], attr: Any, dtype: np.dtype) -> None:
        self.op, self.args, self.attr, self.dtype = op, args, attr, dtype
        self.axes: frozenset[Atom] = frozenset().union(*[arg.axes for arg in args], axes_in(self.index))

    @property
    def index(self) -> Dim:
        return self.attr if self.op == "index" else self.attr[1] if self.op == "load" else 0

    def operands(self) -> list[Scalar]:
        return [*self.args, *[lookup.value for lookup in lookups_in(self.index)]]


class Lookup(Axis):
    """An index that comes from data. Its value, an int64, has been brought into range."""

    def __init__(self, name: str, extent: Dim, value: Scalar) -> None:
        super().__init__(name, extent)
        self.value = value


class Offset(Atom):
    """A position that the kernel takes as an argument, so that kernels on different slices share their code."""

    def __init__(self, name: str, value: Dim) -> None:
        self.text, self.value, self.nonnegative = f"{name} from {value}", value, True
        self.leaves = frozenset([self])


def lookups_in(index: Dim) -> list[Lookup]:
    if not isinstance(index, Expr):
        return []
    return sorted(leaf for leaf in symbolic.leaves(index) if isinstance(leaf, Lookup))


def axes_in(index: Dim) -> frozenset[Atom]:
    """The loop axes that an index depends on, directly or through a lookup."""
    if not isinstance(index, Expr):
        return frozenset()
    parts = [x.value.axes if isinstance(x, Lookup) else {x} for x in symbolic.leaves(index) if isinstance(x, Axis)]
    return frozenset().union(*parts)


def is_size(atom: Atom) -> bool:
    """Whether the atom is the same throughout a kernel, and so one of its arguments."""
    return not any(isinstance(leaf, Axis) for leaf in atom.leaves)


def estimate(size: Dim) -> int:
    """Like `symbolic.estimate`, but from nothing more than the kernel's text shows."""
    return max(symbolic.fold(size, lambda atom: 256, {}), 1)


@dataclass
class Store:
    buffer: Buffer
    index: Dim
    value: Scalar
    mask: Scalar | None = None
    combiner: str | None = None  # with the element already there


@dataclass
class Accumulate:
    local: str
    combiner: str
    identity: Any
    value: Scalar


@dataclass
class Assign:
    """Keeps a value for the row's later passes."""

    local: str
    value: Scalar


@dataclass
class Flag:
    """Sets the buffer's first byte if the value is true anywhere."""

    buffer: Buffer
    value: Scalar


Statement: TypeAlias = Store | Accumulate | Assign | Flag


@dataclass
class Pass:
    axes: list[Axis]
    statements: list[Statement] = field(default_factory=list)
    ordered: bool = False  # whether the first axis must be walked in order

    def values(self) -> list[Scalar]:
        """Every value that the statements need, each after its operands. The statements must be complete."""
        return self._values

    @functools.cached_property
    def _values(self) -> list[Scalar]:
        roots = []
        for statement in self.statements:
            roots.append(statement.value)
            if isinstance(statement, Store):
                roots += [lookup.value for lookup in lookups_in(statement.index)]
                roots += [statement.mask] if statement.mask else []
        return in_order(roots)

    @functools.cached_property
    def early_loads(self) -> list[Scalar]:
        """They must come before the statements. Any other value may wait until one needs it."""
        return [value for value in self.values() if value.op == "load" and value.attr[0].overwritten]

    @functools.cached_property
    def cost(self) -> int:
        return sum(2 if value.op == "load" else cost(value.op) for value in self.values()) + 2 * len(self.statements)


def in_order(roots: Iterable[Scalar]) -> list[Scalar]:
    done: dict[Scalar, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        value, ready = stack.pop()
        if ready:
            done[value] = None
        elif value not in done:
            stack.append((value, True))
            stack += [(operand, False) for operand in reversed(value.operands())]
    return list(done)


@dataclass
class Matrix:
    """Element (i, j) is `buffer[offset + i * row_stride + j * column_stride]`; the offset may use batch axes."""

    buffer: Buffer
    offset: Dim
    row_stride: Dim
    column_stride: Dim
    # If not 0, this many columns lie side by side, and the formula holds for the first of them. For the CPU only.
    panel: int = 0


@dataclass
class Gathered:
    """A matrix whose elements are `value`: a load at an index that is the sum of a part over the `slow` axes and one
    over the `fast`. Each group makes up one axis of the matrix."""

    slow: list[Axis]
    fast: list[Axis]
    value: Scalar
    transposed: bool  # whether the fast axes make up its row number


@dataclass
class Operand:
    buffer: Buffer
    shape: tuple[Dim, ...]  # of one row's part


@dataclass
class Tiled:
    """The 3×3 windows of some images, one in each row, to be multiplied by Winograd's algorithm. For the CPU only."""

    images: Operand
    before: list[Dim]  # how far the first window starts outside them, down and across
    counts: list[Dim]  # of windows
    filter: Buffer | None = None  # B, transformed. Without it, each column is a window, as for a filter's gradient


@dataclass
class Product:
    """A batch of matrix products whose rows are the kernel's rows: the last outer axis, after the batch axes."""

    a: Matrix | Gathered | Tiled
    b: Matrix
    depth: Dim
    columns: Dim
    result: Buffer
    whole_rows: bool  # False: there is one pass, over the columns, and it may be run on any part of them
    split: bool = False  # whether the batch's members share the depth out, and have the same operands. For the CPU only


@dataclass
class Call:
    """Each row calls a routine on its own part of each operand. The last operand is the result."""

    routine: str
    operands: list[Operand]
    costs: tuple[int, int]  # the work for each element of the inputs, and of the result
    settings: Hashable = None


class _Text:
    """Prints a kernel, and names its sizes in the order in which they appear."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.sizes: dict[Atom, str] = {}
        self.names: dict[Scalar, str] = {}
        self.parameters: dict[tuple[np.dtype, float], str] = {}

    def constant(self, value: Scalar) -> str:
        if value.dtype not in ("f4", "f8") or abs(value.attr) in _PLAIN_FLOATS or value.attr != value.attr:
            return f"{value.dtype}({value.attr!r})"
        return self.parameters.setdefault((value.dtype, value.attr), f"{value.dtype}(${len(self.parameters)})")

    def atom(self, atom: Atom) -> str:
        if is_size(atom):
            return self.sizes.setdefault(atom, f"n{len(self.sizes)}")
        if isinstance(atom, Lookup):
            return self.names[atom.value]
        if isinstance(atom, Binary):
            kind = "div" if atom.kind == "floordiv" and atom.nonnegative else atom.kind
            return f"{kind}({self.dim(atom.a)}, {self.dim(atom.b)})"
        return atom.text

    def dim(self, dim: Dim) -> str:
        return dim.text(self.atom) if isinstance(dim, Expr) else str(dim)

    def loop(self, axes: Sequence[Axis]) -> str:
        return ", ".join(f"{axis} < {self.dim(axis.extent)}" for axis in axes)

    def matrix(self, matrix: Matrix | Gathered | Tiled) -> str:
        if isinstance(matrix, Tiled):
            sizes = matrix.images.shape, matrix.before, matrix.counts
            shape, before, counts = (", ".join(map(self.dim, dims)) for dims in sizes)
            ending = "transposed" if matrix.filter is None else f"by {matrix.filter.name}"
            return f"Winograd tiles of {matrix.images.buffer.name}[{shape}] padded [{before}] for [{counts}] {ending}"
        if isinstance(matrix, Gathered):
            self.passes([Pass(matrix.slow + matrix.fast, [Assign("gathered", matrix.value)])])
            return "gathered transposed" if matrix.transposed else "gathered"
        offset, row, column = (self.dim(x) for x in (matrix.offset, matrix.row_stride, matrix.column_stride))
        return f"{matrix.buffer.name}[{offset}; strides {row}, {column}]" + f" in panels of {matrix.panel}" * bool(
            matrix.panel
        )

    def value(self, value: Scalar) -> str:
        args = [self.names[arg] for arg in value.args]
        if value.op == "load":
            return f"{value.attr[0].name}[{self.dim(value.index)}]" + "".join(f" if {mask} else 0" for mask in args)
        if value.op == "index":
            return self.dim(value.index)
        if value.op in ("local", "running"):
            return value.attr
        return f"{value.dtype if value.op == 'cast' else value.op}({', '.join(args)})" + (
            f" as {value.dtype}" if value.op == "bitcast" else ""
        )

    def statement(self, statement: Statement) -> str:
        value = self.names[statement.value]
        match statement:
            case Store(buffer, index, _, mask, combiner):
                condition = f" if {self.names[mask]}" if mask else ""
                return f"{buffer.name}[{self.dim(index)}] {combiner or ''}= {value}{condition}"
            case Accumulate(local, combiner):
                return f"{local} {combiner}= {value}"
            case Assign(local):
                return f"{local} = {value}"
            case Flag(buffer):
                return f"flag {buffer.name} if {value}"

    def passes(self, passes: Sequence[Pass]) -> None:
        for step in passes:
            self.lines.append(f"  for {self.loop(step.axes)}{' in order' * step.ordered}:" if step.axes else "  once:")
            self.names = {}
            for number, value in enumerate(step.values()):
                if value.op == "const":
                    self.names[value] = self.constant(value)
                else:
                    self.lines.append(f"    t{number} = {self.value(value)}")
                    self.names[value] = f"t{number}"
            self.lines += ["    " + self.statement(statement) for statement in step.statements]


@dataclass(eq=False)
class Kernel:
    buffers: list[Buffer]
    outer: list[Axis]
    passes: list[Pass]
    head: Product | Call | None = None  # what a row does before its passes

    @functools.cached_property
    def _text(self) -> _Text:
        text, head = _Text(), self.head
        for buffer in self.buffers:
            # A global buffer's size matters only in that an element of a fixed one can be loaded early.
            shown = buffer.scope == "row" or buffer.scope == "global" and buffer.size == 1
            notes = " written" * buffer.written + " overwritten" * buffer.overwritten + " in order" * buffer.in_order
            text.lines.append(f"{buffer.scope} {buffer.name}: {buffer.dtype}[{buffer.size if shown else ''}]{notes}")
        text.lines.append(f"parallel {text.loop(self.outer)}:" if self.outer else "serial:")
        if isinstance(head, Product):
            text.lines.append(
                f"  {head.result.name} = {'row' if head.whole_rows else 'tiles'} of {text.matrix(head.a)} @ "
                f"{text.matrix(head.b)}, {'split ' * head.split}depth {text.dim(head.depth)}, "
                f"{text.dim(head.columns)} columns"
            )
        elif isinstance(head, Call):
            *inputs, result = (f"{x.buffer.name}[{', '.join(map(text.dim, x.shape))}]" for x in head.operands)
            inputs += [] if head.settings is None else [str(head.settings)]
            text.lines.append(f"  {result} = {head.routine}({', '.join(inputs)})")
        text.passes(self.passes)
        return text

    def __str__(self) -> str:
        parameters = self.parameters
        return re.sub(r"\$(\d+)", lambda match: repr(parameters[int(match[1])][1]), self.template)

    @functools.cached_property
    def template(self) -> str:
        return "\n".join(self._text.lines)

    @property
    def parameters(self) -> list[tuple[np.dtype, float]]:
        """The constants that the template leaves open. On the CPU they are arguments, which follow the sizes."""
        return list(self._text.parameters)

    @property
    def sizes(self) -> list[Atom]:
        """The integer arguments, which follow the global buffers."""
        return list(self._text.sizes)

    @property
    def arguments(self) -> list[Buffer]:
        return [buffer for buffer in self.buffers if buffer.scope == "global"]

    @functools.cached_property
    def work(self) -> Dim:
        """About sixteen for each cycle that one core would take."""
        row: Dim = sum(step.cost * symbolic.product(axis.extent for axis in step.axes) for step in self.passes)
        if isinstance(self.head, Call):
            *inputs, result = (symbolic.product(x.shape) for x in self.head.operands)
            row += self.head.costs[0] * sum(inputs) + self.head.costs[1] * result
        work = row * symbolic.product(axis.extent for axis in self.outer)
        if isinstance(self.head, Product):  # however few the rows or the columns, the other operand must be read
            *batch, rows = [axis.extent for axis in self.outer[self.head.split :]]
            work += symbolic.product(batch) * (rows + 2) * self.head.depth * (self.head.columns + 8)
        return work

    @property
    def flops(self) -> Dim:
        """Those of its matrix product."""
        if not isinstance(self.head, Product):
            return 0
        rows = symbolic.product(axis.extent for axis in self.outer[self.head.split :])
        direct = 2 * rows * self.head.depth * self.head.columns
        return direct * 4 // 9 if isinstance(self.head.a, Tiled) else direct

    def may_overwrite(self, old: Buffer, new: Buffer) -> bool:
        """Whether the two can be one: each element of `old` is read only where, and before, that of `new` is stored."""
        statements = [(step, k, x) for step in self.passes for k, x in enumerate(step.statements)]
        stores = [(step, k, x) for step, k, x in statements if isinstance(x, Store) and x.buffer is new]
        if len(stores) != 1 or old.written or old in _operands_of(self.head):
            return False
        ((step, position, store),) = stores
        if step.ordered or store.mask or store.combiner or lookups_in(store.index):
            return False
        earlier = {x for other in self.passes[: self.passes.index(step)] for x in other.values()}
        earlier.update(in_order(x.value for x in step.statements[: position + 1]))
        loads = [x for x in self.values() if x.op == "load" and x.attr[0] is old]
        return all(x in earlier and x.index == store.index for x in loads)

    def values(self) -> Iterator[Scalar]:
        for step in self.passes:
            yield from step.values()


def _operands_of(head: Product | Call | None) -> list[Buffer | None]:
    if not isinstance(head, Product):
        return [] if head is None else [operand.buffer for operand in head.operands]
    a = head.a
    if isinstance(a, Tiled):
        return [a.images.buffer, a.filter, head.b.buffer]
    return [a.buffer if isinstance(a, Matrix) else a.value.attr[0], head.b.buffer]


def verify(kernel: Kernel) -> None:
    """Raises AssertionError if a pass uses an axis, a local or a buffer that it does not have."""
    finished: set[str] = set()
    for step in kernel.passes:
        axes = {*kernel.outer, *step.axes}
        for value in step.values():
            assert value.axes <= axes, f"unbound axis in\n{kernel}"
            assert value.op != "local" or value.attr in finished, f"{value.attr} is used too early in\n{kernel}"
            assert value.op != "load" or value.attr[0] in kernel.buffers, f"unknown buffer in\n{kernel}"
        for statement in step.statements:
            if isinstance(statement, Store):
                assert axes_in(statement.index) <= axes, f"unbound axis in\n{kernel}"
                assert statement.buffer.written and statement.buffer.dtype == statement.value.dtype, str(kernel)
            elif not isinstance(statement, Flag):
                finished.add(statement.local)
