"""Translates a plan into instructions for a device's driver, and has the device compile its kernels."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from graphjit.compiler.ir import limits
from graphjit.compiler.ir.nodes import Node, fixed_slot, is_call, storage
from graphjit.compiler.ir.primitives import STORE, Blocks, InRange, Prim, While
from graphjit.compiler.ir.program import Program
from graphjit.compiler.ir.sources import Feed, Slot
from graphjit.compiler.schedule.keeping import STALE
from graphjit.compiler.schedule.memory import InStore, Kept, Region
from graphjit.compiler.schedule.nests import Launch
from graphjit.compiler.schedule.plan import Plan, results_of, touched
from graphjit.compiler.schedule.stages import Piece
from graphjit.kernels import instructions, symbolic
from graphjit.kernels.cpu import blocked
from graphjit.kernels.instructions import Address, Op
from graphjit.kernels.loops import Offset
from graphjit.kernels.symbolic import Dim
from graphjit.runtime.machine.assembly import Assembly, Device, Stop
from graphjit.runtime.machine.raw_memory import padded
from graphjit.runtime.mpi import Exchanges

_RELATIONS = {"==": Op.EQUAL, "!=": Op.UNEQUAL, ">=": Op.AT_LEAST}
_LONG_WORK = 1 << 34  # a few tenths of a second
_WORK_PER_BYTE_COPIED = 1 << 9  # so much work makes the copy cost a few percent


class _Register:
    """A run-time integer; arithmetic on it emits instructions."""

    def __init__(self, assembler: Assembler, number: int) -> None:
        self.assembler, self.number = assembler, number

    def __add__(self, other: _Register | int) -> _Register:
        return self.assembler.compute(Op.ADD, self, other)

    def __mul__(self, other: _Register | int) -> _Register:
        return self.assembler.compute(Op.MUL, self, other)


def _empty_assembly(source: Program, plan: Plan, device: Device) -> Assembly:
    count = source.fetch_count
    return Assembly(
        source, plan, plan.program.slots_used(), list(plan.program.updates), len(plan.results), count,
        scalars=[number for number, node in enumerate(source.outputs[:count]) if not node.shape],
        strings=[(number, node) for number, node in enumerate(plan.results) if node.dtype.hasobject],
        exports=source.exports, kept=[device],
        observes=any(node.prim not in (Prim.GUARD, Prim.CHECK) for node in source.effects),
    )  # fmt: skip


class Assembler:
    def __init__(self, source: Program, plan: Plan, feed_count: int, device: Device) -> None:
        """The arrays that go in and out have the dtypes and ranks of `source`, the program before any pass."""
        self._input_ranks = {node.source: node.rank for node in source.inputs}
        self._declared = results_of(source)
        self.plan, self.feed_count, self.device = plan, feed_count, device
        self.outermost, self.out = plan, _empty_assembly(source, plan, device)
        self._linked: dict[int, int] = {}
        self._constants: dict[int, int] = {}
        self._computed: dict[tuple[Op, int, int], _Register] = {}
        self._results: dict[int, int] = {}  # the register of each result of the plan at hand
        self._ports: dict[tuple[Node, int], int] = {}  # the register of each result of an effect
        self._roomy: set[tuple[int, Dim]] = set()  # the pointers that are known to have room, and for how much
        self._bounded: set[tuple[Dim, int]] = set()  # the sizes that are known not to pass a limit
        self._in_blocks = False
        self._homes = {node.list_id.home for node in plan.program.all_nodes() if node.prim in STORE}
        self._binary: dict[str, Callable[[Any, Any], _Register]] = {
            "floordiv": lambda a, b: self.compute(Op.FLOORDIV, a, b),
            "min": lambda a, b: self.compute(Op.MIN, a, b),
            "max": lambda a, b: self.compute(Op.MAX, a, b),
        }
        self.exchanges = Exchanges(self, plan.program.effects if device.is_host else ())
        self.out.exchanges, self.out.through_python = list(self.exchanges.all.values()), self.exchanges.through_python

    def register(self, initial: int = 0) -> int:
        self.out.registers.append(initial)
        return len(self.out.registers) - 1

    def number(self, value: _Register | int) -> int:
        if isinstance(value, _Register):
            return value.number
        if isinstance(value, Address):
            if value not in self._linked:
                self._linked[value] = self.register(int(value))
                self.out.links[self._linked[value]] = value.of
            return self._linked[value]
        if value not in self._constants:
            self._constants[value] = self.register(max(min(value, 2**63 - 1), -(2**63)))
        return self._constants[value]

    def emit(self, *words: int, stop: Stop | None = None) -> None:
        if stop is not None:
            stop.bound = len(self.out.symbols) - stop.unbound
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
        """The register that points at a value. A result or a region gets its room here, unless it has it."""
        node = storage(node)
        place = self.plan.places.get(node, fixed_slot(node))
        if isinstance(place, int | Region):
            self.out.addresses[node] = self.result(place) if isinstance(place, int) else self.region(place)
        elif isinstance(place, Piece):
            whole, start = self.address(place.whole), self.size(place.start * node.dtype.itemsize)
            self.out.addresses[node] = self.compute(Op.ADD, _Register(self, whole), _Register(self, start)).number
        elif node not in self.out.addresses:
            if isinstance(place, Slot):
                register = self.number(self.device.slot(place))
            elif isinstance(place, Kept):
                register = self.number(self.device.kept(place))
            elif isinstance(place, InStore):
                register = self.register()
                self.move(instructions.STORE, self.store_at(place.home))
                self.emit(Op.TAKE, register, self.size(node.size * node.dtype.itemsize), stop=Stop("store"))
            elif node.prim is Prim.CONST:
                register = self.number(self.device.constant(np.ascontiguousarray(node.value)))
            else:
                register = self.port(node.inputs[0], node.position) if node.prim is Prim.RESULT else self.register()
            self.out.addresses[node] = register
        return self.out.addresses[node]

    def port(self, effect: Node, position: int) -> int:
        if (effect, position) not in self._ports:
            self._ports[effect, position] = self.register()
        return self._ports[effect, position]

    def result(self, number: int) -> int:
        node = self.plan.results[number]
        if self.plan is not self.outermost:
            self.reserve(self._results[number], node.size * node.dtype.itemsize)
        elif number not in self._results:
            self.require_room([node], self.device.memory_bytes)
            register = self._results[number] = self.register()
            declared = self._declared[number]
            self.out.result_dtypes[number] = declared.dtype
            shape = [self.size(size) for size in node.shape[: declared.rank]]
            dtype = self.number(Address(id(declared.dtype), declared.dtype))
            self.emit(Op.RESULT, number, register, dtype, len(shape), *shape)
        return self._results[number]

    def region(self, region: Region) -> int:
        out = self.out
        if region not in out.addresses:
            out.addresses[region] = self.register()
            if isinstance(region.size, int):
                out.arena.append((out.addresses[region], out.arena_bytes))
                out.arena_bytes += padded(region.size)
        if not isinstance(region.size, int):
            self.reserve(out.addresses[region], region.size)
        return out.addresses[region]

    def require_room(self, nodes: Iterable[Node], most_bytes: int) -> None:
        """Fails the run at once if one of them is larger."""
        for (size, width), node in {(x.size, x.dtype.itemsize): x for x in reversed(list(nodes))}.items():
            most = most_bytes // width
            fits = isinstance(size, int) and size <= most or (size, most) in self._bounded or self._in_blocks
            if not fits and self.is_known(*node.shape):
                self._bounded.add((size, most))
                self.emit(Op.AT_LEAST, self.number(most), self.size(size), stop=Stop("size", node))

    def limit_sizes(self, steps: Iterable[Launch | Node]) -> None:
        computed = [node for step in steps if isinstance(step, Launch) for node in step.nodes]
        self.require_room([x for x in computed if x in self.plan.places], self.device.memory_bytes)
        self.require_room(computed, limits.MOST_UNSTORED_BYTES)

    def before_writing(self, steps: Sequence[Launch | Node]) -> None:
        """A run that is interrupted must change no variable. So from here on it pauses only if it has copies."""
        slots = [place for place in self.plan.places.values() if isinstance(place, Slot)]
        work = sum(step.kernel.work * step.when for step in steps if isinstance(step, Launch))
        short = max(_LONG_WORK, _WORK_PER_BYTE_COPIED * sum(slot.nbytes for slot in slots))
        self.limit_sizes(step for step in steps if step.when == 1)
        self.out.first_write = len(self.out.code)
        self.move(instructions.NO_PAUSES, self.number(1))
        if self.is_known(work) and not (isinstance(work, int) and work <= short):
            self.emit(Op.AT_LEAST, self.number(short), self.size(work), stop=Stop("backup", slots))

    def writes_state(self, step: Launch | Node) -> bool:
        return isinstance(step, Launch) and any(isinstance(self.plan.places.get(x), Slot) for x in step.arguments)

    def capacity(self, pointer: int) -> int:
        if pointer not in self.out.capacities:
            self.out.capacities[pointer] = self.register()
        return self.out.capacities[pointer]

    def reserve(self, pointer: int, size: Dim) -> None:
        if (pointer, size) not in self._roomy:
            self._roomy.add((pointer, size))
            capacity, needed = self.capacity(pointer), self.size(size)
            self.emit(Op.AT_LEAST, capacity, needed, stop=Stop("grow", (pointer, capacity, needed)))

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For code that may be skipped or repeated: nothing that it computes is relied on afterwards."""
        before = dict(self._computed), set(self._roomy), set(self._bounded)
        exchanged = set(self.exchanges.sent), set(self.exchanges.finished)
        yield
        self._computed, self._roomy, self._bounded = before
        self.exchanges.sent, self.exchanges.finished = exchanged

    @contextmanager
    def only_if(self, when: Dim) -> Iterator[None]:
        with nullcontext() if when == 1 else self.only_if_register(self.size(when)):
            yield

    @contextmanager
    def only_if_register(self, flag: int, zero: bool = False) -> Iterator[None]:
        if zero:
            self.emit(Op.JUMP, flag, 6)
            flag = self.number(0)
        start = len(self.out.code)
        self.emit(Op.JUMP, flag, 0)
        with self.apart():
            yield
        self.out.code[start + 2] = len(self.out.code) - start

    def move(self, target: int, source: int) -> None:
        self.emit(Op.ADD, target, source, self.number(0))

    def inputs(self) -> None:
        pending: list[tuple[Dim, int]] = []
        for node in self.plan.program.inputs:
            if fixed_slot(node) is None:
                source = node.source
                position = source.position if isinstance(source, Feed) else self.feed_count + len(self.out.resizable)
                if isinstance(source, Slot):
                    self.out.resizable.append(source)
                extents = [self.register() for _ in range(self._input_ranks[source])]
                self.emit(Op.INPUT, position, self.address(node), len(extents), *extents, stop=Stop("guard"))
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
        self.out.kernels.add(self.number(loaded.handle))
        self.out.compiled += loaded.compiled
        arguments += [self.size(size.value if isinstance(size, Offset) else size.expr) for size in kernel.sizes] + [
            self.number(x) for x in loaded.extra
        ]
        work = self.size(kernel.work)
        self.out.launches[len(self.out.code)] = launch
        self.emit(Op.LAUNCH, self.number(loaded.handle), work, len(arguments), *arguments)
        for node, flag in sorted(checks, key=lambda check: check[0].id):
            self.emit(Op.EQUAL, flag, self.number(0), stop=Stop("check", node))

    def bind(self, node: Node) -> list[int]:
        """Gives a register to each symbol that the node binds."""
        return [self.out.symbols.setdefault(symbol, self.register()) for symbol in node.binds]

    def effect(self, node: Node) -> None:
        if is_call(node) or node.prim is Prim.LOOP:
            self.exchanges.keep_order()
        if node.prim is Prim.GUARD:
            condition, start = node.condition, len(self.out.code)
            value, stop = self.size(condition.expr), Stop("guard", node)
            self.emit(_RELATIONS[condition.relation], value, self.number(0), stop=stop)
            if isinstance(condition, InRange):
                self.out.stops |= dict.fromkeys(range(start, len(self.out.code), instructions.ARITHMETIC_WORDS), stop)
        elif node.prim is Prim.LET:
            value = self.size(node.formula)
            self.move(self.bind(node)[0], value)
        elif node.prim is Prim.SIZE_OF:
            self.emit(Op.READ, *self.bind(node), self.address(node.inputs[0]))
        elif node.prim is Prim.LOOP:
            if isinstance(node.loop, Blocks):
                self.blocks(node, node.loop)
            else:
                self.loop(node, node.loop)
        elif node.prim in STORE and (self.device.is_host or isinstance(node.list_id.home, int)):
            self.store(node)
        elif node in self.exchanges.all:
            self.exchanges.start(node)
        else:
            for x in node.inputs:
                if not x.dtype.hasobject:
                    self.address(x)
            self.emit(Op.PYTHON, stop=Stop("python", node))
            self.bind(node)

    def store_at(self, home: int | str) -> int:
        """The register that names a store. Whoever runs the plan sets it."""
        if home not in self.out.stores:
            self.out.stores[home] = self.register()
        return self.out.stores[home]

    def empty_own_store(self) -> None:
        """What the last run or round has left in it is of no more use."""
        program = self.plan.program
        lists = [node for node in program.effects if node.prim in STORE]
        if program.depth in self._homes or any(node.prim is Prim.GET for node in lists):
            self.move(instructions.STORE, self.store_at(program.depth))
            self.emit(Op.RESET)

    def store(self, node: Node) -> None:
        name, instance, index = node.list_id, node.instance, node.place
        for x in node.inputs:  # first, as one of them may take room in another store
            self.address(x)
        operands = [self.bind(node)[0], *map(self.size, (name.number, instance, index))]
        self.move(instructions.STORE, self.store_at(name.home))
        if node.prim is Prim.TALLY:
            self.emit(Op.TALLY, *operands, self.size(node.add), self.size(node.least), stop=Stop("store"))
            return
        many = len(node.inputs) > (node.prim is Prim.PUT)
        indices = node.inputs[-1] if many else None
        operands += map(self.number, (0, 1)) if indices is None else (self.address(indices), self.size(indices.size))
        if node.prim is Prim.PUT:
            x = node.inputs[0]
            op, shape, details = Op.PUT, x.shape[many:], [self.address(x), x.dtype.itemsize]
        else:
            op, shape, dtype = Op.GET, node.element_shape, node.element_dtype
            free = sum(1 << axis for axis, size in enumerate(shape) if symbolic.sole_atom(size) in node.binds)
            details = [self.port(node, 0), dtype.itemsize, free]
            self.move(instructions.SPARE_STORE, self.store_at(self.plan.program.depth))
        self.emit(op, *operands, *details, len(shape), *map(self.size, shape), stop=Stop("store"))

    def loop(self, node: Node, loop: While) -> None:
        """A carried value has two buffers, which swap after each round. A stacked one has one, which grows."""
        body, out = self.plan.bodies[node], self.out
        parameters = sorted(body.program.inputs, key=lambda x: x.input_number)
        carried = [self.port(node, k) for k in range(len(body.results) - loop.stacked)]
        for k, (parameter, start) in enumerate(zip(parameters, node.inputs)):
            out.addresses[parameter] = carried[k] if k < len(carried) else self.address(start)
        for pointer, start in zip(carried, node.inputs):
            self.reserve(pointer, start.size * start.dtype.itemsize)
            self.copy(pointer, start)
        self.bind(node)
        if loop.rounds is not None:
            self.move(out.symbols[loop.rounds], self.number(0))

        def set_sizes(values: Sequence[Node]) -> None:
            sizes = {a: b for x, y in zip(parameters, values) for a, b in zip(x.shape, y.shape)}
            spares = {symbol: self.register() for symbol in node.binds if symbol is not loop.rounds}
            for symbol, spare in spares.items():  # one size may follow from another
                self.move(spare, self.size(sizes[symbol.expr]))
            for symbol, spare in spares.items():
                self.move(out.symbols[symbol], spare)

        set_sizes(node.inputs[: len(carried)])
        outside, top = (self.plan, self._results), len(out.code)
        self.plan, self._results = body, {k: self.register() for k in range(len(carried))}
        with self.apart():
            for k in range(len(carried), len(body.results)):
                assert loop.rounds is not None
                self._results[k] = self.top_of_stack(self.port(node, k), body.results[k], loop.rounds.expr)
            self.empty_own_store()
            self.steps()
            last, spare = self.register(), self.register()
            self.move(last, self.size(1 - loop.again))
            set_sizes(body.results)
            if loop.rounds is not None:
                self.move(out.symbols[loop.rounds], self.size(loop.rounds.expr + loop.again))
            for pointers in zip(carried, self._results.values()):
                for a, b in (pointers, map(self.capacity, pointers)):
                    for target, source in ((spare, a), (a, b), (b, spare)):
                        self.move(target, source)
            self.emit(Op.JUMP, last, top - len(out.code), stop=Stop("pause"))
        self.plan, self._results = outside

    def top_of_stack(self, stack: int, piece: Node, count: Dim) -> int:
        """Makes room for the piece after so many others, and gives the register that points there."""
        size, capacity = piece.size * piece.dtype.itemsize, self.capacity(stack)
        needed = self.size((count + 1) * size)
        self.emit(Op.AT_LEAST, capacity, needed, stop=Stop("extend", (stack, capacity, needed)))
        top = self.compute(Op.ADD, _Register(self, stack), _Register(self, self.size(count * size))).number
        self._roomy.add((top, size))
        return top

    def blocks(self, node: Node, loop: Blocks) -> None:
        """The body's instructions are jumped over here, and run by the tasks of one launch."""
        body, out = self.plan.bodies[node], self.out
        block, length = loop.block, loop.length
        start = block.expr * loop.rows // loop.count

        def size_with(rows: Dim, size: Dim) -> Dim:
            return symbolic.substitute(size, {length: rows})

        def part(whole: int, x: Node, first: Dim) -> int:
            offset = self.size(first * size_with(1, x.size) * x.dtype.itemsize)
            return self.compute(Op.ADD, _Register(self, whole), _Register(self, offset)).number

        sources, ports = [self.address(x) for x in node.inputs], [self.port(node, k) for k in range(len(loop.sums))]
        for port, x, summed in zip(ports, body.results, loop.sums):
            self.reserve(port, (x.size * loop.count if summed else size_with(loop.rows, x.size)) * x.dtype.itemsize)
        out.symbols[block], out.symbols[length] = self.register(), self.register()
        self.move(out.symbols[length], self.size(loop.rows // loop.count))  # for a trace, which sees no block's own
        jump, own_memory = len(out.code), self.register()
        used: Dim = 0
        self.emit(Op.JUMP, self.number(0), 0)
        outside = self.plan, self._results
        with self.apart():
            self.move(out.symbols[length], self.size((block.expr + 1) * loop.rows // loop.count - start))
            for x in body.program.inputs:
                position = x.input_number
                out.addresses[x] = part(sources[position], x, start) if loop.varies(position) else sources[position]
            places = zip(ports, body.results, loop.sums)
            results = [part(port, x, block.expr if summed else start) for port, x, summed in places]
            for region in dict.fromkeys(place for place in body.places.values() if isinstance(place, Region)):
                offset = _Register(self, self.size(used))
                out.addresses[region] = self.compute(Op.ADD, _Register(self, own_memory), offset).number
                self._roomy.add((out.addresses[region], region.size))
                used += symbolic.ceildiv(size_with(loop.most_rows, region.size), 64) * 64 + 64  # as `padded`
            self._roomy.update((pointer, x.size * x.dtype.itemsize) for pointer, x in zip(results, body.results))
            self.plan, self._results = body, dict(enumerate(results))
            self._in_blocks = True
            self.steps()
            self._in_blocks = False
        self.emit(Op.END)
        self.plan, self._results = outside
        out.code[jump + 2] = len(out.code) - jump
        memory, following, count = self.register(), self.register(), len(out.registers)
        each = self.size(padded(8 * count) + used)
        needed = self.compute(Op.MUL, _Register(self, instructions.THREADS), _Register(self, each)).number
        self.emit(
            Op.AT_LEAST, self.capacity(memory), needed, stop=Stop("grow", (memory, self.capacity(memory), needed))
        )
        self.move(following, self.number(0))
        work = self.size(sum(size_with(loop.rows, launch.kernel.work) for launch, _ in body.launches()))
        arguments = [self.number(jump + 3), self.size(loop.count), following, self.number(count), memory]
        arguments += [each, out.symbols[block], own_memory]
        self.emit(Op.LAUNCH, self.number(blocked.load()), work, len(arguments), *arguments)

    def copy(self, target: int, node: Node) -> None:
        self.emit(Op.COPY, target, self.address(node), self.size(node.size * node.dtype.itemsize))

    def steps(self) -> None:
        plan = self.plan
        for guard in plan.guards:
            self.effect(guard)
        numeric = [(number, node) for number, node in enumerate(plan.results) if not node.dtype.hasobject]
        if plan is self.outermost:
            # Make room while the GIL is still held and no variable has changed, as far as the sizes are known.
            for number, node in numeric:
                if self.is_known(*node.shape):
                    self.result(number)
            regions = {node: place for node, place in plan.places.items() if isinstance(place, Region)}
            for node in regions:
                if isinstance(node.size, int) and node.size * node.dtype.itemsize > self.device.memory_bytes:
                    raise limits.too_large(node, {})
            self.require_room(regions, self.device.memory_bytes)
            for region in regions.values():
                if self.is_known(region.size):
                    self.region(region)
        first_write = next(filter(self.writes_state, plan.steps), None) if self.device.is_host else None
        for when, run in itertools.groupby(plan.steps, key=lambda step: step.when):
            for steps in _pieces(run, first_write):
                if steps[0] is first_write:
                    self.exchanges.finish()
                    self.before_writing(plan.steps[plan.steps.index(steps[0]) :])
                for node in (node for step in steps for node in touched(step)) if when != 1 else ():
                    if isinstance(plan.places.get(node), int):  # a result needs its room whichever branch writes it
                        self.address(node)
                with self.only_if(when):
                    self.limit_sizes(steps)
                    for step in steps:
                        self.exchanges.finish(touched(step))
                        if isinstance(step, Launch):
                            self.launch(step)
                            if plan is self.outermost:
                                self.exchanges.nudge()
                        else:
                            self.effect(step)
        if plan is self.outermost:
            self.exchanges.finish()
        for number, node in numeric:
            if plan.places.get(storage(node)) != number:
                with self.only_if(1 if plan is self.outermost else node.when):  # a last round has nothing to stack
                    self.copy(self.result(number), node)

    def assemble(self, carries: dict[int, int] | None) -> Assembly:
        plan = self.plan
        if kept := [place for place in plan.places.values() if isinstance(place, Kept)]:
            self.out.stale = self.out.symbols[STALE] = self.register(1)
            self.out.sources = frozenset(key for place in kept for key in place.sources)
        self.empty_own_store()
        if self.device.is_host:
            self.move(instructions.NO_PAUSES, self.number(0))
        self.inputs()
        self.steps()
        for slot, node in plan.program.updates.items():
            if not slot.is_resizable and plan.places.get(storage(node)) is not slot:
                self.copy(self.number(self.device.slot(slot)), node)
        if carries is not None:
            self.out.repeats = self.register(1)
            with self.only_if_register(self.out.repeats):
                self.emit(Op.AGAIN, 2 * len(carries), *itertools.chain(*carries.items()))
        self.emit(Op.END)
        return self.out


def _pieces(steps: Iterable[Launch | Node], cut_before: Launch | Node | None) -> Iterator[list[Launch | Node]]:
    """Cuts after each step that binds or guards a symbol, so that a piece's sizes are known and valid at its start."""
    piece: list[Launch | Node] = []
    for step in steps:
        if step is cut_before and piece:
            yield piece
            piece = []
        piece.append(step)
        if isinstance(step, Node) and (step.binds or step.prim is Prim.GUARD):
            yield piece
            piece = []
    if piece:
        yield piece


def assemble(
    source: Program, plan: Plan, feed_count: int, device: Device, carries: dict[int, int] | None = None
) -> Assembly:
    return Assembler(source, plan, feed_count, device).assemble(carries)
