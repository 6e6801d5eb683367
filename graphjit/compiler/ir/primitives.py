"""The kinds of node in a program, each with its attributes.

A node is made from one of the classes here, and has that class's fields as attributes of its own: a node made from
`Reduce("add", (0,))` has `node.prim is Prim.REDUCE`, `node.combiner` and `node.axes`. Each docstring starts with the
inputs of such a node. Positions are Dims over the node's own axes, which `symbolic.axes_of(node.shape)` names.
"""

from __future__ import annotations

import enum
import textwrap
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from graphjit.compiler.ir.windows import SlidingWindow
from graphjit.kernels.symbolic import Atom, Condition, Dim, Shape, Symbol

if TYPE_CHECKING:
    from graphjit.compiler.ir.nodes import Node
    from graphjit.compiler.ir.program import Program
    from graphjit.compiler.ir.sources import Source
    from graphjit.graph import Operation


class Input(NamedTuple):
    """None. A feed, the value of a variable when the plan starts, or a parameter of a loop's body."""

    source: Source


class Const(NamedTuple):
    """None. The array is the node's `value`; equal identities mean equal arrays."""

    identity: Hashable


class Sizes(NamedTuple):
    """None. A small integer tensor that follows from shapes."""

    elements: tuple[Dim, ...]


class Index(NamedTuple):
    """None. An integer tensor whose elements follow from their positions."""

    element: Dim


class Map(NamedTuple):
    """Operands of the node's own shape. Applies one of the reference's scalar `FUNCTIONS`, a cast or a bitcast.

    "complex" joins two parts into a complex number, and "real" and "imag" take one out.
    """

    function: str


class Reshape(NamedTuple):
    """One tensor with as many elements."""


class View(NamedTuple):
    """One tensor. Each element is that tensor's at `indices`, or zero where one of the `conditions` is negative."""

    indices: tuple[Dim, ...]
    conditions: tuple[Dim, ...] = ()


class Concat(NamedTuple):
    """The pieces, which are joined along the axis."""

    axis: int
    starts: tuple[Dim, ...]


class Gather(NamedTuple):
    """A tensor, and indices into its axis. An index out of range gives zeros."""

    axis: int


class Slices(NamedTuple):
    """A vector, and the start of each row of the result, whose other axes walk the vector with these strides.

    A row must be able to fit. One that would leave the vector is replaced by the first that does not.
    """

    strides: tuple[int, ...]

    def reach(self, shape: Sequence[Any]) -> tuple[int, int]:
        """How far a row of a node of that shape goes before its start, and after it."""
        ends = [stride * (size - 1) for stride, size in zip(self.strides, shape[1:])]
        return -sum(end for end in ends if end < 0), sum(end for end in ends if end > 0)


class Scatter(NamedTuple):
    """A base, row indices and rows. Without a combiner they replace the base's. An index out of range is dropped."""

    combiner: str | None


class Reduce(NamedTuple):
    """One tensor, which loses these axes."""

    combiner: str
    axes: tuple[int, ...]


class Scan(NamedTuple):
    """One tensor. Each running total includes its own element."""

    combiner: str
    axis: int


class Matmul(NamedTuple):
    """Two matrices with equal batch dimensions. Only the pass on products makes the forms other than "plain"."""

    form: Literal["plain", "packed", "split"] = "plain"


class Convolve(NamedTuple):
    """Images and a filter. With `to_filter`: images and a value for each window and output, which give a filter.

    It stays whole until a pass has chosen how to compute it. Only the pass `winograd` makes one `in_tiles`. Its
    result is a matrix, or partial sums of one, and the transformed filter is a third input.
    """

    slides: tuple[SlidingWindow, ...]
    to_filter: bool = False
    in_tiles: bool = False


class Random(NamedTuple):
    """The uint64 pair of seeds, and the uint64 number of the first block of their stream."""

    distribution: str


class SizeOf(NamedTuple):
    """An int64 scalar, to which it binds a symbol."""


class Let(NamedTuple):
    """None. Binds a symbol to the formula, so that later sizes need not repeat it."""

    formula: Dim


class InRange(Condition):
    """Says that integer arithmetic on sizes does not wrap. If working it out overflows, it counts as false."""


class Guard(NamedTuple):
    """None. The program fits a run only if the condition holds."""

    condition: Condition


@dataclass(frozen=True, eq=False)
class Failure:
    """What a failed check raises. The evidence is computed only then, and `describe` gets it as arrays."""

    error: type[Exception]
    describe: Callable[..., str]
    evidence: tuple[Node, ...]
    op: Operation | None

    def __str__(self) -> str:
        return self.error.__name__


class Check(NamedTuple):
    """A boolean tensor. The run fails if any element is true."""

    failure: Failure


@dataclass(frozen=True, eq=False)
class HostCall:
    """A Python function from arrays to a list of arrays. A dimension that is a new symbol is bound by the call."""

    key: str
    function: Callable[..., Sequence[Any]]
    results: tuple[tuple[np.dtype, Shape], ...]
    stateful: bool
    op: Operation | None
    sees_run: bool = False  # whether the function takes the run's Observations first

    def __str__(self) -> str:
        return repr(self.key)


class Host(NamedTuple):
    """The call's arguments."""

    call: HostCall


@dataclass(frozen=True)
class Routine:
    """Native code with buffers in and out. Each back end finds its own version by the name."""

    name: str
    reference: Callable[[Sequence[np.ndarray], tuple[int, ...]], np.ndarray] | None = None  # takes the result's shape
    settings: Hashable = None
    costs: tuple[int, int] = 32, 1024  # the work for each element of its inputs and of its result; see `Kernel.work`
    purpose: str = ""  # calls for different ones are not merged

    def __str__(self) -> str:
        return self.name


class Native(NamedTuple):
    """The routine's inputs. It is called for each position of the first `batch_rank` axes, which they all share.

    With a `call`, the routine is an asynchronous effect: it starts as early as it can, and is awaited where its Result
    is first needed. The call does the same from Python, for the interpreter and for back ends that lack the routine.
    """

    routine: Routine
    batch_rank: int = 0
    call: HostCall | None = None


class Result(NamedTuple):
    """A call, a loop or a Get, which have no value themselves. This is one of the arrays that they give."""

    position: int


class Merge(NamedTuple):
    """The sides of a branch. The value is the one whose predicate is 1; those of the others are 0."""

    predicates: tuple[Dim, ...]


@dataclass(frozen=True, eq=False)
class While:
    """The body runs, its outputs replace its first parameters, and it runs again unless `again` is zero.

    The last `stacked` outputs replace no parameter. Their values are collected instead, one below another, from each
    iteration that another follows, and `rounds` is bound to the number of those. Only `loop_sums` makes such outputs.
    """

    body: Program
    again: Dim
    stacked: int = 0
    rounds: Atom | None = None

    def varies(self, position: int) -> bool:
        """Whether that parameter differs between iterations."""
        return position < len(self.body.outputs) - self.stacked

    @property
    def heading(self) -> str:
        return f"while {self.again}"

    def __str__(self: While | Blocks) -> str:
        return f"{self.heading}:\n{textwrap.indent(str(self.body), '    ')}\n"


@dataclass(frozen=True, eq=False)
class Blocks:
    """A parallel loop: the body runs on each of `count` nearly equal blocks of `rows` rows."""

    body: Program
    rows: Dim
    count: Dim
    length: Atom  # what the body calls the number of its rows
    most_rows: int
    cut: tuple[bool, ...]  # for each parameter, whether a block gets only its own rows of it
    sums: tuple[bool, ...]  # for each output, whether it is a partial sum of which each block gives one, and not rows
    block: Atom = Symbol("block")  # what the body calls the number of its block

    def varies(self, position: int) -> bool:
        return position < len(self.cut) and self.cut[position]

    @property
    def heading(self) -> str:
        return f"over {self.count} blocks of {self.rows} rows"

    __str__ = While.__str__


class Loop(NamedTuple):
    """The first values of the body's parameters."""

    loop: While | Blocks


class ListId(NamedTuple):
    """Names a TensorArray or a stack, and the store that holds it.

    A `home` that is a number is a depth of loops in the plan. That store is emptied when an iteration at that depth
    starts. One that is a name belongs to a store that several plans share: the run's for "", or else that loop's.
    """

    number: int
    home: int | str

    def __str__(self) -> str:
        return f"list {self.number}"


class Tally(NamedTuple):
    """None. Binds a symbol to a counter of a list, and then sets the counter to `max(value + add, least)`."""

    list_id: ListId
    instance: Dim
    place: Dim
    add: Dim
    least: Dim


class Put(NamedTuple):
    """An element for the place, or rows and int64 places. Binds a symbol to how many of the places were taken."""

    list_id: ListId
    instance: Dim
    place: Dim


class Get(NamedTuple):
    """None, or int64 places. Binds a symbol to how many elements it found, and then any new ones in their shape."""

    list_id: ListId
    instance: Dim
    place: Dim
    element_shape: Shape
    element_dtype: np.dtype


Attributes: TypeAlias = (
    Input | Const | Sizes | Index | Map | Reshape | View | Concat | Gather | Slices | Scatter | Reduce | Scan
    | Matmul | Convolve | Random | SizeOf | Let | Guard | Check | Host | Native | Result | Merge | Loop | Tally | Put
    | Get
)  # fmt: skip


class Prim(enum.Enum):
    """Each value is the class of the attributes."""

    INPUT = Input
    CONST = Const
    SIZES = Sizes
    INDEX = Index
    MAP = Map
    RESHAPE = Reshape
    VIEW = View
    CONCAT = Concat
    GATHER = Gather
    SLICES = Slices
    SCATTER = Scatter
    REDUCE = Reduce
    SCAN = Scan
    MATMUL = Matmul
    CONVOLVE = Convolve
    RANDOM = Random
    SIZE_OF = SizeOf
    LET = Let
    GUARD = Guard
    CHECK = Check
    HOST = Host
    NATIVE = Native
    RESULT = Result
    MERGE = Merge
    LOOP = Loop
    TALLY = Tally
    PUT = Put
    GET = Get


PRIM_OF = {prim.value: prim for prim in Prim}
PRODUCTS = (Prim.MATMUL, Prim.CONVOLVE)
STORE = (Prim.TALLY, Prim.PUT, Prim.GET)
_EFFECTS = (Prim.SIZE_OF, Prim.LET, Prim.GUARD, Prim.CHECK, Prim.HOST, Prim.LOOP, *STORE)


def is_effect(attrs: Attributes) -> bool:
    return attrs.call is not None if isinstance(attrs, Native) else PRIM_OF[type(attrs)] in _EFFECTS
