"""Collectives as instructions of a native plan: each starts at its step, and is awaited where it is first needed.

A run may have to start again, with more memory or another plan. The other ranks do not, so the results that it has had
are then put on record like those of any host call, and the rest of that run makes its collectives through Python.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node, is_asynchronous
from graphjit.compiler.ir.primitives import Prim
from graphjit.distributed import job
from graphjit.distributed.world import MOST_ELEMENTS, Collective
from graphjit.kernels import symbolic
from graphjit.kernels.cpu import collectives
from graphjit.kernels.cpu.collectives import Field, Kind, Phase
from graphjit.kernels.instructions import Op
from graphjit.runtime.machine.assembly import Stop

if TYPE_CHECKING:
    from graphjit.runtime.machine.assembler import Assembler

_ROUTINE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)


class Exchange:
    """One collective of a plan. `registers` has the one for each of the routine's arguments."""

    def __init__(self, assembler: Assembler, node: Node) -> None:
        collective = node.routine.settings
        assert isinstance(collective, Collective)
        self.node, self.collective, self.world = node, collective, job.current()
        self.registers = [assembler.register() for _ in Field]
        for field, value in self.world.native_arguments(self.collective).items():
            assembler.out.registers[self.registers[field]] = value
        self.dtype, self.shape = node.call.results[0]

    def phase(self, registers: np.ndarray) -> int:
        return int(registers[self.registers[Field.PHASE]])

    def raise_if_disagreed(self, registers: np.ndarray) -> None:
        if self.phase(registers) == Phase.DISAGREED:
            registers[self.registers[Field.PHASE]] = Phase.IDLE
            address, count = (int(registers[self.registers[field]]) for field in (Field.SIZES, Field.SIZE_COUNT))
            try:
                self.world.explain_disagreement(
                    self.collective.describe((ctypes.c_int64 * count).from_address(address)[:])
                )
            except errors.OpError as error:
                raise errors.at_op(type(error), self.node.call.op, error.message) from None

    def complete(self, registers: np.ndarray, meanwhile: Callable[[], None]) -> None:
        """Finishes it if it is under way."""
        operands = np.array(self.registers, np.int64)
        registers[operands[[Field.GOAL, Field.PATIENT]]] = Phase.DONE, 1
        while self.phase(registers) in (Phase.ASKED, Phase.SENT):
            meanwhile()
            _ROUTINE(collectives.load())(registers.ctypes.data, operands.ctypes.data, 0, 1, 0)
        self.raise_if_disagreed(registers)


class Exchanges:
    """The part of the assembler that deals with collectives."""

    def __init__(self, assembler: Assembler, nodes: Iterable[Node]) -> None:
        self.assembler = assembler
        self.all = {node: Exchange(assembler, node) for node in nodes if is_asynchronous(node)}
        self.through_python = assembler.register() if self.all else 0  # set by whoever runs the plan
        self._started: list[Exchange] = []
        self.sent: set[Exchange] = set()
        self.finished: set[Exchange] = set()
        for exchange in self.all.values():
            self._set(exchange, Field.PHASE, assembler.number(0))

    def _set(self, exchange: Exchange, field: Field, register: int) -> None:
        self.assembler.move(exchange.registers[field], register)

    def _advance(self, exchange: Exchange, goal: Phase, patient: bool = True) -> None:
        assembler, number = self.assembler, self.assembler.number
        self._set(exchange, Field.GOAL, number(int(goal)))
        self._set(exchange, Field.PATIENT, number(int(patient)))
        top = len(assembler.out.code)
        assembler.out.launches[top] = exchange.node
        assembler.emit(Op.LAUNCH, number(collectives.load()), number(0), len(Field), *exchange.registers)
        if patient:
            assembler.emit(Op.JUMP, exchange.registers[Field.UNFINISHED], 7)
            assembler.emit(Op.PYTHON, stop=Stop("waiting", exchange))
            assembler.emit(Op.JUMP, number(0), top - len(assembler.out.code), stop=Stop("pause"))

    def start(self, node: Node) -> None:
        assembler, exchange, (x, sizes) = self.assembler, self.all[node], node.inputs
        kind, source, bound = exchange.collective.kind, assembler.address(x), assembler.bind(node)
        table, memory, described = exchange.registers[Field.TABLE], assembler.register(), assembler.address(sizes)
        with assembler.only_if_register(self.through_python):
            assembler.emit(Op.PYTHON, stop=Stop("python", node, unbound=len(bound)))
        with assembler.only_if_register(self.through_python, zero=True):
            gathers, size = kind is Kind.ALLGATHER, assembler.size
            assembler.reserve(table, collectives.TABLE_BYTES_PER_RANK * exchange.world.size)
            self._set(exchange, Field.SOURCE, source)
            self._set(exchange, Field.SIZES, described)
            self._set(exchange, Field.SIZE_COUNT, size(sizes.size))
            self._set(exchange, Field.ROWS, size(x.shape[0] if gathers else 0))
            self._set(exchange, Field.COUNT, size(symbolic.product(x.shape[gathers:])))
            self._set(exchange, Field.PHASE, size(int(Phase.BEGUN)))
            count = symbolic.product(exchange.shape)
            if gathers:  # the size of its result comes with the headers
                self._advance(exchange, Phase.AGREED)
                assembler.move(bound[0], exchange.registers[Field.ALL_ROWS])
                assembler.emit(Op.AT_LEAST, size(MOST_ELEMENTS), size(count), stop=Stop("size", node))
            assembler.reserve(memory, count * x.dtype.itemsize + 1)  # MPI refuses a null pointer
            if kind is Kind.BROADCAST and exchange.collective.detail == exchange.world.rank:
                assembler.copy(memory, x)
            self._set(exchange, Field.RESULT, memory)
            assembler.move(assembler.port(node, 0), memory)
            self._advance(exchange, Phase.SENT, patient=False)
        self._started.append(exchange)

    def _unfinished(self) -> list[Exchange]:
        return [exchange for exchange in self._started if exchange not in self.finished]

    def finish(self, needed: Iterable[Node] | None = None) -> None:
        """Waits for those whose results are among `needed`, or for all."""
        if unfinished := self._unfinished():
            sources = None if needed is None else {x.inputs[0] for x in needed if x.prim is Prim.RESULT}
            for exchange in unfinished:
                if sources is None or exchange.node in sources:
                    self._advance(exchange, Phase.DONE)
                    self.finished.add(exchange)

    def keep_order(self) -> None:
        """MPI matches calls by their order, so all must have made their last before another collective begins."""
        for exchange in self._unfinished():
            if exchange not in self.sent:
                self._advance(exchange, Phase.SENT)
                self.sent.add(exchange)

    def nudge(self) -> None:
        """Most MPI libraries move data only while they are being called."""
        for exchange in self._unfinished()[-1:]:
            self._advance(exchange, Phase.DONE, patient=False)
