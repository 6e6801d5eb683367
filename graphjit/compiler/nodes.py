"""The primitive level: pure, typed, interned nodes whose dimensions are symbolic.

A Program lists nodes in an order in which they can run. State is explicit: variables and random counters are inputs,
and their new values are outputs. Checks, guards and host calls are its effects, and keep their order.
"""

from __future__ import annotations

import enum
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from graphjit.compiler.predicates import all_of
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim, Shape


class Prim(enum.Enum):
    """Each comment gives the inputs, then the attrs."""

    INPUT = enum.auto()  # (); (Feed, Slot or Parameter,)
    CONST = enum.auto()  # (); (identity,), with the array in `value`
    SIZES = enum.auto()  # (); the elements, as Dims: a small tensor that follows from shapes
    INDEX = enum.auto()  # (); (each element, as a Dim over the output's axes,)
    MAP = enum.auto()  # operands of the output's shape; (the name of a scalar function,)
    RESHAPE = enum.auto()  # (x,); ()
    VIEW = enum.auto()  # (x,); (index into x, conditions): Dims over the output's axes; 0 where a condition is < 0
    CONCAT = enum.auto()  # pieces; (axis, where each starts along it)
    GATHER = enum.auto()  # (x, indices); (axis,): 0 for an index out of range
    SCATTER = enum.auto()  # (base, row indices, rows); (combiner or None,): an index out of range is dropped
    REDUCE = enum.auto()  # (x,); (combiner, axes)
    SCAN = enum.auto()  # (x,); (combiner, axis): inclusive
    TOP_K = enum.auto()  # (x,); (): int32 positions of the largest along the last axis, the first of equals first
    MATMUL = enum.auto()  # (a, b), with equal batch dimensions; (), or a form that only `products` makes
    RANDOM = enum.auto()  # (uint64 [seed, seed2], uint64 first block); (distribution,)
    SIZE_OF = enum.auto()  # (int64 scalar,); (): binds a symbol to it
    LET = enum.auto()  # (); (Dim,): binds a symbol to it, so that later sizes need not repeat the formula
    GUARD = enum.auto()  # (); (Condition,): the program is valid only while it holds. See also `InRange`
    CHECK = enum.auto()  # (bool tensor,); (Failure,): the run fails if any element is true
    HOST = enum.auto()  # operands; (HostCall,)
    RESULT = enum.auto()  # (HOST, LOOP or GET,); (position,)
    MERGE = enum.auto()  # sides; a Dim for each, which is 1 where that side is the value and 0 elsewhere
    LOOP = enum.auto()  # the first values of the body's parameters; (Loop or Blocks,)
    # The keyed stores. These attrs start with a ListId and two Dims: instance and index. Indices replace the index.
    TALLY = enum.auto()  # (); (..., add, least, symbol for the counter's value before)
    PUT = enum.auto()  # (x,) or (rows, int64 indices); (..., symbol for how many places were taken)
    GET = enum.auto()  # () or (int64 indices,); (..., an element's shape, dtype): binds the number found, then sizes


STORE = (Prim.TALLY, Prim.PUT, Prim.GET)
EFFECTS = (Prim.SIZE_OF, Prim.LET, Prim.GUARD, Prim.CHECK, Prim.HOST, Prim.LOOP, *STORE)


class DataSymbol(symbolic.Symbol):
    """A size that an effect binds. It has a value only where `when` is not zero."""

    def __init__(self, name: str, nonnegative: bool, when: Dim) -> None:
        super().__init__(name)
        self.nonnegative, self.when = nonnegative, when


class InRange(symbolic.Condition):
    """Says that integer arithmetic on sizes does not wrap. If working it out overflows, it counts as false."""


Operand: TypeAlias = "Node | Dim | float | bytes | np.generic"


class Node:
    """One value. Operators broadcast, never promote, and give Python numbers and Dims the other operand's dtype."""

    __array_ufunc__ = None
    apply: ClassVar[Callable[..., Node]]  # set by prim.elementwise, which folds and simplifies

    def __init__(
        self, program: Program, prim: Prim, inputs: tuple[Node, ...], attrs: tuple, shape: Shape, dtype: np.dtype
    ) -> None:
        self.program, self.prim, self.inputs, self.attrs = program, prim, inputs, attrs
        self.shape, self.size, self.dtype = shape, symbolic.product(shape), dtype
        self.id = len(program.nodes)
        self.after = program.barrier
        self.origins: list[Any] = [] if program.origin is None else [program.origin]
        self.value: Any = None
        self.when: Dim = 1  # it runs only where this is not zero
        self.binds: tuple[Atom, ...] = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        if self.prim is Prim.CONST:
            details = [repr(self.value.item())] if self.value.size == 1 else []
        else:
            details = [f"%{x.id}" for x in self.inputs] + [str(a) for a in self.attrs]
        text = f"%{self.id}: {self.dtype}{list(self.shape)} = {self.prim.name.lower()}({', '.join(details)})"
        return text if self.when == 1 else f"{text} if {self.when}"

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth at compile time")

    def __neg__(self) -> Node:
        return Node.apply("neg", self)

    def __invert__(self) -> Node:
        return Node.apply("not", self)

    def _operator(name: str, swap: bool = False) -> Callable[[Node, Operand], Node]:  # type: ignore[misc]
        return lambda a, b: Node.apply(name, b, a) if swap else Node.apply(name, a, b)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("floormod"), _operator("floormod", True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")
    __lt__, __gt__ = _operator("lt"), _operator("lt", True)
    __le__, __ge__ = _operator("le"), _operator("le", True)
    del _operator


@dataclass(frozen=True)
class Feed:
    """An input that each run supplies."""

    position: int

    def __str__(self) -> str:
        return f"feed {self.position}"


@dataclass(frozen=True)
class Parameter:
    """An input of a loop's body."""

    position: int

    def __str__(self) -> str:
        return f"parameter {self.position}"


@dataclass(frozen=True, eq=False)
class Loop:
    """The body runs, its outputs replace its first parameters, and it runs again unless `again` is zero."""

    body: Program
    again: Dim
    # So many last outputs replace nothing: the loop gives their values from each of the `rounds` that went on to
    # another, one below another. Only `loop_sums` makes these, for the CPU.
    stacked: int = 0
    rounds: Atom | None = None

    def varies(self, position: int) -> bool:
        """Whether that parameter differs between rounds."""
        return position < len(self.body.outputs) - self.stacked

    @property
    def heading(self) -> str:
        return f"while {self.again}"

    def __str__(self: Loop | Blocks) -> str:
        return f"{self.heading}:\n{textwrap.indent(str(self.body), '    ')}\n"


@dataclass(frozen=True, eq=False)
class Blocks:
    """A loop whose rounds are independent: the body runs on each of `count` nearly equal blocks of `rows` rows."""

    body: Program
    rows: Dim
    count: Dim
    length: Atom  # what the body calls the number of its rows
    most_rows: int
    cut: tuple[bool, ...]  # the parameters of which a block gets only its own rows
    sums: tuple[bool, ...]  # the outputs of which the loop gives one for each block; a block makes its rows of the rest

    def varies(self, position: int) -> bool:
        return position < len(self.cut) and self.cut[position]

    @property
    def heading(self) -> str:
        return f"over {self.count} blocks of {self.rows} rows"

    __str__ = Loop.__str__


class ListId(NamedTuple):
    """Names a TensorArray or a stack, and the store that holds it.

    A `home` that is a number is a depth of loops in the plan. That store is emptied when a round at that depth starts.
    One that is a name belongs to a store that several plans share: the run's for "", or else that loop's.
    """

    number: int
    home: int | str

    def __str__(self) -> str:
        return f"list {self.number}"


class Mirror(Protocol):
    """A slot's copy in the memory of another device."""

    def update_host(self) -> None: ...

    def host_changed(self) -> None: ...


@dataclass(eq=False)
class Slot:
    """A piece of a Session's state. Plans write a fixed slot's array in place; a loose one's is replaced."""

    name: str
    array: np.ndarray
    initialised: bool = False
    loose: bool = False
    mirror: Mirror | None = None  # with one, `array` may be out of date: use `value` and `assign`

    def value(self) -> np.ndarray:
        if self.mirror is not None:
            self.mirror.update_host()
        return self.array

    def assign(self, value: np.ndarray) -> None:
        """A loose slot keeps the array itself."""
        if self.mirror is not None:  # first, so that no download can undo the change
            self.mirror.host_changed()
        if self.loose:
            self.array = value
        else:
            np.copyto(self.array, value)
        self.initialised = True

    def __str__(self) -> str:
        return f"state {self.name!r}"


@dataclass(frozen=True)
class Ref:
    """A variable itself, not its value. An op gets one for a Ref or resource input, or if it sets `keeps_refs`."""

    slot: Slot
    op: Any


@dataclass(frozen=True, eq=False)
class Failure:
    """What a failed check raises. The evidence is computed only then, and `describe` gets it as arrays."""

    error: type[Exception]
    describe: Callable[..., str]
    evidence: tuple[Node, ...]
    op: Any

    def __str__(self) -> str:
        return self.error.__name__


@dataclass(frozen=True, eq=False)
class HostCall:
    """A Python function from arrays to a list of arrays. A dimension that is a new symbol is bound by the call."""

    key: str
    function: Callable[..., Sequence[Any]]
    results: tuple[tuple[np.dtype, Shape], ...]
    stateful: bool
    op: Any
    sees_run: bool = False  # whether the function takes the run's Observations first
    collective: Any = None  # what the function does together with other ranks, for plans that do it natively

    def __str__(self) -> str:
        return repr(self.key)


HostResults: TypeAlias = dict[str, list[list[np.ndarray] | Exception]]  # by the call's key, in order


class Run(Protocol):
    """What the plans of one divided run share."""

    host_results: HostResults
    strings: list[bytes]

    def store(self, home: str) -> Any: ...


class Observations:
    """What the tries at one segment have found out. It outlives a plan whose guard fails, so the next can do better."""

    replay_only = False  # True: a stateful host call that has not been made is a Mismatch
    failed_at: Any = None  # the op whose guard or host call was the last not to fit

    def __init__(self, ranks: dict[tuple[str, int], int] | None = None, run: Any = None) -> None:
        self.ranks = {} if ranks is None else ranks  # of host calls' results
        self.run: Run = run
        self.sizes: dict[Atom, int] = {}
        # What each stateful host call has given, so that another try at the run need not call again.
        self.host_results: HostResults = {} if run is None else run.host_results
        self.replayed: dict[str, int] = {}
        self.strings: list[bytes] = []

    def knowledge(self) -> tuple[dict, dict]:
        """A copy of what lowering goes by."""
        return dict(self.sizes), dict(self.ranks)

    def rewind(self) -> None:
        self.replayed.clear()

    def settle(self) -> None:
        """The segment has run, so the results that it took will not be needed again."""
        for key, count in self.replayed.items():
            del self.host_results[key][:count]
            if not self.host_results[key]:
                del self.host_results[key]

    def record(self, sizes: Mapping[Atom, int]) -> None:
        """Leaves out the sizes of branches that were not taken."""
        for symbol, size in sizes.items():
            when = symbol.when if isinstance(symbol, DataSymbol) else 1
            if when == 1 or symbolic.leaves(when) <= sizes.keys() and symbolic.evaluate(when, sizes):
                self.sizes[symbol] = size


class Mismatch(Exception):
    """A guard failed: the program does not fit this run. No state has changed."""


class Divide(Exception):
    """A segment has to run in smaller parts. No state has changed.

    The loops around the ops `inside` should run one iteration at a time, and the updates that the ops `before` wait for
    should be made first. `error` is what to raise if neither can be done.
    """

    def __init__(
        self, inside: Sequence[Any] = (), before: Sequence[Any] = (), error: Exception | None = None,
        always: bool = True,
    ) -> None:  # fmt: skip
        super().__init__()
        self.inside, self.before, self.error = inside, before, error
        self.always = always  # whether later runs will need the same


class Unobserved(Exception):
    """Lowering needs a value that comes from data, and must first run what it has so far."""


class Outdated(Exception):
    """Lowering has learnt something that makes what it has built so far void."""


class Program:
    """A whole step, or with a `parent`, the body of a loop."""

    def __init__(self, parent: Program | None = None) -> None:
        self.nodes: list[Node] = []
        self.effects: list[Node] = []
        self.outputs: list[Node] = []
        self.updates: dict[Slot, Node] = {}
        self.history: list[tuple[Any, Slot, Node]] = []  # each write, with its op
        self.origin: Any = None  # the graph op being lowered
        self.when: Dim = 1  # the predicate of new nodes
        # The last node that bound or guarded a size that comes from data. Every later node may rely on it.
        self.barrier: Node | None = None
        self.bound: set[Atom] = set()  # the symbols that its own effects bind, and those of its parameters
        self._interned: dict[tuple, Node] = {}

        self.parent = parent
        self.root: Program = self if parent is None else parent.root
        self.around: Dim = 1 if parent is None else all_of([parent.around, parent.when])  # where it runs at all
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.arguments: list[Node] = []  # the parent's value for each parameter
        self.captures: dict[Node, Node] = {}

        # These are shared with every body.
        self.observations: Observations = Observations() if parent is None else parent.observations
        self.known: dict[Atom, int] = {} if parent is None else parent.known  # input sizes in the run at hand
        self.input_symbols: set[Atom] = set() if parent is None else parent.input_symbols
        self.keys: dict[str, int] = {} if parent is None else parent.keys
        # These count on the root.
        self.equalities: dict[Atom, Dim] = {}  # input dimensions that guards tie to others
        self.fetch_count = 0  # the other outputs are for later segments
        self.exports: Any = None
        self.checks_numerics = False
        self.reusable = True  # False if it relies on a variable being uninitialised

    def forget_run(self) -> None:
        """A program outlasts the run that it was lowered for, and must not keep that run's values alive."""
        self.observations = Observations()
        for node in self.effects:
            if node.prim is Prim.LOOP:
                node.attrs[0].body.forget_run()

    def empty_like(self) -> Program:
        """For a pass that rebuilds this one. The symbols that it adds get names of their own."""
        program = Program()
        program.input_symbols, program.keys, program.depth = self.input_symbols, self.keys, self.depth
        return program

    def new_body(self) -> Program:
        body = Program(self)
        body.origin = self.origin
        return body

    def add(
        self,
        prim: Prim,
        inputs: Iterable[Node],
        attrs: tuple,
        shape: Shape,
        dtype: np.dtype,
        binds: Iterable[Atom] = (),
    ) -> Node:
        """The one node with these contents."""
        inputs = tuple(inputs)
        key: tuple = (prim, inputs, attrs, shape, dtype)
        node, when = self._interned.get(key), 1 if prim in (Prim.CONST, Prim.INPUT) else self.when
        if node is None and when != 1:
            key += (when,)
            node = self._interned.get(key)
        if node is None or prim in STORE:  # what the store holds changes
            node = self._interned[key] = Node(self, prim, inputs, attrs, shape, dtype)
            node.when = when
            self.nodes.append(node)
            if prim in EFFECTS:
                node.binds = tuple(binds)
                self.bound.update(node.binds)
                self.effects.append(node)
                if self.is_barrier(node):
                    self.barrier = node
        return node

    def add_like(
        self, node: Node, inputs: Iterable[Node], attrs: tuple | None = None, shape: Shape | None = None
    ) -> Node:
        """A node of another program, on these inputs."""
        attrs, shape = node.attrs if attrs is None else attrs, node.shape if shape is None else shape
        made = self.add(node.prim, inputs, attrs, shape, node.dtype, node.binds)
        made.value, made.origins = node.value, list(dict.fromkeys(made.origins + node.origins))
        return made

    def is_barrier(self, effect: Node) -> bool:
        if effect.prim is Prim.GUARD:
            return effect.when != 1 or not symbolic.leaves(effect.attrs[0].expr) <= self.input_symbols
        return effect.prim not in (Prim.HOST, Prim.CHECK) or bool(effect.binds)

    def fresh_key(self, kind: str = "") -> str:
        """A name that the same place gets each time the graph is lowered. Each kind is counted by itself."""
        name = kind if self.origin is None else self.origin.name + kind
        self.keys[name] = self.keys.get(name, 0) + 1
        return f"{name}#{self.keys[name]}"

    def new_symbol(self, nonnegative: bool = True, name: str = "") -> DataSymbol:
        """A symbol for the next effect to bind."""
        return DataSymbol(name or self.fresh_key(), nonnegative, all_of([self.around, self.when]))

    def all_nodes(self) -> Iterator[Node]:
        """The live nodes, with those of its loops."""
        for node in self.live_nodes():
            yield node
            if node.prim is Prim.LOOP:
                yield from node.attrs[0].body.all_nodes()

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.nodes if node.prim is Prim.INPUT]

    def live_nodes(self) -> list[Node]:
        return ancestors([*self.effects, *self.outputs, *self.updates.values()])

    def __str__(self) -> str:
        lines = [repr(node) for node in self.live_nodes()]
        lines += [f"{slot} <- %{node.id}" for slot, node in self.updates.items()]
        return "\n".join([*lines, "return " + ", ".join(f"%{node.id}" for node in self.outputs)])


def storage(node: Node) -> Node:
    """The node whose memory this one shares."""
    return node.inputs[0] if node.prim is Prim.RESHAPE else node


def versions_of(last: Node, allowed: Callable[[Node], bool] = lambda node: True) -> list[Node]:
    """The scatters and merges of branches that lead up to a variable's new value, and then that value."""
    found, stack = {last}, [last]
    while stack:
        node = stack.pop()
        sources = node.inputs if node.prim is Prim.MERGE else node.inputs[:1] if node.prim is Prim.SCATTER else ()
        for x in map(storage, sources):
            if x.prim in (Prim.SCATTER, Prim.MERGE) and x.size == last.size and x not in found and allowed(x):
                found.add(x)
                stack.append(x)
    return sorted(found, key=lambda node: node.id)


def collective_of(node: Node) -> Any:
    return node.attrs[0].collective if node.prim is Prim.HOST else None


def fixed_slot(node: Node) -> Slot | None:
    source = node.attrs[0] if node.prim is Prim.INPUT else None
    return source if isinstance(source, Slot) and not source.loose else None


def ops_of(nodes: Iterable[Node]) -> list[Any]:
    """The graph's ops that the nodes came from, in the graph's order."""
    return sorted({op for node in nodes for op in node.origins}, key=lambda op: op._id)


def ancestors(roots: Iterable[Node], skip: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """The roots and all that they need, in running order."""
    seen: set[Node] = set()
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node not in seen and not skip(node):
            seen.add(node)
            stack += node.inputs
            if node.after is not None:
                stack.append(node.after)
    return sorted(seen, key=lambda node: node.id)


def verify(program: Program, outside: Iterable[Atom] = ()) -> None:
    """Raises AssertionError unless every live node is well formed and every symbol is bound before its use."""
    bound = {*program.input_symbols, *outside}
    for node in program.live_nodes():
        assert all(x.id < node.id and x.program is program for x in node.inputs), f"out of order: {node}"
        bound.update(node.binds)
        if node.prim is Prim.LOOP:
            verify(node.attrs[0].body, bound | ({node.attrs[0].length} if isinstance(node.attrs[0], Blocks) else set()))
        assert all(symbolic.leaves(size) <= bound for size in node.shape), f"unbound size: {node}"
        if node.prim is Prim.MAP:
            assert all(x.shape == node.shape for x in node.inputs), f"operands differ in shape: {node}"
        elif node.prim is Prim.VIEW:
            assert len(node.attrs[0]) == node.inputs[0].rank, f"wrong number of indices: {node}"
        elif node.prim is Prim.MATMUL:
            a, b = node.inputs
            assert a.shape[:-2] == b.shape[:-2] and a.shape[-1] == b.shape[-2], f"operands do not fit: {node}"
        if node.prim in (Prim.RESHAPE, Prim.VIEW, Prim.CONCAT, Prim.REDUCE, Prim.SCAN, Prim.MATMUL):
            assert all(x.dtype == node.dtype for x in node.inputs), f"operands differ in dtype: {node}"
