"""A node is one value of a program. It has a kind, inputs, a dtype, and a shape whose sizes may be symbolic."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from graphjit.compiler.ir.primitives import (
    Attributes,
    Blocks,
    Failure,
    HostCall,
    ListId,
    Prim,
    Routine,
    While,
    is_effect,
)
from graphjit.compiler.ir.sources import Feed, Parameter, Slot, Source
from graphjit.compiler.ir.windows import SlidingWindow
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Condition, Dim, Shape

if TYPE_CHECKING:
    from graphjit.compiler.ir.program import Program
    from graphjit.graph import Operation

Operand: TypeAlias = "Node | Dim | complex | bytes | np.generic"


def _apply(function: str, *operands: Operand) -> Node:
    from graphjit.compiler.prim.elementwise import apply  # it folds and simplifies, and so is built on this module

    return apply(function, *operands)


class Node:
    """One value. Operators broadcast, never promote, and give Python numbers and Dims the other operand's dtype."""

    __array_ufunc__ = None

    # A node has those of these that the class of its `attrs` has; see `primitives`.
    source: Source
    identity: Hashable
    elements: tuple[Dim, ...]
    element: Dim
    function: str
    indices: tuple[Dim, ...]
    conditions: tuple[Dim, ...]
    axis: int
    axes: tuple[int, ...]
    starts: tuple[Dim, ...]
    combiner: str
    form: Literal["plain", "packed", "split"]
    slides: tuple[SlidingWindow, ...]
    to_filter: bool
    in_tiles: bool
    distribution: str
    formula: Dim
    condition: Condition
    failure: Failure
    call: HostCall
    routine: Routine
    batch_rank: int
    position: int
    predicates: tuple[Dim, ...]
    loop: While | Blocks
    list_id: ListId
    instance: Dim
    place: Dim
    add: Dim
    least: Dim
    element_shape: Shape
    element_dtype: np.dtype

    def __init__(
        self, program: Program, prim: Prim, attrs: Attributes, inputs: tuple[Node, ...], shape: Shape, dtype: np.dtype
    ) -> None:
        vars(self).update(zip(attrs._fields, attrs))
        self.program, self.prim, self.attrs, self.inputs = program, prim, attrs, inputs
        self.shape, self.size, self.dtype = shape, symbolic.product(shape), dtype
        self.is_effect = is_effect(attrs)
        self.id = len(program.nodes)
        self.after = program.barrier  # the effect that it must follow
        self.origins: list[Operation] = [] if program.origin is None else [program.origin]
        self.value: Any = None
        self.when: Dim = 1  # it runs only where this is not zero
        self.binds: tuple[Atom, ...] = ()

    @property
    def input_number(self) -> int:
        """Which feed or parameter an input is."""
        assert isinstance(self.source, Feed | Parameter)
        return self.source.position

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        if self.prim is Prim.CONST:
            details = [repr(self.value.item())] if self.value.size == 1 else []
        else:
            details = [f"%{x.id}" for x in self.inputs] + [str(a) for a in self.attrs if a not in ("plain", None)]
        text = f"%{self.id}: {self.dtype}{list(self.shape)} = {self.prim.name.lower()}({', '.join(details)})"
        return text if self.when == 1 else f"{text} if {self.when}"

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth at compile time")

    def __neg__(self) -> Node:
        return _apply("neg", self)

    def __invert__(self) -> Node:
        return _apply("not", self)

    def _operator(name: str, swap: bool = False) -> Callable[[Node, Operand], Node]:  # type: ignore[misc]
        return lambda a, b: _apply(name, b, a) if swap else _apply(name, a, b)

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


def is_asynchronous(node: Node) -> bool:
    return node.prim is Prim.NATIVE and node.is_effect


def is_call(node: Node) -> bool:
    """Whether it has a `call`, which Python can make."""
    return node.prim is Prim.HOST or is_asynchronous(node)


def fixed_slot(node: Node) -> Slot | None:
    source = node.source if node.prim is Prim.INPUT else None
    return source if isinstance(source, Slot) and not source.is_resizable else None


def ops_of(nodes: Iterable[Node]) -> list[Operation]:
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
