"""The primitive level: pure, typed, interned nodes whose dimensions are symbolic.

A Program lists nodes in an order in which they can run. State is explicit: variables and random counters are inputs,
and their new values are outputs. Checks, guards and host calls are its effects, and keep their order.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Dim, Shape


class Prim(enum.Enum):
    """Each comment gives the inputs, then the attrs."""

    INPUT = enum.auto()  # (); (Feed or Slot,)
    CONST = enum.auto()  # (); (identity,), with the array in `value`
    SIZES = enum.auto()  # (); the elements, as Dims: a small tensor that follows from shapes
    INDEX = enum.auto()  # (); (each element, as a Dim over the output's axes,)
    MAP = enum.auto()  # operands of the output's shape; (the name of a scalar function,)
    RESHAPE = enum.auto()  # (x,); ()
    VIEW = enum.auto()  # (x,); (index into x, conditions): Dims over the output's axes; 0 where a condition is < 0
    CONCAT = enum.auto()  # pieces; (axis,)
    GATHER = enum.auto()  # (x, indices); (axis,): 0 for an index out of range
    SCATTER = enum.auto()  # (base, row indices, rows); (combiner or None,): an index out of range is dropped
    REDUCE = enum.auto()  # (x,); (combiner, axes)
    SCAN = enum.auto()  # (x,); (combiner, axis): inclusive
    TOP_K = enum.auto()  # (x,); (): int32 positions of the largest along the last axis, the first of equals first
    MATMUL = enum.auto()  # (a, b), with equal batch dimensions; ()
    RANDOM = enum.auto()  # (uint64 [seed, seed2], uint64 first block); (distribution,)
    SIZE_OF = enum.auto()  # (int64 scalar,); (): binds the symbol `value` to it
    GUARD = enum.auto()  # (); (Condition,): the program is valid only while it holds
    CHECK = enum.auto()  # (bool tensor,); (Failure,): the run fails if any element is true
    HOST = enum.auto()  # operands; (HostCall,)
    RESULT = enum.auto()  # (host call,); (position,)


Operand: TypeAlias = "Node | Dim | float | bytes | np.generic"


class Node:
    """One value. Operators broadcast, never promote, and give Python numbers and Dims the other operand's dtype."""

    __slots__ = ("after", "attrs", "dtype", "id", "inputs", "origins", "prim", "program", "shape", "value")
    __array_ufunc__ = None
    apply: ClassVar[Callable[..., Node]]  # set by prim.elementwise, which folds and simplifies

    def __init__(
        self, program: Program, prim: Prim, inputs: tuple[Node, ...], attrs: tuple, shape: Shape, dtype: np.dtype
    ) -> None:
        self.program, self.prim, self.inputs, self.attrs = program, prim, inputs, attrs
        self.shape, self.dtype = shape, dtype
        self.id = len(program.nodes)
        self.after = program.barrier
        self.origins: list[Any] = [] if program.origin is None else [program.origin]
        self.value: Any = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return symbolic.product(self.shape)

    def __repr__(self) -> str:
        if self.prim is Prim.CONST:
            details = [repr(self.value.item())] if self.value.size == 1 else []
        else:
            details = [f"%{x.id}" for x in self.inputs] + [str(a) for a in self.attrs]
        return f"%{self.id}: {self.dtype}{list(self.shape)} = {self.prim.name.lower()}({', '.join(details)})"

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
        if self.loose:
            self.array = value
        else:
            np.copyto(self.array, value)
        if self.mirror is not None:
            self.mirror.host_changed()
        self.initialised = True

    def __str__(self) -> str:
        return f"state {self.name!r}"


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

    def __str__(self) -> str:
        return repr(self.key)


@dataclass
class Observations:
    """What one run has found out so far. It outlives a plan whose guard fails, so that the next can do better."""

    ranks: dict[tuple[str, int], int] = field(default_factory=dict)  # of host calls' results
    sizes: dict[Atom, int] = field(default_factory=dict)
    host_results: dict[str, list[np.ndarray]] = field(default_factory=dict)  # a host call happens once per run


class Mismatch(Exception):
    """A guard failed: the program does not fit this run. No state has changed."""


class Unobserved(Exception):
    """Lowering needs a value that comes from data, and must first run what it has so far."""


class Program:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.effects: list[Node] = []
        self.outputs: list[Node] = []
        self.updates: dict[Slot, Node] = {}
        self.reusable = True  # False if it relies on a variable being uninitialised
        self.origin: Any = None  # the graph op being lowered
        # The last node that bound or guarded a size that comes from data. Every later node may rely on it.
        self.barrier: Node | None = None
        self.observations = Observations()
        self.known: dict[Atom, int] = {}  # the inputs' dimensions in the run that this program is made for
        self.input_symbols: set[Atom] = set()
        self.equalities: dict[Atom, Dim] = {}  # input dimensions that guards tie to others
        self._interned: dict[tuple, Node] = {}
        self._keys: dict[str, int] = {}

    def add(self, prim: Prim, inputs: Iterable[Node], attrs: tuple, shape: Shape, dtype: np.dtype) -> Node:
        """The one node with these contents."""
        inputs = tuple(inputs)
        key = (prim, inputs, attrs, shape, dtype)
        node = self._interned.get(key)
        if node is None:
            node = self._interned[key] = Node(self, prim, inputs, attrs, shape, dtype)
            self.nodes.append(node)
            if prim in (Prim.SIZE_OF, Prim.GUARD, Prim.CHECK, Prim.HOST):
                self.effects.append(node)
                if self.is_barrier(node):
                    self.barrier = node
        return node

    def is_barrier(self, effect: Node) -> bool:
        if effect.prim is Prim.GUARD:
            return not symbolic.leaves(effect.attrs[0].expr) <= self.input_symbols
        if effect.prim is Prim.HOST:
            return any(not isinstance(size, int) for _, shape in effect.attrs[0].results for size in shape)
        return effect.prim is Prim.SIZE_OF

    def fresh_key(self) -> str:
        """A name that the same place gets each time the graph is lowered."""
        name = "" if self.origin is None else self.origin.name
        self._keys[name] = self._keys.get(name, 0) + 1
        return f"{name}#{self._keys[name]}"

    @property
    def inputs(self) -> list[Node]:
        return [node for node in self.nodes if node.prim is Prim.INPUT]

    def live_nodes(self) -> list[Node]:
        return ancestors([*self.effects, *self.outputs, *self.updates.values()])

    def __str__(self) -> str:
        lines = [repr(node) for node in self.live_nodes()]
        lines += [f"{slot} <- %{node.id}" for slot, node in self.updates.items()]
        return "\n".join([*lines, "return " + ", ".join(f"%{node.id}" for node in self.outputs)])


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


def verify(program: Program) -> None:
    """Raises AssertionError unless every live node is well formed and every symbol is bound before its use."""
    bound = set(program.input_symbols)
    for node in program.live_nodes():
        assert all(x.id < node.id and x.program is program for x in node.inputs), f"out of order: {node}"
        if node.prim is Prim.SIZE_OF:
            bound.add(node.value)
        elif node.prim is Prim.HOST:
            bound.update(*[symbolic.leaves(size) for _, shape in node.attrs[0].results for size in shape])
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
