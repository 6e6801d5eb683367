"""Translates a plan into instructions for a device's driver, and has the device compile its kernels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from graphjit.compiler.expansion import fixed_slot, storage
from graphjit.compiler.memory import Region
from graphjit.compiler.nests import Launch
from graphjit.compiler.nodes import Feed, Node, Prim, Slot
from graphjit.compiler.plan import Plan
from graphjit.kernels import symbolic
from graphjit.kernels.cpu import driver
from graphjit.kernels.cpu.driver import Op
from graphjit.kernels.loops import Kernel
from graphjit.kernels.symbolic import Atom, Dim

_RELATIONS = {"==": Op.EQUAL, "!=": Op.UNEQUAL, ">=": Op.AT_LEAST}


class Loaded(NamedTuple):
    """A kernel that a device can launch."""

    handle: int
    compiled: bool  # whether it came from neither the memory nor the disk cache
    extra: list[int]  # the arguments that follow its sizes


class Device(Protocol):
    """Where a plan's lasting values live, and what runs its kernels. An address holds while the device does."""

    def constant(self, array: np.ndarray) -> int:
        """The address of a C-contiguous array's values."""

    def slot(self, slot: Slot) -> int:
        """The address of a fixed slot's values."""

    def load(self, kernel: Kernel) -> Loaded: ...


@dataclass
class Stop:
    """Why the driver may come back to Python at an instruction: "guard", "grow", "check" or "python"."""

    reason: str
    subject: Any = None
    bound: int = 0  # how many of the symbols have values by then


@dataclass
class Assembly:
    code: list[int] = field(default_factory=list)
    registers: list[int] = field(default_factory=lambda: [0] * driver.FIRST_FREE)  # their first values
    stops: dict[int, Stop] = field(default_factory=dict)
    symbols: dict[Atom, int] = field(default_factory=dict)  # the register of each, in order of binding
    addresses: dict[Node | Region | int, int] = field(default_factory=dict)  # the register of each
    arena: list[tuple[int, int]] = field(default_factory=list)  # a register, and its offset
    arena_bytes: int = 0
    flags: list[tuple[int, int]] = field(default_factory=list)  # a register, and the one that points at it
    loose: list[Slot] = field(default_factory=list)  # inputs that follow the feeds
    kernels: list[Loaded] = field(default_factory=list)
    kept: list[Any] = field(default_factory=list)  # objects whose addresses are in the registers


class _Register:
    """A run-time integer; arithmetic on it emits instructions."""

    def __init__(self, assembler: _Assembler, number: int) -> None:
        self.assembler, self.number = assembler, number

    def __add__(self, other: _Register | int) -> _Register:
        return self.assembler.compute(Op.ADD, self, other)

    def __mul__(self, other: _Register | int) -> _Register:
        return self.assembler.compute(Op.MUL, self, other)


class _Assembler:
    def __init__(self, plan: Plan, feed_count: int, device: Device) -> None:
        self.plan, self.feed_count, self.device = plan, feed_count, device
        self.out = Assembly(kept=[device])
        self._constants: dict[int, int] = {}
        self._computed: dict[tuple[Op, int, int], _Register] = {}
        self._binary: dict[str, Callable[[Any, Any], _Register]] = {
            "floordiv": lambda a, b: self.compute(Op.FLOORDIV, a, b),
            "min": lambda a, b: self.compute(Op.MIN, a, b),
            "max": lambda a, b: self.compute(Op.MAX, a, b),
        }

    def register(self, initial: int = 0) -> int:
        self.out.registers.append(initial)
        return len(self.out.registers) - 1

    def number(self, value: _Register | int) -> int:
        if isinstance(value, _Register):
            return value.number
        if value not in self._constants:
            self._constants[value] = self.register(max(min(value, 2**63 - 1), -(2**63)))
        return self._constants[value]

    def emit(self, *words: int, stop: Stop | None = None) -> None:
        if stop is not None:
            stop.bound = len(self.out.symbols)
            self.out.stops[len(self.out.code)] = stop
        self.out.code += words

    def compute(self, op: Op, a: _Register | int, b: _Register | int) -> _Register:
        key = (op, self.number(a), self.number(b))
        if key not in self._computed:
            self._computed[key] = _Register(self, self.register())
            self.emit(op, self._computed[key].number, *key[1:])
        return self._computed[key]

    def size(self, dim: Dim) -> int:
        symbols = self.out.symbols
        return self.number(
            symbolic.fold(dim, lambda atom: _Register(self, symbols[atom]) if atom in symbols else None, self._binary)
        )

    def is_known(self, *dims: Dim) -> bool:
        return all(leaf in self.out.symbols for dim in dims for leaf in symbolic.leaves(dim))

    def address(self, node: Node) -> int:
        """The register that points at a value. The first use of a result or a region makes room for it."""
        node = storage(node)
        if node not in self.out.addresses:
            place = self.plan.places.get(node, fixed_slot(node))
            if isinstance(place, Slot):
                register = self.number(self.device.slot(place))
            elif place is not None:
                register = self.result(place) if isinstance(place, int) else self.region(place)
            elif node.prim is Prim.CONST:
                register = self.number(self.device.constant(np.ascontiguousarray(node.value)))
            else:
                register = self.register()
            self.out.addresses[node] = register
        return self.out.addresses[node]

    def result(self, number: int) -> int:
        if number not in self.out.addresses:
            node = self.plan.results[number]
            register = self.out.addresses[number] = self.register()
            self.out.kept.append(node.dtype)
            shape = [self.size(size) for size in node.shape]
            self.emit(Op.RESULT, number, register, self.number(id(node.dtype)), len(shape), *shape)
        return self.out.addresses[number]

    def region(self, region: Region) -> int:
        out = self.out
        if region not in out.addresses:
            register = out.addresses[region] = self.register()
            if isinstance(region.size, int):
                out.arena.append((register, out.arena_bytes))
                out.arena_bytes += (
                    -(-region.size // 64) * 64 + 64
                )  # the extra line keeps equal sizes out of one cache set
            else:
                capacity, needed = self.register(), self.size(region.size)
                self.emit(Op.AT_LEAST, capacity, needed, stop=Stop("grow", (register, capacity, needed)))
        return out.addresses[region]

    def inputs(self) -> None:
        pending: list[tuple[Dim, int]] = []
        for node in self.plan.program.inputs:
            if fixed_slot(node) is None:
                source = node.attrs[0]
                position = source.position if isinstance(source, Feed) else self.feed_count + len(self.out.loose)
                if isinstance(source, Slot):
                    self.out.loose.append(source)
                extents = [self.register() for _ in node.shape]
                self.emit(Op.INPUT, position, self.address(node), node.rank, *extents, stop=Stop("guard"))
                pending += zip(node.shape, extents)
        for size, register in pending:
            if isinstance(atom := symbolic.sole_atom(size), symbolic.Symbol):
                self.out.symbols.setdefault(atom, register)
        for size, register in pending:
            if self.size(size) != register:
                self.emit(Op.EQUAL, self.size(size), register, stop=Stop("guard"))

    def launch(self, launch: Launch) -> None:
        kernel, checks, arguments = launch.kernel, [], []
        for node in launch.arguments:
            if node.prim is Prim.CHECK:
                self.out.flags.append((self.register(), self.register()))
                checks.append((node, self.out.flags[-1][0]))
            arguments.append(self.out.flags[-1][1] if node.prim is Prim.CHECK else self.address(node))
        loaded = self.device.load(kernel)
        self.out.kernels.append(loaded)
        arguments += [self.size(size.expr) for size in kernel.sizes] + [self.number(x) for x in loaded.extra]
        work = self.size(kernel.work)
        self.emit(Op.LAUNCH, self.number(loaded.handle), work, len(arguments), *arguments)
        for node, flag in sorted(checks, key=lambda check: check[0].id):
            self.emit(Op.EQUAL, flag, self.number(0), stop=Stop("check", node))

    def effect(self, node: Node) -> None:
        if node.prim is Prim.GUARD:
            condition = node.attrs[0]
            self.emit(_RELATIONS[condition.relation], self.size(condition.expr), self.number(0), stop=Stop("guard"))
        elif node.prim is Prim.SIZE_OF:
            register = self.out.symbols[node.value] = self.register()
            self.emit(Op.READ, register, self.address(node.inputs[0]))
        else:
            for x in node.inputs:
                if not x.dtype.hasobject:
                    self.address(x)
            self.emit(Op.PYTHON, stop=Stop("python", node))
            for _, shape in node.attrs[0].results if node.prim is Prim.HOST else ():
                for size in shape:
                    for symbol in sorted(symbolic.leaves(size) - self.out.symbols.keys()):
                        self.out.symbols[symbol] = self.register()

    def copy(self, target: int, node: Node) -> None:
        self.emit(Op.COPY, target, self.address(node), self.size(node.size * node.dtype.itemsize))

    def assemble(self) -> Assembly:
        plan = self.plan
        self.inputs()
        for guard in plan.guards:
            self.effect(guard)
        # Make room while the GIL is still held and no variable has changed, as far as the sizes are known.
        numeric = [(number, node) for number, node in enumerate(plan.results) if not node.dtype.hasobject]
        for number, node in numeric:
            if self.is_known(*node.shape):
                self.result(number)
        for place in plan.places.values():
            if isinstance(place, Region) and self.is_known(place.size):
                self.region(place)
        for step in plan.steps:
            if isinstance(step, Launch):
                self.launch(step)
            else:
                self.effect(step)
        for number, node in numeric:
            if plan.places.get(storage(node)) != number:
                self.copy(self.result(number), node)
        for slot, node in plan.program.updates.items():
            if not slot.loose and plan.places.get(storage(node)) is not slot:
                self.copy(self.number(self.device.slot(slot)), node)
        self.emit(Op.END)
        return self.out


def assemble(plan: Plan, feed_count: int, device: Device) -> Assembly:
    return _Assembler(plan, feed_count, device).assemble()
